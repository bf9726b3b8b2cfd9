//! Saving runs, and reading large ones.

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use timed_state_profile::file::{self, FileName};
use timed_state_profile::{
    Axis, Ending, Grid, Process, Profile, Series, StateId, StateInfo, Stats, Thread, Tree,
};

use crate::scratch::{build, fresh, usage};
use crate::show;

/// A series for `tree` that has all the bins there can be, and no two alike.
fn synthetic_series(tree: &Tree<Stats>, rng: &mut fastrand::Rng) -> Series {
    let grid = Grid { axis: Axis::Steps, shift: 0, start: 0, end: Grid::MAX_BINS as u64 };
    let mut series = Series {
        grid,
        ranks: 1,
        common_end: grid.end,
        most_steps: grid.end - 1,
        ..Series::default()
    };
    series.steps = (1..grid.end).map(|_| 1).collect();
    for (path, node) in series.paths.graft(tree, |state| state).into_iter().zip(tree.nodes()) {
        let (tracks, mean_ns) = (&mut series.paths[path], node.value.self_ns / grid.end);
        tracks.calls = (0..grid.end).map(|bin| bin % 2).collect();
        tracks.self_ns = (0..grid.end).map(|_| rng.u64(mean_ns / 2..mean_ns * 3 / 2)).collect();
    }
    series.wall_ns = series.thread_ns();
    series
}

/// A rank with 200 call paths of 200 states, each with 64 calls that vary by a factor of two.
pub fn synthetic(rank: u32, size: u32) -> Profile {
    let mut rng = fastrand::Rng::with_seed(rank.into());
    let (mut tree, mut paths) = (Tree::<Stats>::default(), Vec::new());
    for state in 0..200_u32 {
        let path = tree
            .child(state.checked_sub(1).map(|before| paths[before as usize / 4]), StateId(state));
        paths.push(path);
        let stats = &mut tree[path];
        (0..64).for_each(|_| stats.durations.record(rng.u64(1000..2000) << (state % 12), 1));
        (stats.calls, stats.total_ns, stats.self_ns) =
            (64, stats.durations.sum(), stats.durations.sum() / 2);
    }
    Profile {
        process: Process {
            rank,
            size: Some(size),
            host: format!("node{:04}", rank / 64),
            ..Process::default()
        },
        ending: Ending::Finished,
        states: Arc::new(
            (0..200).map(|state| StateInfo::new("app", &format!("state {state}"))).collect(),
        ),
        series: synthetic_series(&tree, &mut rng),
        threads: vec![Thread { tree, ..Thread::default() }],
        ..Profile::default()
    }
}

pub fn many_ranks() {
    let command = build(&["-p", "timed-state-cli"], "timed-state");
    let [small, large] = [1000, 10_000].map(|size| {
        let folder = fresh("ranks");
        for profile in (0..size).map(|rank| synthetic(rank, size)) {
            std::fs::write(
                folder.join(format!("{}.tsp", FileName::of(&profile.process))),
                file::encode(&profile),
            )
            .expect("a file");
        }
        let report = |format| {
            let runs = (0..3).map(|_| {
                usage(Command::new(&command).arg("report").arg(&folder).args(["--format", format]))
            });
            runs.min_by(|a, b| a.seconds.total_cmp(&b.seconds)).expect("three runs")
        };
        let taken = ["tree", "html"].map(report);
        _ = std::fs::remove_dir_all(folder);
        taken
    });
    for (format, taken) in ["tree", "HTML"].iter().zip(&large) {
        show(&format!("10,000 ranks × 200 paths, {format}: time"), taken.seconds, "s", Some(5.0));
        show(
            &format!("10,000 ranks × 200 paths, {format}: memory"),
            taken.peak_mb,
            "MB",
            Some(500.0),
        );
    }
    show(
        "time for each rank, 10,000 over 1,000",
        large[0].seconds / small[0].seconds / 10.0,
        "×",
        None,
    );
}

/// Whole runs differ by more than the target, so this also gives what cannot hide in that noise:
/// the processor time of the thread that saves, which is the most that it can take from the others.
pub fn checkpoints() {
    let heat = build(&["--example", "heat"], "examples/heat");
    let heat = |saves: bool| {
        let mut command = Command::new(&heat);
        command.args(["768", "12000"]).env("TIMED_STATE_REPORT", "off").stdout(Stdio::null());
        command.envs(saves.then(|| ("TIMED_STATE_DIR", fresh("checkpoints"))));
        command
    };
    let mut best = [f64::INFINITY; 2];
    for at in [0, 1].repeat(5) {
        best[at] = best[at].min(usage(&mut heat(at == 1)).seconds);
    }
    show(
        &format!("heat ({:.1} s) is slower with checkpoints by, best of 5", best[0]),
        (best[1] / best[0] - 1.0) * 100.0,
        "%",
        None,
    );

    let (mut program, began) = (heat(true).spawn().expect("heat"), Instant::now());
    let mut share = 0.0;
    while program.try_wait().expect("a child").is_none() {
        share = saving_thread_ns(program.id())
            .map_or(share, |ns| ns / began.elapsed().as_nanos() as f64);
        std::thread::sleep(Duration::from_millis(100));
    }
    show("the saving thread's processor time, of wall time", share * 100.0, "%", Some(0.5));
}

fn saving_thread_ns(pid: u32) -> Option<f64> {
    let mut threads =
        std::fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten().map(|thread| thread.path());
    let saving = threads.find(|thread| {
        std::fs::read_to_string(thread.join("comm"))
            .is_ok_and(|name| name.trim() == "ts-checkpoints")
    })?;
    std::fs::read_to_string(saving.join("schedstat")).ok()?.split(' ').next()?.parse().ok()
}
