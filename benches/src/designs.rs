//! The hot path beside sketches of two other designs, and its count of instructions. The sketches
//! have no recursion, threads, snapshots or limits, so they show the best that each could do.

use std::arch::x86_64::_rdtsc;
use std::cell::UnsafeCell;
use std::hint::black_box;
use std::process::Command;

use timed_state::timed;

use crate::calls::timed_call;
use crate::rounds::{Call, Scale, bare, best_of_rounds, floor, round, work};
use crate::sampling::sampled;
use crate::show;

#[derive(Clone, Copy)]
struct Node {
    parent: usize,
    start: u64,
    calls: u64,
    total: u64,
    min: u64,
    max: u64,
    buckets: [u16; 2048],
}

struct Sketch {
    current: usize,
    children: [usize; 64],
    nodes: [Node; 2],
    pending: [(usize, u64); 256],
    len: usize,
}

thread_local! {
    static SKETCH: UnsafeCell<Sketch> = const {
        let node = Node { parent: 0, start: 0, calls: 0, total: 0, min: u64::MAX, max: 0, buckets: [0; 2048] };
        UnsafeCell::new(Sketch { current: 0, children: [1; 64], nodes: [node; 2], pending: [(0, 0); 256], len: 0 })
    };
}

impl Node {
    #[inline(always)]
    fn record(&mut self, ticks: u64) {
        (self.calls, self.total, self.min, self.max) =
            (self.calls + 1, self.total + ticks, self.min.min(ticks), self.max.max(ticks));
        let bucket =
            &mut self.buckets[(((ticks + 16) as i64 as f64).to_bits() >> 45) as usize % 2048];
        *bucket = bucket.wrapping_add(1);
    }
}

/// Walks the tree on entry. On exit it updates the node at once, or appends to a batch.
#[inline(never)]
fn tree_on_entry<const BATCHED: bool>(x: u64) -> u64 {
    // SAFETY: nothing else on this thread touches the sketch meanwhile, and every x86-64 processor has `rdtsc`.
    let (sketch, now) = (unsafe { &mut *SKETCH.with(UnsafeCell::get) }, || unsafe { _rdtsc() });
    let at = sketch.children
        [((sketch.current as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58) as usize];
    (sketch.current, sketch.nodes[at].start) = (at, now());
    let result = work(x);
    let ticks = now() - sketch.nodes[at].start;
    sketch.current = sketch.nodes[at].parent;
    if BATCHED {
        (sketch.pending[sketch.len], sketch.len) = ((at, ticks), (sketch.len + 1) % 256);
        if sketch.len == 0 {
            sketch.pending.iter().for_each(|&(at, ticks)| sketch.nodes[at].record(ticks));
        }
    } else {
        sketch.nodes[at].record(ticks);
    }
    result
}

pub fn run() {
    let mut cases =
        [bare as Call, floor, timed_call, tree_on_entry::<true>, tree_on_entry::<false>]
            .map(|call| move || round(&[call]));
    let [bare, floor, ours, batched, direct] = timed!(
        "rounds",
        best_of_rounds(2000, cases.each_mut().map(|case| case as &mut dyn FnMut() -> f64))
    );
    let scale = Scale { bare, floor };
    scale.show("a log of events, replayed in batches (ours)", ours - bare, None);
    scale.show("sketch: tree on entry, histograms in batches", batched - bare, None);
    scale.show("sketch: tree on entry, histogram on each exit", direct - bare, None);
}

const LOOPED: [Call; 3] = [bare, timed_call, sampled];
const COUNTED_CALLS: u64 = 2_000_000;

/// The program that callgrind watches.
pub fn subject() {
    let which: usize =
        std::env::args().nth(3).and_then(|which| which.parse().ok()).expect("an index");
    let call = black_box(LOOPED[which]);
    (0..COUNTED_CALLS).for_each(|x| _ = black_box(call(x)));
}

pub fn instructions() {
    let [bare, timed, sampled] = ["0", "1", "2"].map(|which| {
        let mut callgrind = Command::new("valgrind");
        callgrind
            .args(["--tool=callgrind", "--callgrind-out-file=/dev/null"])
            .arg(std::env::current_exe().expect("our own path"));
        let output = callgrind
            .args([crate::IN_CHILD, "loop-subject", which])
            .output()
            .expect("valgrind is installed");
        let counted = String::from_utf8_lossy(&output.stderr)
            .lines()
            .find_map(|line| line.split_once("Collected :")?.1.trim().parse::<f64>().ok());
        counted.expect("callgrind's count") / COUNTED_CALLS as f64
    });
    show("a timed call, replay included", timed - bare, "instr.", None);
    show("a sampled call", sampled - bare, "instr.", None);
}
