use timed_state_tests::Ran;

use crate::{Folder, json, run};

#[test]
fn the_filter_s_last_match_wins() {
    let ran = run("plain", &[("REPORT", "json"), ("FILTER", "-*,+group:scen*,-outer")]).ok();
    assert_eq!(ran.report().paths(), ["leaf: 1001", "nap: 1"]);
    assert_eq!(ran.warnings(), [""; 0]);
}

#[test]
fn the_filter_changes_while_running() {
    assert_eq!(json("refilter").paths(), ["leaf: 1", "nap: 1", "outer: 1", "outer > leaf: 1"]);
}

#[test]
fn each_mistake_gets_one_warning_with_the_nearest_word() {
    for (variable, value, advice) in [
        ("FILTER", "-laef", "\"-laef\" matches no state; the nearest is \"-leaf\""),
        ("FILTER", "-group:scenaroi", "the nearest is \"-group:scenario\""),
        ("FILTER", "-scenario", "the nearest is \"-group:scenario\""),
        ("FILTER", "-something else entirely", "matches no state"),
        ("FILTER", "leaf,-", "lacks a pattern"),
        ("REPORT", "jsno", "did you mean \"json\"?"),
        ("CLOCK", "tcs", "did you mean \"tsc\"?"),
        ("REPROT", "json", "did you mean TIMED_STATE_REPORT?"),
    ] {
        let ran = run("with_init", &[(variable, value)]).ok();
        assert!(
            matches!(ran.warnings()[..], [warning] if warning.contains(advice)),
            "{value}: {}",
            ran.stderr
        );
        assert!(ran.stderr.contains("\n  nap "));
    }
}

#[test]
fn no_in_any_spelling_turns_a_setting_off_and_makes_no_file() {
    for no in ["no", "False", " OFF\r", "\"none\""] {
        let names = [
            "REPORT",
            "REPORT_FILE",
            "DESCRIBE",
            "DIR",
            "TRACE",
            "GATHER",
            "BUDGET",
            "COUNTERS",
            "CHECKPOINT",
        ];
        let folder = Folder::new();
        assert_eq!(folder.inside("with_init", &names.map(|name| (name, no))).stderr, "");
        assert_eq!(folder.names(), [""; 0]);
    }
}

#[test]
fn yes_in_any_spelling_turns_a_setting_on() {
    for yes in ["1", "Yes", "true\r", "'on'"] {
        let folder = Folder::new();
        let switches = ["REPORT", "REPORT_FILE", "DESCRIBE", "TRACE", "GATHER", "CHECKPOINT"]
            .map(|name| (name, yes));
        let ran = folder.inside("plain", &[&switches[..], &[("DIR", "run\r")]].concat());
        assert_eq!((ran.warnings(), folder.names()), (vec![], vec!["run".to_owned()]));
        assert!(
            ran.stderr.contains("{\"id\":0,") && ran.stderr.contains("trace flush"),
            "{}",
            ran.stderr
        );
    }
}

#[test]
fn a_tilde_is_the_home_folder_and_a_folder_called_1_gets_a_word() {
    let (home, here) = (Folder::new(), Folder::new());
    here.inside("plain", &[("$HOME", home.path()), ("DIR", "~/run"), ("REPORT_FILE", "~/report")]);
    assert_eq!(
        (home.names(), here.names().len()),
        (vec!["report".to_owned(), "run".to_owned()], 0)
    );
    let ran = here.inside("plain", &[("DIR", "1")]);
    assert!(matches!(ran.warnings()[..], [line] if line.contains("a folder called 1")));
    assert_eq!(here.names(), ["1"]);
}

#[test]
fn the_files_that_macos_adds_to_a_copy_are_no_part_of_a_run() {
    let folder = Folder::new();
    folder.run_ranks(&["plain"]);
    let name = format!("._{}", folder.names()[0]);
    std::fs::write(folder.0.path().join(name), b"\0\x05\x16\x07").unwrap();
    let ran = folder.cli("report --format json").ok();
    assert_eq!((&ran.report().0["complete"], &*ran.stderr), (&true.into(), ""));
}

#[test]
fn ranks_with_different_settings_are_named() {
    let folder = Folder::new();
    for (rank, filter) in (0..).zip(["-leaf", "-leaf", ""]) {
        Ran::of(&mut folder.rank("plain", rank, 3, &[("FILTER", filter)])).ok();
    }
    let expected = "TIMED_STATE_FILTER is \"-leaf\" on ranks 0-1, and not set on rank 2";
    assert!(folder.cli("report").ok().stdout.replace('\n', " ").contains(expected));
    assert!(folder.report().0["remarks"][0].as_str().unwrap().contains(expected));
}
