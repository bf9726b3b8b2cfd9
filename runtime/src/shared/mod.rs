//! Everything that threads share, behind one lock that the hot path never takes.
//!
//! A thread's ledger may be locked under this lock, but never the reverse. No backend is called
//! under either. `docs/reference/architecture.md` gives the order of all locks.

mod measure;
mod run;
pub(crate) mod service;
pub(crate) mod threads;
mod timebase;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use timed_state_core::clock::{self, Clock};
use timed_state_core::fork::{self, is_forked};
use timed_state_core::memos::Memos;
use timed_state_core::recorder::local::{Shielded, Suspension};
use timed_state_core::recorder::thread_list::ThreadList;
use timed_state_core::recorder::threads::Threads;
use timed_state_core::registry::Registry;
use timed_state_core::site::Setup;
use timed_state_os::hooks::ThreadExit;
use timed_state_profile::{Filter, MetricTable, Process};

pub(crate) use self::measure::{can_report, measure};
use self::run::Run;
pub(crate) use self::run::{Audition, Standing, WORTH_SAMPLING_NS};
use self::service::{Errand, Service};
use self::timebase::Timebase;
use crate::background::Ticker;
use crate::config::{Settings, environment, process};
use crate::warn::warn;

static SHARED: Mutex<Option<Shared>> = Mutex::new(None);

/// What the runtime is made of.
pub(crate) struct Parts {
    /// Each hook calls them in this order.
    pub(crate) services: &'static [&'static dyn Service],
    /// For the sites that the registry defines.
    pub(crate) setup: Setup,
}

pub(crate) struct Shared {
    pub(crate) registry: Registry,
    pub(crate) threads: Threads,
    /// Those that services measure, and then those that the program declares.
    pub(crate) metrics: MetricTable,
    pub(crate) time: Timebase,
    pub(crate) run: Run,
    /// What the environment asks for, and then the builder.
    pub(crate) settings: Settings,
    /// Complaints about the settings that have yet to be printed.
    pub(crate) complaints: Vec<String>,
    /// The services' own data.
    pub(crate) memos: Memos,
    /// The thread that gives the services their [`Service::tick`], if the process has one anyway.
    pub(crate) ticker: Option<&'static Ticker>,
    services: &'static [&'static dyn Service],
    folder: OnceCell<PathBuf>,
    thread_exit: Option<ThreadExit>,
}

/// Runs `work` under the lock, and then lets the services act on whatever it has changed. The runtime is
/// started first if need be. `None` on a thread that is in our code already.
pub(crate) fn change<R>(parts: &'static Parts, work: impl FnOnce(&mut Shared) -> R) -> Option<R> {
    let suspension = Suspension::shielded()?;
    let mut shared = lock();
    let started = started(&mut shared, parts);
    started.run.audition = None;
    let result = work(started);
    act_on_change(shared, suspension);
    Some(result)
}

/// Lets the services act on a process that was only watched, once it has turned out to be worth a report.
/// Returns whether it is still only watched.
pub(crate) fn is_only_watched() -> bool {
    let Some(suspension) = Suspension::shielded() else { return false };
    let mut lock = lock();
    let Some(shared) = lock.as_mut().filter(|shared| shared.run.audition.is_some()) else {
        return false;
    };
    shared.refresh();
    if shared.run.audition.as_ref().is_some_and(|audition| !audition.is_passed()) {
        return true;
    }
    shared.run.audition = None;
    act_on_change(lock, suspension);
    false
}

/// For the thread in [`Shared::ticker`]: gives each service its turn, and returns the time until one wants the next.
pub(crate) fn tick() -> Option<Duration> {
    with(|shared| shared.services)?.iter().filter_map(|service| service.tick()).min()
}

fn started<'a>(shared: &'a mut Option<Shared>, parts: &'static Parts) -> &'a mut Shared {
    let shared = shared.get_or_insert_with(|| Shared::start(parts));
    shared.catch_up();
    shared
}

fn act_on_change(mut lock: MutexGuard<'_, Option<Shared>>, suspension: Shielded) {
    let Some(shared) = &mut *lock else { return };
    let services = if is_forked() { &[] } else { shared.services };
    let is_watched = shared.run.audition.is_some();
    let acting = services.iter().filter(|service| !is_watched || service.watches());
    let errands: Vec<Errand> = acting.filter_map(|service| service.after_change(shared)).collect();
    let mut complaints =
        if is_watched { Vec::new() } else { std::mem::take(&mut shared.complaints) };
    complaints.retain(|_| shared.run.prints());
    drop((lock, suspension));
    complaints.into_iter().for_each(warn);
    errands.into_iter().for_each(|errand| errand());
}

/// Runs `work` under the lock. `None` before the runtime has started, and on a thread that is in our code already.
pub(crate) fn with<R>(work: impl FnOnce(&mut Shared) -> R) -> Option<R> {
    let _suspension = Suspension::shielded()?;
    locked(work)
}

/// As [`with`], but `work` gets the threads, and runs without the lock.
pub(crate) fn with_thread_list<R>(work: impl FnOnce(ThreadList) -> R) -> Option<R> {
    let _suspension = Suspension::begin()?;
    locked(|shared| shared.threads.list()).map(work)
}

/// The same for short work on a thread of the program, whose signals wait meanwhile.
pub(crate) fn shielded_with_thread_list<R>(work: impl FnOnce(ThreadList) -> R) -> Option<R> {
    let _suspension = Suspension::shielded()?;
    locked(|shared| shared.threads.list()).map(work)
}

/// As [`with`], for a caller that is suspended.
pub(crate) fn locked<R>(work: impl FnOnce(&mut Shared) -> R) -> Option<R> {
    let mut shared = lock();
    let shared = shared.as_mut()?;
    shared.catch_up();
    Some(work(shared))
}

/// The caller is suspended.
#[inline(never)]
pub(crate) fn lock() -> MutexGuard<'static, Option<Shared>> {
    SHARED.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Shared {
    #[cold]
    fn start(Parts { services, setup }: &'static Parts) -> Self {
        fork::begin();
        let (settings, complaints) = environment::read();
        let (process, clock) = (process::this_process(), Clock::start(settings.clock));
        // Both clocks are read together, because traces are aligned by their difference.
        let process = Process { started_unix_ns: clock::unix_ns(), ..process };
        let mut shared = Self {
            registry: Registry::new(settings.filter.clone().unwrap_or_default(), setup),
            threads: Threads::default(),
            metrics: MetricTable::default(),
            time: Timebase::new(clock),
            run: Run::new(process),
            settings,
            complaints,
            memos: Memos::default(),
            ticker: None,
            services,
            folder: OnceCell::new(),
            thread_exit: threads::exit_hook(),
        };
        shared.catch_up();
        shared.complaints.extend(shared.registry.filter_complaints(false));
        services.iter().for_each(|service| service.start(&mut shared));
        shared.begin_on_this_thread();
        shared
    }

    /// Registers the states that have been loaded since the last time.
    #[inline(never)]
    pub(crate) fn catch_up(&mut self) {
        let mut elsewhere = Vec::new();
        self.services.iter().for_each(|service| elsewhere.append(&mut service.new_states(self)));
        self.registry.catch_up(elsewhere);
    }

    /// Takes in what other processes have measured for this one.
    fn refresh(&mut self) {
        self.services.iter().for_each(|service| service.refresh(self));
    }

    pub(crate) fn before_fork(&mut self) {
        self.services.iter().for_each(|service| service.before_fork(self));
    }

    /// The run's folder. Its placeholders are filled in once, so that all files go to one place.
    pub(crate) fn folder(&self) -> Option<&Path> {
        let Some(pattern) = &self.settings.dir else { return self.settings.dir_of_run.as_deref() };
        let pattern = pattern.as_ref()?;
        Some(self.folder.get_or_init(|| pattern.expand(&self.run.process)))
    }

    pub(crate) fn set_paused(&mut self, paused: bool) {
        self.registry.set_paused(paused);
        self.run.parallel.set_paused(paused);
        self.switch_tallies();
    }

    pub(crate) fn set_filter(&mut self, filter: Filter) {
        self.registry.set_filter(filter);
        self.complaints.extend(self.registry.filter_complaints(false));
        self.switch_tallies();
    }

    fn switch_tallies(&self) {
        self.threads.list().switch_tallies(&|state| self.registry.is_on(state));
    }

    /// What to add, wrapping, to the OS's monotonic clock for the wall clock's time.
    pub(crate) fn wall_clock_offset_ns(&self) -> u64 {
        self.run.process.started_unix_ns.wrapping_sub(self.time.clock.start.os_ns)
    }
}
