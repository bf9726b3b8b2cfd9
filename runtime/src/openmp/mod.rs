//! OpenMP in linked C, C++ and Fortran code.
//!
//! | Module | Job |
//! |---|---|
//! | `routines` | times the library routines, such as `omp_set_lock`, with the feature `openmp` |
//! | `entry_points` | redirects the calls that GCC makes of directives |
//! | `team` | what happens around a parallel region, a barrier and a task |
//! | `idle` | how long the workers wait at a region's end |

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod entry_points;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod idle;
#[cfg(all(feature = "openmp", not(feature = "off")))]
mod routines;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod team;

use crate::{ON, copies};

/// Times the parallel regions of all code that is loaded now. One copy of this crate does that for the process.
pub fn time_openmp_regions() {
    match ON.then(copies::directory::of_openmp) {
        Some(copy) if !copy.is_own() => copy.time_openmp_regions(),
        #[cfg(all(target_os = "linux", target_pointer_width = "64"))]
        Some(_) => crate::heap::uncounted(entry_points::redirect),
        _ => {}
    }
}
