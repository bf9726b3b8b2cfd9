//! What a thread has done since the budget's last check.

use timed_state_core::clock::Ticks;
use timed_state_core::mix::Map;
use timed_state_core::recorder::Step;
use timed_state_core::recorder::running::{LiveThread, PathCounts};
use timed_state_core::recorder::thread_list::RecordedThread;
use timed_state_core::times::PathIndex;
use timed_state_profile::StateId;

/// One state's part of a [`Load`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Used {
    /// Calls that a sampling period applies to.
    pub(super) calls: u64,
    /// Further timings, which no sampling can save: the polls of futures.
    pub(super) polls: u64,
    /// Whether a counted-only call has been open since the last check.
    pub(super) has_long_call: bool,
}

#[derive(Default)]
pub(super) struct Load {
    pub(super) states: Map<StateId, Used>,
    /// All that recording took.
    pub(super) overhead: Ticks,
}

impl Load {
    /// What `thread` has done since the last call. `None` if it has ended.
    pub(super) fn take(thread: &RecordedThread) -> Option<Self> {
        thread.inspect(|live, memos| memos.get::<Baseline>().take(live))
    }

    pub(super) fn add(&mut self, other: Load) {
        self.overhead += other.overhead;
        for (state, used) in other.states {
            let sum = self.states.entry(state).or_default();
            (sum.calls, sum.polls) = (sum.calls + used.calls, sum.polls + used.polls);
        }
    }
}

/// The thread's running sums at the last check.
#[derive(Default)]
struct Baseline {
    /// By path.
    paths: Vec<Used>,
    overhead: Ticks,
}

impl Baseline {
    fn take(&mut self, mut thread: LiveThread<'_>) -> Load {
        let look = thread.look();
        let overhead = look.overhead - std::mem::replace(&mut self.overhead, look.overhead);
        let mut load = Load { overhead, ..Load::default() };
        self.paths.resize(thread.paths(), Used::default());
        for (path, before) in (0..).map(PathIndex).zip(&mut self.paths) {
            let PathCounts { step: Step::State(state), entries, polls, .. } = thread.counts(path)
            else {
                continue;
            };
            let now = Used { calls: entries - polls, polls, has_long_call: false };
            let before = std::mem::replace(before, now);
            if now != before {
                let sum = load.states.entry(state).or_default();
                sum.calls += now.calls - before.calls;
                sum.polls += now.polls - before.polls;
            }
        }
        for path in look.long_calls {
            if let Step::State(state) = thread.counts(path).step {
                load.states.entry(state).or_default().has_long_call = true;
            }
        }
        load
    }
}
