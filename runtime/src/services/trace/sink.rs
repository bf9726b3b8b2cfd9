//! The trace's file, and how it ends. Sections are queued here, and a worker writes them.

use std::collections::VecDeque;
use std::io::{self, IoSlice, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use timed_state_core::fork::is_forked;
use timed_state_os::memory;
use timed_state_profile::Incident;
use timed_state_profile::trace::TraceWriter;

use crate::background::Worker;
use crate::storage::{self, BRIEFLY, OpenFile};
use crate::warn::{warn, warn_of_folder};

/// Kept free below the limit for the clock's offsets at the end of the run.
const RESERVE: u64 = 128;
/// A thread that finds more than this queued waits until `ROOM` of it has been written.
const MAX_QUEUED: usize = 32 << 20;
const ROOM: usize = 2 << 20;
/// On a full disk the trace gives back up to this many bytes, so that the profile has room.
const GIVEN_BACK: u64 = 4_000_000;
/// Sections come often, so the worker's thread waits this long for the next.
const LINGER: std::time::Duration = std::time::Duration::from_secs(60);

static WORKER: OnceLock<Worker<Vec<u8>>> = OnceLock::new();
/// Why the trace has ended early.
static ENDED: OnceLock<Incident> = OnceLock::new();
/// The length of the file's whole sections.
static WRITTEN: AtomicU64 = AtomicU64::new(0);

/// Queues sections, up to the trace's limit.
pub(super) struct Bounded {
    worker: &'static Worker<Vec<u8>>,
    size: u64,
    limit: u64,
}

impl Write for Bounded {
    fn write(&mut self, section: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(section)])
    }

    /// Takes a whole section, or nothing.
    fn write_vectored(&mut self, parts: &[IoSlice<'_>]) -> io::Result<usize> {
        let length = parts.iter().map(|part| part.len()).sum();
        // The storage has fallen behind if much is queued, and only then does the trace take much memory.
        if self.worker.load() > ROOM && !memory::has_room(length) {
            _ = ENDED.set(Incident::TraceTooSlow);
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        let section = parts.iter().map(|part| &**part).collect::<Vec<_>>().concat();
        if self.size + length as u64 > self.limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.size += length as u64;
        self.worker.send(section, length);
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The state of the worker that writes the trace's file.
struct Disk {
    path: PathBuf,
    file: Option<OpenFile>,
    /// Where the latest writes began.
    starts: VecDeque<u64>,
    has_failed: bool,
}

impl Disk {
    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    fn handle(&mut self, sections: Vec<Vec<u8>>) {
        let written = match &sections[..] {
            _ if self.has_failed => return,
            [only] => self.append(only),
            // Below a limit on the file's size, there may be room for the first of them.
            several => self.append(&several.concat()).or_else(|error| match error.kind() {
                io::ErrorKind::FileTooLarge => {
                    several.iter().try_for_each(|section| self.append(section))
                }
                _ => Err(error),
            }),
        };
        if let Err(error) = written {
            self.has_failed = true;
            _ = ENDED.set(Incident::TraceUnwritable);
            WRITTEN.store(0, Relaxed);
            warn_of_folder(self.folder(), &error);
        }
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => {
                self.path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
                none.insert(OpenFile::create_new(&self.path)?)
            }
        };
        let size = WRITTEN.load(Relaxed);
        if let Err(error) = file.write_all(bytes) {
            let gives_back =
                |&start: &u64| start >= size / 2 && error.kind() != io::ErrorKind::FileTooLarge;
            _ = file.truncate(self.starts.iter().copied().find(gives_back).unwrap_or(size));
            return Err(error);
        }
        let end = size + bytes.len() as u64;
        self.starts.push_back(size);
        self.starts.retain(|start| end - start <= GIVEN_BACK);
        WRITTEN.store(end, Relaxed);
        Ok(())
    }
}

/// The encoder of the trace's file, once that has been begun.
pub(super) struct Sink(Option<TraceWriter<Bounded>>);

impl Sink {
    pub(super) const CLOSED: Self = Self(None);

    pub(super) fn open(&mut self, path: PathBuf, limit: u64) {
        let mut disk = Disk { path, file: None, starts: VecDeque::new(), has_failed: false };
        let handle = move |sections| {
            disk.handle(sections);
            Ok(())
        };
        let worker = WORKER.get_or_init(|| Worker::new("ts-trace", LINGER, handle));
        let begun =
            TraceWriter::new(Bounded { worker, size: 0, limit: limit.saturating_sub(RESERVE) });
        self.0 = begun.inspect_err(|_| _ = ENDED.set(Incident::TraceAtLimit)).ok();
    }

    /// Queues a section, without waiting. False if there is no file, or the trace has ended.
    pub(super) fn write(
        &mut self,
        append: impl FnOnce(&mut TraceWriter<Bounded>) -> io::Result<()>,
    ) -> bool {
        let written = self.0.as_mut().filter(|_| ENDED.get().is_none()).map(append);
        written.is_some_and(|written| {
            written.inspect_err(|_| _ = ENDED.set(Incident::TraceAtLimit)).is_ok()
        })
    }

    /// Queues a small section, also after the events have ended.
    pub(super) fn write_past_limit(
        &mut self,
        append: impl FnOnce(&mut TraceWriter<Bounded>) -> io::Result<()>,
    ) {
        if let Some(writer) = &mut self.0 {
            writer.sink.limit = writer.sink.limit.saturating_add(RESERVE);
            _ = append(writer);
            writer.sink.limit -= RESERVE;
        }
    }
}

fn give_up(why: impl std::fmt::Display) {
    if ENDED.set(Incident::TraceTooSlow).is_ok() {
        warn(format_args!("the trace ends here, because {why}; the program and its profile go on"));
    }
}

/// For a thread that makes events faster than they are written: waits briefly, or ends the trace.
pub(super) fn wait_for_room() {
    if let Some(worker) =
        WORKER.get().filter(|worker| worker.load() > MAX_QUEUED && ENDED.get().is_none())
        && !worker.wait_for_load(MAX_QUEUED - ROOM, BRIEFLY)
    {
        give_up(format_args!("its storage did not take {} MiB in {BRIEFLY:?}", ROOM >> 20));
    }
}

/// Gives the storage a moment to take what is queued. False if that was not enough.
pub(crate) fn catch_up() -> bool {
    is_forked() || WORKER.get().is_none_or(|worker| worker.wait_for_load(0, BRIEFLY))
}

/// Waits until all is written, or the timeout is over.
pub(crate) fn finish() {
    WORKER.get().map_or(Ok(()), storage::finish).unwrap_or_else(give_up);
}

/// How much of the file is known to be there.
pub(crate) fn size() -> u64 {
    WRITTEN.load(Relaxed)
}

/// Why the trace ended early, if it did.
pub(super) fn incident() -> Option<Incident> {
    ENDED.get().copied()
}
