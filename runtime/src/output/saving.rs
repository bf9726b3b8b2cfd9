//! Keeping the profile on disk while the program runs. A launcher gives a dying job no time to
//! write anything, so whatever is to survive must be there already.
//!
//! Whoever wants the profile saved measures and encodes it, and one worker writes the files.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread::Thread;
use std::time::{Duration, Instant};

use timed_state_profile::file::{self, EXTENSION, Encoder, FileName, folder_of};
use timed_state_profile::{Cadence, Profile};

use crate::config::Checkpoints;
use crate::recorder::ledger::Reader;
use crate::recorder::local::unrecorded;
use crate::storage::{self, BRIEFLY, Worker, complain};
use crate::tick_profile::TickProfile;
use crate::warn::warn;
use crate::{background, clock, series, shared, trace};

/// Unless the user says otherwise, checkpoints take at most one part in this many of a core's time.
const REST: u32 = 20;

static STARTED: AtomicBool = AtomicBool::new(false);
static SAVER: OnceLock<Saver> = OnceLock::new();
/// Each profile takes a number before it is measured, so that an earlier one never replaces a later one.
static NUMBER: AtomicU64 = AtomicU64::new(0);

struct Saver {
    folder: PathBuf,
    worker: Worker<Job>,
}

enum Job {
    MakeFolder,
    Write { number: u64, name: FileName, bytes: Vec<u8> },
}

/// The state of the worker that writes the profile's files.
struct Disk {
    folder: PathBuf,
    /// The highest number that was tried, also in vain. The process waits for its last profile and then exits,
    /// so a checkpoint that was written after that would be cut short and leave its temporary file.
    newest: u64,
    saved: Option<PathBuf>,
}

impl Disk {
    fn new(folder: PathBuf) -> Self {
        Self { folder, newest: 0, saved: None }
    }

    fn handle(&mut self, job: Job) -> std::io::Result<()> {
        let Job::Write { number, name, bytes } = job else {
            return fs::create_dir_all(&self.folder);
        };
        if number < self.newest {
            return Ok(());
        }
        self.newest = number;
        let folder = folder_of(&self.folder, name.rank);
        let path = folder.join(format!("{name}.{EXTENSION}"));
        if folder != self.folder && self.saved.as_ref() != Some(&path) {
            fs::create_dir_all(&folder)?;
        }
        storage::replace(&path, &bytes)?;
        // The name changes if the program tells its rank after a checkpoint.
        let before = self.saved.replace(path.clone()).filter(|before| *before != path);
        before.map_or(Ok(()), |before| fs::remove_file(before).or(Ok(())))
    }
}

/// `None` without a folder, and in a forked child.
fn saver() -> Option<&'static Saver> {
    let folder =
        shared::with(|shared| shared.folder().filter(|_| !shared.run.forked).map(Path::to_owned))??;
    Some(SAVER.get_or_init(|| {
        let mut disk = Disk::new(folder.clone());
        let handle = move |jobs: Vec<Job>| {
            jobs.into_iter().for_each(|job| {
                disk.handle(job).unwrap_or_else(|error| complain(&disk.folder, &error))
            });
        };
        let worker = Worker::new("ts-saving", Duration::ZERO, handle);
        worker.send(Job::MakeFolder, 0);
        Saver { folder, worker }
    }))
}

/// The first call makes the folder and starts the checkpoints. A later call reschedules them if the
/// job's `size` has become known.
pub(super) fn start(size: Option<u32>) {
    static THREAD: OnceLock<Thread> = OnceLock::new();
    static HAS_SIZE: AtomicBool = AtomicBool::new(false);
    if size.is_some() && !HAS_SIZE.swap(true, SeqCst) {
        THREAD.get().into_iter().for_each(Thread::unpark);
    }
    if STARTED.swap(true, SeqCst) {
        return;
    }
    let Some(saver) = saver() else { return };
    series::start();
    saver.worker.wait_for_load(0, BRIEFLY);
    if next_checkpoint(Duration::ZERO, now()).is_none() {
        return;
    }
    match background::spawn("ts-checkpoints", || saver.checkpoint_for_ever()) {
        Ok(spawned) => _ = THREAD.set(spawned.thread().clone()),
        Err(error) => warn(format_args!(
            "cannot start the thread for checkpoints: {error}; the run is saved only at its end"
        )),
    }
}

fn now() -> Duration {
    Duration::from_nanos(clock::unix_ns())
}

/// The first checkpoint after `after`, if there are any. `cost` is what measuring the last one took.
fn next_checkpoint(cost: Duration, after: Duration) -> Option<Duration> {
    shared::with(|shared| {
        let process = &shared.run.process;
        let of_job = process.size.map_or(Cadence::of_lone_rank(process.rank), Cadence::of_job);
        let (cadence, rest) = match shared.settings.checkpoints.unwrap_or(Checkpoints::Automatic) {
            Checkpoints::Off => return None,
            Checkpoints::Automatic => (of_job, cost * REST),
            Checkpoints::Between { shortest, longest } => {
                (Cadence { shortest, longest }.in_waves(of_job), Duration::ZERO)
            }
        };
        let elapsed = after.saturating_sub(Duration::from_nanos(process.started_unix_ns));
        // The first checkpoint would otherwise come at any moment, and might hold nothing.
        let rest =
            rest.max((cadence.shortest.min(Duration::from_secs(1)) / 4).saturating_sub(elapsed));
        Some(cadence.next(process.rank, elapsed, after + rest))
    })?
}

impl Saver {
    fn checkpoint_for_ever(&self) {
        let mut cost = Duration::ZERO;
        loop {
            let after = now();
            let Some(due) = next_checkpoint(cost, after) else { return };
            // The rank or the job's size may become known meanwhile.
            let is_planned = || next_checkpoint(cost, after) == Some(due);
            while is_planned() && (after..due).contains(&now()) {
                let until_mark = series::mark_by_time().unwrap_or(Duration::MAX);
                std::thread::park_timeout(until_mark.min(due.saturating_sub(now())));
            }
            // While the storage is busy with one checkpoint, the next would only take memory.
            if is_planned() && self.worker.load() == 0 {
                spill_traces();
                trace::catch_up();
                let began = Instant::now();
                self.save(cost);
                cost = began.elapsed();
            }
        }
    }

    /// Queues the profile so far. `cost` is what this took the last time.
    fn save(&self, cost: Duration) {
        let (number, mut encoder) = (NUMBER.fetch_add(1, SeqCst), Encoder::default());
        let measured = shared::measure(Reader::Checkpoint, |thread, ns_per_tick| {
            let tree = std::mem::take(&mut thread.tree);
            let mut whole = timed_state_profile::Thread { tree, ..thread.clone() };
            whole.scale(ns_per_tick);
            encoder.add(&whole);
        });
        let Some(mut profile) = measured.map(|ticks| ticks.into_ns()) else { return };
        let next = next_checkpoint(cost, now())
            .and_then(|due| next_checkpoint(cost, due)?.checked_sub(due));
        profile.next_checkpoint_ns = next.map_or(0, |wait| wait.as_nanos() as u64);
        self.send(number, &profile, encoder.finish(&profile));
    }

    fn send(&self, number: u64, profile: &Profile, bytes: Vec<u8>) {
        let weight = bytes.len();
        self.worker
            .send(Job::Write { number, name: FileName::of(&profile.process), bytes }, weight);
    }

    /// Calls `queue_profile` after the trace is written, because a profile holds the length of its
    /// trace. A slow trace could use up the timeout, so in that case the profile is also queued
    /// before the wait. No state is charged with these waits.
    fn save_after_trace(&self, mut queue_profile: impl FnMut()) {
        if !unrecorded(trace::catch_up) {
            queue_profile();
            unrecorded(trace::finish);
        }
        queue_profile();
        let finished = unrecorded(|| storage::finish(&self.worker));
        finished.unwrap_or_else(|error| complain(&self.folder, &error));
    }
}

/// Hands on every thread's events, so that the trace reaches as far as a checkpoint does.
pub(super) fn spill_traces() {
    if trace::is_active() {
        shared::with_thread_list(|thread_list| thread_list.spill_traces());
    }
}

/// Saves the profile of a process that is exiting. No checkpoint replaces it.
pub(super) fn save_last(ticks: &mut TickProfile) {
    if let Some(saver) = saver() {
        saver.save_after_trace(|| {
            ticks.update_trace(trace::size(), &trace::incidents());
            let profile = ticks.clone().into_ns();
            saver.send(u64::MAX, &profile, file::encode(&profile));
        });
    }
}

/// Saves the profile now, if there is a folder.
pub(crate) fn save() {
    if let Some(saver) = saver() {
        spill_traces();
        saver.save_after_trace(|| saver.save(Duration::ZERO));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_checkpoint_is_written_after_the_last_profile_even_if_that_failed() {
        let folder = std::env::temp_dir().join(format!("timed-state-disk-{}", std::process::id()));
        let name = FileName { rank: 0, size: 1, job: 0, started_unix_ns: 0, pid: 1 };
        let write = |number| Job::Write { number, name, bytes: vec![1] };
        let mut disk = Disk::new(folder.clone());
        disk.handle(write(u64::MAX)).expect_err("the folder is missing");
        disk.handle(Job::MakeFolder).unwrap();
        disk.handle(write(7)).unwrap();
        fs::remove_dir(&folder).expect("the folder is empty");
    }
}
