//! Values whose life is a call. None is `Send`: a call ends on the thread where it began.

use timed_state_core::key::{Extent, Token};
use timed_state_core::probe::{Guarded, Lexical};

use super::State;
use super::range::Range;
use crate::entry::NOWHERE;

/// The call of a timed function or block.
#[doc(hidden)]
pub struct Scope(Range, Lexical);

impl Scope {
    #[inline(always)]
    pub fn enter(state: State) -> Self {
        let call = Lexical::enter(state.0);
        Self(Range::begin(state.0, call.is_recorded()), call)
    }
}

/// A call that lasts until this is dropped. Made by [`State::enter`] and
/// [`CallPath::adopt`](crate::CallPath::adopt).
///
/// Guards may drop in any order. One that is still alive when the timed function around it returns,
/// because it was returned or forgotten, ends there, and the report says so; a [`Span`] goes on.
#[derive(Debug)]
#[must_use = "the state ends when the guard drops; bind it with `let _guard = ...`"]
pub struct Guard(Range, Guarded);

impl Guard {
    pub(crate) fn leaving_by(token: Token) -> Self {
        Self(Range::of(&NOWHERE), Guarded::leaving_by(token))
    }

    #[inline(always)]
    pub(super) fn enter(state: State) -> Self {
        let call = Guarded::enter(state.0, Extent::Guard);
        Self(Range::begin(state.0, call.is_recorded()), call)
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
pub struct Span(Range, Guarded);

impl Span {
    #[inline(always)]
    pub(super) fn start(state: State) -> Self {
        let call = Guarded::enter(state.0, Extent::Span);
        Self(Range::begin(state.0, call.is_recorded()), call)
    }

    /// Stops the span, as dropping it does.
    #[inline]
    pub fn stop(self) {}
}

/// The time for which a lock is held. It goes on as a [`Span`] does, and is counted where it began.
#[derive(Debug)]
pub(crate) struct Hold {
    _call: Guarded,
    state: State,
}

impl Hold {
    #[inline(always)]
    pub(crate) fn begin(state: State) -> Self {
        Self { _call: Guarded::enter(state.0, Extent::Hold), state }
    }

    /// Ends the hold, and returns what begins another of the same lock.
    pub(crate) fn interrupt(self) -> impl FnOnce() -> Hold {
        let state = self.state;
        move || Self::begin(state)
    }
}

macro_rules! end_range_on_drop {
    ($($call:ty),*) => {$(
        impl Drop for $call {
            #[inline(always)]
            fn drop(&mut self) {
                self.0.end(self.1.is_recorded());
            }
        }
    )*};
}

end_range_on_drop!(Scope, Guard, Span);
