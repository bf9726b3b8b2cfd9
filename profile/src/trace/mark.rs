//! What a trace says about communication. All ranks are world ranks.

/// Names a communicator alike on all its members.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CommId(pub u64);

/// Names a non-blocking operation within its rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RequestId(pub u64);

/// A communicator's members.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Communicator {
    /// Its name in marks.
    pub id: CommId,
    /// The members, by their rank in it. For an intercommunicator, one group and then the other.
    pub members: Vec<u32>,
    /// The size of the first group; for an intracommunicator, of all.
    pub first_group: u32,
}

/// What MPI matches a message by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Envelope {
    /// The other rank.
    pub peer: u32,
    /// The communicator.
    pub comm: CommId,
    /// The tag.
    pub tag: u32,
}

/// The kind of a collective.
#[allow(missing_docs, reason = "each is the MPI call of that name")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Operation {
    #[default]
    Barrier,
    Bcast,
    Gather,
    Gatherv,
    Scatter,
    Scatterv,
    Allgather,
    Allgatherv,
    Alltoall,
    Alltoallv,
    Alltoallw,
    Allreduce,
    Reduce,
    ReduceScatter,
    Scan,
    Exscan,
    ReduceScatterBlock,
    /// Any call that makes a communicator.
    NewCommunicator,
    /// Any neighbourhood collective.
    Neighbours,
}

impl Operation {
    /// Every kind, in the order that files store them.
    pub const ALL: [Operation; 19] = {
        use Operation::*;
        [
            Barrier,
            Bcast,
            Gather,
            Gatherv,
            Scatter,
            Scatterv,
            Allgather,
            Allgatherv,
            Alltoall,
            Alltoallv,
            Alltoallw,
            Allreduce,
            Reduce,
            ReduceScatter,
            Scan,
            Exscan,
            ReduceScatterBlock,
            NewCommunicator,
            Neighbours,
        ]
    };
}

/// One rank's part in a collective.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Collective {
    /// Its kind.
    pub operation: Operation,
    /// The communicator.
    pub comm: CommId,
    /// How many collectives on that communicator came before, which is the same on all members.
    pub number: u64,
    /// The root, if there is one and this rank knows it.
    pub root: Option<u32>,
    /// Bytes that this rank contributed.
    pub sent: u64,
    /// Bytes that it got.
    pub received: u64,
}

/// A step of communication, inside the MPI call that took it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// A message was sent. Its time is that of the event before it: the call's entry.
    Send {
        /// To whom.
        envelope: Envelope,
        /// Its size.
        bytes: u64,
        /// For a non-blocking send.
        request: Option<RequestId>,
    },
    /// A message was received.
    Receive {
        /// From whom.
        envelope: Envelope,
        /// Its size.
        bytes: u64,
        /// For a non-blocking receive.
        request: Option<RequestId>,
        /// Grows with the time at which the receive was posted. Those of one envelope match its
        /// messages in that order, whatever the order in which they complete.
        order: u64,
    },
    /// A blocking probe found the next message with this envelope.
    Probe(Envelope),
    /// A non-blocking receive was posted.
    Posted(RequestId),
    /// A non-blocking send completed.
    Sent(RequestId),
    /// A non-blocking send or receive was cancelled.
    Cancelled(RequestId),
    /// This rank joined a collective. Its time is that of the event before it: the call's entry.
    Join(Collective),
    /// The collective completed on this rank: in the same call, unless it is non-blocking.
    Complete(Collective),
    /// The neighbourhood collective that completes next needed data from this rank.
    Source(u32),
}
