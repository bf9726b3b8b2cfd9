//! The hooks by which a feature takes part in a run. `docs/guides/extending.md` shows how to add one.

use std::time::Duration;

use timed_state_core::recorder::Reader;
use timed_state_core::recorder::equipment::Equipment;
use timed_state_core::recorder::thread_list::{RecordedThread, ThreadList};
use timed_state_core::registry::Mirrored;
use timed_state_profile::{Profile, Thread};

use super::Shared;
use crate::snapshot::Snapshot;

/// A feature, which has whichever of these hooks it needs. None of them is on the hot path.
///
/// A hook that gets [`Shared`] runs under the shared lock, so it must not print, wait or call the program. The
/// service's own data can stay under that lock, in [`Shared::memos`].
pub(crate) trait Service: Sync {
    /// The runtime is starting, with the settings of the environment.
    fn start(&self, _shared: &mut Shared) {}

    /// The program may have changed a setting or defined a state. The first call follows `start`, and a forked
    /// child gets none.
    fn after_change(&self, _shared: &mut Shared) -> Option<Errand> {
        None
    }

    /// Whether it gets `after_change` while the process is in its [`Audition`](super::Audition).
    fn watches(&self) -> bool {
        false
    }

    /// The states that it has found outside this copy of the crate since the last call.
    fn new_states(&self, _shared: &Shared) -> Vec<Mirrored> {
        Vec::new()
    }

    /// The calling thread is about to enter its first state.
    fn thread_starts(&self, _shared: &mut Shared, _equipment: &mut Equipment) {}

    /// The calling thread is ending, and its figures have yet to be taken.
    fn thread_ends(&self, _shared: &mut Shared, _thread: &RecordedThread) {}

    /// A turn on the thread for checkpoints, in a process that has that. Returns the time until the service wants
    /// its next. It gets none sooner than the next checkpoint, unless it wakes [`Shared::ticker`].
    fn tick(&self) -> Option<Duration> {
        None
    }

    /// A profile is about to be taken, or an audition to be judged.
    fn refresh(&self, _shared: &mut Shared) {}

    /// The calling thread is suspended, and is about to read `threads` into a profile.
    fn snapshot(&self, _threads: &ThreadList) -> Option<Box<dyn Contribution>> {
        None
    }

    /// The process is about to fork.
    fn before_fork(&self, _shared: &mut Shared) {}

    /// The process has forked, and the calling thread is all that the child has. That thread loses its equipment,
    /// and gets this. The runtime need not have started, and locks may be held for good.
    fn after_fork(&self, _equipment: &mut Equipment) {}

    /// The process is exiting. A forked child gets no call.
    fn exit(&self, _exit: &mut Exit) {}

    /// A forked child is exiting.
    fn exit_child(&self, _exit: &mut Exit) {}
}

/// Work that is found under the shared lock, and done as soon as that is released.
pub(crate) type Errand = Box<dyn FnOnce()>;

/// What a service adds to one profile. Times are in ticks.
pub(crate) trait Contribution {
    /// May add to a thread what the recorder could not know, before any contribution sees it.
    fn complete_thread(&mut self, _thread: &mut Thread) {}

    /// Gets each thread as soon as that has been read.
    fn add_thread(&mut self, _thread: &Thread, _ns_per_tick: f64) {}

    /// May change the thread, after all contributions have seen it.
    fn amend_thread(&mut self, _thread: &mut Thread) {}

    /// An entry for threads that the recorder does not know. It is treated as theirs are.
    fn more_threads(&mut self) -> Option<Thread> {
        None
    }

    /// For when the threads, the wall time and the states are in `profile`.
    fn finish(&mut self, profile: &mut Profile, ns_per_tick: f64);
}

/// A contribution that needs no thread's figures.
impl<F: FnMut(&mut Profile)> Contribution for F {
    fn finish(&mut self, profile: &mut Profile, _: f64) {
        self(profile);
    }
}

/// What the services share at exit.
#[derive(Default)]
pub(crate) struct Exit {
    last: Option<Snapshot>,
}

impl Exit {
    /// The run's figures. They end at the first call, so that all output has the same.
    pub(crate) fn snapshot(&mut self) -> &mut Snapshot {
        self.last
            .get_or_insert_with(|| Snapshot::of(super::measure(Reader::Program, &mut |_, _| ())))
    }
}
