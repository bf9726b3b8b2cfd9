//! Watching drops, driving futures, and reading the profile.

use std::cell::RefCell;
use std::future::{Future, poll_fn};
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use timed_state::StateInfo;

thread_local! {
    static EVENTS: RefCell<Vec<&'static str>> = const { RefCell::new(Vec::new()) };
}

pub fn note(event: &'static str) {
    EVENTS.with_borrow_mut(|events| events.push(event));
}

pub fn take_events() -> Vec<&'static str> {
    EVENTS.take()
}

/// Notes its name when dropped.
pub struct Noisy(pub &'static str);

impl Noisy {
    pub fn len(&self) -> usize {
        self.0.len()
    }
}

impl Drop for Noisy {
    fn drop(&mut self) {
        note(self.0);
    }
}

pub fn block_on<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    let mut context = Context::from_waker(Waker::noop());
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut context) {
            return output;
        }
    }
}

/// Suspends exactly once.
pub fn pause() -> impl Future<Output = ()> {
    let mut paused = false;
    poll_fn(move |context| {
        if std::mem::replace(&mut paused, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
}

pub fn require_send<T: Send>(value: T) -> T {
    value
}

/// Polls `future` at most `polls` times, drops it, and returns what happened.
pub fn events_of(future: impl Future, polls: usize) -> Vec<&'static str> {
    let mut future = Box::pin(future);
    let mut context = Context::from_waker(Waker::noop());
    let ready = (0..polls).any(|_| future.as_mut().poll(&mut context).is_ready());
    note(if ready { "ready" } else { "cancelled" });
    drop(future);
    take_events()
}

/// `None` if there is no such state.
pub fn calls(group: &str, name: &str) -> Option<u64> {
    let snapshot = timed_state::snapshot();
    let found = snapshot.states().find(|(state, _)| state.group == group && state.name == name);
    found.map(|(_, totals)| totals.calls())
}

#[track_caller]
pub fn info(group: &str, name: &str) -> StateInfo {
    let mut states = timed_state::states().into_iter();
    states.find(|state| state.group == group && state.name == name).expect(name)
}

/// The sorted names of a group's states.
pub fn names(group: &str) -> Vec<String> {
    let states = timed_state::states().into_iter();
    states.filter(|state| state.group == group).map(|state| state.name).collect()
}

/// The call paths that end in a state, each like `outer/inner`.
pub fn paths(group: &str, name: &str) -> Vec<String> {
    let snapshot = timed_state::snapshot();
    let paths = snapshot.paths().map(|(path, _)| path);
    paths
        .filter(|path| path.last().is_some_and(|last| last.group == group && last.name == name))
        .map(|path| path.iter().map(|state| &*state.name).collect::<Vec<_>>().join("/"))
        .collect()
}
