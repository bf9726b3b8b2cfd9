//! Programs whose calls are only counted.

use std::hint::black_box;
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use timed_state::{count, declare_states, snapshot, timed, timed_state};

use crate::{leaf, nap, outer};

crate::scenarios![
    counts_everywhere,
    counts_between_switches,
    counts_in_a_child,
    counts_and_burns,
    turns_to_counting,
    turns_long_unwatched,
    one_call_of_many,
];

declare_states! {
    enum Tiny {
        #[state(calls_only)]
        Declared,
    }
}

#[timed_state(calls_only)]
fn tiny(work: impl FnOnce()) {
    work();
}

struct Vector;

#[timed_state(calls_only)]
impl Vector {
    fn dot() {}

    #[timed_state(calls_only = false)]
    fn solve() {}
}

#[timed_state(calls_only)]
async fn polled() {
    std::future::ready(()).await;
}

fn calls(name: &str) -> u64 {
    snapshot().find(name).map_or(0, |state| state.calls())
}

/// Threads that end, threads that enter no other state, and one that is still alive at the exit.
fn counts_everywhere() {
    let work = || {
        (0..100_000).for_each(|_| tiny(Vector::dot));
        (0..100_000).for_each(|_| drop(Tiny::Declared.enter()));
    };
    for _ in 0..3 {
        std::thread::scope(|scope| _ = [(); 2].map(|()| scope.spawn(work)));
    }
    let (done, is_done) = channel();
    std::thread::spawn(move || {
        work();
        done.send(()).unwrap();
        loop {
            std::thread::park();
        }
    });
    is_done.recv().unwrap();
    assert_eq!([calls("tiny"), calls("Declared")], [700_000; 2]);
    for _ in 0..4 {
        outer(|| tiny(leaf));
        timed_state::step();
    }
    timed!("block", calls_only, Vector::solve());
    let mut context = std::task::Context::from_waker(std::task::Waker::noop());
    assert!(std::pin::pin!(polled()).poll(&mut context).is_ready());
}

/// Only the batches of one, ten and a hundred count.
fn counts_between_switches() {
    let batch = |calls| (0..calls).for_each(|_| tiny(|| drop(Tiny::Declared.enter())));
    timed_state::pause();
    batch(1000);
    timed_state::resume();
    batch(1);
    timed_state::set_filter("-tiny,-Declared").unwrap();
    batch(1000);
    timed_state::set_filter("").unwrap();
    batch(10);
    timed_state::pause();
    std::thread::spawn(move || batch(1000)).join().unwrap();
    timed_state::resume();
    batch(100);
}

fn counts_in_a_child() {
    let batch = |calls| (0..calls).for_each(|_| tiny(|| drop(Tiny::Declared.enter())));
    batch(1000);
    // SAFETY: the child only counts, and then exits.
    match unsafe { libc::fork() } {
        0 => {
            batch(20);
            std::process::exit(0);
        }
        // SAFETY: no status is asked for.
        child => unsafe { libc::waitpid(child, std::ptr::null_mut(), 0) },
    };
    batch(3);
}

#[timed_state(calls_only)]
#[inline(always)]
fn inlined(mut sum: usize, mut rounds: u32) -> usize {
    while rounds > 0 {
        (sum, rounds) = (sum ^ (sum >> 3) ^ (sum << 5), rounds - 1);
    }
    sum
}

#[timed_state(calls_only)]
#[inline(never)]
fn called(sum: usize) -> usize {
    inlined(sum, 100_000)
}

/// Nearly all of the CPU time of `outer` is that of `inlined`, and it also sleeps.
fn counts_and_burns() {
    outer(|| {
        crate::stacks::for_cpu_time(300, || _ = black_box(called(black_box(1))));
        std::thread::sleep(Duration::from_millis(600));
    });
}

#[timed_state]
fn growing(long: Option<Duration>) {
    long.into_iter().for_each(std::thread::sleep);
}

#[timed_state]
fn with_work() {
    count!("flops", 2);
}

/// Goes on until the budget only counts `growing`, and returns the calls.
fn until_counted() -> u64 {
    let (began, mut calls) = (Instant::now(), 0);
    while !snapshot().find("growing").is_some_and(|state| state.is_calls_only()) {
        assert!(began.elapsed().as_secs() < 60, "the budget never turned it to counting");
        for _ in 0..500_000 {
            growing(black_box(None));
            with_work();
        }
        calls += 500_000;
    }
    calls
}

/// Prints the calls of each of the two hot states, and the number of threads.
fn turns_to_counting() {
    let calls = std::thread::scope(|scope| {
        let other = scope.spawn(until_counted);
        (0..10).for_each(|_| nap(0));
        until_counted() + other.join().unwrap()
    });
    let is_ours = |task: std::io::Result<std::fs::DirEntry>| {
        std::fs::read(task.ok()?.path().join("comm")).ok()?.starts_with(b"ts-").then_some(())
    };
    let threads =
        std::fs::read_dir("/proc/self/task").map_or(0, |all| all.filter_map(is_ours).count());
    println!("{calls} {threads}");
}

/// After its tiny calls, the state has a second of long ones, and the program does nothing else.
fn turns_long_unwatched() {
    until_counted();
    (0..50).for_each(|_| growing(Some(Duration::from_millis(20))));
}

/// Nearly all of the one call is overhead, of which more may be taken out than was there.
fn one_call_of_many() {
    outer(|| (0..1_000_000).for_each(|_| leaf()));
}
