//! One track's events, read a batch at a time.

use std::fs::File;
use std::io::{Seek, SeekFrom};

use anyhow::{Result, anyhow};
use timed_state_profile::StateId;
use timed_state_profile::file::ReadError;
use timed_state_profile::trace::{Decoder, Record, Section};

use super::clock::Segment;
use super::{EventKind, Track};
use crate::output::Progress;

/// Over thirty years. A clock that claims more is damaged, and sums of times must not overflow.
const MAX_NS: u64 = 1 << 60;

pub(super) struct Stream<'a> {
    track: &'a Track,
    batches: std::slice::Iter<'a, u64>,
    decoder: Decoder,
    /// When the latest batch was written, in ticks.
    written: u64,
    segment: Segment,
    origin_ns: u64,
    open: Vec<StateId>,
    /// The latest event's time before and after correction.
    raw_ns: u64,
    time_ns: u64,
}

impl<'a> Stream<'a> {
    pub(super) fn new(track: &'a Track, origin_ns: u64) -> Self {
        let segment = track.file.clock.segment(track.first);
        let start = segment.time_ns(track.first).saturating_sub(origin_ns).min(MAX_NS);
        Self {
            track,
            batches: track.batches.iter(),
            decoder: Decoder::default(),
            written: 0,
            segment,
            origin_ns,
            open: Vec::new(),
            raw_ns: start,
            time_ns: start,
        }
    }

    /// The time of the latest event, or before any is read, of the first.
    pub(super) fn time_ns(&self) -> u64 {
        self.time_ns
    }

    /// Moves the latest event forward. Those after it follow, and come back to their own times by
    /// 1% of each gap, so that no call's length changes by more.
    pub(super) fn delay_until(&mut self, time_ns: u64) {
        self.time_ns = self.time_ns.max(time_ns);
    }

    /// The next event. Calls that are open at the end are closed when the last batch was written.
    #[inline]
    pub(super) fn next(&mut self, progress: &Progress) -> Result<Option<EventKind>> {
        let (ticks, kind) = loop {
            match self.decoder.read().map_err(|error| self.failure(&error))? {
                Some((ticks, Record::Enter(state))) => {
                    let state = self
                        .track
                        .file
                        .states
                        .get(state.index())
                        .copied()
                        .unwrap_or(self.track.file.unknown);
                    self.open.push(state);
                    break (ticks, Some(EventKind::Enter(state)));
                }
                Some((ticks, Record::Exit)) => {
                    break (
                        ticks,
                        self.open.pop().map(|state| EventKind::Exit { state, cut: false }),
                    );
                }
                Some((ticks, Record::Mark(mark))) => {
                    break (ticks, Some(EventKind::Mark { mark, link: None }));
                }
                None if self.load().map_err(|error| self.failure(&error))? => progress.advance(1),
                None => {
                    break (
                        self.written,
                        self.open.pop().map(|state| EventKind::Exit { state, cut: true }),
                    );
                }
            }
        };
        if ticks > self.segment.until_ticks {
            self.segment = self.track.file.clock.segment(ticks);
        }
        let raw_ns =
            self.segment.time_ns(ticks).saturating_sub(self.origin_ns).min(MAX_NS).max(self.raw_ns);
        let gap = raw_ns - std::mem::replace(&mut self.raw_ns, raw_ns);
        self.time_ns = raw_ns.max(self.time_ns.saturating_add(gap - gap / 100));
        Ok(kind)
    }

    /// The file is opened for each batch: there may be more traces than a process can hold open.
    #[cold]
    fn load(&mut self) -> Result<bool, ReadError> {
        self.decoder = Decoder::default();
        let Some(&position) = self.batches.next() else { return Ok(false) };
        let mut file = File::open(&self.track.file.path)?;
        file.seek(SeekFrom::Start(position))?;
        let Some(Section::Events(batch)) = Section::read(&mut file)? else {
            return Err(ReadError::Invalid("it changed while it was read"));
        };
        (self.decoder, self.written) = (batch.events, batch.written.ticks);
        Ok(true)
    }

    #[cold]
    fn failure(&self, error: &ReadError) -> anyhow::Error {
        anyhow!("{} {error}", self.track.file.path.display())
    }
}
