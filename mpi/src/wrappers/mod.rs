//! The `MPI_*` functions, and how calls come to reach them.

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod fortran;
mod generated;
#[cfg(target_os = "linux")]
mod loading;

use std::sync::OnceLock;

use timed_state::__companion::{Caller, RECORDS, behind_boundary};
use timed_state::State;

use crate::inside::{Inside, Nesting};
use crate::preload;

/// Begins a wrapped call. `None` for one that is only to be passed on.
#[inline(always)]
fn enter(state: State, caller: Option<Caller>, nesting: Nesting) -> Option<Inside> {
    static IS_ACTIVE: OnceLock<bool> = OnceLock::new();
    if !(RECORDS && *IS_ACTIVE.get_or_init(activate)) {
        return None;
    }
    Inside::enter(state, caller, nesting)
}

fn activate() -> bool {
    // From a static library, a C program's linker takes only the parts that something refers to.
    #[cfg(target_os = "linux")]
    std::hint::black_box(&loading::ON_LOAD);
    behind_boundary(preload::activate).unwrap_or(false)
}
