//! Writing files without harm to the program.
//!
//! Storage may be slow, full or hung for good. So the program's threads hand their bytes to a
//! [`Worker`], and wait for it only as long as [`BRIEFLY`] or [`timeout`] says. They write a file
//! themselves only if the worker's thread cannot be started.

mod document;
mod file;
pub(crate) mod stderr;

use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub(crate) use self::document::Document;
pub(crate) use self::file::{OpenFile, Outlasts, replace};
use crate::background::{Worker, any_is_overdue};

/// The longest that a program is kept from its work.
pub(crate) const BRIEFLY: Duration = Duration::from_millis(500);

static TIMEOUT_MS: AtomicU64 = AtomicU64::new(10_000);
static MOST_MS: AtomicU64 = AtomicU64::new(u64::MAX);

/// The longest that a process which is ending waits for its files.
pub(crate) fn timeout() -> Duration {
    Duration::from_millis(TIMEOUT_MS.load(Relaxed).min(MOST_MS.load(Relaxed)))
}

/// For a process that is ending in haste, and has only a few seconds for all.
pub(crate) fn hurry() {
    MOST_MS.store(1500, Relaxed);
}

/// `wanted` is the user's choice. Without one, a large job gets longer, since all its ranks save at once.
pub(crate) fn set_timeout(wanted: Option<Duration>, ranks: u32) {
    let timeout = wanted.unwrap_or(Duration::from_secs(10 + u64::from(ranks) / 200));
    TIMEOUT_MS.store(timeout.as_millis().try_into().unwrap_or(u64::MAX), Relaxed);
}

/// Waits until `worker` has written all that it was given. Once one such wait has been in vain, the others
/// are brief until that worker has caught up, so that hung storage costs the timeout only once.
pub(crate) fn finish<T>(worker: &Worker<T>) -> io::Result<()> {
    finish_after(worker, Duration::ZERO)
}

/// The same for work that also waits up to `waits` for other things than the storage.
fn finish_after<T>(worker: &Worker<T>, waits: Duration) -> io::Result<()> {
    let patience =
        if any_is_overdue() { timeout().min(BRIEFLY) } else { timeout().saturating_add(waits) };
    if worker.wait_for_load(0, patience) {
        return Ok(());
    }
    worker.set_overdue();
    let why =
        format!("the storage did not answer within {:?} (TIMED_STATE_SAVE_TIMEOUT)", timeout());
    Err(io::Error::new(io::ErrorKind::TimedOut, why))
}

/// Has a worker do `work`, which waits up to `waits` for other processes, and waits for that as [`finish`] does.
pub(crate) fn aside<R: Send + 'static>(
    waits: Duration,
    work: impl FnOnce() -> io::Result<R> + Send + 'static,
) -> io::Result<R> {
    type Work = Box<dyn FnOnce() + Send>;
    fn run(waits: Duration, work: Work) -> io::Result<()> {
        let worker = Worker::new("ts-meeting", Duration::ZERO, |all: Vec<Work>| {
            all.into_iter().for_each(|work| work());
            Ok(())
        });
        worker.send(work, 0);
        finish_after(&worker, waits)
    }
    let result = Arc::new(Mutex::new(None));
    let place = Arc::clone(&result);
    run(waits, Box::new(move || _ = place.lock().map(|mut place| *place = Some(work()))))?;
    let result = result.lock().ok().and_then(|mut result| result.take());
    result.unwrap_or_else(|| Err(io::ErrorKind::Other.into()))
}
