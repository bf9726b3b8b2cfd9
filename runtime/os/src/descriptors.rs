//! File descriptors, which we share with the program.

use std::fs::{File, FileType, Metadata};
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::MetadataExt;
use std::sync::OnceLock;

/// What tells one file from all others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Identity {
    device: u64,
    inode: u64,
}

impl Identity {
    pub fn of(metadata: &Metadata) -> Self {
        Self { device: metadata.dev(), inode: metadata.ino() }
    }
}

/// A standard stream without the standard library's lock, which at exit may never come free.
#[derive(Clone, Copy)]
pub enum Stream {
    Out = 1,
    Error = 2,
}

impl Stream {
    fn file(self) -> ManuallyDrop<File> {
        // SAFETY: the descriptor is only borrowed, since the `File` is never dropped.
        ManuallyDrop::new(unsafe { File::from_raw_fd(self as libc::c_int) })
    }

    /// The stream that goes to this file, if one does.
    pub fn that_is(file: Identity) -> Option<Self> {
        let goes_there =
            |stream: &Self| stream.file().metadata().is_ok_and(|own| Identity::of(&own) == file);
        [Self::Out, Self::Error].into_iter().find(goes_there)
    }
}

/// The type of the process's standard error when this was first called. A C program that was started
/// without one gives that number to the first file that it opens.
pub fn first_stderr() -> Option<FileType> {
    static TYPE: OnceLock<Option<FileType>> = OnceLock::new();
    *TYPE.get_or_init(|| Some(Stream::Error.file().metadata().ok()?.file_type()))
}

pub fn stderr_is_file() -> bool {
    first_stderr().is_some_and(|kind| kind.is_file())
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Error if first_stderr().is_none() => Ok(bytes.len()),
            _ => write_quietly(&self.file(), bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Writes without raising `SIGPIPE`, which ends a C program whose reader has gone.
pub fn write_quietly(mut file: &File, bytes: &[u8]) -> io::Result<usize> {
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

/// The same file under a high number, if there is room for one. A program's files get the lowest free numbers,
/// so they hardly ever get that one, and a standard stream that was closed never does.
pub fn out_of_the_way(file: File) -> File {
    let lowest = (open_files_limit() / 2).min(500) as libc::c_int;
    // SAFETY: the call makes a new descriptor, which nothing else owns.
    unsafe {
        match libc::fcntl(file.as_raw_fd(), libc::F_DUPFD_CLOEXEC, lowest) {
            -1 => file,
            copy => File::from_raw_fd(copy),
        }
    }
}

/// A file in memory, which other processes of this user can open as `/proc/PID/fd/NUMBER`. Returns it with that path.
pub fn memory_file(name: &str) -> Option<(File, std::path::PathBuf)> {
    #[cfg(target_os = "linux")]
    {
        let name = std::ffi::CString::new(name).ok()?;
        // SAFETY: the name ends in a NUL, and the call makes a new descriptor, which nothing else owns.
        let file = out_of_the_way(unsafe {
            let made = libc::syscall(libc::SYS_memfd_create, name.as_ptr(), libc::MFD_CLOEXEC);
            File::from_raw_fd(Some(made as libc::c_int).filter(|&made| made >= 0)?)
        });
        let path = format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd());
        Some((file, path.into()))
    }
    #[cfg(not(target_os = "linux"))]
    None.filter(|_| name.is_empty())
}

/// Frees the memory of the first `length` bytes of a [`memory_file`].
pub fn forget_start(_file: &File, _length: u64) {
    #[cfg(target_os = "linux")]
    // SAFETY: the descriptor is open.
    unsafe {
        let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
        libc::fallocate(_file.as_raw_fd(), mode, 0, _length as _);
    }
}

/// Gives the calling thread, and those that it starts, an empty table of descriptors of their own. The program can
/// then neither close the files that they open, nor find a number taken. Linux before 5.9 leaves things as they are.
pub fn stop_sharing() {
    thread_local!(static HAS_STOPPED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    if HAS_STOPPED.replace(true) {
        return;
    }
    #[cfg(target_os = "linux")]
    // SAFETY: only this thread's copies of the descriptors are closed, and it has used none.
    unsafe {
        libc::syscall(libc::SYS_close_range, 0, u32::MAX, libc::CLOSE_RANGE_UNSHARE);
    }
}

pub(crate) fn limit(ask: impl FnOnce(&mut libc::rlimit) -> libc::c_int) -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    ask(&mut limit);
    limit.rlim_cur
}

/// The size past which writing to a file raises `SIGXFSZ`.
pub fn file_size_limit() -> u64 {
    // SAFETY: the pointer is to a live `rlimit`.
    limit(|limit| unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, limit) })
}

pub(crate) fn open_files_limit() -> u64 {
    // SAFETY: the pointer is to a live `rlimit`.
    limit(|limit| unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, limit) })
}
