//! A program whose allocations are counted, for the tests of `TimedAlloc`.

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use timed_state::{State, TimedAlloc, snapshot, timed, timed_state};

/// An inner allocator that calls back into the runtime.
struct Reentrant;

// SAFETY: it is the system's allocator.
unsafe impl GlobalAlloc for Reentrant {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() == 4242 {
            timed!("inside the allocator", ());
        }
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: TimedAlloc<Reentrant> = TimedAlloc::new(Reentrant);

extern "C" fn before_main() {
    black_box(vec![0_u8; 100]);
}

#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array.00200")]
static BEFORE_MAIN: extern "C" fn() = before_main;

#[timed_state]
fn boxes(count: usize) {
    (0..count).for_each(|_| drop(black_box(Box::new([0_u8; 24]))));
}

struct AllocatesOnDrop;

impl Drop for AllocatesOnDrop {
    fn drop(&mut self) {
        boxes(1);
    }
}

/// `mesh` and `particles` set the peak, while `churn` and `earlier` allocate more in all.
fn hold_and_churn() {
    timed!("earlier", drop(black_box(vec![0_u8; 40_000_000])));
    let boxed = || (0..300_000).map(|_| black_box(Box::new([0_u8; 100]))).collect::<Vec<_>>();
    let path = timed!("particles", timed_state::CallPath::current());
    let particles = thread::spawn(move || path.run(boxed)).join().unwrap();
    let mut mesh = timed!("draft", black_box(vec![0_u8; 1_000_000]));
    timed!("mesh", mesh.reserve_exact(19_000_000));
    let outside = black_box(vec![0_u8; 5_000_000]);
    timed!("churn", (0..600).for_each(|_| drop(black_box(vec![0_u8; 1_000_000]))));
    timed!("release", drop((particles, mesh, outside)));
}

fn main() {
    if std::env::args().nth(1).is_some() {
        return hold_and_churn();
    }
    timed!("outer", {
        let mut grown = black_box(Vec::<u8>::with_capacity(1000));
        boxes(10);
        grown.reserve_exact(4000);
        grown.shrink_to(500);
        black_box(Vec::<u8>::with_capacity(4242));
    });
    timed!("peak", drop(black_box(vec![1_u8; 50_000_000])));
    let kept = timed!("only ours", {
        timed_state::set_metadata("key", 1);
        (State::new("run", "new"), snapshot().report(timed_state::Format::Tree), snapshot())
    });
    drop(timed!("only ours", (kept.2.states(), kept.2.paths().next())));
    timed!("snapshots", drop((kept.2.clone() - &kept.2, kept.2)));
    drop(kept.1);

    // Another thread keeps reading the counts while they grow.
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                drop(snapshot());
            }
        });
        boxes(300_000);
        done.store(true, Ordering::Relaxed);
    });
    thread_local!(static LOCAL: AllocatesOnDrop = const { AllocatesOnDrop });
    (0..300).for_each(|_| thread::spawn(|| LOCAL.with(|_| ())).join().unwrap());
}
