//! The open requests, by their handles.
//!
//! A call that completes requests looks them up afterwards, so that it pays only for those that completed.
//! By then another thread may have been given the same handle. So each request has a number that only grows,
//! and a call takes the newest request of a handle that is older than the call itself.

use std::cell::UnsafeCell;
use std::hash::BuildHasher;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use rustc_hash::{FxBuildHasher, FxHashMap};
use timed_state_profile::trace::RequestId;

use crate::ffi::{Key, lock};
use crate::pending::{Pending, Persistence, Work};

/// Threads seldom meet in one of this many parts.
const PARTS: usize = 64;
/// How many requests a part keeps whose handles have been given out again.
const MAX_DISPLACED: usize = 16;

/// False once MPI has said that only one thread at a time calls it.
static IS_THREADED: AtomicBool = AtomicBool::new(true);
/// A session has a level of thread support of its own.
static HAS_SESSION: AtomicBool = AtomicBool::new(false);
static ISSUED: AtomicU64 = AtomicU64::new(0);
static TABLE: [Part; PARTS] = [const { Part::new() }; PARTS];

struct Requests {
    /// A part seldom has more than one request at a time, and that one needs no look-up.
    first: Option<(Key, Pending)>,
    others: FxHashMap<Key, Pending>,
    displaced: Vec<(Key, Pending)>,
}

impl Requests {
    #[inline(always)]
    fn get(&mut self, key: Key) -> Option<&mut Pending> {
        match &mut self.first {
            Some((own, pending)) if *own == key => Some(pending),
            _ if self.others.is_empty() => None,
            _ => self.others.get_mut(&key),
        }
    }

    #[inline(always)]
    fn remove(&mut self, key: Key) -> Option<Pending> {
        let first = self.first.take_if(|(own, _)| *own == key);
        first.map(|(_, pending)| pending).or_else(|| self.others.remove(&key))
    }

    /// Returns the request that had this handle.
    #[inline(always)]
    fn insert(&mut self, key: Key, pending: Pending) -> Option<Pending> {
        if let Some(earlier) = self.get(key) {
            return Some(std::mem::replace(earlier, pending));
        }
        if self.first.is_some() {
            return self.others.insert(key, pending);
        }
        self.first = Some((key, pending));
        None
    }
}

#[repr(align(128))]
struct Part {
    lock: Mutex<()>,
    requests: UnsafeCell<Requests>,
}

// SAFETY: `with_part` alone uses the requests, and lets in one thread at a time.
unsafe impl Sync for Part {}

impl Part {
    const fn new() -> Self {
        let requests = Requests {
            first: None,
            others: FxHashMap::with_hasher(FxBuildHasher),
            displaced: Vec::new(),
        };
        Self { lock: Mutex::new(()), requests: UnsafeCell::new(requests) }
    }
}

#[inline(always)]
fn with_part<R>(key: Key, work: impl FnOnce(&mut Requests) -> R) -> R {
    // The map within a part goes by the lowest and the highest bits.
    let part = &TABLE[(FxBuildHasher.hash_one(key) >> 32) as usize % PARTS];
    let _lock = IS_THREADED.load(Relaxed).then(|| lock(&part.lock));
    // SAFETY: we hold the lock, or else the program keeps its MPI calls apart, as its level of thread
    // support obliges it to. `work` calls neither MPI nor this function.
    work(unsafe { &mut *part.requests.get() })
}

/// For the end of `MPI_Init`, where the level of thread support is below `MPI_THREAD_MULTIPLE`.
pub(crate) fn do_without_locks() {
    IS_THREADED.store(HAS_SESSION.load(Relaxed), Relaxed);
}

/// For the start of `MPI_Session_init`.
pub(crate) fn keep_locks() {
    HAS_SESSION.store(true, Relaxed);
    IS_THREADED.store(true, Relaxed);
}

/// A number above those of all requests so far.
#[inline]
pub(crate) fn next_id() -> RequestId {
    if IS_THREADED.load(Relaxed) {
        return RequestId(ISSUED.fetch_add(1, Relaxed) + 1);
    }
    let id = ISSUED.load(Relaxed) + 1;
    ISSUED.store(id, Relaxed);
    RequestId(id)
}

/// The number of the newest request. The program's own synchronisation makes that of any request which it
/// hands to this thread visible here.
#[inline]
pub(crate) fn newest() -> RequestId {
    RequestId(ISSUED.load(Relaxed))
}

/// Adds a request. MPI may give one handle to all sends that were done at once, so a send that had this
/// handle is over, and is returned.
#[inline]
pub(crate) fn insert(key: Key, pending: Pending) -> Option<Pending> {
    with_part(key, |requests| {
        let earlier = requests.insert(key, pending)?;
        if matches!(earlier.work, Work::Send { .. }) {
            return Some(earlier);
        }
        requests.displaced.truncate(MAX_DISPLACED - 1);
        requests.displaced.insert(0, (key, earlier));
        None
    })
}

/// Takes out the request that has this handle now, active or not.
pub(crate) fn remove(key: Key) -> Option<Pending> {
    with_part(key, |requests| requests.remove(key))
}

/// Lets `change` change the request that has this handle now. It must not call MPI.
#[inline]
pub(crate) fn update<R>(key: Key, change: impl FnOnce(&mut Pending) -> R) -> Option<R> {
    with_part(key, |requests| requests.get(key).map(change))
}

/// Notes that a call has completed a request, and returns that if it was active. `newest` is from before the call.
#[inline]
pub(crate) fn complete(key: Key, newest: RequestId) -> Option<Pending> {
    with_part(key, |requests| match requests.get(key) {
        Some(open) if open.id.0 <= newest.0 => match open.persistence {
            Persistence::None => requests.remove(key),
            Persistence::Inactive => None,
            Persistence::Active => {
                open.persistence = Persistence::Inactive;
                Some(open.clone())
            }
        },
        _ => {
            let is_it = |(own, pending): &(Key, Pending)| *own == key && pending.id.0 <= newest.0;
            let at = requests.displaced.iter().position(is_it)?;
            Some(requests.displaced.remove(at).1)
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_threads_that_complete_one_handle_in_turn_each_get_their_own_request() {
        for first_is_quicker in [true, false] {
            let key = Key::of(77_u64 + u64::from(first_is_quicker));
            let mut calls = [(); 2].map(|()| {
                let id = next_id();
                insert(
                    key,
                    Pending { id, persistence: Persistence::None, work: Work::Receive(None) },
                );
                (id, newest())
            });
            calls.rotate_left(usize::from(!first_is_quicker));
            for (id, newest) in calls {
                assert_eq!(complete(key, newest).map(|pending| pending.id), Some(id));
            }
            assert!(complete(key, newest()).is_none());
        }
    }
}
