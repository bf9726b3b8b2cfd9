//! The global definitions: the clock, hosts, ranks, threads, regions and communicators.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use timed_state_profile::{MPI_GROUP, Role, StateInfo};

use super::comms::Comms;
use super::events::Tally;
use super::wire::{Bytes, CHUNK_HEADER, END_OF_FILE, MIN_CHUNK, UNDEFINED};
use crate::timeline::{Timeline, Track};

const CLOCK_PROPERTIES: u8 = 5;
const STRING: u8 = 10;
const ATTRIBUTE: u8 = 11;
const SYSTEM_TREE_NODE: u8 = 12;
const LOCATION_GROUP: u8 = 13;
const LOCATION: u8 = 14;
const REGION: u8 = 15;
const GROUP: u8 = 18;
const COMM: u8 = 22;

pub(super) const CUT_ATTRIBUTE: u32 = 0;
pub(super) const TYPE_UINT8: u8 = 1;
const PROCESS: u8 = 1;
const CPU_THREAD: u8 = 1;
const PARADIGM_USER: u8 = 1;
const PARADIGM_MPI: u8 = 4;
const NO_FLAGS: u32 = 0;

/// A kind of group: its number in OTF2 1.0, and its number since.
struct GroupKind(u8, u8);
const REGIONS: GroupKind = GroupKind(0, 2);
const COMM_LOCATIONS: GroupKind = GroupKind(6, 4);
const COMM_GROUP: GroupKind = GroupKind(4, 5);

/// Each track's id: its rank, and for all but a rank's first the thread's number in the high half.
pub(super) fn location_ids(tracks: &[Track]) -> impl Iterator<Item = u64> {
    tracks.chunk_by(|a, b| a.rank == b.rank).flat_map(|threads| {
        let further = threads[1..].iter().map(|track| u64::from(track.thread) << 32);
        [0].into_iter().chain(further).map(|high| high | u64::from(threads[0].rank))
    })
}

#[derive(Default)]
pub(super) struct Definitions {
    records: Vec<Bytes>,
    strings: HashMap<String, u32>,
    groups: u32,
}

impl Definitions {
    pub(super) fn new(timeline: &Timeline, comms: &Comms, tally: &Tally) -> Self {
        let mut all = Self::default();
        let (first_ns, last_ns) = tally.span_ns.unwrap_or_default();
        all.add(CLOCK_PROPERTIES, |out| {
            out.v64(1_000_000_000).v64(first_ns).v64(last_ns - first_ns);
            out.v64(timeline.started_unix_ns.saturating_add(first_ns));
        });
        all.string("");
        let name = all.string("cut");
        let meaning = all.string("The call went on: the trace or the window ends here");
        all.add(ATTRIBUTE, |out| {
            _ = out.v32(CUT_ATTRIBUTE).v32(name).byte(TYPE_UINT8).v32(meaning)
        });
        all.locations(timeline, &tally.events);
        all.regions(timeline.states.as_slice());
        all.communicators(&timeline.tracks, comms);
        all
    }

    fn add(&mut self, kind: u8, fill: impl FnOnce(&mut Bytes)) {
        let mut record = Bytes::default();
        record.record(kind, fill);
        self.records.push(record);
    }

    fn string(&mut self, text: &str) -> u32 {
        if let Some(&id) = self.strings.get(text) {
            return id;
        }
        let id = self.strings.len() as u32;
        self.strings.insert(text.to_owned(), id);
        self.add(STRING, |out| _ = out.v32(id).text(text));
        id
    }

    fn group(&mut self, name: &str, kind: GroupKind, paradigm: u8, members: &[u32]) {
        let (id, name) = (self.groups, self.string(name));
        self.groups += 1;
        self.add(GROUP, |out| {
            out.v32(id).v32(name).byte(kind.0).v32(members.len() as u32);
            for &member in members {
                out.v64(member.into());
            }
            out.byte(kind.1).byte(paradigm).v32(NO_FLAGS);
        });
    }

    fn tree_node(&mut self, id: u32, name: &str, class: &str, parent: u32) {
        let (name, class) = (self.string(name), self.string(class));
        self.add(SYSTEM_TREE_NODE, |out| _ = out.v32(id).v32(name).v32(class).v32(parent));
    }

    fn locations(&mut self, timeline: &Timeline, events: &[u64]) {
        self.tree_node(0, &timeline.program, "machine", UNDEFINED);
        let mut hosts = HashMap::new();
        let mut locations = location_ids(&timeline.tracks).zip(events);
        for (group, threads) in (0..).zip(timeline.tracks.chunk_by(|a, b| a.rank == b.rank)) {
            let Track { rank, host, .. } = &threads[0];
            let next = hosts.len() as u32 + 1;
            let node = *hosts.entry(host).or_insert_with(|| {
                self.tree_node(next, host, "node", 0);
                next
            });
            let name = self.string(&format!("rank {rank}"));
            self.add(LOCATION_GROUP, |out| {
                out.v32(group).v32(name).byte(PROCESS).v32(node).v32(UNDEFINED);
            });
            for (thread, (id, &events)) in threads.iter().zip(&mut locations) {
                let name = self.string(&thread.name);
                self.add(LOCATION, |out| {
                    out.v64(id).v32(name).byte(CPU_THREAD).v64(events).v32(group);
                });
            }
        }
    }

    fn regions(&mut self, states: &[StateInfo]) {
        let mut groups = BTreeMap::<&str, Vec<u32>>::new();
        for state in states {
            groups.entry(&state.group).or_default().push(state.id);
            let name = self.string(&state.name);
            let canonical = self.string(&format!("{}/{}", state.group, state.name));
            // A region has no colour of its own.
            let description = format!("{} [{}]", state.description, state.color);
            let description = self.string(description.trim_start());
            let file = if state.file.is_empty() { UNDEFINED } else { self.string(&state.file) };
            let paradigm = paradigm(&state.group);
            let role = role(state.role);
            self.add(REGION, |out| {
                out.v32(state.id)
                    .v32(name)
                    .v32(description)
                    .byte(legacy_type(paradigm, state.role));
                out.v32(file).v32(state.line).v32(state.end_line);
                out.v32(canonical).byte(role).byte(paradigm).v32(NO_FLAGS);
            });
        }
        for (name, members) in groups {
            self.group(name, REGIONS, paradigm(name), &members);
        }
    }

    fn communicators(&mut self, tracks: &[Track], comms: &Comms) {
        // A rank's first thread stands for it, and that location's id is the rank.
        let mut ranks: Vec<u32> = tracks.iter().map(|track| track.rank).collect();
        ranks.dedup();
        self.group("", COMM_LOCATIONS, PARADIGM_MPI, &ranks);
        let first_group = self.groups;
        for group in &comms.groups {
            self.group("", COMM_GROUP, PARADIGM_MPI, &group.members);
        }
        for (id, comm) in (0..).zip(&comms.list) {
            let (name, group) = (self.string(&comm.name), first_group + comm.group as u32);
            self.add(COMM, |out| _ = out.v32(id).v32(name).v32(group).v32(UNDEFINED).v32(NO_FLAGS));
        }
    }

    pub(super) fn count(&self) -> u64 {
        self.records.len() as u64
    }

    /// The size of a chunk that holds the longest record, since none may span two.
    pub(super) fn chunk_size(&self) -> usize {
        let longest = self.records.iter().map(|record| record.0.len()).max().unwrap_or(0);
        (CHUNK_HEADER + longest + END_OF_FILE.len() + 1).next_power_of_two().max(MIN_CHUNK)
    }

    pub(super) fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let (size, mut chunk) = (self.chunk_size(), Bytes::default());
        chunk.chunk_header(0);
        for record in &self.records {
            if chunk.0.len() + record.0.len() + END_OF_FILE.len() >= size {
                chunk.0.resize(size, 0);
                out.write_all(&chunk.0)?;
                chunk.0.truncate(CHUNK_HEADER);
            }
            chunk.raw(&record.0);
        }
        out.write_all(&chunk.raw(&END_OF_FILE).0)
    }
}

fn paradigm(group: &str) -> u8 {
    if group == MPI_GROUP { PARADIGM_MPI } else { PARADIGM_USER }
}

/// An `OTF2_RegionRole`. It has none for locks in general, so they count as code.
fn role(role: Role) -> u8 {
    match role {
        Role::Function => 1,
        Role::Barrier => 15,
        Role::OneToAll => 23,
        Role::AllToOne => 24,
        Role::AllToAll => 25,
        Role::Collective => 26,
        Role::FileIo => 27,
        Role::PointToPoint => 28,
        Role::Rma => 29,
        Role::Allocate => 35,
        Role::Deallocate => 36,
        Role::Reallocate => 37,
        _ => 4,
    }
}

/// What OTF2 1.0 had in place of a role and a paradigm.
fn legacy_type(paradigm: u8, role: Role) -> u8 {
    match (paradigm, role) {
        (PARADIGM_USER, Role::Function) => 3,
        (PARADIGM_MPI, Role::Barrier) => 22,
        (PARADIGM_MPI, Role::OneToAll) => 23,
        (PARADIGM_MPI, Role::AllToOne) => 24,
        (PARADIGM_MPI, Role::AllToAll) => 25,
        (PARADIGM_MPI, Role::Collective) => 26,
        _ => 0,
    }
}
