//! Keeping the profile on disk while the program runs. A launcher gives a dying job no time to
//! write anything, so whatever is to survive must be there already.
//!
//! A run that has a folder keeps its files. One that has only asked for a report gets *provisional* checkpoints in the
//! default folder, which are removed once the report is out.
//!
//! Whoever wants the profile saved measures and encodes it, and one worker writes the files.

mod disk;
mod schedule;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use timed_state_core::recorder::local::unrecorded;
use timed_state_core::recorder::{Reader, size_of_report};
use timed_state_os::{memory, stack};
use timed_state_profile::file::{self, Encoder, FileName};
use timed_state_profile::{DEFAULT_FOLDER, Profile};

use self::disk::{Job, Task};
use self::schedule::{Schedule, next_checkpoint, now};
use super::{series, trace};
use crate::background::{Ticker, Worker};
use crate::config::Checkpoints;
use crate::config::paths::starting_folder;
use crate::shared::service::{Errand, Exit, Service};
use crate::shared::{self, Shared, Standing};
use crate::storage::{self, BRIEFLY};
use crate::tick_profile::TickProfile;
use crate::warn::{warn, warn_of_folder};

/// How often a process that is only watched is asked whether it has become worth saving.
const AUDITION_REST: Duration = Duration::from_millis(200);

/// Each profile takes a number before it is measured, so that an earlier one never replaces a later one.
static NUMBER: AtomicU64 = AtomicU64::new(0);
static HAS_OUTPUT: AtomicBool = AtomicBool::new(false);

pub(super) struct Saving;

#[derive(Default)]
struct Progress {
    /// The process whose progress this is. A forked child lacks its parent's threads, and begins anew.
    pid: u32,
    worker: Option<&'static Worker<Job>>,
    has_thread: bool,
    has_folder: bool,
    has_size: bool,
    provisional: Provisional,
}

impl Progress {
    fn of(shared: &mut Shared) -> &mut Self {
        let (pid, progress) = (shared.run.process.pid, shared.memos.get::<Self>());
        if progress.pid != pid {
            *progress = Self { pid, ..Self::default() };
        }
        progress
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Provisional {
    #[default]
    NotYet,
    Begun,
    /// The process is exiting, and has none.
    Never,
}

impl Service for Saving {
    fn after_change(&self, shared: &mut Shared) -> Option<Errand> {
        let (settings, size) = (&shared.settings, shared.run.process.size);
        storage::set_timeout(settings.save_timeout, size.unwrap_or(1));
        HAS_OUTPUT.store(settings.has_output(), SeqCst);
        if settings.has_output() {
            memory::keep_reserve();
            stack::keep_spare();
        }
        let Saver { is_provisional, .. } = Saver::of(shared)?;
        let wants_thread = shared.settings.checkpoints != Some(Checkpoints::Off);
        let wants_folder = !is_provisional && shared.run.audition.is_none();
        let progress = Progress::of(shared);
        let first = |is_wanted: bool, has: &mut bool| is_wanted && !std::mem::replace(has, true);
        let thread = first(wants_thread, &mut progress.has_thread);
        let folder = first(wants_folder, &mut progress.has_folder);
        // The checkpoints of a job depend on its size.
        let size = first(size.is_some(), &mut progress.has_size);
        (thread || folder || size).then(|| Box::new(move || start(folder, thread)) as _)
    }

    fn watches(&self) -> bool {
        true
    }

    fn exit(&self, exit: &mut Exit) {
        shared::with(|shared| match &mut Progress::of(shared).provisional {
            Provisional::Begun => {}
            provisional => *provisional = Provisional::Never,
        });
        if let Some(saver) = Saver::in_use() {
            // The figures end here, before any wait for the storage.
            exit.snapshot().amend(|ticks| saver.save_last(ticks));
        }
    }

    fn exit_child(&self, exit: &mut Exit) {
        self.exit(exit);
        if shared::with(|shared| shared.run.standing) == Some(Standing::Worker) {
            discard_provisional(Vec::new());
        }
    }
}

/// Whether the process is to print or save anything at its end. It takes no lock.
pub(crate) fn has_output() -> bool {
    HAS_OUTPUT.load(SeqCst)
}

/// Where the profile goes.
struct Saver {
    worker: &'static Worker<Job>,
    folder: PathBuf,
    is_provisional: bool,
    is_quiet: bool,
}

fn start(makes_folder: bool, starts_thread: bool) {
    if let Some(saver) = Saver::in_use().filter(|_| makes_folder) {
        saver.ask(Task::MakeFolder, 0);
        series::start();
        saver.worker.wait_for_load(0, BRIEFLY);
    }
    let mut schedule = Schedule::default();
    match starts_thread.then(|| Ticker::start("ts-checkpoints", move || round(&mut schedule))) {
        Some(Ok(ticker)) => _ = shared::with(|shared| shared.ticker = Some(ticker)),
        Some(Err(error)) if makes_folder => warn(format_args!(
            "cannot start the thread for checkpoints: {error}; the run is saved only at its end"
        )),
        _ => shared::with(|shared| shared.ticker).flatten().into_iter().for_each(Ticker::wake),
    }
}

/// Takes a checkpoint if one is due, and otherwise gives the other services a turn. It returns the time until the next.
fn round(schedule: &mut Schedule) -> Option<Duration> {
    if shared::is_only_watched() {
        return Some(AUDITION_REST);
    }
    let wait = schedule.wait()?;
    if !wait.is_zero() {
        return [Some(wait), series::mark_by_time(), shared::tick()].into_iter().flatten().min();
    }
    shared::with(|shared| match &mut Progress::of(shared).provisional {
        provisional @ Provisional::NotYet => *provisional = Provisional::Begun,
        Provisional::Begun | Provisional::Never => {}
    });
    // While the storage is busy with one checkpoint, the next would only take memory.
    if let Some(saver) = Saver::in_use().filter(|saver| saver.worker.load() == 0) {
        trace::spill_all();
        trace::catch_up();
        let began = Instant::now();
        saver.save(schedule.cost);
        schedule.cost = began.elapsed();
    }
    Some(Duration::ZERO)
}

impl Saver {
    /// `None` if nothing is saved.
    fn of(shared: &mut Shared) -> Option<Self> {
        let Shared { settings, run, .. } = &*shared;
        let is_provisional = !settings.is_saved() || run.standing == Standing::Worker;
        let is_quiet = settings.dir.is_none() && !run.prints();
        let by_default = || {
            let is_wanted = settings.dir.is_none() && settings.has_output();
            is_wanted.then(|| starting_folder().join(DEFAULT_FOLDER))
        };
        let folder = shared
            .folder()
            .map(PathBuf::from)
            .or_else(by_default)
            .filter(|_| run.standing != Standing::Idle)?;
        let worker = *Progress::of(shared).worker.get_or_insert_with(disk::new_worker);
        Some(Self { worker, folder, is_provisional, is_quiet })
    }

    /// The same, but also `None` before the first provisional checkpoint.
    fn in_use() -> Option<Self> {
        shared::with(|shared| {
            let has_begun = Progress::of(shared).provisional == Provisional::Begun;
            Self::of(shared).filter(|saver| !saver.is_provisional || has_begun)
        })?
    }

    fn ask(&self, task: Task, bytes: usize) {
        self.worker.send(Job { folder: self.folder.clone(), task, is_quiet: self.is_quiet }, bytes);
    }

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
        if !memory::has_room(size_of_report()) {
            return;
        }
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
        self.ask(Task::Write { number, name: FileName::of(&profile.process), bytes }, weight);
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
        let finished = unrecorded(|| storage::finish(self.worker));
        finished.unwrap_or_else(|error| warn_of_folder(&self.folder, &error));
    }
}

/// For a forked child that has become a worker.
pub(super) fn begin_in_child() {
    shared::with(|shared| Saving.after_change(shared))
        .flatten()
        .into_iter()
        .for_each(|errand| errand());
}

/// Saves the profile now, if there is a folder.
pub(crate) fn save() {
    if let Some(saver) = Saver::in_use() {
        trace::spill_all();
        saver.save_after_trace(|| saver.save(Duration::ZERO));
    }
}

/// The name of this process's provisional checkpoint, if it has one.
pub(super) fn provisional_file() -> Option<FileName> {
    Saver::in_use().filter(|saver| saver.is_provisional)?;
    shared::with(|shared| FileName::of(&shared.run.process))
}

/// For when a report has made them needless: removes this process's provisional checkpoint, and `others`.
pub(super) fn discard_provisional(others: Vec<FileName>) {
    let saver = shared::with(Saver::of).flatten().filter(|saver| saver.is_provisional);
    if let Some(saver) = saver.filter(|_| !others.is_empty() || provisional_file().is_some()) {
        saver.ask(Task::Discard(others), 0);
        _ = unrecorded(|| storage::finish(saver.worker));
    }
}
