//! What a scaling study needs of one rank.

use std::collections::BTreeMap;
use std::sync::Arc;

use timed_state_profile::{MpiKind, Occupancy, Profile, StateId, StateInfo, can_wait};

/// A state on one rank, in wall time.
#[derive(Clone, Copy, Default)]
pub(super) struct InState {
    pub(super) state: StateId,
    pub(super) self_ns: u64,
    pub(super) total_ns: u64,
    /// The self time of the mean thread among those that entered it.
    pub(super) mean_ns: u64,
    /// Whether only one thread at a time entered it, though the rank has several.
    pub(super) is_on_one_thread: bool,
    /// Whether its time may be waiting for other ranks or threads.
    pub(super) can_wait: bool,
}

pub(super) struct Rank {
    pub(super) number: u32,
    pub(super) infos: Arc<Vec<StateInfo>>,
    /// The states that it entered, without those that start and end MPI.
    pub(super) states: Vec<InState>,
    /// The time that starting and ending MPI took.
    pub(super) start_up_ns: u64,
    /// The time that recording took.
    pub(super) overhead_ns: u64,
    /// The rest of its wall time.
    pub(super) run_ns: u64,
    /// The part of that in no state.
    pub(super) untimed_ns: u64,
    /// The most threads that were at work at once.
    pub(super) threads: u64,
}

/// One state's threads. A thread that hands its work to a pool is not one of the pool's, so they are counted apart.
#[derive(Default)]
struct Shared {
    /// Its self time.
    own: Occupancy,
    /// Its time with all that it calls.
    below: Occupancy,
    /// Its self time on the threads that worked for its callers.
    helpers: Occupancy,
    /// The time in the states that it calls, on each kind of thread.
    callers_inner: Occupancy,
    helpers_inner: Occupancy,
    /// All threads that entered it, whether or not they lived at once.
    threads: u64,
    /// Of the thread that has most work: that work, and its time in this state.
    busiest: (u64, u64),
}

impl Shared {
    /// The self time without waiting for helpers. While they work in the states that it calls, a caller that
    /// joins them gains self time, though it does nothing.
    fn worked_ns(&self) -> u64 {
        let waited_ns = self.helpers_inner.wall_ns().saturating_sub(self.callers_inner.wall_ns());
        self.own.wall_ns().saturating_sub(waited_ns).max(self.helpers.wall_ns())
    }

    /// As between ranks, the thread that waits longest is a victim, so the one with most work stands for all.
    fn waited_ns(&self) -> u64 {
        self.busiest.1.saturating_mul(self.threads) / self.own.threads()
    }
}

impl Rank {
    pub(super) fn of(profile: &Profile) -> Self {
        let can_wait = |state: StateId| can_wait(&profile.states[state.index()]);
        let mut states = BTreeMap::<StateId, Shared>::new();
        let (mut timed, mut overhead) = (Occupancy::default(), Occupancy::default());
        for thread in &profile.threads {
            let below = thread.tree.inclusive(|node| node.value.own_ns());
            let mut sums = BTreeMap::<StateId, [u64; 3]>::new();
            for (node, below_ns) in thread.tree.nodes().iter().zip(below) {
                let more = [node.value.self_ns, node.value.helper_ns, below_ns];
                for (sum, more) in sums.entry(node.state).or_default().iter_mut().zip(more) {
                    *sum = sum.saturating_add(more);
                }
            }
            let work = thread.tree.nodes().iter().filter(|node| !can_wait(node.state));
            let work_ns =
                work.map(|node| node.value.own_ns()).fold(0, u64::saturating_add) / thread.count();
            for (state, [self_ns, helper_ns, below_ns]) in sums {
                let shared = states.entry(state).or_default();
                let own_ns = self_ns.saturating_add(helper_ns);
                shared.own.add(thread, own_ns);
                shared.threads = shared.threads.saturating_add(thread.count());
                shared.busiest = shared.busiest.max((work_ns, own_ns / thread.count()));
                shared.below.add(thread, below_ns);
                shared.helpers.add(thread, helper_ns);
                let inner =
                    if self_ns > 0 { &mut shared.callers_inner } else { &mut shared.helpers_inner };
                inner.add(thread, below_ns.saturating_sub(own_ns));
            }
            timed.add(thread, thread.tree.timed_ns().saturating_add(thread.overhead_ns));
            overhead.add(thread, thread.overhead_ns);
        }

        let threads = profile.threads_at_work();
        let in_state = |(state, shared): (StateId, Shared)| InState {
            state,
            can_wait: can_wait(state),
            self_ns: if can_wait(state) { shared.waited_ns() } else { shared.worked_ns() },
            mean_ns: shared.own.mean_ns(),
            is_on_one_thread: threads > 1 && shared.own.threads() == 1,
            total_ns: shared.below.wall_ns(),
        };
        let is_set_up =
            |own: &InState| MpiKind::of(&profile.states[own.state.index()]) == Some(MpiKind::SetUp);
        let (set_up, states): (Vec<_>, _) = states.into_iter().map(in_state).partition(is_set_up);
        let start_up_ns = set_up.iter().map(|own| own.self_ns).fold(0, u64::saturating_add);
        Self {
            number: profile.process.rank,
            infos: Arc::clone(&profile.states),
            states,
            start_up_ns,
            run_ns: profile.wall_ns.saturating_sub(start_up_ns).saturating_sub(overhead.wall_ns()),
            untimed_ns: profile.wall_ns.saturating_sub(timed.wall_ns()),
            overhead_ns: overhead.wall_ns(),
            threads,
        }
    }

    /// The same for a `part` of the run. The series sums the threads, so they are taken to have shared each state in
    /// that part as they did in the `whole` run.
    pub(super) fn of_part(whole: &Profile, part: &Profile) -> Self {
        // The part's one thread has the sums of all.
        let (mut rank, sums, part_sums) =
            (Self::of(whole), Self::of(&whole.part(0..u64::MAX)), Self::of(part));
        let share = |ns: u64, of_part: u64, of_whole: u64| {
            (u128::from(ns) * u128::from(of_part) / u128::from(of_whole.max(1)))
                .try_into()
                .unwrap_or(u64::MAX)
        };
        let by_state =
            |rank: &Self| BTreeMap::from_iter(rank.states.iter().map(|own| (own.state, *own)));
        let (in_whole, in_part) = (by_state(&sums), by_state(&part_sums));
        rank.states.retain_mut(|own| {
            let Some((whole, part)) = in_whole.get(&own.state).zip(in_part.get(&own.state)) else {
                return false;
            };
            own.self_ns = share(own.self_ns, part.self_ns, whole.self_ns);
            own.mean_ns = share(own.mean_ns, part.self_ns, whole.self_ns);
            own.total_ns = share(own.total_ns, part.total_ns, whole.total_ns);
            true
        });
        let (start_up_ns, overhead_ns) = (
            part_sums.start_up_ns,
            share(rank.overhead_ns, part_sums.overhead_ns, sums.overhead_ns),
        );
        Self {
            start_up_ns,
            overhead_ns,
            run_ns: part.wall_ns.saturating_sub(start_up_ns).saturating_sub(overhead_ns),
            untimed_ns: share(rank.untimed_ns, part.untimed_ns(), whole.untimed_ns()),
            ..rank
        }
    }
}
