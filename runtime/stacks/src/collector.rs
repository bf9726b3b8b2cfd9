//! Emptying the rings: each sample is unwound to addresses, and equal stacks are summed.

use framehop::{FrameAddress, Unwinder};
use timed_state_core::recorder::thread_list::ThreadList;
use timed_state_profile::{Stacks, Weight};

use super::binaries::{Lookup, Trust};
use super::code::{self, Code, Unwound};
use super::registers::RuleCache;
use super::ring::Sample;
use super::threads::{self, Claim};

const MAX_DEPTH: usize = 128;

fn unwind(
    lookup: &mut Lookup<'_>,
    rules: &mut RuleCache,
    Claim { claimant, is_paused, .. }: &Claim,
    sample: &Sample<'_>,
) -> Unwound {
    let (claimant, is_paused) = (claimant.clone(), *is_paused);
    let mut stack = Unwound { claimant, is_paused, addresses: Vec::new(), is_whole: false };
    if is_paused {
        return stack;
    }
    let mut registers = sample.registers.for_unwinding();
    let mut frame = Some(FrameAddress::from_instruction_pointer(sample.registers.instruction()));
    while let Some(at) = frame.filter(|_| stack.addresses.len() < MAX_DEPTH) {
        let trust = if at.is_return_address() { Trust::Likely } else { Trust::Certain };
        let Some(address) = lookup.find(at.address_for_lookup(), trust) else { break };
        stack.addresses.push(address);
        let Some(unwinder) = lookup.unwinder_for(at.address_for_lookup()) else { break };
        let mut read = |address| sample.stack(address).ok_or(());
        let caller = unwinder.unwind_frame(at, &mut registers, rules, &mut read);
        stack.is_whole = caller == Ok(None);
        frame = caller.ok().flatten().and_then(FrameAddress::from_return_address);
    }
    stack
}

/// Reads all samples so far. True if the stacks are so many that they should be taken.
pub(super) fn collect(thread_list: &ThreadList) -> bool {
    thread_list.claim_samples();
    let (threads, mut code) = (threads::all(), code::lock());
    let Code { binaries, rules, stacks, .. } = &mut *code;
    // Beginning a lookup opens a file, which a round with no samples can spare.
    let (mut binaries, mut lookup) = (Some(binaries), None);
    for thread in threads {
        thread.read(|claim, sample| {
            lookup = binaries.take().map(Lookup::begin).or(lookup.take());
            if let Some(lookup) = &mut lookup {
                let stack = unwind(lookup, rules.get_or_insert_default(), claim, sample);
                *stacks.entry(stack).or_default() += Weight { samples: 1, ns: sample.period_ns };
            }
        });
    }
    stacks.len() >= Stacks::MAX_OF_PROCESS
}

/// The stacks since the last call.
pub(super) fn take() -> impl Iterator<Item = (Unwound, Weight)> {
    std::mem::take(&mut code::lock().stacks).into_iter()
}
