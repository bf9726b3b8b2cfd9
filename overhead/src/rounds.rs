//! Timing cases in short, interleaved rounds, so that all see the same machine.

use std::arch::x86_64::_rdtsc;
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// Calls in one round: enough to fill a thread's log 16 times, so that all deferred work counts.
pub const CALLS: usize = 8192;
const ROUNDS: usize = 400;

pub type Call = fn(u64) -> u64;

/// The body of every measured function.
#[inline(always)]
pub fn work(x: u64) -> u64 {
    black_box(x) + 1
}

#[inline(never)]
pub fn bare(x: u64) -> u64 {
    work(x)
}

#[inline(always)]
pub fn read_tsc() -> u64 {
    // SAFETY: every x86-64 processor has `rdtsc`.
    unsafe { _rdtsc() }
}

/// The least that any timer can do: read the TSC twice.
#[inline(never)]
pub fn floor(x: u64) -> u64 {
    let start = read_tsc();
    let result = work(x);
    black_box(read_tsc().wrapping_sub(start));
    result
}

/// Nanoseconds for each call in one round that goes through `functions` in turn.
pub fn round(functions: &[Call]) -> f64 {
    let start = Instant::now();
    for (x, function) in (0..CALLS as u64).zip(black_box(functions).iter().cycle()) {
        black_box(function(x));
    }
    start.elapsed().as_nanos() as f64 / CALLS as f64
}

/// Nanoseconds for each call in one round of a program whose step makes `calls` calls. Its argument
/// counts on from round to round, so that no round repeats the choices of the last.
pub fn round_of_steps(step: Call, calls: u32) -> f64 {
    static ROUNDS: AtomicU64 = AtomicU64::new(0);
    let steps = (CALLS / calls as usize) as u64;
    let (first, start) = (ROUNDS.fetch_add(1, Relaxed) * steps, Instant::now());
    (first..first + steps).for_each(|x| _ = black_box(black_box(step)(x)));
    start.elapsed().as_nanos() as f64 / (steps * u64::from(calls)) as f64
}

/// The best round of each case.
pub fn best_of<const N: usize>(cases: [&mut dyn FnMut() -> f64; N]) -> [f64; N] {
    best_of_rounds(ROUNDS, cases)
}

/// The same, for quick cases that need more rounds to outlast a neighbour's busy spell.
pub fn best_of_rounds<const N: usize>(
    rounds: usize,
    mut cases: [&mut dyn FnMut() -> f64; N],
) -> [f64; N] {
    let mut best = [f64::INFINITY; N];
    for _ in 0..rounds {
        for (best, case) in best.iter_mut().zip(&mut cases) {
            *best = best.min(case());
        }
    }
    best
}

/// The processor time of the whole process for each call, which includes work that a case leaves to
/// a background thread. On a node with a rank on every core, the program pays for that too.
pub fn processor_time<const N: usize>(mut cases: [&mut dyn FnMut() -> f64; N]) -> [f64; N] {
    const STRETCH: usize = 128;
    let used_ns = || {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the pointer is to a live `timespec`.
        unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
        time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
    };
    let settle = || std::thread::sleep(std::time::Duration::from_millis(150));
    let mut best = [f64::INFINITY; N];
    settle();
    for _ in 0..5 {
        for (best, case) in best.iter_mut().zip(&mut cases) {
            let before = used_ns();
            (0..STRETCH).for_each(|_| _ = case());
            settle();
            *best = best.min((used_ns() - before) / (STRETCH * CALLS) as f64);
        }
    }
    best
}

/// What a case adds to the bare call, over what the floor adds.
pub struct Scale {
    pub bare: f64,
    pub floor: f64,
}

impl Scale {
    pub fn show(&self, what: &str, added_ns: f64, limit: Option<f64>) {
        crate::show(
            &format!("{what} ({added_ns:.1} ns)"),
            added_ns / (self.floor - self.bare),
            "× floor",
            limit,
        );
    }
}
