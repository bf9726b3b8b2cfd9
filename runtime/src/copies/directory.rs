//! Finding the other copies in the process, and choosing the host.

#![allow(unsafe_code)]

use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};

use super::hosting::OWN;
use super::interface::{Directory, Entry, HostPriority, Runtime, VERSION};
use crate::recorder::local::Suspension;
use crate::{ON, stacks, sys};

/// The process's directory, once this copy is listed there.
static DIRECTORY: AtomicPtr<Directory> = AtomicPtr::new(ptr::null_mut());
/// In a guest, its host.
static HOST: AtomicPtr<Runtime> = AtomicPtr::new(ptr::null_mut());
static IS_CHOSEN: AtomicBool = AtomicBool::new(false);

static OWN_DIRECTORY: Directory = Directory {
    first: AtomicPtr::new(ptr::null_mut()),
    recorder: AtomicPtr::new(ptr::null_mut()),
    threads_started: AtomicU64::new(0),
    threads_ended: AtomicU64::new(0),
    is_exit_watched: AtomicBool::new(false),
};

/// Dereferences one of the interface's pointers.
#[inline(always)]
fn follow<T>(pointer: &AtomicPtr<T>) -> Option<&'static T> {
    // SAFETY: each is null or leads to a `static` of a copy, and no copy is unloaded.
    unsafe { pointer.load(Acquire).as_ref() }
}

/// Makes `pointer` lead to `value` unless it leads somewhere already, and returns where it leads.
fn claim<T>(pointer: &AtomicPtr<T>, value: *const T) -> &'static T {
    _ = pointer.compare_exchange(ptr::null_mut(), value.cast_mut(), AcqRel, Acquire);
    follow(pointer).expect("it was set above")
}

/// This copy's entry. The pointer is good for the whole [`Runtime`], which begins with it.
fn own_entry() -> *const Entry {
    (&raw const OWN).cast()
}

/// Lists this copy in the process's directory, unless it is there.
///
/// The first call comes while the copy is being loaded, and the loader handles one library at a time.
pub(crate) fn enrol() {
    if !ON || follow(&DIRECTORY).is_some() {
        return;
    }
    // From a static library, a C program's linker takes only the parts that something refers to.
    #[cfg(unix)]
    std::hint::black_box(&crate::lifecycle::ON_LOAD);
    let _suspension = Suspension::begin();
    sys::hooks::stay_loaded();
    if stacks::IS_BUILT_IN {
        add_priority(HostPriority::HasStacks);
    }
    if !sys::hooks::is_in_library() {
        add_priority(HostPriority::InProgram);
    }
    let found = sys::rendezvous::meet((&raw const OWN_DIRECTORY).expose_provenance());
    let directory = claim(&DIRECTORY, ptr::with_exposed_provenance(found));
    let mut last = claim(&directory.first, own_entry());
    while !ptr::eq(last, own_entry()) {
        last = claim(&last.next, own_entry());
    }
}

pub(crate) fn add_priority(priority: HostPriority) {
    OWN.priority.fetch_or(priority as u32, Relaxed);
}

pub(crate) fn directory() -> &'static Directory {
    follow(&DIRECTORY).unwrap_or(&OWN_DIRECTORY)
}

/// The copies that have this version of the interface, in the order of their loading.
fn compatible() -> impl Iterator<Item = &'static Runtime> {
    let links = std::iter::successors(Some(&directory().first), |link| Some(&follow(link)?.next));
    let of_this_version = links.filter(|link| follow(link).is_some_and(|it| it.version == VERSION));
    // SAFETY: an entry of this version is the beginning of a `Runtime`.
    of_this_version.map(|link| unsafe { &*link.load(Acquire).cast::<Runtime>() })
}

/// The first copy of this interface version. All copies of the version store their joint choices,
/// such as the host, in it.
fn eldest() -> &'static Runtime {
    enrol();
    compatible().next().unwrap_or(&OWN)
}

/// For the host: the copies that pass their calls on to it.
pub(crate) fn guests() -> impl Iterator<Item = &'static Runtime> {
    compatible().filter(|copy| !copy.is_own())
}

/// The host, unless that is this copy. It is chosen now if need be.
#[inline]
pub(crate) fn host() -> Option<&'static Runtime> {
    if ON && !IS_CHOSEN.load(Acquire) {
        choose();
    }
    known_host()
}

/// As [`host`], but chooses none. It is for callers that must not start anything, and for those
/// that run after the choice.
#[inline(always)]
pub(crate) fn known_host() -> Option<&'static Runtime> {
    if ON { follow(&HOST) } else { None }
}

#[cold]
fn choose() {
    // Enrolling calls `malloc`, which may be the program's and be timed.
    let Some(_suspension) = Suspension::begin() else { return };
    let eldest = eldest();
    let best = compatible().min_by_key(|copy| std::cmp::Reverse(copy.priority.load(Relaxed)));
    let host = claim(&eldest.host, best.unwrap_or(&OWN));
    if !host.is_own() {
        HOST.store(ptr::from_ref(host).cast_mut(), Release);
    }
    IS_CHOSEN.store(true, Release);
}

/// The copy that times OpenMP's regions, which is the first to call this function.
pub(crate) fn of_openmp() -> &'static Runtime {
    claim(&eldest().of_openmp, &OWN)
}

/// Notes that this copy begins to record. If a copy of another interface version records already,
/// returns a warning that names both.
pub(crate) fn begin_recording() -> Option<String> {
    let first = claim(&directory().recorder, own_entry());
    (!ptr::eq(first, own_entry())).then(|| {
        format!(
            "{} cannot join {}, and keeps a profile of its own; build both with one release of timed-state",
            OWN.entry.describe(),
            first.describe()
        )
    })
}

impl Entry {
    fn describe(&self) -> String {
        let release = String::from_utf8_lossy(&self.release);
        let place = sys::hooks::library_at(ptr::from_ref(self).cast());
        format!(
            "timed-state {} (interface {}) in {}",
            release.trim_end_matches('\0'),
            self.version,
            place.as_deref().unwrap_or("the program")
        )
    }
}

impl Runtime {
    pub(crate) fn own() -> &'static Self {
        &OWN
    }

    pub(crate) fn is_own(&self) -> bool {
        ptr::eq(self, &OWN)
    }
}
