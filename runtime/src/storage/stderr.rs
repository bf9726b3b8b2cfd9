//! The standard error stream. A batch job's is often a file beside the run's folder, and hangs when that does.

use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use timed_state_os::descriptors::{self, Stream};

use super::BRIEFLY;
use crate::background::Worker;

static WORKER: OnceLock<Worker<String>> = OnceLock::new();
static IS_ABANDONED: AtomicBool = AtomicBool::new(false);

fn write_now(text: &str) -> io::Result<()> {
    Stream::Error.write_all(text.as_bytes())
}

/// A terminal or a pipe is written at once, since its reader may take any time and still wants all.
pub(crate) fn write(text: &str) {
    if !descriptors::stderr_is_file() || IS_ABANDONED.load(Relaxed) {
        return drop(write_now(text));
    }
    let handle = |texts: Vec<String>| write_now(&texts.concat());
    let worker = WORKER.get_or_init(|| Worker::new("ts-stderr", Duration::ZERO, handle));
    let keeps_up = worker.load() == 0;
    worker.send(text.to_owned(), text.len());
    if keeps_up {
        worker.wait_for_load(0, BRIEFLY);
    }
}

/// Waits until all is written, or the timeout is over.
pub(crate) fn finish() {
    WORKER
        .get()
        .filter(|_| !IS_ABANDONED.load(Relaxed))
        .inspect(|worker| _ = super::finish(worker));
}

/// Gives up the worker. A forked child lacks its thread, and a process that ends in haste may hold its lock.
pub(crate) fn abandon_worker() {
    IS_ABANDONED.store(true, Relaxed);
}
