//! Charging other things than time to the calling thread's innermost call, and adding to its trace.
//! On a thread that has no slot, or is suspended, nothing is charged.

use timed_state_profile::trace::Events;
use timed_state_profile::{MetricId, StateId};

use super::calls::{self, Ended};
use super::local::{self, Slot, Suspension};
use super::log::{PathIndex, Record};
use super::node::Token;
use crate::clock::{Reading, Ticks};
use crate::copies::{self, Address};

/// Charges `more` of the metric with the id `index`, if the innermost node has room for it.
#[inline(always)]
pub(crate) fn try_add(slot: &Slot, index: usize, more: u64) -> Option<()> {
    let top = slot.stack.top.get();
    let sum = top.amounts().get(index)?;
    sum.set(sum.get().checked_add(more)?);
    Some(())
}

#[inline(always)]
pub(crate) fn add(metric: MetricId, more: u64) {
    add_on(local::current(), metric, more);
}

/// The slot is the thread's own.
#[inline(always)]
pub(crate) fn add_on(slot: &Slot, metric: MetricId, more: u64) {
    try_add(slot, metric.index(), more).unwrap_or_else(|| add_elsewhere(metric, more));
}

/// Charges an amount for which [`try_add`] has found no room.
#[inline(never)]
fn add_elsewhere(metric: MetricId, more: u64) {
    #[cold]
    #[inline(never)]
    fn add_to_ledger(metric: MetricId, more: u64) {
        if let Some(slot) = local::attached() {
            slot.with_ledger(|ledger| ledger.add_amount(slot.stack.top.get(), metric, more));
        }
    }
    match copies::known_host() {
        Some(host) => host.add(metric, more),
        None => add_to_ledger(metric, more),
    }
}

/// The state that the calling thread is in, or works for.
pub(crate) fn innermost_state() -> Option<StateId> {
    let suspension = Suspension::begin()?;
    if let Some(host) = copies::known_host() {
        return host.innermost_state();
    }
    let slot = suspension.slot()?;
    let path = slot.stack.top.get().path;
    slot.read(|ledger| ledger.paths.upward(path).find_map(|path| ledger.paths.state(path)))?
}

/// Bytes that a call has moved. Unlike the wrappers' `Transfer`, it has C's layout, so a guest can pass it to the host.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) enum Moved {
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
    #[inline(always)]
    pub(crate) fn charge(self) {
        #[cold]
        #[inline(never)]
        fn pass_on(moved: &Moved) {
            copies::known_host().inspect(|host| host.charge(moved));
        }
        self.charge_on(local::current()).unwrap_or_else(|| pass_on(&self));
    }

    /// `slot` is the calling thread's. `None` if the thread is in no call that this copy records.
    #[inline(always)]
    pub(crate) fn charge_on(self, slot: &'static Slot) -> Option<()> {
        let top = slot.stack.top.get();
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
    /// It is the host's.
    pub(crate) slot: Address<Slot>,
    /// Tells that thread from others that have had its slot.
    pub(crate) tenancy: u64,
    pub(crate) path: PathIndex,
}

impl Receipt {
    /// For the innermost call of the calling thread, whose slot this is.
    #[inline]
    pub(crate) fn on(slot: &'static Slot) -> Option<Self> {
        slot.if_attached().map(|slot| Self {
            slot: Address::of(slot),
            tenancy: slot.tenancy(),
            path: slot.stack.top.get().path,
        })
    }

    /// For the host: takes back a message that was cancelled. Any thread may do that, until the sender has ended.
    #[allow(unsafe_code)]
    pub(crate) fn unsend(self, bytes: u64, peer: Option<u32>) {
        let Some(_suspension) = Suspension::begin() else { return };
        // SAFETY: only the host makes receipts.
        let slot = unsafe { self.slot.get() };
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

/// Adds the one event that `event` appends to the thread's trace.
pub(crate) fn trace(event: impl FnOnce(&mut Events)) {
    if let Some(slot) = local::attached() {
        // A flush just before the event would move it, if it takes the time of the event before.
        if !slot.timeline.has_buffer() {
            calls::make_room_for_events(slot);
        }
        slot.timeline.write(event);
        calls::make_room_for_events(slot);
    }
}
