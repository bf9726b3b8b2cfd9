//! What a rank's stack samples add to its account.

use std::sync::Arc;

use super::usage::Usage;
use crate::{Location, LocationId, Owner, Profile, SortedMap, StateId, Weight};

/// This many samples show that threads do a thing.
const ENOUGH_SAMPLES: u64 = 5;

/// The samples of one state, on threads that have entered states.
#[derive(Clone, Copy, Default)]
pub(super) struct OfState {
    pub(super) spinning_ns: f64,
    pub(super) working_ns: f64,
    /// The part of that in functions which the threads without states run too.
    pub(super) shared_ns: f64,
    yields: u64,
}

#[derive(Default)]
pub(super) struct Sampled {
    pub(super) states: SortedMap<Option<StateId>, OfState>,
    /// Whether threads without states were seen at work.
    pub(super) has_others: bool,
    /// The share of their CPU time in which they spun.
    pub(super) others_spinning: f64,
    /// The function with the most time in no state.
    pub(super) largest_untimed: Arc<str>,
}

impl Sampled {
    pub(super) fn of(profile: &Profile) -> Self {
        let (stacks, mut sampled) = (&profile.stacks, Self::default());
        let name = |frames: &[LocationId]| {
            let answering = Location::answering(frames.iter().map(|&it| &stacks.locations[it]));
            answering.map(|location| Arc::clone(&location.function)).unwrap_or_default()
        };
        let leaf = |frames: &[LocationId], depth: usize| {
            frames.iter().nth_back(depth).map_or("", |&frame| &*stacks.locations[frame].function)
        };
        let yields_in = |frames: &[LocationId], weight: Weight| {
            if leaf(frames, 1) == Location::YIELDING { weight.samples } else { 0 }
        };
        let (mut of_others, mut untimed) =
            (SortedMap::<Arc<str>, u64>::new(), SortedMap::<_, u64>::new());
        let (mut all_ns, mut spinning_ns, mut yields) = (0.0, 0.0, 0_u64);
        for (_, frames, weight) in
            stacks.iter().filter(|(owner, ..)| **owner == Owner::OtherThreads)
        {
            all_ns += weight.ns as f64;
            if leaf(frames, 0) == Location::SPINNING {
                spinning_ns += weight.ns as f64;
                yields = yields.saturating_add(yields_in(frames, weight));
            } else {
                let samples = of_others.entry(name(frames)).or_default();
                *samples = samples.saturating_add(weight.samples);
            }
        }
        // A thread that yields its core in a loop spends most of that time in the kernel, where it gets no samples.
        let cpu_ns = (profile.crew.others_cpu_ns as f64).max(all_ns).max(1.0);
        let in_kernel_ns = if yields >= ENOUGH_SAMPLES { cpu_ns - all_ns } else { 0.0 };
        sampled.others_spinning = (spinning_ns + in_kernel_ns) / cpu_ns;
        sampled.has_others =
            of_others.values().fold(0, |sum: u64, &it| sum.saturating_add(it)) >= ENOUGH_SAMPLES;

        for (owner, frames, weight) in stacks.iter() {
            let Owner::Path(states) = owner else { continue };
            if Usage::of_path(profile, states) != Usage::Work || leaf(frames, 0) == Location::PAUSED
            {
                continue;
            }
            let (own, function) = (sampled.states.entry(owner.state()).or_default(), name(frames));
            if leaf(frames, 0) == Location::SPINNING {
                own.spinning_ns += weight.ns as f64;
                own.yields = own.yields.saturating_add(yields_in(frames, weight));
                continue;
            }
            own.working_ns += weight.ns as f64;
            own.shared_ns += if of_others.contains_key(&function) { weight.ns as f64 } else { 0.0 };
            if states.is_empty() {
                let ns = untimed.entry(function).or_default();
                *ns = ns.saturating_add(weight.ns);
            }
        }
        for (state, own) in
            sampled.states.iter_mut().filter(|(_, own)| own.yields >= ENOUGH_SAMPLES)
        {
            let phases =
                profile.crew.phases.iter().filter(|(states, _)| states.last() == state.as_ref());
            let cpu_ns: f64 = phases
                .map(|(_, it)| it.own_cpu_ns as f64 + state.map_or(0, |_| it.helped_ns) as f64)
                .sum();
            own.spinning_ns = own.spinning_ns.max(cpu_ns - own.working_ns);
        }
        let largest = untimed.into_iter().max_by_key(|&(_, ns)| ns);
        Self {
            largest_untimed: largest.map(|(function, _)| function).unwrap_or_default(),
            ..sampled
        }
    }
}
