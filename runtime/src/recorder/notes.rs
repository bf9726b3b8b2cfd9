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
pub(crate) fn try_add(index: usize, more: u64) -> Option<()> {
    let top = local::current().stack.top.get();
    let sum = top.amounts().get(index)?;
    sum.set(sum.get().checked_add(more)?);
    Some(())
}

#[inline(always)]
pub(crate) fn add(metric: MetricId, more: u64) {
    #[inline(never)]
    fn add_slowly(metric: MetricId, more: u64) {
        if let Some(host) = copies::known_host() {
            host.add(metric, more);
        } else if let Some(slot) = local::attached() {
            slot.with_ledger(|ledger| ledger.add_amount(slot.stack.top.get(), metric, more));
        }
    }
    try_add(metric.index(), more).unwrap_or_else(|| add_slowly(metric, more));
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

/// `None` if the thread is in no call that this copy records.
#[inline(always)]
fn note(record: impl FnOnce(PathIndex) -> Record) -> Option<()> {
    let slot = local::current();
    let top = slot.stack.top.get();
    (top.serial() != Token::NONE).then(|| calls::append(slot, record(top.path)))
}

/// A message to the world rank `peer`, if that is known.
#[inline]
pub(crate) fn sent(bytes: u64, peer: Option<u32>) -> Option<()> {
    note(|path| Record::Sent { path, bytes, peer })
}

#[inline]
pub(crate) fn received(bytes: u64) -> Option<()> {
    note(|path| Record::Received { path, bytes })
}

/// The call completes a transfer of `bytes` that an earlier call began.
#[inline]
pub(crate) fn completed(bytes: u64) -> Option<()> {
    note(|path| Record::Completed { path, bytes })
}

/// The call path to which a thread has charged something.
#[derive(Clone, Copy)]
pub struct Receipt {
    /// It is the host's.
    pub(crate) slot: Address<Slot>,
    /// Tells that thread from others that have had its slot.
    pub(crate) tenancy: u64,
    pub(crate) path: PathIndex,
}

impl Receipt {
    /// For the calling thread's innermost call.
    #[inline]
    pub(crate) fn here() -> Option<Self> {
        local::attached().map(|slot| Self {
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
pub(crate) fn future_done(poll: Ended, busy: Ticks, began: Reading) {
    if let Some(slot) = local::attached() {
        calls::append(slot, Record::Call { path: poll.path, length: busy });
        calls::append(slot, Record::Elapsed { path: poll.path, length: poll.at - began });
    }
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
