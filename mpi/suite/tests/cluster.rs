//! Jobs under a real Slurm, on two nodes: `.ci/slurm cargo test -p timed-state-mpi-suite --test cluster`.

use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use tempfile::TempDir;
use timed_state_mpi_suite::{Mpi, prefix};
use timed_state_tests::installed::Prefix;
use timed_state_tests::{Ran, Report, command, wait_until};

/// A user's folder on the cluster, with the installed command on the `PATH`.
struct User {
    home: TempDir,
    prefix: Prefix,
    _turn: MutexGuard<'static, ()>,
}

impl User {
    fn new() -> Self {
        // Ranks spin while they wait, so jobs that share the cores slow each other manyfold.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        Self {
            _turn: ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner),
            home: TempDir::new().unwrap(),
            prefix: prefix(env!("CARGO_BIN_EXE_mpi-command")),
        }
    }

    fn shell(&self, line: &str) -> Command {
        assert!(std::env::var_os("TEST_CLUSTER").is_some(), "these tests run under .ci/slurm");
        let conf = std::env::var("SLURM_CONF").unwrap();
        let path =
            format!("{}/bin:{}", self.prefix.path().display(), std::env::var("PATH").unwrap());
        let own = Mpi::own();
        let mut shell = command("timeout");
        shell.args(["--kill-after=5", "120", "bash", "-ec", line]).current_dir(&self.home);
        // A login would set these, but CI runs without one. `salloc` starts $SHELL, which reads its settings from $HOME.
        shell.env("SHELL", "/bin/bash").env("HOME", self.home.path()).env("TERM", "dumb");
        shell.envs([
            ("PATH", &*path),
            ("SLURM_CONF", &conf),
            ("SLURM_MPI_TYPE", if own == Mpi::Mpich { "pmi2" } else { "pmix" }),
            ("MPIEXEC", &own.tool("mpiexec")),
            ("SERIAL", env!("CARGO_BIN_EXE_mpi-serial")),
            ("SCENARIO", env!("CARGO_BIN_EXE_mpi-scenario")),
            ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
            ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
            // The nodes share one kernel, by which UCX and Open MPI's binding would take them for one machine.
            ("UCX_TLS", "self,tcp"),
            ("OMPI_MCA_hwloc_base_binding_policy", "none"),
            ("PRTE_MCA_hwloc_default_binding_policy", "none"),
        ]);
        shell
    }

    #[track_caller]
    fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.shell(line)).ok()
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.home.path().join(name), text).unwrap();
    }

    /// Runs a batch script to its end, and returns its log, in which we must have had no warning.
    #[track_caller]
    fn batch(&self, options: &str, script: &str) -> String {
        self.write("job.sh", &format!("#!/bin/bash -e\n{script}\n"));
        let log = self
            .run(&format!(
                "sbatch -Q --wait -o log {options} job.sh || {{ cat log; exit 1; }}; cat log"
            ))
            .stdout;
        assert!(!log.contains("timed-state: warning"), "{log}");
        log
    }

    /// The reports of all runs in the folder `saved`, oldest first.
    #[track_caller]
    fn runs(&self) -> Vec<Report> {
        let count = self.run("timed-state runs saved").stdout.lines().count() - 1;
        let report = |run| self.run(&format!("timed-state report saved --run {run} --format json"));
        (1..=count).map(|run| report(run).report()).collect()
    }

    /// Each run's first argument, the ranks that it has, its size, and whether it is complete.
    #[track_caller]
    fn outline(&self) -> Vec<String> {
        let outline = |Report(run): &Report| {
            let argument = run["command"][1].as_str().unwrap_or_default();
            let state = if run["complete"] == true { "complete" } else { "incomplete" };
            format!("{argument}: {} of {}, {state}", run["ranks"], run["size"])
        };
        let mut lines: Vec<_> = self.runs().iter().map(outline).collect();
        lines.sort();
        lines
    }
}

#[test]
fn a_serial_program_in_a_batch_script_is_a_whole_job() {
    let user = User::new();
    let script = "for state in mesh plot; do timed-state run --dir saved -- $SERIAL $state; done";
    let log = user.batch("--ntasks 4", script);
    assert!(log.contains("mpi-serial, 1 thread") && !log.contains("rank"), "{log}");
    assert_eq!(user.outline(), ["mesh: 1 of 1, complete", "plot: 1 of 1, complete"]);
}

#[test]
fn srun_gives_one_report_of_an_unmodified_program_on_two_nodes() {
    let (user, program) = (User::new(), Mpi::own().compile("sum.cpp", &[]));
    let script = format!(
        "srun timed-state run --dir run-%j -- {}; mv run-$SLURM_JOB_ID saved",
        program.display()
    );
    let log = user.batch("--nodes 2 --ntasks 4", &script);
    assert!(log.contains("sum 10\n") && log.matches(", 4 ranks").count() == 1, "{log}");
    assert_eq!(user.outline(), [": 4 of 4, complete"]);
    let ranks = user.run("timed-state report saved --by rank").stdout;
    assert!(ranks.contains("node1") && ranks.contains("node2"), "{ranks}");
}

/// Each node works in a folder of its own, as if that were on its own disk.
#[test]
fn nodes_that_share_no_folder_say_so_and_can_merge_over_mpi() {
    let (user, program) = (User::new(), Mpi::own().compile("sum.cpp", &[]));
    let line =
        "srun sh -c 'mkdir -p $SLURMD_NODENAME; cd $SLURMD_NODENAME; exec timed-state run -- $0'";
    let log = |gather| {
        user.batch(
            "--nodes 2 --ntasks 4 --ntasks-per-node 2",
            &format!("TIMED_STATE_GATHER={gather} {line} {}", program.display()),
        )
    };
    let (apart, together) = (log("files"), log("mpi"));
    assert!(
        apart.matches(", 2 ranks").count() == 2 && apart.contains("TIMED_STATE_GATHER=mpi"),
        "{apart}"
    );
    assert_eq!(together.matches(", 4 ranks").count(), 1, "{together}");
}

#[test]
fn steps_that_run_at_once_into_one_folder_stay_apart() {
    // The ranks start in the order a0, b0, a1, b1, so the times alone would put a1 with b0.
    let script = r#"export TIMED_STATE_DIR=saved
        for pmi in none pmi2 pmix; do
            for step in a:0 b:2; do
                srun --mpi=$pmi --ntasks 2 --exact sh -c "sleep 0.\$((${step#*:} + 4 * SLURM_PROCID)); $SERIAL $pmi-${step%:*} 700" &
            done
            wait
        done
        for step in 1 2; do $MPIEXEC -n 2 $SCENARIO sum & done
        wait"#;
    let user = User::new();
    user.batch("--nodes 1 --ntasks 4", script);
    let steps = ["none-a", "none-b", "pmi2-a", "pmi2-b", "pmix-a", "pmix-b", "sum", "sum"];
    assert_eq!(user.outline(), steps.map(|step| format!("{step}: 2 of 2, complete")));
    for run in user.runs() {
        assert_eq!(run.get(run.0["command"][1].as_str().unwrap(), "calls"), 2);
    }
    let list = user.run("timed-state runs saved").stdout;
    assert!((0..6).all(|step| list.contains(&format!(".{step}\n"))), "{list}");
}

#[test]
fn an_interactive_shell_is_no_rank_of_what_is_typed_in_it() {
    for shell in ["srun --ntasks 2 --pty bash", "salloc --ntasks 2"] {
        let user = User::new();
        user.write(
            "typed",
            "export TIMED_STATE_DIR=saved
            $SERIAL typed
            sbatch --wait --ntasks 2 --wrap '$SERIAL submitted'
            srun --overlap --ntasks 2 $SCENARIO sum </dev/null
            srun --overlap --ntasks 2 --mpi=none sh -c '$SERIAL task; true' </dev/null
            exit\n",
        );
        // `script` gives the shell a terminal.
        let screen = user.run(&format!("script -qec '{shell}' /dev/null <typed")).stdout;
        let expected = ["submitted: 1 of 1", "sum: 2 of 2", "task: 2 of 2", "typed: 1 of 1"];
        assert_eq!(user.outline(), expected.map(|run| format!("{run}, complete")), "{screen}");
        assert!(!screen.contains("timed-state: warning"), "{screen}");
    }
}

#[test]
fn a_cancelled_job_leaves_where_each_rank_was() {
    let (user, program) = (User::new(), Mpi::own().compile("code.c", &["-g"]));
    let line = format!("srun timed-state run --dir saved -- {} hangs", program.display());
    let job = user.run(&format!("sbatch --parsable --nodes 2 --wrap '{line}'")).stdout;
    let top = || Ran::of(&mut user.shell("timed-state top saved --once")).stdout;
    let is_stuck =
        |top: &str| top.contains("rank 0 in MPI_Recv") && top.contains("rank 1 in no state");
    wait_until(|| is_stuck(&top()));
    user.run(&format!("scancel {job}"));
    wait_until(|| user.run("squeue --noheader").stdout.is_empty());
    assert!(is_stuck(&top()) && top().contains("on node2"), "{}", top());
    assert_eq!(user.outline(), ["hangs: 2 of 2, incomplete"]);
    assert_eq!(user.runs()[0].0["findings"][0]["kind"], "incomplete");
}

/// The kernel keeps node2's monotonic clock a day ahead. In the second job its wall clock is wrong too, and both drift.
#[test]
fn waits_between_nodes_are_right_although_their_clocks_differ() {
    let skew = Mpi::own().compile("skew.c", &["-shared", "-fPIC"]);
    for launch in ["srun".to_owned(), format!("$MPIEXEC env LD_PRELOAD={}", skew.display())] {
        let user = User::new();
        user.batch(
            "--nodes 2 --ntasks 2",
            &format!("{launch} timed-state run --dir saved --trace -- $SCENARIO turns"),
        );
        assert_eq!(user.outline(), ["turns: 2 of 2, complete"]);
        assert!(user.run("timed-state report saved --by rank").stdout.contains("node2"));
        let waits: Value =
            user.run("timed-state waits saved --format json").stdout.parse().unwrap();
        // Each rank keeps the other waiting for 20 ms in ten steps.
        let cause = &waits["causes"][0];
        let caused = |at: usize| cause["ranks"][at]["wait_ns"].as_u64();
        assert!(
            cause["state"] == "compute" && caused(0).min(caused(1)) > Some(100_000_000),
            "{waits}"
        );
    }
}
