//! What we remember of a request until it completes.

use std::sync::Arc;

use timed_state::__companion::Receipt;
use timed_state_profile::trace::RequestId;

use crate::comms::Comm;
use crate::joining::{Joined, Plan};
use crate::message::Message;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Persistence {
    /// Not persistent: the request is gone once it completes.
    None,
    /// Persistent, and not started.
    Inactive,
    /// Persistent, and started.
    Active,
}

/// What a trace needs to know of a receive, beside its status.
#[derive(Clone)]
pub(crate) struct Posting {
    pub(crate) comm: Arc<Comm>,
    /// Where a matched probe has taken the message, its place among the rank's receives.
    pub(crate) order: Option<RequestId>,
}

#[derive(Clone)]
pub(crate) enum Work {
    /// `charged_to` has its bytes, to be taken back if it is cancelled.
    Send {
        message: Message,
        charged_to: Option<Receipt>,
    },
    /// `None` without a trace.
    Receive(Option<Posting>),
    /// A receive that is known from its arguments, and not from its status.
    Expected(Message),
    Read {
        file: Arc<str>,
    },
    /// `bytes` is what it moves on this rank.
    Collective {
        bytes: u64,
        joined: Option<Arc<Joined>>,
        /// What each `MPI_Start` begins, if it is persistent.
        plan: Option<Arc<Plan>>,
    },
}

#[derive(Clone)]
pub(crate) struct Pending {
    pub(crate) id: RequestId,
    pub(crate) persistence: Persistence,
    pub(crate) work: Work,
}
