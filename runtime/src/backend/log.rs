use std::sync::OnceLock;
use std::time::Duration;

use log::{Level, info, log_enabled};
use timed_state_report::text::printable;

use super::{Backend, emit_totals, speaks};
use crate::background::Worker;
use crate::{Snapshot, StateInfo};

const TARGET: &str = "timed_state";

/// Writes one record for each state, and at exit one for each entered state, to the `log` crate: at
/// level `Info`, with the target `timed_state`. Install the logger first.
#[derive(Clone, Debug, Default)]
pub struct Log {
    started: bool,
    /// The states that have been named since the last flush.
    late: Vec<StateInfo>,
}

/// Gives the logger the states that are named at run time.
fn late() -> &'static Worker<StateInfo> {
    static WORKER: OnceLock<Worker<StateInfo>> = OnceLock::new();
    WORKER.get_or_init(|| {
        Worker::new("ts-log", Duration::ZERO, |states| {
            states.iter().for_each(describe);
            Ok(())
        })
    })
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
            true if self.started => self.late.push(state.clone()),
            true => describe(state),
            false => {}
        }
    }

    /// A state can be defined while the logger formats a record, and so holds its lock. The logger
    /// then gets the description once it is free.
    fn flush(&mut self) {
        self.started = true;
        let is_due = !self.late.is_empty() && late().load() == 0;
        self.late.drain(..).for_each(|state| late().send_aside(state));
        if is_due {
            late().wait_for_load(0, Duration::from_millis(50));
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
