use timed_state_core::boundary::Uncounted;
use timed_state_core::caller::Caller;
use timed_state_core::key::{Key, Token};
use timed_state_core::probe::Lexical;
use timed_state_core::recorder::entry::key;
use timed_state_core::recorder::local;
use timed_state_core::recorder::notes::{Moved, Receipt};
use timed_state_core::site::Site;
use timed_state_profile::FileIo;

use crate::State;
use crate::entry::{fast, request};
use crate::own::enter_from_known_site;

/// A call of a wrapped library, until this drops. The wrapper's own allocations are charged to no state.
pub struct LibraryCall {
    scope: Lexical,
    _uncounted: Uncounted,
}

impl LibraryCall {
    /// With a `caller`, the call is also counted for the place that made it.
    #[inline(always)]
    pub fn enter(state: State, caller: Option<Caller>) -> Self {
        let scope = match caller {
            Some(caller) => Lexical::leaving_by(enter_from_known_site(
                local::current,
                state.0,
                caller,
                enter_from_afar,
            )),
            None => Lexical::enter(state.0),
        };
        Self { scope, _uncounted: Uncounted::begin() }
    }

    /// Whether `state` is known to be off.
    #[inline(always)]
    pub fn is_off(state: State) -> bool {
        state.0.gate.key() == Key::OFF
    }

    /// Where the innermost call's transfers go, so that one can be taken back later.
    #[inline]
    pub fn receipt() -> Option<Receipt> {
        fast::receipt()
    }

    /// False if its state is off.
    #[inline(always)]
    pub fn is_recorded(&self) -> bool {
        self.scope.is_recorded()
    }
}

#[inline(never)]
fn enter_from_afar(site: &'static Site, caller: Caller) -> Token {
    if key(site).is_on() { fast::enter_from(site, &caller) } else { Token::NONE }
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
            Self::Sent { bytes, peer: Some(peer) } => charge(Moved::SentTo { bytes, peer }),
            Self::Sent { bytes, peer: None } => charge(Moved::Sent { bytes }),
            Self::Received { bytes } => charge(Moved::Received { bytes }),
            Self::Completed { bytes } => charge(Moved::Completed { bytes }),
            Self::Unsent { receipt, bytes, peer } => {
                request(|recorder| recorder.unsend(receipt, bytes, peer))
            }
            Self::File { name, io } => {
                request(|recorder| recorder.charge_file(name.to_owned(), io))
            }
        }
    }
}

#[inline(always)]
fn charge(moved: Moved) {
    /// In a guest, which records no calls of its own, all bytes come here.
    #[cold]
    #[inline(never)]
    fn charge_elsewhere(moved: &Moved) {
        fast::charge(moved);
    }
    moved.charge_on(local::current()).unwrap_or_else(|| charge_elsewhere(&moved));
}
