//! A guest's backends. The host holds a stand-in for each, which passes its calls back.

#![allow(unsafe_code)]

use std::cell::Cell;

use timed_state_profile::StateInfo;

use super::interface::Runtime;
use super::{Address, GuestRequests};
use crate::snapshot::Snapshot;
use crate::subscriber::{Backend, Event, Subscriber};
use crate::tick_profile::TickProfile;

/// A backend in its own copy. It is taken out for each call, and is gone after its last.
type Kept = Cell<Option<Subscriber>>;

/// The stand-in.
#[derive(Clone, Copy)]
pub(crate) struct GuestBackend {
    pub(super) guest: Address<Runtime>,
    pub(super) kept: Address<Kept>,
    pub(super) wants_events: bool,
}

impl GuestBackend {
    /// For the guest.
    pub(super) fn keep(subscriber: Subscriber) -> Self {
        let wants_events = subscriber.wants_events();
        let kept = Address::of(Box::leak(Box::new(Cell::new(Some(subscriber)))));
        Self { guest: Address::of(Runtime::own()), kept, wants_events }
    }

    /// For the guest.
    fn with(self, work: impl FnOnce(&mut Option<Subscriber>)) {
        // SAFETY: the host hands a guest only that guest's own backends, and calls them under one lock.
        let kept = unsafe { self.kept.get() };
        let mut subscriber = kept.take();
        work(&mut subscriber);
        kept.set(subscriber);
    }

    /// For the guest.
    pub(super) fn call(self, call: impl FnOnce(&mut dyn Backend)) {
        self.with(|kept| _ = kept.as_mut().map(|subscriber| subscriber.call(call)));
    }

    /// For the guest. Dropping the backend lets its buffered writer flush.
    pub(super) fn finish_here(self, profile: TickProfile) {
        let snapshot = Snapshot::of(Some(profile));
        self.call(|backend| backend.finish(&snapshot));
        self.with(|kept| *kept = None);
    }
}

impl Backend for GuestBackend {
    fn describe(&mut self, state: &StateInfo) {
        self.guest.runtime().describe_to_backend(*self, state.clone());
    }

    fn flush(&mut self) {
        self.guest.runtime().flush_backend(*self);
    }

    fn wants_events(&self) -> bool {
        self.wants_events
    }

    fn events(&mut self, thread: u32, events: &[Event]) {
        self.guest.runtime().give_events_to_backend(*self, thread, events.to_vec());
    }

    fn finish(&mut self, profile: &Snapshot) {
        self.guest.runtime().finish_backend(*self, profile.ticks());
    }
}
