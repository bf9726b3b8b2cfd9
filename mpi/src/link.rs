//! Finding the MPI functions that the wrappers pass calls on to, and checking that they belong to
//! the MPI that we were built for.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};

use timed_state::__companion::{Member, warn};

use crate::ffi::{TS_OPEN_MPI, TS_STANDARD_ABI};

/// The function that a call would have reached without us: another tool's wrapper, or MPI's own.
pub(crate) struct Next {
    name: &'static CStr,
    found: AtomicPtr<c_void>,
}

impl Next {
    pub(crate) const fn new(name: &'static CStr) -> Self {
        Self { name, found: AtomicPtr::new(std::ptr::null_mut()) }
    }

    /// `profiling` is the `PMPI_*` function, for where MPI is linked statically.
    #[inline(always)]
    pub(crate) fn get(&self, profiling: *const c_void) -> *const c_void {
        let found = self.found.load(Ordering::Relaxed);
        if found.is_null() { self.find(profiling) } else { found }
    }

    #[cold]
    fn find(&self, profiling: *const c_void) -> *const c_void {
        let found = next_symbol(self.name).unwrap_or(profiling);
        self.found.store(found.cast_mut(), Ordering::Relaxed);
        found
    }
}

pub(crate) fn next_symbol(name: &CStr) -> Option<*const c_void> {
    // SAFETY: the name ends in a NUL.
    Some(unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) }.cast_const())
        .filter(|found| !found.is_null())
}

/// MPIs that share their handles.
pub(crate) struct Family {
    pub(crate) name: &'static str,
    /// A symbol that only they define.
    pub(crate) symbol: &'static CStr,
}

/// The family that we were not built for.
pub(crate) const OTHER_FAMILY: Family = match TS_OPEN_MPI {
    1 => Family { name: "MPICH", symbol: c"MPIR_Dup_fn" },
    _ => Family { name: "Open MPI", symbol: c"ompi_mpi_comm_world" },
};

pub(crate) fn warn_of(other: &str) {
    if Member::launched_as().rank == 0 {
        let own = if TS_OPEN_MPI == 1 { "Open MPI" } else { "MPICH" };
        warn(format_args!(
            "this library was built for {own}, and the program uses {other}; MPI calls are not timed. Build it with that MPI's MPICC"
        ));
    }
}

/// The name of the program's MPI, if its handles are not those that we were built for.
pub(crate) fn other_mpi() -> Option<String> {
    let version = next_symbol(c"PMPI_Get_library_version")?;
    let (mut text, mut length) = (vec![0_u8; 1 << 16], 0);
    // SAFETY: the function is the same in every MPI, may be called at any time, and needs less room.
    unsafe {
        std::mem::transmute::<*const c_void, unsafe extern "C" fn(*mut c_char, *mut c_int) -> c_int>(
            version,
        )(text.as_mut_ptr().cast(), &mut length)
    };
    let text = CStr::from_bytes_until_nul(&text).ok()?.to_string_lossy();
    let name = text.split(['\n', ',']).next()?.split_whitespace().collect::<Vec<_>>().join(" ");
    // Vendors rename Open MPI, but its objects keep their names.
    let is_other = is_open_mpi(version) != (TS_OPEN_MPI == 1);
    // MPI 5 fixes the name of the library that has the standard ABI, whose handles are like no other's.
    let file =
        library_of(version).and_then(|path| path.to_bytes().rsplit(|&byte| byte == b'/').next());
    match file.is_some_and(|file| file.starts_with(b"libmpi_abi")) != (TS_STANDARD_ABI == 1) {
        true if TS_STANDARD_ABI == 0 => Some(format!("{name} through MPI's standard ABI")),
        differs => (differs || is_other).then_some(name),
    }
}

fn is_open_mpi(function: *const c_void) -> bool {
    let Some(library) = library_of(function) else { return TS_OPEN_MPI == 1 };
    // SAFETY: both names end in a NUL, and `RTLD_NOLOAD` runs no code.
    unsafe {
        let handle = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        !handle.is_null() && !libc::dlsym(handle, c"ompi_mpi_comm_world".as_ptr()).is_null()
    }
}

pub(crate) fn library_of(function: *const c_void) -> Option<&'static CStr> {
    // SAFETY: `Dl_info` is plain data, and its name lives as long as the library, which stays loaded.
    unsafe {
        let mut info = std::mem::zeroed::<libc::Dl_info>();
        (libc::dladdr(function, &mut info) != 0 && !info.dli_fname.is_null())
            .then(|| CStr::from_ptr(info.dli_fname))
    }
}
