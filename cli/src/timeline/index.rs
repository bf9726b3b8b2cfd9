//! The first pass over a trace, which checks all of it and finds where each thread's events are.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use timed_state_profile::file::ReadError;
use timed_state_profile::trace::{
    Anchor, Batch, ClockOffset, Communicator, Mark, Record, Section, TraceReader,
};

use super::overtaken::Finder;

/// The most calls open on one thread; a real stack ends long before.
const MAX_DEPTH: usize = 1 << 22;

#[derive(Default)]
pub(super) struct ThreadIndex {
    pub(super) batches: Vec<u64>,
    /// The time of its first event.
    pub(super) first: Option<u64>,
    depth: usize,
}

#[derive(Default)]
pub(super) struct Index {
    pub(super) threads: BTreeMap<u32, ThreadIndex>,
    pub(super) anchors: Vec<Anchor>,
    pub(super) offsets: Vec<ClockOffset>,
    pub(super) communicators: Vec<Communicator>,
    /// One more than the highest state id.
    pub(super) states: usize,
    pub(super) receives: Finder,
}

impl Index {
    /// Indexes a trace of a job of `size` ranks up to its first fault, which it also returns. By its
    /// profile, it has at least `bytes`.
    pub(super) fn read(path: &Path, size: u32, bytes: u64) -> (Self, Option<ReadError>) {
        let mut index = Self::default();
        let fault = index.fill(path, size).err();
        let is_cut = path.metadata().is_ok_and(|file| file.len() < bytes);
        (index, fault.or(is_cut.then_some(ReadError::Cut)))
    }

    fn fill(&mut self, path: &Path, size: u32) -> Result<(), ReadError> {
        let mut reader = TraceReader::new(BufReader::new(File::open(path)?))?;
        while let Some((position, section)) = reader.read()? {
            match section {
                Section::Events(batch) => self.add_batch(position, batch, size)?,
                Section::Offset(offset) => {
                    self.anchors.push(offset.at);
                    self.offsets.push(offset);
                }
                Section::Communicator(communicator)
                    if communicator.members.iter().all(|&rank| rank < size) =>
                {
                    self.communicators.push(communicator);
                }
                Section::Communicator(_) => {
                    return Err(ReadError::Invalid("a communicator has a rank outside the job"));
                }
            }
        }
        Ok(())
    }

    fn add_batch(&mut self, position: u64, mut batch: Batch, size: u32) -> Result<(), ReadError> {
        let thread = self.threads.entry(batch.thread).or_default();
        let mut first = thread.first;
        while let Some((ticks, record)) = batch.events.read()? {
            first = first.or(Some(ticks));
            match record {
                Record::Enter(_) if thread.depth == MAX_DEPTH => {
                    return Err(ReadError::TooMany {
                        what: "open calls",
                        claimed: MAX_DEPTH as u64 + 1,
                        limit: MAX_DEPTH,
                    });
                }
                Record::Enter(state) => {
                    (thread.depth, self.states) =
                        (thread.depth + 1, self.states.max(state.index() + 1))
                }
                Record::Exit => {
                    thread.depth = thread
                        .depth
                        .checked_sub(1)
                        .ok_or(ReadError::Invalid("a call ends that never began"))?
                }
                Record::Mark(mark) if names_a_rank_beyond(mark, size) => {
                    return Err(ReadError::Invalid("a message names a rank outside the job"));
                }
                Record::Mark(Mark::Receive { envelope, order, .. }) => {
                    self.receives.add(envelope, order)
                }
                Record::Mark(_) => {}
            }
        }
        thread.first = first;
        thread.batches.push(position);
        self.anchors.push(batch.written);
        Ok(())
    }
}

fn names_a_rank_beyond(mark: Mark, size: u32) -> bool {
    match mark {
        Mark::Send { envelope, .. } | Mark::Receive { envelope, .. } | Mark::Probe(envelope) => {
            envelope.peer >= size
        }
        Mark::Join(collective) | Mark::Complete(collective) => {
            collective.root.is_some_and(|root| root >= size)
        }
        Mark::Source(rank) => rank >= size,
        Mark::Posted(_) | Mark::Sent(_) | Mark::Cancelled(_) => false,
    }
}
