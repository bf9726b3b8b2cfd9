//! Everything that threads share, behind one lock that the hot path never takes.
//!
//! A thread's ledger may be locked under this lock, but never the reverse. No backend is called
//! under either. `docs/reference/architecture.md` gives the order of all locks.

mod measure;
mod run;
mod timebase;

use std::cell::{Cell, OnceCell};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use timed_state_profile::file::folder_of;
use timed_state_profile::trace::{ClockOffset, file_name};
use timed_state_profile::{MetricTable, Process};

pub(crate) use self::measure::measure;
use self::run::Run;
use self::timebase::Timebase;
use crate::clock::{self, Clock};
use crate::config::{Settings, environment, process};
use crate::recorder::local::{self, Slot, Suspension};
use crate::recorder::thread_list::ThreadList;
use crate::recorder::threads::Threads;
use crate::registry::Registry;
use crate::sources::Opened;
use crate::sys::hooks::ThreadExit;
use crate::{ON, copies, sources, stacks, trace};

static SHARED: Mutex<Option<Shared>> = Mutex::new(None);

thread_local! {
    /// Whether this thread started the runtime, so that its time counts from then.
    static STARTED_HERE: Cell<bool> = const { Cell::new(false) };
}

pub(crate) struct Shared {
    pub(crate) registry: Registry,
    pub(crate) threads: Threads,
    /// Those of the sources, and then those that the program declares.
    pub(crate) metrics: MetricTable,
    pub(crate) time: Timebase,
    pub(crate) run: Run,
    /// What the environment asks for, and then the builder.
    pub(crate) settings: Settings,
    /// Complaints about the settings that have yet to be printed.
    pub(crate) complaints: Vec<String>,
    /// What the sources have refused so far. Each refusal makes one complaint.
    refusals: BTreeSet<String>,
    folder: OnceCell<PathBuf>,
    /// Whether the trace's file has been tried.
    trace_opened: bool,
    thread_exit: Option<ThreadExit>,
}

/// Runs `work` under the lock, starting the runtime if need be. `None` with the feature `off`, in a
/// guest, and on a thread that is in our code already.
///
/// What the program calls goes through `output::change`, which also tells of whatever is new.
pub(crate) fn with<R>(work: impl FnOnce(&mut Shared) -> R) -> Option<R> {
    let _suspension = suspend_in_host()?;
    Some(locked(work))
}

fn suspend_in_host() -> Option<Suspension> {
    (ON && copies::host().is_none()).then(Suspension::begin)?
}

/// As [`with`], but `work` gets the threads, and runs without the lock.
pub(crate) fn with_thread_list<R>(work: impl FnOnce(ThreadList) -> R) -> Option<R> {
    let _suspension = suspend_in_host()?;
    Some(work(locked(|shared| shared.threads.list())))
}

/// As [`with`], for a caller that is suspended.
pub(crate) fn locked<R>(work: impl FnOnce(&mut Shared) -> R) -> R {
    let mut shared = lock();
    let shared = shared.get_or_insert_with(Shared::start);
    shared.registry.catch_up();
    work(shared)
}

/// The caller is suspended.
pub(crate) fn lock() -> MutexGuard<'static, Option<Shared>> {
    SHARED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Gives the calling thread a slot.
pub(crate) fn attach(suspension: &mut Suspension) {
    let mut shared = lock();
    let shared = shared.get_or_insert_with(Shared::start);
    let started = STARTED_HERE.take().then_some(shared.time.began);
    let gauges = shared.open_gauges();
    let slot = shared.threads.attach(started, gauges, stacks::attach());
    if let Some(thread_exit) = shared.thread_exit {
        thread_exit.arm();
    }
    suspension.set_slot(Some(slot));
}

extern "C" fn detach(_: *mut std::ffi::c_void) {
    let Some(mut suspension) = Suspension::begin() else { return };
    if let Some(recorded) =
        suspension.slot().and_then(|slot| locked(|shared| shared.threads.ending(slot)))
    {
        let handover = local::contain(|| recorded.end()).flatten();
        local::contain(|| locked(|shared| shared.threads.retire(&recorded, handover)));
    }
    suspension.set_slot(None);
}

impl Shared {
    fn start() -> Self {
        let (settings, mut complaints) = environment::read();
        let mut registry = Registry::collect(settings.filter.clone().unwrap_or_default());
        complaints.extend(registry.filter_complaints(false));
        complaints.extend(stacks::start(settings.stacks).err());
        let (mut process, clock) = (process::this_process(), Clock::start(settings.clock));
        if let Some(complaint) = copies::directory::begin_recording() {
            complaints.push(complaint);
            // Under one name, the two copies' files would be taken for parts of one run.
            process.job += &format!(" (interface {})", copies::interface::VERSION);
        }
        // Both clocks are read together, because traces are aligned by their difference.
        let process = Process { started_unix_ns: clock::unix_ns(), ..process };
        STARTED_HERE.set(true);
        let mut shared = Self {
            registry,
            threads: Threads::default(),
            metrics: sources::table().clone(),
            time: Timebase::new(clock),
            run: Run::new(process),
            settings,
            complaints,
            refusals: BTreeSet::new(),
            folder: OnceCell::new(),
            trace_opened: false,
            thread_exit: ThreadExit::new(detach),
        };
        // A trial, so that a long job tells of a refusal at its start.
        shared.open_gauges();
        shared.start_tracing();
        shared
    }

    /// The gauges for `TIMED_STATE_COUNTERS`, on the calling thread.
    fn open_gauges(&mut self) -> Opened {
        let opened = sources::open(&self.settings.counters);
        let new = opened.refusals.iter().filter(|&refusal| self.refusals.insert(refusal.clone()));
        self.complaints.extend(new.cloned());
        opened
    }

    /// The run's folder. Its placeholders are filled in once, so that all files go to one place.
    pub(crate) fn folder(&self) -> Option<&Path> {
        let pattern = self.settings.dir()?;
        Some(self.folder.get_or_init(|| pattern.expand(&self.run.process)))
    }

    pub(crate) fn set_paused(&mut self, paused: bool) {
        self.registry.set_paused(paused);
        self.run.parallel.set_paused(paused);
    }

    /// In a forked child: begins a profile of its own.
    pub(crate) fn restart(&mut self, own: Option<&'static Slot>) {
        self.time.began = clock::now();
        trace::abandon();
        self.run.become_child();
        self.threads.restart(own, self.time.began);
    }

    /// Starts tracing if the settings or a backend ask for it. It may be called again.
    pub(crate) fn start_tracing(&mut self) {
        let is_due = self.settings.trace == Some(true) && !self.run.forked && !self.trace_opened;
        let process = &self.run.process;
        let path = is_due
            .then(|| self.folder())
            .flatten()
            .map(|run| folder_of(run, process.rank).join(file_name(process)));
        let offset = ClockOffset {
            at: self.time.clock.start,
            offset_ns: self.wall_clock_offset_ns(),
            measured: false,
        };
        self.trace_opened |= path.is_some();
        let to_file = path.is_some_and(|path| trace::open(path, self.settings.trace_limit, offset));
        if (to_file || trace::queue::is_wanted()) && !self.threads.is_tracing() && !self.run.forked
        {
            let site = self.registry.own("trace flush");
            trace::activate();
            self.threads.start_tracing(self.registry.id(site));
            self.registry.start_tracing();
        }
    }

    /// What to add, wrapping, to the OS's monotonic clock for the wall clock's time.
    pub(crate) fn wall_clock_offset_ns(&self) -> u64 {
        self.run.process.started_unix_ns.wrapping_sub(self.time.clock.start.os_ns)
    }
}
