//! The trace's file, and how it ends. Its lock is the last that anyone takes.

use std::collections::VecDeque;
use std::io::{self, IoSlice, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use timed_state_profile::trace::TraceWriter;
use timed_state_profile::{Incident, Incidents};

use crate::files::{self, LimitedFile, complain};

/// Kept free below the limit for the clock's offset at the end of the run.
const RESERVE: u64 = 64;
/// On a full disk the trace gives back up to this many sections, so that the profile has room.
const GIVEN_BACK: usize = 64;

pub(super) struct Bounded {
    file: LimitedFile,
    size: u64,
    limit: u64,
    /// Where the latest sections begin.
    starts: VecDeque<u64>,
}

impl Write for Bounded {
    fn write(&mut self, section: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(section)])
    }

    /// Takes a whole section, or nothing.
    fn write_vectored(&mut self, section: &[IoSlice<'_>]) -> io::Result<usize> {
        let length: usize = section.iter().map(|part| part.len()).sum();
        if self.size + length as u64 > self.limit {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        if let Err(error) = section.iter().try_for_each(|part| self.file.write_all(part)) {
            let half = self.starts.iter().copied().find(|&start| {
                start >= self.size / 2 && error.kind() != io::ErrorKind::FileTooLarge
            });
            _ = self.file.truncate(half.unwrap_or(self.size));
            return Err(error);
        }
        if self.starts.len() == GIVEN_BACK {
            self.starts.pop_front();
        }
        self.starts.push_back(self.size);
        self.size += length as u64;
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Sink {
    writer: Option<TraceWriter<Bounded>>,
    folder: Option<PathBuf>,
    ended: Option<Incident>,
}

static SINK: Mutex<Sink> = Mutex::new(Sink { writer: None, folder: None, ended: None });

fn lock() -> MutexGuard<'static, Sink> {
    SINK.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Sink {
    fn fail(&mut self, error: &io::Error) {
        if error.kind() == io::ErrorKind::OutOfMemory {
            self.ended = Some(Incident::TraceAtLimit);
        } else {
            (self.writer, self.ended) = (None, Some(Incident::TraceUnwritable));
            complain(self.folder.as_deref().unwrap_or(Path::new(".")), error);
        }
    }
}

pub(super) fn open(path: &Path, limit: u64) {
    let mut sink = lock();
    sink.folder = path.parent().map(Path::to_owned);
    let bounded = |file| Bounded {
        file,
        size: 0,
        limit: limit.saturating_sub(RESERVE),
        starts: VecDeque::new(),
    };
    match files::create(path).and_then(|file| TraceWriter::new(bounded(file))) {
        Ok(writer) => sink.writer = Some(writer),
        Err(error) => sink.fail(&error),
    }
}

/// Appends a section. False if there is no file, or the trace has ended.
pub(super) fn write(append: impl FnOnce(&mut TraceWriter<Bounded>) -> io::Result<()>) -> bool {
    let sink = &mut *lock();
    let written = sink.writer.as_mut().filter(|_| sink.ended.is_none()).map(append);
    written.is_some_and(|written| written.inspect_err(|error| sink.fail(error)).is_ok())
}

/// Appends a small section, also after the events have reached the limit.
pub(super) fn write_past_limit(append: impl FnOnce(&mut TraceWriter<Bounded>) -> io::Result<()>) {
    if let Some(writer) = &mut lock().writer {
        writer.sink.limit = writer.sink.limit.saturating_add(RESERVE);
        _ = append(writer);
        writer.sink.limit -= RESERVE;
    }
}

/// The file's length, or 0 if it is not being written.
pub(crate) fn size() -> u64 {
    lock().writer.as_ref().map_or(0, |writer| writer.sink.size)
}

/// Why the trace or the backends' events ended early, if they did.
pub(crate) fn incidents() -> Incidents {
    let mut incidents = Incidents::default();
    lock()
        .ended
        .into_iter()
        .chain(super::queue::incident())
        .for_each(|incident| incidents.add(incident, 1));
    incidents
}
