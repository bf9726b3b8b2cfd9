//! Tests of hardware counters and stack samples. `.ci/counters` boots qemu's Arm machine with this program as `/init`.
//! The emulated processor counts every instruction, and the guest may change its kernel's settings.

mod checks;
mod subjects;

use std::process::ExitCode;

fn main() -> ExitCode {
    if let Some(name) = std::env::args().nth(1) {
        subjects::run(&name);
        return ExitCode::SUCCESS;
    }
    if std::process::id() != 1 {
        eprintln!(
            "this program changes kernel settings and powers off, so only .ci/counters runs it"
        );
        return ExitCode::FAILURE;
    }
    // SAFETY: the arguments are C strings, and `proc` needs no options.
    unsafe {
        libc::mount(c"proc".as_ptr(), c"/proc".as_ptr(), c"proc".as_ptr(), 0, std::ptr::null())
    };
    let mut failed = 0;
    for (name, check) in checks::ALL {
        let passed = std::panic::catch_unwind(check).is_ok();
        println!("test {name} ... {}", if passed { "ok" } else { "FAILED" });
        failed += u32::from(!passed);
    }
    println!("{failed} of {} tests failed", checks::ALL.len());
    // SAFETY: neither call has a precondition.
    unsafe {
        libc::tcdrain(libc::STDOUT_FILENO);
        libc::reboot(libc::RB_POWER_OFF);
    }
    ExitCode::FAILURE
}
