//! The peak heap and its owners, where the program uses `TimedAlloc`.

use timed_state_core::recorder::equipment::Equipment;
use timed_state_core::recorder::thread_list::ThreadList;
use timed_state_profile::{MetricId, Profile};

use crate::copies::{self, GuestRequests};
use crate::heap::{Peak, owners};
use crate::shared::service::{Contribution, Service};

pub(super) struct Heap;

impl Service for Heap {
    fn snapshot(&self, _: &ThreadList) -> Option<Box<dyn Contribution>> {
        Some(Box::new(add_peak))
    }

    fn after_fork(&self, _: &mut Equipment) {
        owners::abandon();
    }
}

fn add_peak(profile: &mut Profile) {
    // The peaks of different allocators may lie far apart in time, so their sum would mean nothing.
    let peaks = copies::guests().map(|guest| guest.peak_heap()).chain([Peak::of_this_copy()]);
    let peak = peaks.filter(|peak| peak.bytes > 0).max_by_key(|peak| peak.bytes);
    let Some(Peak { bytes, owners }) = peak else { return };
    profile.counters.set(MetricId::PEAK_HEAP, bytes.into());
    for (owner, held) in owners {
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
