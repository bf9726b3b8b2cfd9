//! Declared work, and what the operating system counts.

use std::hint::black_box;
use std::sync::{Barrier, mpsc};
use std::thread;

use timed_state::{CallPath, count, timed, timed_state};

use crate::{leaf, nap, outer};

crate::scenarios!(works, declares_oddly, touches, spins, crowds_one_core, waits_in_a_state);

#[timed_state(sample = 64)]
fn thin_kernel() {
    count!("flops", 3);
}

/// Rank `r` does `r + 1` times the work of rank 0 in `kernel`.
fn works() {
    let rank: u64 = std::env::var("PMI_RANK").map_or(0, |rank| rank.parse().unwrap());
    // Ranks meet their metrics in different orders, and so give them different ids.
    if rank == 1 {
        count!("traffic", unit = "B", 0);
    }
    count!("flops", 7);
    outer(|| {
        (0..100_000).for_each(|_| thin_kernel());
        timed!("kernel", {
            count!("flops", 1_000_000 * (rank + 1));
            count!("traffic", unit = "B", 8_000_000);
            thread::sleep(std::time::Duration::from_millis(20));
        });
        let path = CallPath::current();
        thread::spawn(move || path.run(|| count!("flops", 50))).join().unwrap();
    });
    thread::spawn(|| count!("flops", 100)).join().unwrap();
}

fn declares_oddly() {
    outer(|| {
        (0..3).for_each(|_| count!("vast", u64::MAX));
        count!("cpu_ns", 1);
        count!("calls", 2);
        count!("cells", 3);
        count!("cells", unit = "B", 4);
        count!("=<b>\"\u{1b}[2J,", unit = "\u{1b}</script>", 5);
    });
}

/// Uses `milliseconds` of CPU time, however long that takes.
fn spin(milliseconds: u64) {
    let cpu_ns = || {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the pointer is to a live `timespec`.
        unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
        time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
    };
    let end = cpu_ns() + milliseconds * 1_000_000;
    while cpu_ns() < end {}
}

/// Causes one page fault for each of `pages`. Each has a mapping of its own, so no huge page covers two.
fn touch(pages: usize) {
    let (access, kind) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    for _ in 0..pages {
        // SAFETY: the page is new, and is written only once the mapping has succeeded.
        unsafe {
            let page = libc::mmap(std::ptr::null_mut(), 1, access, kind, -1, 0);
            assert_ne!(page, libc::MAP_FAILED);
            page.cast::<u8>().write_volatile(1);
            libc::munmap(page, 1);
        }
    }
}

fn touches() {
    outer(|| {
        touch(300);
        timed!("touch", touch(1000));
        timed!("spin", spin(30));
        nap(60);
        let path = CallPath::current();
        thread::spawn(move || path.run(|| touch(400))).join().unwrap();
    });
    timed!("caller", {
        (0..200_000).for_each(|_| leaf());
        (0..2000).for_each(|_| timed!("sampled", sample = 8, touch(1)));
    });
    // Guards that end out of order.
    let first = timed_state::State::new("app", "first").enter();
    let second = timed_state::State::new("app", "second").enter();
    touch(200);
    drop(first);
    touch(500);
    drop(second);
}

fn spins() {
    timed!("spin", spin(300));
}

/// Three threads on the first core that the process may use.
fn crowds_one_core() {
    timed_state_tests::cores::pin_to_first();
    let together = Barrier::new(3);
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| timed!("spin", (together.wait(), spin(100))));
        }
    });
}

/// The process ends while another thread is in a state.
fn waits_in_a_state() {
    let (sender, receiver) = mpsc::channel();
    let work = move || {
        timed!("open", {
            black_box((touch(1000), spin(30)));
            sender.send(()).unwrap();
            loop {
                thread::park();
            }
        })
    };
    thread::Builder::new().name("a) b (c".into()).spawn(work).unwrap();
    receiver.recv().unwrap();
}
