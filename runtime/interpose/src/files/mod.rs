//! Timing the C library's calls on regular files.
//!
//! These calls are made in signal handlers, in constructors, in allocators and in children of `vfork`. So the
//! tables here are static and need no lock, and whatever is slow is left to the recorder, which knows when it may not be.
//!
//! | Module | Job |
//! |---|---|
//! | `functions` | lists the functions, and what their arguments mean |
//! | `calls` | the stand-ins |
//! | `variadic` | turns a call of `fprintf` into one of `vfprintf` |
//! | `table` | which descriptor is which file, and each file's sums |

mod calls;
mod functions;
mod table;
#[cfg(target_arch = "x86_64")]
mod variadic;

pub use self::calls::Timer;
pub use self::functions::STATES;
pub use self::table::sums;
use crate::mpi;

/// Redirects the imports of the objects that have been loaded since the last time, so that `timer` times them.
pub fn redirect(timer: &'static Timer) {
    _ = calls::TIMER.set(timer);
    // SAFETY: the stand-ins are in the order of the list, and each passes its call on.
    unsafe { calls::LIST.redirect(stand_ins, mpi::is_part_of_mpi) };
}

fn stand_ins() -> [*const (); functions::ALL.len()] {
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_mut))]
    let mut all = calls::stand_ins();
    #[cfg(target_arch = "x86_64")]
    variadic::add_stand_ins(&mut all);
    all
}
