//! `timed-state run`, with programs that have no MPI.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use timed_state_tests::{Doomed, Ran};

use crate::{Folder, cli};

const SCENARIO: &str = env!("CARGO_BIN_EXE_scenario");

fn run(words: &[&str]) -> Ran {
    Ran::of(cli().arg("run").args(words))
}

#[test]
fn a_program_without_init_reports_unless_a_variable_says_otherwise() {
    let ran = run(&["--", SCENARIO, "plain"]).ok();
    assert!(ran.warnings().is_empty() && ran.stderr.contains("\n  nap "), "{}", ran.stderr);
    let mut quiet = cli();
    quiet.args(["run", SCENARIO, "plain"]).env("TIMED_STATE_REPORT", "off");
    assert_eq!(Ran::of(&mut quiet).ok().stderr, "");
}

#[test]
fn the_folder_is_the_one_that_was_typed_wherever_a_script_goes() {
    let folder = Folder::new();
    let start = folder.0.path().join("100%r");
    std::fs::create_dir(&start).unwrap();
    // As a variable's value, this name would turn saving off.
    let words = ["run", "--dir", "off", "--trace", "sh", "-c", "cd / && $0 plain", SCENARIO];
    Ran::of(cli().args(words).current_dir(&start)).ok();
    let files = std::fs::read_dir(start.join("off")).unwrap().map(|entry| entry.unwrap().path());
    let mut extensions: Vec<_> = files.map(|path| path.extension().unwrap().to_owned()).collect();
    extensions.sort();
    assert_eq!(extensions, ["tsp", "tst"]);
}

#[test]
fn arguments_and_the_exit_status_are_the_program_s() {
    let ran = run(&["sh", "-c", r#"printf '%s|' "$@"; exit 42"#, "sh", "--dir", "a b", "--", "-h"]);
    assert_eq!((ran.code, &*ran.stdout, &*ran.stderr), (Some(42), "--dir|a b|--|-h|", ""));
}

#[test]
fn the_program_has_the_command_s_process_and_so_its_signals() {
    let mut command = cli();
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
