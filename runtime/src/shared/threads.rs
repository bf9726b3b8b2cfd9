//! A thread's start and end, and the one thread of a forked child.

use std::cell::Cell;

use timed_state_core::recorder::equipment::Equipment;
use timed_state_core::recorder::local::{Shielded, Slot, Suspension};
use timed_state_core::{boundary, clock, tally};
use timed_state_os::hooks::ThreadExit;

use super::{Shared, lock, locked};

thread_local! {
    /// Whether this thread started the runtime, so that its time counts from then.
    static STARTED_HERE: Cell<bool> = const { Cell::new(false) };
}

/// Gives the calling thread a slot, unless it is suspended or the runtime has yet to start.
pub(crate) fn attach() {
    let Some(Shielded { suspension, .. }) = &mut Suspension::shielded() else { return };
    let mut shared = lock();
    let Some(shared) = &mut *shared else { return };
    let mut equipment = Equipment::default();
    shared.services.iter().for_each(|service| service.thread_starts(shared, &mut equipment));
    let started = STARTED_HERE.take().then_some(shared.time.began);
    suspension.set_slot(Some(shared.threads.attach(started, equipment)));
    shared.thread_exit.inspect(|hook| hook.arm());
}

pub(super) fn exit_hook() -> Option<ThreadExit> {
    ThreadExit::new(detach)
}

extern "C" fn detach(_: *mut std::ffi::c_void) {
    let Some(Shielded { suspension, .. }) = &mut Suspension::shielded() else { return };
    let ending = |slot| {
        locked(|shared| {
            let thread = shared.threads.ending(slot)?;
            shared.services.iter().for_each(|service| service.thread_ends(shared, &thread));
            Some(thread)
        })?
    };
    if let Some(thread) = boundary::enter(|| suspension.slot().and_then(ending)).flatten() {
        let costs = boundary::enter(|| thread.end()).flatten();
        boundary::enter(|| locked(|shared| shared.threads.retire(&thread, costs)));
    }
    suspension.set_slot(None);
    tally::set_listed(false);
}

impl Shared {
    /// False if the system had no key left for the hook at a thread's end.
    pub(crate) fn hears_of_ends(&self) -> bool {
        self.thread_exit.is_some()
    }

    /// Whether the calling thread started the runtime, and has yet to get its slot.
    pub(crate) fn was_started_here() -> bool {
        STARTED_HERE.get()
    }

    /// Has the time of the run, and of the calling thread, count from now. Starting is no part of either.
    pub(super) fn begin_on_this_thread(&mut self) {
        self.time.began = clock::now();
        STARTED_HERE.set(true);
    }

    /// In a forked child: begins a profile of its own. `own` is the calling thread's slot.
    pub(crate) fn restart(&mut self, own: Option<&'static Slot>, equipment: Equipment) {
        self.time.began = clock::now();
        self.run.become_child();
        self.ticker = None;
        self.threads.restart(own, self.time.began, equipment);
    }
}
