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
    /// Those of the calls that went to a tally.
    pub(super) tallied: u64,
    /// The total of the other calls, and their self time.
    pub(super) time: Ticks,
    pub(super) own: Ticks,
    /// The longest timed call of the whole run.
    pub(super) longest: Ticks,
    /// Whether anything but time has been charged to the state, which a tally would leave to its caller.
    pub(super) has_amounts: bool,
    /// Whether a counted-only call has been open since the last check.
    pub(super) has_long_call: bool,
}

impl Used {
    pub(super) fn add(&mut self, more: Self) {
        *self = Self {
            calls: self.calls + more.calls,
            polls: self.polls + more.polls,
            tallied: self.tallied + more.tallied,
            time: self.time + more.time,
            own: self.own + more.own,
            longest: self.longest.max(more.longest),
            has_amounts: self.has_amounts || more.has_amounts,
            has_long_call: self.has_long_call || more.has_long_call,
        };
    }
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
            self.states.entry(state).or_default().add(used);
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
            let counts = thread.counts(path);
            let PathCounts { step: Step::State(state), entries, polls, tallied, .. } = counts
            else {
                continue;
            };
            let now = Used {
                calls: entries - polls + tallied,
                polls,
                tallied,
                time: look.totals[path.index()],
                own: look.own[path.index()],
                longest: counts.longest,
                has_amounts: counts.amounts.is_some_and(|amounts| !amounts.is_zero()),
                has_long_call: false,
            };
            let before = std::mem::replace(before, now);
            if now != before {
                load.states.entry(state).or_default().add(Used {
                    calls: now.calls - before.calls,
                    polls: now.polls - before.polls,
                    tallied: now.tallied - before.tallied,
                    time: now.time - before.time,
                    own: now.own - before.own,
                    ..now
                });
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
