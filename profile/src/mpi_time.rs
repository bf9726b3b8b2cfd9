//! How much of a rank's time lies in MPI.

use std::ops::Range;

use crate::{Node, Profile, Role, StateInfo, Stats, ThreadStatus};

/// The group of the states that stand for MPI calls.
pub const MPI_GROUP: &str = "MPI";

/// What an MPI call's time can be spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MpiKind {
    /// Starting or ending MPI, which is no part of the parallel run.
    SetUp,
    /// Completing messages, which may have to wait for the other side.
    Message,
    /// Asking whether something has happened yet.
    Poll,
    /// A call that other ranks have to join.
    Collective,
    /// MPI-IO.
    File,
    /// A call that needs no other rank.
    Local,
}

impl MpiKind {
    /// `None` for a state of the program's own.
    #[must_use]
    pub fn of(state: &StateInfo) -> Option<Self> {
        use Role::{AllToAll, AllToOne, Barrier, Collective, OneToAll};
        if state.group != MPI_GROUP {
            return None;
        }
        let name = state.name.strip_prefix("MPI_").unwrap_or(&state.name);
        Some(match name.strip_suffix("_c").unwrap_or(name) {
            "Init" | "Init_thread" | "Session_init" | "Finalize" => Self::SetUp,
            "Send" | "Ssend" | "Rsend" | "Recv" | "Mrecv" | "Probe" | "Mprobe" => Self::Message,
            "Sendrecv" | "Sendrecv_replace" => Self::Message,
            "Wait" | "Waitall" | "Waitany" | "Waitsome" => Self::Message,
            "Test" | "Testall" | "Testany" | "Testsome" | "Iprobe" | "Improbe" => Self::Poll,
            "Request_get_status" | "Parrived" | "Win_test" => Self::Poll,
            "Comm_dup" | "Comm_dup_with_info" | "Comm_split" | "Comm_split_type" => {
                Self::Collective
            }
            "Comm_create" | "Comm_create_group" | "Cart_create" | "Cart_sub" => Self::Collective,
            "Graph_create" | "Dist_graph_create" | "Dist_graph_create_adjacent" => Self::Collective,
            "Intercomm_create" | "Intercomm_merge" | "Comm_disconnect" => Self::Collective,
            "Win_start" | "Win_complete" | "Win_wait" | "Win_lock" | "Win_lock_all" => {
                Self::Collective
            }
            _ if state.role == Role::FileIo => Self::File,
            // A non-blocking collective only begins here.
            name if name.starts_with('I') => Self::Local,
            _ if matches!(state.role, Barrier | OneToAll | AllToOne | AllToAll | Collective) => {
                Self::Collective
            }
            _ => Self::Local,
        })
    }

    /// Whether some of its time may be waiting for another rank.
    #[must_use]
    pub fn can_wait(self) -> bool {
        matches!(self, Self::Message | Self::Poll | Self::Collective)
    }
}

/// Whether time in a state, of MPI or of the program, may be waiting for other ranks or threads.
#[must_use]
pub fn can_wait(info: &StateInfo) -> bool {
    use Role::{AllToAll, AllToOne, Barrier, Collective, OneToAll, PointToPoint};
    match MpiKind::of(info) {
        Some(kind) => kind.can_wait(),
        None => matches!(
            info.role,
            PointToPoint | Barrier | OneToAll | AllToOne | AllToAll | Collective
        ),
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
    lives.sort_by_key(|life| life.start);
    let (mut sum, mut covered, mut until) = (0.0, 0, 0);
    for life in lives {
        sum += (life.end - life.start) as f64;
        covered += life.end.saturating_sub(life.start.max(until));
        until = until.max(life.end);
    }
    (covered > 0).then(|| sum / covered as f64)
}
