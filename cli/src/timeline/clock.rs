//! From one rank's ticks to the job's common time.
//!
//! Anchors tie ticks to the rank's OS clock. That clock's offset from rank 0's was measured at the
//! start and at the end, and drifts evenly in between. With one measurement it is constant, and with
//! none the wall clock stands in.

use timed_state_profile::trace::{Anchor, ClockOffset};

/// Anchors closer than this would add more noise than they take out.
const SPACING_NS: u64 = 100_000_000;

/// A stretch over which time is linear in ticks.
#[derive(Clone, Copy)]
pub(super) struct Segment {
    from_ticks: u64,
    pub(super) until_ticks: u64,
    from_ns: u64,
    ns_per_tick: f64,
}

impl Segment {
    #[inline]
    pub(super) fn time_ns(&self, ticks: u64) -> u64 {
        self.from_ns.saturating_add(
            (ticks.saturating_sub(self.from_ticks) as f64 * self.ns_per_tick) as u64,
        )
    }
}

pub(super) struct Clock {
    /// Ascending, and never empty.
    segments: Vec<Segment>,
}

impl Clock {
    /// `None` without an offset and two distinct anchors.
    pub(super) fn new(mut anchors: Vec<Anchor>, offsets: &[ClockOffset]) -> Option<Self> {
        let measured = || offsets.iter().filter(|offset| offset.measured);
        let first = measured().next().or(offsets.first())?;
        let last = measured().next_back().unwrap_or(first);
        let between = last.at.os_ns.saturating_sub(first.at.os_ns);
        let drift = if between == 0 {
            0.0
        } else {
            last.offset_ns.wrapping_sub(first.offset_ns) as i64 as f64 / between as f64
        };
        let common = |anchor: &Anchor| {
            let since = anchor.os_ns.wrapping_sub(first.at.os_ns) as i64;
            anchor
                .os_ns
                .wrapping_add(first.offset_ns)
                .wrapping_add_signed((since as f64 * drift) as i64)
        };

        anchors.sort_by_key(|anchor| anchor.ticks);
        let end = *anchors.last()?;
        let start = anchors[0];
        anchors.retain(|anchor| {
            *anchor == start || anchor.os_ns.saturating_add(SPACING_NS) <= end.os_ns
        });
        anchors.dedup_by(|later, earlier| later.os_ns < earlier.os_ns.saturating_add(SPACING_NS));
        anchors.push(end);
        let segment = |pair: &[Anchor]| Segment {
            from_ticks: pair[0].ticks,
            until_ticks: if pair[1] == end { u64::MAX } else { pair[1].ticks },
            from_ns: common(&pair[0]),
            ns_per_tick: common(&pair[1]).saturating_sub(common(&pair[0])) as f64
                / (pair[1].ticks - pair[0].ticks) as f64,
        };
        let segments: Vec<_> =
            anchors.windows(2).filter(|pair| pair[0].ticks < pair[1].ticks).map(segment).collect();
        (!segments.is_empty()).then_some(Self { segments })
    }

    pub(super) fn start_ns(&self) -> u64 {
        self.segments[0].from_ns
    }

    pub(super) fn segment(&self, ticks: u64) -> Segment {
        self.segments[self
            .segments
            .partition_point(|segment| segment.until_ticks < ticks)
            .min(self.segments.len() - 1)]
    }
}
