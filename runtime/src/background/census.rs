//! Which threads of ours there are, and their CPU time, which is no work of the program's.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use timed_state_core::boundary;
use timed_state_core::fork::is_forked;
use timed_state_os::task::Task;

/// Stuck storage can keep a worker for longer, and the program must not hang with it.
const PATIENCE: Duration = Duration::from_secs(5);

struct Threads {
    /// How many have been asked for, and have not done their work yet.
    expected: usize,
    live: Vec<Task>,
    /// These have done their work, and the kernel may still count them.
    ending: Vec<Task>,
    ended_ns: u64,
}

/// `None` in a forked child, which may have inherited the lock.
fn threads() -> Option<MutexGuard<'static, Threads>> {
    static THREADS: Mutex<Threads> =
        Mutex::new(Threads { expected: 0, live: Vec::new(), ending: Vec::new(), ended_ns: 0 });
    (!is_forked()).then(|| THREADS.lock().unwrap_or_else(PoisonError::into_inner))
}

/// A thread's entry, from before its start.
pub(super) struct Entry(());

impl Entry {
    pub(super) fn new() -> Self {
        threads().iter_mut().for_each(|threads| threads.expected += 1);
        Self(())
    }

    /// Runs all the `work` of the thread.
    pub(super) fn count(self, work: impl FnOnce()) {
        let task = Task::current();
        boundary::enter(|| threads().map(|mut threads| threads.live.push(task)));
        work();
        boundary::enter(|| {
            let mut threads = threads()?;
            threads.live.retain(|&other| other != task);
            threads.ending.retain(|other| other.exists());
            threads.ending.push(task);
            threads.ended_ns += task.cpu_ns().unwrap_or(0);
            Some(())
        });
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        threads().iter_mut().for_each(|threads| threads.expected -= 1);
    }
}

/// Waits until the kernel counts none of them. Somebody has told them to end.
pub(super) fn wait_for_none() {
    let is_any =
        |it: MutexGuard<'_, Threads>| it.expected > 0 || it.ending.iter().any(|task| task.exists());
    let began = Instant::now();
    while threads().is_some_and(is_any) && began.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_micros(200));
    }
}

/// The CPU time of all so far.
pub(crate) fn own_cpu_ns() -> u64 {
    let sum = |it: MutexGuard<'_, Threads>| {
        it.live.iter().filter_map(|task| task.cpu_ns()).sum::<u64>() + it.ended_ns
    };
    threads().map_or(0, sum)
}
