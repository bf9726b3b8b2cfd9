//! What happens when this crate is loaded, and then each further library.

use std::sync::atomic::{AtomicBool, Ordering};

use timed_state::__companion::{Member, RECORDS, behind_boundary, time_openmp_regions};
#[cfg(target_pointer_width = "64")]
use {super::fortran, crate::other_mpi};

use crate::{link, preload};

static HAS_BEGUN: AtomicBool = AtomicBool::new(false);

extern "C" fn loaded() {
    behind_boundary(begin);
}

fn begin() {
    if RECORDS {
        Member::offer_to_host();
    }
    preload::loaded();
    if RECORDS && link::other_mpi().is_none() {
        HAS_BEGUN.store(true, Ordering::Relaxed);
        look_at_new_libraries();
    }
}

#[used]
// SAFETY: the loader calls each function pointer in this section, which this is.
#[unsafe(link_section = ".init_array")]
pub(super) static ON_LOAD: extern "C" fn() = loaded;

/// The code that GCC and Clang link into every library calls a function of this name, if the process has one, before
/// that library's constructors. It is meant for `gprof`, and is the only notice of a `dlopen` that does not change how
/// the loader searches.
#[unsafe(no_mangle)]
extern "C" fn __gmon_start__() {
    if HAS_BEGUN.load(Ordering::Relaxed) {
        behind_boundary(look_at_new_libraries);
    }
}

fn look_at_new_libraries() {
    #[cfg(target_pointer_width = "64")]
    if !other_mpi::keep_apart() {
        fortran::redirect();
    }
    time_openmp_regions();
}
