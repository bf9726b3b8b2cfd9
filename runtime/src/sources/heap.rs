//! The peak heap and its owners, where the program uses `TimedAlloc`.

use timed_state_profile::{MetricId, Profile};

use super::Source;
use crate::heap::{level, owners};

pub(super) struct Heap;

impl Source for Heap {
    fn read_process(&self, profile: &mut Profile) {
        let peak @ 1.. = level::peak_bytes() else { return };
        profile.counters.set(MetricId::PEAK_HEAP, peak.into());
        for (owner, held) in owners::at_peak(peak) {
            match owner {
                Some(state) => profile
                    .state_counters
                    .entry(state)
                    .or_default()
                    .set(MetricId::HELD_AT_PEAK, held.into()),
                None => profile.counters.set(MetricId::HELD_BY_NO_STATE, held.into()),
            }
        }
    }

    fn after_fork(&self) {
        owners::abandon();
    }
}
