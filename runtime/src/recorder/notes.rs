//! Charging other things than time to the calling thread's innermost call, and adding to its trace.
//! On a thread that is in no state, or is suspended, nothing is charged.

use timed_state_profile::StateId;
use timed_state_profile::trace::Events;

use super::calls::{self, Ended};
use super::figures::Amount;
use super::local;
use super::log::{PathIndex, Record};
use super::node::Token;
use crate::clock::{Reading, Ticks};

#[inline(always)]
pub(crate) fn add(amount: Amount, more: u64) {
    #[inline(never)]
    fn add_first(amount: Amount, more: u64) {
        let slot = local::current();
        let top = slot.stack.top.get();
        if top.serial() != Token::NONE {
            slot.with_ledger(|ledger| ledger.add_amount(top, amount, more));
        }
    }
    match local::current().stack.top.get().amounts().get(amount as usize) {
        Some(sum) => sum.add(more),
        None => add_first(amount, more),
    }
}

#[inline(always)]
fn note(record: impl FnOnce(PathIndex) -> Record) {
    let slot = local::current();
    let top = slot.stack.top.get();
    if top.serial() != Token::NONE {
        calls::append(slot, record(top.path));
    }
}

/// A message to the world rank `peer`, if that is known.
#[inline]
pub(crate) fn sent(bytes: u64, peer: Option<u32>) {
    note(|path| Record::Sent { path, bytes, peer });
}

#[inline]
pub(crate) fn received(bytes: u64) {
    note(|path| Record::Received { path, bytes });
}

/// Takes back a message that this thread charged to `state`, because it was cancelled.
pub(crate) fn unsent(state: StateId, bytes: u64, peer: Option<u32>) {
    if let Some(slot) = local::attached() {
        slot.with_ledger(|ledger| ledger.unsend(&slot.stack, state, bytes, peer));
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
