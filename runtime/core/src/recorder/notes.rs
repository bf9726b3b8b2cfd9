//! Charging other things than time to the calling thread's innermost call, and adding to its timeline.
//! On a thread that has no slot, or is suspended, nothing is charged.

use timed_state_profile::trace::Events;
use timed_state_profile::{MetricId, StateId};

use super::calls::{self, Ended};
use super::ledger::Ledger;
use super::local::{self, Slot, Suspension};
use super::log::Record;
use super::node::Node;
use crate::clock::{Reading, Ticks};
use crate::fork;
use crate::key::Token;
use crate::tally::TallyRef;
use crate::times::PathIndex;

/// Charges `more` of the metric with the id `index`, if the innermost node has room for it.
#[inline(always)]
pub fn try_add(slot: &Slot, index: usize, more: u64) -> Option<()> {
    add_to(slot.stack.top.get(&slot.lease()), index, more)
}

#[inline(always)]
fn add_to(node: &Node, index: usize, more: u64) -> Option<()> {
    let sum = node.amounts().get(index)?;
    sum.set(sum.get().checked_add(more)?);
    Some(())
}

/// Charges `more` of `metric`. The slot is the thread's own.
#[inline(always)]
pub fn add(slot: &Slot, metric: MetricId, more: u64) {
    try_add(slot, metric.index(), more).unwrap_or_else(|| add_to_ledger(metric, more));
}

/// Charges an amount for which [`try_add`] has found no room.
#[cold]
#[inline(never)]
pub fn add_to_ledger(metric: MetricId, more: u64) {
    let Some(slot) = local::attached() else { return };
    let mut lease = slot.lease();
    // Such a worker's root never gets room, since its amounts are those of the call that it works for.
    let node = match calls::is_idle_worker(slot, &lease) {
        true => slot.seat.with_route(|route| calls::adoption(slot, &mut lease, route)),
        false => Some(slot.stack.top.get(&lease)),
    };
    if let Some(node) = node.filter(|node| add_to(node, metric.index(), more).is_none()) {
        slot.with_ledger(|ledger| ledger.add_amount(node, metric, more));
    }
}

/// Has the calling thread's ledger read one of the tallies in its slot, and let that count another batch.
pub fn refill_tally(tally: TallyRef, state: StateId) {
    let refill = |ledger: &mut Ledger| {
        ledger.refill_tally(tally, state);
        ledger.after_batch
    };
    fork::note_call();
    let after_batch = local::attached().and_then(|slot| slot.with_ledger(refill)).flatten();
    after_batch.into_iter().for_each(|hook| hook());
}

/// Has the calling thread's ledger forget its tallies, some of which are about to be freed.
pub fn release_tallies() {
    local::attached().inspect(|slot| _ = slot.with_ledger_often(Ledger::release_tallies));
}

impl Slot {
    /// Has the ledger read the tally of one of its thread's functions. The calling thread is suspended.
    pub fn list_tally(&self, tally: TallyRef, state: StateId, is_on: bool) {
        self.read(|ledger| ledger.list_tally(tally, state, is_on));
    }
}

/// The state that the calling thread is in, or works for.
pub fn innermost_state() -> Option<StateId> {
    let suspension = Suspension::begin()?;
    let slot = suspension.slot()?;
    let path = slot.stack.top.get(&slot.lease()).path;
    slot.read(|ledger| ledger.paths.upward(path).find_map(|path| ledger.paths.state(path)))?
}

/// Bytes that a call has moved. It has C's layout, so that it can pass between copies of this crate.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum Moved {
    /// A message to the world rank `peer`.
    SentTo {
        bytes: u64,
        peer: u32,
    },
    Sent {
        bytes: u64,
    },
    Received {
        bytes: u64,
    },
    /// The call completes a transfer that an earlier call began.
    Completed {
        bytes: u64,
    },
}

impl Moved {
    /// `slot` is the calling thread's. `None` if the thread is in no call that the slot records.
    #[inline(always)]
    pub fn charge_on(self, slot: &'static Slot) -> Option<()> {
        let lease = slot.lease();
        let top = slot.stack.top.get(&lease);
        let (path, is_in_call) = (top.path, top.serial() != Token::NONE);
        is_in_call.then(|| match self {
            Self::SentTo { bytes, peer } => {
                calls::append(slot, Record::Sent { path, bytes, peer: Some(peer) })
            }
            Self::Sent { bytes } => calls::append(slot, Record::Sent { path, bytes, peer: None }),
            Self::Received { bytes } => calls::append(slot, Record::Received { path, bytes }),
            Self::Completed { bytes } => calls::append(slot, Record::Completed { path, bytes }),
        })
    }
}

/// The call path to which a thread has charged something.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Receipt {
    /// The address of the thread's slot.
    slot: usize,
    /// Tells that thread from others that have had its slot.
    tenancy: u64,
    path: PathIndex,
}

impl Receipt {
    /// For the innermost call of the calling thread, whose slot this is.
    #[inline]
    pub fn on(slot: &'static Slot) -> Option<Self> {
        slot.if_attached().map(|slot| Self {
            slot: std::ptr::from_ref(slot).expose_provenance(),
            tenancy: slot.tenancy(),
            path: slot.stack.top.get(&slot.lease()).path,
        })
    }

    /// Its content, for sending it to the copy of this crate that made it.
    pub fn to_words(self) -> [u64; 3] {
        [self.slot as u64, self.tenancy, self.path.0.into()]
    }

    /// # Safety
    ///
    /// The words are those of a receipt that this copy has made.
    #[allow(unsafe_code)]
    pub unsafe fn from_words([slot, tenancy, path]: [u64; 3]) -> Self {
        Self { slot: slot as usize, tenancy, path: PathIndex(path as u32) }
    }

    /// Takes back a message that was cancelled. Any thread may do that, until the sender has ended.
    #[allow(unsafe_code)]
    pub fn unsend(self, bytes: u64, peer: Option<u32>) {
        let Some(_suspension) = Suspension::begin() else { return };
        // SAFETY: a receipt comes back to the copy of this crate that made it, and slots are never freed.
        let slot = unsafe { &*std::ptr::with_exposed_provenance::<Slot>(self.slot) };
        slot.read(|ledger| {
            if slot.tenancy() == self.tenancy {
                ledger.drain(&slot.stack);
                ledger.figures.remove_sent(self.path, bytes, peer);
            }
        });
    }
}

/// The future whose poll has just ended is done. It was `busy` in polls, the first of which `began` then.
pub(crate) fn future_done(slot: &'static Slot, poll: Ended, busy: Ticks, began: Reading) {
    calls::append(slot, Record::Call { path: poll.path, length: busy });
    calls::append(slot, Record::Elapsed { path: poll.path, length: poll.at - began });
}

/// Adds the one event that `event` appends to the thread's timeline.
pub fn add_event(event: impl FnOnce(&mut Events)) {
    if let Some(slot) = local::attached() {
        // A flush just before the event would move it, if it takes the time of the event before.
        if !slot.timeline.has_buffer() {
            calls::make_room_for_events(slot);
        }
        slot.timeline.write(event);
        calls::make_room_for_events(slot);
    }
}
