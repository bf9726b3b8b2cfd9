use std::borrow::Cow;
use std::sync::{LockResult, TryLockResult, WaitTimeoutResult};
use std::time::Duration;

use timed_state_profile::Role;

use super::{Label, acquire, map_lock, try_acquire};
use crate::State;
use crate::state::guard::Hold;

/// As `std::sync::Mutex`, with the states `name (wait)` and `name (hold)`.
pub struct Mutex<T: ?Sized> {
    label: Label<2>,
    inner: std::sync::Mutex<T>,
}

super::lock!(Mutex);
super::guard!(
    /// As `std::sync::MutexGuard`.
    MutexGuard,
    DerefMut
);

impl<T: ?Sized> Mutex<T> {
    #[inline]
    fn states(&self) -> [State; 2] {
        self.label.states(Role::Lock, ["wait", "hold"])
    }

    /// As in `std`.
    #[inline]
    pub fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        let states = self.states();
        acquire(
            self.inner.try_lock(),
            || self.inner.lock(),
            states,
            |inner, held| MutexGuard { inner, held },
        )
    }

    /// As in `std`.
    #[inline]
    pub fn try_lock(&self) -> TryLockResult<MutexGuard<'_, T>> {
        let [_, hold] = self.states();
        try_acquire(self.inner.try_lock(), hold, |inner, held| MutexGuard { inner, held })
    }
}

/// As `std::sync::Condvar`, for this module's [`Mutex`]. Time on it does not count as holding.
#[derive(Debug, Default)]
pub struct Condvar(std::sync::Condvar);

impl Condvar {
    /// As in `std`.
    #[must_use]
    pub const fn new() -> Self {
        Self(std::sync::Condvar::new())
    }

    /// As in `std`.
    pub fn notify_one(&self) {
        self.0.notify_one();
    }

    /// As in `std`.
    pub fn notify_all(&self) {
        self.0.notify_all();
    }

    /// As in `std`.
    pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> LockResult<MutexGuard<'a, T>> {
        let again = guard.held.interrupt();
        map_lock(self.0.wait(guard.inner), |inner| MutexGuard { inner, held: again() })
    }

    /// As in `std`.
    pub fn wait_while<'a, T>(
        &self,
        mut guard: MutexGuard<'a, T>,
        mut condition: impl FnMut(&mut T) -> bool,
    ) -> LockResult<MutexGuard<'a, T>> {
        while condition(&mut guard) {
            guard = self.wait(guard)?;
        }
        Ok(guard)
    }

    /// As in `std`.
    pub fn wait_timeout<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        timeout: Duration,
    ) -> LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)> {
        let again = guard.held.interrupt();
        map_lock(self.0.wait_timeout(guard.inner, timeout), |(inner, result)| {
            (MutexGuard { inner, held: again() }, result)
        })
    }

    /// As in `std`.
    pub fn wait_timeout_while<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        timeout: Duration,
        condition: impl FnMut(&mut T) -> bool,
    ) -> LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)> {
        let again = guard.held.interrupt();
        map_lock(self.0.wait_timeout_while(guard.inner, timeout, condition), |(inner, result)| {
            (MutexGuard { inner, held: again() }, result)
        })
    }
}
