//! A queue of work that may block, and a thread that exists while there is any.

use std::collections::VecDeque;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use timed_state_core::boundary;
use timed_state_os::thread::Thread;

use super::spawn::spawn;

/// The worker takes items together up to this weight. Slow storage then gets few writes, and waiting
/// threads still see steady progress.
const BATCH: usize = 1 << 20;

/// How many workers have been waited for in vain, and have not caught up since.
static OVERDUE: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn any_is_overdue() -> bool {
    OVERDUE.load(Relaxed) > 0
}

type Handler<T> = Box<dyn FnMut(Vec<T>) -> io::Result<()> + Send>;

struct Queue<T> {
    items: VecDeque<(T, usize)>,
    /// The weight of all items so far, and of those that are done.
    sent: u64,
    handled: u64,
    /// Whether it counts in `OVERDUE`.
    is_overdue: bool,
    /// Whether some thread will handle them.
    is_served: bool,
    /// That thread takes it out meanwhile.
    handler: Option<Handler<T>>,
    /// The handler's latest error.
    error: Option<io::Error>,
    thread: Option<Thread>,
}

struct Inner<T> {
    queue: Mutex<Queue<T>>,
    arrived: Condvar,
    lightened: Condvar,
    /// How long the thread waits for more before it ends.
    linger: Duration,
}

/// Hands items to a function, in order, on a thread of its own.
pub(crate) struct Worker<T> {
    inner: Arc<Inner<T>>,
    name: &'static str,
}

impl<T> Inner<T> {
    fn queue(&self) -> MutexGuard<'_, Queue<T>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn serve(&self, linger: Duration) {
        let mut queue = self.queue();
        let Some(mut handler) = queue.handler.take() else { return };
        loop {
            if !linger.is_zero() {
                let waited =
                    self.arrived.wait_timeout_while(queue, linger, |queue| queue.items.is_empty());
                queue = waited.unwrap_or_else(PoisonError::into_inner).0;
            }
            let (mut batch, mut weight) = (Vec::new(), 0);
            while weight < BATCH
                && let Some((item, more)) = queue.items.pop_front()
            {
                batch.push(item);
                weight += more;
            }
            if batch.is_empty() {
                (queue.handler, queue.is_served) = (Some(handler), false);
                return;
            }
            drop(queue);
            let error = boundary::enter(|| handler(batch)).and_then(Result::err);
            queue = self.queue();
            queue.error = error.or(queue.error.take());
            queue.handled += weight as u64;
            if queue.handled == queue.sent && std::mem::take(&mut queue.is_overdue) {
                OVERDUE.fetch_sub(1, Relaxed);
            }
            self.lightened.notify_all();
        }
    }
}

impl<T: Send + 'static> Worker<T> {
    pub(crate) fn new(
        name: &'static str,
        linger: Duration,
        handler: impl FnMut(Vec<T>) -> io::Result<()> + Send + 'static,
    ) -> Self {
        let inner = Inner {
            queue: Mutex::new(Queue {
                items: VecDeque::new(),
                sent: 0,
                handled: 0,
                is_overdue: false,
                is_served: false,
                handler: Some(Box::new(handler)),
                error: None,
                thread: None,
            }),
            arrived: Condvar::new(),
            lightened: Condvar::new(),
            linger,
        };
        Self { inner: Arc::new(inner), name }
    }

    /// Queues `item`, which takes about `bytes` of memory, and returns at once. If the process may have no more
    /// threads, the caller does the work, since results matter more than a bounded wait.
    pub(crate) fn send(&self, item: T, bytes: usize) {
        if !self.queue_for_thread(item, bytes) {
            self.inner.serve(Duration::ZERO);
        }
    }

    /// The same for work that must not be done on the caller's thread. It then waits for a later attempt.
    pub(crate) fn send_aside(&self, item: T) {
        if !self.queue_for_thread(item, 0) {
            self.inner.queue().is_served = false;
        }
    }

    /// False if no thread can be started. The queue is then marked as served by the caller.
    fn queue_for_thread(&self, item: T, bytes: usize) -> bool {
        let (mut queue, weight) = (self.inner.queue(), bytes.max(1));
        queue.items.push_back((item, weight));
        queue.sent += weight as u64;
        if std::mem::replace(&mut queue.is_served, true) {
            drop(queue);
            self.inner.arrived.notify_one();
            return true;
        }
        let own = Arc::clone(&self.inner);
        queue.thread = spawn(self.name, Box::new(move || own.serve(own.linger))).ok();
        queue.thread.is_some()
    }
}

impl<T> Worker<T> {
    /// The bytes that have been sent and not yet handled.
    pub(crate) fn load(&self) -> usize {
        let queue = self.inner.queue();
        (queue.sent - queue.handled) as usize
    }

    /// The handler's latest error since the last call.
    pub(crate) fn take_error(&self) -> io::Result<()> {
        self.inner.queue().error.take().map_or(Ok(()), Err)
    }

    /// Notes that a long wait was in vain.
    pub(crate) fn set_overdue(&self) {
        let mut queue = self.inner.queue();
        if queue.handled < queue.sent && !std::mem::replace(&mut queue.is_overdue, true) {
            OVERDUE.fetch_add(1, Relaxed);
        }
    }

    /// Waits until at most `bytes` are left of what has been sent so far. What other threads send meanwhile
    /// does not count. False if `patience` runs out first.
    pub(crate) fn wait_for_load(&self, bytes: usize, patience: Duration) -> bool {
        let queue = self.inner.queue();
        let wanted = queue.sent.saturating_sub(bytes as u64);
        let waited = self
            .inner
            .lightened
            .wait_timeout_while(queue, patience, |queue| queue.handled < wanted);
        let mut queue = waited.unwrap_or_else(PoisonError::into_inner).0;
        let (is_light, is_over) = (queue.handled >= wanted, !queue.is_served);
        // A program that counts its threads must not find one that is only ending.
        let ending = queue.thread.take_if(|_| is_over);
        drop(queue);
        ending.into_iter().for_each(Thread::join);
        is_light
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    const LONG: Duration = Duration::from_secs(100);

    #[test]
    fn a_wait_ends_although_other_threads_keep_the_queue_full() {
        // Each item sends the next, so that the queue is never empty.
        let own = Arc::new(Mutex::new(None::<Arc<Worker<()>>>));
        let next = Arc::clone(&own);
        let worker = Arc::new(Worker::new("ts-test", Duration::ZERO, move |_| {
            next.lock().unwrap().iter().for_each(|worker| worker.send((), BATCH));
            Ok(())
        }));
        *own.lock().unwrap() = Some(Arc::clone(&worker));
        worker.send((), BATCH);
        assert!(worker.wait_for_load(0, LONG));
        own.lock().unwrap().take();
    }

    #[test]
    fn a_worker_that_catches_up_is_no_longer_overdue() {
        let (release, released) = mpsc::channel::<()>();
        let worker = Worker::new("ts-test", Duration::ZERO, move |_| {
            released.recv().map_err(io::Error::other)
        });
        worker.send((), 1);
        assert!(!worker.wait_for_load(0, Duration::ZERO));
        worker.set_overdue();
        assert!(any_is_overdue());
        drop(release);
        assert!(worker.wait_for_load(0, LONG) && !any_is_overdue());
    }
}
