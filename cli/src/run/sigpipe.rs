//! Handing `SIGPIPE` on to the program as we were given it. Rust ignores it before `main`, and resets it before `exec`.

#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static WAS_IGNORED: AtomicBool = AtomicBool::new(false);

timed_state_os::on_load!(remember);

extern "C" fn remember() {
    let action = timed_state_os::signals::action_of(libc::SIGPIPE);
    WAS_IGNORED.store(action.sa_sigaction == libc::SIG_IGN, Relaxed);
}

pub(super) fn hand_on(command: &mut Command) {
    std::hint::black_box(&ON_LOAD);
    if WAS_IGNORED.load(Relaxed) {
        // SAFETY: ignoring a signal is safe at any time.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGPIPE, libc::SIG_IGN);
                Ok(())
            })
        };
    }
}
