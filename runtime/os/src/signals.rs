//! Living with the program's handlers of signals.

use std::ffi::{c_int, c_void};

/// Whether a signal's handler is among the callers. It takes no lock that the interrupted code could hold.
pub fn is_in_handler() -> bool {
    type Visit = extern "C" fn(*mut c_void, &mut c_int) -> c_int;
    unsafe extern "C" {
        fn _Unwind_Backtrace(visit: Visit, was_interrupted: &mut c_int) -> c_int;
        fn _Unwind_GetIPInfo(frame: *mut c_void, was_interrupted: &mut c_int) -> usize;
    }
    /// Any result but 0 ends the walk.
    extern "C" fn visit(frame: *mut c_void, was_interrupted: &mut c_int) -> c_int {
        // SAFETY: the unwinder has given the frame.
        unsafe { _Unwind_GetIPInfo(frame, was_interrupted) };
        *was_interrupted
    }
    let mut was_interrupted = 0;
    // SAFETY: `visit` gets the kind of argument that it expects.
    unsafe { _Unwind_Backtrace(visit, &mut was_interrupted) };
    was_interrupted != 0
}
