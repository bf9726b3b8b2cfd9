//! Calls that can be suspended. Each poll is a frame on the thread that polls, and the call itself
//! carries its times from one poll to the next.

use std::panic::UnwindSafe;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;
use timed_state_core::ON;
use timed_state_core::key::Token;
use timed_state_core::polls::Polls;

use super::State;
use super::range::Range;
use crate::entry::{self, fast};

#[derive(Clone, Copy, Debug)]
enum Phase {
    Unpolled,
    /// In the poll that has this token.
    Running(Token),
    Suspended,
    /// Ended, or not recorded.
    Done,
}

#[derive(Debug)]
#[doc(hidden)]
pub struct AsyncCall {
    phase: Phase,
    state: State,
    polls: Polls,
}

impl AsyncCall {
    #[inline]
    pub fn unpolled(state: State) -> Self {
        Self { phase: Phase::Unpolled, state, polls: Polls::NONE }
    }

    /// The rest of a call that has been counted, and has had its first turn as a plain call.
    pub fn rest(state: State) -> Self {
        Self { phase: Phase::Unpolled, state, polls: Polls::COUNTED }
    }

    #[inline]
    pub fn enter(state: State) -> Self {
        let mut call = Self::unpolled(state);
        if ON {
            call.resume();
        }
        call
    }

    /// Makes each poll of `future` a part of the call.
    #[inline(always)]
    pub fn poll_in<F: Future>(&mut self, future: F) -> Waiting<'_, F> {
        Waiting { future, call: self }
    }

    /// Hands the rest of the call to `future`.
    #[inline]
    pub fn continue_in<F: Future>(mut self, future: F) -> TimedFuture<F> {
        if ON {
            self.suspend();
        }
        TimedFuture { future, call: self }
    }

    pub fn resume(&mut self) {
        if matches!(self.phase, Phase::Unpolled | Phase::Suspended) {
            self.phase = match self.begin_poll() {
                Token::NONE => Phase::Done,
                token => Phase::Running(token),
            };
            Range::begin(self.state.0, matches!(self.phase, Phase::Running(_)));
        }
    }

    #[inline]
    fn begin_poll(&mut self) -> Token {
        if self.polls.is_off(self.state.0) {
            return Token::NONE;
        }
        entry::choose();
        fast::begin_poll(self.state.0, &mut self.polls)
    }

    pub fn suspend(&mut self) {
        if let Phase::Running(token) = self.phase {
            self.phase = Phase::Suspended;
            Range::of(self.state.0).end(true);
            fast::end_poll(token, &mut self.polls, false);
        }
    }

    /// A cancelled future takes one more turn, in which those that it awaits are dropped.
    #[inline]
    fn cancel(&mut self) {
        if ON && matches!(self.phase, Phase::Suspended) {
            self.resume();
        }
    }

    fn end(&mut self) {
        self.cancel();
        if let Phase::Running(token) = self.phase {
            Range::of(self.state.0).end(true);
            fast::end_poll(token, &mut self.polls, true);
        }
        self.phase = Phase::Done;
    }
}

impl Drop for AsyncCall {
    #[inline]
    fn drop(&mut self) {
        if ON {
            self.end();
        }
    }
}

pin_project! {
    /// A future that is timed in a state. Made by [`State::time`].
    ///
    /// The state's total is the time spent in polls, and its elapsed time runs from the first poll
    /// until the future completes or is dropped. It may move between threads.
    #[derive(Debug)]
    #[must_use = "futures do nothing unless they are awaited"]
    pub struct TimedFuture<F> {
        #[pin]
        future: F,
        call: AsyncCall,
    }

    impl<F> PinnedDrop for TimedFuture<F> {
        fn drop(this: Pin<&mut Self>) {
            this.project().call.cancel();
        }
    }
}

#[inline(always)]
#[doc(hidden)]
pub fn timed<F: Future>(state: State, future: F) -> TimedFuture<F> {
    TimedFuture { future, call: AsyncCall::unpolled(state) }
}

/// Ends the call, also on a panic, unless it is forgotten.
struct Ending<'a>(&'a mut AsyncCall);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.end();
    }
}

impl<F: Future> Future for TimedFuture<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        if !ON {
            return this.future.poll(context);
        }
        this.call.resume();
        let ending = Ending(this.call);
        let poll = this.future.poll(context);
        if poll.is_pending() {
            ending.0.suspend();
            std::mem::forget(ending);
        }
        poll
    }
}

/// What `timed!` puts before each `.await` in its expression.
#[doc(hidden)]
pub trait Wait: IntoFuture + Sized {
    #[inline(always)]
    fn __timed_state_wait(self, call: &mut AsyncCall) -> Waiting<'_, Self::IntoFuture> {
        call.poll_in(self.into_future())
    }
}

impl<F: IntoFuture> Wait for F {}

pin_project! {
    pub struct Waiting<'a, F> {
        #[pin]
        future: F,
        call: &'a mut AsyncCall,
    }

    impl<F> PinnedDrop for Waiting<'_, F> {
        fn drop(this: Pin<&mut Self>) {
            this.project().call.cancel();
        }
    }
}

/// A panic cannot leave the call's times half changed. The future that it borrows is a local of the same `async fn`, and
/// decides for that.
impl<F> UnwindSafe for Waiting<'_, F> {}

impl<F: Future> Future for Waiting<'_, F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        if ON {
            this.call.resume();
        }
        let poll = this.future.poll(context);
        if ON && poll.is_pending() {
            this.call.suspend();
        }
        poll
    }
}
