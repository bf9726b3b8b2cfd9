use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use log::{Level, info, log_enabled};
use timed_state_report::text::printable;

use super::{Backend, emit_totals, run_aside, speaks};
use crate::{Snapshot, StateInfo};

const TARGET: &str = "timed_state";

/// Writes one record for each state, and at exit one for each entered state, to the `log` crate: at
/// level `Info`, with the target `timed_state`. Install the logger first.
#[derive(Clone, Debug, Default)]
pub struct Log {
    started: bool,
}

/// States named at run time that the logger has yet to get, and whether a thread is giving them to it.
struct Late {
    states: Vec<StateInfo>,
    delivering: bool,
}

fn late() -> MutexGuard<'static, Late> {
    static LATE: Mutex<Late> = Mutex::new(Late { states: Vec::new(), delivering: false });
    LATE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn deliver() {
    let take = || {
        let mut late = late();
        late.delivering = !late.states.is_empty();
        Some(std::mem::take(&mut late.states)).filter(|_| late.delivering)
    };
    std::iter::from_fn(take).flatten().for_each(|state| describe(&state));
}

impl Log {
    /// The backend. [`init`](crate::init) adds one.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }
}

fn enabled() -> bool {
    log_enabled!(target: TARGET, Level::Info) && speaks()
}

fn describe(state: &StateInfo) {
    let StateInfo { id, name, group, role, color, description, file, line, end_line, .. } = state;
    info!(target: TARGET, "state {id} {name:?}: group={group:?} role={role} color={color} at={}:{line}-{end_line} description={description:?}", printable(file));
}

impl Backend for Log {
    fn describe(&mut self, state: &StateInfo) {
        match enabled() {
            true if self.started => late().states.push(state.clone()),
            true => describe(state),
            false => {}
        }
    }

    /// A state can be defined while the logger formats a record, and so holds its lock. The logger
    /// then gets the description once it is free.
    fn flush(&mut self) {
        self.started = true;
        let mut late = late();
        if !late.states.is_empty() && !std::mem::replace(&mut late.delivering, true) {
            drop(late);
            run_aside(Duration::from_millis(50), deliver);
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
