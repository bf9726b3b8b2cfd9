//! What the program and the companion crates have said about this process.

use timed_state_core::clock::{self, Stopwatch, Ticks};
use timed_state_core::fork::is_forked;
use timed_state_core::recorder::local::Slot;
use timed_state_os::task::process_cpu_ns;
use timed_state_profile::{Ending, FileIo, Process, SortedMap};

use crate::background::own_cpu_ns;

pub(crate) struct Run {
    pub(crate) process: Process,
    pub(crate) metadata: SortedMap<String, String>,
    /// I/O by file name, in nanoseconds.
    pub(crate) files: SortedMap<String, FileIo>,
    pub(crate) parallel: ParallelTime,
    /// How the process stands, as far as it has said.
    pub(crate) ending: Ending,
    /// How it stands if it exits without saying more.
    pub(crate) ending_at_exit: Ending,
    /// The slot of the thread that has ended the run, and its overhead until then.
    ender: Option<(&'static Slot, Ticks)>,
    pub(crate) exit_status: u32,
    pub(crate) audition: Option<Audition>,
    pub(crate) standing: Standing,
    /// Whether a benchmark harness measures through us.
    pub(crate) is_benchmark: bool,
}

/// Whose run the process belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Own,
    /// It is a forked child that has entered no state.
    Idle,
    /// Another process reports for it.
    Worker,
}

/// The time in which a process under `timed-state run` is sampled, but has no output, because it may be a script or a
/// small tool. It ends when the process uses a state, or has computed for long enough to have some samples.
pub(crate) struct Audition {
    until_cpu_ns: u64,
}

/// A process that has computed for this long has some stack samples.
pub(crate) const WORTH_SAMPLING_NS: u64 = 100_000_000;

impl Audition {
    /// Our own threads take a little time even while the program sleeps.
    fn cpu_ns() -> u64 {
        process_cpu_ns().unwrap_or(0).saturating_sub(own_cpu_ns())
    }

    pub(crate) fn begin() -> Self {
        Self { until_cpu_ns: Self::cpu_ns() + WORTH_SAMPLING_NS }
    }

    /// For a launcher or a script, which has started the program that the user means.
    pub(crate) fn fail(&mut self) {
        self.until_cpu_ns = u64::MAX;
    }

    pub(crate) fn is_passed(&self) -> bool {
        Self::cpu_ns() >= self.until_cpu_ns
    }
}

impl Run {
    pub(super) fn new(process: Process) -> Self {
        Self {
            process,
            metadata: SortedMap::new(),
            files: SortedMap::new(),
            parallel: ParallelTime::default(),
            ending: Ending::Running,
            ending_at_exit: Ending::Finished,
            ender: None,
            exit_status: 0,
            audition: None,
            standing: Standing::Own,
            is_benchmark: false,
        }
    }

    /// Whether this process speaks for its job.
    pub(crate) fn prints(&self) -> bool {
        self.process.rank == 0 && !is_forked() && self.standing == Standing::Own
    }

    /// Notes that the process has ended in this way, whatever it does from here on.
    /// `slot` is the calling thread's.
    pub(crate) fn end(&mut self, ending: Ending, slot: Option<&'static Slot>) {
        (self.ending, self.ending_at_exit) = (ending, ending);
        self.ender = self.ender.or_else(|| slot.map(|slot| (slot, slot.overhead())));
    }

    /// Our own work on that thread since the end.
    pub(super) fn closing(&self) -> Ticks {
        self.ender.map_or(Ticks::ZERO, |(slot, before)| slot.overhead() - before)
    }

    pub(super) fn become_child(&mut self) {
        (self.files, self.ender) = (SortedMap::new(), None);
        self.parallel = ParallelTime::default();
        (self.process.parent_pid, self.process.pid) = (self.process.pid, std::process::id());
        self.process.started_unix_ns = clock::unix_ns();
        (self.audition, self.standing) = (None, Standing::Idle);
    }
}

/// The time by which a job's efficiency is judged: the process is in its job, and recording is not paused.
#[derive(Default)]
pub(crate) struct ParallelTime {
    is_in_job: bool,
    pub(crate) is_paused: bool,
    stopwatch: Stopwatch,
}

impl ParallelTime {
    pub(crate) fn set_in_job(&mut self, is_in_job: bool) {
        self.is_in_job = is_in_job;
        self.set_paused(self.is_paused);
    }

    pub(super) fn set_paused(&mut self, is_paused: bool) {
        self.is_paused = is_paused;
        self.stopwatch.run_if(self.is_in_job && !is_paused, clock::now());
    }

    pub(crate) fn read(&self) -> Ticks {
        self.stopwatch.read(clock::now())
    }
}
