//! Reading the traces that any release has stored.

use std::io::{BufRead, Read};

use super::section::{COMMUNICATOR, EVENTS, EventsHead, OFFSET, WORLD};
use super::{Anchor, ClockOffset, CommId, Communicator, Decoder, MAX_SECTION, version_1};
use crate::file::wire::Input;
use crate::file::{MAX_RANKS, ReadError, TRACE_MAGIC, Tagged, read_preamble, read_section};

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

/// Reads a trace from its start.
pub struct TraceReader<R> {
    source: R,
    position: u64,
}

impl<R: BufRead> TraceReader<R> {
    /// Checks the preamble.
    pub fn new(mut source: R) -> Result<Self, ReadError> {
        read_preamble(&mut source, TRACE_MAGIC, "trace")?;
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
