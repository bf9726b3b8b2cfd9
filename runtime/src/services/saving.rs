//! Keeping the profile on disk while the program runs. A launcher gives a dying job no time to
//! write anything, so whatever is to survive must be there already.
//!
//! Whoever wants the profile saved measures and encodes it, and one worker writes the files.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use timed_state_core::clock;
use timed_state_core::fork::is_forked;
use timed_state_core::recorder::Reader;
use timed_state_core::recorder::local::unrecorded;
use timed_state_profile::file::{self, EXTENSION, Encoder, FileName, folder_of};
use timed_state_profile::{Cadence, Profile};

use super::{series, trace};
use crate::background::{Ticker, Worker};
use crate::config::Checkpoints;
use crate::shared::service::{Errand, Exit, Service};
use crate::shared::{self, Shared};
use crate::storage::{self, BRIEFLY};
use crate::tick_profile::TickProfile;
use crate::warn::{warn, warn_of_folder};

/// Unless the user says otherwise, checkpoints take at most one part in this many of a core's time.
const REST: u32 = 20;

static CHECKPOINTS: OnceLock<Ticker> = OnceLock::new();
static SAVER: OnceLock<Saver> = OnceLock::new();
/// Each profile takes a number before it is measured, so that an earlier one never replaces a later one.
static NUMBER: AtomicU64 = AtomicU64::new(0);

pub(super) struct Saving;

#[derive(Default)]
struct Progress {
    has_started: bool,
    has_size: bool,
}

impl Service for Saving {
    fn after_change(&self, shared: &mut Shared) -> Option<Errand> {
        let (settings, size) = (&shared.settings, shared.run.process.size);
        storage::set_timeout(settings.save_timeout, size.unwrap_or(1));
        let progress = settings.is_saved().then(|| shared.memos.get::<Progress>())?;
        // The checkpoints of a job depend on its size.
        if size.is_some() && !std::mem::replace(&mut progress.has_size, true) {
            CHECKPOINTS.get().inspect(|thread| thread.wake());
        }
        (!std::mem::replace(&mut progress.has_started, true)).then(|| Box::new(start) as _)
    }

    fn exit(&self, exit: &mut Exit) {
        if let Some(saver) = saver() {
            // The figures end here, before any wait for the storage.
            exit.snapshot().amend(|ticks| saver.save_last(ticks));
        }
    }
}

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
        shared::with(|shared| shared.folder().filter(|_| !is_forked()).map(Path::to_owned))??;
    Some(SAVER.get_or_init(|| {
        let mut disk = Disk::new(folder.clone());
        let handle = move |jobs: Vec<Job>| {
            jobs.into_iter().for_each(|job| {
                disk.handle(job).unwrap_or_else(|error| warn_of_folder(&disk.folder, &error))
            });
            Ok(())
        };
        let worker = Worker::new("ts-saving", Duration::ZERO, handle);
        worker.send(Job::MakeFolder, 0);
        Saver { folder, worker }
    }))
}

/// Makes the folder, and starts the checkpoints.
fn start() {
    let Some(saver) = saver() else { return };
    series::start();
    saver.worker.wait_for_load(0, BRIEFLY);
    let mut schedule = Schedule { cost: Duration::ZERO, after: now(), due: None };
    if next_checkpoint(schedule.cost, schedule.after).is_none() {
        return;
    }
    match Ticker::start("ts-checkpoints", move || schedule.round(saver)) {
        Ok(thread) => _ = CHECKPOINTS.set(thread),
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

/// When the next checkpoint is.
struct Schedule {
    /// What measuring the last one took.
    cost: Duration,
    /// When the next was planned, and for when. It is planned anew if the rank or the job's size becomes known.
    after: Duration,
    due: Option<Duration>,
}

impl Schedule {
    /// Takes a checkpoint or a mark of the series if one is due, and returns the time until the next.
    fn round(&mut self, saver: &Saver) -> Option<Duration> {
        let Some(due) = self.due.filter(|_| next_checkpoint(self.cost, self.after) == self.due)
        else {
            self.after = now();
            self.due = Some(next_checkpoint(self.cost, self.after)?);
            return Some(Duration::ZERO);
        };
        if (self.after..due).contains(&now()) {
            let until_mark = series::mark_by_time().unwrap_or(Duration::MAX);
            return Some(until_mark.min(due.saturating_sub(now())));
        }
        // While the storage is busy with one checkpoint, the next would only take memory.
        if saver.worker.load() == 0 {
            trace::spill_all();
            trace::catch_up();
            let began = Instant::now();
            saver.save(self.cost);
            self.cost = began.elapsed();
        }
        self.due = None;
        Some(Duration::ZERO)
    }
}

impl Saver {
    /// Saves the profile of a process that is exiting. No checkpoint replaces it.
    fn save_last(&self, ticks: &mut TickProfile) {
        self.save_after_trace(|| {
            ticks.update_trace(trace::size(), &trace::incidents());
            let profile = ticks.clone().into_ns();
            self.send(u64::MAX, &profile, file::encode(&profile));
        });
    }

    /// Queues the profile so far. `cost` is what this took the last time.
    fn save(&self, cost: Duration) {
        let (number, mut encoder) = (NUMBER.fetch_add(1, SeqCst), Encoder::default());
        let measured = shared::measure(Reader::Checkpoint, &mut |thread, ns_per_tick| {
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
        finished.unwrap_or_else(|error| warn_of_folder(&self.folder, &error));
    }
}

/// Saves the profile now, if there is a folder.
pub(crate) fn save() {
    if let Some(saver) = saver() {
        trace::spill_all();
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
