//! What a call costs through each bridge, beyond a timed call from the same language and the other library's own work.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use timed_state_tests::nvtx_flags;

use crate::scratch::{Crate, build, callgrind, dependency, folder, stdout, workspace};
use crate::show;

const LIMIT: Option<f64> = Some(60.0);
const CALLS: u32 = 400_000;

/// The instructions of one call. Two numbers of calls make the start cancel.
fn each(program: &Path, kind: &str, variables: &[(&str, &OsStr)]) -> f64 {
    let count = |calls: u32| {
        let mut command = Command::new(program);
        command.arg(kind).arg(calls.to_string()).env("TIMED_STATE_BUDGET", "off");
        callgrind(command.env("TIMED_STATE_STACKS", "off").envs(variables.iter().copied()))
    };
    (count(2 * CALLS) - count(CALLS)) / f64::from(CALLS)
}

fn compile(name: &str, source: &str, flags: &str) -> PathBuf {
    let (mut gcc, output) = (Command::new("gcc"), folder().join(name));
    gcc.arg("-O2").arg(Path::new("overhead/kernels").join(source)).args(flags.split_whitespace());
    stdout(gcc.arg("-o").arg(&output).current_dir(workspace()));
    output
}

pub fn run() {
    let preload = build(&["-p", "timed-state-preload"], "libtimed_state_preload.so");
    let library = build(&["-p", "timed-state-capi"], "libtimed_state_capi.so");
    let marked = format!("-fopenmp -DMARKED -Icapi/include {}", library.display());
    let from_c = each(&compile("c-shared", "marked.c", &marked), "state", &[])
        - each(&compile("c-bare", "marked.c", "-fopenmp"), "state", &[]);
    println!("Beyond the {from_c:.0} instructions of a timed call from C:");

    let program = compile("bridged", "bridged.c", &nvtx_flags());
    let idle = compile("idle.so", "bridged.c", &format!("-shared -fPIC -DTOOL {}", nvtx_flags()));
    let (preloaded, to) = (("LD_PRELOAD", preload.as_os_str()), "NVTX_INJECTION64_PATH");
    for (name, kind) in [
        ("NVTX, by text", "text"),
        ("NVTX, by a registered text", "registered"),
        ("Kokkos", "kokkos"),
    ] {
        let ours = each(&program, kind, &[preloaded, (to, preload.as_os_str())]);
        let added = ours - each(&program, kind, &[(to, idle.as_os_str())]);
        show(&format!("  {name}"), added - from_c, "instr.", LIMIT);
    }

    let conda = std::env::var("CONDA_PETSC").expect("CONDA_PETSC names an environment with PETSc");
    let petsc = format!("-I{conda}/include -L{conda}/lib -lpetsc -lmpi -Wl,-rpath,{conda}/lib");
    let (events, tool) = (
        compile("events", "events.c", &petsc),
        compile("stubs.so", "events.c", "-shared -fPIC -DTOOL"),
    );
    let with_idle =
        [("LD_PRELOAD", tool.as_os_str()), ("PETSC_OPTIONS", "-log_perfstubs".as_ref())];
    show(
        "  PETSc",
        each(&events, "", &[preloaded]) - each(&events, "", &with_idle) - from_c,
        "instr.",
        LIMIT,
    );
    in_rust(&idle);
}

fn in_rust(idle: &Path) {
    let program = |name, features| {
        let others = format!(
            "tracing = \"0.1\"\ntracing-subscriber = \"0.3\"\ntimed-state-tracing = {{ path = {:?} }}",
            workspace().join("bridges/tracing")
        );
        let source = include_str!("../kernels/spans.rs").to_owned();
        Crate::new(name, &format!("{}\n{others}", dependency(features)), source).build(true)
    };
    let plain = program("spans", &[]);
    let [bare, timed, of_idle, bridged] =
        ["bare", "timed", "idle", "bridged"].map(|kind| each(&plain, kind, &[]));
    println!("Beyond the {:.0} instructions of a timed call from Rust:", timed - bare);
    for (layer, least) in
        [("is idle", of_idle), ("looks up its name", each(&plain, "looking", &[]))]
    {
        let name = format!("  a span, over {:.0} with a layer that {layer}", least - bare);
        show(&name, bridged - least - (timed - bare), "instr.", LIMIT);
    }

    let sending = program("spans-nvtx", &["nvtx"]);
    let heard = each(&sending, "timed", &[("NVTX_INJECTION64_PATH", idle.as_os_str())]);
    show("  the feature nvtx, with a tool that does nothing", heard - timed, "instr.", LIMIT);
    show("  the same with no tool", each(&sending, "timed", &[]) - timed, "instr.", Some(0.0));
}
