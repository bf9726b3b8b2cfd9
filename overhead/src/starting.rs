//! What `timed-state run` adds to a job that does nothing.

use std::process::{Command, Stdio};

use crate::scratch::{for_open_mpi, fresh, median, stdout, two_ranks, usage};
use crate::show;

const PAIRS: usize = 41;

pub fn run() {
    let (command, folder) = (for_open_mpi().join("timed-state"), fresh("starting"));
    let source = "#include <mpi.h>\nint main(void) { MPI_Init(0, 0); return MPI_Finalize(); }";
    std::fs::write(folder.join("empty.c"), source).expect("a scratch file");
    stdout(
        Command::new("mpicc.openmpi").args(["-g", "empty.c", "-o", "empty"]).current_dir(&folder),
    );
    let env = || Command::new("env");
    for (name, launcher, program) in [
        ("an empty MPI job of two ranks", two_ranks as fn() -> Command, "./empty"),
        ("true", env, "true"),
    ] {
        let milliseconds = |is_timed: bool| {
            let mut job = launcher();
            if is_timed {
                job.arg(&command).arg("run");
            }
            1e3 * usage(job.arg(program).current_dir(&folder).stderr(Stdio::null())).seconds
        };
        let pairs: Vec<_> = (0..PAIRS).map(|_| [false, true].map(milliseconds)).collect();
        let alone = median(pairs.iter().map(|[alone, _]| *alone).collect());
        let added = median(pairs.iter().map(|[alone, timed]| timed - alone).collect());
        show(&format!("{name}: added to {alone:.0} ms"), added, "ms", Some(50.0));
    }
}
