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
//! The locks are taken in this order: `names`, `code`, `threads`, and a thread's claims. A forked child takes none
//! of them, because their holders do not exist there.
//!
//! This crate starts no thread and prints nothing. It serves `timed-state`, which pins it to one version, and
//! none of it is a stable interface.

#![cfg(all(
    target_os = "linux",
    target_pointer_width = "64",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
#![deny(unsafe_code)]
#![allow(missing_docs, reason = "only our own crates use it")]

mod binaries;
mod call_sites;
mod closures;
mod code;
mod collector;
mod demangling;
mod division;
mod folding;
mod image;
mod lambdas;
mod mapped;
mod names;
mod namesakes;
mod own_code;
mod registers;
mod ring;
mod signal;
mod spinning;
mod symbols;
mod threads;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use timed_state_os::task::Task;
use timed_state_profile::{Profile, StateId, StateInfo};

pub use self::call_sites::{find_site, known_site, turn_off_call_sites};
pub use self::division::Division;
pub use self::own_code::{OwnCrate, set_own_crates};
pub use self::threads::{Method, Sampler};
use timed_state_core::boundary;
use timed_state_core::caller::FunctionAt;
use timed_state_core::fork::is_forked;
use timed_state_core::recorder::claims;
use timed_state_core::recorder::equipment::SampleQueue;
use timed_state_core::recorder::thread_list::ThreadList;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts sampling, for the thread that starts the runtime. An error is a sentence with the cause and the cure.
pub fn start(sampler: Sampler) -> Result<(), String> {
    threads::start(sampler).inspect(|()| claims::want())
}

pub fn is_sampling() -> bool {
    threads::sampler().is_some() && !is_forked()
}

/// The samples of the calling thread, which is about to enter its first state.
pub fn attach() -> Option<Arc<dyn SampleQueue>> {
    Some(is_sampling().then(threads::attach)??)
}

/// The function whose code is at `address`. The calling thread is suspended.
pub fn function_at(address: usize) -> Option<FunctionAt> {
    let found = (!is_forked()).then(|| code::find(address as u64))??;
    let image = found.binary.image().filter(|image| image.is_intact());
    let named = image.and_then(|image| {
        let symbol = image.symbol(found.in_file)?;
        let (name, offset) = (namesakes::name(image, &symbol), found.in_file - symbol.start);
        Some(FunctionAt::Named { symbol: symbol.name.to_owned(), name, offset })
    });
    Some(named.unwrap_or_else(|| FunctionAt::Unnamed(found.to_string())))
}

/// For after a library may have been unloaded. The calling thread is suspended.
pub fn note_unload() {
    if !is_forked() {
        code::lock().binaries.note_unload();
        call_sites::note_unload();
    }
}

/// Starts sampling the threads that are new, and returns how long the others' rings can go unread.
pub fn find_threads() -> Duration {
    threads::find_new();
    threads::time_to_rest()
}

/// For before the program installs a handler for our timers' signal, which must get none from them.
pub fn give_up_signal() {
    if is_sampling() {
        threads::give_up_signal();
    }
}

/// Whether [`note_caller`] has anything to do. This neither waits nor allocates.
pub fn have_others_new_samples() -> bool {
    threads::have_others_new_samples()
}

/// Gives the samples that threads other than `lead` have had in no state, since the last call, to the path with `states`.
pub fn note_caller(lead: Task, states: &[StateId]) {
    if is_sampling() {
        threads::note_caller(lead, states);
    }
}

/// Says whether recording is paused from now on. The calling thread is suspended.
pub fn set_paused(is_paused: bool, thread_list: impl FnOnce() -> ThreadList) {
    if is_sampling() && is_paused != threads::is_paused() {
        thread_list().claim_samples();
        threads::set_paused(is_paused);
    }
}

/// A sentence on what has gone wrong since sampling started, once.
pub fn take_complaint() -> Option<String> {
    is_sampling().then(threads::take_complaint)?
}

/// Empties the threads' rings. True if so many stacks have gathered that [`name`] is due.
pub fn collect(thread_list: &ThreadList) -> bool {
    is_sampling() && boundary::enter(|| collector::collect(thread_list)) == Some(true)
}

/// Finds the names for the stacks that have been collected. Some calls of the `tallied` states were only counted.
pub fn name(states: &[StateInfo], tallied: &[StateId]) {
    boundary::enter(|| names::catch_up(states, tallied));
}

/// What the stacks that have names say of the time of calls that were only counted, and of ours, if anything.
pub fn division() -> Option<Division> {
    is_sampling().then(names::division)?
}

/// Gives `profile` the stacks that have names, and the call sites that its threads name.
pub fn complete(profile: &mut Profile) {
    let named = (!is_forked()).then(|| boundary::enter(names::call_sites)).flatten();
    profile.call_sites = named.unwrap_or_else(call_sites::without_names);
    profile.incidents.merge(&threads::incidents());
    if is_sampling() {
        profile.stacks = names::stacks();
    }
}
