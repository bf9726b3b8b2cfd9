//! What happens when the process is loaded, forks and exits.

#![cfg_attr(feature = "off", allow(dead_code))]

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::MutexGuard;
use std::sync::atomic::Ordering::Relaxed;

use timed_state_core::recorder::equipment::Equipment;
use timed_state_core::recorder::local::{Held, Suspension, unrecorded};
use timed_state_core::{ON, boundary, fork, tally};
use timed_state_os::signals::is_in_handler;
use timed_state_os::{descriptors, hooks};

use super::haste::hastily;
use super::{IS_DORMANT, fast, request};
use crate::config::{environment, paths};
use crate::copies::Recorder;
use crate::services;
use crate::shared::{self, Shared};
use crate::storage::stderr;
use crate::warn::{warn, warn_of_panics};

timed_state_os::on_load!(loaded);
#[cfg(not(feature = "off"))]
timed_state_os::leave_note!();
#[cfg(not(feature = "off"))]
timed_state_os::after_destructors!(exiting);

/// The runtime itself starts later, with the first state or the first call of ours.
extern "C" fn loaded() {
    boundary::enter(if ON { prepare } else { warn_if_output_is_asked });
}

fn warn_if_output_is_asked() {
    if let Some(variable) = environment::asks_for_output()
        .filter(|_| timed_state_profile::Launch::of_this_process().rank == 0)
    {
        warn(format_args!(
            "{variable} has no effect, because recording was compiled out by the feature `off`; `cargo tree -e features -i timed-state` shows which crate turns it on"
        ));
    }
}

fn prepare() {
    super::enrol();
    // Any earlier, this would run our own constructors. It calls `malloc`, which may be the program's and be timed.
    unrecorded(hooks::stay_loaded);
    descriptors::first_stderr();
    #[cfg(target_os = "linux")]
    crate::background::never_outlive_the_program();
    paths::starting_folder();
    fork::note_process();
    #[cfg(any(feature = "openmp", feature = "io"))]
    super::openmp::redirect_new_libraries();
    hooks::on_exit(leaving_main);
    hooks::on_fork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/// After `process::exit`, the open calls will never return, and destructors are no part of them.
extern "C" fn leaving_main() {
    fast::end_own_calls();
    if !fork::is_forked() {
        super::tallies::list_again();
    }
}

/// Has `recorder` write the output of a process that ends with `status`.
pub(super) fn finish(recorder: &dyn Recorder, status: i32) {
    recorder.set_exit_status(status as u32);
    recorder.finish();
}

fn exiting(status: i32) {
    // In a forked child, even looking for a handler could wait for a lock.
    if fork::is_forked() || is_in_handler() {
        if fork::has_begun() {
            hastily(&|recorder| finish(recorder, status));
        }
        return;
    }
    // A library that was never used has only its states to tell of. It may be a plug-in that the program
    // merely looked at, or preloaded into a launcher.
    let is_asked = || match hooks::is_in_library() {
        true => environment::describes() && !IS_DORMANT.load(Relaxed),
        false => environment::is_set(),
    };
    boundary::enter(|| {
        let Some(started) = Suspension::begin().map(|_suspension| shared::lock().is_some()) else {
            return;
        };
        if started || is_asked() {
            request(|recorder| finish(recorder, status));
        }
        warn_of_panics();
        // A guest's own warnings may still be on their way.
        if !started {
            stderr::finish();
        }
    });
}

/// The locks that a forked child needs. The forking thread holds them across `fork`. Otherwise
/// another thread might hold one, and that thread would not exist in the child to release it.
struct Forking {
    shared: MutexGuard<'static, Option<Shared>>,
    ledger: Option<Held>,
    suspension: Suspension,
}

thread_local! {
    static FORKING: Cell<Option<ManuallyDrop<Forking>>> = const { Cell::new(None) };
}

extern "C" fn before_fork() {
    FORKING.set(Suspension::begin().map(|suspension| {
        let mut shared = shared::lock();
        boundary::enter(|| shared.as_mut().map(Shared::before_fork));
        let ledger = suspension.slot().map(|slot| slot.hold());
        ManuallyDrop::new(Forking { shared, ledger, suspension })
    }));
}

extern "C" fn after_fork_in_parent() {
    drop(FORKING.take().map(ManuallyDrop::into_inner));
}

extern "C" fn after_fork_in_child() {
    fork::note_fork();
    tally::set_listed(false);
    stderr::abandon_worker();
    boundary::enter(|| {
        let mut forking = FORKING.take().map(ManuallyDrop::into_inner);
        #[cfg(target_os = "linux")]
        if fork::is_forked() {
            crate::background::never_outlive_the_child();
        }
        let mut equipment = Equipment::default();
        services::ALL.iter().for_each(|service| service.after_fork(&mut equipment));
        if let Some(Forking { shared, ledger, suspension }) = &mut forking {
            drop(ledger.take());
            if let Some(shared) = &mut **shared {
                shared.restart(suspension.slot(), equipment);
            }
        }
    });
}
