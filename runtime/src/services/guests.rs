//! The states of the other copies of this crate in the process, for which this one records.

use std::any::Any;

use timed_state_core::registry::{Description, Mirrored, Registry};

use crate::copies::interface::{Runtime, VERSION};
use crate::copies::{self, Address, GuestRequests, Mirror};
use crate::shared::Shared;
use crate::shared::service::Service;

pub(super) struct Guests;

impl Service for Guests {
    fn start(&self, shared: &mut Shared) {
        if let Some(complaint) = copies::begin_recording() {
            shared.complaints.push(complaint);
            // Under one name, the two copies' files would be taken for parts of one run.
            shared.run.process.job += &format!(" (interface {VERSION})");
        }
    }

    fn new_states(&self, shared: &Shared) -> Vec<Mirrored> {
        let mut states = Vec::new();
        for guest in copies::guests() {
            for (description, mirror) in guest.undeclared(shared.registry.is_tracing()) {
                states.push(Mirrored { description, mirror: Box::new(mirror) });
            }
        }
        states
    }
}

/// The site of `guest` for a state that it names at run time.
pub(crate) fn define(
    registry: &mut Registry,
    guest: &'static Runtime,
    state: Description,
) -> Option<Mirror> {
    let site = registry.intern_described(state);
    let id = registry.id(site);
    let mirrors = registry.mirrors(id).map(|mirror| mirror as &dyn Any);
    let mut mirrors = mirrors.filter_map(|mirror| mirror.downcast_ref::<Mirror>().copied());
    let known = mirrors.find(|mirror| mirror.guest == Address::of(guest));
    drop(mirrors);
    known.or_else(|| {
        let mirror = guest.new_site(registry.states()[id.index()].clone())?;
        registry.add_mirror(site, Box::new(mirror));
        Some(mirror)
    })
}
