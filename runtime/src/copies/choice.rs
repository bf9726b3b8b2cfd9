//! Choosing the host among the copies in the directory.

#![allow(unsafe_code)]

use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

use timed_state_core::recorder::local::Suspension;
use timed_state_core::{ON, fork};
use timed_state_os::{hooks, sanitizers};

use super::interface::{HostPriority, Runtime, VERSION};
use crate::directory::{self, Entry, claim, directory, follow};

/// This copy, once it is in the directory.
static OWN: AtomicPtr<Runtime> = AtomicPtr::new(ptr::null_mut());
/// In a guest, its host.
static HOST: AtomicPtr<Runtime> = AtomicPtr::new(ptr::null_mut());
static IS_CHOSEN: AtomicBool = AtomicBool::new(false);

/// Lists this copy, `own`, in the process's directory, unless it is there.
pub(crate) fn enrol(own: &'static Runtime) {
    if !directory::is_listed() {
        OWN.store(ptr::from_ref(own).cast_mut(), Release);
        let _suspension = Suspension::begin();
        sanitizers::find();
        if !hooks::is_in_library() {
            own.add_priority(HostPriority::InProgram);
        }
        directory::list(own.as_entry());
    }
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
pub(super) fn eldest() -> &'static Runtime {
    compatible().next().unwrap_or(Runtime::own())
}

/// For the host: the copies that pass their calls on to it.
pub(crate) fn guests() -> impl Iterator<Item = &'static Runtime> {
    compatible().filter(|copy| !copy.is_own())
}

/// The host, unless that is this copy or has yet to be chosen.
#[inline(always)]
pub(crate) fn host() -> Option<&'static Runtime> {
    if ON { follow(&HOST) } else { None }
}

#[inline(always)]
pub(crate) fn is_chosen() -> bool {
    IS_CHOSEN.load(Acquire)
}

/// Whether any copy has chosen one. This copy is enrolled.
#[cfg(all(feature = "interpose", target_os = "linux", target_pointer_width = "64"))]
pub(crate) fn has_host() -> bool {
    !eldest().host.load(Acquire).is_null()
}

pub(crate) fn has_mpi_wrappers() -> bool {
    compatible().any(|copy| copy.priority.load(Relaxed) & HostPriority::WrapsMpi as u32 != 0)
}

/// Chooses the host, or learns which copy another has chosen. This copy is enrolled.
pub(crate) fn choose() {
    let best = compatible().min_by_key(|copy| {
        let (priority, yields) = (copy.priority.load(Relaxed), HostPriority::OnlyIfNeeded as u32);
        (std::cmp::Reverse(priority & !yields), priority & yields)
    });
    let host = claim(&eldest().host, best.unwrap_or(Runtime::own()));
    if !host.is_own() {
        fork::begin();
        HOST.store(ptr::from_ref(host).cast_mut(), Release);
    }
    IS_CHOSEN.store(true, Release);
}

/// Notes that this copy begins to record. If a copy of another interface version records already,
/// returns a warning that names both.
pub(crate) fn begin_recording() -> Option<String> {
    let own = Runtime::own();
    let first = claim(&directory().recorder, own.as_entry());
    (!ptr::eq(first, own.as_entry())).then(|| {
        format!(
            "{} cannot join {}, and keeps a profile of its own; build both with one release of timed-state",
            own.entry.describe(),
            first.describe()
        )
    })
}

impl Runtime {
    pub(super) fn own() -> &'static Self {
        follow(&OWN).expect("a copy is enrolled before it makes or serves a request")
    }

    pub(super) fn is_own(&self) -> bool {
        ptr::eq(self, OWN.load(Relaxed))
    }

    /// The pointer is good for the whole of `self`, which begins with its entry.
    fn as_entry(&self) -> *const Entry {
        ptr::from_ref(self).cast()
    }

    pub(crate) fn add_priority(&self, priority: HostPriority) {
        self.priority.fetch_or(priority as u32, Relaxed);
    }
}
