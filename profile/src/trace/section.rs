//! A trace file: a preamble, and sections that are only ever appended. Whatever part of it reaches
//! the disk can be read. States and threads are named in the same process's profile.

use std::io::{self, BufRead, IoSlice, Read, Write};

use super::{CommId, Communicator, Decoder, Encoded, version_1};
use crate::Process;
use crate::file::tagged::{Shape, Tagged, fields, plain};
use crate::file::wire::{Input, Wire};
use crate::file::{MAX_RANKS, ReadError, frame_section, preamble, read_preamble, read_section};

pub(crate) const MAGIC: [u8; 8] = *b"TSTRACE\n";
/// The longest section of a trace. Only the members of a vast communicator come near it.
pub const MAX_SECTION: usize = 1 << 26;

// A section begins with its kind. Those of kinds that a later release adds are skipped.
const EVENTS: u64 = 3;
const COMMUNICATOR: u64 = 4;
const OFFSET: u64 = 5;
const WORLD: u64 = 6;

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

/// Some of one thread's events.
#[derive(Clone, Debug)]
pub struct Batch {
    /// The thread's number.
    pub thread: u32,
    /// When they were written. The thread's calls that are still open were open until then.
    pub written: Anchor,
    /// The events.
    pub events: Decoder,
}

/// A part of a trace.
#[derive(Clone, Debug)]
pub enum Section {
    /// Events.
    Events(Batch),
    /// A communicator, before the first mark that names it.
    Communicator(Communicator),
    /// A clock's offset.
    Offset(ClockOffset),
}

/// What stands before the events in their section.
#[derive(Default)]
struct EventsHead {
    thread: u32,
    written: Anchor,
    /// The tick from which the first event counts.
    base: u64,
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
        sink.write_all(&preamble(MAGIC))?;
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

/// Reads a trace from its start.
pub struct TraceReader<R> {
    source: R,
    position: u64,
}

impl<R: BufRead> TraceReader<R> {
    /// Checks the preamble.
    pub fn new(mut source: R) -> Result<Self, ReadError> {
        read_preamble(&mut source, MAGIC, "trace")?;
        Ok(Self { source, position: 12 })
    }

    /// The next section and where it begins, or `None` at the end.
    pub fn read(&mut self) -> Result<Option<(u64, Section)>, ReadError> {
        while !self.source.fill_buf()?.is_empty() {
            let (start, mut counted) = (self.position, (&mut self.source).take(u64::MAX));
            let section = Section::read(&mut counted)?;
            self.position += u64::MAX - counted.limit();
            if let Some(section) = section {
                return Ok(Some((start, section)));
            }
        }
        Ok(None)
    }
}

fn world(input: &mut Input<'_>) -> Result<Communicator, ReadError> {
    let (id, size): (CommId, u32) = Tagged::read(input)?;
    if size > MAX_RANKS {
        return Err(ReadError::TooMany {
            what: "ranks",
            claimed: size.into(),
            limit: MAX_RANKS as usize,
        });
    }
    Ok(Communicator { id, members: (0..size).collect(), first_group: size })
}

impl Section {
    /// Reads the section that `source` is at. `None` if it is of a kind that a later release has added.
    pub fn read(source: &mut impl Read) -> Result<Option<Self>, ReadError> {
        // Room for a usual batch, so that reading it takes one call.
        let mut bytes = Vec::with_capacity(72 << 10);
        read_section(source, MAX_SECTION, &mut bytes)?;
        let mut input = Input(&bytes);
        let head = match input.get()? {
            EVENTS => EventsHead::read(&mut input)?,
            version_1::EVENTS => return Ok(Some(Self::Events(version_1::events(&mut input)?))),
            COMMUNICATOR => return Self::communicator(input, Tagged::read),
            version_1::COMMUNICATOR => return Self::communicator(input, version_1::communicator),
            WORLD => return Self::communicator(input, world),
            OFFSET => return Ok(Some(Self::Offset(Tagged::read(&mut input)?))),
            version_1::OFFSET => return Ok(Some(Self::Offset(version_1::offset(&mut input)?))),
            _ => return Ok(None),
        };
        let at = bytes.len() - input.0.len();
        bytes.shrink_to_fit();
        let events = Decoder { bytes, at, ticks: head.base };
        Ok(Some(Self::Events(Batch { thread: head.thread, written: head.written, events })))
    }

    fn communicator(
        input: Input<'_>,
        read: fn(&mut Input<'_>) -> Result<Communicator, ReadError>,
    ) -> Result<Option<Self>, ReadError> {
        let communicator = Input::exactly(input.0, read)?;
        if communicator.first_group as usize > communicator.members.len() {
            return Err(ReadError::Invalid("a communicator's group is larger than it is"));
        }
        Ok(Some(Self::Communicator(communicator)))
    }
}
