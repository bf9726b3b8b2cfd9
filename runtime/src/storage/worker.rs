//! A queue of work that may block, and a thread that exists while there is any.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::background;

/// The worker takes items together up to this weight. Slow storage then gets few writes, and waiting
/// threads still see steady progress.
const BATCH: usize = 1 << 20;

type Handler<T> = Box<dyn FnMut(Vec<T>) + Send>;

struct Queue<T> {
    items: VecDeque<(T, usize)>,
    /// The weight of those items, and of the batch in hand.
    load: usize,
    /// Whether some thread will handle them.
    is_served: bool,
    thread: Option<JoinHandle<()>>,
}

struct Inner<T> {
    queue: Mutex<Queue<T>>,
    arrived: Condvar,
    lightened: Condvar,
    handler: Mutex<Handler<T>>,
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
                queue.is_served = false;
                return;
            }
            drop(queue);
            let mut handler = self.handler.lock().unwrap_or_else(PoisonError::into_inner);
            _ = catch_unwind(AssertUnwindSafe(|| handler(batch)));
            queue = self.queue();
            queue.load -= weight;
            self.lightened.notify_all();
        }
    }
}

impl<T: Send + 'static> Worker<T> {
    pub(crate) fn new(
        name: &'static str,
        linger: Duration,
        handler: impl FnMut(Vec<T>) + Send + 'static,
    ) -> Self {
        let inner = Inner {
            queue: Mutex::new(Queue {
                items: VecDeque::new(),
                load: 0,
                is_served: false,
                thread: None,
            }),
            arrived: Condvar::new(),
            lightened: Condvar::new(),
            handler: Mutex::new(Box::new(handler)),
            linger,
        };
        Self { inner: Arc::new(inner), name }
    }

    /// Queues `item`, which takes about `bytes` of memory, and returns at once.
    pub(crate) fn send(&self, item: T, bytes: usize) {
        let (mut queue, weight) = (self.inner.queue(), bytes.max(1));
        queue.items.push_back((item, weight));
        queue.load += weight;
        if std::mem::replace(&mut queue.is_served, true) {
            drop(queue);
            return self.inner.arrived.notify_one();
        }
        let own = Arc::clone(&self.inner);
        queue.thread = background::spawn(self.name, move || own.serve(own.linger)).ok();
        // If the process may have no more threads, its results matter more than a bounded wait.
        if queue.thread.is_none() {
            drop(queue);
            self.inner.serve(Duration::ZERO);
        }
    }
}

impl<T> Worker<T> {
    /// The bytes that have been sent and not yet handled.
    pub(crate) fn load(&self) -> usize {
        self.inner.queue().load
    }

    /// Waits until the load is at most `bytes`. False if `patience` runs out first.
    pub(crate) fn wait_for_load(&self, bytes: usize, patience: Duration) -> bool {
        let waited =
            self.inner
                .lightened
                .wait_timeout_while(self.inner.queue(), patience, |queue| queue.load > bytes);
        let mut queue = waited.unwrap_or_else(PoisonError::into_inner).0;
        let (is_light, is_over) = (queue.load <= bytes, !queue.is_served);
        // A program that counts its threads must not find one that is only ending.
        let ending = queue.thread.take_if(|_| is_over);
        drop(queue);
        ending.into_iter().for_each(|thread| _ = thread.join());
        is_light
    }
}
