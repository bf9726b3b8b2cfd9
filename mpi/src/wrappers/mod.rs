//! The `MPI_*` functions, and how calls come to reach them.

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod binding;
mod generated;
mod link;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod loading;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use timed_state::__companion::{Caller, RECORDS};
use timed_state::State;

use crate::inside::{Inside, Nesting};

static HAS_BEEN_CALLED: AtomicBool = AtomicBool::new(false);

/// Begins a wrapped call. `None` for one that is only to be passed on.
#[inline(always)]
fn enter(state: State, caller: Option<Caller>, nesting: Nesting) -> Option<Inside> {
    if !RECORDS {
        return None;
    }
    if !HAS_BEEN_CALLED.load(Relaxed) {
        note_first_call();
    }
    Inside::enter(state, caller, nesting)
}

#[cold]
fn note_first_call() {
    HAS_BEEN_CALLED.store(true, Relaxed);
    #[cfg(all(target_os = "linux", target_pointer_width = "64"))]
    {
        // From a static library, a C program's linker takes only the parts that something refers to.
        std::hint::black_box(&loading::ON_LOAD);
        if loading::is_preloaded() {
            timed_state::builder().init();
        }
    }
}
