//! Redirecting the imports of a fixed list of the C library's functions.

use std::ffi::CStr;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::objects::{self, Object, Watch};

pub(crate) struct StandInList<const N: usize> {
    names: [&'static CStr; N],
    /// Where the loader sends the calls of each. That may be to a sanitizer or another tool.
    next: [AtomicUsize; N],
    found: Once,
    loaded: Watch,
}

impl<const N: usize> StandInList<N> {
    pub(crate) const fn new(names: [&'static CStr; N]) -> Self {
        Self {
            names,
            next: [const { AtomicUsize::new(0) }; N],
            found: Once::new(),
            loaded: Watch::new(),
        }
    }

    /// The function for which the stand-in at `index` stands. It is known before any call is redirected.
    #[inline(always)]
    pub(crate) fn next(&self, index: usize) -> *const () {
        std::ptr::with_exposed_provenance(self.next[index].load(Relaxed))
    }

    /// Redirects the objects that have been loaded since the last time, unless they `are_left_out`. `stand_ins` is
    /// called once [`Self::next`] is known, and has null for a function that is to be left alone.
    ///
    /// # Safety
    ///
    /// Each stand-in passes its calls on to where they would have gone.
    pub(crate) unsafe fn redirect(
        &self,
        stand_ins: impl Fn() -> [*const (); N],
        are_left_out: impl Fn(&Object<'_>) -> bool,
    ) {
        self.found.call_once(|| {
            objects::each(|object| {
                for (name, next) in self.names.iter().zip(&self.next) {
                    if next.load(Relaxed) == 0 {
                        next.store(object.export(name).unwrap_or(0), Relaxed);
                    }
                }
            });
        });
        let change = |stand_ins: &[*const (); N], object: &Object<'_>| {
            let is_own = object.has_runtime() && !object.path().is_empty();
            // Those that define such a function reach it, or the one that it hides, in their own way.
            if is_own
                || are_left_out(object)
                || self.names.iter().any(|name| object.export(name).is_some())
            {
                return;
            }
            for import in object.imports() {
                let Some(index) = self.names.iter().position(|&name| name == import.name) else {
                    continue;
                };
                let (next, stand_in) = (self.next(index).addr(), stand_ins[index]);
                if next != 0
                    && !stand_in.is_null()
                    && import.target().is_none_or(|target| target == next)
                {
                    // SAFETY: the caller has promised that.
                    _ = unsafe { import.redirect(stand_in.expose_provenance()) };
                }
            }
        };
        self.loaded.catch_up(|| Some(stand_ins()), change);
    }
}
