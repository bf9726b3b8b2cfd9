//! All that is kept by the addresses of the process's code, under one lock.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, MutexGuard};

use timed_state_core::key::CallSite;
use timed_state_profile::Weight;

use super::binaries::{Address, Binaries, Lookup, Trust};
use super::registers::RuleCache;
use super::threads::Claimant;

#[derive(Default)]
pub(super) struct Code {
    pub(super) binaries: Binaries,
    /// The unwinding rules that the samples have needed. Making the cache takes much stack, so it waits for a sample.
    pub(super) rules: Option<RuleCache>,
    /// The samples that have no names yet.
    pub(super) stacks: HashMap<Unwound, Weight>,
    /// The return addresses of each call site, innermost first.
    pub(super) sites: HashMap<Vec<Address>, CallSite>,
}

/// A stack whose frames have no names yet.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Unwound {
    pub(super) claimant: Claimant,
    /// Whether recording was paused. Such a sample is not unwound.
    pub(super) is_paused: bool,
    /// Innermost first. There are none if the code had been unloaded by the time that the sample was read.
    pub(super) addresses: Vec<Address>,
    /// Whether they reach the thread's first function.
    pub(super) is_whole: bool,
}

pub(super) fn lock() -> MutexGuard<'static, Code> {
    static CODE: LazyLock<Mutex<Code>> = LazyLock::new(Mutex::default);
    super::lock(&CODE)
}

/// The instruction at `address`, where a thread has been.
pub(super) fn find(address: u64) -> Option<Address> {
    let binaries = &mut lock().binaries;
    // The first lookup may only find out that another library has replaced a known one, so there are two.
    (0..2).find_map(|_| Lookup::begin(binaries).find(address, Trust::Certain))
}
