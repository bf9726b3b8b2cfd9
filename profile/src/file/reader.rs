//! Reading the profiles that any release has stored.

use std::fs::File;
use std::io::{self, Read};
use std::mem;
use std::path::Path;
use std::sync::Arc;

use super::wire::Input;
use super::{
    HEADER, Header, MAGIC, MAX_SECTION, MEASUREMENTS, ReadError, STATES, Tagged, assemble,
    find_section, numbered, read_preamble, read_record, read_section, validate, version_1,
};
use crate::{Profile, StateInfo};

/// Reads profiles. Ranks of one binary have the same states, which it decodes once and shares.
#[derive(Default)]
pub struct Reader {
    version: u32,
    section: Vec<u8>,
    /// The latest section of states, and the version of its file.
    known_section: Option<(u32, Vec<u8>)>,
    known_states: Arc<Vec<StateInfo>>,
}

impl Reader {
    /// Reads just the header.
    pub fn header(&mut self, source: &mut impl Read) -> Result<Header, ReadError> {
        self.version = read_preamble(source, MAGIC, "profile")?;
        self.find(source, HEADER)?;
        let header = self.decode(version_1::header)?;
        validate::process(&header.process)?;
        Ok(header)
    }

    /// Reads and checks a whole profile.
    pub fn read(&mut self, mut source: impl Read) -> Result<Profile, ReadError> {
        let header = self.header(&mut source)?;
        self.find(&mut source, STATES)?;
        let known = self.known_section.as_ref().map(|(version, section)| (*version, section));
        if known != Some((self.version, &self.section)) {
            self.known_states = numbered(self.decode(version_1::states)?);
            self.known_section = Some((self.version, mem::take(&mut self.section)));
        }
        self.find(&mut source, MEASUREMENTS)?;
        if source.read(&mut [0])? > 0 {
            return Err(ReadError::Invalid("it has bytes after its end"));
        }
        assemble(header, Arc::clone(&self.known_states), self.decode(version_1::measurements)?)
    }

    /// Reads the profile in a file.
    pub fn open(&mut self, path: &Path) -> Result<Profile, ReadError> {
        self.read(io::BufReader::new(File::open(path)?))
    }

    /// Reads on to the section of `kind`. In version 1 that is always the next.
    fn find(&mut self, source: &mut impl Read, kind: u32) -> Result<(), ReadError> {
        match self.version {
            1 => read_section(source, MAX_SECTION, &mut self.section),
            _ => find_section(source, kind, &mut self.section),
        }
    }

    fn decode<T: Tagged>(
        &self,
        of_version_1: fn(&mut Input<'_>) -> Result<T, ReadError>,
    ) -> Result<T, ReadError> {
        match self.version {
            1 => Input::exactly(&self.section, of_version_1),
            _ => read_record(&self.section),
        }
    }
}
