//! Measuring what calls cost, by running the real hot path on a slot that no profile includes.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering};

use timed_state_profile::StateId;

use super::calls;
use super::costs::{Cost, Costs};
use super::local::{self, Slot};
use super::node::Timing;
use super::timeline;
use crate::clock::{self, Ticks};
use crate::key::Token;
use crate::key::{Gate, Key};

/// The steps in one round. A step is one caller and three callees.
const STEPS: u32 = 16;
const CALLS: f64 = 4.0 * STEPS as f64;
/// The sampling period. It is long enough for the branch to a sample to be mispredicted, as it is
/// in real programs.
const RATE: u32 = 6;
/// The multiplications in a callee that has work. They take a few times as long as timing it.
const MULTIPLICATIONS: u32 = 48;
const FIRST_ROUNDS: usize = 4;
/// The branch predictors need this many steps to learn a kind of call, after the program's own.
const WARM_UP_STEPS: u32 = 24;

static SLOT: Slot = Slot::new();
/// The thread that sets this owns `SLOT`. No thread waits for it.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// Gives `SLOT` back when it drops.
struct Taken;

impl Drop for Taken {
    fn drop(&mut self) {
        IS_TAKEN.store(false, Ordering::Release);
    }
}

/// The costs with which threads start. They are the lowest of a few rounds, since a core that has just
/// woken is slow, and taking out too little does less harm than too much.
pub(super) fn measure() -> Costs {
    let rounds = (0..FIRST_ROUNDS).filter_map(|_| measure_again());
    rounds.reduce(|lowest, round| lowest.combine(round, f64::min)).unwrap_or_default()
}

/// One round. `None` if another thread is measuring. The calling thread is suspended.
pub(super) fn measure_again() -> Option<Costs> {
    let _taken = (!IS_TAKEN.swap(true, Ordering::Acquire)).then(|| Taken)?;
    if SLOT.tenancy() == 0 {
        SLOT.open(Costs::default(), 1);
    }
    let bare = run::<false, 0>(&gates(0, 1), Timing::Plain).elapsed;
    let counted = (run::<true, 0>(&gates(4, Gate::MAX_RATE), Timing::Counted).elapsed - bare)
        .as_f64()
        .max(0.0)
        / CALLS;
    let tallied = run::<true, 0>(&tallied_gates(), Timing::Plain).elapsed - bare;
    let timed = run::<true, 0>(&gates(0, 1), Timing::Plain);
    let sampled = (0..4)
        .map(|_| run::<true, 0>(&gates(8, RATE), Timing::Sample))
        .fold(Round::default(), Round::add);
    let working = run::<true, MULTIPLICATIONS>(&gates(0, 1), Timing::Plain).elapsed
        - run::<false, MULTIPLICATIONS>(&gates(0, 1), Timing::Plain).elapsed;
    let counted_only = 4.0 * CALLS - sampled.timed as f64;
    Some(Costs {
        counted,
        timed: timed.cost((timed.elapsed - bare).as_f64()),
        sample: sampled.cost((sampled.elapsed - bare * 4).as_f64() - counted_only * counted),
        working: working.as_f64().max(0.0) / CALLS,
        tallied: tallied.as_f64().max(0.0) / CALLS,
        batch: 0.0,
    })
}

fn gates(first: u32, rate: u32) -> [Gate; 4] {
    [0, 1, 2, 3].map(|state| {
        let gate = Gate::new(Key::OFF);
        gate.set(Key::of(StateId(first + state)).traced(timeline::are_kept()), rate);
        gate
    })
}

fn tallied_gates() -> [Gate; 4] {
    [0, 1, 2, 3].map(|place| Gate::new(Key::tallied(place)))
}

#[derive(Clone, Copy, Default)]
struct Round {
    elapsed: Ticks,
    timed: u64,
    /// The timed calls that had no others inside them, and their lengths.
    leaves: u64,
    in_leaves: Ticks,
}

impl Round {
    fn add(self, other: Self) -> Self {
        Self {
            elapsed: self.elapsed + other.elapsed,
            timed: self.timed + other.timed,
            leaves: self.leaves + other.leaves,
            in_leaves: self.in_leaves + other.in_leaves,
        }
    }

    /// `added` is what its timed calls added to the time.
    fn cost(&self, added: f64) -> Cost {
        let inner = self.in_leaves.as_f64() / self.leaves.max(1) as f64;
        Cost { whole: (added / self.timed.max(1) as f64).max(inner), inner }
    }
}

/// The sums so far of the slot's timed calls.
fn sums() -> Round {
    let of_nodes = SLOT.read(|ledger| {
        let timed =
            ledger.cache.entries_mut().iter().filter(|entry| entry.node.timing != Timing::Counted);
        timed.fold(Round::default(), |sum, entry| {
            let (calls, is_leaf) =
                (entry.node.calls.get(), entry.edge().caller != Default::default());
            let in_leaves = entry.node.time.get() * u64::from(is_leaf);
            sum.add(Round {
                timed: calls,
                leaves: calls * u64::from(is_leaf),
                in_leaves,
                ..Round::default()
            })
        })
    });
    of_nodes.unwrap_or_default()
}

/// Runs the steps twice, the first time to make their nodes and to warm the caches.
fn run<const RECORDED: bool, const WORK: u32>(gates: &[Gate; 4], timing: Timing) -> Round {
    let steps = |steps: u32| {
        local::with_slot(&SLOT, || {
            let began = clock::now();
            black_box((0..steps).fold(1, |value, _| caller::<RECORDED, WORK>(gates, value)));
            clock::now() - began
        })
    };
    steps(if timing == Timing::Sample { 2 } else { WARM_UP_STEPS });
    SLOT.read(|ledger| {
        // Nothing may flush while it is timed, and a node that is to count must never sample.
        ledger.discard_records(&SLOT);
        let counted =
            ledger.cache.entries_mut().iter().filter(|entry| entry.node.timing == Timing::Counted);
        for entry in counted.filter(|entry| gates.iter().any(|gate| gate.key() == entry.node.key)) {
            entry.node.calls.set(entry.node.calls.get().max(1 << 10));
            if timing == Timing::Counted {
                entry.node.countdown.set(i64::MAX);
            }
        }
    });
    let (before, elapsed, after) = (sums(), steps(STEPS), sums());
    Round {
        elapsed,
        timed: after.timed - before.timed,
        leaves: after.leaves - before.leaves,
        in_leaves: after.in_leaves - before.in_leaves,
    }
}

#[inline(never)]
fn caller<const RECORDED: bool, const WORK: u32>(gates: &[Gate; 4], value: u64) -> u64 {
    call::<RECORDED>(&gates[0], || {
        gates[1..].iter().fold(value, |value, gate| callee::<RECORDED, WORK>(gate, value))
    })
}

#[inline(never)]
fn callee<const RECORDED: bool, const WORK: u32>(gate: &Gate, value: u64) -> u64 {
    call::<RECORDED>(gate, || (0..WORK).fold(black_box(value), |x, _| x.wrapping_mul(x) ^ (x >> 7)))
}

/// What the macros and `probe` make of a function.
#[inline(always)]
fn call<const RECORDED: bool>(gate: &Gate, work: impl FnOnce() -> u64) -> u64 {
    #[inline(never)]
    fn enter(slot: &'static Slot, key: Key, gate: &Gate) -> Token {
        calls::enter(slot, key, gate, true, || calls::enter_by_key(key, gate))
    }

    let key = if RECORDED { gate.key() } else { Key::OFF };
    let token = match key.tally() {
        _ if key == Key::OFF => Token::NONE,
        Some(_) => {
            black_box(local::current().tally(key).add() >= 0);
            Token::NONE
        }
        None => enter(local::current(), key, gate),
    };
    let result = work();
    if token != Token::NONE {
        calls::exit_function(token);
    }
    result
}
