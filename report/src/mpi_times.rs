//! The parts of the time in MPI.

use timed_state_profile::{MpiKind, Summary};

use crate::waiting::Wait;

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

    /// The same without the time of MPI-IO.
    pub(crate) fn share_of_messages(&self, part_ns: f64) -> f64 {
        Self { all_ns: self.all_ns - self.file_ns, ..*self }.share(part_ns)
    }
}

/// The time in MPI of the whole job, and below each state.
#[derive(Default)]
pub(crate) struct MpiTimes {
    pub(crate) job: MpiTime,
    pub(crate) by_state: Vec<MpiTime>,
}

impl MpiTimes {
    /// `kinds` are by state, and `waits` by path.
    pub(crate) fn of(summary: &Summary, kinds: &[Option<MpiKind>], waits: &[Wait]) -> Self {
        let (tree, clock) = (&summary.tree, &summary.origin.clock);
        let mut times = Self { by_state: vec![MpiTime::default(); kinds.len()], ..Self::default() };
        for (node, wait) in tree.nodes().iter().zip(waits) {
            let Some(kind) = kinds[node.state.index()].filter(|&kind| kind != MpiKind::SetUp)
            else {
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
