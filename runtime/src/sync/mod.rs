//! `std::sync`'s locks, with the time spent waiting for them and holding them.
//!
//! ```
//! use timed_state::sync::Mutex;
//!
//! static QUEUE: Mutex<Vec<u32>> = Mutex::named("queue", Vec::new());
//!
//! QUEUE.lock().unwrap().push(1);
//! assert_eq!(timed_state::snapshot().find("queue (hold)").unwrap().calls(), 1);
//! ```
//!
//! Each name gives states in the group `locks`. `name (wait)` is entered only when the lock is not
//! free, so its calls count the contention. `name (hold)` is entered each time, and states entered
//! meanwhile appear below it. Locks of one name share their states; one made with `new` is named by
//! its place in the source.

mod barrier;
mod mutex;
mod rw_lock;

use std::borrow::Cow;
use std::panic::Location;
use std::sync::{LockResult, OnceLock, PoisonError, TryLockError, TryLockResult};

use timed_state_profile::Role;

pub use self::barrier::Barrier;
pub use self::mutex::{Condvar, Mutex, MutexGuard};
pub use self::rw_lock::{RwLock, RwLockReadGuard, RwLockWriteGuard};
use crate::State;
use crate::entry::NOWHERE;
use crate::state::guard::{Hold, Scope};
use timed_state_core::ON;
use timed_state_core::boundary::uncounted;

/// A lock's name, and the `N` states that it defines when it is first used.
struct Label<const N: usize> {
    name: Option<Cow<'static, str>>,
    made_at: &'static Location<'static>,
    states: OnceLock<[State; N]>,
}

impl<const N: usize> Label<N> {
    #[track_caller]
    const fn new(name: Option<Cow<'static, str>>) -> Self {
        Self { name, made_at: Location::caller(), states: OnceLock::new() }
    }

    #[inline]
    fn states(&self, role: Role, suffixes: [&str; N]) -> [State; N] {
        if !ON {
            return [State(&NOWHERE); N];
        }
        self.states.get().copied().unwrap_or_else(|| uncounted(|| self.define(role, suffixes)))
    }

    /// Not inside the `OnceLock`: a backend that hears of the states may use this very lock.
    #[cold]
    fn define(&self, role: Role, suffixes: [&str; N]) -> [State; N] {
        let name = self
            .name
            .clone()
            .unwrap_or_else(|| format!("{}:{}", self.made_at.file(), self.made_at.line()).into());
        let states = suffixes.map(|suffix| {
            State::builder(timed_state_profile::LOCKS_GROUP, &format!("{name} ({suffix})"))
                .role(role)
                .declared_at(self.made_at)
                .build()
        });
        *self.states.get_or_init(|| states)
    }
}

#[inline(always)]
fn map_lock<A, B>(result: LockResult<A>, wrap: impl FnOnce(A) -> B) -> LockResult<B> {
    match result {
        Ok(guard) => Ok(wrap(guard)),
        Err(poisoned) => Err(PoisonError::new(wrap(poisoned.into_inner()))),
    }
}

/// `None` if the lock is not free.
#[inline(always)]
fn if_free<G>(tried: TryLockResult<G>) -> Option<LockResult<G>> {
    match tried {
        Ok(guard) => Some(Ok(guard)),
        Err(TryLockError::Poisoned(poisoned)) => Some(Err(poisoned)),
        Err(TryLockError::WouldBlock) => None,
    }
}

#[inline(always)]
fn try_acquire<A, B>(
    tried: TryLockResult<A>,
    hold: State,
    wrap: impl FnOnce(A, Hold) -> B,
) -> TryLockResult<B> {
    Ok(map_lock(if_free(tried).ok_or(TryLockError::WouldBlock)?, |guard| {
        wrap(guard, Hold::begin(hold))
    })?)
}

/// Reads no clock for the wait unless there is one.
#[inline(always)]
fn acquire<A, B>(
    tried: TryLockResult<A>,
    block: impl FnOnce() -> LockResult<A>,
    [wait, hold]: [State; 2],
    wrap: impl FnOnce(A, Hold) -> B,
) -> LockResult<B> {
    let result = if_free(tried).unwrap_or_else(|| {
        let _waiting = Scope::enter(wait);
        block()
    });
    map_lock(result, |guard| wrap(guard, Hold::begin(hold)))
}

/// What the locks have in common with each other and with `std`'s.
macro_rules! lock {
    ($lock:ident) => {
        impl<T> $lock<T> {
            /// A lock named by the file and line of this call.
            #[track_caller]
            pub const fn new(value: T) -> Self {
                Self { label: Label::new(None), inner: std::sync::$lock::new(value) }
            }

            /// A lock called `name` in reports.
            #[track_caller]
            pub const fn named(name: &'static str, value: T) -> Self {
                Self {
                    label: Label::new(Some(Cow::Borrowed(name))),
                    inner: std::sync::$lock::new(value),
                }
            }

            /// As [`named`](Self::named), for a name made at run time.
            #[track_caller]
            pub fn with_name(name: impl Into<String>, value: T) -> Self {
                Self {
                    label: Label::new(Some(Cow::Owned(name.into()))),
                    inner: std::sync::$lock::new(value),
                }
            }

            /// As in `std`.
            pub fn into_inner(self) -> LockResult<T> {
                self.inner.into_inner()
            }
        }

        impl<T: ?Sized> $lock<T> {
            /// As in `std`.
            pub fn get_mut(&mut self) -> LockResult<&mut T> {
                self.inner.get_mut()
            }

            /// As in `std`.
            pub fn is_poisoned(&self) -> bool {
                self.inner.is_poisoned()
            }

            /// As in `std`.
            pub fn clear_poison(&self) {
                self.inner.clear_poison();
            }
        }

        impl<T: Default> Default for $lock<T> {
            #[track_caller]
            fn default() -> Self {
                Self::new(T::default())
            }
        }

        impl<T> From<T> for $lock<T> {
            #[track_caller]
            fn from(value: T) -> Self {
                Self::new(value)
            }
        }

        impl<T: ?Sized + std::fmt::Debug> std::fmt::Debug for $lock<T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.inner.fmt(f)
            }
        }
    };
}
use lock;

/// A guard over `std`'s of the same name. The lock is released before the clock is read.
macro_rules! guard {
    ($(#[$doc:meta])* $guard:ident $(, $mutable:ident)?) => {
        $(#[$doc])*
        #[must_use = "the lock is released when the guard drops"]
        pub struct $guard<'a, T: ?Sized> {
            inner: std::sync::$guard<'a, T>,
            #[allow(dead_code, reason = "held to be dropped")]
            held: Hold,
        }

        impl<T: ?Sized> std::ops::Deref for $guard<'_, T> {
            type Target = T;

            fn deref(&self) -> &T {
                &self.inner
            }
        }

        $(impl<T: ?Sized> std::ops::$mutable for $guard<'_, T> {
            fn deref_mut(&mut self) -> &mut T {
                &mut self.inner
            }
        })?

        impl<T: ?Sized + std::fmt::Debug> std::fmt::Debug for $guard<'_, T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.inner.fmt(f)
            }
        }

        impl<T: ?Sized + std::fmt::Display> std::fmt::Display for $guard<'_, T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.inner.fmt(f)
            }
        }
    };
}
use guard;
