//! A stretch of the time line.

use anyhow::Result;
use timed_state_profile::StateId;

use super::{Event, EventKind, Timeline, merge};

/// From the trace's start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Window {
    pub(crate) from_ns: u64,
    pub(crate) to_ns: u64,
}

#[derive(Clone, Default)]
struct Clipped {
    open: Vec<StateId>,
    /// Whether the track has reached the window.
    begun: bool,
}

impl Window {
    pub(crate) const ALL: Window = Window { from_ns: 0, to_ns: u64::MAX };

    /// Calls that cross an edge begin or end there.
    pub(super) fn apply(
        self,
        timeline: &Timeline,
        mut each: impl FnMut(Event) -> Result<()>,
    ) -> Result<()> {
        let mut tracks = vec![Clipped::default(); timeline.tracks.len()];
        merge::run(timeline, self.to_ns, |mut event| {
            let (track, clipped) = (event.track, &mut tracks[event.track]);
            if event.time_ns >= self.from_ns && !std::mem::replace(&mut clipped.begun, true) {
                clipped.open.iter().try_for_each(|&state| {
                    each(Event { track, time_ns: self.from_ns, kind: EventKind::Enter(state) })
                })?;
            }
            if event.time_ns > self.to_ns {
                return clipped.open.drain(..).rev().try_for_each(|state| {
                    each(Event {
                        track,
                        time_ns: self.to_ns,
                        kind: EventKind::Exit { state, cut: true },
                    })
                });
            }
            match &mut event.kind {
                EventKind::Enter(state) => clipped.open.push(*state),
                EventKind::Exit { .. } => _ = clipped.open.pop(),
                EventKind::Mark { link, .. } => {
                    *link = link.filter(|link| link.sent_ns >= self.from_ns)
                }
            }
            if clipped.begun { each(event) } else { Ok(()) }
        })
    }
}
