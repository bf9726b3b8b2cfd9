//! A call's range in NVTX. Without the feature `nvtx`, it takes no room and no code.

#[cfg(all(feature = "nvtx", unix, not(feature = "off")))]
mod with_feature {
    use timed_state_core::recorder::local::Suspension;
    use timed_state_core::site::Site;
    use timed_state_core::{boundary, fork};
    use timed_state_nvtx::sending::{self, Look};

    /// It has only the site, which is a constant in a timed function and so takes no register there.
    #[derive(Clone, Copy)]
    pub(in super::super) struct Range(&'static Site);

    fn key(site: &'static Site) -> usize {
        std::ptr::from_ref(site).addr()
    }

    impl Range {
        /// For a call that has just begun, if that `is_recorded`.
        #[inline(always)]
        pub(in super::super) fn begin(site: &'static Site, is_recorded: bool) -> Self {
            if sending::may_listen() && is_recorded {
                push(site);
            }
            Self(site)
        }

        #[inline(always)]
        pub(in super::super) fn end(self, is_recorded: bool) {
            if sending::may_listen() && is_recorded {
                sending::pop(key(self.0));
            }
        }
    }

    #[cold]
    #[inline(never)]
    extern "C" fn push(site: &'static Site) {
        sending::push(key(site), || push_first(site));
    }

    #[cold]
    #[inline(never)]
    extern "C" fn push_first(site: &'static Site) {
        let look = || {
            let state = site.declaration().info();
            Look { color: state.color.components(), name: state.name }
        };
        let suspension = Suspension::outside_handler().filter(|_| !fork::is_forked());
        let described =
            suspension.and_then(|_held| boundary::enter(|| sending::describe(key(site), look)));
        if let Some(Err(why)) = described {
            crate::entry::fast::warn(format!("states are not passed on to NVTX: {why}"));
        }
        sending::push(key(site), || ());
    }
}

#[cfg(all(feature = "nvtx", unix, not(feature = "off")))]
pub(super) use self::with_feature::Range;

#[cfg(not(all(feature = "nvtx", unix, not(feature = "off"))))]
#[derive(Clone, Copy)]
pub(super) struct Range;

#[cfg(not(all(feature = "nvtx", unix, not(feature = "off"))))]
impl Range {
    #[inline(always)]
    pub(super) fn begin(_: &'static timed_state_core::site::Site, _: bool) -> Self {
        Self
    }

    #[inline(always)]
    pub(super) fn end(self, _: bool) {}
}

impl std::fmt::Debug for Range {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Range")
    }
}

impl Range {
    /// For a call that has begun earlier, or that has no range.
    #[inline(always)]
    pub(super) fn of(site: &'static timed_state_core::site::Site) -> Self {
        Self::begin(site, false)
    }
}
