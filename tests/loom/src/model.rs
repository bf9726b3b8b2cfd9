//! One thread makes calls as `calls.rs` does, while another reads as `ledger.rs` does.

use std::sync::atomic::{AtomicU64, Ordering};

use loom::sync::{Arc, Mutex};
use timed_state_profile::StateId;

use super::log::{Cursor, Record, Room};
use super::node::{Lease, Node, OwnedNode, Timing};
use super::stack::Stack;
use crate::clock::{Reading, Ticks};
use crate::key::{Key, Token};
use crate::times::PathIndex;

/// Every timed call is this long, and every view finds an open one to be as long.
const LENGTH: Ticks = Ticks(10);
const TIMED: usize = 1;
const COUNTED: usize = 2;
const INNER: usize = 3;

// SAFETY: the model frees no node.
const LEASE: Lease = unsafe { Lease::new() };

/// What the lock guards.
#[derive(Default)]
struct Ledger {
    cursor: Cursor,
    records: Vec<Record>,
}

struct Slot {
    stack: Stack,
    nodes: [OwnedNode; 4],
    ledger: Mutex<Ledger>,
    /// The timed calls that have really begun. Loom does not see it, so it orders nothing.
    begun: AtomicU64,
}

// SAFETY: the threads keep to the table in `node.rs`, and loom checks its shared words.
unsafe impl Sync for Slot {}

/// What one reader saw of the node `TIMED`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Seen {
    calls: u64,
    time: Ticks,
    amount: u64,
}

impl Slot {
    fn new() -> Self {
        let timings = [Timing::Exact, Timing::Plain, Timing::Counted, Timing::Plain];
        let nodes = [0, 1, 2, 3].map(|at| {
            let (key, timing) = (Key::of(StateId(at)), timings[at as usize]);
            let mut node = OwnedNode::new(key, timing, PathIndex(at), None);
            node.set_serial(Token::serial(at as usize), timing == Timing::Plain);
            node.head.set(Record::Call { path: node.path, length: Ticks::ZERO }.split().0);
            node.grow_amounts(1);
            node
        });
        let (stack, mut ledger) = (Stack::new(&nodes[0]), Ledger::default());
        stack.log.reset(&mut ledger.cursor);
        Self { stack, nodes, ledger: Mutex::new(ledger), begun: AtomicU64::new(0) }
    }

    fn node(&self, at: usize) -> &Node {
        &self.nodes[at]
    }

    fn top(&self) -> &Node {
        self.stack.top.get(&LEASE)
    }

    fn timed(&self, at: usize, inside: impl FnOnce()) {
        let node = self.node(at);
        self.begun.fetch_add(u64::from(at == TIMED), Ordering::Relaxed);
        self.stack.begin_timed(self.top(), node, || Reading(100));
        inside();
        let length = self.stack.end_timed(node, LENGTH);
        let room = self.stack.log.append(node.head.get(), length);
        node.time.add(length);
        self.flush_if(room);
    }

    fn counted(&self, inside: impl FnOnce()) {
        let token = self.stack.begin_counted(self.top(), self.node(COUNTED), true);
        inside();
        assert!(self.stack.top.pop_counted_function(self.top(), token));
    }

    fn note(&self, record: Record) {
        let (head, value) = record.split();
        self.flush_if(self.stack.log.append(head, value));
    }

    fn flush_if(&self, room: Room) {
        if room == Room::Full {
            let ledger = &mut *self.ledger.lock().unwrap();
            self.drain(ledger);
            self.stack.log.reset(&mut ledger.cursor);
        }
    }

    fn drain(&self, ledger: &mut Ledger) {
        let news = self.stack.log.news(&mut ledger.cursor);
        ledger.records.extend(news.iter().rev().map(|entry| entry.record()));
    }

    /// Takes a snapshot, and checks what must hold of any.
    fn read(&self) -> Seen {
        let ledger = &mut *self.ledger.lock().unwrap();
        let view = self.stack.view(&LEASE, || Reading(100 + LENGTH.0 as u64));
        self.drain(ledger);
        let node = self.node(TIMED);
        let (ended, calls) = (node.time.read(), node.calls.read());
        let open =
            view.open.iter().find(|call| call.index as usize == TIMED && call.time_before == ended);
        let time = ended + open.map_or(Ticks::ZERO, |call| call.length);

        let paths: Vec<_> = view.open.iter().map(|call| call.index).collect();
        assert!(paths.is_sorted(), "the open calls are no stack that the program had: {paths:?}");
        assert!(view.open.iter().all(|call| call.calls > 0), "an open call is not counted");
        assert!(calls <= self.begun.load(Ordering::Relaxed));
        assert!(time <= LENGTH * calls, "time was seen twice: {time:?} in {calls} calls");
        Seen { calls, time, amount: node.amounts()[0].read() }
    }
}

/// Runs `program` while another thread takes `snapshots`. The last snapshot must be `expected`, and
/// the log must have given `records`.
fn check(program: fn(&Slot), snapshots: usize, expected: Seen, records: &[Record]) {
    let records = records.to_vec();
    let mut model = loom::model::Builder::new();
    // A view loads a dozen words, each of which may be stale, so there are too many runs to try
    // all.
    model.preemption_bound.get_or_insert(3);
    model.check(move || {
        let slot = Arc::new(Slot::new());
        let owner = loom::thread::spawn({
            let slot = slot.clone();
            move || program(&slot)
        });
        let seen: Vec<_> = (0..snapshots).map(|_| slot.read()).collect();
        assert!(seen.is_sorted_by(|early, late| {
            early.calls <= late.calls && early.amount <= late.amount
        }));
        owner.join().unwrap();
        assert_eq!(slot.read(), expected);
        assert_eq!(slot.ledger.lock().unwrap().records, records);
    });
}

fn call(at: usize) -> Record {
    Record::Call { path: PathIndex(at as u32), length: LENGTH }
}

fn after(calls: u64) -> Seen {
    Seen { calls, time: LENGTH * calls, amount: 0 }
}

#[test]
fn records_are_read_once_and_in_order_across_resets() {
    fn received(bytes: u64) -> Record {
        Record::Received { path: PathIndex::ROOT, bytes }
    }
    let program = |slot: &Slot| (1..=5).for_each(|bytes| slot.note(received(bytes)));
    check(program, 2, after(0), &[1, 2, 3, 4, 5].map(received));
}

#[test]
fn a_call_that_ends_during_a_snapshot_is_not_seen_twice() {
    check(|slot| (0..2).for_each(|_| slot.timed(TIMED, || ())), 1, after(2), &[call(TIMED); 2]);
}

#[test]
fn a_snapshot_finds_a_stack_that_the_program_had() {
    let program = |slot: &Slot| slot.timed(TIMED, || slot.counted(|| slot.timed(INNER, || ())));
    check(program, 1, after(1), &[call(INNER), call(TIMED)]);
}

#[test]
fn allocations_only_grow_and_none_is_lost() {
    let program =
        |slot: &Slot| slot.timed(TIMED, || (0..2).for_each(|_| slot.top().amounts()[0].add(7)));
    check(program, 2, Seen { amount: 14, ..after(1) }, &[call(TIMED)]);
}
