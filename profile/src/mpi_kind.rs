//! What the time of each MPI call can be spent on.

use crate::{MPI_GROUP, Role, StateInfo};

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
