//! The sites that were compiled into this copy of the crate.

use timed_state_profile::StateInfo;

use super::heap_sites;
use super::names::Names;
use super::site::{Site, Sites};
use crate::heap;

/// Which of those sites have been handed to the registry.
#[derive(Default)]
pub(crate) struct Declared {
    names: Names,
    /// The address of the head of `inventory`'s list, which each new entry changes. `None` before the first look.
    newest: Option<usize>,
}

impl Declared {
    /// The sites that `inventory` has listed since the last call, with their descriptions.
    /// `inventory` fills its list in constructors, and another constructor may have started the
    /// runtime before those ran.
    pub(crate) fn take_new(&mut self) -> Vec<(StateInfo, &'static Site)> {
        let listed = || inventory::iter::<Sites>.into_iter();
        let newest = listed().next().map_or(0, |sites| std::ptr::from_ref(sites).addr());
        let before = self.newest.replace(newest);
        if before == self.newest {
            return Vec::new();
        }
        let of_heap = heap_sites::SITES.iter().filter(|_| heap::level::is_in_use());
        let sites = listed().flat_map(|sites| sites.0).chain(of_heap);
        self.names.of_sites(sites.filter(|site| !site.is_registered()))
    }

    /// The description of a site that `inventory` has yet to list.
    pub(crate) fn describe(&mut self, site: &'static Site) -> StateInfo {
        let named = self.names.of_sites(std::iter::once(site)).pop();
        named.map_or_else(|| site.declaration().info(), |(info, _)| info)
    }
}
