//! Costs that could grow with the job. What two cores cannot run is simulated with the real schedules.

use std::cell::Cell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use timed_state::__companion::Results;
use timed_state::{State, timed};
use timed_state_profile::Cadence;
use timed_state_profile::file::folder_of;

use crate::memory::peak_mb;
use crate::scratch::fresh;
use crate::show;

#[path = "../../mpi/src/strides.rs"]
mod strides;

const SIZES: [u32; 2] = [10_000, 100_000];
const RUN: Duration = Duration::from_secs(3600);
const RANKS_ON_A_NODE: u32 = 64;
/// How far the wall clocks of two nodes may be apart, as NTP keeps them on a local network.
const CLOCK_SPREAD_US: u64 = 2000;
/// A checkpoint opens, examines, writes, syncs, closes and renames its file. One more is allowed for.
const FILE_OPERATIONS: usize = 7;
/// A profile, the temporary file that replaces it, and a trace.
const FILES_OF_A_RANK: usize = 3;

fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live value.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

fn states(count: usize) -> Vec<State> {
    (0..count).map(|number| State::new("large", format!("state {number}"))).collect()
}

/// What a checkpoint takes from a rank's core, with 500 states of which 200 have been entered.
fn checkpoint_cost() -> Duration {
    const SAVES: u32 = 50;
    timed_state::builder().dir(fresh("large-jobs")).no_report().init();
    let states = states(500);
    (0..200 * 64).for_each(|call| drop(states[call % 200].enter()));
    let before = processor_time();
    (0..SAVES).for_each(|_| Results::save());
    (processor_time() - before) / SAVES
}

/// When each checkpoint of a job begins, in order. Its ranks start within 3 s of each other.
fn checkpoints(size: u32) -> Vec<Duration> {
    let mut all = Vec::new();
    for rank in 0..size {
        let mut node = fastrand::Rng::with_seed((rank / RANKS_ON_A_NODE).into());
        let error = Duration::from_micros(node.u64(0..CLOCK_SPREAD_US));
        let start = Duration::from_millis(1_700_000_000_000 + node.u64(0..3000));
        let next = |&now: &Duration| Some(Cadence::of_job(size).next(rank, now - start, now));
        let moments = std::iter::successors(Some(start), next).skip(1);
        all.extend(moments.take_while(|&moment| moment - start < RUN).map(|moment| moment + error));
    }
    all.sort_unstable();
    all
}

fn fullest_folder(size: u32) -> usize {
    let (run, mut entries) = (Path::new("run"), HashMap::<PathBuf, usize>::new());
    (0..size).for_each(|rank| *entries.entry(folder_of(run, rank)).or_default() += FILES_OF_A_RANK);
    let subfolders = entries.len() - 1;
    *entries.entry(run.to_owned()).or_default() += subfolders;
    entries.into_values().max().expect("a folder")
}

/// A job that synchronises all the time stands still whenever any of its ranks saves.
pub fn synchronised() {
    let cost = checkpoint_cost();
    show("a checkpoint of 200 paths: processor time", cost.as_secs_f64() * 1e3, "ms", None);
    for size in SIZES {
        let moments = checkpoints(size);
        let stalled: Duration = moments.windows(2).map(|pair| cost.min(pair[1] - pair[0])).sum();
        let seconds = moments.chunk_by(|first, second| first.as_secs() == second.as_secs());
        let busiest = seconds.map(<[_]>::len).max().expect("a checkpoint");
        let what = |figure| format!("{size} ranks for an hour: {figure}");
        show(&what("slower by"), 100.0 * stalled.div_duration_f64(RUN), "%", Some(1.0));
        show(
            &what("file operations"),
            (busiest * FILE_OPERATIONS) as f64,
            "a second",
            Some(1000.0),
        );
        show(&what("the fullest folder"), fullest_folder(size) as f64, "entries", Some(2000.0));
        show(&what("a rank saves every"), Cadence::of_job(size).longest.as_secs_f64(), "s", None);
    }
}

/// Only a trace needs all members of a communicator. This counts the comparisons that Open MPI makes to
/// translate them: one to check a guess, and one for each rank of the world that a search passes.
pub fn communicators() {
    type Shape = (&'static str, fn(u32, u32) -> u32);
    let shapes: [Shape; 3] = [
        ("every other rank", |rank, _| 2 * rank + 1),
        ("half of each row of 100", |rank, _| rank / 50 * 100 + rank % 50),
        ("irregular", |rank, world| (u64::from(rank).pow(2) % u64::from(world - 1)) as u32),
    ];
    for (name, world_rank) in shapes {
        for world in SIZES {
            let comparisons = Cell::new(0_u64);
            let count = |more: u32| comparisons.set(comparisons.get() + u64::from(more));
            let is = |rank, guess| {
                count(1);
                world_rank(rank, world) == guess
            };
            let search = |rank| {
                count(world_rank(rank, world) + 1);
                world_rank(rank, world)
            };
            let members = strides::translate_all(world / 2, world, is, search).len();
            let each = comparisons.get() as f64 / members as f64;
            show(&format!("{name}, of {world} ranks: for each member"), each, "steps", None);
        }
    }
}

fn longest_pause(during: Duration, mut work: impl FnMut()) -> Duration {
    let (start, mut longest) = (Instant::now(), Duration::ZERO);
    while start.elapsed() < during {
        let before = Instant::now();
        work();
        longest = longest.max(before.elapsed());
    }
    longest
}

/// 16 live threads hold the paths, while another works through several checkpoints.
pub fn million_paths() {
    const THREADS: usize = 16;
    const HALF: Duration = Duration::from_secs(6);
    let (states, filled, folder) = (states(600), Barrier::new(THREADS + 1), fresh("million-paths"));
    thread::scope(|scope| {
        for _ in 0..THREADS {
            scope.spawn(|| {
                for path in 0..1_000_000 / THREADS {
                    let _outer = states[path / 256].enter();
                    let _inner = states[300 + path % 256].enter();
                }
                filled.wait();
                filled.wait();
            });
        }
        filled.wait();
        let before = peak_mb();
        let second = Duration::from_secs(1);
        timed_state::builder().dir(&folder).checkpoints(second, second).no_report().init();
        let computing = longest_pause(HALF, || timed!("work", ()));
        let starting = longest_pause(HALF, || _ = thread::spawn(|| timed!("work", ())).join());
        let files = std::fs::read_dir(&folder).expect("the folder").flatten();
        let bytes = files.filter_map(|file| Some(file.metadata().ok()?.len())).max();
        show("the checkpoint's file", bytes.expect("a checkpoint") as f64 / 1e6, "MB", None);
        for (what, pause) in [("a thread that computes", computing), ("a new thread", starting)] {
            show(&format!("longest pause of {what}"), pause.as_secs_f64() * 1e3, "ms", Some(50.0));
        }
        show("memory before the first checkpoint", before, "MB", None);
        show("checkpoints add", 100.0 * (peak_mb() / before - 1.0), "%", Some(50.0));
        filled.wait();
    });
}
