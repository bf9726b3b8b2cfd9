//! How the shared library comes between a program and the MPI that the program has loaded.
//!
//! The library exports no `MPI_*` function, so loading it changes nothing. Once an MPI of our ABI is there, we take
//! the addresses of its functions, and redirect the other objects' imports of them to the wrappers.

use std::collections::HashMap;
use std::ffi::CStr;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, Once, OnceLock};

use timed_state::__companion::{Member, warn};
use timed_state_interpose::mpi::{self, Abi, Library};
use timed_state_interpose::objects::{self, Object, Watch};

use super::generated::LINKS;
use super::link::Link;
use crate::pmpi::{ABI, IMPORTS};

/// How the names of Fortran's bindings begin: Open MPI's, and then MPICH's and its descendants'.
///
/// A binding translates its arguments and calls MPI's C functions, often by their `PMPI_*` names. We redirect those
/// imports too. The same wrappers then serve every language, and see `MPI_IN_PLACE` and statuses in their C form.
const BINDINGS: [&str; 4] = ["libmpi_mpifh", "libmpi_usempi", "libmpifort", "libmpichfort"];

/// The wrappers that calls are to reach, by the `MPI_*` names.
type Wrappers = HashMap<&'static CStr, &'static Link>;

/// The address of `PMPI_Init` in the MPI that the wrappers are bound to, or 0.
static BOUND_TO: AtomicUsize = AtomicUsize::new(0);

/// In the shared library, the linker has each of MPI's symbols lead here.
#[unsafe(no_mangle)]
extern "C" fn timed_state_mpi_unbound() {}

/// Whether this is the shared library, as against a program or a library that links the crate.
pub(super) fn is_shared_library() -> bool {
    static IS_IT: OnceLock<bool> = OnceLock::new();
    // No MPI gives two of its functions one address.
    *IS_IT.get_or_init(|| IMPORTS[0].address.load(Relaxed) == IMPORTS[1].address.load(Relaxed))
}

/// Whether the MPI that the wrappers were bound to is still there.
pub(super) fn is_bound() -> bool {
    mpi::loaded().iter().any(|library| library.init == BOUND_TO.load(Relaxed))
}

fn warn_once(message: impl std::fmt::Display) {
    static WARNED: AtomicBool = AtomicBool::new(false);
    if !WARNED.swap(true, Relaxed) && Member::launched_as().rank == 0 {
        warn(message);
    }
}

/// The symbol that another object would be given for `name`: a global one, or else that of `library`.
fn look_up(library: &Library, name: &CStr) -> Option<usize> {
    // A program that takes the address of a function gives the loader a stub of its own for it, which would lead back to us.
    let is_stub = |&address: &usize| {
        objects::of_program(|program| program.contains(address) && program.export(name).is_none())
    };
    objects::global_symbol(name).filter(|address| !is_stub(address)).or_else(|| {
        let mut found = None;
        objects::each(|object| {
            found = found.or_else(|| object.contains(library.init).then(|| object.export(name))?);
        });
        found
    })
}

/// Fills in the addresses of `library`, and returns the wrappers of the functions that it has.
fn bind(library: &Library) -> Result<Wrappers, String> {
    let Library { abi, path, .. } = library;
    if *abi != ABI {
        return Err(format!(
            "the wrappers were built for {ABI}, and the program uses {abi} ({path}). Run install.sh with that MPI's MPICC"
        ));
    }
    for import in &IMPORTS {
        let address = look_up(library, import.name)
            .ok_or_else(|| format!("{path} lacks {}", import.name.to_string_lossy()))?;
        import.address.store(ptr::with_exposed_provenance_mut(address), Relaxed);
    }
    let mut wrappers = Wrappers::new();
    for link in &LINKS {
        // A wrapper in the program itself gets the calls of all libraries, and would time them again.
        if objects::of_program(|program| program.export(link.name())).is_none()
            && let Some(next) = look_up(library, link.name())
        {
            link.set_next(ptr::with_exposed_provenance(next));
            wrappers.insert(link.name(), link);
        }
    }
    Ok(wrappers)
}

/// The wrappers for the objects that are new. `None` unless there is one MPI, and that is one which they fit.
fn wrappers_for_loaded_mpi() -> Option<&'static Wrappers> {
    static KNOWN: Mutex<Option<(usize, Option<&'static Wrappers>)>> = Mutex::new(None);
    let loaded = mpi::loaded();
    let library = match &loaded[..] {
        [] => return None,
        [library] => library,
        [first, second, ..] => {
            warn_once(format_args!(
                "MPI calls may be missing, because the program has loaded two MPIs: {} and {}",
                first.path, second.path
            ));
            return None;
        }
    };
    let mut known = KNOWN.try_lock().ok()?;
    if known.is_none_or(|(init, _)| init != library.init) {
        let bound = bind(library)
            .inspect_err(|why| warn_once(format_args!("MPI calls are not timed: {why}")));
        if bound.is_ok() {
            BOUND_TO.store(library.init, Relaxed);
            Member::offer_to_host();
        }
        *known = Some((library.init, bound.ok().map(|wrappers| &*Box::leak(Box::new(wrappers)))));
    }
    (*known)?.1
}

/// Where the crate is linked, the program's calls reach the wrappers by themselves, and only Fortran's need help.
fn linked_wrappers() -> Option<&'static Wrappers> {
    static ALL: OnceLock<Wrappers> = OnceLock::new();
    let mut has_fortran = false;
    objects::each(|object| has_fortran |= is_fortran_binding(object));
    has_fortran.then(|| ALL.get_or_init(|| LINKS.iter().map(|link| (link.name(), link)).collect()))
}

fn is_fortran_binding(object: &Object<'_>) -> bool {
    let name = object.soname().map_or(&[][..], CStr::to_bytes);
    BINDINGS.iter().any(|start| name.starts_with(start.as_bytes()))
}

/// Redirects the imports of the objects that have been loaded since the last time.
pub(super) fn catch_up() {
    static LOADED: Watch = Watch::new();
    static FOUND_NEXT: Once = Once::new();
    let (is_shared, mut failure) = (is_shared_library(), None);
    if !is_shared {
        FOUND_NEXT.call_once(|| LINKS.iter().for_each(|link| _ = link.next()));
        // SAFETY: it has no preconditions. A static MPI's functions were not found, which is no error of the program's.
        unsafe { libc::dlerror() };
    }
    let prepare = if is_shared { wrappers_for_loaded_mpi } else { linked_wrappers };
    LOADED.catch_up(prepare, |wrappers, object| {
        let is_fortran = is_fortran_binding(object);
        if !is_fortran && (!is_shared || Abi::of(object).is_some()) {
            return;
        }
        // A library that links this crate leaves its calls to us. Any other that defines `MPI_*` functions keeps its own.
        let gives_way = object.export(c"timed_state_mpi_unbound").is_some();
        for import in object.imports() {
            let link = match import.name.to_bytes() {
                [b'P', b'M', ..] if is_fortran => wrappers.get(&import.name[1..]),
                [b'M', b'P', ..] if is_shared => {
                    wrappers.get(import.name).filter(|link| match import.target() {
                        Some(target) => target == link.next().addr(),
                        None => gives_way || object.export(import.name).is_none(),
                    })
                }
                _ => None,
            };
            if let Some(link) = link {
                // SAFETY: the wrapper has the function's signature, and passes each call on to it.
                failure = failure
                    .take()
                    .or(unsafe { import.redirect(link.wrapper.expose_provenance()) }.err());
            }
        }
    });
    if let Some(error) = failure {
        warn_once(format_args!("some MPI calls are not timed: cannot redirect one: {error}"));
    }
}
