//! What a program can get wrong. One mistake in a loop usually causes others, so only the first is told.

use std::ffi::c_int;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

use timed_state::__companion::{RECORDS, warn};
use timed_state::State;

pub(crate) enum Mistake {
    NullHandle { function: &'static str },
    StaleHandle { function: &'static str },
    NoText { function: &'static str, argument: &'static str },
    UnknownRole(c_int),
    NegativeAmount(i64),
    TooManyCounters(usize),
    NotOpen(State),
    EndedOutOfOrder { ended: State, inner: State },
    NeverEnded(State),
}

impl Mistake {
    pub(crate) fn bad_handle(function: &'static str, is_null: bool) -> Self {
        if is_null { Self::NullHandle { function } } else { Self::StaleHandle { function } }
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn tell(self) {
        static IS_TOLD: AtomicBool = AtomicBool::new(false);
        if RECORDS && !IS_TOLD.swap(true, Ordering::Relaxed) {
            warn(format_args!("{self}. Further mistakes of this process get no warning"));
        }
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |state: &State| state.info().name;
        match self {
            Self::NullHandle { function } => {
                write!(f, "{function} got a null handle, and did nothing; define the handle first")
            }
            Self::StaleHandle { function } => write!(
                f,
                "{function} got a handle that this process has not defined, and did nothing"
            ),
            Self::NoText { function, argument } => {
                write!(f, "{function} got no {argument}, and did nothing")
            }
            Self::UnknownRole(role) => write!(
                f,
                "{role} is no role, so the state has the role `code`; use a TIMED_STATE_ROLE_* constant"
            ),
            Self::NegativeAmount(amount) => {
                write!(f, "timed_state_count got the negative amount {amount}, and did nothing")
            }
            Self::TooManyCounters(limit) => {
                write!(f, "only {limit} counters can be defined, and further ones count nothing")
            }
            Self::NotOpen(state) => write!(
                f,
                "timed_state_end of {:?} did nothing, because this thread is in no call of that state",
                name(state)
            ),
            Self::EndedOutOfOrder { ended, inner } => write!(
                f,
                "{:?} was still open at the end of {:?}, and ends there too; its timed_state_end is missing or out of order",
                name(inner),
                name(ended)
            ),
            Self::NeverEnded(state) => write!(
                f,
                "{:?} was begun and never ended, so it lasts as long as the state or the thread around it; a timed_state_end is missing",
                name(state)
            ),
        }
    }
}
