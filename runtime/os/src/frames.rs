//! Walking the calling thread's stack.

use std::ffi::{c_int, c_void};

pub(crate) struct Frame {
    /// Where it goes on.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub(crate) address: usize,
    /// Whether a signal has interrupted it.
    pub(crate) was_interrupted: bool,
}

type Test<'a> = &'a mut dyn FnMut(Frame) -> bool;

/// Whether any frame passes `test`, which gets the innermost first. It takes no lock that interrupted code could hold.
pub(crate) fn find(test: Test<'_>) -> bool {
    unsafe extern "C" {
        fn _Unwind_Backtrace(
            visit: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
            walk: *mut c_void,
        ) -> c_int;
        fn _Unwind_GetIPInfo(frame: *mut c_void, was_interrupted: &mut c_int) -> usize;
    }
    /// Any result but 0 ends the walk.
    unsafe extern "C" fn visit(frame: *mut c_void, walk: *mut c_void) -> c_int {
        let mut was_interrupted = 0;
        // SAFETY: the unwinder has given the frame, and `walk` is the pair below.
        let (address, (test, is_found)) = unsafe {
            (_Unwind_GetIPInfo(frame, &mut was_interrupted), &mut *walk.cast::<(Test<'_>, bool)>())
        };
        *is_found = test(Frame { address, was_interrupted: was_interrupted != 0 });
        (*is_found).into()
    }
    let mut walk = (test, false);
    // SAFETY: `visit` gets the kind of argument that it expects.
    unsafe { _Unwind_Backtrace(visit, (&raw mut walk).cast()) };
    walk.1
}
