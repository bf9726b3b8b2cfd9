//! The peak heap and its owners, where the program uses `TimedAlloc`.

use timed_state_profile::{MetricId, Profile};

use super::Source;
use crate::copies;
use crate::heap::level;
use crate::heap::owners::{self, Owner};

/// The most that one copy's allocator has had in use.
#[derive(Default)]
pub(crate) struct Peak {
    pub(crate) bytes: u64,
    pub(crate) owners: Vec<(Owner, u64)>,
}

impl Peak {
    pub(crate) fn of_this_copy() -> Self {
        match level::peak_bytes() {
            0 => Self::default(),
            bytes => Self { bytes, owners: owners::at_peak(bytes) },
        }
    }
}

pub(super) struct Heap;

impl Source for Heap {
    fn read_process(&self, profile: &mut Profile) {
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

    fn after_fork(&self) {
        owners::abandon();
    }
}
