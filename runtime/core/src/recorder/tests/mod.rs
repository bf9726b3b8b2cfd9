//! The recorder against plain references. Calls go through the real hot path, on a scripted clock.

mod disorder;
mod estimates;
mod limits;
mod nesting;
mod overhead;

use std::cell::Cell;
use std::collections::BTreeMap;

use timed_state_profile::{Incident, PathId, StateId, Stats, Tree};

use super::calls;
use super::costs::{Cost, Costs};
use super::ledger::Reader;
use super::local::{self, Slot, Suspension};
use super::readout::Readout;
use crate::clock::{self, Reading, script};
use crate::key::Token;
use crate::key::{Extent, Gate, Key};

/// Calls, total and self time, by path.
type Figures = BTreeMap<Vec<u32>, [u64; 3]>;

/// The calling thread's recorder.
struct Script {
    slot: &'static Slot,
    started: Reading,
    /// The time that the program itself has taken.
    worked: Cell<u64>,
}

#[derive(Clone, Copy)]
struct Call {
    token: Token,
    extent: Extent,
}

impl Script {
    /// Reading the clock costs nothing.
    fn new() -> Self {
        Self::with_cost(0, 0)
    }

    /// Each reading of the clock takes `reading` ticks. Even seeds take the hot path of the TSC.
    fn with_cost(reading: u64, seed: u64) -> Self {
        script::start(reading, seed.is_multiple_of(2));
        let mut suspension = Suspension::begin().unwrap();
        let slot = suspension.slot().unwrap_or_else(|| Box::leak(Box::new(Slot::new())));
        let timed = Cost { whole: 2.0 * reading as f64, inner: reading as f64 };
        slot.open(
            Costs {
                counted: 0.0,
                timed,
                tallied: 0.0,
                working: timed.whole,
                sample: timed,
                batch: 0.0,
            },
            seed + 1,
        );
        suspension.set_slot(Some(slot));
        drop(suspension);
        Self { slot, started: Reading(script::peek()), worked: Cell::new(0) }
    }

    fn work(&self, ticks: u64) {
        script::set(script::peek() + ticks);
        self.worked.set(self.worked.get() + ticks);
    }

    /// Moves the clock to `ticks` after the start, forwards or backwards.
    fn at(&self, ticks: u64) -> &Self {
        script::set(self.started.0 + ticks);
        self
    }

    fn begin(&self, state: u32, extent: Extent, rate: u32) -> Call {
        let gate = Gate::new(Key::OFF);
        gate.set(Key::of(StateId(state)), rate);
        let key = gate.key().within(extent);
        let slowly = || calls::enter_by_key(key, &gate);
        Call {
            token: calls::enter(local::current(), key, &gate, extent == Extent::Lexical, slowly),
            extent,
        }
    }

    fn function(&self, state: u32) -> Call {
        self.begin(state, Extent::Lexical, 1)
    }

    fn guard(&self, state: u32) -> Call {
        self.begin(state, Extent::Guard, 1)
    }

    fn end(&self, call: Call) {
        match call.extent {
            _ if call.token == Token::NONE => {}
            Extent::Lexical => calls::exit_function(call.token),
            Extent::Poll => _ = calls::end(local::current(), call.token, None),
            _ => calls::exit_guarded(call.token),
        }
    }

    /// A function of `state` around `inside`, of which one call in `rate` is timed.
    fn call(&self, state: u32, rate: u32, inside: impl FnOnce()) {
        let call = self.begin(state, Extent::Lexical, rate);
        inside();
        self.end(call);
    }

    /// Begins a call of `state` that is only counted, after as many empty calls as it takes.
    fn counted(&self, state: u32, extent: Extent) -> Call {
        loop {
            let call = self.begin(state, extent, 64);
            if self.slot.stack.top.get(&self.slot.lease()).timing == super::node::Timing::Counted {
                return call;
            }
            self.end(call);
        }
    }

    fn read_out(&self, reader: Reader) -> Readout {
        let read_out =
            self.slot.with_ledger(|ledger| ledger.read_out(&self.slot.stack, self.started, reader));
        read_out.unwrap().0
    }

    fn tree(&self) -> Tree<Stats> {
        self.read_out(Reader::Program).tree
    }

    fn stats(&self) -> BTreeMap<Vec<u32>, Stats> {
        let tree = self.tree();
        let path = |at| tree.states_to(PathId(at)).iter().map(|state| state.0).collect();
        (0..).zip(tree.nodes()).map(|(at, node)| (path(at), node.value.clone())).collect()
    }

    fn figures(&self) -> Figures {
        let figures = |stats: Stats| [stats.calls, stats.total_ns, stats.self_ns];
        self.stats().into_iter().map(|(path, stats)| (path, figures(stats))).collect()
    }

    fn incidents(&self, incident: Incident) -> u64 {
        self.read_out(Reader::Checkpoint).incidents.get(incident)
    }

    fn depth(&self) -> usize {
        self.slot.stack.top.read(&self.slot.lease()).count() - 1
    }

    fn elapsed(&self) -> u64 {
        (clock::now() - self.started).or_zero()
    }
}

fn expect<const N: usize>(rows: [(&[u32], [u64; 3]); N]) -> Figures {
    rows.into_iter().map(|(path, figures)| (path.to_vec(), figures)).collect()
}
