//! Profiles on disk. `docs/reference/formats.md` describes the layout.

mod code;
mod name;
#[cfg(feature = "readers")]
mod reader;
mod records;
mod series;
pub(crate) mod tagged;
mod validate;
#[cfg(feature = "readers")]
mod version_1;
pub mod wire;

use std::fmt;
use std::io::{self, Read};
use std::sync::Arc;

pub use self::name::{EXTENSION, FileName, folder_of, is_folder_of_ranks};
#[cfg(feature = "readers")]
pub use self::reader::Reader;
use self::tagged::read_whole;
pub use self::tagged::{Shape, Tagged};
#[cfg(feature = "readers")]
pub(crate) use self::validate::MAX_RANKS;
use self::wire::{Input, Wire};
use crate::{Ending, Process, Profile, StateInfo, Summary, Thread};

const MAGIC: [u8; 8] = *b"TSPROF\r\n";
pub(crate) const TRACE_MAGIC: [u8; 8] = *b"TSTRACE\n";
/// The version that this release writes, and the latest that it reads.
pub const VERSION: u32 = 2;
/// The longest section of any file.
pub const MAX_SECTION: usize = 1 << 30;

// A profile's sections begin with their kind. Those of other kinds, which a later release may put
// between the header and the measurements, are skipped.
const HEADER: u32 = 0;
const STATES: u32 = 1;
const MEASUREMENTS: u32 = 2;

/// Why a file cannot be read.
#[derive(Debug)]
pub enum ReadError {
    /// The system would not give its bytes.
    Io(io::Error),
    /// It does not begin as this kind of file does.
    Foreign(&'static str),
    /// It has this version, which a later release wrote.
    Newer(u32),
    /// It is a summary from a rank whose release writes this other version.
    OtherRelease(u32),
    /// It ends before it should.
    Cut,
    /// A checksum does not match.
    Checksum,
    /// It claims more of something than the limit.
    TooMany {
        /// Of what.
        what: &'static str,
        /// How many.
        claimed: u64,
        /// The most that there can be.
        limit: usize,
    },
    /// Its content makes no sense, in this way.
    Invalid(&'static str),
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => write!(f, "cannot be read: {error}"),
            Self::Foreign(kind) => {
                write!(f, "is not a timed-state {kind}: it does not begin with the magic number")
            }
            Self::Newer(version) => write!(
                f,
                "has format version {version}, newer than the {VERSION} that this release reads; upgrade timed-state"
            ),
            Self::OtherRelease(version) => write!(
                f,
                "is from another release of timed-state, with format version {version} where this one has {VERSION}; build all ranks with one release, or set TIMED_STATE_DIR and let the newer `timed-state report` merge their files"
            ),
            Self::Cut => write!(f, "is cut short"),
            Self::Checksum => write!(f, "is damaged: its checksum does not match"),
            Self::TooMany { what, claimed, limit } => {
                write!(f, "is damaged: it claims {claimed} {what}, and the limit is {limit}")
            }
            Self::Invalid(what) => write!(f, "is damaged: {what}"),
        }
    }
}

impl std::error::Error for ReadError {}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof { Self::Cut } else { Self::Io(error) }
    }
}

/// The first section of a profile, which is enough to sort files into runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// Which process.
    pub process: Process,
    /// Whether it had finished.
    pub ending: Ending,
    /// When the profile was taken.
    pub taken_unix_ns: u64,
}

/// Whether a file that begins with `start` is a profile or a trace.
#[must_use]
pub fn is_ours(start: &[u8]) -> bool {
    start.starts_with(&MAGIC) || start.starts_with(&TRACE_MAGIC)
}

/// A file's first twelve bytes.
#[must_use]
pub fn preamble(magic: [u8; 8]) -> Vec<u8> {
    [&magic[..], &VERSION.to_le_bytes()].concat()
}

/// Checks a file's first twelve bytes, and returns its version.
pub(crate) fn read_preamble(
    source: &mut impl Read,
    magic: [u8; 8],
    kind: &'static str,
) -> Result<u32, ReadError> {
    let mut found = Vec::new();
    source.take(8).read_to_end(&mut found)?;
    if !magic.starts_with(&found) {
        return Err(ReadError::Foreign(kind));
    }
    match read_u32(source)? {
        0 => Err(ReadError::Invalid("its format version is 0")),
        version @ ..=VERSION => Ok(version),
        newer => Err(ReadError::Newer(newer)),
    }
}

fn read_u32(source: &mut impl Read) -> Result<u32, ReadError> {
    let mut bytes = [0; 4];
    source.read_exact(&mut bytes)?;
    Ok(u32::from_le_bytes(bytes))
}

/// Appends a section: its length, its CRC-32, and what `fill` writes.
pub fn write_section(out: &mut Vec<u8>, fill: impl FnOnce(&mut Vec<u8>)) {
    let at = out.len();
    out.extend([0; 8]);
    fill(out);
    let (frame, content) = out[at..].split_at_mut(8);
    frame.copy_from_slice(&frame_section(&[content]));
}

/// What stands before a section whose content is `parts`.
pub(crate) fn frame_section(parts: &[&[u8]]) -> [u8; 8] {
    let mut checksum = crc32fast::Hasher::new();
    parts.iter().for_each(|part| checksum.update(part));
    let length =
        u32::try_from(parts.iter().map(|part| part.len()).sum::<usize>()).unwrap_or(u32::MAX);
    (u64::from(length) | (u64::from(checksum.finalize()) << 32)).to_le_bytes()
}

/// Reads a section's content into `content`, which grows only as far as there are bytes to fill it.
pub fn read_section(
    source: &mut impl Read,
    limit: usize,
    content: &mut Vec<u8>,
) -> Result<(), ReadError> {
    let (length, checksum) = (read_u32(source)?, read_u32(source)?);
    if length as usize > limit {
        return Err(ReadError::TooMany {
            what: "bytes in a section",
            claimed: length.into(),
            limit,
        });
    }
    content.clear();
    if source.take(length.into()).read_to_end(content)? < length as usize {
        return Err(ReadError::Cut);
    }
    if crc32fast::hash(content) == checksum { Ok(()) } else { Err(ReadError::Checksum) }
}

/// The bytes of a profile's file.
#[must_use]
pub fn encode(profile: &Profile) -> Vec<u8> {
    let mut encoder = Encoder::default();
    profile.threads.iter().for_each(|thread| encoder.add(thread));
    encoder.finish(profile)
}

/// Encodes a profile thread by thread, so that only one thread's call paths need be in memory at a time.
#[derive(Default)]
pub struct Encoder {
    threads: Vec<u8>,
    count: u64,
}

impl Encoder {
    /// Adds the next thread.
    pub fn add(&mut self, thread: &Thread) {
        thread.write(&mut self.threads);
        self.count += 1;
    }

    /// The bytes of the file of `profile`, with the threads that were added in place of its own.
    #[must_use]
    pub fn finish(self, profile: &Profile) -> Vec<u8> {
        let mut out = preamble(MAGIC);
        let header = Header {
            process: profile.process.clone(),
            ending: profile.ending,
            taken_unix_ns: profile.taken_unix_ns,
        };
        write_record(&mut out, HEADER, &header);
        write_record(&mut out, STATES, &*profile.states);
        write_section(&mut out, |out| {
            MEASUREMENTS.put(out);
            Shape::List.put_with(records::THREADS, out);
            Shape::Record.put_with(self.count, out);
            out.reserve(self.threads.len() + (1 << 16));
            out.extend(self.threads);
            profile.write(out);
        });
        out
    }
}

fn write_record(out: &mut Vec<u8>, kind: u32, value: &impl Tagged) {
    write_section(out, |out| {
        kind.put(out);
        value.write(out);
    });
}

/// Reads what this release's [`encode`] wrote in this process. Unlike a `Reader`, it knows no earlier version.
pub fn decode(mut bytes: &[u8]) -> Result<Profile, ReadError> {
    fn next<T: Tagged>(bytes: &mut &[u8], kind: u32) -> Result<T, ReadError> {
        let mut section = Vec::new();
        find_section(bytes, kind, &mut section)?;
        read_record(&section)
    }
    read_own_preamble(&mut bytes, "profile")?;
    let header: Header = next(&mut bytes, HEADER)?;
    validate::process(&header.process)?;
    let states = numbered(next(&mut bytes, STATES)?);
    assemble(header, states, next(&mut bytes, MEASUREMENTS)?)
}

/// Checks the first twelve bytes of what is passed on, and never stored.
fn read_own_preamble(bytes: &mut &[u8], kind: &'static str) -> Result<(), ReadError> {
    match read_preamble(bytes, MAGIC, kind) {
        Ok(VERSION) => Ok(()),
        Ok(other) | Err(ReadError::Newer(other)) => Err(ReadError::OtherRelease(other)),
        Err(error) => Err(error),
    }
}

/// Reads on to the section of `kind`.
fn find_section(source: &mut impl Read, kind: u32, section: &mut Vec<u8>) -> Result<(), ReadError> {
    loop {
        read_section(source, MAX_SECTION, section)?;
        if Input(section).get::<u32>()? == kind {
            return Ok(());
        }
    }
}

fn read_record<T: Tagged>(section: &[u8]) -> Result<T, ReadError> {
    Input::exactly(section, |input| input.get::<u32>().and_then(|_kind| T::read(input)))
}

/// A file gives a state's id by its place in the list.
fn numbered(mut states: Vec<StateInfo>) -> Arc<Vec<StateInfo>> {
    (0..).zip(&mut states).for_each(|(id, state)| state.id = id);
    Arc::new(states)
}

/// Puts a profile together from its three sections, and checks it.
fn assemble(
    header: Header,
    states: Arc<Vec<StateInfo>>,
    measurements: Profile,
) -> Result<Profile, ReadError> {
    let Header { process, ending, taken_unix_ns } = header;
    let profile = Profile { process, ending, taken_unix_ns, states, ..measurements };
    validate::profile(&profile).map(|()| profile)
}

impl Summary {
    /// The bytes in which ranks send summaries to each other. They are never stored.
    #[must_use]
    pub fn encode(&self) -> Vec<u8> {
        let mut out = preamble(MAGIC);
        write_section(&mut out, |out| self.write(out));
        out
    }

    /// Reads what [`Summary::encode`] wrote.
    pub fn decode(mut bytes: &[u8]) -> Result<Self, ReadError> {
        let mut section = Vec::new();
        read_own_preamble(&mut bytes, "summary")?;
        read_section(&mut bytes, MAX_SECTION, &mut section)?;
        let summary = read_whole(&section)?;
        validate::summary(&summary)?;
        Ok(summary)
    }
}
