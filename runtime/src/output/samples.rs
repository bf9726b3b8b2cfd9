//! The thread that empties the rings of stack samples before they fill.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::recorder::local;
use crate::warn::warn;
use crate::{background, shared, stacks};

/// Starts the thread if stacks are sampled, the first time that it is called.
pub(super) fn start() {
    static STARTED: AtomicBool = AtomicBool::new(false);
    if !stacks::is_sampling() || STARTED.swap(true, Ordering::Relaxed) {
        return;
    }
    let collect_for_ever = || {
        loop {
            std::thread::sleep(stacks::find_threads());
            if shared::with_roster(|roster| stacks::collect(&roster)) == Some(true) {
                let states = shared::with(|shared| shared.registry.shared_states());
                stacks::name(&states.unwrap_or_default());
            }
        }
    };
    if let Err(error) = background::spawn("ts-stacks", move || _ = local::contain(collect_for_ever))
    {
        warn(format_args!("cannot start the thread for stack samples: {error}; most will be lost"));
    }
}
