use log::{Level, info, log_enabled};
use timed_state_profile::text::printable;

use super::{Backend, emit_totals, speaks};
use crate::{Snapshot, StateInfo};

const TARGET: &str = "timed_state";

/// Writes one record for each state, and at exit one for each entered state, to the `log` crate: at
/// level `Info`, with the target `timed_state`. Install the logger first.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Log;

impl Log {
    /// The backend. [`init`](crate::init) adds one.
    #[must_use]
    pub fn new() -> Self {
        Self
    }
}

fn enabled() -> bool {
    log_enabled!(target: TARGET, Level::Info) && speaks()
}

impl Backend for Log {
    fn describe(&mut self, state: &StateInfo) {
        if enabled() {
            let StateInfo {
                id, name, group, role, color, description, file, line, end_line, ..
            } = state;
            info!(target: TARGET, "state {id} {name:?}: group={group:?} role={role} color={color} at={}:{line}-{end_line} description={description:?}", printable(file));
        }
    }

    fn finish(&mut self, profile: &Snapshot) {
        if log::max_level() >= Level::Info && speaks() {
            emit_totals(profile, |state, totals| {
                info!(target: TARGET, "profile {:?}: group={:?} calls={} total={:?} self={:?}", state.name, state.group, totals.calls(), totals.total(), totals.self_time());
            });
        }
    }
}
