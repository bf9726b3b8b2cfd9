//! The sites that were compiled into this copy of the crate.

use timed_state_profile::StateInfo;

use super::names::Names;
use crate::site::{OptionalSites, Site, Sites};

/// Which of those sites have been handed to the registry.
#[derive(Default)]
pub struct Declared {
    names: Names,
    /// The address of the head of `inventory`'s list, which each new entry changes. `None` before the first look.
    newest: Option<usize>,
}

impl Declared {
    /// The sites that `inventory` has listed since the last call, with their descriptions.
    /// `inventory` fills its list in constructors, and another constructor may have started the
    /// runtime before those ran.
    pub fn take_new(&mut self) -> Vec<(StateInfo, &'static Site)> {
        let listed = || inventory::iter::<Sites>.into_iter();
        let newest = listed().next().map_or(0, |sites| std::ptr::from_ref(sites).addr());
        let before = self.newest.replace(newest);
        let optional = || {
            let listed = inventory::iter::<OptionalSites>.into_iter();
            listed.filter(|optional| (optional.are_in_use)()).flat_map(|optional| optional.sites)
        };
        if before == self.newest && optional().all(Site::is_registered) {
            return Vec::new();
        }
        let sites = listed().flat_map(|sites| sites.0).chain(optional());
        self.names.of_sites(&sites.filter(|site| !site.is_registered()).collect::<Vec<_>>())
    }

    /// The description of a site that `inventory` has yet to list.
    pub fn describe(&mut self, site: &'static Site) -> StateInfo {
        let named = self.names.of_sites(&[site]).pop();
        named.map_or_else(|| site.declaration().info(), |(info, _)| info)
    }
}
