//! A guest's site, as the host sees it.

#![allow(unsafe_code)]

use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use timed_state_core::key::Key;
use timed_state_core::registry;
use timed_state_core::site::Site;
use timed_state_profile::StateId;

use super::Address;
use super::interface::Runtime;

/// A guest's keys name no state, so the state's id is free to say that the guest can count in its own slots.
const ON_WITH_TALLIES: u64 = Key::of(StateId(1)).word();

/// The addresses of the two words that the host writes in a guest's site. The guest can then see
/// that a state is off without calling the host.
#[derive(Clone, Copy)]
pub(crate) struct Mirror {
    /// The guest whose site it is.
    pub(crate) guest: Address<Runtime>,
    /// The guest's gate. The host stores zero there while the state is off, and otherwise `on`. If that is
    /// [`ON_WITH_TALLIES`], the host may also store the key of a tally.
    pub(super) gate: Address<AtomicU64>,
    pub(super) on: u64,
    /// Where the host stores the address of its own site for this state.
    pub(super) link: Address<AtomicUsize>,
    /// Only the guest may use this.
    pub(super) site: Address<Site>,
}

impl Mirror {
    /// For the guest.
    pub(super) fn of(site: &'static Site) -> Self {
        Self {
            guest: Address::of(Runtime::own()),
            gate: Address::of(site.gate.word()),
            on: ON_WITH_TALLIES,
            link: Address::of(site.link()),
            site: Address::of(site),
        }
    }

    /// For the guest.
    pub(super) fn site(self) -> &'static Site {
        // SAFETY: the host hands a guest only that guest's own mirrors.
        unsafe { self.site.get() }
    }
}

impl registry::Mirror for Mirror {
    fn link_to(&self, site: &'static Site) {
        let address = std::ptr::from_ref(site).expose_provenance();
        // SAFETY: an atomic word is the same in every copy.
        unsafe { self.link.get() }.store(address, Release);
    }

    fn switch(&self, key: Key) {
        let is_understood =
            key == Key::OFF || (key.tally().is_some() && self.on == ON_WITH_TALLIES);
        // SAFETY: as above.
        unsafe { self.gate.get() }.store(if is_understood { key.word() } else { self.on }, Relaxed);
    }
}
