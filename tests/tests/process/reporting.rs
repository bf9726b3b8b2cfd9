use std::fs::File;
use std::io::Read;
use std::os::fd::FromRawFd;
use std::ptr::null_mut;

use timed_state_tests::Ran;

use crate::{Folder, json, run, scenario};

#[test]
fn nothing_is_printed_unless_asked() {
    assert_eq!(run("plain", &[]).ok().stderr, "");
    assert_eq!(run("with_init", &[("REPORT", "off")]).ok().stderr, "");
}

#[test]
fn init_prints_one_tree_that_explains_itself() {
    let report = run("with_init", &[]).ok().stderr;
    for expected in [
        "cells = 1000000",
        "of summed thread time",
        "\nouter ",
        "\n  nap ",
        "\n1. ",
        "\n(untimed) ",
        "never entered",
        "Estimated overhead",
        "Clock: ",
    ] {
        assert_eq!(report.matches(expected).count(), 1, "{expected:?} in {report}");
    }
    assert!(run("plain", &[("REPORT", "flat")]).ok().stderr.contains("\nnap "));
    let full = run("with_init", &[("REPORT", "full")]).ok().stderr;
    assert!(
        full.contains("\n  leaf ") && full.contains(" 1,000 ") && !full.contains("folded"),
        "{full}"
    );
}

#[test]
fn odd_names_stay_text_within_100_columns() {
    let folder = Folder::new();
    let full = Ran::of(&mut folder.rank("odd_names", 0, 1, &[("REPORT", "full")])).ok().stderr;
    for report in [full, folder.cli("report --format flat --all").ok().stdout] {
        assert!(!report.contains('\x1b') && report.contains("\\u{1b}[2Jline\\nbreak"), "{report}");
        assert!(
            report.lines().all(|line| line.chars().count() + line.matches('熱').count() <= 100),
            "{report}"
        );
    }
    assert_eq!(json("odd_names").get("\x1b[2Jline\nbreak \"quoted\" \\", "calls"), 1);
}

#[test]
fn a_report_goes_to_its_file_or_else_to_stderr() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("report.txt");
    assert_eq!(run("plain", &[("REPORT_FILE", file.to_str().unwrap())]).ok().stderr, "");
    assert!(std::fs::read_to_string(&file).unwrap().contains("\nouter "));
    let ran = run("plain", &[("REPORT_FILE", file.join("below a file").to_str().unwrap())]).ok();
    assert!(ran.warnings().len() == 1 && ran.stderr.contains("\nouter "), "{}", ran.stderr);
}

fn on_a_terminal(no_color: &str) -> String {
    let (mut reader, mut terminal) = (0, 0);
    // SAFETY: the pointers are to live integers, and on success both descriptors are ours alone.
    let (mut reader, terminal) = unsafe {
        assert_eq!(
            libc::openpty(&mut reader, &mut terminal, null_mut(), null_mut(), null_mut()),
            0
        );
        (File::from_raw_fd(reader), File::from_raw_fd(terminal))
    };
    let mut program = scenario("with_init", &[("$NO_COLOR", no_color), ("$TERM", "xterm")])
        .stderr(terminal)
        .spawn()
        .unwrap();
    let mut text = Vec::new();
    // Reading ends in an error once the other side is closed.
    _ = reader.read_to_end(&mut text);
    assert!(program.wait().unwrap().success());
    String::from_utf8(text).unwrap()
}

#[test]
fn colour_is_for_terminals_without_no_color() {
    assert!(on_a_terminal("").contains("\x1b[38;2;"));
    let plain = on_a_terminal("1");
    assert!(plain.contains("outer") && !plain.contains('\x1b'));
}
