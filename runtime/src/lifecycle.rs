//! What happens when the process is loaded, forks and exits.

#![cfg_attr(feature = "off", allow(dead_code))]

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::MutexGuard;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::config::environment;
use crate::recorder::local::Suspension;
use crate::recorder::threads::Threads;
use crate::shared::{self, Shared};
use crate::sys::hooks;
use crate::{heap, output, sources};

/// Whether variables alone are no reason for output at exit.
pub(crate) static DORMANT: AtomicBool = AtomicBool::new(false);

// The runtime itself cannot start this early: `inventory`'s constructors may not have run yet.
#[cfg(not(feature = "off"))]
hooks::on_load!(loaded);

extern "C" fn loaded() {
    hooks::on_exit(exiting);
    hooks::on_fork(before_fork, after_fork_in_parent, after_fork_in_child);
}

extern "C" fn exiting() {
    let Some(started) = Suspension::begin().map(|_suspension| shared::lock().is_some()) else {
        return;
    };
    if started || (environment::is_set() && !DORMANT.load(Ordering::Relaxed)) {
        // After `process::exit`, these calls will never return.
        Threads::end_own_calls();
        heap::uncounted(output::finish);
    }
}

/// The shared lock, held across `fork` so that the child does not inherit it from a thread that is
/// not there to release it.
struct Forking {
    shared: MutexGuard<'static, Option<Shared>>,
    suspension: Suspension,
}

thread_local! {
    static FORKING: Cell<Option<ManuallyDrop<Forking>>> = const { Cell::new(None) };
}

extern "C" fn before_fork() {
    FORKING.set(
        Suspension::begin()
            .map(|suspension| ManuallyDrop::new(Forking { shared: shared::lock(), suspension })),
    );
}

extern "C" fn after_fork_in_parent() {
    drop(FORKING.take().map(ManuallyDrop::into_inner));
}

extern "C" fn after_fork_in_child() {
    sources::after_fork();
    let Some(mut forking) = FORKING.take().map(ManuallyDrop::into_inner) else { return };
    let own = forking.suspension.slot();
    if let Some(shared) = &mut *forking.shared {
        shared.restart(own);
    }
}
