//! *Observed* calls: those at whose entry and exit the thread reads its gauges, claims its stack
//! samples, or does what [`watching`] asks for. The hot path hands such calls to this module, so that other calls pay nothing for these
//! features.

use super::local::Slot;
use super::node::{Innermost, Lease, Node, Timing};
use super::{calls, pool, watching};
use crate::clock;
use crate::key::Gate;
use crate::key::Token;

/// Begins a call of an observed node.
#[inline(never)]
pub(super) fn begin(slot: &'static Slot, node: &Node, gate: &Gate) -> Token {
    if node.is_watched.get() {
        return begin_watched(slot, node);
    }
    if !slot.sample_watcher.has_new_samples() {
        let top = slot.stack.top.beside(node);
        if node.timing == Timing::Plain {
            slot.stack.begin_timed(top, node, clock::read_tsc);
            return node.serial();
        }
        if node.observed_countdown.get() > 0 {
            return begin_counted(slot, node);
        }
    }
    begin_slowly(slot, node, gate)
}

#[inline(never)]
fn begin_watched(slot: &'static Slot, node: &Node) -> Token {
    watching::review(slot, node);
    watching::before_change(slot);
    before_entry(slot, node);
    let token = calls::begin_timed(slot, node);
    pool::note_change();
    token
}

#[inline(always)]
fn begin_counted(slot: &'static Slot, node: &Node) -> Token {
    node.observed_countdown.set(node.observed_countdown.get() - 1);
    slot.stack.begin_counted(slot.stack.top.beside(node), node, false)
}

#[inline(never)]
fn begin_slowly(slot: &'static Slot, node: &Node, gate: &Gate) -> Token {
    before_entry(slot, node);
    if node.timing != Timing::Counted {
        return calls::begin_timed(slot, node);
    }
    if node.observed_countdown.get() > 0 {
        return begin_counted(slot, node);
    }
    let token = calls::begin_sample(slot, node, gate);
    node.observed_countdown.set(node.countdown.replace(0));
    token
}

/// Ends the call that was given `token`. `top` is observed.
#[inline(never)]
pub(super) fn exit(slot: &'static Slot, top: Innermost, token: Token) {
    match top.node().timing {
        _ if top.node().is_watched.get() => exit_watched(slot, top.into_lease(), token),
        _ if slot.sample_watcher.has_new_samples() || top.node().serial() != token => {
            exit_slowly(slot, top.into_lease(), token)
        }
        Timing::Plain => calls::exit_plain(slot, top),
        Timing::Counted => slot.stack.top.pop(top.node()),
        _ => exit_slowly(slot, top.into_lease(), token),
    }
}

#[inline(never)]
fn exit_watched(slot: &'static Slot, lease: Lease, token: Token) {
    watching::before_change(slot);
    exit_slowly(slot, lease, token);
    pool::note_change();
}

#[inline(never)]
fn exit_slowly(slot: &'static Slot, mut lease: Lease, token: Token) {
    before_exit(slot, &mut lease);
    let top = slot.stack.top.get(&lease);
    if top.timing == Timing::Counted && top.serial() == token {
        slot.stack.top.pop(top);
    } else {
        calls::exit_now(slot, lease, token);
    }
}

/// For when a call of `node` is about to begin.
#[inline]
pub(super) fn before_entry(slot: &'static Slot, node: &Node) {
    claim_samples(slot);
    if node.timing == Timing::Metered {
        slot.with_ledger_often(|ledger| ledger.meter_entry(&slot.stack));
    }
}

/// For when the innermost call is about to end.
#[inline]
pub(super) fn before_exit(slot: &'static Slot, lease: &mut Lease) {
    claim_samples(slot);
    if slot.stack.top.get(lease).timing == Timing::Metered {
        slot.with_ledger_often(|ledger| ledger.meter_exit(&slot.stack, lease));
    }
}

#[inline]
fn claim_samples(slot: &'static Slot) {
    if slot.sample_watcher.has_new_samples() {
        slot.sample_watcher.catch_up();
        slot.with_ledger(|ledger| ledger.claim_samples(&slot.stack));
    }
}
