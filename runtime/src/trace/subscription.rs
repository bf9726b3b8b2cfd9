//! Events for backends. They go through a queue to a thread of their own, so that a backend never
//! runs in the middle of the program's code, which may hold any lock.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use timed_state_profile::trace::{Decoder, Envelope, Events, Mark, Record};
use timed_state_profile::{Incident, StateId};

use crate::backend::{Event, EventKind};
use crate::output::{self, subscribers};
use crate::warn::warn;
use crate::{shared, sys};

/// About 64 MB. The program never waits for a backend, so one that falls further behind is cut off.
const MAX_QUEUED: usize = 1024;

static WANTED: AtomicBool = AtomicBool::new(false);
static OVERRUN: AtomicBool = AtomicBool::new(false);
static CLOSING: AtomicBool = AtomicBool::new(false);
static QUEUE: Mutex<VecDeque<(u32, Decoder)>> = Mutex::new(VecDeque::new());
static QUEUED: Condvar = Condvar::new();
/// Each thread's open states, since a stored exit does not name its state.
static OPEN: Mutex<Option<HashMap<u32, Vec<StateId>>>> = Mutex::new(None);

fn queue() -> MutexGuard<'static, VecDeque<(u32, Decoder)>> {
    QUEUE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn is_wanted() -> bool {
    WANTED.load(Relaxed)
}

pub(super) fn incident() -> Option<Incident> {
    OVERRUN.load(Relaxed).then_some(Incident::BackendOverrun)
}

/// Notes that a backend wants events.
pub(crate) fn subscribe() {
    if !WANTED.swap(true, Relaxed)
        && let Err(error) = sys::spawn_quiet("ts-events", deliver_for_ever)
    {
        warn(format_args!(
            "cannot start the thread for events: {error}; backends get them at exit"
        ));
    }
}

/// False if no backend wants more.
pub(super) fn offer(thread: u32, events: &Events) -> bool {
    if !is_wanted() || OVERRUN.load(Relaxed) {
        return false;
    }
    let mut queue = queue();
    if queue.len() == MAX_QUEUED {
        OVERRUN.store(true, Relaxed);
    } else if events.size() > 0 {
        queue.push_back((thread, events.decoder()));
        QUEUED.notify_one();
    }
    true
}

fn deliver_for_ever() {
    super::EXEMPT.set(true);
    loop {
        drop(QUEUED.wait_while(queue(), |queue| queue.is_empty() || CLOSING.load(Relaxed)));
        output::announce();
        subscribers::give_events();
        // States that were defined meanwhile were left to this thread.
        output::announce();
    }
}

/// At exit, leaves the rest of the queue to the exiting thread.
pub(crate) fn close() {
    CLOSING.store(true, Relaxed);
    super::EXEMPT.set(true);
}

/// The oldest batch and its thread. The caller holds the backends, so batches stay in order.
pub(crate) fn next_batch() -> Option<(u32, Vec<Event>)> {
    if !is_wanted() {
        return None;
    }
    let (start, ns_per_tick) =
        shared::with(|shared| (shared.clock.start.ticks, shared.steady_ns_per_tick()))?;
    let (thread, mut decoder) = queue().pop_front()?;
    let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
    let stacks = open.get_or_insert_default();
    let (stack, mut events) = (stacks.entry(thread).or_default(), Vec::new());
    while let Ok(Some((ticks, record))) = decoder.read() {
        let kind = match record {
            Record::Enter(state) => {
                stack.push(state);
                Some(EventKind::Enter { state: state.0 })
            }
            Record::Exit => stack.pop().map(|state| EventKind::Exit { state: state.0 }),
            Record::Mark(Mark::Send { envelope: Envelope { peer, tag, .. }, bytes, .. }) => {
                Some(EventKind::Send { peer, tag, bytes })
            }
            Record::Mark(Mark::Receive { envelope: Envelope { peer, tag, .. }, bytes, .. }) => {
                Some(EventKind::Receive { peer, tag, bytes })
            }
            Record::Mark(Mark::Complete(done)) => {
                Some(EventKind::Collective { sent: done.sent, received: done.received })
            }
            Record::Mark(_) => None,
        };
        let time = Duration::from_nanos((ticks.saturating_sub(start) as f64 * ns_per_tick) as u64);
        events.extend(kind.map(|kind| Event { time, kind }));
    }
    if stack.is_empty() {
        stacks.remove(&thread);
    }
    Some((thread, events))
}
