//! How much of a rank's time lies in MPI.

use std::ops::Range;

use crate::{Profile, StateInfo, ThreadStatus};

/// The group of the states that stand for MPI calls.
pub const MPI_GROUP: &str = "MPI";

impl StateInfo {
    /// Whether it is a call that starts or ends MPI, whose time is no part of the parallel run.
    #[doc(hidden)]
    #[must_use]
    pub fn is_mpi_set_up(&self) -> bool {
        self.group == MPI_GROUP
            && matches!(&*self.name, "MPI_Init" | "MPI_Init_thread" | "MPI_Finalize")
    }
}

/// `None` if no MPI call was timed. Where several threads call MPI, the one that spends most time in
/// it stands for the rank, and ended threads that followed each other count as one.
pub(crate) fn of(profile: &Profile) -> Option<u64> {
    let (mut longest, mut ended_ns, mut lives) = (None, 0_u64, Vec::new());
    for thread in &profile.threads {
        let nodes = thread
            .tree
            .nodes()
            .iter()
            .map(|node| (&profile.states[node.state.index()], node.value.self_ns));
        let calls = nodes.filter(|(state, _)| state.group == MPI_GROUP);
        let own = calls
            .map(|(state, ns)| if state.is_mpi_set_up() { 0 } else { ns })
            .reduce(u64::saturating_add);
        longest = longest.max(own.map(|ns| ns / thread.count()));
        if let Some(own @ 1..) = own
            && thread.status != ThreadStatus::Live
        {
            ended_ns = ended_ns.saturating_add(own);
            if thread.status == ThreadStatus::Ended {
                lives.push(thread.started_ns..thread.started_ns.saturating_add(thread.span_ns));
            }
        }
    }
    // Folded threads are taken to have overlapped as those that are listed did.
    longest.max(at_once(lives).map(|threads| (ended_ns as f64 / threads) as u64))
}

/// How many of `lives` go on at once on average, while any does.
fn at_once(mut lives: Vec<Range<u64>>) -> Option<f64> {
    lives.sort_by_key(|life| life.start);
    let (mut sum, mut covered, mut until) = (0.0, 0, 0);
    for life in lives {
        sum += (life.end - life.start) as f64;
        covered += life.end.saturating_sub(life.start.max(until));
        until = until.max(life.end);
    }
    (covered > 0).then(|| sum / covered as f64)
}
