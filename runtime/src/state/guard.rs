//! Values whose life is a call. None is `Send`: a call ends on the thread where it began.

use std::marker::PhantomData;

use super::State;
use crate::caller::Caller;
use crate::probe;
use crate::recorder::key::Extent;
use crate::recorder::node::Token;

/// Not `Send`, but `Sync`.
type OnItsThread = PhantomData<std::sync::MutexGuard<'static, ()>>;

#[derive(Debug)]
struct Call {
    token: Token,
    thread: OnItsThread,
}

impl Call {
    #[inline(always)]
    fn new(token: Token) -> Self {
        Self { token, thread: PhantomData }
    }
}

impl Drop for Call {
    #[inline(always)]
    fn drop(&mut self) {
        probe::exit_guarded(self.token);
    }
}

/// The call of a timed function or block.
#[doc(hidden)]
pub struct Scope(Token, OnItsThread);

impl Drop for Scope {
    #[inline(always)]
    fn drop(&mut self) {
        probe::exit(self.0);
    }
}

impl Scope {
    #[inline(always)]
    pub fn enter(state: State) -> Self {
        Self(probe::enter(state.0), PhantomData)
    }

    #[inline(always)]
    pub(crate) fn enter_from(state: State, caller: Caller) -> Self {
        Self(probe::enter_from(state.0, caller), PhantomData)
    }

    /// Whether the call is on the thread's stack, so that what is noted now is charged to it.
    #[inline(always)]
    pub fn is_recorded(&self) -> bool {
        self.0 != Token::NONE
    }
}

/// A call that lasts until this is dropped. Made by [`State::enter`] and
/// [`CallPath::adopt`](crate::CallPath::adopt).
///
/// Guards may drop in any order. One that is still alive when the timed function around it returns,
/// because it was returned or forgotten, ends there, and the report says so; a [`Span`] goes on.
#[derive(Debug)]
#[must_use = "the state ends when the guard drops; bind it with `let _guard = ...`"]
pub struct Guard(Call);

impl Guard {
    /// False if its state was off.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub(crate) fn is_recorded(&self) -> bool {
        self.0.token != Token::NONE
    }

    pub(crate) fn leaving_by(token: Token) -> Self {
        Self(Call::new(token))
    }

    #[inline(always)]
    pub(super) fn enter(state: State) -> Self {
        Self(Call::new(probe::enter_guarded(state.0, Extent::Guard)))
    }
}

/// A call that starts in one function and may stop in another, on the same thread. Made by
/// [`State::start`]. States entered meanwhile appear below it.
///
/// ```
/// use timed_state::{Span, State, timed_state};
///
/// #[timed_state]
/// fn post_receives() -> Span {
///     State::new("comm", "halo in flight").start()
/// }
///
/// let in_flight = post_receives();
/// // Compute while the messages travel.
/// in_flight.stop();
/// ```
#[derive(Debug)]
#[must_use = "the span stops when it drops; keep it, and call `stop`"]
pub struct Span(#[expect(dead_code, reason = "held to be dropped")] Call);

impl Span {
    #[inline(always)]
    pub(super) fn start(state: State) -> Self {
        Self(Call::new(probe::enter_guarded(state.0, Extent::Span)))
    }

    /// Stops the span, as dropping it does.
    #[inline]
    pub fn stop(self) {}
}

/// The time for which a lock is held. It goes on as a [`Span`] does, and is counted where it began.
#[derive(Debug)]
pub(crate) struct Hold {
    _call: Call,
    state: State,
}

impl Hold {
    #[inline(always)]
    pub(crate) fn begin(state: State) -> Self {
        Self { _call: Call::new(probe::enter_guarded(state.0, Extent::Hold)), state }
    }

    /// Ends the hold, and returns what begins another of the same lock.
    pub(crate) fn interrupt(self) -> impl FnOnce() -> Hold {
        let state = self.state;
        move || Self::begin(state)
    }
}
