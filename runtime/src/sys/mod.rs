//! Calls into the C library, each behind a safe function.

#![allow(unsafe_code)]

pub(crate) mod descriptors;
pub(crate) mod hooks;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
pub mod objects;
#[cfg(target_os = "linux")]
pub(crate) mod perf;
pub(crate) mod rendezvous;
pub(crate) mod task;

use std::ffi::CStr;
use std::io;
pub(crate) use std::os::unix::process::parent_id;

pub(crate) fn host_name() -> String {
    // SAFETY: the buffer is valid for the length given.
    text_from(|buffer| unsafe { libc::gethostname(buffer.as_mut_ptr().cast(), buffer.len()) })
}

/// `std::thread::current` would panic in a thread's last destructors.
pub(crate) fn thread_name() -> String {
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

/// Whether `bytes` hold `wanted` anywhere.
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
pub(crate) fn contains(bytes: &[u8], wanted: &[u8]) -> bool {
    // SAFETY: each pointer is valid for the length given.
    !unsafe {
        libc::memmem(bytes.as_ptr().cast(), bytes.len(), wanted.as_ptr().cast(), wanted.len())
    }
    .is_null()
}

/// Nanoseconds on the OS's monotonic clock, which all processes of a host share.
#[inline]
pub(crate) fn monotonic_ns() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Starts a thread that takes no signals, so that the program's own threads get them all as before.
pub(crate) fn spawn_quiet(
    name: &str,
    work: impl FnOnce() + Send + 'static,
) -> io::Result<std::thread::JoinHandle<()>> {
    // SAFETY: a signal set is plain data, and each pointer is to a live one or null.
    unsafe {
        let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let spawned = std::thread::Builder::new().name(name.to_owned()).spawn(work);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        spawned
    }
}
