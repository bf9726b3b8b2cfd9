//! Handling a program that loads, with `dlopen`, another MPI than the one we were built for.
//!
//! Preloading has put our MPI first in the loader's search order. So the loader binds the other
//! MPI, and the libraries that use it, to our MPI's functions, which would crash on their handles.
//! The program is already running by then, and cannot be restarted without us. So we redirect each
//! such import to the function that it would have reached without the preload.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use timed_state::__companion::warn;
use timed_state_interpose::objects::{self, Object, Watch};

use crate::ffi::TS_STANDARD_ABI;
use crate::link::{self, OTHER_FAMILY};

struct OtherMpi {
    soname: CString,
    /// That of our MPI.
    own_soname: CString,
    /// Its address, if it has one, for each name that our MPI has.
    contested: HashMap<CString, Option<usize>>,
}

fn is_other_mpi(object: &Object<'_>) -> bool {
    let name = object.soname().map_or(&[][..], CStr::to_bytes);
    let defines = |wanted: &CStr| object.exports().any(|(name, _)| name == wanted);
    let is_of_other_abi = || name.starts_with(b"libmpi_abi") != (TS_STANDARD_ABI == 1);
    name.starts_with(b"libmpi")
        && defines(c"PMPI_Init")
        && (defines(OTHER_FAMILY.symbol) || is_of_other_abi())
}

fn find() -> Option<OtherMpi> {
    let (own_init, mut other) = (mpi_sys::PMPI_Init as *const () as usize, None);
    let describe = |object: &Object<'_>| -> (CString, HashMap<CString, usize>) {
        let exports = object.exports().map(|(name, address)| (name.to_owned(), address));
        (object.soname().unwrap_or_default().to_owned(), exports.collect())
    };
    objects::each(|object| {
        if !object.contains(own_init) && is_other_mpi(object) {
            other = Some(describe(object));
        }
    });
    let ((soname, exports), mut own) = (other?, None);
    objects::each(|object| {
        if object.contains(own_init) {
            own = Some(describe(object));
        }
    });
    let (own_soname, own_exports) = own?;
    let with_address = |name: CString| {
        let address = exports.get(&name).copied();
        (name, address)
    };
    let contested = own_exports.into_keys().map(with_address).collect();
    Some(OtherMpi { soname, own_soname, contested })
}

/// Keeps the libraries that have been loaded since the last time with their own MPI. True if the program has loaded
/// another MPI, now or before.
pub(crate) fn keep_apart() -> bool {
    static IS_LOADED: AtomicBool = AtomicBool::new(false);
    static LOADED: Watch = Watch::new();
    let (mut found, mut failure) = (None, None);
    LOADED.catch_up(find, |OtherMpi { soname, own_soname, contested }, object| {
        // Its users need not name it: mpi4py loads it by itself, and then relies on finding its symbols.
        if object.needs().chain(object.soname()).any(|library| library == &**own_soname) {
            return;
        }
        found = Some(soname.to_string_lossy().into_owned());
        for import in object.imports() {
            // By weak imports, mpi4py asks which of the newer functions its MPI has. It must not be given ours.
            let absent =
                (import.is_weak && import.name.to_bytes().starts_with(b"MPI")).then_some(0);
            if let Some(target) = contested.get(import.name).and_then(|to| to.or(absent)) {
                // SAFETY: the loader would have stored this there, had we not been preloaded.
                failure = failure.take().or(unsafe { import.redirect(target) }.err());
            }
        }
    });
    if let Some(library) = found.filter(|_| !IS_LOADED.swap(true, Relaxed)) {
        link::warn_of(&format!("{library}, which it has loaded with dlopen"));
    }
    if let Some(error) = failure {
        warn(format_args!("cannot keep the program's MPI apart from this library's: {error}"));
    }
    IS_LOADED.load(Relaxed)
}
