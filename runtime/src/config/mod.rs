//! Settings, from the environment and from the program.

pub(crate) mod companions;
pub(crate) mod environment;
pub(crate) mod paths;
pub(crate) mod process;
mod values;
pub(crate) mod whole_program;

use std::path::{Path, PathBuf};
use std::time::Duration;

use timed_state_profile::{Arrange, ClockSource, Filter, MetricId, SortedMap};
use timed_state_report::Format;

use self::paths::Pattern;
use crate::sources;

/// Where text goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Destination {
    Nowhere,
    Stderr,
    File(Pattern),
}

impl Destination {
    /// `-` is stderr, and `pattern` reads any other path.
    pub(crate) fn new(path: &Path, pattern: fn(&Path) -> Pattern) -> Self {
        if path == Path::new("-") { Self::Stderr } else { Self::File(pattern(path)) }
    }
}

/// Whether there is a report at exit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Report {
    Off,
    As(Format),
}

/// How the ranks of an MPI job merge their profiles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Gather {
    Off,
    #[default]
    ThroughFiles,
    /// The user has promised that all ranks have the wrappers and this setting.
    ThroughMpi,
}

/// How much of the threads' time recording may take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Budget {
    pub(crate) share: f64,
    /// Whether states may be stopped altogether, where sampling them is not enough.
    pub(crate) is_strict: bool,
}

impl Budget {
    pub(crate) const DEFAULT: Self = Self { share: 0.01, is_strict: false };

    /// `None` unless `share` is above 0 and at most 1.
    pub(crate) fn new(share: f64, is_strict: bool) -> Option<Self> {
        (share > 0.0 && share <= 1.0).then_some(Self { share, is_strict })
    }

    /// The cost of a call is known to about a quarter, so a smaller excess does not count.
    pub(crate) fn is_missed_by(self, overhead: f64) -> bool {
        overhead > 1.25 * self.share
    }
}

/// How far apart checkpoints are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Checkpoints {
    /// The run is saved only at its end.
    Off,
    /// A tenth of the elapsed time, from 1 s to 30 s, and longer where the size of the job or of its
    /// profile needs that.
    Automatic,
    /// A tenth of the elapsed time, within these bounds.
    Between { shortest: Duration, longest: Duration },
}

impl Checkpoints {
    pub(crate) fn between(shortest: Duration, longest: Duration) -> Self {
        let shortest =
            shortest.clamp(Duration::from_millis(1), Duration::from_secs(u32::MAX.into()));
        Self::Between { shortest, longest: longest.max(shortest) }
    }
}

/// What `TIMED_STATE_STACKS` asks for. Without it, MPI's call sites are found, and only `timed-state run` has stacks
/// sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StackSetting {
    /// Not even call sites are wanted.
    Off,
    Sampled(Sampler),
}

/// How stacks are sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Sampler {
    pub(crate) method: SamplingMethod,
    /// Samples in a second of a thread's CPU time.
    pub(crate) hertz: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SamplingMethod {
    Kernel,
    Signal,
}

impl Sampler {
    /// The rate is a prime, so that it does not fall in step with what a program does at round intervals.
    pub(crate) const DEFAULT: Self = Self { method: SamplingMethod::Kernel, hertz: 149 };
    const RATES: std::ops::RangeInclusive<u32> = 1..=5000;

    #[allow(dead_code, reason = "only some builds sample stacks")]
    pub(crate) fn period(self) -> Duration {
        Duration::from_secs(1) / self.hertz
    }
}

/// A field is `None` if nobody has set it. `Some(None)` means that a variable has turned the
/// setting off, whatever the program asks for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub(crate) report: Option<Report>,
    pub(crate) report_file: Option<Destination>,
    pub(crate) describe: Option<Destination>,
    pub(crate) filter: Option<Filter>,
    pub(crate) clock: Option<ClockSource>,
    pub(crate) dir: Option<Option<Pattern>>,
    /// The folder of `timed-state run`, for when `dir` is not set.
    pub(crate) dir_of_run: Option<PathBuf>,
    pub(crate) gather: Option<Gather>,
    pub(crate) budget: Option<Option<Budget>>,
    pub(crate) trace: Option<bool>,
    pub(crate) trace_limit: Option<u64>,
    pub(crate) checkpoints: Option<Checkpoints>,
    pub(crate) save_timeout: Option<Duration>,
    pub(crate) stacks: Option<StackSetting>,
    /// The metrics to read around each call.
    pub(crate) counters: Vec<MetricId>,
    /// It replaces what the program sets under the same keys.
    pub(crate) metadata: SortedMap<String, String>,
    /// Whether a report was asked for in no particular format.
    pub(crate) wants_report: bool,
}

/// All that a builder holds besides its backends.
#[derive(Default)]
pub(crate) struct Choices {
    pub(crate) settings: Settings,
    pub(crate) complaints: Vec<String>,
    /// With the size of the job.
    pub(crate) rank: Option<(u32, u32)>,
    pub(crate) job: Option<String>,
}

impl Settings {
    /// Takes from `other` what is not set here.
    pub(crate) fn fill_from(&mut self, other: Settings) {
        *self = Settings {
            report: self.report.or(other.report),
            report_file: self.report_file.take().or(other.report_file),
            describe: self.describe.take().or(other.describe),
            filter: self.filter.take().or(other.filter),
            clock: self.clock,
            gather: self.gather,
            stacks: self.stacks,
            save_timeout: self.save_timeout,
            counters: std::mem::take(&mut self.counters),
            metadata: std::mem::take(&mut self.metadata),
            budget: self.budget.or(other.budget),
            trace: self.trace.or(other.trace),
            trace_limit: self.trace_limit.or(other.trace_limit),
            dir: self.dir.take().or(other.dir),
            dir_of_run: self.dir_of_run.take(),
            checkpoints: self.checkpoints.or(other.checkpoints),
            wants_report: self.wants_report || other.wants_report,
        };
    }

    /// The format of the report at exit, if one was asked for.
    pub(crate) fn report_format(&self) -> Option<Format> {
        match self.report {
            Some(Report::As(format)) => Some(format),
            Some(Report::Off) => None,
            None => {
                let has_file =
                    self.report_file.as_ref().is_some_and(|file| *file != Destination::Nowhere);
                (self.wants_report || has_file).then_some(Format::Tree)
            }
        }
    }

    /// Whether the run has a folder that is to stay.
    pub(crate) fn is_saved(&self) -> bool {
        self.dir.as_ref().map_or(self.dir_of_run.is_some(), Option::is_some)
    }

    /// Whether anything is to be printed or saved at the end.
    pub(crate) fn has_output(&self) -> bool {
        self.is_saved() || self.report_format().is_some()
    }

    /// The settings besides the filter in which the ranks of a job must agree, by their variables.
    pub(crate) fn for_comparison(&self) -> SortedMap<String, String> {
        let strict = |budget: Budget| if budget.is_strict { ",strict" } else { "" };
        let budget = self.budget.map(|budget| match budget {
            Some(budget) => format!("{}%{}", (budget.share * 1e8).round() / 1e6, strict(budget)),
            None => "off".to_owned(),
        });
        let mut counters: Vec<_> =
            self.counters.iter().map(|&id| &*sources::table()[id].name).collect();
        counters.arrange();
        counters.dedup();
        let switch = |is_on: bool| if is_on { "on" } else { "" }.to_owned();
        let values = [
            ("BUDGET", budget.unwrap_or_default()),
            ("COUNTERS", counters.join(",")),
            ("DIR", if self.is_saved() { "a folder" } else { "" }.to_owned()),
            ("STACKS", switch(matches!(self.stacks, Some(StackSetting::Sampled(_))))),
            ("TRACE", switch(self.trace == Some(true))),
        ];
        values.into_iter().map(|(name, value)| (format!("TIMED_STATE_{name}"), value)).collect()
    }
}
