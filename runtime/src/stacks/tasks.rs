//! What the system says of the process's threads.

#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::ops::Range;

use libc::pid_t;

use crate::background;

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
    thread as u32 != std::process::id() && name.starts_with(background::NAME_PREFIX.as_bytes())
}

/// The addresses that the calling thread's stack can have, or none.
pub(super) fn own_stack() -> Range<u64> {
    let (mut lowest, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are plain data until the first call fills them, and the pointers are to live values.
    unsafe {
        let mut attributes = std::mem::zeroed();
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
            libc::pthread_attr_getstack(&attributes, &mut lowest, &mut size);
            libc::pthread_attr_destroy(&mut attributes);
        }
    }
    lowest as u64..lowest as u64 + size as u64
}
