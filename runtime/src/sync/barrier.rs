use std::borrow::Cow;
use std::fmt;
use std::sync::BarrierWaitResult;

use timed_state_profile::Role;

use super::Label;
use crate::state::guard::Scope;

/// As `std::sync::Barrier`, with the state `name (wait)`.
pub struct Barrier {
    label: Label<1>,
    inner: std::sync::Barrier,
}

impl Barrier {
    /// A barrier for `threads` threads, named by the file and line of this call.
    #[must_use]
    #[track_caller]
    pub const fn new(threads: usize) -> Self {
        Self { label: Label::new(None), inner: std::sync::Barrier::new(threads) }
    }

    /// A barrier called `name` in reports.
    #[must_use]
    #[track_caller]
    pub const fn named(name: &'static str, threads: usize) -> Self {
        Self {
            label: Label::new(Some(Cow::Borrowed(name))),
            inner: std::sync::Barrier::new(threads),
        }
    }

    /// As [`named`](Self::named), for a name made at run time.
    #[must_use]
    #[track_caller]
    pub fn with_name(name: impl Into<String>, threads: usize) -> Self {
        Self {
            label: Label::new(Some(Cow::Owned(name.into()))),
            inner: std::sync::Barrier::new(threads),
        }
    }

    /// As in `std`.
    pub fn wait(&self) -> BarrierWaitResult {
        let [wait] = self.label.states(Role::Barrier, ["wait"]);
        let _waiting = Scope::enter(wait);
        self.inner.wait()
    }
}

impl fmt::Debug for Barrier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt(f)
    }
}
