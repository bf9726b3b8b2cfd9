//! A program whose library depends on another release of timed-state.

#![cfg(target_os = "linux")]

use std::fs;
use std::path::{Path, PathBuf};

use crate::fresh_crate::{UserCrate, run, scratch};

const PROGRAM: &str = r#"
#[timed_state::timed_state]
fn app_work() { solver::library_work() }

fn main() { app_work() }
"#;

/// Copies a folder of source, and leaves alone the files that are right already, so that Cargo need not rebuild them.
fn copy(from: &Path, to: &Path, change: &dyn Fn(String) -> String) {
    if from.is_dir() {
        fs::create_dir_all(to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            copy(&entry.path(), &to.join(entry.file_name()), change);
        }
    } else if let Ok(text) = fs::read_to_string(from).map(change)
        && fs::read_to_string(to).ok().as_ref() != Some(&text)
    {
        fs::write(to, text).unwrap();
    }
}

/// Our own source as release 99.0.0, with another version of the interface between copies if one is given.
fn later_release(interface: Option<u32>) -> PathBuf {
    let (checkout, folder) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join(".."), scratch().join("later-release"));
    let change = |text: String| {
        let line = |line: &str| match line {
            _ if line.starts_with("members") => r#"members = ["runtime"]"#.to_owned(),
            _ if line.starts_with("default-members") => String::new(),
            _ if line.starts_with("pub(crate) const VERSION: u32") => interface
                .map_or(line.to_owned(), |it| format!("pub(crate) const VERSION: u32 = {it};")),
            _ => line.replace("0.1.0\"", "99.0.0\""),
        };
        text.lines().map(|text| line(text) + "\n").collect()
    };
    for part in ["macros", "profile", "report", "runtime", "Cargo.toml"] {
        copy(&checkout.join(part), &folder.join(part), &change);
    }
    folder.join("runtime")
}

/// Runs the program, and returns its stderr, its reports and the number of its saved profiles.
fn run_with(interface: Option<u32>) -> (String, Vec<String>, usize) {
    let library = format!(
        "[package]\nname = \"solver\"\nedition = \"2024\"\n[dependencies]\ntimed-state = {{ path = {:?} }}\n",
        later_release(interface)
    );
    let user = UserCrate::new("two-versions", PROGRAM, 2024, &[])
        .with("Cargo.toml", "solver = { path = \"solver\" }\n")
        .with("solver/Cargo.toml", &library)
        .with("solver/src/lib.rs", "#[timed_state::timed_state] pub fn library_work() {}");
    let variables = [("REPORT", "full"), ("REPORT_FILE", "out/report"), ("DIR", "run")];
    let variables = variables.map(|(name, value)| (format!("TIMED_STATE_{name}"), value));
    let (_, stderr) = run(user.command(&["run", "--quiet"]).envs(variables));
    let files = |name| fs::read_dir(scratch().join("two-versions").join(name)).unwrap();
    let reports = files("out").map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap());
    (stderr, reports.collect(), files("run").count())
}

#[test]
#[ignore = "needs the registry"]
fn two_releases_give_one_tree_unless_their_interfaces_differ() {
    let (stderr, reports, profiles) = run_with(None);
    assert_eq!((&*stderr, reports.len(), profiles), ("", 1, 1));
    assert!(reports[0].contains("\napp_work ") && reports[0].contains("\n  library_work "));

    let (stderr, reports, profiles) = run_with(Some(99));
    let names_both = "99.0.0 (interface 99) in the program cannot join timed-state 0.1.0";
    assert!(stderr.lines().count() == 1 && stderr.contains(names_both), "{stderr}");
    assert_eq!((reports.len(), profiles), (2, 2));
    for row in ["\napp_work ", "\nlibrary_work "] {
        assert!(reports.iter().any(|report| report.contains(row)), "{reports:?}");
    }
}
