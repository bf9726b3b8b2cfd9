/// Which process was measured, and its place in a job.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Process {
    /// Its rank, from 0.
    pub rank: u32,
    /// The number of ranks in the job, where known.
    pub size: Option<u32>,
    /// Text that all ranks of one launch share, or empty.
    pub job: String,
    /// The host's name.
    pub host: String,
    /// The process id.
    pub pid: u32,
    /// Its parent's.
    pub parent_pid: u32,
    /// Whether another MPI job started it, by `MPI_Comm_spawn`.
    pub spawned: bool,
    /// The command line.
    pub command: Vec<String>,
    /// When recording began, in nanoseconds since 1970.
    pub started_unix_ns: u64,
    /// How the program was compiled.
    pub build: Build,
    /// The filter that was in force, as `TIMED_STATE_FILTER` would give it.
    pub filter: String,
    /// The other settings in which the ranks of a job must agree, by their variables.
    pub settings: SortedMap<String, String>,
}

use crate::SortedMap;
impl Process {
    /// The program's file name.
    #[must_use]
    pub fn program(&self) -> &str {
        self.command.first().and_then(|path| path.rsplit('/').next()).unwrap_or("program")
    }
}

/// A build profile, as far as a library can tell it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Build {
    /// Without debug assertions.
    #[default]
    Release,
    /// With debug assertions.
    Debug,
}

impl Build {
    /// `release` or `debug`.
    #[must_use]
    pub fn name(self) -> &'static str {
        match self {
            Build::Release => "release",
            Build::Debug => "debug",
        }
    }
}

/// Where times come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ClockSource {
    /// The operating system's monotonic clock.
    #[default]
    Os,
    /// The x86 time-stamp counter.
    Tsc,
    /// Whichever counter `quanta` finds.
    Quanta,
}

impl ClockSource {
    /// Every source, in the order that files store them.
    pub const ALL: [ClockSource; 3] = [ClockSource::Os, ClockSource::Tsc, ClockSource::Quanta];

    /// The word in `TIMED_STATE_CLOCK` and in JSON.
    #[must_use]
    pub fn name(self) -> &'static str {
        match self {
            ClockSource::Os => "os",
            ClockSource::Tsc => "tsc",
            ClockSource::Quanta => "quanta",
        }
    }
}

/// The clock of a process, and its quality.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClockInfo {
    /// Which clock.
    pub source: ClockSource,
    /// Why that one.
    pub reason: String,
    /// Its measured rate.
    pub ticks_per_second: u64,
    /// The measured cost of one timed call, in picoseconds.
    pub call_cost_ps: u64,
    /// The measured cost of a call that is counted and not timed, in picoseconds.
    pub count_cost_ps: u64,
    /// The measured cost of a sampled call that is timed, in picoseconds.
    pub sample_cost_ps: u64,
    /// The measured cost of a call that was turned to counting at run time, in picoseconds.
    pub tally_cost_ps: u64,
    /// The overhead budget in millionths, or 0 for none.
    pub budget_ppm: u64,
    /// Whether the budget may stop states altogether.
    pub budget_is_strict: bool,
}

/// How a process stood when its profile was taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// It was running. If this is its last profile, it was killed.
    #[default]
    Running,
    /// It reached its end.
    Finished,
    /// It gave up: by `MPI_Abort`, or by leaving an MPI job without `MPI_Finalize`.
    Aborted,
}

impl Ending {
    /// Every ending, in the order that files store them.
    pub const ALL: [Ending; 3] = [Ending::Running, Ending::Finished, Ending::Aborted];
}

impl ClockInfo {
    /// What recording the calls of `stats` took, in their own time and in their caller's.
    #[must_use]
    pub fn cost_ns(&self, stats: &crate::Stats) -> u64 {
        let timing = stats.timed_calls() as f64 * self.call_cost_ps as f64;
        let counting = stats.estimate.counted_only_calls as f64 * self.count_cost_ps as f64;
        ((timing + counting) / 1e3) as u64 + self.tally_cost_ns(stats)
    }

    /// The part of that which is left in the callers' times.
    #[must_use]
    pub fn tally_cost_ns(&self, stats: &crate::Stats) -> u64 {
        (stats.calls_only.at_run_time as f64 * self.tally_cost_ps as f64 / 1e3) as u64
    }
}
