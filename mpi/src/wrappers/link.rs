//! Where a wrapper passes its calls on to.

use std::ffi::{CStr, c_void};
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

/// A wrapped function.
pub(super) struct Link {
    /// Such as `PMPI_Send`.
    pub(super) profiling_name: &'static CStr,
    pub(super) wrapper: *const c_void,
    /// The `PMPI_*` function, for where MPI is linked statically.
    profiling: *const c_void,
    /// What a call would have reached without us: another tool's wrapper, or MPI's own function.
    next: AtomicPtr<c_void>,
}

// SAFETY: the pointers are to functions.
unsafe impl Sync for Link {}

impl Link {
    pub(super) const fn new(
        profiling_name: &'static CStr,
        wrapper: *const c_void,
        profiling: *const c_void,
    ) -> Self {
        Self { profiling_name, wrapper, profiling, next: AtomicPtr::new(null_mut()) }
    }

    /// Such as `MPI_Send`.
    pub(super) fn name(&self) -> &'static CStr {
        &self.profiling_name[1..]
    }

    #[inline(always)]
    pub(super) fn next(&self) -> *const c_void {
        let next = self.next.load(Relaxed);
        if next.is_null() { self.find_next() } else { next }
    }

    #[inline(always)]
    pub(super) fn known_next(&self) -> Option<*const c_void> {
        Some(self.next.load(Relaxed).cast_const()).filter(|next| !next.is_null())
    }

    /// This takes the loader's lock, so on Linux it is done for all functions while the crate is loaded.
    #[cold]
    fn find_next(&self) -> *const c_void {
        // SAFETY: the name ends in a NUL.
        let found = NonNull::new(unsafe { libc::dlsym(libc::RTLD_NEXT, self.name().as_ptr()) });
        let next = found.map_or(self.profiling, |found| found.as_ptr());
        self.set_next(next);
        next
    }

    pub(super) fn set_next(&self, next: *const c_void) {
        self.next.store(next.cast_mut(), Relaxed);
    }
}
