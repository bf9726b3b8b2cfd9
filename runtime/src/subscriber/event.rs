use std::time::Duration;

/// One step of a thread's timeline; see [`Backend::events`](crate::Backend::events).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// Since recording began in this process.
    pub time: Duration,
    /// What happened.
    pub kind: EventKind,
}

/// What an [`Event`] says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventKind {
    /// A call began, or a future's poll.
    #[non_exhaustive]
    Enter {
        /// The state's [`id`](crate::StateInfo::id).
        state: u32,
    },
    /// The innermost call ended.
    #[non_exhaustive]
    Exit {
        /// The state's [`id`](crate::StateInfo::id).
        state: u32,
    },
    /// An MPI message was sent.
    #[non_exhaustive]
    Send {
        /// The receiver's world rank.
        peer: u32,
        /// The tag.
        tag: u32,
        /// The size.
        bytes: u64,
    },
    /// An MPI message was received.
    #[non_exhaustive]
    Receive {
        /// The sender's world rank.
        peer: u32,
        /// The tag.
        tag: u32,
        /// The size.
        bytes: u64,
    },
    /// An MPI collective completed.
    #[non_exhaustive]
    Collective {
        /// Bytes that this rank contributed.
        sent: u64,
        /// Bytes that it got.
        received: u64,
    },
}
