//! Finding OpenMP's library routines, for definitions of ours that stand in front of them.

use std::ffi::CStr;

/// The address of the routine `name` in the next library that has it.
///
/// The locks changed size in OpenMP 3.0, and some loaders would find the older version by default.
pub fn next_routine(name: &CStr) -> Option<usize> {
    // SAFETY: the names end in a NUL. Loading libgomp is what the program would have done, had the
    // linker not dropped it on finding all that the program uses of it in our crate.
    let found = unsafe {
        let search = |library| {
            #[cfg(target_env = "gnu")]
            if let Some(found) =
                std::ptr::NonNull::new(libc::dlvsym(library, name.as_ptr(), c"OMP_3.0".as_ptr()))
            {
                return Some(found);
            }
            std::ptr::NonNull::new(libc::dlsym(library, name.as_ptr()))
        };
        let dropped = || {
            std::ptr::NonNull::new(libc::dlopen(
                c"libgomp.so.1".as_ptr(),
                libc::RTLD_LAZY | libc::RTLD_GLOBAL,
            ))
        };
        search(libc::RTLD_NEXT).or_else(|| search(dropped()?.as_ptr()))
    };
    found.map(|found| found.as_ptr().expose_provenance())
}
