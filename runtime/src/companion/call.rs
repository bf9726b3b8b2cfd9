use timed_state_profile::FileIo;

use crate::caller::Caller;
use crate::heap::Uncounted;
use crate::recorder::local;
use crate::recorder::notes::{Moved, Receipt};
use crate::state::guard::Scope;
use crate::{State, copies, shared};

/// A call of a wrapped library, until this drops. The wrapper's own allocations are charged to no state.
pub struct LibraryCall {
    scope: Scope,
    _uncounted: Uncounted,
}

impl LibraryCall {
    /// With a `caller`, the call is also counted for the place that made it.
    #[inline(always)]
    pub fn enter(state: State, caller: Option<Caller>) -> Self {
        let scope = match caller {
            Some(caller) => Scope::enter_from(state, caller),
            None => Scope::enter(state),
        };
        Self { scope, _uncounted: Uncounted::begin() }
    }

    /// Where the innermost call's transfers go, so that one can be taken back later.
    #[inline]
    pub fn receipt() -> Option<Receipt> {
        match copies::known_host() {
            Some(host) => host.receipt(),
            None => Receipt::on(local::current()),
        }
    }

    /// False if its state is off.
    #[inline(always)]
    pub fn is_recorded(&self) -> bool {
        self.scope.is_recorded()
    }
}

/// Data that a call has moved.
#[derive(Clone, Copy)]
pub enum Transfer<'a> {
    /// A message, to the world rank `peer` if that is known.
    Sent {
        bytes: u64,
        peer: Option<u32>,
    },
    Received {
        bytes: u64,
    },
    /// The end of a transfer whose bytes were charged to the call that began it.
    Completed {
        bytes: u64,
    },
    /// A message that was sent, and then cancelled.
    Unsent {
        receipt: Receipt,
        bytes: u64,
        peer: Option<u32>,
    },
    /// For the table of files. Its bytes are charged to the call as `Sent` or `Received`.
    File {
        name: &'a str,
        io: FileIo,
    },
}

impl Transfer<'_> {
    /// Charges it to the innermost state.
    #[inline(always)]
    pub fn charge(self) {
        match self {
            Self::Sent { bytes, peer: Some(peer) } => Moved::SentTo { bytes, peer }.charge(),
            Self::Sent { bytes, peer: None } => Moved::Sent { bytes }.charge(),
            Self::Received { bytes } => Moved::Received { bytes }.charge(),
            Self::Completed { bytes } => Moved::Completed { bytes }.charge(),
            Self::Unsent { receipt, bytes, peer } => unsend(receipt, bytes, peer),
            Self::File { name, io } => add_to_file(name, &io),
        }
    }
}

fn unsend(receipt: Receipt, bytes: u64, peer: Option<u32>) {
    match copies::known_host() {
        Some(host) => host.unsend(receipt, bytes, peer),
        None => receipt.unsend(bytes, peer),
    }
}

fn add_to_file(name: &str, io: &FileIo) {
    if let Some(host) = copies::known_host() {
        return host.charge_file(name.to_owned(), *io);
    }
    shared::with(|shared| match shared.run.files.get_mut(name) {
        Some(sum) => sum.merge(io),
        None => _ = shared.run.files.insert(name.to_owned(), *io),
    });
}
