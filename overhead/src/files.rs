//! What the wrappers add to a call on a file, under `timed-state run`.

use std::process::Command;

use crate::scratch::{build, folder, fresh, stdout, workspace};
use crate::show;

pub fn run() {
    let command = build(&["-p", "timed-state-cli", "-p", "timed-state-preload"], "timed-state");
    let (mut gcc, program) = (Command::new("gcc"), folder().join("files"));
    gcc.args(["-O2", "-U_FORTIFY_SOURCE", "overhead/kernels/files.c", "-o"]).arg(&program);
    stdout(gcc.current_dir(workspace()));
    for (title, budget) in [("With no setting:", "1%"), ("With every call timed:", "off")] {
        let (mut run, scratch) = (Command::new(&command), fresh("files-written"));
        std::fs::create_dir_all(&scratch).expect("a folder for the files");
        run.args(["run", "--"]).arg(&program).current_dir(scratch);
        let printed =
            stdout(run.env("TIMED_STATE_BUDGET", budget).env("TIMED_STATE_REPORT", "off"));
        let mut cases = printed.lines().map(|line| {
            let cells: Vec<_> = line.split(';').collect();
            (cells[0], [1, 2].map(|at| cells[at].parse::<f64>().expect("a time")))
        });
        let (_, [floor_ns, _]) = cases.next().expect("the floor");
        println!("{title}");
        for (name, [own_ns, added_ns]) in cases {
            show(&format!("  {name} ({own_ns:.0} ns)"), added_ns / floor_ns, "× floor", Some(1.5));
        }
    }
}
