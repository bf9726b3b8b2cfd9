//! Giving the other threads' time to the states that waited for it.
//!
//! The phases say how much CPU time the others took for each call path. What they have not recorded below that path
//! themselves is in no state on their own threads, or on threads that have no figures at all. It becomes the path's
//! time as a helper, as if they had adopted the path.

use timed_state_core::recorder::thread_list::ThreadList;
use timed_state_core::recorder::{Reader, pool};
use timed_state_profile::{
    Crew, MetricId, SortedMap, StateId, StateInfo, Thread, ThreadStatus, Tree,
};

use crate::shared;

/// Less help than this share of a path's time, or than this time, is the noise of threads that only wake now and then.
const LEAST_SHARE: f64 = 0.05;
const LEAST_NS: f64 = 1e6;

/// Its times are in ticks.
#[derive(Default)]
pub(crate) struct Help {
    /// What each path has yet to get, as a share of all that is to be given.
    paths: Vec<(Vec<StateId>, f64)>,
    /// What each thread has to give, by its number.
    threads: SortedMap<u32, f64>,
    /// How many threads without states there are.
    pool: u64,
}

/// One path's times, in nanoseconds.
#[derive(Clone, Copy, Default)]
struct Sums {
    wall: u64,
    helped: u64,
    recorded: u64,
}

impl Help {
    pub(super) fn of(crew: &Crew, threads: &ThreadList, ns_per_tick: f64) -> Self {
        let is_helped =
            |wall: u64, helped: u64| helped as f64 > (LEAST_SHARE * wall as f64).max(LEAST_NS);
        let mut in_states = crew.phases.iter().filter(|(states, _)| !states.is_empty());
        if !in_states.any(|(_, phase)| is_helped(phase.wall_ns, phase.helped_ns)) {
            return Self::default();
        }
        let infos = shared::locked(|shared| shared.registry.shared_states()).unwrap_or_default();
        let mut tree = Tree::<Sums>::default();
        for (states, phase) in &crew.phases {
            let path = states.iter().fold(None, |parent, &state| Some(tree.child(parent, state)));
            let is_helped = states
                .last()
                .and_then(|it| infos.get(it.index()))
                .is_some_and(StateInfo::can_be_helped);
            let helped = if is_helped { phase.helped_ns } else { 0 };
            path.into_iter()
                .for_each(|path| tree[path] = Sums { wall: phase.wall_ns, helped, recorded: 0 });
        }

        let (mut spare, ns) = (SortedMap::new(), |ticks: u64| (ticks as f64 * ns_per_tick) as u64);
        let lead = pool::outlook()
            .lead
            .and_then(|lead| threads.live().iter().find(|it| it.task() == lead.task));
        let lead = lead.map(|thread| thread.number());
        threads.read_out(Reader::Checkpoint, &mut |thread| {
            for (path, node) in
                tree.graft(&thread.tree, |it| it).into_iter().zip(thread.tree.nodes())
            {
                tree[path].recorded += ns(node.value.own_ns());
            }
            let known = ns(thread.tree.timed_ns() + thread.overhead_ns);
            let ran = thread.counters.narrow(MetricId::CPU_TIME).min(ns(thread.span_ns));
            if Some(thread.number) != lead {
                spare.insert(thread.number, ran.saturating_sub(known) as f64);
            }
        });
        let of_pool = Some(crew.others_cpu_ns as f64).filter(|&ns| {
            ns > LEAST_SHARE * crew.phases.values().map(|it| it.helped_ns as f64).sum::<f64>()
        });
        spare.extend(of_pool.map(|ns| (Thread::POOL, ns)));

        // Each path lacks what its calls and their helpers took, less what all threads have recorded there and below.
        let took = tree.inclusive(|node| node.value.wall + node.value.helped);
        let recorded = tree.inclusive(|node| node.value.recorded);
        let below: Vec<u64> =
            took.iter().zip(recorded).map(|(took, it)| took.saturating_sub(it)).collect();
        let mut own = below.clone();
        for (node, below) in tree.nodes().iter().zip(below) {
            node.parent
                .inspect(|parent| own[parent.index()] = own[parent.index()].saturating_sub(below));
        }
        let lacking = (0..).map(timed_state_profile::PathId).zip(own).filter_map(|(path, own)| {
            let own = own.min(tree[path].helped);
            is_helped(tree[path].wall, own).then(|| (tree.states_to(path), own as f64))
        });
        let mut paths: Vec<_> = lacking.collect();
        let (wanted, given) =
            (paths.iter().map(|it| it.1).sum::<f64>(), spare.values().sum::<f64>());
        paths.iter_mut().for_each(|(_, ns)| *ns /= wanted);
        spare.values_mut().for_each(|ns| *ns *= (wanted / given.max(1.0)).min(1.0) / ns_per_tick);
        spare.retain(|_, ticks| *ticks > 0.0);
        let busiest = crew.others.iter().map(|it| it.cpu_ns).max().unwrap_or(0) as f64;
        let pool =
            crew.others.iter().filter(|it| it.cpu_ns as f64 >= LEAST_SHARE * busiest).count();
        Self { paths, threads: spare, pool: pool as u64 }
    }

    pub(crate) fn apply(&self, thread: &mut Thread) {
        let Some(ticks) = self.threads.get(&thread.number) else { return };
        for (states, share) in &self.paths {
            thread.help(states, (ticks * share) as u64);
        }
    }

    /// The entry for the threads without states, before [`Self::apply`], if they have helped.
    pub(crate) fn pool(&self) -> Option<Thread> {
        let span_ns = *self.threads.get(&Thread::POOL)? as u64;
        let status = ThreadStatus::Folded(self.pool.max(1));
        Some(Thread { number: Thread::POOL, status, span_ns, ..Thread::default() })
    }
}
