//! One reason why a run took as long as it did.

use timed_state_profile::{PathId, StateId};

/// What a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FindingKind {
    /// Ranks are missing, or did not finish.
    Incomplete,
    /// Threads waited for cores.
    Descheduled,
    /// Recording took a large part of the time.
    Overhead,
    /// The same ranks are always late, or threads wait for each other.
    LoadImbalance,
    /// Threads or ranks are idle while one runs serial code.
    Serial,
    /// The late rank changes.
    Waiting,
    /// Moving data between ranks.
    Transfer,
    /// Reading and writing files.
    FileIo,
    /// Something gets slower or less even as the run goes on.
    Growing,
    /// A state with much self time.
    HotSpot,
    /// Much time in no state.
    Untimed,
}

impl FindingKind {
    /// Whether it makes the report's other figures doubtful.
    #[must_use]
    pub fn distorts(self) -> bool {
        matches!(self, Self::Incomplete | Self::Descheduled | Self::Overhead)
    }

    /// Its name in the JSON report.
    #[must_use]
    pub fn key(self) -> &'static str {
        match self {
            Self::Incomplete => "incomplete",
            Self::Descheduled => "descheduled",
            Self::Overhead => "overhead",
            Self::LoadImbalance => "load_imbalance",
            Self::Serial => "serial",
            Self::Waiting => "waiting",
            Self::Transfer => "transfer",
            Self::FileIo => "file_io",
            Self::Growing => "growing",
            Self::HotSpot => "hot_spot",
            Self::Untimed => "untimed",
        }
    }
}

/// What a finding names as its cause.
#[derive(Clone, Debug)]
pub struct Culprit {
    /// `None` for time in no state.
    pub id: Option<StateId>,
    /// The state's name.
    pub name: String,
    /// How the finding's text calls it.
    pub label: String,
}

/// One reason why the run took as long as it did.
#[derive(Clone, Debug)]
pub struct Finding {
    /// What it is about.
    pub kind: FindingKind,
    /// How much of the run it accounts for, from 0 to 1.
    pub share: f64,
    /// The most wall time that mending it would save.
    pub saving_ns: u64,
    /// What was found, in whole sentences.
    pub text: String,
    /// What to try.
    pub advice: String,
    /// A setting that the advice refers to. It is for pasting, so it must stay one line.
    pub setting: Option<String>,
    /// The state that caused it.
    pub state: Option<Culprit>,
    /// The function to look at, where stack samples tell.
    pub function: Option<String>,
    /// The MPI call path in which the time is lost.
    pub call: Option<PathId>,
    /// The ranks that caused it, the worst first.
    pub ranks: Vec<u32>,
}
