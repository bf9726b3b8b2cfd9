//! A timeline's events as OTF2's records.
//!
//! Readers pair messages, and the parts of a collective, by counting. One half whose other half is
//! before the window would shift every later pair, so such halves are left out.

use std::io;
use std::path::Path;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use timed_state_profile::trace::{Collective, CommId, Envelope, Mark, Operation, RequestId};

use super::comms::Comms;
use super::definitions::{CUT_ATTRIBUTE, TYPE_UINT8, location_ids};
use super::location::Location;
use super::wire::{Bytes, UNDEFINED};
use crate::timeline::{Event, EventKind, Timeline, Window};

const ATTRIBUTE_LIST: u8 = 6;
const ENTER: u8 = 12;
const LEAVE: u8 = 13;
const SEND: u8 = 14;
const ISEND: u8 = 15;
const ISEND_COMPLETE: u8 = 16;
const IRECV_REQUEST: u8 = 17;
const RECV: u8 = 18;
const IRECV: u8 = 19;
const REQUEST_CANCELLED: u8 = 21;
const COLLECTIVE_BEGIN: u8 = 22;
const COLLECTIVE_END: u8 = 23;
const COLLECTIVE_REQUEST: u8 = 85;
const COLLECTIVE_COMPLETE: u8 = 86;

/// What was written, and what was not.
#[derive(Default)]
pub(super) struct Tally {
    /// By track.
    pub(super) events: Vec<u64>,
    /// The first time and the last.
    pub(super) span_ns: Option<(u64, u64)>,
    pub(super) halves_left_out: u64,
    pub(super) collectives_left_out: u64,
    pub(super) probes_left_out: u64,
}

pub(super) fn write(
    timeline: &Timeline,
    window: Window,
    comms: &Comms,
    folder: &Path,
) -> Result<Tally> {
    let count = timeline.tracks.len();
    let threads = location_ids(&timeline.tracks).zip(&timeline.tracks).map(|(id, track)| Thread {
        file: Location::new(folder, id, count),
        rank: track.rank,
        joined: None,
        held: Vec::new(),
    });
    let mut writer = Writer {
        comms,
        threads: threads.collect(),
        first_whole: first_whole_collectives(timeline, window)?,
        requests: FxHashSet::default(),
        collectives: FxHashMap::default(),
        // Counting down keeps clear of the messages' requests.
        next_request: u64::MAX - 1,
        tally: Tally::default(),
    };
    timeline.for_each(window, |event| Ok(writer.event(event)?))?;
    for thread in writer.threads {
        writer.tally.events.push(thread.file.finish()?);
    }
    Ok(writer.tally)
}

/// For each communicator, the number of the first collective that no rank joined before the window.
fn first_whole_collectives(timeline: &Timeline, window: Window) -> Result<FxHashMap<CommId, u64>> {
    let (mut first, mut seen) = (FxHashMap::default(), FxHashSet::default());
    if window.from_ns > 0 && !timeline.communicators.is_empty() {
        timeline.for_each(window, |event| {
            if let EventKind::Mark { mark: Mark::Join(joined), .. } = event.kind
                && seen.insert((timeline.tracks[event.track].rank, joined.comm))
            {
                let number = first.entry(joined.comm).or_insert(0);
                *number = joined.number.max(*number);
            }
            Ok(())
        })?;
    }
    Ok(first)
}

struct Thread {
    file: Location,
    rank: u32,
    /// A collective just joined, and when. Only what follows tells whether it blocks.
    joined: Option<(Collective, u64)>,
    /// A call since then. The recorder may flush, in a state of its own, after any mark.
    held: Vec<Event>,
}

struct Writer<'a> {
    comms: &'a Comms,
    threads: Vec<Thread>,
    first_whole: FxHashMap<CommId, u64>,
    /// The open requests whose start is in the archive, with their ranks.
    requests: FxHashSet<(u32, RequestId)>,
    /// The requests of open non-blocking collectives, by rank, communicator and number.
    collectives: FxHashMap<(u32, CommId, u64), u64>,
    next_request: u64,
    tally: Tally,
}

impl Writer<'_> {
    #[inline]
    fn event(&mut self, event: Event) -> io::Result<()> {
        let Event { track, time_ns, kind } = event;
        let span = self.tally.span_ns.get_or_insert((time_ns, time_ns));
        *span = (span.0.min(time_ns), span.1.max(time_ns));
        if self.threads[track].joined.is_some() && self.settle_join(event)? {
            return Ok(());
        }
        let file = &mut self.threads[track].file;
        match kind {
            EventKind::Enter(state) => _ = file.event(time_ns)?.byte(ENTER).v32(state.0),
            EventKind::Exit { state, cut } => {
                let out = file.event(time_ns)?;
                if cut {
                    out.record(ATTRIBUTE_LIST, |out| {
                        out.v32(1).v32(CUT_ATTRIBUTE).byte(TYPE_UINT8).byte(1);
                    });
                }
                out.byte(LEAVE).v32(state.0);
            }
            EventKind::Mark { mark, link } => self.mark(track, time_ns, mark, link.is_some())?,
        }
        Ok(())
    }

    /// Writes the collective just joined once its kind is known. Returns whether it took `next`.
    fn settle_join(&mut self, next: Event) -> io::Result<bool> {
        let thread = &mut self.threads[next.track];
        if let (0, EventKind::Enter(_)) | (1, EventKind::Exit { .. }) =
            (thread.held.len(), next.kind)
        {
            thread.held.push(next);
            return Ok(true);
        }
        let Some((joined, joined_ns)) = thread.joined.take() else { return Ok(false) };
        let mut completed = None;
        match next.kind {
            EventKind::Mark { mark: Mark::Complete(done), .. }
                if (done.comm, done.number) == (joined.comm, joined.number) =>
            {
                thread.file.event(joined_ns)?.record(COLLECTIVE_BEGIN, |_| ());
                completed = Some(done);
            }
            EventKind::Exit { cut: true, .. } => self.tally.collectives_left_out += 1,
            _ => {
                let request = self.next_request;
                self.next_request -= 1;
                self.collectives.insert((thread.rank, joined.comm, joined.number), request);
                let out = thread.file.event(joined_ns)?;
                out.record(COLLECTIVE_REQUEST, |out| _ = out.v64(request));
            }
        }
        for event in std::mem::take(&mut thread.held) {
            self.event(event)?;
        }
        if let Some(done) = &completed {
            let out = self.threads[next.track].file.event(next.time_ns)?;
            out.record(COLLECTIVE_END, |out| describe(self.comms, done, out));
        }
        Ok(completed.is_some())
    }

    fn mark(&mut self, track: usize, time_ns: u64, mark: Mark, linked: bool) -> io::Result<()> {
        let Thread { file, rank, joined, .. } = &mut self.threads[track];
        let (comms, rank) = (self.comms, *rank);
        let address = |envelope: Envelope| {
            let comm = comms.id(envelope.comm).unwrap_or(0);
            Some([comms.rank_in(comm, envelope.peer).filter(|_| linked)?, comm, envelope.tag])
        };
        match mark {
            Mark::Send { envelope, bytes, request } => match address(envelope) {
                Some(address) => {
                    self.requests.extend(request.map(|request| (rank, request)));
                    let kind = if request.is_some() { ISEND } else { SEND };
                    message(file.event(time_ns)?, kind, address, bytes, request);
                }
                None => self.tally.halves_left_out += 1,
            },
            Mark::Receive { envelope, bytes, request, .. } => {
                let request = request.filter(|&request| self.requests.remove(&(rank, request)));
                if let Some(address) = address(envelope) {
                    let kind = if request.is_some() { IRECV } else { RECV };
                    message(file.event(time_ns)?, kind, address, bytes, request);
                } else {
                    self.tally.halves_left_out += 1;
                    // Readers hold later receives back for as long as an earlier one is open.
                    if let Some(request) = request {
                        file.event(time_ns)?.byte(REQUEST_CANCELLED).v64(request.0);
                    }
                }
            }
            Mark::Probe(_) => self.tally.probes_left_out += 1,
            Mark::Posted(request) => {
                self.requests.insert((rank, request));
                file.event(time_ns)?.byte(IRECV_REQUEST).v64(request.0);
            }
            Mark::Sent(request) | Mark::Cancelled(request) => {
                if self.requests.remove(&(rank, request)) {
                    let sent = matches!(mark, Mark::Sent(_));
                    let kind = if sent { ISEND_COMPLETE } else { REQUEST_CANCELLED };
                    file.event(time_ns)?.byte(kind).v64(request.0);
                }
            }
            // OTF2 has no record for a neighbourhood collective, so only its call remains.
            Mark::Source(_) | Mark::Join(Collective { operation: Operation::Neighbours, .. }) => {}
            Mark::Join(collective) => {
                let first = self.first_whole.get(&collective.comm).copied().unwrap_or(0);
                if comms.id(collective.comm).is_some() && collective.number >= first {
                    *joined = Some((collective, time_ns));
                } else {
                    self.tally.collectives_left_out += 1;
                }
            }
            Mark::Complete(done) => {
                if let Some(request) = self.collectives.remove(&(rank, done.comm, done.number)) {
                    file.event(time_ns)?.record(COLLECTIVE_COMPLETE, |out| {
                        describe(comms, &done, out);
                        out.v64(request);
                    });
                }
            }
        }
        Ok(())
    }
}

fn message(out: &mut Bytes, kind: u8, address: [u32; 3], bytes: u64, request: Option<RequestId>) {
    let [peer, comm, tag] = address;
    out.record(kind, |out| {
        out.v32(peer).v32(comm).v32(tag).v64(bytes);
        if let Some(request) = request {
            out.v64(request.0);
        }
    });
}

fn describe(comms: &Comms, collective: &Collective, out: &mut Bytes) {
    let comm = comms.id(collective.comm).unwrap_or(0);
    let root = collective.root.and_then(|root| comms.rank_in(comm, root));
    // `Operation` lists the collectives in OTF2's order.
    out.byte(collective.operation as u8).v32(comm).v32(root.unwrap_or(UNDEFINED));
    out.v64(collective.sent).v64(collective.received);
}
