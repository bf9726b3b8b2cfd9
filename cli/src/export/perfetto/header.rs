//! What comes before the events: the tracks, and the strings that events refer to by number.

use std::collections::HashMap;

use timed_state_profile::StateInfo;

use super::schema::{annotation, entry, event, interned, packet, process, thread, trace, track};
use super::wire::Fields;
use crate::timeline::Timeline;

/// All packets form one sequence, so that all tracks share the interned strings.
pub(super) const SEQUENCE: u64 = 1;

/// Declares an enum whose variants are interned, from 1, under these words.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub(super) enum $name { $($variant,)* }

        impl $name {
            const WORDS: &[&str] = &[$($word,)*];

            pub(super) fn iid(self) -> u64 {
                self as u64 + 1
            }
        }
    };
}

words! {
    /// The name of an instant event.
    Instant {
        Send "send",
        Receive "receive",
        Probe "probe",
        Posted "receive posted",
        Sent "send completed",
        Cancelled "cancelled",
        Join "collective joined",
        Complete "collective completed",
    }
}

words! {
    /// The name of an event's argument.
    Key {
        Role "role",
        Color "color",
        Cut "cut",
        Peer "peer",
        Tag "tag",
        Bytes "bytes",
        Communicator "communicator",
        Request "request",
        Number "number",
        Root "root",
        Sent "sent",
        Received "received",
    }
}

#[inline]
pub(super) fn annotate(fields: &mut Fields, key: Key, kind: u64, value: u64) {
    fields.message(event::ANNOTATIONS, |fields| {
        fields.number(annotation::NAME_IID, key.iid()).number(kind, value);
    });
}

pub(super) fn track_uuid(track: usize) -> u64 {
    track as u64 + 1
}

pub(super) fn describe(out: &mut Fields, uuid: u64, fill: impl FnOnce(&mut Fields)) {
    out.message(trace::PACKET, |fields| {
        fields.number(packet::SEQUENCE_ID, SEQUENCE);
        fields.message(packet::TRACK_DESCRIPTOR, |fields| fill(fields.number(track::UUID, uuid)));
    });
}

pub(super) fn describe_tracks(timeline: &Timeline, out: &mut Fields) {
    fn describe_as(out: &mut Fields, uuid: u64, kind: u64, fill: impl FnOnce(&mut Fields)) {
        describe(out, uuid, |fields| _ = fields.message(kind, fill));
    }
    let tracks = &timeline.tracks;
    let last_pid = tracks.last().map_or(0, |last| u64::from(last.rank) + 1);
    for (index, info) in tracks.iter().enumerate() {
        // Perfetto takes its ids for Linux's: 0 is the idle task, a process's first thread has the
        // process's id, and no two threads share one.
        let pid = u64::from(info.rank) + 1;
        let is_first = index == 0 || tracks[index - 1].rank != info.rank;
        let tid = if is_first { pid } else { last_pid + index as u64 };
        if is_first {
            describe_as(out, track_uuid(tracks.len() + index), track::PROCESS, |fields| {
                fields.number(process::PID, pid).text(process::COMMAND_LINE, &timeline.program);
                fields.text(process::NAME, &format!("rank {}", info.rank));
                fields.text(process::LABELS, &info.host);
            });
        }
        describe_as(out, track_uuid(index), track::THREAD, |fields| {
            fields.number(thread::PID, pid).number(thread::TID, tid).text(thread::NAME, &info.name);
        });
    }
}

#[derive(Default)]
struct Tables {
    encoded: Fields,
    iids: HashMap<u64, HashMap<String, u64>>,
}

impl Tables {
    fn intern(&mut self, table: u64, text: &str) -> u64 {
        let iids = self.iids.entry(table).or_default();
        let next = iids.len() as u64 + 1;
        *iids.entry(text.to_owned()).or_insert_with(|| {
            self.encoded.message(table, |fields| {
                fields.number(entry::IID, next).text(entry::TEXT, text);
            });
            next
        })
    }

    fn beginning_of(&mut self, state: &StateInfo) -> Fields {
        let mut fields = Fields::default();
        fields.number(event::TYPE, event::BEGIN);
        fields.number(event::NAME_IID, self.intern(interned::EVENT_NAMES, &state.name));
        fields.number(event::CATEGORY_IIDS, self.intern(interned::CATEGORIES, &state.group));
        for (key, text) in [(Key::Role, state.role.name()), (Key::Color, &state.color.to_string())]
        {
            let iid = self.intern(interned::ANNOTATION_STRINGS, text);
            annotate(&mut fields, key, annotation::STRING_IID, iid);
        }
        if !state.file.is_empty() {
            let iid = u64::from(state.id) + 1;
            self.encoded.message(interned::SOURCE_LOCATIONS, |fields| {
                fields.number(entry::IID, iid).text(entry::TEXT, &state.file);
                fields.text(entry::FUNCTION, &state.name).number(entry::LINE, state.line);
            });
            fields.number(event::SOURCE_LOCATION_IID, iid);
        }
        fields
    }
}

/// Writes the sequence's first packet, and returns for each state the fields that begin its slices.
pub(super) fn intern_strings(states: &[StateInfo], out: &mut Fields) -> Vec<Fields> {
    let mut tables = Tables::default();
    for (table, words) in
        [(interned::EVENT_NAMES, Instant::WORDS), (interned::ANNOTATION_NAMES, Key::WORDS)]
    {
        for word in words {
            tables.intern(table, word);
        }
    }
    let beginnings = states.iter().map(|state| tables.beginning_of(state)).collect();
    out.message(trace::PACKET, |fields| {
        fields.number(packet::SEQUENCE_ID, SEQUENCE);
        fields.number(packet::SEQUENCE_FLAGS, packet::STATE_CLEARED);
        fields.message(packet::INTERNED_DATA, |fields| fields.0.extend(&tables.encoded.0));
    });
    beginnings
}
