//! A trace file: a preamble, and sections that are only ever appended. Whatever part of it reaches
//! the disk can be read. States and threads are named in the same process's profile.

use std::io::{self, BufRead, Read, Write};

use super::{Communicator, Decoder, Events};
use crate::Process;
use crate::file::wire::{Input, Wire, record};
use crate::file::{ReadError, preamble, read_preamble, read_section, write_section};

const MAGIC: [u8; 8] = *b"TSTRACE\n";
/// The longest section of a trace. Only the members of a vast communicator come near it.
pub const MAX_SECTION: usize = 1 << 26;

const EVENTS: u8 = 0;
const COMMUNICATOR: u8 = 1;
const OFFSET: u8 = 2;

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

record!(Anchor { ticks, os_ns });
record!(Communicator { id, first_group, members });

/// Appends sections, each in one write.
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

    fn append(&mut self, kind: u8, fill: impl FnOnce(&mut Vec<u8>)) -> io::Result<()> {
        self.section.clear();
        write_section(&mut self.section, |out| {
            kind.put(out);
            fill(out);
        });
        self.sink.write_all(&self.section)
    }

    /// Appends a thread's events.
    pub fn events(&mut self, thread: u32, written: Anchor, events: &Events) -> io::Result<()> {
        self.append(EVENTS, |out| {
            ((thread, written), events.base).put(out);
            out.extend_from_slice(&events.bytes);
        })
    }

    /// Appends a communicator.
    pub fn communicator(&mut self, communicator: &Communicator) -> io::Result<()> {
        self.append(COMMUNICATOR, |out| communicator.put(out))
    }

    /// Appends a clock's offset.
    pub fn offset(&mut self, offset: ClockOffset) -> io::Result<()> {
        self.append(OFFSET, |out| {
            ((offset.at, offset.offset_ns), u8::from(offset.measured)).put(out)
        })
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
        if self.source.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut counted = (&mut self.source).take(u64::MAX);
        let section = Section::read(&mut counted)?;
        let length = u64::MAX - counted.limit();
        self.position += length;
        Ok(Some((self.position - length, section)))
    }
}

impl Section {
    /// Reads the section that `source` is at.
    pub fn read(source: &mut impl Read) -> Result<Self, ReadError> {
        // Room for a usual batch, so that reading it takes one call.
        let mut bytes = Vec::with_capacity(72 << 10);
        read_section(source, MAX_SECTION, &mut bytes)?;
        let mut input = Input(&bytes);
        match input.get()? {
            EVENTS => {
                let (thread, written, ticks) = (input.get()?, input.get()?, input.get()?);
                let at = bytes.len() - input.0.len();
                bytes.shrink_to_fit();
                Ok(Section::Events(Batch { thread, written, events: Decoder { bytes, at, ticks } }))
            }
            COMMUNICATOR => match Input::whole::<Communicator>(input.0)? {
                communicator if communicator.first_group as usize <= communicator.members.len() => {
                    Ok(Section::Communicator(communicator))
                }
                _ => Err(ReadError::Invalid("a communicator's group is larger than it is")),
            },
            OFFSET => Ok(Section::Offset(ClockOffset {
                at: input.get()?,
                offset_ns: input.get()?,
                measured: input.get::<u8>()? != 0,
            })),
            _ => Err(ReadError::Invalid("a section is of an unknown kind")),
        }
    }
}
