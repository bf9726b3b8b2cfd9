//! Recording a trace, and reading a long one.

use std::path::Path;
use std::process::{Command, Stdio};

use timed_state_profile::Ending;

use crate::programs::{bare, floor, timed};
use crate::rounds::{Scale, best_of, round_of_steps};
use crate::scratch::{build, fresh, usage};
use crate::show;

fn size_of_traces(folder: &Path) -> u64 {
    let files = std::fs::read_dir(folder)
        .expect("a folder")
        .flatten()
        .filter(|file| file.path().extension().is_some_and(|extension| extension == "tst"));
    files.map(|file| file.metadata().expect("a file").len()).sum()
}

pub fn recording() {
    // One round is shorter than a buffer, so the best round would have no write in it.
    let stretch = |steps: &[_]| (0..16).map(|_| round_of_steps(steps[0], 40)).sum::<f64>() / 16.0;
    let folder = fresh("trace");
    timed_state::builder().no_report().dir(&folder).trace(true).init();
    let [bare_ns, floor_ns, traced] =
        best_of([&mut || stretch(&bare::STEPS), &mut || stretch(&floor::STEPS), &mut || {
            stretch(&timed::STEPS)
        }]);
    Scale { bare: bare_ns, floor: floor_ns }.show(
        "a traced call in the mix, profile and writing included",
        traced - bare_ns,
        Some(1.7),
    );
    let calls: u64 = timed_state::snapshot().states().map(|(_, totals)| totals.calls()).sum();
    show(
        "a traced call on disk",
        size_of_traces(&folder) as f64 / calls as f64,
        "bytes",
        Some(8.0),
    );
    for file in std::fs::read_dir(folder).expect("a folder").flatten() {
        _ = std::fs::remove_file(file.path());
    }
}

pub fn reading() {
    [8, 1000].into_iter().for_each(read);
}

const EVENTS: u32 = 100_000_000;

/// Writes the trace. Each rank's every step has 12 events, 4 of them messages and collectives.
pub fn subject() {
    let [.., ranks, folder] = &std::env::args().collect::<Vec<_>>()[..] else { return };
    let ranks = ranks.parse().expect("a number");
    timed_state_tests::synthetic::ring(
        folder.as_ref(),
        ranks,
        EVENTS / ranks / 12 + 1,
        Ending::Finished,
    );
}

fn read(ranks: u32) {
    let (command, folder) = (build(&["-p", "timed-state-cli"], "timed-state"), fresh("long-trace"));
    // In another process, because a child's peak memory starts from its parent's.
    let mut writer = Command::new(std::env::current_exe().expect("our own path"));
    writer.args([crate::IN_CHILD, "trace-subject", &ranks.to_string()]).arg(&folder);
    assert!(writer.status().expect("a child process").success());
    for arguments in [
        &["waits"][..],
        &["export", "--format", "perfetto"],
        &["export", "--format", "otf2"],
        &["export", "--format", "rlog"],
    ] {
        let (name, out) = (arguments[arguments.len() - 1], fresh("exported"));
        let taken = usage(
            Command::new(&command)
                .args(arguments)
                .arg(&folder)
                .arg("-o")
                .arg(out.join("out"))
                .stderr(Stdio::null()),
        );
        show(
            &format!("100 million events of {ranks} ranks, {name}: time for each"),
            taken.seconds * 1e9 / f64::from(EVENTS),
            "ns",
            Some(200.0),
        );
        show(
            &format!("100 million events of {ranks} ranks, {name}: memory"),
            taken.peak_mb,
            "MB",
            Some(256.0),
        );
        _ = std::fs::remove_dir_all(out);
    }
    _ = std::fs::remove_dir_all(folder);
}
