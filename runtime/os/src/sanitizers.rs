//! Hiding our work from ThreadSanitizer. It sees our calls of `memcpy` but not our locks, and would report races.

use std::ffi::{c_char, c_int};
use std::sync::OnceLock;

type Annotation = unsafe extern "C" fn(file: *const c_char, line: c_int);

/// What begins and what ends the hiding.
static ANNOTATIONS: OnceLock<[Annotation; 2]> = OnceLock::new();

/// Looks for the sanitizer. That takes the loader's lock, so it is for a constructor.
pub fn find() {
    let find = |name: &std::ffi::CStr| {
        // SAFETY: the name ends in a NUL, and the sanitizer's function of that name has this type.
        unsafe {
            let found = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
            libc::dlerror();
            std::mem::transmute::<*mut std::ffi::c_void, Option<Annotation>>(found)
        }
    };
    if let Some(begin) = find(c"AnnotateIgnoreWritesBegin")
        && let Some(end) = find(c"AnnotateIgnoreWritesEnd")
    {
        _ = ANNOTATIONS.set([begin, end]);
    }
}

/// Runs `work`, which must not unwind.
#[inline]
pub fn hidden(work: &mut dyn FnMut()) {
    let Some([begin, end]) = ANNOTATIONS.get() else { return work() };
    // SAFETY: the name ends in a NUL, and the calls come in pairs.
    unsafe {
        begin(c"timed-state".as_ptr(), 0);
        work();
        end(c"timed-state".as_ptr(), 0);
    }
}
