//! OpenMP in linked C, C++ and Fortran code.
//!
//! | Module | Job |
//! |---|---|
//! | `routines` | finds the library routines, such as `omp_set_lock` |
//! | `entry_points` | redirects the calls that GCC makes of directives |
//! | `stand_ins` | the functions to which it redirects them |
//! | `tasks` | how it hears that a task begins |
//! | `team` | what happens around a parallel region, a barrier and a task |
//! | `ompt` | the same for LLVM's and Intel's libraries, which tell tools of them |
//! | `states` | the states of regions and of waiting |
//! | `idle` | how long the workers wait at a region's end |

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod entry_points;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod idle;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod ompt;
#[cfg(unix)]
mod routines;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod stand_ins;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod states;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod tasks;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod team;
mod timer;

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
pub use self::entry_points::redirect;
#[cfg(unix)]
pub use self::routines::next_routine;
pub use self::timer::{Adopt, Timer};

/// Other systems' imports are left as they are.
#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
pub fn redirect(_: &'static dyn Timer) -> std::io::Result<()> {
    Ok(())
}
