//! Programs whose stacks are sampled. Each `burn_*` function runs in one state only, so a sample of it anywhere
//! else is a sample that went astray.

use std::hint::black_box;
use std::task::{Context, Waker};
use std::time::Duration;

use timed_state::{CallPath, State, timed, timed_state};

crate::scenarios!(
    alternates,
    burns,
    burns_after_fork,
    burns_for_ever,
    burns_when_told,
    waits_between_burns,
    starts_many_threads
);

macro_rules! burners {
    ($($name:ident)*) => {$(
        #[inline(never)]
        fn $name(mut rounds: u32) {
            // The name keeps the linker from merging equal functions.
            let mut sum = black_box(stringify!($name).as_ptr().addr());
            while rounds > 0 {
                (sum, rounds) = (sum ^ (sum >> 3) ^ (sum << 5), rounds - 1);
            }
            black_box(sum);
        }
    )*};
}

burners!(burn_caller burn_timed burn_counted burn_guarded burn_polled burn_adopted);
burners!(burn_untimed burn_unannotated burn_briefly);

/// Repeats `work` until the thread has had `milliseconds` more of CPU time, however busy the machine is.
pub fn for_cpu_time(milliseconds: i64, mut work: impl FnMut()) {
    let now = || {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the pointer is to a live `timespec`.
        unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
        time.tv_sec * 1000 + time.tv_nsec / 1_000_000
    };
    let end = now() + milliseconds;
    while now() < end {
        (0..20).for_each(|_| work());
    }
}

#[timed_state]
fn timed() {
    burn_timed(1000);
}

#[timed_state(sample = 64)]
fn counted() {
    burn_counted(1000);
}

#[timed_state]
async fn polled() {
    burn_polled(1000);
}

/// Every kind of call, each for a few microseconds.
fn alternates() {
    let guarded = State::new("app", "guarded");
    let elsewhere = timed!("elsewhere", CallPath::current());
    for_cpu_time(1500, || {
        timed!("caller", {
            timed();
            burn_caller(1000);
            counted();
            let guard = guarded.enter();
            burn_guarded(1000);
            drop(guard);
            _ = std::pin::pin!(polled()).poll(&mut Context::from_waker(Waker::noop()));
            elsewhere.run(|| burn_adopted(1000));
        });
        burn_untimed(1000);
    });
}

/// The loop is one line, since some processors charge most of its samples to the branch.
#[inline(always)]
#[rustfmt::skip]
fn inlined_into_relax() {
    let (mut sum, mut rounds) = (black_box(1_usize), 20_000);
    while rounds > 0 { (sum, rounds) = (sum ^ (sum >> 3) ^ (sum << 5), rounds - 1) } // the hot line
    black_box(sum);
}

#[timed_state]
fn relax() {
    for_cpu_time(400, inlined_into_relax);
    // `HEAVIER` makes the program slower in one function.
    if std::env::var_os("HEAVIER").is_some() {
        for_cpu_time(400, || burn_timed(20_000));
    }
    std::thread::sleep(Duration::from_millis(400));
}

fn burns() {
    timed_state::init();
    for_cpu_time(200, || burn_untimed(20_000));
    relax();
    std::thread::spawn(|| for_cpu_time(400, || burn_unannotated(20_000))).join().unwrap();
}

fn burns_for_ever() {
    timed!(
        "endless",
        loop {
            burn_timed(20_000);
        }
    );
}

/// Forks before the runtime starts, as a daemon does.
fn burns_after_fork() {
    // SAFETY: the process has one thread, and the parent does nothing more.
    unsafe {
        if libc::fork() != 0 {
            libc::_exit(0);
        }
    }
    burns();
}

/// Starts the runtime only after a line on its input.
fn burns_when_told() {
    std::io::stdin().read_line(&mut String::new()).unwrap();
    burns();
}

/// Fails if a signal interrupts any wait. The standard library would hide that by trying again.
fn waits_between_burns() {
    timed!(
        "waits",
        for _ in 0..300 {
            for_cpu_time(2, || burn_briefly(1000));
            let nap = libc::timespec { tv_sec: 0, tv_nsec: 500_000 };
            // SAFETY: the pointers are to a live value, or null with a count of 0.
            let results = unsafe {
                [
                    libc::nanosleep(&nap, std::ptr::null_mut()),
                    libc::poll(std::ptr::null_mut(), 0, 1),
                ]
            };
            assert_eq!(results, [0, 0], "{}", std::io::Error::last_os_error());
        }
    );
}

/// Ends once the rings of its 2,000 threads have been freed.
fn starts_many_threads() {
    (0..2000)
        .for_each(|_| std::thread::spawn(|| timed!("brief", burn_briefly(1000))).join().unwrap());
    std::thread::spawn(|| for_cpu_time(200, timed)).join().unwrap();
    let rings =
        || std::fs::read_to_string("/proc/self/maps").unwrap().matches("perf_event").count();
    timed_state_tests::wait_until(|| rings() <= 2);
}
