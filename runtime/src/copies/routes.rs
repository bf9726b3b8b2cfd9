//! A guest's handles to call paths, which the host keeps.

#![allow(unsafe_code)]

use super::interface::{HostRoute, Runtime};
use super::{known_host, proxy};
use crate::recorder::node::Token;

/// Keeps one of the host's call paths alive.
pub(crate) struct HostedRoute(HostRoute);

// SAFETY: it stands for an `Arc` of a value that never changes.
unsafe impl Send for HostedRoute {}
// SAFETY: as above.
unsafe impl Sync for HostedRoute {}

impl Runtime {
    /// The path that the calling thread is in, if it has a slot.
    #[inline(always)]
    pub(crate) fn current_route(&self) -> Option<HostedRoute> {
        // SAFETY: the host gave the thread on this thread.
        unsafe { (self.current_route)(self.any_thread()) }.map(HostedRoute)
    }

    /// Begins work for `route`, or for the root.
    #[inline(always)]
    pub(crate) fn adopt(&self, route: Option<&HostedRoute>) -> Token {
        // The guard needs a proxy to end the call.
        crate::probe::attach();
        let Some(thread) = proxy::thread() else { return Token::NONE };
        // SAFETY: the host gave the thread on this thread, and the handle keeps the route alive.
        unsafe { (self.adopt)(thread, route.map(|route| route.0)) }
    }
}

impl HostedRoute {
    pub(crate) fn depth(&self) -> usize {
        // SAFETY: the handle keeps the route alive, and a copy never changes its host.
        known_host().map_or(0, |host| unsafe { (host.depth_of_route)(self.0) })
    }
}

impl Clone for HostedRoute {
    fn clone(&self) -> Self {
        // SAFETY: as above.
        known_host().inspect(|host| unsafe { (host.clone_route)(self.0) });
        Self(self.0)
    }
}

impl Drop for HostedRoute {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: as above, and the handle is not used again.
        known_host().inspect(|host| unsafe { (host.drop_route)(self.0) });
    }
}
