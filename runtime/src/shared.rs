//! Everything that threads share, behind one lock that the hot path never takes.
//!
//! Locks are taken in the order: this one, then one recorder's. No user code runs under either,
//! and of files only the trace is written there.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use timed_state_profile::trace::{ClockOffset, file_name};
use timed_state_profile::{ClockInfo, Ending, FileIo, Incident, Process, Profile};

use crate::ON;
use crate::clock::{self, Clock, Reading, Stopwatch};
use crate::config::{Settings, environment, launcher};
use crate::recorder::ledger::Reader;
use crate::recorder::local::{self, Slot, Suspension};
use crate::recorder::threads::{Folded, Threads};
use crate::registry::Registry;
use crate::sys::hooks::ThreadExit;
use crate::tick_profile::TickProfile;
use crate::trace;

static SHARED: Mutex<Option<Shared>> = Mutex::new(None);

thread_local! {
    /// Whether this thread started the runtime, so that its time counts from then.
    static STARTED_HERE: Cell<bool> = const { Cell::new(false) };
}

pub(crate) struct Shared {
    pub(crate) registry: Registry,
    pub(crate) threads: Threads,
    pub(crate) clock: Clock,
    pub(crate) process: Process,
    /// What the environment asks for, and then the builder.
    pub(crate) settings: Settings,
    pub(crate) metadata: BTreeMap<String, String>,
    /// Complaints about the settings that have yet to be printed.
    pub(crate) complaints: Vec<String>,
    /// Whether this is a forked child, which leaves all output to its parent.
    pub(crate) forked: bool,
    /// How the process stands, as far as it has said.
    pub(crate) ending: Ending,
    /// How it stands if it exits without saying more.
    pub(crate) ending_at_exit: Ending,
    /// MPI-IO by file name, in nanoseconds.
    pub(crate) files: BTreeMap<String, FileIo>,

    /// Whether MPI has started and not yet begun to end.
    in_mpi: bool,
    parallel: Stopwatch,
    /// Whether the trace's file has been tried.
    trace_opened: bool,
    steady_ns_per_tick: Option<f64>,
    /// The moment from which wall time counts.
    began: Reading,
    thread_exit: Option<ThreadExit>,
}

/// Runs `work` under the lock, starting the runtime if need be. `None` with the feature `off`, and on
/// a thread that is in our code already.
pub(crate) fn with<R>(work: impl FnOnce(&mut Shared) -> R) -> Option<R> {
    if !ON {
        return None;
    }
    let _suspension = Suspension::begin()?;
    Some(work(lock().get_or_insert_with(Shared::start)))
}

/// The caller is suspended.
pub(crate) fn lock() -> MutexGuard<'static, Option<Shared>> {
    SHARED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Gives the calling thread a slot.
pub(crate) fn attach(suspension: &mut Suspension) {
    let mut shared = lock();
    let shared = shared.get_or_insert_with(Shared::start);
    let slot = shared.threads.attach(STARTED_HERE.take().then_some(shared.began));
    if let Some(thread_exit) = shared.thread_exit {
        thread_exit.arm();
    }
    suspension.set_slot(Some(slot));
}

extern "C" fn detach(_: *mut std::ffi::c_void) {
    let Some(mut suspension) = Suspension::begin() else { return };
    if let (Some(slot), Some(shared)) = (suspension.slot(), &mut *lock()) {
        local::contain(|| shared.with_threads(|threads, folded| threads.detach(slot, folded)));
    }
    suspension.set_slot(None);
}

impl Shared {
    fn start() -> Self {
        let (settings, mut complaints) = environment::read();
        let mut registry = Registry::collect(settings.filter.clone().unwrap_or_default());
        complaints.extend(registry.filter_complaints(false));
        complaints.extend(environment::preload_complaint(registry.states()));
        let (process, clock) = (launcher::this_process(), Clock::start(settings.clock));
        // Both clocks are read together, because traces are aligned by their difference.
        let process = Process { started_unix_ns: clock::unix_ns(), ..process };
        STARTED_HERE.set(true);
        let mut shared = Self {
            registry,
            threads: Threads::default(),
            began: Reading(clock.start.ticks),
            clock,
            process,
            settings,
            metadata: BTreeMap::new(),
            complaints,
            forked: false,
            in_mpi: false,
            parallel: Stopwatch::default(),
            trace_opened: false,
            steady_ns_per_tick: None,
            ending: Ending::Running,
            ending_at_exit: Ending::Finished,
            files: BTreeMap::new(),
            thread_exit: ThreadExit::new(detach),
        };
        shared.start_tracing();
        shared
    }

    fn with_threads(&mut self, work: impl FnOnce(&mut Threads, Folded<'_>)) {
        let registry = &mut self.registry;
        work(&mut self.threads, &mut || {
            let site = registry.own("(more call paths)");
            registry.id(site)
        });
    }

    /// The profile so far.
    pub(crate) fn measure(&mut self, ending: Ending, reader: Reader) -> TickProfile {
        let mut profile = Profile {
            ending,
            process: Process { filter: self.registry.filter().to_string(), ..self.process.clone() },
            metadata: self.metadata.clone(),
            ..Profile::default()
        };
        self.with_threads(|threads, folded| threads.harvest(&mut profile, reader, folded));
        for thread in &mut profile.threads {
            thread.started_ns = (Reading(thread.started_ns) - self.began).or_zero();
            for (state, stats) in thread.tree.states_and_values_mut() {
                stats.stopped = self.registry.is_stopped(state);
            }
        }
        profile.wall_ns = (clock::now() - self.began).or_zero();
        profile.parallel_ns = self.parallel.read(clock::now()).or_zero();
        profile.peak_heap_bytes = crate::heap::level::peak_bytes();
        profile.taken_unix_ns = clock::unix_ns();
        profile.states = self.registry.shared_states();
        profile.incidents.add(Incident::StateFolded, self.registry.folded);

        if !self.forked {
            profile.incidents.merge(&trace::incidents());
            profile.trace_bytes = trace::size();
        }

        let (overhead, thread_time) = profile
            .threads
            .iter()
            .fold((0, 0), |sums, thread| (sums.0 + thread.overhead_ns, sums.1 + thread.span_ns));
        let budget = self.settings.budget;
        if budget.is_some_and(|budget| budget.is_missed_by(overhead as f64 / thread_time as f64)) {
            profile.incidents.add(Incident::BudgetMissed, 1);
        }

        let (costs, ns_per_tick) = (self.threads.costs(), self.clock.ns_per_tick());
        let in_ticks =
            |io: &FileIo| FileIo { total_ns: (io.total_ns as f64 / ns_per_tick) as u64, ..*io };
        profile.files = self.files.iter().map(|(name, io)| (name.clone(), in_ticks(io))).collect();
        profile.clock = ClockInfo {
            source: self.clock.source,
            reason: self.clock.reason.clone(),
            ticks_per_second: Clock::steps_per_second(ns_per_tick),
            budget_ppm: budget.map_or(0, |budget| (budget.share * 1e6).round().max(1.0) as u64),
            budget_is_strict: budget.is_some_and(|budget| budget.is_strict),
            call_cost_ps: (costs.of_timed_call() * ns_per_tick * 1e3) as u64,
            sample_cost_ps: (costs.sample.whole * ns_per_tick * 1e3) as u64,
            count_cost_ps: (costs.counted * ns_per_tick * 1e3) as u64,
        };
        TickProfile::new(profile, ns_per_tick)
    }

    pub(crate) fn set_paused(&mut self, paused: bool) {
        self.registry.set_paused(paused);
        self.set_in_mpi(self.in_mpi);
    }

    pub(crate) fn set_in_mpi(&mut self, in_mpi: bool) {
        self.in_mpi = in_mpi;
        self.parallel.run_if(in_mpi && !self.registry.is_paused(), clock::now());
    }

    /// In a forked child: begins a profile of its own.
    pub(crate) fn restart(&mut self, own: Option<&'static Slot>) {
        self.began = clock::now();
        self.forked = true;
        trace::abandon();
        self.files.clear();
        (self.in_mpi, self.parallel) = Default::default();
        self.process.pid = std::process::id();
        self.threads.restart(own, self.began);
    }

    /// Starts tracing if the settings or a backend ask for it. It may be called again.
    pub(crate) fn start_tracing(&mut self) {
        let folder =
            self.settings.dir.as_ref().filter(|_| {
                self.settings.trace == Some(true) && !self.forked && !self.trace_opened
            });
        let offset = ClockOffset {
            at: self.clock.start,
            offset_ns: self.wall_clock_offset_ns(),
            measured: false,
        };
        let to_file = folder.is_some_and(|folder| {
            trace::open(&folder.join(file_name(&self.process)), self.settings.trace_limit, offset)
        });
        self.trace_opened |= folder.is_some();
        if (to_file || trace::queue::is_wanted()) && !self.threads.is_tracing() && !self.forked {
            let site = self.registry.own("trace flush");
            trace::activate();
            self.threads.start_tracing(self.registry.id(site));
            self.registry.start_tracing();
        }
    }

    /// The length of a tick as it was first asked for, so that times given out never go back.
    pub(crate) fn steady_ns_per_tick(&mut self) -> f64 {
        *self.steady_ns_per_tick.get_or_insert_with(|| self.clock.ns_per_tick())
    }

    /// What to add, wrapping, to the OS's monotonic clock for the wall clock's time.
    pub(crate) fn wall_clock_offset_ns(&self) -> u64 {
        self.process.started_unix_ns.wrapping_sub(self.clock.start.os_ns)
    }

    /// Whether this process speaks for its job.
    pub(crate) fn prints(&self) -> bool {
        self.process.rank == 0 && !self.forked
    }
}
