//! Keeping the profile on disk while the program runs. A launcher gives a dying job no time to
//! write anything, so whatever is to survive must be there already.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use timed_state_profile::Profile;
use timed_state_profile::file::{self, EXTENSION, FileName};

use crate::config::Checkpoints;
use crate::files::{self, complain};
use crate::recorder::ledger::Reader;
use crate::warn::warn;
use crate::{background, shared};

/// The file last written. The lock is held from measuring to renaming, so that an earlier profile
/// never replaces a later one. A forked child never takes it.
static SAVED: Mutex<Option<PathBuf>> = Mutex::new(None);
static STARTED: AtomicBool = AtomicBool::new(false);
static EXITING: AtomicBool = AtomicBool::new(false);

fn folder() -> Option<PathBuf> {
    shared::with(|shared| shared.settings.dir.clone().filter(|_| !shared.run.forked)).flatten()
}

/// Makes the folder and starts the checkpoints, the first time that it is called.
pub(super) fn start() {
    if STARTED.swap(true, Ordering::Relaxed) {
        return;
    }
    let Some(folder) = folder() else { return };
    if let Err(error) = std::fs::create_dir_all(&folder) {
        complain(&folder, &error);
    }
    if next_wait(Duration::ZERO).is_some()
        && let Err(error) = background::spawn("ts-checkpoints", checkpoint_for_ever)
    {
        warn(format_args!(
            "cannot start the thread for checkpoints: {error}; the run is saved only at its end"
        ));
    }
}

fn checkpoint_for_ever() {
    let began = Instant::now();
    let mut elapsed = Duration::ZERO;
    while let Some(wait) = next_wait(elapsed) {
        std::thread::sleep(wait);
        save();
        elapsed = began.elapsed();
    }
}

fn next_wait(elapsed: Duration) -> Option<Duration> {
    shared::with(|shared| {
        wait(
            shared.settings.checkpoints.unwrap_or(Checkpoints::DEFAULT),
            shared.run.process.rank,
            elapsed,
        )
    })
    .flatten()
}

/// Each rank's first wait is shortened by its own share, of up to half, so that the ranks do not
/// reach the file system together. The offsets then grow with the waits.
fn wait(checkpoints: Checkpoints, rank: u32, elapsed: Duration) -> Option<Duration> {
    let Checkpoints::Between { shortest, longest } = checkpoints else { return None };
    // Multiples of the golden ratio spread evenly, however many ranks there are.
    let share = (f64::from(rank) * 0.618_033_988_749_895).fract();
    Some(if elapsed.is_zero() {
        shortest.mul_f64(1.0 - share / 2.0)
    } else {
        (elapsed / 10).clamp(shortest, longest)
    })
}

/// Spills every thread's events, so that the trace reaches as far as a checkpoint does.
pub(super) fn spill_traces() {
    if crate::trace::is_active() {
        shared::with(|shared| shared.threads.spill_traces());
    }
}

/// Saves what `measure` gives as the process exits, if there is a folder.
pub(super) fn save_last(measure: impl FnOnce() -> Profile) {
    save_from(true, || Some(measure()));
}

/// Saves the profile now, if there is a folder.
pub(crate) fn save() {
    save_from(false, || {
        spill_traces();
        let mut profile =
            shared::with(|shared| shared.measure(shared.run.ending, Reader::Checkpoint))?.into_ns();
        let next = next_wait(Duration::from_nanos(profile.wall_ns));
        profile.next_checkpoint_ns = next.map_or(0, |wait| wait.as_nanos() as u64);
        Some(profile)
    });
}

fn save_from(last: bool, measure: impl FnOnce() -> Option<Profile>) {
    let Some(folder) = folder() else { return };
    let mut saved = SAVED.lock().unwrap_or_else(PoisonError::into_inner);
    // After the last save, the process could end between any two steps of another.
    if EXITING.fetch_or(last, Ordering::Relaxed) {
        return;
    }
    let Some(profile) = measure() else { return };
    match write(&folder, &profile) {
        // The name changes if the program tells its rank after a checkpoint.
        Ok(path) => {
            _ = saved
                .replace(path.clone())
                .filter(|before| *before != path)
                .map(std::fs::remove_file)
        }
        Err(error) => complain(&folder, &error),
    }
}

fn write(folder: &Path, profile: &Profile) -> std::io::Result<PathBuf> {
    let path = folder.join(format!("{}.{EXTENSION}", FileName::of(&profile.process)));
    files::replace(&path, &file::encode(profile)).map(|()| path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_grow_from_one_second_to_thirty_and_differ_by_rank() {
        let seconds = |rank, elapsed| {
            wait(Checkpoints::DEFAULT, rank, Duration::from_secs(elapsed)).unwrap().as_secs_f64()
        };
        assert_eq!([0, 5, 100, 10_000].map(|elapsed| seconds(0, elapsed)), [1.0, 1.0, 10.0, 30.0]);
        let mut first: Vec<_> = (0..100).map(|rank| seconds(rank, 0)).collect();
        first.sort_by(f64::total_cmp);
        assert!(first[0] >= 0.5 && first.windows(2).all(|pair| pair[1] - pair[0] > 0.001));
    }
}
