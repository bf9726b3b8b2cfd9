//! Fortran's MPI calls.
//!
//! A Fortran binding is a library that translates its arguments and then calls MPI's C functions. Open MPI's, and
//! MPICH's for `mpi_f08`, call the `PMPI_*` names, and so pass our wrappers by. We redirect those imports to the `MPI_*`
//! names. The same wrappers then serve every language, and see `MPI_IN_PLACE` and statuses in their C form.

use std::collections::HashMap;
use std::ffi::CStr;
use std::sync::Once;

use timed_state::__companion::{Member, warn};
use timed_state_interpose::objects::{self, Object, Watch};

use super::generated;

/// How the bindings' names begin: Open MPI's, and then MPICH's and its descendants'.
const BINDINGS: [&str; 4] = ["libmpi_mpifh", "libmpi_usempi", "libmpifort", "libmpichfort"];

fn is_binding(object: &Object<'_>) -> bool {
    let name = object.soname().map_or(&[][..], CStr::to_bytes);
    BINDINGS.iter().any(|start| name.starts_with(start.as_bytes()))
}

/// Our wrappers by the `PMPI_*` names. `None` if no binding is loaded.
fn replacements() -> Option<HashMap<&'static CStr, usize>> {
    let mut is_loaded = false;
    objects::each(|object| is_loaded |= is_binding(object));
    is_loaded.then(|| generated::by_profiling_name().into_iter().collect())
}

/// Redirects the bindings that have been loaded since the last time.
pub(super) fn redirect() {
    static LOADED: Watch = Watch::new();
    static WARNED: Once = Once::new();
    let mut failure = None;
    LOADED.catch_up(replacements, |wrappers, object| {
        for import in object.imports().take_while(|_| is_binding(object)) {
            if let Some(&wrapper) = wrappers.get(import.name) {
                // SAFETY: the standard gives both names one signature, and the wrapper passes the call on.
                failure = failure.take().or(unsafe { import.redirect(wrapper) }.err());
            }
        }
    });
    if let Some(error) = failure.filter(|_| Member::launched_as().rank == 0) {
        WARNED.call_once(|| {
            warn(format_args!("Fortran's MPI calls are not timed: cannot redirect one: {error}"));
        });
    }
}
