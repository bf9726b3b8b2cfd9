//! What a call costs through another copy of the runtime, from C, and in OpenMP.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use timed_state_tests::Ran;

use crate::programs::SHAPES;
use crate::scratch::{build, callgrind, folder, median, stdout, usage, workspace};
use crate::{instructions, nbody, operations, show};

const TURNS: usize = 11;
/// The most instructions that another copy may add to a call.
const LIMIT: Option<f64> = Some(25.0);

pub fn run() {
    // Preloaded, this library takes the recording over.
    let host = build(&["-p", "timed-state-test-plugin"], "libtimed_state_test_plugin.so");
    of_nbody(&host);
    for shape in [0, 1] {
        println!("{}, added by going through another copy:", SHAPES[shape].name);
        for kind in ["timed", "sampled", "off"] {
            let [alone, guest] =
                [None, Some(&*host)].map(|host| instructions::per_call_with(kind, shape, host));
            show(&format!("  {kind}"), guest - alone, "instr.", LIMIT);
        }
    }
    for operation in operations::ALL {
        let [alone, guest] = [None, Some(&*host)].map(|host| operation.instructions(host));
        println!("{}:", operation.name);
        show("  with one copy, and the loop around it", alone, "instr.", None);
        show("  added by going through another copy", guest - alone, "instr.", LIMIT);
    }
    from_c();
}

fn of_nbody(host: &Path) {
    let program = nbody::ours();
    let run = |bodies: &str, host: Option<&Path>| {
        let mut command = nbody::command(&program, &[]);
        command.args([bodies, "2"]).envs(host.map(|host| ("LD_PRELOAD", host)));
        command
    };
    // Two sizes, so that the start cancels.
    let calls = |bodies| nbody::all_calls(&Ran::of(&mut run(bodies, None)).ok().report().0);
    let added = |bodies| callgrind(&run(bodies, Some(host))) - callgrind(&run(bodies, None));
    println!("N-body with every call timed, through another copy:");
    let each = (added("1500") - added("500")) / (calls("1500") - calls("500"));
    show("  added to a call", each, "instr.", LIMIT);
    let seconds = |host| usage(run("3000", host).stderr(Stdio::null())).seconds;
    let ratios = (0..TURNS).map(|_| seconds(Some(host)) / seconds(None));
    show("  run time, over that with one copy", median(ratios.collect()), "×", None);
}

fn from_c() {
    let library = build(&["-p", "timed-state-capi"], "libtimed_state_capi.so");
    let compile = |name: &str, library: Option<PathBuf>| {
        let (mut gcc, program) = (Command::new("gcc"), folder().join(name));
        gcc.args(["-O2", "-fopenmp", "-Icapi/include", "overhead/kernels/marked.c", "-o"]);
        gcc.arg(&program).args(library.is_some().then_some("-DMARKED")).args(library).arg("-lm");
        stdout(gcc.current_dir(workspace()));
        program
    };
    let bare = compile("c-bare", None);
    let shared = compile("c-shared", Some(library.clone()));
    let fixed = compile("c-static", Some(library.with_extension("a")));
    let run = |program: &Path, kind: &str, calls: u32| {
        let mut command = Command::new(program);
        command.arg(kind).arg(calls.to_string());
        command
    };
    println!("A timed call from C:");
    for (name, program) in [("the shared library", &shared), ("the static library", &fixed)] {
        let added = |calls| {
            callgrind(&run(program, "state", calls)) - callgrind(&run(&bare, "state", calls))
        };
        show(&format!("  {name}"), (added(2_000_000) - added(1_000_000)) / 1e6, "instr.", None);
    }
    println!("An empty OpenMP region of two threads:");
    let each_us = |program| usage(&mut run(program, "region", 1_000_000)).seconds;
    let turns: Vec<_> = (0..TURNS).map(|_| [each_us(&bare), each_us(&shared)]).collect();
    let over_turns = |figure: fn(&[f64; 2]) -> f64| median(turns.iter().map(figure).collect());
    show("  without us", over_turns(|[bare, _]| *bare), "µs", None);
    show("  timed, over that", over_turns(|[bare, timed]| timed / bare), "×", None);
}
