//! Calls into the C library, each behind a safe function.

#![allow(unsafe_code)]

pub(crate) mod hooks;
#[cfg(target_os = "linux")]
pub(crate) mod perf;
pub(crate) mod task;

use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;

/// Standard error without the standard library's lock, which at exit may never come free.
pub(crate) struct Stderr;

impl Write for Stderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: the descriptor is only borrowed, since the `File` is never dropped.
        write_quietly(&ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) }), bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Writes without raising `SIGPIPE`, which ends a C program whose reader has gone.
pub(crate) fn write_quietly(mut file: &File, bytes: &[u8]) -> io::Result<usize> {
    // SAFETY: a signal set is plain data, and each pointer is to a live value or null. `sigwait`
    // returns at once, because its signal is pending.
    unsafe {
        let [mut pipe, mut before, mut pending] = std::mem::zeroed::<[libc::sigset_t; 3]>();
        libc::sigemptyset(&mut pipe);
        libc::sigaddset(&mut pipe, libc::SIGPIPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, &pipe, &mut before);
        let written = file.write(bytes);
        if written.as_ref().ok() != Some(&bytes.len())
            && libc::sigismember(&before, libc::SIGPIPE) == 0
            && libc::sigpending(&mut pending) == 0
            && libc::sigismember(&pending, libc::SIGPIPE) == 1
        {
            libc::sigwait(&pipe, &mut 0);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        written
    }
}

pub(crate) fn write_stderr(text: &str) {
    _ = Stderr.write_all(text.as_bytes());
}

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

/// Nanoseconds on the OS's monotonic clock, which all processes of a host share.
#[inline]
pub(crate) fn monotonic_ns() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// The size past which writing to a file raises `SIGXFSZ`.
pub(crate) fn file_size_limit() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the pointer is to a live `rlimit`.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}

#[cfg(target_os = "linux")]
fn open_files_limit() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the pointer is to a live `rlimit`.
    unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) };
    limit.rlim_cur
}

/// Starts a thread that takes no signals, so that the program's own threads get them all as before.
pub(crate) fn spawn_quiet(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    // SAFETY: a signal set is plain data, and each pointer is to a live one or null.
    unsafe {
        let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let spawned = std::thread::Builder::new().name(name.to_owned()).spawn(work);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        spawned.map(drop)
    }
}
