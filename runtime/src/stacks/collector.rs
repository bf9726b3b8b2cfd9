//! Emptying the rings: each sample is unwound to addresses, and equal stacks are summed.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use framehop::{FrameAddress, Unwinder};
use timed_state_profile::{Stacks, Weight};

use super::binaries::{Address, Lookup, Trust};
use super::registers::RuleCache;
use super::ring::Sample;
use super::threads::Claimant;
use super::{lock, threads};
use crate::recorder::thread_list::ThreadList;

const MAX_DEPTH: usize = 128;

static COLLECTOR: LazyLock<Mutex<Collector>> = LazyLock::new(Mutex::default);

/// A stack whose frames have no names yet.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Unwound {
    pub(super) claimant: Claimant,
    /// Innermost first. There are none if the code had been unloaded by the time that the sample was read.
    pub(super) addresses: Vec<Address>,
    /// Whether they reach the thread's first function.
    pub(super) is_whole: bool,
}

#[derive(Default)]
struct Collector {
    rules: RuleCache,
    stacks: HashMap<Unwound, Weight>,
}

impl Collector {
    fn add(&mut self, lookup: &mut Lookup, claimant: &Claimant, sample: &Sample<'_>) {
        let mut stack =
            Unwound { claimant: claimant.clone(), addresses: Vec::new(), is_whole: false };
        let mut registers = sample.registers.for_unwinding();
        let mut frame =
            Some(FrameAddress::from_instruction_pointer(sample.registers.instruction()));
        while let Some(at) = frame.filter(|_| stack.addresses.len() < MAX_DEPTH) {
            let trust = if at.is_return_address() { Trust::Likely } else { Trust::Certain };
            let Some(address) = lookup.find(at.address_for_lookup(), trust) else { break };
            stack.addresses.push(address);
            let Some(unwinder) = lookup.unwinder_for(at.address_for_lookup()) else { break };
            let mut read = |address| sample.stack(address).ok_or(());
            let caller = unwinder.unwind_frame(at, &mut registers, &mut self.rules, &mut read);
            stack.is_whole = caller == Ok(None);
            frame = caller.ok().flatten().and_then(FrameAddress::from_return_address);
        }
        *self.stacks.entry(stack).or_default() += Weight { samples: 1, ns: sample.period_ns };
    }
}

/// Reads all samples so far. True if the stacks are so many that they should be taken.
pub(super) fn collect(thread_list: &ThreadList) -> bool {
    thread_list.claim_samples();
    let (mut collector, mut lookup) = (lock(&COLLECTOR), None);
    for thread in threads::all() {
        thread.read(|claimant, sample| {
            collector.add(lookup.get_or_insert_with(Lookup::begin), claimant, sample)
        });
    }
    collector.stacks.len() >= Stacks::MAX_OF_PROCESS
}

/// The stacks since the last call.
pub(super) fn take() -> impl Iterator<Item = (Unwound, Weight)> {
    std::mem::take(&mut lock(&COLLECTOR).stacks).into_iter()
}
