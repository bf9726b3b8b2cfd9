//! What counting adds to an allocation and its deallocation together.

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;

use mimalloc::MiMalloc;
use timed_state::{TimedAlloc, timed};

use crate::calls::on_two_threads;
use crate::rounds::{Call, Scale, bare, best_of, floor, round};

#[inline(always)]
fn allocate_and_free(allocator: &impl GlobalAlloc, x: u64) -> u64 {
    let layout = black_box(Layout::new::<[u64; 8]>());
    // SAFETY: the layout has a size, and the block goes back to where it came from.
    unsafe { allocator.dealloc(black_box(allocator.alloc(layout)), layout) };
    x
}

pub fn run() {
    let calls: [Call; 6] = [
        bare,
        floor,
        |x| allocate_and_free(&System, x),
        |x| allocate_and_free(&TimedAlloc::system(), x),
        |x| allocate_and_free(&MiMalloc, x),
        |x| allocate_and_free(&TimedAlloc::new(MiMalloc), x),
    ];
    let mut cases = calls.map(|call| move || round(&[call]));
    let alone =
        timed!("rounds", best_of(cases.each_mut().map(|case| case as &mut dyn FnMut() -> f64)));
    assert!(
        timed_state::snapshot()
            .find("rounds")
            .is_some_and(|rounds| rounds.allocs() > 0 && rounds.allocs() == rounds.frees())
    );
    for (threads, [bare, floor, system, timed_system, mimalloc, timed_mimalloc]) in
        [("one thread", alone), ("two threads", on_two_threads(3000, calls))]
    {
        let scale = Scale { bare, floor };
        scale.show(
            &format!("counting, system allocator, {threads}"),
            timed_system - system,
            Some(0.25),
        );
        scale.show(
            &format!("counting, mimalloc, {threads}"),
            timed_mimalloc - mimalloc,
            Some(0.25),
        );
    }
}
