//! A call's range in NVTX. Without the feature `nvtx`, it takes no room and no code.

#[cfg(all(feature = "nvtx", unix, not(feature = "off")))]
mod with_feature {
    use timed_state_core::recorder::local::Suspension;
    use timed_state_core::site::Site;
    use timed_state_core::{boundary, fork};
    use timed_state_nvtx::sending::{self, Look};

    /// It ends when this drops.
    pub(in super::super) struct Range(Option<sending::Range>);

    impl Range {
        pub(in super::super) const NONE: Self = Self(None);

        /// For a call that has just begun, if that `is_recorded`.
        #[inline(always)]
        pub(in super::super) fn begin(site: &'static Site, is_recorded: bool) -> Self {
            Self(if sending::may_listen() && is_recorded { push(site) } else { None })
        }
    }

    impl Drop for Range {
        #[inline(always)]
        fn drop(&mut self) {
            if let Some(range) = self.0 {
                range.pop();
            }
        }
    }

    #[inline(never)]
    extern "C" fn push(site: &'static Site) -> Option<sending::Range> {
        let key = std::ptr::from_ref(site).addr();
        sending::push(key).or_else(|| push_first(site, key))
    }

    #[cold]
    #[inline(never)]
    fn push_first(site: &'static Site, key: usize) -> Option<sending::Range> {
        let look = || {
            let state = site.declaration().info();
            Look { color: state.color.components(), name: state.name }
        };
        let suspension = Suspension::outside_handler().filter(|_| !fork::is_forked())?;
        let described = boundary::enter(|| sending::describe(key, look));
        drop(suspension);
        if let Some(Err(why)) = described {
            crate::entry::fast::warn(format!("states are not passed on to NVTX: {why}"));
        }
        sending::push(key)
    }
}

#[cfg(all(feature = "nvtx", unix, not(feature = "off")))]
pub(super) use self::with_feature::Range;

#[cfg(not(all(feature = "nvtx", unix, not(feature = "off"))))]
pub(super) struct Range;

#[cfg(not(all(feature = "nvtx", unix, not(feature = "off"))))]
impl Range {
    pub(super) const NONE: Self = Self;

    #[inline(always)]
    pub(super) fn begin(_: &'static timed_state_core::site::Site, _: bool) -> Self {
        Self
    }
}

impl std::fmt::Debug for Range {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Range")
    }
}
