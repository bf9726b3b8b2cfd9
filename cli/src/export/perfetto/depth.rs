//! Perfetto drops a slice that lies deeper than 255 levels, or 512 in later versions, and takes its end
//! for that of another slice. So a deep recursion goes on in further tracks below its thread's.

use super::header::{describe, track_uuid};
use super::schema::track;
use super::wire::Fields;
use crate::timeline::EventKind;

const LEVELS_IN_A_TRACK: u64 = 250;

#[derive(Clone, Copy, Default)]
struct Thread {
    open_calls: u64,
    further_tracks: u64,
}

pub(super) struct Depths(Vec<Thread>);

impl Depths {
    pub(super) fn new(threads: usize) -> Self {
        Self(vec![Thread::default(); threads])
    }

    /// The track for a thread's next event. A track that is new is described in `out`.
    #[inline]
    pub(super) fn track_of(&mut self, index: usize, event: &EventKind, out: &mut Fields) -> u64 {
        let thread = &mut self.0[index];
        if let EventKind::Exit { .. } = event {
            thread.open_calls = thread.open_calls.saturating_sub(1);
        }
        let further = thread.open_calls / LEVELS_IN_A_TRACK;
        if let EventKind::Enter(_) = event {
            thread.open_calls += 1;
        }
        let uuid = further << 32 | track_uuid(index);
        if further > thread.further_tracks {
            thread.further_tracks = further;
            describe(out, uuid, |fields| {
                fields.number(track::PARENT_UUID, track_uuid(index));
                fields.text(track::NAME, &format!("from depth {}", further * LEVELS_IN_A_TRACK));
            });
        }
        uuid
    }
}
