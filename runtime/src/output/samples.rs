//! The thread that empties the rings of stack samples before they fill.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::recorder::local::{self, unrecorded};
use crate::sys::descriptors;
use crate::warn::warn;
use crate::{background, shared, stacks};

/// Opening the line tables takes tens of milliseconds. That is done this early, so that the program's exit need
/// not wait for it.
const FIRST_NAMES: Duration = Duration::from_millis(200);

/// Starts the thread if stacks are sampled, the first time that it is called.
pub(super) fn start() {
    static STARTED: AtomicBool = AtomicBool::new(false);
    if !stacks::is_sampling() || STARTED.swap(true, Ordering::Relaxed) {
        return;
    }
    if let Err(error) = background::spawn("ts-stacks", || _ = local::contain(collect_for_ever)) {
        warn(format_args!("cannot start the thread for stack samples: {error}; most will be lost"));
    }
}

fn collect_for_ever() {
    descriptors::stop_sharing();
    let (began, mut naming) = (Instant::now(), None::<JoinHandle<()>>);
    loop {
        std::thread::sleep(unrecorded(stacks::find_threads));
        let has_many =
            shared::with_thread_list(|thread_list| stacks::collect(&thread_list)) == Some(true);
        let is_due = match &naming {
            Some(naming) => has_many && naming.is_finished(),
            None => has_many || began.elapsed() > FIRST_NAMES,
        };
        // Looking up names is slow, and the rings would overflow if this thread did it.
        if is_due {
            naming = background::spawn("ts-names", name).ok();
        }
    }
}

fn name() {
    let states = shared::with(|shared| shared.registry.shared_states()).unwrap_or_default();
    unrecorded(|| stacks::name(&states));
}
