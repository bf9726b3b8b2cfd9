use std::borrow::Cow;
use std::sync::{LockResult, TryLockResult};

use timed_state_profile::Role;

use super::{Label, acquire, try_acquire};
use crate::State;
use crate::state::guard::Hold;

/// As `std::sync::RwLock`, with the states `name (read wait)`, `name (read hold)`,
/// `name (write wait)` and `name (write hold)`.
pub struct RwLock<T: ?Sized> {
    label: Label<4>,
    inner: std::sync::RwLock<T>,
}

super::lock!(RwLock);
super::guard!(
    /// As `std::sync::RwLockReadGuard`.
    RwLockReadGuard
);
super::guard!(
    /// As `std::sync::RwLockWriteGuard`.
    RwLockWriteGuard,
    DerefMut
);

impl<T: ?Sized> RwLock<T> {
    #[inline]
    fn states(&self) -> [State; 4] {
        self.label.states(Role::Lock, ["read wait", "read hold", "write wait", "write hold"])
    }

    /// As in `std`.
    #[inline]
    pub fn read(&self) -> LockResult<RwLockReadGuard<'_, T>> {
        let [wait, hold, ..] = self.states();
        acquire(
            self.inner.try_read(),
            || self.inner.read(),
            [wait, hold],
            |inner, held| RwLockReadGuard { inner, held },
        )
    }

    /// As in `std`.
    #[inline]
    pub fn try_read(&self) -> TryLockResult<RwLockReadGuard<'_, T>> {
        let [_, hold, ..] = self.states();
        try_acquire(self.inner.try_read(), hold, |inner, held| RwLockReadGuard { inner, held })
    }

    /// As in `std`.
    #[inline]
    pub fn write(&self) -> LockResult<RwLockWriteGuard<'_, T>> {
        let [.., wait, hold] = self.states();
        acquire(
            self.inner.try_write(),
            || self.inner.write(),
            [wait, hold],
            |inner, held| RwLockWriteGuard { inner, held },
        )
    }

    /// As in `std`.
    #[inline]
    pub fn try_write(&self) -> TryLockResult<RwLockWriteGuard<'_, T>> {
        let [.., hold] = self.states();
        try_acquire(self.inner.try_write(), hold, |inner, held| RwLockWriteGuard { inner, held })
    }
}
