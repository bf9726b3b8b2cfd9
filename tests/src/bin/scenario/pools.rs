use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::mpsc;
use std::thread;

use rayon::prelude::*;
use timed_state::rayon::InCallPath;
use timed_state::sync::{Barrier, Condvar, Mutex, RwLock};
use timed_state::{CallPath, count, timed, timed_state};

use crate::{leaf, nap, outer};

crate::scenarios![
    adopts,
    keeps_paths,
    steals,
    iterates,
    contends,
    uses_plain_rayon,
    installs,
    shares_a_pool,
    waits_for_bare_jobs
];

fn adopts() {
    outer(|| {
        let path = CallPath::current();
        thread::scope(|scope| {
            scope.spawn(|| path.run(|| nap(30)));
            // This thread is in a state of its own when it takes on the other's work.
            scope.spawn(|| {
                timed!("thief", path.run(|| thread::sleep(std::time::Duration::from_millis(100))))
            });
        });
        path.run(leaf);
    });
}

/// A clone of a path is adopted after the original has been dropped, and the thread that took it has ended.
fn keeps_paths() {
    fn crosses_threads_and_panics(_: &(impl Send + Sync + UnwindSafe + RefUnwindSafe)) {}
    let root = thread::spawn(CallPath::current).join().unwrap();
    let take = || timed!("taker", timed!("taken", CallPath::current()));
    let taken = thread::spawn(take).join().unwrap();
    let kept = taken.clone();
    drop(taken);
    crosses_threads_and_panics(&kept);
    assert_eq!(format!("{root:?} {kept:?}"), "CallPath { depth: 0, .. } CallPath { depth: 2, .. }");
    outer(|| {
        (0..1000).for_each(|_| kept.clone().run(leaf));
        root.run(leaf);
    });
}

#[timed_state]
fn halve(size: u32) {
    if size == 1 {
        leaf()
    } else {
        timed_state::rayon::join(|| halve(size / 2), || halve(size - size / 2)).0
    }
}

/// Two callers share a pool, so each one's jobs are stolen by threads that wait inside the other's.
fn steals() {
    rayon::ThreadPoolBuilder::new().num_threads(4).build_global().unwrap();
    let nested = || {
        timed_state::rayon::scope(|scope| {
            (0..50).for_each(|_| scope.spawn(|scope| outer(|| scope.spawn(|_| halve(100)))))
        })
    };
    thread::scope(|scope| {
        scope.spawn(|| timed!("left", halve(5000)));
        scope.spawn(|| timed!("right", nested()));
    });
}

fn iterates() {
    let items = || (0..1000_u32).into_par_iter();
    let before = |x: u32| timed!("before", x);
    assert!(
        timed!("collect", items().map(before).in_call_path().collect::<Vec<_>>())
            .into_iter()
            .eq(0..1000)
    );
    timed!("zip", items().map(before).in_call_path().zip(items()).enumerate().for_each(|_| leaf()));
    timed!("filter", items().in_call_path().filter(|x| before(*x) < 10).for_each(|_| leaf()));
    timed!(
        "skip",
        items().map(before).in_call_path().skip(900).in_call_path().for_each(|_| leaf())
    );
    timed!(
        "nested",
        (0..10)
            .into_par_iter()
            .in_call_path()
            .for_each(|_| outer(|| items().in_call_path().for_each(|_| leaf())))
    );
    assert_eq!(
        timed!(
            "flat",
            items()
                .in_call_path()
                .flat_map(|x| [before(x), x].into_par_iter().map(before))
                .in_call_path()
                .sum::<u32>()
        ),
        999_000
    );
}

fn pool(threads: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
}

#[timed_state]
fn divide(size: u32) {
    if size > 1 {
        rayon::join(|| divide(size / 2), || divide(size - size / 2));
    }
}

/// No adapter says whose work the jobs are.
fn uses_plain_rayon() {
    let pool = pool(4);
    for _ in 0..20 {
        timed!("counts", (0..500).into_par_iter().for_each(|_| count!("cells", 2)));
        timed!("calls", (0..500).into_par_iter().for_each(|_| outer(leaf)));
        timed!(
            "in a pool",
            pool.install(|| rayon::join(|| timed!("left", nap(1)), || timed!("right", nap(1))))
        );
        divide(100);
    }
    (0..7).into_par_iter().for_each(|_| count!("cells", 1));
    (0..7).into_par_iter().for_each(|_| leaf());
}

/// A worker runs the calling code. Its first job holds the others back until it has begun, which is nearly always so anyway.
fn installs() {
    let jobs = || {
        let barrier = std::sync::Barrier::new(2);
        let job = || timed!("job", barrier.wait());
        timed!("job", ());
        rayon::join(job, job);
        let counted = || (barrier.wait(), count!("cells", 1), barrier.wait());
        rayon::join(counted, counted);
    };
    outer(|| pool(2).install(|| (0..3).for_each(|_| timed!("solve", jobs()))));
}

fn shares_a_pool() {
    let barrier = std::sync::Barrier::new(2);
    let work = || (barrier.wait(), (0..10).into_par_iter().for_each(|_| leaf()), barrier.wait());
    thread::scope(|scope| {
        scope.spawn(|| timed!("left", work()));
        scope.spawn(|| timed!("right", work()));
    });
}

#[inline(always)]
fn spend_cpu(milliseconds: i64) {
    let used_ms = || {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the pointer is to a live `timespec`.
        unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
        time.tv_sec * 1000 + time.tv_nsec / 1_000_000
    };
    let until = used_ms() + milliseconds;
    while used_ms() < until {
        (0..20_000).for_each(|number| _ = std::hint::black_box(number));
    }
}

/// The workers never enter a state.
fn waits_for_bare_jobs() {
    #[timed_state]
    fn heavy() {
        (0..2).into_par_iter().for_each(|_| spend_cpu(60));
    }
    #[timed_state]
    fn light() {
        (0..2).into_par_iter().for_each(|_| spend_cpu(20));
    }
    (0..4).for_each(|_| (heavy(), light(), nap(20)).0);
}

fn contends() {
    static QUEUE: Mutex<u32> = Mutex::named("queue", 0);
    let (table, barrier, changed) =
        (RwLock::with_name(format!("table {}", 1), 0), Barrier::named("step", 2), Condvar::new());
    let is_waiting =
        |name| timed_state::snapshot().find(name).is_some_and(|state| state.calls() > 0);
    let (held, wait_held) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(|| {
            let (queue, table) = (QUEUE.lock().unwrap(), table.write().unwrap());
            held.send(()).unwrap();
            while !is_waiting("queue (wait)") {}
            nap(20);
            drop(queue);
            while !is_waiting("table 1 (read wait)") {}
            drop(table);
            barrier.wait();
            nap(200);
            *QUEUE.lock().unwrap() = 1;
            changed.notify_one();
        });
        wait_held.recv().unwrap();
        assert!(QUEUE.try_lock().is_err() && table.try_read().is_err());
        let queue = QUEUE.lock().unwrap();
        drop(table.read().unwrap());
        barrier.wait();
        assert_eq!(*timed!("sleeper", changed.wait_while(queue, |value| *value == 0).unwrap()), 1);
    });
    let unnamed = Mutex::new(5);
    _ = std::panic::catch_unwind(|| {
        let _held = unnamed.lock();
        std::panic::resume_unwind(Box::new(()));
    });
    assert_eq!(*unnamed.lock().unwrap_err().into_inner(), 5);
}
