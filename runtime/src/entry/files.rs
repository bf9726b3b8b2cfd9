//! Timing the calls on files, which the crate `timed-state-interpose` redirects.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use timed_state_core::recorder::local::Suspension;
use timed_state_core::site::{Declaration, Site};
use timed_state_interpose::files::{self, STATES, Timer};
use timed_state_profile::{IO_GROUP, MpiKind, Role};

use super::{SETUP, fast, request};
use crate::copies::{self, Address};
use crate::hosting::OWN;

static IS_WANTED: AtomicBool = AtomicBool::new(cfg!(feature = "io"));

fn declare<const INDEX: usize>() -> Declaration {
    let description = "Calls of the C library on regular files.";
    Declaration { role: Role::FileIo, description, ..Declaration::plain(IO_GROUP, STATES[INDEX]) }
}

macro_rules! sites {
    ($($index:literal)*) => { [$(Site::new(declare::<$index>, &SETUP)),*] };
}

/// No list has these, so a program gets only those that it calls.
static SITES: [Site; STATES.len()] = sites!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14);

static TIMER: Timer = Timer {
    sites: &SITES,
    is_recording: copies::has_host,
    is_in_mpi,
    has_new_file: offer_sums,
    charge: fast::charge,
};

/// Has files timed from the next redirection on.
pub fn time_files() {
    IS_WANTED.store(true, Relaxed);
}

pub(super) fn redirect() {
    if IS_WANTED.load(Relaxed) {
        copies::set_file_sums(files::sums);
        files::redirect(&TIMER);
    }
}

fn is_in_mpi() -> bool {
    let state = Suspension::outside_handler().is_some().then(fast::innermost_state).flatten();
    let info = state.and_then(|state| request(|recorder| recorder.state(state)));
    info.is_some_and(|info| MpiKind::of(&info).is_some())
}

/// Tells the copy that records where the files' sums are.
fn offer_sums() {
    static HAS_OFFERED: AtomicBool = AtomicBool::new(false);
    if !HAS_OFFERED.load(Relaxed) && Suspension::outside_handler().is_some() {
        request(|recorder| recorder.offer_file_sums(Address::of(&OWN)));
        HAS_OFFERED.store(true, Relaxed);
    }
}
