//! What a scaling study needs of one rank.

use std::collections::BTreeMap;
use std::sync::Arc;

use timed_state_profile::{MpiKind, Occupancy, Profile, StateId, StateInfo, can_wait};

/// A state on one rank, in wall time.
#[derive(Clone, Copy)]
pub(super) struct InState {
    pub(super) state: StateId,
    pub(super) self_ns: u64,
    pub(super) total_ns: u64,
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
    /// The most threads that shared the work of any one state.
    pub(super) threads: u64,
}

/// One state's threads. A thread that hands its work to a pool is not one of the pool's, so they are counted apart.
#[derive(Default)]
struct Shared {
    own: Occupancy,
    below: Occupancy,
    callers: Occupancy,
    helpers: Occupancy,
    threads: u64,
    /// The work of the thread that has most, and its time here.
    busiest: (u64, u64),
}

impl Shared {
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
                for (kind, ns) in [(&mut shared.callers, self_ns), (&mut shared.helpers, helper_ns)]
                {
                    if ns > 0 {
                        kind.add(thread, ns);
                    }
                }
            }
            timed.add(thread, thread.tree.timed_ns().saturating_add(thread.overhead_ns));
            overhead.add(thread, thread.overhead_ns);
        }

        let sharing = states.values().flat_map(|shared| [&shared.callers, &shared.helpers]);
        let threads = sharing.map(Occupancy::threads).max().unwrap_or(1);
        let in_state = |(state, shared): (StateId, Shared)| InState {
            state,
            can_wait: can_wait(state),
            self_ns: if can_wait(state) { shared.waited_ns() } else { shared.own.wall_ns() },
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
}
