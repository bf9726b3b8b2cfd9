//! Calls of each kind, for a tool that listens to NVTX.

use std::task::{Context, Poll, Waker};

use timed_state::{State, timed, timed_state};

#[timed_state]
fn sweep() {
    timed!("off", enabled = false, ());
}

fn main() {
    timed!("solve", (0..2).for_each(|_| sweep()));

    let (first, second) = (State::new("", "first").enter(), State::new("", "second").start());
    drop(first);
    second.stop();

    let mut results = [Poll::Pending, Poll::Ready(())].into_iter();
    let polled = std::future::poll_fn(|_| results.next().unwrap_or(Poll::Ready(())));
    let mut future = std::pin::pin!(State::new("", "poll").time(polled));
    while future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {}
}
