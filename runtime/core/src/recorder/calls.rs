//! The hot path: what runs when a call begins and ends.
//!
//! Each function handles the common kinds of node itself, and hands the others on in a tail call, so
//! that it needs to save no registers.

use std::sync::Arc;

use super::cache::Target;
pub(crate) use super::disorder::FutureId;
use super::ledger::Link;
use super::local::{self, Slot};
use super::log::{Record, Room};
use super::node::{Innermost, Lease, Node, Timing};
use super::route::Route;
use super::seat::Standing;
use super::{disorder, observed};
use crate::clock::{self, Reading, Ticks};
use crate::fork;
use crate::key::Token;
use crate::key::{Extent, Gate, Key};
use crate::times::PathIndex;

/// A sampled node times all its first calls, so that even a rare one has a length.
const WARM_UP: u64 = 16;

/// A call that has ended.
#[derive(Clone, Copy)]
pub(crate) struct Ended {
    pub(super) path: PathIndex,
    pub(crate) length: Ticks,
    pub(crate) at: Reading,
}

/// Begins a call with `key`, which `gate` has given, on the thread whose slot is `slot`. If its node is
/// not at hand, `otherwise` is called instead, to give the thread a slot if need be, and then to call
/// `enter_by_key`.
#[inline(always)]
pub(crate) fn enter(
    slot: &'static Slot,
    key: Key,
    gate: &Gate,
    is_function: bool,
    otherwise: impl FnOnce() -> Token,
) -> Token {
    let lease = slot.lease();
    let top = slot.stack.top.get(&lease);
    match top.children.first(key) {
        Some(node) => begin(slot, top, node, gate, is_function),
        None => otherwise(),
    }
}

/// Begins a call, in whatever way it takes. `gate` gives the sampling period.
pub(super) fn enter_by_key(key: Key, gate: &Gate) -> Token {
    let Some(slot) = local::attached() else { return Token::NONE };
    let mut lease = slot.lease();
    if is_idle_worker(slot, &lease) {
        return enter_for_caller(slot, lease, key, gate);
    }
    if slot.stack.top.get(&lease).children.find(key).is_none() {
        fork::note_call();
        slot.with_ledger(|ledger| ledger.link(&slot.stack, &mut lease, key, Target::State));
    }
    let top = slot.stack.top.get(&lease);
    let Some(node) = top.children.find(key) else { return Token::NONE };
    begin(slot, top, node, gate, key.extent() == Extent::Lexical)
}

/// Whether the thread is a pool's worker, and in no state.
#[inline]
pub(super) fn is_idle_worker(slot: &Slot, lease: &Lease) -> bool {
    slot.seat.standing.get() == Standing::Worker
        && slot.stack.top.get(lease).serial() == Token::NONE
}

/// Begins such a worker's call, below the path that it works for. That may change between any two of its calls, so
/// their nodes have keys that the hot path never finds.
fn enter_for_caller(slot: &'static Slot, mut lease: Lease, key: Key, gate: &Gate) -> Token {
    let mut found_by = slot.seat.with_route(|route| key.for_path(route.key));
    if slot.stack.top.get(&lease).children.find(found_by).is_none() {
        slot.seat.with_route_for(key.state(), |route| {
            found_by = key.for_path(route.key);
            slot.with_ledger(|ledger| {
                let is_root = route.states.is_empty();
                let target =
                    if is_root { Target::State } else { Target::Below(ledger.adopted(route)) };
                let link = Link { found_by, key, target, may_watch: !slot.seat.is_driven.get() };
                ledger.link_as(&slot.stack, &mut lease, link);
            })
        });
    }
    let top = slot.stack.top.get(&lease);
    let Some(node) = top.children.find(found_by) else { return Token::NONE };
    begin(slot, top, node, gate, key.extent() == Extent::Lexical)
}

/// The node that stands for work for `route` below the innermost call, which is made if it is new.
pub(super) fn adoption<'a>(slot: &Slot, lease: &'a mut Lease, route: &Route) -> Option<&'a Node> {
    if slot.stack.top.get(lease).children.find(route.key).is_none() {
        slot.with_ledger(|ledger| {
            let target = Target::Adopted(ledger.adopted(route));
            ledger.link(&slot.stack, lease, route.key, target);
        });
    }
    slot.stack.top.get(lease).children.find(route.key)
}

/// Begins work for `route`, unless the thread is there already. `slot` is the calling thread's.
pub fn adopt(slot: &'static Slot, route: &Route) -> Token {
    let Some(slot) = slot.if_attached() else { return Token::NONE };
    let mut lease = slot.lease();
    let top = slot.stack.top.get(&lease);
    if route_of(slot, top).is_some_and(|own| own.key == route.key) {
        return Token::NONE;
    }
    let Some(node) = adoption(slot, &mut lease, route) else { return Token::NONE };
    observed::before_entry(slot, node);
    begin_timed(slot, node)
}

/// The call path that the thread is in, if it has a slot.
#[inline]
pub fn route(slot: &'static Slot) -> Option<Arc<Route>> {
    let (slot, lease) = (slot.if_attached()?, slot.lease());
    route_of(slot, slot.stack.top.get(&lease)).cloned()
}

#[inline]
fn route_of<'a>(slot: &Slot, node: &'a Node) -> Option<&'a Arc<Route>> {
    #[cold]
    fn make(slot: &Slot, node: &Node) {
        slot.with_ledger(|ledger| {
            node.route.set(Arc::new(Route::new(ledger.paths.states_to(node.path))))
        });
    }
    if node.route.get().is_none() {
        make(slot, node);
    }
    node.route.get()
}

/// The reading at which the innermost call began, which is a timed one.
pub(crate) fn latest_start(slot: &Slot) -> Reading {
    Reading(slot.stack.top.get(&slot.lease()).start.get())
}

#[inline(always)]
fn begin(slot: &'static Slot, top: &Node, node: &Node, gate: &Gate, is_function: bool) -> Token {
    node.countdown.set(node.countdown.get() - 1);
    if node.countdown.get() >= 0 {
        slot.stack.begin_counted(top, node, is_function)
    } else if node.plain_token() != Token::NONE {
        slot.stack.begin_timed(top, node, clock::read_tsc);
        node.plain_token()
    } else {
        begin_other(slot, node, gate)
    }
}

#[inline(never)]
fn begin_other(slot: &'static Slot, node: &Node, gate: &Gate) -> Token {
    if node.traced_token() == Token::NONE {
        return if node.is_observed.get() {
            observed::begin(slot, node, gate)
        } else if node.timing == Timing::Counted {
            begin_sample(slot, node, gate)
        } else {
            begin_timed(slot, node)
        };
    }
    let now = slot.stack.begin_timed(slot.stack.top.beside(node), node, clock::read_tsc);
    if slot.timeline.try_enter(node.short_state.get(), now) {
        node.serial()
    } else {
        trace_entry(slot, node)
    }
}

/// Times a call of `node`, whose countdown has run out.
#[inline(never)]
pub(super) fn begin_sample(slot: &'static Slot, node: &Node, gate: &Gate) -> Token {
    let (Some(sample), Some(edge)) = (node.sample(), node.edge) else {
        return begin_first_sample(slot, node, gate);
    };
    let next = match gate.rate() {
        longest if longest == node.rate.get() => longest,
        longest => longest.min(early_rate(node.calls.get() + sample.calls.get() + 1)),
    };
    let rate = node.rate.replace(next);
    node.countdown.set(calls_to_skip(slot, next));
    sample.head.set(Record::Sample { edge, length: Ticks::ZERO, rate }.split().0);
    if sample.plain_token() == Token::NONE {
        sample.rate.set(rate);
        sample.callee_time.set(Ticks::ZERO);
        return begin_timed(slot, sample);
    }
    slot.stack.begin_timed(slot.stack.top.beside(node), sample, clock::read_tsc);
    sample.plain_token()
}

#[cold]
#[inline(never)]
fn begin_first_sample(slot: &'static Slot, node: &Node, gate: &Gate) -> Token {
    let made = slot.with_ledger(|ledger| ledger.make_sample_node(node));
    made.map_or(Token::NONE, |()| begin_sample(slot, node, gate))
}

/// The longest sampling period for a node that has had `calls` calls. It grows with their square
/// root, so that a node with few calls still gets enough samples.
#[inline(always)]
fn early_rate(calls: u64) -> u32 {
    if calls < WARM_UP { 1 } else { 1 << (calls.ilog2() / 2) }
}

/// A geometric random number with the mean `rate - 1`. Each call then has the same chance of being
/// timed, and no period in the program can fall in step with the samples.
#[inline(always)]
fn calls_to_skip(slot: &Slot, rate: u32) -> i64 {
    // A linear congruential generator with Knuth's multiplier; only its high bits are any good.
    slot.dice.set(slot.dice.get().wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    // A float holds 24 bits exactly, so this raises no floating-point exception.
    let uniform = ((slot.dice.get() >> 40) as i32 | 1) as f32;
    // A float's bits are nearly its logarithm. This is -log2 of a number between 0 and 1, times 2²³.
    let logarithm = i64::from(((1_u32 << 24) as f32).to_bits() - uniform.to_bits());
    // Its mean is 1.5, and rounding to whole calls must add or lose nothing on average.
    (logarithm * i64::from(rate - 1) * 43_691 + (1 << 38)) >> 39
}

#[inline(never)]
pub(super) fn begin_timed(slot: &'static Slot, node: &Node) -> Token {
    slot.stack.begin_timed(slot.stack.top.beside(node), node, clock::now);
    if node.key.is_traced() { trace_entry(slot, node) } else { node.serial() }
}

/// Writes the entry of the call that has just begun, and returns its token.
#[inline(never)]
fn trace_entry(slot: &'static Slot, node: &Node) -> Token {
    make_room_for_events(slot);
    slot.timeline.write(|events| events.enter(node.key.state(), node.start.get()));
    node.serial()
}

#[inline]
pub(super) fn make_room_for_events(slot: &Slot) {
    if slot.timeline.is_full() {
        slot.with_ledger(|ledger| ledger.make_room_for_events(slot));
    }
}

/// Ends the call of a function that was given `token`, which is not `NONE`.
#[inline(always)]
pub(crate) fn exit_function(token: Token) {
    let exit = |slot: &'static Slot, top, token| (slot.hot_path.exit_function)(slot, top, token);
    exit_function_on(local::current(), token, exit);
}

/// Ends any other call.
#[inline(always)]
pub(crate) fn exit_guarded(token: Token) {
    let exit = |slot: &'static Slot, top, token| (slot.hot_path.exit_guarded)(slot, top, token);
    exit_guarded_on(local::current(), token, exit);
}

/// Ends a function's call if that is the innermost and is only counted. Any other goes to `otherwise`.
#[inline(always)]
pub fn exit_function_on(
    slot: &'static Slot,
    token: Token,
    otherwise: impl FnOnce(&'static Slot, Innermost, Token),
) {
    let top = slot.stack.top.innermost(slot.lease());
    if !slot.stack.top.pop_counted_function(top.node(), token) {
        otherwise(slot, top, token);
    }
}

/// As [`exit_function_on`], for a guard's call.
#[inline(always)]
pub fn exit_guarded_on(
    slot: &'static Slot,
    token: Token,
    otherwise: impl FnOnce(&'static Slot, Innermost, Token),
) {
    let top = slot.stack.top.innermost(slot.lease());
    if top.node().counted_token() == token {
        slot.stack.top.pop(top.node());
    } else {
        otherwise(slot, top, token);
    }
}

/// Ends a call that is timed, or is not the innermost one, `top`.
#[inline(always)]
pub fn exit_uncounted(slot: &'static Slot, top: Innermost, token: Token) {
    if top.node().plain_token() != token {
        return exit_other(slot, top, token);
    }
    exit_plain(slot, top);
}

/// Ends the call of `top`, which needs nothing but the TSC and a record in the log.
#[inline(always)]
pub(super) fn exit_plain(slot: &'static Slot, top: Innermost) {
    let wall = clock::read_tsc() - Reading(top.node().start.get());
    if wall < Ticks::ZERO {
        return exit_backwards(slot, top.into_lease());
    }
    let length = slot.stack.end_timed(top.node(), wall);
    publish(slot, top.node(), length);
}

/// Completes the end of a timed call.
#[inline(always)]
fn publish(slot: &'static Slot, node: &Node, length: Ticks) {
    #[cold]
    #[inline(never)]
    fn when_full(slot: &'static Slot, node: &Node, length: Ticks) {
        node.time.add(length);
        flush(slot);
    }
    match slot.stack.log.append(node.head.get(), length) {
        Room::Left => node.time.add(length),
        Room::Full => when_full(slot, node, length),
    }
}

#[inline(never)]
fn exit_other(slot: &'static Slot, top: Innermost, token: Token) {
    let node = top.node();
    if node.traced_token() != token {
        return match node.is_observed.get() {
            true => observed::exit(slot, top, token),
            false => exit_now(slot, top.into_lease(), token),
        };
    }
    let now = clock::read_tsc();
    let wall = now - Reading(node.start.get());
    if wall < Ticks::ZERO {
        return exit_backwards(slot, top.into_lease());
    }
    let length = slot.stack.end_timed(node, wall);
    if slot.timeline.try_exit(now) {
        publish(slot, node, length);
    } else {
        publish_and_trace(slot, node, length, now);
    }
}

#[inline(never)]
pub(super) fn exit_now(slot: &'static Slot, lease: Lease, token: Token) {
    end_on(slot, lease, token, None);
}

#[cold]
#[inline(never)]
fn exit_backwards(slot: &'static Slot, lease: Lease) {
    let top = slot.stack.top.get(&lease);
    let (token, before_start) = (top.serial(), Reading(top.start.get().wrapping_sub(1)));
    end_out_of_order(slot, lease, token, None, before_start);
}

/// Whether the call that was given `token` is the innermost, and has never moved.
#[inline]
pub(crate) fn is_innermost(slot: &Slot, token: Token) -> bool {
    slot.stack.top.get(&slot.lease()).serial() == token
}

/// Opens the guards that `future` held when it was suspended.
#[cold]
pub(crate) fn unpark(slot: &'static Slot, future: FutureId) {
    let mut lease = slot.lease();
    slot.with_ledger_often(|ledger| disorder::unpark(ledger, slot, &mut lease, future));
}

/// Ends a timed call, for a caller that wants to know how it ended. `None` if it had ended before.
/// With `suspended`, the call is a poll of that future, whose guards wait for the next.
pub(crate) fn end(slot: &'static Slot, token: Token, suspended: Option<FutureId>) -> Option<Ended> {
    let mut lease = slot.lease();
    if slot.stack.top.get(&lease).is_observed.get() {
        observed::before_exit(slot, &mut lease);
    }
    end_on(slot, lease, token, suspended)
}

#[inline(always)]
fn end_on(
    slot: &'static Slot,
    lease: Lease,
    token: Token,
    suspended: Option<FutureId>,
) -> Option<Ended> {
    let top = slot.stack.top.get(&lease);
    let now = clock::now();
    let wall = now - Reading(top.start.get());
    if top.serial() != token || wall < Ticks::ZERO {
        return end_out_of_order(slot, lease, token, suspended, now);
    }
    let length = slot.stack.end_timed(top, wall);
    let (path, of_self) = (top.path, self_sample_of(top, length));
    let caller = slot.stack.top.get(&lease);
    caller.callee_time.set(caller.callee_time.get() + length);
    if top.key.is_traced() {
        publish_and_trace(slot, top, length, now);
    } else {
        publish(slot, top, length);
    }
    if let Some(record) = of_self {
        append(slot, record);
    }
    Some(Ended { path, length, at: now })
}

#[cold]
#[inline(never)]
fn end_out_of_order(
    slot: &'static Slot,
    mut lease: Lease,
    token: Token,
    suspended: Option<FutureId>,
    now: Reading,
) -> Option<Ended> {
    slot.if_attached()?.with_ledger_often(|ledger| {
        disorder::end(ledger, slot, &mut lease, token, suspended, now)
    })?
}

#[inline(always)]
pub(super) fn self_sample_of(node: &Node, length: Ticks) -> Option<Record> {
    (node.timing == Timing::SelfSample).then(|| Record::SelfSample {
        path: node.path,
        length: length - node.callee_time.get(),
        rate: node.rate.get(),
    })
}

#[inline(never)]
fn publish_and_trace(slot: &'static Slot, node: &Node, length: Ticks, now: Reading) {
    slot.timeline.write(|events| events.exit(now.0));
    publish(slot, node, length);
    make_room_for_events(slot);
}

/// The slot is the thread's own.
#[inline(always)]
pub(super) fn append(slot: &'static Slot, record: Record) {
    let (head, value) = record.split();
    if slot.stack.log.append(head, value) == Room::Full {
        flush(slot);
    }
}

#[cold]
#[inline(never)]
fn flush(slot: &'static Slot) {
    let after_batch = slot.with_ledger(|ledger| {
        ledger.flush(&slot.stack);
        ledger.after_batch
    });
    match after_batch {
        Some(hook) => hook.into_iter().for_each(|hook| hook()),
        None => slot.stack.log.take_back(),
    }
}
