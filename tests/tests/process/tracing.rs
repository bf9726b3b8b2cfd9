use std::fs::{self, File};
use std::io::BufReader;
use std::path::PathBuf;

use timed_state_profile::file::Reader;
use timed_state_profile::trace::{Record, Section, TraceReader};
use timed_state_tests::{Doomed, Ran, wait_until};

use crate::{Folder, run};

impl Folder {
    pub fn traces(&self) -> Vec<PathBuf> {
        self.files_ending("tst")
    }

    /// How often the only rank's trace enters `name`, and how many calls it leaves open.
    pub fn traced(&self, name: &str) -> (u64, i64) {
        let states = Reader::default().open(&self.files()[0]).unwrap().states;
        let mut reader =
            TraceReader::new(BufReader::new(File::open(&self.traces()[0]).unwrap())).unwrap();
        let (mut entries, mut open) = (0, 0);
        while let Some((_, section)) = reader.read().unwrap() {
            let Section::Events(mut batch) = section else { continue };
            while let Some((_, record)) = batch.events.read().unwrap() {
                entries += u64::from(
                    matches!(record, Record::Enter(state) if states[state.index()].name == name),
                );
                open += if record == Record::Exit { -1 } else { 1 };
            }
        }
        (entries, open)
    }
}

fn traced(name: &str, variables: &[(&str, &str)]) -> (Folder, Ran) {
    let folder = Folder::new();
    let ran = Ran::of(&mut folder.rank(name, 0, 1, &[&[("TRACE", "1")], variables].concat())).ok();
    (folder, ran)
}

#[test]
fn a_trace_holds_every_call_and_its_own_flushes() {
    let (folder, ran) = traced("busy", &[]);
    assert_eq!((ran.stderr.as_str(), folder.traced("leaf")), ("", (200_000, 0)));
    let flushes = folder.report().get("trace flush", "calls");
    assert!(flushes > 10 && folder.traced("trace flush").0 == flushes);
    assert!(folder.cli("waits").ok().stdout.contains("holds no communication"));
}

#[test]
fn futures_guards_and_forks_leave_a_trace_that_nests() {
    for (scenario, state, entries) in [
        ("futures", "task", 4),
        ("handover", "second", 2),
        ("forks", "leaf", 1),
        ("destructors", "nap", 2),
    ] {
        assert_eq!(traced(scenario, &[]).0.traced(state), (entries, 0), "{scenario}");
    }
}

#[test]
fn at_its_limit_the_trace_ends_and_the_profile_goes_on() {
    let (folder, ran) = traced("busy", &[("TRACE_LIMIT", "200kB"), ("REPORT", "tree")]);
    assert!((100_000..=200_000).contains(&fs::metadata(&folder.traces()[0]).unwrap().len()));
    assert!(ran.stderr.contains("ended early, at its size limit") && ran.warnings().is_empty());
    assert_eq!(folder.report().get("leaf", "calls"), 200_000);
    assert!(folder.cli("waits --format json").ok().stdout.contains("\"complete\":false"));
}

#[test]
fn without_room_the_trace_ends_cleanly() {
    let folder = Folder::new();
    let ran = Ran::of(crate::saving::with_file_limit(
        &mut folder.rank("busy", 0, 1, &[("TRACE", "1")]),
        300_000,
    ))
    .ok();
    assert_eq!(ran.warnings().len(), 1);
    assert!((1..200_000).contains(&folder.traced("leaf").0));
    assert_eq!(folder.report().get("leaf", "calls"), 200_000);
    assert!(folder.cli("report").ok().stdout.contains("could not be written"));
}

#[test]
fn a_killed_job_s_trace_reaches_its_last_checkpoint() {
    let folder = Folder::new();
    let program = Doomed(
        folder
            .rank("hangs_in_mesh", 0, 1, &[("TRACE", "1"), ("CHECKPOINT", "20ms")])
            .spawn()
            .unwrap(),
    );
    wait_until(|| {
        folder.cli("top").stdout.contains("read_mesh")
            && folder.report().get("read_mesh", "total_ns") > 50_000_000
    });
    drop(program);
    assert_eq!(folder.traced("read_mesh"), (1, 2));
    assert!(crate::waits::waits(&folder)["run_ns"].as_u64() > Some(20_000_000));
}

#[test]
fn a_trace_that_is_cut_between_sections_is_incomplete() {
    let folder = traced("busy", &[]).0;
    let path = &folder.traces()[0];
    let mut reader = TraceReader::new(BufReader::new(File::open(path).unwrap())).unwrap();
    let (between, _) = std::iter::from_fn(|| reader.read().unwrap()).nth(5).unwrap();
    assert_eq!(crate::waits::waits(&folder)["complete"], true);
    File::options().write(true).open(path).unwrap().set_len(between).unwrap();
    let report = crate::waits::waits(&folder);
    assert!(report["complete"] == false && report["remarks"].to_string().contains("is cut short"));
}

#[test]
fn a_trace_without_a_folder_and_waits_without_a_trace_say_what_to_set() {
    assert!(
        matches!(run("plain", &[("TRACE", "1")]).ok().warnings()[..], [warning] if warning.contains("TIMED_STATE_DIR"))
    );
    let folder = Folder::new();
    folder.run_ranks(&["plain"]);
    let ran = folder.cli("waits");
    assert!(ran.code == Some(2) && ran.stderr.contains("TIMED_STATE_TRACE=1"));
}

#[test]
fn a_backend_gets_the_events_in_batches() {
    let ran = run("subscribes", &[]).ok();
    assert_eq!(
        (ran.stdout.as_str(), ran.stderr.as_str()),
        ("200000 calls, 2 threads, in batches: true\n", "")
    );
}
