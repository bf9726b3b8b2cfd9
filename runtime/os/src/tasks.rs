//! The threads of the process, as the system lists them.

use std::ffi::CStr;
use std::fs::File;
use std::os::fd::AsRawFd;

use libc::pid_t;

pub use crate::task::exists;

/// The ids of all. `read_dir` would call `malloc`, which would give our thread an arena.
pub fn all() -> Vec<pid_t> {
    let (mut found, mut buffer) = (Vec::new(), [0_u8; 4096]);
    let Ok(folder) = File::open("/proc/self/task") else { return found };
    loop {
        // SAFETY: the buffer is valid for the length given.
        let filled = unsafe {
            libc::syscall(
                libc::SYS_getdents64,
                folder.as_raw_fd(),
                buffer.as_mut_ptr(),
                buffer.len(),
            )
        };
        if filled <= 0 {
            return found;
        }
        // An entry has its length in bytes 16 and 17, and its name from byte 19 on.
        let mut rest = &buffer[..filled as usize];
        while let Some(&[low, high]) = rest.get(16..18) {
            let name = CStr::from_bytes_until_nul(&rest[19..]).ok();
            found.extend(name.and_then(|name| name.to_str().ok()?.parse::<pid_t>().ok()));
            rest = &rest[u16::from_ne_bytes([low, high]).into()..];
        }
    }
}

/// Whether any copy of this crate has started the thread.
pub fn is_ours(thread: pid_t) -> bool {
    let name = std::fs::read(format!("/proc/self/task/{thread}/comm")).unwrap_or_default();
    thread as u32 != std::process::id() && name.starts_with(crate::OWN_THREAD_PREFIX.as_bytes())
}
