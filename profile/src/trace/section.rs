//! A trace file: a preamble, and sections that are only ever appended. Whatever part of it reaches
//! the disk can be read. States and threads are named in the same process's profile.

use std::io::{self, IoSlice, Write};

use super::{CommId, Communicator, Encoded};
use crate::Process;
use crate::file::tagged::{Tagged, fields, plain};
use crate::file::wire::Wire;
use crate::file::{TRACE_MAGIC, frame_section, preamble};

/// The longest section of a trace. Only the members of a vast communicator come near it.
pub const MAX_SECTION: usize = 1 << 26;

// A section begins with its kind. Those of kinds that a later release adds are skipped.
pub(super) const EVENTS: u64 = 3;
pub(super) const COMMUNICATOR: u64 = 4;
pub(super) const OFFSET: u64 = 5;
pub(super) const WORLD: u64 = 6;

/// The name of the trace of `process`. It leaves out the rank, which may be learnt later.
#[must_use]
pub fn file_name(process: &Process) -> String {
    format!("trace-{}-{}.tst", process.started_unix_ns, process.pid)
}

/// One moment, in ticks and by the OS's monotonic clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Anchor {
    /// In ticks.
    pub ticks: u64,
    /// By the OS.
    pub os_ns: u64,
}

/// How the OS's monotonic clock stood to the job's common time, which counts from 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ClockOffset {
    /// When.
    pub at: Anchor,
    /// What to add, wrapping.
    pub offset_ns: u64,
    /// Whether it was measured against rank 0, and not taken from the wall clock.
    pub measured: bool,
}

/// What stands before the events in their section.
#[derive(Default)]
pub(super) struct EventsHead {
    pub(super) thread: u32,
    pub(super) written: Anchor,
    /// The tick from which the first event counts.
    pub(super) base: u64,
}

fields!(EventsHead { 1 thread, 2 written, 3 base });
fields!(Anchor { 1 ticks, 2 os_ns });
fields!(Communicator { 1 id, 2 first_group, 3 members });
fields!(ClockOffset { 1 at, 2 offset_ns, 3 measured });
plain!(Number: CommId);

/// Appends sections, each in one vectored write.
#[derive(Debug)]
pub struct TraceWriter<W> {
    /// Where they go.
    pub sink: W,
    section: Vec<u8>,
}

impl<W: Write> TraceWriter<W> {
    /// Begins a trace.
    pub fn new(mut sink: W) -> io::Result<Self> {
        sink.write_all(&preamble(TRACE_MAGIC))?;
        Ok(Self { sink, section: Vec::new() })
    }

    fn append(&mut self, kind: u64, record: &impl Tagged, rest: &[u8]) -> io::Result<()> {
        self.section.clear();
        kind.put(&mut self.section);
        record.write(&mut self.section);
        let frame = frame_section(&[&self.section, rest]);
        let mut parts = &mut [&frame, &self.section[..], rest].map(IoSlice::new)[..];
        while !parts.is_empty() {
            match self.sink.write_vectored(parts)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                written => IoSlice::advance_slices(&mut parts, written),
            }
        }
        Ok(())
    }

    /// Appends a thread's events.
    pub fn events(&mut self, thread: u32, written: Anchor, events: Encoded<'_>) -> io::Result<()> {
        self.append(EVENTS, &EventsHead { thread, written, base: events.base }, events.bytes)
    }

    /// Appends a communicator.
    pub fn communicator(&mut self, communicator: &Communicator) -> io::Result<()> {
        self.append(COMMUNICATOR, communicator, &[])
    }

    /// Appends a communicator that has all `size` ranks of the job, in their order.
    pub fn world(&mut self, id: CommId, size: u32) -> io::Result<()> {
        self.append(WORLD, &(id, size), &[])
    }

    /// Appends a clock's offset.
    pub fn offset(&mut self, offset: ClockOffset) -> io::Result<()> {
        self.append(OFFSET, &offset, &[])
    }
}
