//! What the system says of the process's threads.

#![allow(unsafe_code)]

use std::collections::BTreeSet;

use libc::pid_t;

pub(super) fn all() -> BTreeSet<pid_t> {
    let entries = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub(super) fn exists(thread: pid_t) -> bool {
    // SAFETY: the signal 0 only asks.
    unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), thread, 0) == 0 }
}

pub(super) fn is_ours(thread: pid_t) -> bool {
    let name = std::fs::read(format!("/proc/self/task/{thread}/comm")).unwrap_or_default();
    thread as u32 != std::process::id()
        && name.starts_with(timed_state_os::OWN_THREAD_PREFIX.as_bytes())
}
