//! Keeping our arithmetic from the program's floating-point traps and flags.
//!
//! A program may unmask exceptions, as gfortran's `-ffpe-trap` does, or test their flags after a computation.
//! The C library's functions for this are in `libm`, which a program need not have loaded, so they are used only on
//! the rarer processors.

/// Runs `work` with all exceptions masked, and then puts the calling thread's masks and flags back as they were.
/// `work` must not unwind.
#[inline(never)]
pub fn without_traps(work: &mut dyn FnMut()) {
    // SAFETY: Rust's arithmetic assumes that nothing traps, which this brings about, and none follows `restore`.
    unsafe {
        let saved = environment::mask();
        work();
        environment::restore(saved);
    }
}

/// Rust does not use the x87 unit, so only SSE's register matters.
#[cfg(target_arch = "x86_64")]
mod environment {
    use std::arch::asm;

    const ALL_MASKED: u32 = 0x1f80;

    pub(super) unsafe fn mask() -> u32 {
        let mut saved = 0;
        // SAFETY: both pointers are to live words.
        unsafe {
            asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut saved, in(reg) &ALL_MASKED, options(nostack));
        }
        saved
    }

    pub(super) unsafe fn restore(saved: u32) {
        // SAFETY: the pointer is to a live word, which the register has held.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &saved, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod environment {
    use std::arch::asm;

    pub(super) unsafe fn mask() -> (u64, u64) {
        let (control, status);
        // SAFETY: zero is the control register's default.
        unsafe {
            asm!("mrs {}, fpcr", "mrs {}, fpsr", "msr fpcr, xzr", out(reg) control, out(reg) status, options(nostack));
        }
        (control, status)
    }

    pub(super) unsafe fn restore((control, status): (u64, u64)) {
        // SAFETY: the registers have held these values.
        unsafe {
            asm!("msr fpsr, {}", "msr fpcr, {}", in(reg) status, in(reg) control, options(nostack))
        };
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod environment {
    use std::ffi::c_int;

    /// Room for any system's `fenv_t`.
    type Environment = [u64; 32];

    #[link(name = "m")]
    unsafe extern "C" {
        fn feholdexcept(saved: &mut Environment) -> c_int;
        fn fesetenv(saved: &Environment) -> c_int;
    }

    pub(super) unsafe fn mask() -> Option<Environment> {
        let mut saved = Environment::default();
        // SAFETY: there is room for the environment.
        (unsafe { feholdexcept(&mut saved) } == 0).then_some(saved)
    }

    pub(super) unsafe fn restore(saved: Option<Environment>) {
        // SAFETY: it is what `mask` has saved.
        saved.inspect(|saved| _ = unsafe { fesetenv(saved) });
    }
}
