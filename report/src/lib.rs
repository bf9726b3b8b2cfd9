//! What the measurements of `timed-state` mean: findings, tables for a terminal, and JSON.
//!
//! This crate serves `timed-state` and its command, which pin it to one version. Only the items
//! that `timed-state` re-exports are a stable interface.

#![forbid(unsafe_code)]

mod account;
mod advice;
mod causes;
mod certainty;
pub mod code;
pub mod costly_states;
mod details;
mod efficiency;
mod finding;
mod findings;
pub mod json;
mod json_report;
mod layout;
pub mod metrics;
mod mpi_times;
mod notes;
mod outline;
mod pace;
mod ranks;
mod scheduling;
mod scopes;
mod table;
pub mod text;
mod times;
mod trend;
pub mod units;
mod view;
mod waiting;
mod words;
mod work;

pub use account::{Account, Share};
pub use advice::Advice;
pub use efficiency::Efficiency;
pub use finding::{Culprit, Finding, FindingKind};
pub use pace::Pace;
pub use scheduling::describe_thread;
pub use table::{COLUMNS, Row, Table};
pub use view::{Sort, View, ViewOptions, metrics_in_use};
pub use words::{Label, differences, explain, shortcomings};

use timed_state_profile::Summary;

/// The name of the time that lies in no state.
pub const UNTIMED: &str = "(untimed)";
/// The name of the time between `MPI_Init` and `MPI_Finalize` that lies in no MPI call.
pub const OUTSIDE_MPI: &str = "(outside MPI)";

/// The form of a report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A table of call paths. The report at exit folds the small ones, so that it fits one screen.
    #[default]
    Tree,
    /// A table of states, each summed over its call paths.
    Flat,
    /// One JSON object.
    Json,
    /// As `Tree`, with nothing folded.
    Full,
}

/// Renders `summary` whole, without colour.
#[must_use]
pub fn render(summary: &Summary, format: Format) -> String {
    View::new(summary, &ViewOptions::default()).render(format)
}

/// Whether the environment lets a terminal be given colours.
#[must_use]
pub fn color_allowed() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}
