//! Asking for output from the program.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use timed_state_core::boundary::uncounted;
use timed_state_report::Format;

use crate::backend::{Backend, Log};
use crate::config::paths::Pattern;
use crate::config::{Budget, Checkpoints, Choices, Destination, Report, Settings};
use crate::entry::request;
use crate::subscriber::Subscriber;

/// Describes the states to the `log` crate now, and prints the report when the process exits, also
/// by `process::exit` or after a panic. Calling it again does nothing.
///
/// ```
/// timed_state::init();
/// ```
pub fn init() {
    static FIRST: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(true);
    if FIRST.swap(false, std::sync::atomic::Ordering::Relaxed) {
        uncounted(|| builder().backend(Log::new()).init());
    }
}

/// As [`init`], with choices.
///
/// ```
/// use timed_state::{Format, backend};
///
/// timed_state::builder().report(Format::Flat).backend(backend::Log::new()).init();
/// ```
pub fn builder() -> Builder {
    let settings = Settings { wants_report: true, ..Settings::default() };
    Builder { choices: Choices { settings, ..Choices::default() }, backends: Vec::new() }
}

/// Choices about output. Made by [`builder`].
///
/// A `TIMED_STATE_*` variable overrides the same choice here, so that a job script can change it
/// without a rebuild. Between builders, the first to make a choice wins.
#[must_use = "call `init` to apply the choices"]
pub struct Builder {
    choices: Choices,
    backends: Vec<Box<dyn Backend>>,
}

impl Builder {
    /// The form of the report at exit, as `TIMED_STATE_REPORT`. The default is a tree.
    pub fn report(mut self, format: Format) -> Self {
        self.choices.settings.report = Some(Report::As(format));
        self
    }

    /// No report at exit, as `TIMED_STATE_REPORT=off`.
    pub fn no_report(mut self) -> Self {
        self.choices.settings.report = Some(Report::Off);
        self
    }

    /// Where the report goes, as `TIMED_STATE_REPORT_FILE`. The default is stderr.
    pub fn report_file(mut self, path: impl AsRef<Path>) -> Self {
        self.choices.settings.report_file =
            Some(Destination::new(path.as_ref(), Pattern::of_program));
        self
    }

    /// Describes the states as JSON Lines in a file, or on stderr for `-`, as `TIMED_STATE_DESCRIBE`.
    pub fn describe(mut self, path: impl AsRef<Path>) -> Self {
        self.choices.settings.describe = Some(Destination::new(path.as_ref(), Pattern::of_program));
        self
    }

    /// Turns states on and off, as `TIMED_STATE_FILTER`. A bad filter gets a warning.
    pub fn filter(mut self, filter: &str) -> Self {
        match filter.parse() {
            Ok(filter) => self.choices.settings.filter = Some(filter),
            Err(error) => self.choices.complaints.push(format!("the filter is ignored: {error}")),
        }
        self
    }

    /// Saves the run in this folder, with checkpoints while it runs, as `TIMED_STATE_DIR`.
    pub fn dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.choices.settings.dir = Some(Some(Pattern::of_program(folder.as_ref())));
        self
    }

    /// Keeps checkpoints a tenth of the elapsed time apart, within these bounds, as
    /// `TIMED_STATE_CHECKPOINT`. The default is 1 s to 30 s. A job of more than 128 ranks stretches
    /// the bounds, unless they are equal, so that its ranks can save in waves.
    pub fn checkpoints(mut self, shortest: Duration, longest: Duration) -> Self {
        self.choices.settings.checkpoints = Some(Checkpoints::between(shortest, longest));
        self
    }

    /// Also records a timeline in the run's folder, as `TIMED_STATE_TRACE`.
    pub fn trace(mut self, trace: bool) -> Self {
        self.choices.settings.trace = Some(trace);
        self
    }

    /// The most bytes that this process's trace may take, as `TIMED_STATE_TRACE_LIMIT`. The default
    /// is 1 GB.
    pub fn trace_limit(mut self, bytes: u64) -> Self {
        self.choices.settings.trace_limit = Some(bytes);
        self
    }

    /// Samples or only counts the hottest states to keep overhead below `percent`, as `TIMED_STATE_BUDGET`. The
    /// default is 1, except in a trace or a benchmark.
    pub fn budget_percent(self, percent: f64) -> Self {
        self.budget("budget_percent", percent, false)
    }

    /// As [`budget_percent`](Self::budget_percent), and stops the states whose counting alone is too
    /// costly, as `TIMED_STATE_BUDGET=1%,strict` does.
    pub fn strict_budget_percent(self, percent: f64) -> Self {
        self.budget("strict_budget_percent", percent, true)
    }

    fn budget(mut self, method: &str, percent: f64, is_strict: bool) -> Self {
        self.choices.settings.budget = Budget::new(percent / 100.0, is_strict).map(Some);
        if self.choices.settings.budget.is_none() {
            self.choices.complaints.push(format!(
                "{method}({percent}) is ignored: it takes a number above 0, up to 100"
            ));
        }
        self
    }

    /// Says that this process is `rank` of `size`, in place of what a launcher's variables say.
    pub fn rank(mut self, rank: u32, size: u32) -> Self {
        if rank < size {
            self.choices.rank = Some((rank, size));
        } else {
            self.choices.complaints.push(format!(
                "rank({rank}, {size}) is ignored: ranks count from 0 and are below the size"
            ));
        }
        self
    }

    /// Names the launch. Give all its ranks one name, to keep it apart from others in a folder.
    pub fn job(mut self, job: impl Into<String>) -> Self {
        self.choices.job = Some(job.into());
        self
    }

    /// Adds a backend. It is told of every state, however late it is added.
    pub fn backend(mut self, backend: impl Backend) -> Self {
        self.backends.push(Box::new(backend));
        self
    }

    /// Applies the choices.
    pub fn init(self) {
        apply(self.choices, self.backends);
    }
}

pub(crate) fn apply(choices: Choices, backends: Vec<Box<dyn Backend>>) {
    let subscribers = uncounted(|| backends.into_iter().filter_map(Subscriber::new).collect());
    request(|recorder| recorder.apply(choices, subscribers));
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("settings", &self.choices.settings).finish_non_exhaustive()
    }
}
