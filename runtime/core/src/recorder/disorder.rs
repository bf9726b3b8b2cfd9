//! Calls that do not nest.
//!
//! A call may end while calls that it made are still open, as when guards drop out of order. An
//! inner call that can outlive its caller then moves to the path that it would have had without
//! that caller. Any other inner call ends too.
//!
//! ```text
//! guards   a [-----------]                  a:    the whole of a
//!          b       [-----|--------]         a.b:  b until a ends
//!                        ^ b moves          b:    the rest of b, its count and its whole length
//! ```
//!
//! A guard that is open when its future is suspended is *parked*: it leaves the stack, and comes back in
//! that future's next poll.
//!
//! Where a call goes depends only on the order of events, never on how long anything took.

use std::collections::BTreeMap;

use timed_state_profile::{Arrange, Incident};

use super::cache::{Cache, Target};
use super::calls::{self, Ended};
use super::ledger::Ledger;
use super::local::Slot;
use super::log::Record;
use super::node::{Lease, Node, Timing};
use super::stack::StackView;
use crate::clock::{self, Reading, Ticks};
use crate::key::Token;
use crate::key::{Extent, Key};
use crate::times::PathIndex;

/// An open call that has left its first node.
#[derive(Clone, Copy)]
struct Moved {
    /// What the program holds.
    token: Token,
    /// Where it is counted.
    counted_at: PathIndex,
    /// Whether the count stays there.
    count_stays: bool,
    /// How many calls it stands for in a histogram: none, if its first part was not timed.
    weight: u32,
    /// Its length before it came to its present node.
    carried: Ticks,
}

/// A call that is off the stack, and is to be opened again.
struct Interrupted {
    key: Key,
    /// The path that it was on.
    from: PathIndex,
    moved: Moved,
}

/// Tells a thread's suspended futures apart, by the key and the clock's reading at their first poll.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FutureId(pub(crate) u64, pub(crate) u64);

#[derive(Default)]
pub(super) struct Moves {
    /// Innermost first.
    parked: BTreeMap<FutureId, Vec<Interrupted>>,
    /// Outermost first, each with the token of the node where it is now.
    moved: Vec<(Token, Moved)>,
    /// The calls that were open at the program's latest snapshot, by their node's token and calls.
    shown: Vec<(Token, u64)>,
}

impl Moves {
    /// A count that a snapshot has shown stays where it is, or differences of snapshots would go wrong.
    pub(super) fn note_shown(&mut self, view: &StackView, cache: &Cache) {
        self.shown =
            view.open.iter().map(|call| (cache.entry_of(call).node.serial(), call.calls)).collect();
        self.shown.arrange();
    }

    fn was_shown(&self, node: &Node) -> bool {
        self.shown.binary_search(&(node.serial(), node.calls.get())).is_ok()
    }

    /// For a profile that begins anew, in which each open call is counted where it is.
    pub(super) fn restart(&mut self) {
        let parked = self.parked.values_mut().flatten().map(|call| &mut call.moved);
        for moved in self.moved.iter_mut().map(|(_, moved)| moved).chain(parked) {
            *moved = Moved { count_stays: true, weight: 0, carried: Ticks::ZERO, ..*moved };
        }
    }
}

/// Ends the call that was given `token`, wherever it is on the stack. `None` if it has ended before.
/// With `suspended`, that call is a poll of this future, and not its last.
pub(super) fn end(
    ledger: &mut Ledger,
    slot: &Slot,
    lease: &mut Lease,
    token: Token,
    suspended: Option<FutureId>,
    now: Reading,
) -> Option<Ended> {
    let mut moved = ledger.moves.moved.iter().rev().peekable();
    let mut given = |node: &Node| {
        moved
            .next_if(|(present, _)| *present == node.token())
            .map_or(node.token(), |(_, moved)| moved.token)
    };
    let found = slot.stack.top.read(lease).enumerate().find(|(_, node)| given(node) == token);
    let Some((above, ending)) = found else { return end_parked(ledger, token, now) };
    ledger.read_gauges(&slot.stack);
    ledger.claim_samples(&slot.stack);
    let mut moving = Vec::new();
    for _ in 0..above {
        let node = slot.stack.top.get(lease);
        let (key, from) = (node.key, node.path);
        if ending.key.extent().is_guard() || key.extent().outlives_function() {
            moving.push(Interrupted { key, from, moved: interrupt(ledger, slot, lease, now) });
        } else if let Some(future) = suspended.filter(|_| key.extent().is_guard()) {
            let moved = Moved { count_stays: true, ..interrupt(ledger, slot, lease, now) };
            ledger.moves.parked.entry(future).or_default().push(Interrupted { key, from, moved });
        } else {
            ledger.figures.incidents.add(Incident::GuardCut, 1);
            finish(ledger, slot, lease, now);
        }
        ledger.cache.renew_token(node);
    }
    let ended = finish(ledger, slot, lease, now);
    moving.into_iter().rev().for_each(|call| resume(ledger, slot, lease, call, now));
    Some(ended)
}

/// Opens the guards again that `future` holds. Its next poll has just begun.
pub(super) fn unpark(ledger: &mut Ledger, slot: &Slot, lease: &mut Lease, future: FutureId) {
    let parked = ledger.moves.parked.remove(&future).unwrap_or_default();
    parked.into_iter().rev().for_each(|call| resume(ledger, slot, lease, call, clock::now()));
}

/// Ends a guard that its future has handed to other code.
fn end_parked(ledger: &mut Ledger, token: Token, now: Reading) -> Option<Ended> {
    let call = ledger.moves.parked.values_mut().find_map(|calls| {
        calls.iter().position(|call| call.moved.token == token).map(|at| calls.remove(at))
    })?;
    ledger.moves.parked.retain(|_, calls| !calls.is_empty());
    Some(conclude(ledger, call.moved, now))
}

/// Ends every open call, for a thread or a process that will not return from them.
pub(super) fn end_all(ledger: &mut Ledger, slot: &Slot, lease: &Lease, now: Reading) {
    ledger.read_gauges(&slot.stack);
    ledger.claim_samples(&slot.stack);
    while slot.stack.top.get(lease).caller().is_some() {
        let node = slot.stack.top.get(lease);
        finish(ledger, slot, lease, now);
        ledger.cache.renew_token(node);
    }
}

/// Takes the innermost call off the stack. Returns its length on that node, if it was timed there.
fn close(ledger: &mut Ledger, slot: &Slot, lease: &Lease, now: Reading) -> Option<Ticks> {
    let (stack, node) = (&slot.stack, slot.stack.top.get(lease));
    if node.timing == Timing::Counted {
        stack.top.pop_any(node);
        return None;
    }
    let wall = now - Reading(node.start.get());
    let length = if wall >= Ticks::ZERO {
        stack.end_timed(node, wall)
    } else {
        ledger.apply(Record::ClockWentBack);
        stack.top.pop(node);
        Ticks::ZERO
    };
    node.time.add(length);
    let caller = stack.top.get(lease);
    caller.callee_time.set(caller.callee_time.get() + length);
    if node.key.is_traced() {
        slot.timeline.write(|events| events.exit(now.0));
        ledger.make_room_for_events(slot);
    }
    Some(length)
}

/// Takes the innermost call off the stack, and returns all that is known of it.
fn interrupt(ledger: &mut Ledger, slot: &Slot, lease: &Lease, now: Reading) -> Moved {
    let node = slot.stack.top.get(lease);
    let (token, was_shown) = (node.token(), ledger.moves.was_shown(node));
    let earlier = ledger.moves.moved.pop_if(|(present, _)| *present == token);
    let length = close(ledger, slot, lease, now);
    let mut moved = earlier.map(|(_, moved)| moved).unwrap_or(Moved {
        token,
        counted_at: node.path,
        // A lock is counted where it was taken. Its guard is often a temporary, and outlives the state
        // around it only until the end of the statement.
        count_stays: node.key.extent() == Extent::Hold || node.key.is_continued(),
        weight: 0,
        carried: Ticks::ZERO,
    });
    moved.count_stays |= was_shown;
    if let Some(length) = length {
        moved.carried += length;
        calls::self_sample_of(node, length).inspect(|&record| ledger.apply(record));
        match node.head.get().with(length) {
            _ if earlier.is_some() => {}
            Record::Sample { edge, rate, .. } => {
                ledger.sampling.add_sample(edge, length, rate);
                moved.weight = rate;
            }
            Record::Call { .. } => moved.weight = 1,
            _ => {}
        }
    }
    moved
}

/// Ends the innermost call.
fn finish(ledger: &mut Ledger, slot: &Slot, lease: &Lease, now: Reading) -> Ended {
    let moved = interrupt(ledger, slot, lease, now);
    conclude(ledger, moved, now)
}

fn conclude(ledger: &mut Ledger, moved: Moved, now: Reading) -> Ended {
    let Moved { counted_at: path, weight, carried: length, .. } = moved;
    if weight > 0 {
        ledger.figures.add_duration(path, length, weight);
    }
    Ended { path, length, at: now }
}

/// Opens a call again, below whatever is now innermost.
fn resume(ledger: &mut Ledger, slot: &Slot, lease: &mut Lease, call: Interrupted, now: Reading) {
    let Interrupted { key, from, mut moved } = call;
    let is_adoption = key.extent() == Extent::Adoption;
    let target = if is_adoption { Target::Adopted(from) } else { Target::State };
    ledger.link(&slot.stack, lease, key.continued(), target);
    let top = slot.stack.top.get(lease);
    let Some(node) = top.children.find(key.continued()) else { return };
    slot.stack.begin_uncharged(top, node, now);
    if key.is_traced() {
        ledger.make_room_for_events(slot);
        slot.timeline.write(|events| events.enter(key.state(), now.0));
    }
    if !moved.count_stays && !is_adoption {
        let before = std::mem::replace(&mut moved.counted_at, node.path);
        ledger.figures[before].calls = ledger.figures[before].calls.wrapping_sub(1);
        ledger.figures[node.path].calls = ledger.figures[node.path].calls.wrapping_add(1);
    }
    ledger.moves.moved.push((node.token(), moved));
}
