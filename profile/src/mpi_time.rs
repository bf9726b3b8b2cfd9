//! How much of a rank's time lies in MPI.

use std::ops::Range;

use crate::{Arrange, MpiKind, Node, Profile, Stats, ThreadStatus};

impl Profile {
    /// The time between `MPI_Init` and `MPI_Finalize` that lies outside MPI, if MPI calls were timed.
    #[must_use]
    pub fn useful_ns(&self) -> Option<u64> {
        let mpi_ns = of(self).filter(|_| self.parallel_ns > 0)?;
        Some(self.parallel_ns.saturating_sub(mpi_ns))
    }
}

/// The time that a path of `profile` spent in MPI, between its start and its end. What recording adds to a poll
/// counts too, because the rank would have polled all the more without it.
pub(crate) fn of_path(profile: &Profile, node: &Node<Stats>) -> Option<u64> {
    Some(match MpiKind::of(&profile.states[node.state.index()])? {
        MpiKind::SetUp => 0,
        MpiKind::Poll => node.value.self_ns.saturating_add(profile.clock.cost_ns(&node.value)),
        _ => node.value.self_ns,
    })
}

/// `None` if no MPI call was timed. Where several threads call MPI, the one that spends most time in
/// it stands for the rank, and ended threads that followed each other count as one.
pub(crate) fn of(profile: &Profile) -> Option<u64> {
    let (mut longest, mut ended_ns, mut lives) = (None, 0_u64, Vec::new());
    for thread in &profile.threads {
        let calls = thread.tree.nodes().iter().filter_map(|node| of_path(profile, node));
        let own = calls.reduce(u64::saturating_add);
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
    lives.arrange_by_key(|life| life.start);
    let (mut sum, mut covered, mut until) = (0.0, 0, 0);
    for life in lives {
        sum += (life.end - life.start) as f64;
        covered += life.end.saturating_sub(life.start.max(until));
        until = until.max(life.end);
    }
    (covered > 0).then(|| sum / covered as f64)
}
