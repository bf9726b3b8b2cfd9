//! Handles to call paths.

#![allow(unsafe_code)]

use std::sync::Arc;

use timed_state_core::recorder::route::Route;

use super::host;
use super::interface::HostRoute;

#[derive(Clone)]
pub(crate) enum PathHandle {
    /// Of a thread that had no slot.
    Root,
    Own(Arc<Route>),
    Hosted(HostedRoute),
}

impl PathHandle {
    /// The number of states on the path.
    pub(crate) fn depth(&self) -> usize {
        match self {
            Self::Root => 0,
            Self::Own(route) => route.states.len(),
            Self::Hosted(route) => {
                // SAFETY: the handle keeps the route alive, and a copy never changes its host.
                host().map_or(0, |host| unsafe { (host.depth_of_route)(route.0) })
            }
        }
    }
}

/// Keeps one of the host's call paths alive.
pub(crate) struct HostedRoute(pub(super) HostRoute);

// SAFETY: it stands for an `Arc` of a value that never changes.
unsafe impl Send for HostedRoute {}
// SAFETY: as above.
unsafe impl Sync for HostedRoute {}

impl Clone for HostedRoute {
    fn clone(&self) -> Self {
        // SAFETY: the handle keeps the route alive, and a copy never changes its host.
        host().inspect(|host| unsafe { (host.clone_route)(self.0) });
        Self(self.0)
    }
}

impl Drop for HostedRoute {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: as above, and the handle is not used again.
        host().inspect(|host| unsafe { (host.drop_route)(self.0) });
    }
}
