//! What a thread has done since the budget last looked.

use std::collections::HashMap;

use timed_state_profile::StateId;

use super::paths::{ADOPTED, FOLDED};
use super::replay::Recorder;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Used {
    pub(crate) calls: u64,
    pub(crate) timed: u64,
    /// Measured in the timed calls.
    pub(crate) ticks: u64,
    /// Whether a call is open now.
    pub(crate) open: bool,
}

#[derive(Default)]
pub(crate) struct Load {
    pub(crate) states: HashMap<StateId, Used>,
}

impl Recorder {
    /// Adds what is new since the last call.
    pub(crate) fn take_load(&mut self, load: &mut Load) {
        self.taken.resize(self.paths.all.len(), Used::default());
        for (path, before) in self.paths.all.iter().zip(&mut self.taken).skip(1) {
            let now = Used {
                calls: path.calls,
                timed: path.work().timed,
                ticks: path.total.max(0) as u64,
                open: path.open_at != 0,
            };
            if (now.calls != before.calls || now.open)
                && path.state != ADOPTED
                && path.state != FOLDED
            {
                let sum = load.states.entry(path.state).or_default();
                sum.calls += now.calls.saturating_sub(before.calls);
                sum.timed += now.timed.saturating_sub(before.timed);
                sum.ticks += now.ticks.saturating_sub(before.ticks);
                sum.open |= now.open;
                *before = now;
            }
        }
    }
}
