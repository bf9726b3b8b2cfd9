//! Seeing the code that nobody annotated: stack samples, and the places from which MPI is called.
//!
//! ```text
//! the kernel, or `signal`     copies a thread's registers and the top of its stack to its `ring`
//! the thread                  claims the sample for its open call path; see `recorder::claims`
//! `collector`, often          unwinds the copy to addresses in `binaries`, and sums equal stacks
//! `names`, at a snapshot      looks the addresses up in `symbols`, leaves out what `folding` says, and sums again
//! ```
//!
//! Names are found while the process lives, so a saved run needs none of its binaries.
//!
//! The locks are taken in this order: `names`, `collector`, and then one of `threads`, `binaries`
//! and `call_sites`. A thread's claims and an image's list of files come last. A child that was
//! forked after the runtime started takes none of them, because their holders do not exist there.

mod binaries;
mod call_sites;
mod collector;
mod demangling;
mod folding;
mod image;
mod mapped;
mod names;
mod registers;
mod ring;
mod signal;
mod symbols;
mod tasks;
mod threads;

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use timed_state_profile::{Profile, StateInfo};

pub(crate) use self::call_sites::{find_site, known_site};
pub(crate) use self::demangling::demangle;
use crate::background;
use crate::config::StackSetting;
use crate::recorder::claims::{self, SampleQueue};
use crate::recorder::local::contain;
use crate::recorder::thread_list::ThreadList;

pub(crate) const IS_BUILT_IN: bool = true;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

static STARTED_IN: AtomicU32 = AtomicU32::new(0);

/// Whether the process was forked after the runtime had started.
fn is_in_child() -> bool {
    background::is_forked() && STARTED_IN.load(Relaxed) != std::process::id()
}

/// For the thread that starts the runtime. An error is a sentence with the cause and the cure.
pub(crate) fn start(setting: Option<StackSetting>) -> Result<(), String> {
    STARTED_IN.store(std::process::id(), Relaxed);
    match setting {
        Some(StackSetting::Off) => call_sites::turn_off(),
        Some(StackSetting::Sampled(sampler)) => {
            threads::start(sampler)?;
            claims::want();
        }
        None => {}
    }
    Ok(())
}

pub(crate) fn is_sampling() -> bool {
    threads::sampler().is_some() && !is_in_child()
}

/// The samples of the calling thread, which is about to enter its first state.
pub(crate) fn attach() -> Option<Arc<dyn SampleQueue>> {
    Some(is_sampling().then(threads::attach)??)
}

/// The symbol of the function whose code is at `address`, or else its place in its binary. The calling thread is suspended.
pub(crate) fn symbol_at(address: usize) -> Option<String> {
    let lookup = || binaries::Lookup::begin().find(address as u64, binaries::Trust::Certain);
    let found = (!is_in_child()).then(|| lookup().or_else(lookup))??;
    let image = found.binary.image().filter(|image| image.is_intact());
    let symbol = image.and_then(|image| image.symbol(found.in_file));
    Some(symbol.map_or_else(|| found.to_string(), str::to_owned))
}

/// Starts sampling the threads that are new, and returns how long the others' rings can go unread.
pub(crate) fn find_threads() -> Duration {
    threads::find_new();
    threads::time_to_rest()
}

/// A sentence on what has gone wrong since sampling started, once.
pub(crate) fn take_complaint() -> Option<String> {
    is_sampling().then(threads::take_complaint)?
}

/// Empties the threads' rings. True if so many stacks have gathered that [`name`] is due.
pub(crate) fn collect(thread_list: &ThreadList) -> bool {
    is_sampling() && contain(|| collector::collect(thread_list)) == Some(true)
}

/// Finds the names for the stacks that have been collected.
pub(crate) fn name(states: &[StateInfo]) {
    contain(|| names::catch_up(states));
}

/// Gives `profile` the stacks that have been collected, and the call sites that its threads name.
pub(crate) fn complete(profile: &mut Profile) {
    let named = (!is_in_child()).then(|| contain(names::call_sites)).flatten();
    profile.call_sites = named.unwrap_or_else(call_sites::without_names);
    profile.incidents.merge(&threads::incidents());
    if is_sampling() {
        name(&profile.states);
        profile.stacks = names::stacks();
    }
}
