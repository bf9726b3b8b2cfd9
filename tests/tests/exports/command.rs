//! Options, and what an export does to what is already there.

use std::fs;
use std::path::Path;

use timed_state_profile::Ending;
use timed_state_tests::Ran;

use crate::runs::mixed;

/// Makes a write fail as on a full disk.
const SMALL_FILES: &str = "trap '' XFSZ; ulimit -f 8";

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = entries.map(|name| name.into_string().unwrap()).collect();
    names.sort();
    names
}

#[track_caller]
fn assert_fails(ran: Ran, message: &str) {
    assert!(ran.code == Some(2) && ran.stderr.contains(message), "{:?} {}", ran.code, ran.stderr);
}

#[test]
fn options_that_make_no_sense_are_refused() {
    let (run, _) = mixed(1, Ending::Finished);
    assert_fails(run.export("perfetto", "--from 2s --to 1s"), "--to must be after --from");
    assert_fails(run.export("rlog", "--from soon"), "write a time such as");
    assert_fails(run.export("folded", "--to 1s"), "covers the whole run");
    assert_fails(Ran::of(&mut run.command("otf2")), "name one with --output");
    assert!(!run.output().exists());
}

#[test]
fn a_run_without_a_trace_says_how_to_get_one() {
    let (run, _) = mixed(1, Ending::Finished);
    for name in names(&run.folder()).iter().filter(|name| !name.ends_with(".tsp")) {
        fs::remove_file(run.folder().join(name)).unwrap();
    }
    for format in ["perfetto", "otf2", "rlog"] {
        assert_fails(run.export(format, ""), "TIMED_STATE_TRACE=1");
        assert!(!run.output().exists());
    }
}

#[test]
fn a_pipe_gets_the_same_bytes_as_a_file() {
    let (run, _) = mixed(3, Ending::Finished);
    for format in ["perfetto", "rlog"] {
        run.export(format, "").ok();
        assert_eq!(run.command(format).output().unwrap().stdout, fs::read(run.output()).unwrap());
    }
}

#[test]
fn a_failed_export_leaves_the_file_that_was_there() {
    let (run, _) = mixed(300, Ending::Finished);
    fs::write(run.output(), "mine").unwrap();
    for format in ["perfetto", "otf2", "rlog"] {
        assert_fails(run.export_within(SMALL_FILES, format), "cannot write");
        assert_eq!(fs::read_to_string(run.output()).unwrap(), "mine");
        assert_eq!(names(run.0.path()), ["out", "run"]);
    }
}

#[test]
fn an_archive_replaces_an_earlier_one_only_when_it_is_whole() {
    let (run, _) = mixed(300, Ending::Finished);
    assert_fails(run.export_within(SMALL_FILES, "otf2"), "cannot write");
    assert!(!run.output().exists());

    run.export("otf2", "--ranks 0").ok();
    fs::write(run.output().join("notes"), "mine").unwrap();
    assert_fails(run.export_within(SMALL_FILES, "otf2"), "cannot write");
    assert_eq!(names(&run.output().join("traces")), ["0.def", "0.evt"]);

    run.export("otf2", "--ranks 2").ok();
    assert_eq!(names(&run.output().join("traces")), ["2.def", "2.evt"]);
    assert_eq!(names(&run.output()), ["notes", "traces", "traces.def", "traces.otf2"]);
}

#[test]
fn an_archive_replaces_nobody_elses_files() {
    for foreign in ["traces/notes", "traces.otf2"] {
        let (run, _) = mixed(1, Ending::Finished);
        run.export("otf2", "").ok();
        fs::write(run.output().join(foreign), "mine").unwrap();
        assert_fails(run.export("otf2", ""), "not from an earlier export");
        assert_eq!(fs::read_to_string(run.output().join(foreign)).unwrap(), "mine");
    }
}
