//! Settings, from the environment and from the program.

pub(crate) mod companions;
pub(crate) mod environment;
pub(crate) mod launcher;

use std::path::{Path, PathBuf};
use std::time::Duration;

use timed_state_profile::{ClockSource, Filter, MetricId};
use timed_state_report::Format;

/// Where text goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Destination {
    Stderr,
    File(PathBuf),
}

impl Destination {
    /// `-` is stderr.
    pub(crate) fn new(path: &Path) -> Self {
        if path == Path::new("-") { Self::Stderr } else { Self::File(anchored(path)) }
    }
}

/// `path` as it is meant now, even if the program changes its directory later.
pub(crate) fn anchored(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

/// Whether there is a report at exit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Report {
    Off,
    As(Format),
}

/// How much of the threads' time recording may take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Budget {
    pub(crate) share: f64,
    /// Whether states may be stopped altogether, where sampling them is not enough.
    pub(crate) is_strict: bool,
}

impl Budget {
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
    /// A tenth of the elapsed time, within these bounds.
    Between { shortest: Duration, longest: Duration },
}

impl Checkpoints {
    pub(crate) const DEFAULT: Self =
        Self::Between { shortest: Duration::from_secs(1), longest: Duration::from_secs(30) };

    pub(crate) fn between(shortest: Duration, longest: Duration) -> Self {
        let shortest =
            shortest.clamp(Duration::from_millis(1), Duration::from_secs(u32::MAX.into()));
        Self::Between { shortest, longest: longest.max(shortest) }
    }
}

/// `None` is what nobody has set.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub(crate) report: Option<Report>,
    pub(crate) report_file: Option<Destination>,
    pub(crate) describe: Option<Destination>,
    pub(crate) filter: Option<Filter>,
    pub(crate) clock: Option<ClockSource>,
    pub(crate) dir: Option<PathBuf>,
    pub(crate) gather: Option<bool>,
    pub(crate) budget: Option<Budget>,
    pub(crate) trace: Option<bool>,
    pub(crate) trace_limit: Option<u64>,
    pub(crate) checkpoints: Option<Checkpoints>,
    /// The metrics to read around each call.
    pub(crate) counters: Vec<MetricId>,
    /// Whether a report was asked for in no particular format.
    pub(crate) wants_report: bool,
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
            counters: std::mem::take(&mut self.counters),
            budget: self.budget.or(other.budget),
            trace: self.trace.or(other.trace),
            trace_limit: self.trace_limit.or(other.trace_limit),
            dir: self.dir.take().or(other.dir),
            checkpoints: self.checkpoints.or(other.checkpoints),
            wants_report: self.wants_report || other.wants_report,
        };
    }

    /// The format of the report at exit, if one was asked for.
    pub(crate) fn report_format(&self) -> Option<Format> {
        match self.report {
            Some(Report::As(format)) => Some(format),
            Some(Report::Off) => None,
            None => (self.wants_report || self.report_file.is_some()).then_some(Format::Tree),
        }
    }
}
