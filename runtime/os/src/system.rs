//! The host, the process and the calling thread.

use std::ffi::CStr;
pub use std::os::unix::process::parent_id;

pub fn host_name() -> String {
    // SAFETY: the buffer is valid for the length given.
    text_from(|buffer| unsafe { libc::gethostname(buffer.as_mut_ptr().cast(), buffer.len()) })
}

/// `std::thread::current` would panic in a thread's last destructors.
pub fn thread_name() -> String {
    // SAFETY: the buffer is valid for the length given, and the calling thread exists.
    text_from(|buffer| unsafe {
        libc::pthread_getname_np(libc::pthread_self(), buffer.as_mut_ptr().cast(), buffer.len())
    })
}

fn text_from(fill: impl FnOnce(&mut [u8]) -> libc::c_int) -> String {
    let mut buffer = [0; 256];
    fill(&mut buffer);
    CStr::from_bytes_until_nul(&buffer)
        .map(|text| text.to_string_lossy().into_owned())
        .unwrap_or_default()
}

/// Nanoseconds on the OS's monotonic clock, which all processes of a host share.
#[inline]
pub fn monotonic_ns() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Sets the calling thread's `errno`.
pub fn set_errno(errno: i32) {
    #[cfg(any(target_os = "illumos", target_os = "solaris"))]
    use libc::___errno as place;
    #[cfg(any(target_os = "android", target_os = "netbsd", target_os = "openbsd"))]
    use libc::__errno as place;
    #[cfg(any(target_os = "linux", target_os = "dragonfly", target_os = "emscripten"))]
    use libc::__errno_location as place;
    #[cfg(any(target_vendor = "apple", target_os = "freebsd"))]
    use libc::__error as place;
    #[cfg(target_os = "aix")]
    use libc::_Errno as place;
    // SAFETY: the C library gives the address of the calling thread's own variable.
    unsafe { *place() = errno };
}

/// False until the C library's own constructor has run.
#[cfg(target_os = "linux")]
pub fn has_environment() -> bool {
    unsafe extern "C" {
        static mut environ: *const *const libc::c_char;
    }
    // SAFETY: only the pointer is read, and nothing is read through it.
    !unsafe { environ }.is_null()
}
