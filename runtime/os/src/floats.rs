//! Keeping our arithmetic from the program's floating-point traps and flags.
//!
//! A program may unmask exceptions, as gfortran's `-ffpe-trap` does, or test their flags after a computation.

use std::ffi::c_int;
use std::mem::MaybeUninit;

/// Room for any system's `fenv_t`.
type Environment = MaybeUninit<[u64; 32]>;

#[link(name = "m")]
unsafe extern "C" {
    fn feholdexcept(saved: *mut Environment) -> c_int;
    fn fesetenv(saved: *const Environment) -> c_int;
}

/// Runs `work` with all exceptions masked, and then puts the calling thread's masks and flags back as they were.
/// `work` must not unwind.
#[inline(never)]
pub fn without_traps(work: &mut dyn FnMut()) {
    let mut saved = Environment::uninit();
    // SAFETY: there is room for the environment. Rust's arithmetic assumes that nothing traps, which this brings about.
    let is_saved = unsafe { feholdexcept(&mut saved) } == 0;
    work();
    if is_saved {
        // SAFETY: it is what was saved above.
        unsafe { fesetenv(&saved) };
    }
}
