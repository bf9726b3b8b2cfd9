//! Loading the wrappers that fit the program's MPI.

use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use timed_state::__companion::{Member, warn};
use timed_state_interpose::mpi::{self, Abi};
use timed_state_interpose::objects;

const FILE_NAME: &str = "libtimed_state_mpi.so";

/// The function by which the wrappers look at new libraries.
type CatchUp = extern "C" fn();

/// Has the wrappers look at the libraries that are new, and loads them first if an MPI is among those.
pub(crate) fn catch_up() {
    static WRAPPERS: OnceLock<CatchUp> = OnceLock::new();
    static HAS_TRIED: AtomicBool = AtomicBool::new(false);
    if let Some(catch_up) = WRAPPERS.get() {
        return catch_up();
    }
    // Loading them leads back here.
    let Some(library) = mpi::loaded().into_iter().next().filter(|_| !HAS_TRIED.swap(true, Relaxed))
    else {
        return;
    };
    // Such a program has wrappers of its own.
    if objects::of_program(|program| program.export(c"MPI_Init")).is_some() {
        return;
    }
    match find(library.abi).and_then(|path| load(&path)) {
        Ok(catch_up) => _ = WRAPPERS.set(catch_up),
        Err(why) if Member::launched_as().rank == 0 => warn(format_args!(
            "MPI calls are not timed: the program uses {} ({}), and {why}. Run install.sh with that MPI's MPICC",
            library.abi, library.path
        )),
        Err(_) => {}
    }
}

/// `install.sh` puts them in a folder beside this library, and Cargo in the same folder.
fn find(abi: Abi) -> Result<PathBuf, String> {
    let own = timed_state_os::hooks::library_at(find as *const c_void).unwrap_or_default();
    let own = Path::new(&own).canonicalize().map_err(|error| format!("{own} is gone: {error}"))?;
    let installed = own.with_file_name(abi.folder()).join(FILE_NAME);
    let missing = format!("there is no {}", installed.display());
    [installed, own.with_file_name(FILE_NAME)].into_iter().find(|path| path.exists()).ok_or(missing)
}

/// The wrappers' constructor redirects the libraries that are loaded already.
fn load(path: &Path) -> Result<CatchUp, String> {
    let path = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
    // SAFETY: the names end in a NUL, the library is ours, and its function has this type. After a failure, `dlerror` has a text.
    unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL);
        let function = (!library.is_null())
            .then(|| libc::dlsym(library, c"timed_state_mpi_catch_up".as_ptr()));
        match function.filter(|function| !function.is_null()) {
            Some(function) => Ok(std::mem::transmute::<*mut c_void, CatchUp>(function)),
            None => Err(format!(
                "its wrappers cannot be loaded: {}",
                CStr::from_ptr(libc::dlerror()).to_string_lossy()
            )),
        }
    }
}
