//! Merging the tracks by time, so that no message arrives before it was sent.
//!
//! What error is left in the clocks can put a receive before its send. Its track then waits until
//! the send has come by, and the receive moves to just after it. So does the end of a collective
//! that would come before a rank that it needs has joined.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use anyhow::Result;
use rustc_hash::FxHashMap;
use timed_state_profile::trace::Mark;

use super::matching::{Channel, InFlight};
use super::meetings::Meetings;
use super::overtaken::Overtaken;
use super::stream::Stream;
use super::{Event, EventKind, Timeline};
use crate::output::Progress;

/// A send that has not come by this long after its receive is taken to be lost.
const PATIENCE_NS: u64 = 10_000_000_000;

/// An event depends on one that has not come by yet.
struct Early;

struct Lane<'a> {
    stream: Stream<'a>,
    /// An event that was read and not yet given out.
    held: Option<EventKind>,
    /// The time under which the lane is in the queue. Its other entries there are stale.
    due_ns: Option<u64>,
    /// Whether `held` is a receive that has no send yet, or a collective that lacks a rank.
    waiting: bool,
}

struct Merge<'a> {
    timeline: &'a Timeline,
    lanes: Vec<Lane<'a>>,
    queue: BinaryHeap<Reverse<(u64, usize)>>,
    in_flight: InFlight,
    overtaken: FxHashMap<u32, Overtaken>,
    meetings: Meetings,
    /// The lanes that wait for a send, by the rank that owes it.
    waiting: FxHashMap<u32, Vec<(usize, Channel)>>,
    /// How many of each rank's tracks have events left.
    running: FxHashMap<u32, usize>,
    progress: Progress,
}

/// Stops once every track is past `until_ns`.
pub(super) fn run(
    timeline: &Timeline,
    until_ns: u64,
    mut each: impl FnMut(Event) -> Result<()>,
) -> Result<()> {
    let lane = |track| Lane {
        stream: Stream::new(track, timeline.started_unix_ns),
        held: None,
        due_ns: None,
        waiting: false,
    };
    let progress = Progress::new(
        "reading traces",
        timeline.tracks.iter().map(|track| track.batches.len() as u64).sum(),
    );
    let lanes = timeline.tracks.iter().map(lane).collect();
    let mut merge = Merge {
        timeline,
        lanes,
        queue: BinaryHeap::new(),
        in_flight: InFlight::default(),
        overtaken: timeline.overtaken.clone(),
        meetings: Meetings::new(timeline),
        waiting: FxHashMap::default(),
        running: FxHashMap::default(),
        progress,
    };
    for (at, track) in timeline.tracks.iter().enumerate() {
        *merge.running.entry(track.rank).or_default() += 1;
        merge.schedule(at, merge.lanes[at].stream.time_ns());
    }
    while let Some(Reverse((due_ns, at))) = merge.queue.pop() {
        if merge.lanes[at].due_ns == Some(due_ns) {
            merge.lanes[at].due_ns = None;
            merge.advance(at, until_ns, &mut each)?;
        }
    }
    Ok(())
}

impl Merge<'_> {
    fn schedule(&mut self, at: usize, due_ns: u64) {
        self.lanes[at].due_ns = Some(due_ns);
        self.queue.push(Reverse((due_ns, at)));
        // Each wait that ends early leaves a stale entry far in the future.
        if self.queue.len() > 2 * self.lanes.len() + 64 {
            self.queue.retain(|&Reverse((due_ns, at))| self.lanes[at].due_ns == Some(due_ns));
        }
    }

    /// Gives out a lane's events until another lane's are due.
    fn advance(
        &mut self,
        at: usize,
        until_ns: u64,
        each: &mut impl FnMut(Event) -> Result<()>,
    ) -> Result<()> {
        let mut first = true;
        loop {
            let lane = &mut self.lanes[at];
            let next = match lane.held.take() {
                None => lane.stream.next(&self.progress)?,
                held => held,
            };
            let Some(mut kind) = next.filter(|_| lane.stream.time_ns() <= until_ns) else {
                if let Some(kind) = next {
                    each(Event { track: at, time_ns: lane.stream.time_ns(), kind })?;
                }
                self.finish(at);
                return Ok(());
            };
            let time_ns = lane.stream.time_ns();
            if !std::mem::take(&mut first)
                && self.queue.peek().is_some_and(|Reverse((due_ns, _))| *due_ns < time_ns)
            {
                lane.held = next;
                self.schedule(at, time_ns);
                return Ok(());
            }
            if let EventKind::Mark { mark, link } = &mut kind {
                match self.link(at, *mark) {
                    Ok(found) => *link = found,
                    Err(Early) => {
                        (self.lanes[at].held, self.lanes[at].waiting) = (next, true);

                        self.schedule(at, time_ns.saturating_add(PATIENCE_NS));
                        return Ok(());
                    }
                }
            }
            each(Event { track: at, time_ns: self.lanes[at].stream.time_ns(), kind })?;
        }
    }

    fn is_running(&self, rank: u32) -> bool {
        self.running.get(&rank).is_some_and(|&tracks| tracks > 0)
    }

    /// The mark's link. If it must wait, the lane is noted where it will be woken.
    fn link(&mut self, at: usize, mark: Mark) -> Result<Option<super::Link>, Early> {
        let rank = self.timeline.tracks[at].rank;
        // A lane that is due while it still waits has run out of patience.
        let gives_up = std::mem::take(&mut self.lanes[at].waiting);
        let (channel, ahead) = match mark {
            Mark::Join(collective) => {
                let early = self.meetings.join(collective, rank, self.lanes[at].stream.time_ns());
                early.into_iter().for_each(|lane| self.resume(lane));
                return Ok(None);
            }
            Mark::Complete(collective) => {
                let earliest_ns =
                    self.meetings.complete(collective, rank, at, gives_up).ok_or(Early)?;
                self.lanes[at].stream.delay_until(earliest_ns);
                return Ok(None);
            }
            Mark::Send { envelope, request, .. } if self.is_running(envelope.peer) => {
                let channel = Channel::outgoing(rank, envelope);
                self.wake(rank, |awaited| awaited == channel);
                return Ok(Some(self.in_flight.send(
                    channel,
                    request,
                    at,
                    self.lanes[at].stream.time_ns(),
                )));
            }
            Mark::Receive { envelope, order, .. } => {
                let ahead = self.overtaken.entry(rank).or_default().ahead_of(envelope, order);
                (Channel::incoming(rank, envelope), ahead)
            }
            Mark::Probe(envelope) => (Channel::incoming(rank, envelope), 0),
            Mark::Cancelled(request) => {
                self.in_flight.cancel(rank, request);
                return Ok(None);
            }
            _ => return Ok(None),
        };

        if gives_up {
            self.waiting.entry(channel.sender).or_default().retain(|&(lane, _)| lane != at);
        }
        let link = self.in_flight.peek(channel, ahead);
        if link.is_none() && !gives_up && self.is_running(channel.sender) {
            self.waiting.entry(channel.sender).or_default().push((at, channel));
            return Err(Early);
        }
        if let Mark::Receive { envelope, order, .. } = mark {
            self.in_flight.remove(channel, ahead);
            self.overtaken.entry(rank).or_default().complete(envelope, order);
        }
        link.inspect(|link| self.lanes[at].stream.delay_until(link.sent_ns + 1));
        Ok(link)
    }

    fn wake(&mut self, sender: u32, awaits: impl Fn(Channel) -> bool) {
        let Some(waiting) = self.waiting.get_mut(&sender).filter(|waiting| !waiting.is_empty())
        else {
            return;
        };
        for (at, _) in
            waiting.extract_if(.., |&mut (_, channel)| awaits(channel)).collect::<Vec<_>>()
        {
            self.resume(at);
        }
    }

    fn resume(&mut self, at: usize) {
        if std::mem::take(&mut self.lanes[at].waiting) {
            self.schedule(at, self.lanes[at].stream.time_ns());
        }
    }

    fn finish(&mut self, at: usize) {
        let rank = self.timeline.tracks[at].rank;
        self.running.entry(rank).and_modify(|tracks| *tracks -= 1);
        if !self.is_running(rank) {
            self.wake(rank, |_| true);
        }
    }
}
