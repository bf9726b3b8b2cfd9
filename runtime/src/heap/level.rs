//! How much heap is in use, and the most that was.
//!
//! If all threads updated one counter, they would contend for its cache line. So each thread sums
//! its own changes, and notes the highest point among them, until they come to 64 KiB. The peak is
//! thus exact in a program with one thread, and each further thread adds an error of at most 64
//! KiB.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

use timed_state_os::hooks::ThreadExit;

const BATCH: i64 = 64 << 10;

static IN_USE: AtomicBool = AtomicBool::new(false);
static CURRENT: AtomicI64 = AtomicI64::new(0);
static PEAK: AtomicI64 = AtomicI64::new(0);

struct LocalChange {
    change: Cell<i64>,
    highest: Cell<i64>,
    /// The size at which the change is added to the process's level. It is zero before the thread's
    /// first allocation and after its end, so that each change is then added at once.
    batch: Cell<i64>,
    known: Cell<bool>,
}

thread_local! {
    static OWN: LocalChange = const { LocalChange { change: Cell::new(0), highest: Cell::new(0), batch: Cell::new(0), known: Cell::new(false) } };
}

#[inline(always)]
pub(crate) fn grow(bytes: usize) {
    OWN.with(|own| {
        let change = own.change.get().wrapping_add(bytes as i64);
        own.change.set(change);
        if change > own.highest.get() {
            own.highest.set(change);
            if change > own.batch.get() {
                settle();
            }
        }
    });
}

#[inline(always)]
pub(crate) fn shrink(bytes: usize) {
    OWN.with(|own| {
        own.change.set(own.change.get().wrapping_sub(bytes as i64));
        if own.change.get().wrapping_add(own.batch.get()) < 0 {
            settle();
        }
    });
}

#[cold]
fn settle() {
    extern "C" fn thread_ends(_: *mut std::ffi::c_void) {
        OWN.with(|own| own.batch.set(0));
        settle();
    }
    static EXIT: OnceLock<Option<ThreadExit>> = OnceLock::new();
    OWN.with(|own| {
        let before = CURRENT.fetch_add(own.change.take(), Relaxed);
        PEAK.fetch_max(before.wrapping_add(own.highest.take()), Relaxed);
        if !own.known.replace(true) {
            IN_USE.store(true, Relaxed);
            if let Some(exit) = EXIT.get_or_init(|| ThreadExit::new(thread_ends)) {
                exit.arm();
                own.batch.set(BATCH);
            }
        }
    });
}

/// Whether anything has been allocated through a `TimedAlloc`.
pub(crate) fn is_in_use() -> bool {
    IN_USE.load(Relaxed)
}

pub(crate) fn peak_bytes() -> u64 {
    if is_in_use() {
        settle();
    }
    PEAK.load(Relaxed).max(0) as u64
}
