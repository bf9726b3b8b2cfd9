//! Threads of our own.
//!
//! Those of the standard library wait for the loader's lock when they start, and call `malloc`. glibc then gives each
//! an *arena* of 64 MB of address space. These do neither.

use std::ffi::{CString, c_void};
use std::io;
use std::ptr::null_mut;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crate::task::Task;

/// A program's backends run on our threads too.
const STACK_SIZE: usize = 1 << 20;

/// A thread, which goes on when this drops. It is detached, since ThreadSanitizer reports any other that is not joined.
pub struct Thread(Arc<OnceLock<Task>>);

struct Start {
    #[cfg_attr(
        not(target_os = "linux"),
        allow(dead_code, reason = "only Linux names its threads so")
    )]
    name: CString,
    work: Box<dyn FnOnce() + Send>,
    /// It is set when the work is done.
    ending: Arc<OnceLock<Task>>,
}

extern "C" fn begin(start: *mut c_void) -> *mut c_void {
    // SAFETY: `spawn` has given up this box, and `hidden` makes one call.
    crate::sanitizers::hidden(&mut || run(unsafe { Box::from_raw(start.cast()) }));
    null_mut()
}

/// It frees nothing before the work is done, since `free` makes an arena too.
#[allow(clippy::boxed_local)]
fn run(start: Box<Start>) {
    #[cfg(target_os = "linux")]
    // SAFETY: the name ends in a NUL.
    unsafe {
        libc::pthread_setname_np(libc::pthread_self(), start.name.as_ptr());
    }
    (start.work)();
    _ = start.ending.set(Task::current());
}

/// Starts a thread that takes no signals, so that the program's own threads get them all as before.
///
/// # Safety
///
/// `begin` can be given `argument` on another thread.
unsafe fn create(
    begin: extern "C" fn(*mut c_void) -> *mut c_void,
    argument: *mut c_void,
) -> io::Result<libc::pthread_t> {
    static SIZE: OnceLock<usize> = OnceLock::new();
    let size = *SIZE.get_or_init(|| (STACK_SIZE + local_data_size()).next_multiple_of(1 << 16));
    // SAFETY: the C types are plain data, and each pointer is to a live value or null.
    unsafe {
        let (mut all, mut before, mut attributes, mut thread) = std::mem::zeroed();
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setstacksize(&mut attributes, size);
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let error = libc::pthread_create(&mut thread, &attributes, begin, argument);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, null_mut());
        libc::pthread_attr_destroy(&mut attributes);
        if error == 0 { Ok(thread) } else { Err(io::Error::from_raw_os_error(error)) }
    }
}

impl Thread {
    /// `work` must not unwind.
    pub fn spawn(name: &str, work: Box<dyn FnOnce() + Send>) -> io::Result<Self> {
        let (name, ending) = (CString::new(name)?, Arc::new(OnceLock::new()));
        let start = Box::into_raw(Box::new(Start { name, work, ending: Arc::clone(&ending) }));
        // SAFETY: `start` goes to the new thread, or else comes back here.
        unsafe {
            let thread = create(begin, start.cast()).inspect_err(|_| drop(Box::from_raw(start)))?;
            libc::pthread_detach(thread);
        }
        Ok(Self(ending))
    }

    /// Waits until the system no longer counts it.
    pub fn join(self) {
        let (task, began) = (*self.0.wait(), Instant::now());
        // Its id may have been given to another thread.
        while task.exists() && began.elapsed() < Duration::from_millis(100) {
            std::thread::yield_now();
        }
    }
}

/// Lets our threads start `count` others without getting an arena. glibc calls `malloc` to make a thread's stack, but
/// keeps the stacks of ended threads for later ones.
pub fn leave_stacks_ready(count: usize) {
    extern "C" fn end_at_once(nothing: *mut c_void) -> *mut c_void {
        nothing
    }
    // SAFETY: the threads use no argument, and each is joined once. It keeps its stack until then.
    unsafe {
        let threads: Vec<_> =
            (0..count).map_while(|_| create(end_at_once, null_mut()).ok()).collect();
        threads.into_iter().for_each(|thread| _ = libc::pthread_join(thread, null_mut()));
    }
}

/// glibc takes the program's thread-local data out of each thread's stack. In Fortran, that can be many megabytes.
#[cfg(target_os = "linux")]
fn local_data_size() -> usize {
    unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, sum: *mut c_void) -> i32 {
        // SAFETY: the loader describes a mapped object, and `sum` is the pointer that is given below.
        unsafe {
            let segments = std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
            for segment in segments.iter().filter(|segment| segment.p_type == libc::PT_TLS) {
                *sum.cast::<usize>() += (segment.p_memsz + segment.p_align) as usize;
            }
        }
        0
    }
    let mut sum = 0_usize;
    // SAFETY: `add` gets the kind of pointer that it expects.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut sum).cast()) };
    sum
}

#[cfg(not(target_os = "linux"))]
fn local_data_size() -> usize {
    0
}
