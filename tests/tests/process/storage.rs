//! Storage that hangs for good, and jobs that are too large for one folder.

use timed_state_tests::{Ran, command};

use crate::Folder;

/// The deadline is only there to turn a hang into a failure.
fn stalling(what: &str, calls: u64, folder: &Folder, variables: &[(&str, &str)]) -> Ran {
    let mut program = command("timeout");
    program
        .args(["100", env!("CARGO_BIN_EXE_stalling"), what, &calls.to_string()])
        .current_dir(folder.path());
    let usual =
        [("DIR", "."), ("CHECKPOINT", "1ms"), ("SAVE_TIMEOUT", "600ms"), ("REPORT", "json")];
    program.envs(
        usual.iter().chain(variables).map(|(name, value)| (format!("TIMED_STATE_{name}"), value)),
    );
    let ran = Ran::of(&mut program).ok();
    assert_eq!(
        (&ran.stdout, ran.report().get("step", "calls")),
        (&format!("{} calls\n", calls + 1), calls + 1)
    );
    ran
}

#[test]
fn a_checkpoint_that_hangs_holds_up_no_thread_and_the_exit_only_for_the_timeout() {
    let ran = stalling("sync", 1000, &Folder::new(), &[]);
    assert!(
        matches!(ran.warnings()[..], [line] if line.contains("did not answer within 600ms")),
        "{}",
        ran.stderr
    );
}

#[test]
fn a_report_and_descriptions_that_cannot_be_written_are_given_up() {
    let variables = [("REPORT_FILE", "report.json"), ("DESCRIBE", "states.jsonl"), ("TRACE", "1")];
    let ran = stalling("write", 1000, &Folder::new(), &variables);
    assert!(ran.warnings().iter().any(|line| line.contains("it follows here")), "{}", ran.stderr);
    assert_eq!(ran.report().0["incidents"]["traces_too_slow"], 1);
}

#[test]
fn a_trace_that_outruns_its_storage_ends_and_says_so() {
    // These are more than the queue holds.
    let ran = stalling("write", 6_500_000, &Folder::new(), &[("TRACE", "1")]);
    assert!(
        ran.warnings().iter().any(|line| line.contains("the trace ends here, because its storage")),
        "{}",
        ran.stderr
    );
    assert!(ran.report().get("trace flush", "max_ns") >= 490_000_000);
}

#[test]
fn a_log_on_the_hung_storage_holds_up_neither_a_warning_nor_the_exit() {
    let (folder, mut program) = (Folder::new(), command("timeout"));
    program.args(["100", env!("CARGO_BIN_EXE_stalling"), "log", "6500000"]);
    program.stderr(std::fs::File::create(folder.0.path().join("job.log")).unwrap());
    for (name, value) in [("DIR", folder.path()), ("TRACE", "1"), ("SAVE_TIMEOUT", "600ms")] {
        program.env(format!("TIMED_STATE_{name}"), value);
    }
    assert_eq!(Ran::of(&mut program).ok().stdout, "6500001 calls\n");
}

#[test]
fn a_large_job_s_files_are_spread_over_folders_and_still_one_run() {
    let folder = Folder::new();
    for rank in [0, 511, 512, 99_999] {
        Ran::of(&mut folder.rank("plain", rank, 100_000, &[("TRACE", "1")])).ok();
    }
    let count = |name: &str| std::fs::read_dir(folder.0.path().join(name)).unwrap().count();
    assert_eq!([".", "ranks-000512", "ranks-099840"].map(count), [6, 2, 2]);
    assert_eq!(folder.report().0["ranks"], 4);
    let exported = folder.cli(&format!("export --format perfetto -o {}/out", folder.path())).ok();
    assert!(!exported.stderr.contains("no trace"), "{}", exported.stderr);
}

#[test]
#[cfg(target_env = "gnu")]
fn states_in_constructors_and_destructors_are_in_a_complete_report() {
    let report =
        Ran::of(command(env!("CARGO_BIN_EXE_early_and_late")).env("TIMED_STATE_REPORT", "json"))
            .ok()
            .report();
    assert_eq!(
        report.paths(),
        [
            "early: 1",
            "early > Mesh::default: 1",
            "late: 1",
            "main: 1",
            "main > Mesh::default:17: 1"
        ]
    );
    assert_eq!(report.get("never", "calls"), 0);
    assert!(report.0["command"][0].as_str().unwrap().ends_with("early_and_late"));
}
