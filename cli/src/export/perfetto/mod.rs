//! Perfetto's protobuf trace: a process for each rank, a track for each thread, a slice for each
//! call and a flow for each message.

mod depth;
mod header;
mod schema;
mod wire;

use std::io::Write;

use anyhow::Result;
use rustc_hash::FxHashMap;
use timed_state_profile::trace::{CommId, Envelope, Mark, RequestId};
use timed_state_report::units::{bytes, counted};

use self::depth::Depths;
use self::header::{Instant, Key, SEQUENCE, annotate};
use self::schema::{annotation, event, packet, trace};
use self::wire::Fields;
use super::Written;
use crate::timeline::{EventKind, Link, Timeline, Window};

const BATCH_BYTES: usize = 1 << 18;
/// The browser gives the viewer about 2 GB, and a trace grows up to four times as it loads.
const VIEWER_BYTES: u64 = 500_000_000;

pub(super) fn write(timeline: &Timeline, window: Window, out: &mut dyn Write) -> Result<Written> {
    let mut batch = Fields::default();
    let beginnings = header::intern_strings(timeline.states.as_slice(), &mut batch);
    header::describe_tracks(timeline, &mut batch);
    let communicators = timeline.communicators.keys().copied().zip(0..).collect();
    let mut marks = Marks { communicators, without_sender: 0 };
    let mut depths = Depths::new(timeline.tracks.len());
    let (mut empty, mut size) = (true, 0);
    timeline.for_each(window, |next| {
        empty = false;
        if matches!(next.kind, EventKind::Mark { mark: Mark::Source(_), .. }) {
            return Ok(());
        }
        let track = depths.track_of(next.track, &next.kind, &mut batch);
        batch.message(trace::PACKET, |fields| {
            fields.number(packet::TIMESTAMP, next.time_ns).number(packet::SEQUENCE_ID, SEQUENCE);
            fields.number(packet::SEQUENCE_FLAGS, packet::NEEDS_STATE);
            fields.message(packet::TRACK_EVENT, |fields| {
                fields.number(event::TRACK_UUID, track);
                match next.kind {
                    EventKind::Enter(state) => fields.0.extend(&beginnings[state.index()].0),
                    EventKind::Exit { cut, .. } => {
                        fields.number(event::TYPE, event::END);
                        if cut {
                            annotate(fields, Key::Cut, annotation::BOOL, 1);
                        }
                    }
                    EventKind::Mark { mark, link } => marks.encode(mark, link, fields),
                }
            });
        });
        if batch.0.len() >= BATCH_BYTES {
            size += batch.0.len() as u64;
            out.write_all(&batch.0)?;
            batch.0.clear();
        }
        Ok(())
    })?;
    out.write_all(&batch.0)?;

    let mut remarks = Vec::new();
    if marks.without_sender > 0 {
        let receives = counted(marks.without_sender, "receive");
        remarks.push(format!("No arrow leads to {receives} whose send is outside the export."));
    }
    if size > VIEWER_BYTES {
        remarks.push(format!(
            "At {}, this may be too large for the viewer. --from, --to and --ranks export a part.",
            bytes(size)
        ));
    }
    Ok(Written { empty, remarks })
}

struct Marks {
    /// Small numbers, which are easier to compare by eye than the ids.
    communicators: FxHashMap<CommId, u64>,
    without_sender: u64,
}

impl Marks {
    /// Flows join instants and not the calls' slices: the viewer drops a flow into a slice that
    /// began before the send, which is just what a waiting receive does.
    fn encode(&mut self, mark: Mark, link: Option<Link>, fields: &mut Fields) {
        let (name, flow) = match mark {
            Mark::Send { .. } => (Instant::Send, Some(event::FLOW_IDS)),
            Mark::Receive { .. } => {
                self.without_sender += u64::from(link.is_none());
                (Instant::Receive, Some(event::TERMINATING_FLOW_IDS))
            }
            Mark::Probe(_) => (Instant::Probe, None),
            Mark::Posted(_) => (Instant::Posted, None),
            Mark::Sent(_) => (Instant::Sent, None),
            Mark::Cancelled(_) => (Instant::Cancelled, None),
            Mark::Source(_) => return,
            Mark::Join(_) => (Instant::Join, None),
            Mark::Complete(_) => (Instant::Complete, None),
        };
        fields.number(event::TYPE, event::INSTANT).number(event::NAME_IID, name.iid());
        if let (Some(flow), Some(link)) = (flow, link) {
            fields.fixed64(flow, link.id.wrapping_add(1));
        }
        self.arguments(mark, |key, value| {
            if let Some(value) = value {
                annotate(fields, key, annotation::UINT, value);
            }
        });
    }

    fn arguments(&self, mark: Mark, mut put: impl FnMut(Key, Option<u64>)) {
        let number = |comm| self.communicators.get(&comm).copied();
        let mut message = |envelope: Envelope, bytes, request: Option<RequestId>| {
            put(Key::Peer, Some(envelope.peer.into()));
            put(Key::Tag, Some(envelope.tag.into()));
            put(Key::Communicator, number(envelope.comm));
            put(Key::Bytes, bytes);
            put(Key::Request, request.map(|request| request.0));
        };
        match mark {
            Mark::Send { envelope, bytes, request }
            | Mark::Receive { envelope, bytes, request, .. } => {
                message(envelope, Some(bytes), request);
            }
            Mark::Probe(envelope) => message(envelope, None, None),
            Mark::Posted(request) | Mark::Sent(request) | Mark::Cancelled(request) => {
                put(Key::Request, Some(request.0));
            }
            Mark::Source(_) => {}
            Mark::Join(collective) | Mark::Complete(collective) => {
                put(Key::Communicator, number(collective.comm));
                put(Key::Number, Some(collective.number));
                put(Key::Root, collective.root.map(u64::from));
                put(Key::Sent, Some(collective.sent));
                put(Key::Received, Some(collective.received));
            }
        }
    }
}
