//! What happens when the process is loaded, forks and exits.

#![cfg_attr(feature = "off", allow(dead_code))]

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::MutexGuard;

use crate::config::{environment, paths};
use crate::recorder::local::{Held, Suspension};
use crate::recorder::threads::Threads;
use crate::shared::{self, Shared};
use crate::sys::{descriptors, hooks};
use crate::warn::warn;
use crate::{ON, background, copies, heap, output, sources};

hooks::on_load!(loaded);
#[cfg(not(feature = "off"))]
hooks::after_destructors!(exiting);

/// The runtime itself starts later, with the first state or the first call of ours.
extern "C" fn loaded() {
    if !ON {
        if let Some(variable) = environment::asks_for_output()
            .filter(|_| timed_state_profile::Launch::of_this_process().rank == 0)
        {
            warn(format_args!(
                "{variable} has no effect, because recording was compiled out by the feature `off`; `cargo tree -e features -i timed-state` shows which crate turns it on"
            ));
        }
        return;
    }
    copies::directory::enrol();
    descriptors::first_stderr();
    #[cfg(all(target_os = "linux", not(feature = "off")))]
    background::never_outlive_the_program();
    if environment::is_set() {
        paths::starting_folder();
    }
    if cfg!(feature = "openmp") {
        crate::openmp::time_openmp_regions();
    }
    hooks::on_exit(leaving_main);
    hooks::on_fork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/// After `process::exit`, the open calls will never return, and destructors are no part of them.
extern "C" fn leaving_main() {
    match copies::known_host() {
        Some(host) => host.end_own_calls(),
        None => Threads::end_own_calls(),
    }
}

extern "C" fn exiting() {
    let Some(started) = Suspension::begin().map(|_suspension| shared::lock().is_some()) else {
        return;
    };
    // A library that was never used has only its states to tell of. It may be a plug-in that the program
    // merely looked at, or preloaded into a launcher.
    let is_asked = || {
        if hooks::is_in_library() {
            environment::describes() && !output::is_dormant()
        } else {
            environment::is_set()
        }
    };
    if started || is_asked() {
        heap::uncounted(output::finish);
    }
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
        let (shared, ledger) = (shared::lock(), suspension.slot().map(|slot| slot.hold()));
        ManuallyDrop::new(Forking { shared, ledger, suspension })
    }));
}

extern "C" fn after_fork_in_parent() {
    drop(FORKING.take().map(ManuallyDrop::into_inner));
}

extern "C" fn after_fork_in_child() {
    background::after_fork();
    sources::after_fork();
    let Some(mut forking) = FORKING.take().map(ManuallyDrop::into_inner) else { return };
    drop(forking.ledger.take());
    let own = forking.suspension.slot();
    if let Some(shared) = &mut *forking.shared {
        shared.restart(own);
    }
}
