//! One thread's file of events. It is open only while a batch is written, since there may be more
//! threads than a process may have open files.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::wire::{Bytes, CHUNK_HEADER, END_OF_FILE, LAST_EVENT_AT, MIN_CHUNK};

const TIMESTAMP: u8 = 5;
/// More than any event takes, with its time, its attributes and the end of the file.
const EVENT_ROOM: usize = 96;
/// What all locations' buffers take together.
const BUFFER_BYTES: usize = 48 << 20;

pub(super) struct Location {
    path: PathBuf,
    buffer: Bytes,
    /// How much the buffer may hold before it or the chunk is full.
    limit: usize,
    batch: usize,
    chunk_start: u64,
    /// How much of this chunk is in the file.
    flushed: usize,
    /// The time that this chunk last set.
    time_ns: Option<u64>,
    events: u64,
}

impl Location {
    /// One of `count` locations in `folder`.
    pub(super) fn new(folder: &Path, id: u64, count: usize) -> Self {
        let batch = (BUFFER_BYTES / count).clamp(1 << 10, MIN_CHUNK);
        let mut buffer = Bytes(Vec::with_capacity(batch));
        buffer.chunk_header(0);
        Self {
            path: folder.join(format!("{id}.evt")),
            buffer,
            limit: batch - EVENT_ROOM,
            batch,
            chunk_start: 0,
            flushed: 0,
            time_ns: None,
            events: 0,
        }
    }

    /// Where to write one event.
    #[inline]
    pub(super) fn event(&mut self, time_ns: u64) -> io::Result<&mut Bytes> {
        if self.buffer.0.len() > self.limit {
            self.make_room()?;
        }
        if self.time_ns.replace(time_ns) != Some(time_ns) {
            self.buffer.byte(TIMESTAMP).fixed64(time_ns);
        }
        self.events += 1;
        Ok(&mut self.buffer)
    }

    #[cold]
    fn make_room(&mut self) -> io::Result<()> {
        let mut file = self.flush()?;
        if self.flushed + EVENT_ROOM > MIN_CHUNK {
            file.write_all(&[0; EVENT_ROOM][..MIN_CHUNK - self.flushed])?;
            self.close_chunk(file)?;
            self.chunk_start += MIN_CHUNK as u64;
            (self.flushed, self.time_ns) = (0, None);
            self.buffer.chunk_header(self.events);
        }
        self.limit = self.batch.min(MIN_CHUNK - self.flushed) - EVENT_ROOM;
        Ok(())
    }

    fn flush(&mut self) -> io::Result<File> {
        let mut file = File::options().write(true).create(true).truncate(false).open(&self.path)?;
        file.seek(SeekFrom::Start(self.chunk_start + self.flushed as u64))?;
        file.write_all(&self.buffer.0)?;
        self.flushed += self.buffer.0.len();
        self.buffer.0.clear();
        Ok(file)
    }

    fn close_chunk(&self, mut file: File) -> io::Result<()> {
        file.seek(SeekFrom::Start(self.chunk_start + LAST_EVENT_AT))?;
        file.write_all(&self.events.to_le_bytes())
    }

    /// Returns the number of events.
    pub(super) fn finish(mut self) -> io::Result<u64> {
        self.buffer.raw(&END_OF_FILE);
        let file = self.flush()?;
        self.close_chunk(file)?;
        // Events carry global ids, so there are no local definitions, but readers want the file.
        let mut definitions = Bytes(Vec::with_capacity(CHUNK_HEADER + END_OF_FILE.len()));
        definitions.chunk_header(0).raw(&END_OF_FILE);
        fs::write(self.path.with_extension("def"), definitions.0)?;
        Ok(self.events)
    }
}
