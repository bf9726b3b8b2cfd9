//! The efficiencies of the POP project, and where the rest of an MPI job's time goes.
//!
//! U is a rank's time outside MPI, T the run time, and I the run time on a network that costs nothing:
//!
//! ```text
//! 0 ------------- mean U ------------- max U ------------- I ------------- T
//!                       load balance        serialisation       transfer
//! ```

use timed_state_profile::{MpiKind, RankSpread, StateId};

use crate::View;

/// Each factor is 1 at best, and their product is the share of the time that is spent outside MPI.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Efficiency {
    /// The share of all ranks' time that lies in MPI calls.
    pub mpi_share: f64,
    /// The mean time outside MPI, divided by the longest.
    pub load_balance: f64,
    /// The longest time outside MPI, divided by the run time on an ideal network.
    pub serialisation: f64,
    /// That run time, divided by the real one.
    pub transfer: f64,
}

impl Efficiency {
    /// `waiting` is the share of the time in MPI that an ideal network would not save.
    fn new(whole: &RankSpread, useful: &RankSpread, ranks: u64, waiting: f64) -> Option<Self> {
        let mpi_ns = whole.sum_ns.saturating_sub(useful.sum_ns) as f64;
        let (run_ns, busiest_ns) = (whole.max_ns as f64, useful.max_ns as f64);
        let ideal_ns = (run_ns - mpi_ns * (1.0 - waiting) / ranks as f64).max(busiest_ns);
        (whole.sum_ns > 0).then(|| Self {
            mpi_share: (1.0 - useful.sum_ns as f64 / whole.sum_ns as f64).max(0.0),
            load_balance: 1.0 / useful.imbalance(ranks),
            serialisation: if ideal_ns > 0.0 { busiest_ns / ideal_ns } else { 1.0 },
            transfer: ideal_ns / run_ns,
        })
    }

    /// The longest time outside MPI, divided by the run time.
    #[must_use]
    pub fn communication(&self) -> f64 {
        self.serialisation * self.transfer
    }
}

/// Some time in MPI, summed over threads and ranks, and its parts.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MpiTime {
    pub(crate) all_ns: f64,
    pub(crate) least_wait_ns: f64,
    pub(crate) most_wait_ns: f64,
    pub(crate) file_ns: f64,
}

impl MpiTime {
    fn add(&mut self, other: Self) {
        self.all_ns += other.all_ns;
        self.least_wait_ns += other.least_wait_ns;
        self.most_wait_ns += other.most_wait_ns;
        self.file_ns += other.file_ns;
    }

    pub(crate) fn share(&self, part_ns: f64) -> f64 {
        if self.all_ns > 0.0 { part_ns / self.all_ns } else { 0.0 }
    }
}

/// The time in MPI of the whole job, and below each state.
#[derive(Default)]
pub(crate) struct MpiTimes {
    pub(crate) job: MpiTime,
    by_state: Vec<MpiTime>,
}

impl MpiTimes {
    pub(crate) fn of(view: &View<'_>) -> Self {
        let (tree, clock) = (&view.summary.tree, &view.summary.origin.clock);
        let mut times =
            Self { by_state: vec![MpiTime::default(); view.states.len()], ..Self::default() };
        for (node, wait) in tree.nodes().iter().zip(&view.waits) {
            let Some(kind) = view.kind(node.state).filter(|&kind| kind != MpiKind::SetUp) else {
                continue;
            };
            let all_ns = node.value.stats.self_ns as f64;
            let own = MpiTime {
                all_ns,
                least_wait_ns: wait.least_ns as f64,
                most_wait_ns: wait.most_ns as f64,
                file_ns: if kind == MpiKind::File { all_ns } else { 0.0 },
            };
            times.job.add(own);
            for above in node.parent.into_iter().flat_map(|parent| tree.upward(parent)) {
                times.by_state[tree.nodes()[above.index()].state.index()].add(own);
            }
            if kind == MpiKind::Poll {
                // What recording adds to polls is waiting, since they would have gone on as long without it.
                let ns = clock.cost_ns(&node.value.stats) as f64;
                times.job.add(MpiTime {
                    all_ns: ns,
                    least_wait_ns: ns,
                    most_wait_ns: ns,
                    file_ns: 0.0,
                });
            }
        }
        times
    }
}

impl View<'_> {
    /// How well the job used its ranks between `MPI_Init` and `MPI_Finalize`, if MPI calls were timed.
    #[must_use]
    pub fn efficiency(&self) -> Option<Efficiency> {
        let view = self.whole();
        let (summary, time) = (view.summary, view.mpi_times().job);
        Efficiency::new(
            &summary.parallel,
            &summary.useful,
            summary.useful.ranks.into(),
            time.share(time.most_wait_ns),
        )
    }

    /// The same within one of the program's states, in an MPI job of several ranks.
    #[must_use]
    pub(crate) fn efficiency_of(&self, state: StateId) -> Option<Efficiency> {
        if self.summary.useful.ranks < 2 || self.kind(state).is_some() || self.options.of_groups {
            return None;
        }
        let time = self.mpi_times().by_state[state.index()];
        Efficiency::new(
            &self.states[state.index()].ranks,
            &self.summary.balance.states[state.index()].outside_mpi,
            self.summary.ranks.len(),
            time.share(time.most_wait_ns),
        )
    }
}
