//! How a guest's states reach the host.
//!
//! The host asks each guest for its new states whenever it takes the shared lock, so the profile
//! also lists states that are never entered. The free functions here run under that lock, which
//! makes them safe across `fork`.

use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Acquire;
use std::sync::{Mutex, PoisonError};

use timed_state_core::recorder::timeline;
use timed_state_core::registry::Description;
use timed_state_core::registry::declared::Declared;
use timed_state_core::site::{Declaration, Site};
use timed_state_profile::StateInfo;

use super::interface::{HostSite, Runtime};
use super::mirror::Mirror;
use super::{Requests, choose, is_chosen, proxy};

thread_local! {
    /// The site that this thread is about to enter. A constructor may enter one that `inventory` has yet to list.
    static WANTED: Cell<Option<&'static Site>> = const { Cell::new(None) };
}

/// The host's site for one of this guest's, if the host knows that.
#[inline(always)]
pub(super) fn in_host(site: &Site) -> Option<HostSite> {
    NonNull::new(std::ptr::with_exposed_provenance_mut(site.link().load(Acquire))).map(HostSite)
}

impl Runtime {
    /// The host's site for `site`. `None` on a thread that is in the host's own code.
    ///
    /// This allocates nothing outside the host's lock, since the program's allocator may be what enters the state.
    #[inline]
    pub(super) fn site_for(&self, site: &'static Site) -> Option<HostSite> {
        in_host(site).or_else(|| {
            let outer = WANTED.replace(Some(site));
            self.catch_up();
            WANTED.set(outer);
            in_host(site)
        })
    }
}

/// The sites of which the host has yet to hear.
pub(super) fn undeclared(is_traced: bool) -> Vec<(Description, Mirror)> {
    static DECLARED: Mutex<Option<Declared>> = Mutex::new(None);
    // From here on, this copy's allocator charges the host's states.
    if !is_chosen() {
        choose();
    }
    if is_traced {
        timeline::set_kept(true);
    }
    let mut declared = DECLARED.lock().unwrap_or_else(PoisonError::into_inner);
    let declared = declared.get_or_insert_default();
    let mut sites = declared.take_new();
    let is_missing = |wanted: &&Site| {
        !wanted.is_registered() && !sites.iter().any(|&(_, site)| std::ptr::eq(site, *wanted))
    };
    let unlisted = WANTED.get().filter(is_missing).map(|site| (declared.describe(site), site));
    sites.extend(unlisted);
    let describe = |(info, site): (_, &'static Site)| {
        (Description::new(info, &site.declaration()), Mirror::of(site))
    };
    sites.into_iter().map(describe).collect()
}

/// A new site, for a state that the program has named at run time.
pub(super) fn new_site(info: StateInfo) -> Option<Mirror> {
    let [group, name] = [info.group, info.name].map(|text| &*String::leak(text));
    Some(Mirror::of(Site::leak(Declaration::plain(group, name), &proxy::SETUP)))
}
