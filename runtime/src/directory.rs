//! The list of the copies of this crate in a process. Its two types never change, because copies of every release
//! read them.

#![allow(unsafe_code)]

use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};

/// The list of a process's copies. All of them use the directory of the copy that was loaded first.
#[repr(C)]
pub(crate) struct Directory {
    /// The list of all copies, in the order of their loading.
    pub(crate) first: AtomicPtr<Entry>,
    /// The first copy that began to record.
    pub(crate) recorder: AtomicPtr<Entry>,
    /// How many threads the copies have started for themselves.
    pub(crate) threads_started: AtomicU64,
    pub(crate) threads_ended: AtomicU64,
    /// Whether a thread is waiting to end the process once only those are left.
    pub(crate) is_exit_watched: AtomicBool,
}

/// A copy's place in the directory.
#[repr(C)]
pub(crate) struct Entry {
    pub(crate) version: u32,
    /// The crate's version, padded with NULs.
    pub(crate) release: [u8; 28],
    pub(crate) next: AtomicPtr<Entry>,
}

/// The process's directory, once this copy is listed there.
static DIRECTORY: AtomicPtr<Directory> = AtomicPtr::new(ptr::null_mut());

static OWN_DIRECTORY: Directory = Directory {
    first: AtomicPtr::new(ptr::null_mut()),
    recorder: AtomicPtr::new(ptr::null_mut()),
    threads_started: AtomicU64::new(0),
    threads_ended: AtomicU64::new(0),
    is_exit_watched: AtomicBool::new(false),
};

/// Dereferences a pointer of the directory or of a copy's entry.
#[inline(always)]
pub(crate) fn follow<T>(pointer: &AtomicPtr<T>) -> Option<&'static T> {
    // SAFETY: each is null or leads to a `static` of a copy, and no copy is unloaded.
    unsafe { pointer.load(Acquire).as_ref() }
}

/// Makes `pointer` lead to `value` unless it leads somewhere already, and returns where it leads.
pub(crate) fn claim<T>(pointer: &AtomicPtr<T>, value: *const T) -> &'static T {
    _ = pointer.compare_exchange(ptr::null_mut(), value.cast_mut(), AcqRel, Acquire);
    follow(pointer).expect("it was set above")
}

pub(crate) fn directory() -> &'static Directory {
    follow(&DIRECTORY).unwrap_or(&OWN_DIRECTORY)
}

pub(crate) fn is_listed() -> bool {
    follow(&DIRECTORY).is_some()
}

/// Adds this copy's entry to the process's directory. The loader handles one library at a time, and the first
/// call comes while the copy is being loaded.
pub(crate) fn list(own: *const Entry) {
    let found = timed_state_os::rendezvous::meet((&raw const OWN_DIRECTORY).expose_provenance());
    let directory = claim(&DIRECTORY, ptr::with_exposed_provenance(found));
    let mut last = claim(&directory.first, own);
    while !ptr::eq(last, own) {
        last = claim(&last.next, own);
    }
}

impl Entry {
    pub(crate) fn describe(&self) -> String {
        let release = String::from_utf8_lossy(&self.release);
        let place = timed_state_os::hooks::library_at(ptr::from_ref(self).cast());
        format!(
            "timed-state {} (interface {}) in {}",
            release.trim_end_matches('\0'),
            self.version,
            place.as_deref().unwrap_or("the program")
        )
    }
}
