use super::{Backend, emit_totals, speaks};
use crate::{Snapshot, StateInfo};

/// Emits one event for each state, and at exit one for each entered state, to `tracing`: at level
/// `INFO`, with the target `timed_state`. Set the global subscriber first. Needs the feature `tracing`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Tracing;

impl Tracing {
    /// The backend.
    #[must_use]
    pub fn new() -> Self {
        Self
    }
}

impl Backend for Tracing {
    fn describe(&mut self, state: &StateInfo) {
        if speaks() {
            tracing::info!(
                target: "timed_state",
                id = state.id,
                name = state.name.as_str(),
                group = state.group.as_str(),
                role = state.role.name(),
                color = %state.color,
                description = state.description.as_str(),
                file = state.file.as_str(),
                line = state.line,
                end_line = state.end_line,
                "state",
            );
        }
    }

    fn finish(&mut self, profile: &Snapshot) {
        if speaks() {
            emit_totals(profile, |state, totals| {
                tracing::info!(
                    target: "timed_state",
                    name = state.name.as_str(),
                    group = state.group.as_str(),
                    calls = totals.calls(),
                    total_ns = totals.total().as_nanos() as u64,
                    self_ns = totals.self_time().as_nanos() as u64,
                    "profile",
                );
            });
        }
    }
}
