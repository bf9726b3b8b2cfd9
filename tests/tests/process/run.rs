//! `timed-state run`, with programs that have no MPI.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use timed_state_profile::file::Reader;
use timed_state_tests::installed::{Prefix, names_in};
use timed_state_tests::{Doomed, Ran, command};

use crate::Folder;

const SCENARIO: &str = env!("CARGO_BIN_EXE_scenario");

fn prefix() -> Prefix {
    Prefix::new(env!("CARGO_BIN_EXE_command"))
}

fn run(words: &[&str]) -> Ran {
    Ran::of(command(prefix().command()).arg("run").args(words))
}

/// The stacks of Rust's programs are tested elsewhere, and some kernels refuse them with a warning.
fn run_in(folder: &Folder, line: &str) -> Ran {
    prefix()
        .shell(
            folder.0.path(),
            &format!("export SCENARIO={SCENARIO} TIMED_STATE_STACKS=off; {line}"),
        )
        .ok()
}

#[test]
fn a_program_without_init_reports_and_is_saved() {
    let folder = Folder::new();
    let ran = run_in(&folder, "$RUN $SCENARIO plain");
    assert!(ran.warnings().is_empty() && ran.stderr.contains("\n  nap "), "{}", ran.stderr);
    assert!(ran.stderr.ends_with(" timed-state report timed-state-runs --all\n"), "{}", ran.stderr);
    assert!(run_in(&folder, "${RUN% run --} report timed-state-runs").stdout.contains("\n  nap "));
}

/// `cargo install` gives only the command.
#[test]
#[ignore = "needs perf_event_open"]
fn a_program_that_can_sample_its_stacks_does_so_without_the_preload_library() {
    let (folder, prefix) = (Folder::new(), prefix());
    std::fs::remove_dir_all(prefix.path().join("lib")).unwrap();
    let ran = prefix.shell(folder.0.path(), &format!("$RUN {SCENARIO} plain")).ok();
    assert!(ran.warnings().is_empty(), "{}", ran.stderr);
    let saved = folder.0.path().join("timed-state-runs");
    let profile = Reader::default().open(&saved.join(&names_in(&saved)[0])).unwrap();
    assert_eq!(profile.process.settings["TIMED_STATE_STACKS"], "on");
}

#[test]
fn variables_turn_the_report_and_the_saving_off() {
    let folder = Folder::new();
    for line in ["TIMED_STATE_DIR=off $RUN", "${RUN%--} --dir off"] {
        assert!(!run_in(&folder, &format!("{line} $SCENARIO plain")).stderr.contains("saved"));
        assert_eq!(names_in(folder.0.path()), [""; 0]);
    }
    assert_eq!(run_in(&folder, "TIMED_STATE_REPORT=off $RUN $SCENARIO plain").stderr, "");
}

#[test]
fn a_folder_that_cannot_be_written_costs_one_line() {
    let ran = run_in(&Folder::new(), "touch timed-state-runs; $RUN $SCENARIO plain");
    assert!(matches!(ran.warnings()[..], [one] if one.contains("cannot save")), "{}", ran.stderr);
    assert!(ran.stderr.contains("\n  nap ") && !ran.stderr.contains("is saved"), "{}", ran.stderr);
}

#[test]
fn the_folder_is_the_one_that_was_typed_wherever_a_script_goes() {
    let folder = Folder::new();
    for (option, name) in [("--dir ./off", "off"), ("", "timed-state-runs")] {
        let script = "sh -c 'cd / && $SCENARIO plain'";
        run_in(
            &folder,
            &format!("mkdir -p 100%r; cd 100%r; ${{RUN%--}} {option} --trace {script}"),
        );
        let names = names_in(&folder.0.path().join("100%r").join(name));
        let extensions: Vec<_> =
            names.iter().map(|name| name.rsplit('.').next().unwrap()).collect();
        assert_eq!(extensions, ["tsp", "tst"]);
    }
}

#[test]
fn arguments_and_the_exit_status_are_the_program_s() {
    let ran = run(&["sh", "-c", r#"printf '%s|' "$@"; exit 42"#, "sh", "--dir", "a b", "--", "-h"]);
    assert_eq!((ran.code, &*ran.stdout, &*ran.stderr), (Some(42), "--dir|a b|--|-h|", ""));
}

#[test]
fn the_program_has_the_command_s_process_and_so_its_signals() {
    let prefix = prefix();
    let mut command = command(prefix.command());
    command.args(["run", "sh", "-c", "echo $$; exec sleep 60"]).stdout(Stdio::piped());
    let mut child = Doomed(command.spawn().unwrap());
    let pid = BufReader::new(child.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert_eq!(pid, child.0.id().to_string());
    // Rust ignores this signal in the command, and the program must not inherit that.
    Ran::of(timed_state_tests::command("sh").args(["-c", "kill -PIPE $0", &pid])).ok();
    assert_eq!(child.0.wait().unwrap().signal(), Some(libc::SIGPIPE));
}

#[test]
fn what_cannot_be_started_or_preloaded_is_named() {
    let text = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    for (words, code, message) in [
        (&["no-such-program"][..], 127, "cannot run no-such-program: No such file"),
        (&["Cargo.toml"], 127, "write ./Cargo.toml"),
        (&[text], 126, "Permission denied"),
        (&["--preload", "absent.so", "true"], 2, "cannot preload absent.so: No such file"),
        (&["--preload", text, "true"], 2, "it is no shared library"),
        (&["--dir", "run"], 2, "<PROGRAM>"),
    ] {
        let ran = run(words);
        assert!(
            ran.code == Some(code) && ran.stderr.contains(message),
            "{words:?}: {}",
            ran.stderr
        );
    }
}
