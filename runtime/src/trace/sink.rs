//! The trace's file, and how it ends. Sections are queued here, and a worker writes them.

use std::collections::VecDeque;
use std::io::{self, IoSlice, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use timed_state_profile::trace::TraceWriter;
use timed_state_profile::{Incident, Incidents};

use crate::storage::{self, BRIEFLY, OpenFile, Worker, complain};
use crate::warn::warn;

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
static WRITER: Mutex<Option<TraceWriter<Bounded>>> = Mutex::new(None);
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
        let section = parts.iter().map(|part| &**part).collect::<Vec<_>>().concat();
        let length = section.len();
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
            complain(self.folder(), &error);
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

fn writer() -> MutexGuard<'static, Option<TraceWriter<Bounded>>> {
    WRITER.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn open(path: PathBuf, limit: u64) {
    let mut disk = Disk { path, file: None, starts: VecDeque::new(), has_failed: false };
    let worker = WORKER
        .get_or_init(|| Worker::new("ts-trace", LINGER, move |sections| disk.handle(sections)));
    let begun = TraceWriter::new(Bounded { worker, size: 0, limit: limit.saturating_sub(RESERVE) });
    *writer() = begun.inspect_err(|_| _ = ENDED.set(Incident::TraceAtLimit)).ok();
}

/// Queues a section, without waiting. False if there is no file, or the trace has ended.
pub(super) fn write(append: impl FnOnce(&mut TraceWriter<Bounded>) -> io::Result<()>) -> bool {
    let written = writer().as_mut().filter(|_| ENDED.get().is_none()).map(append);
    written.is_some_and(|written| {
        written.inspect_err(|_| _ = ENDED.set(Incident::TraceAtLimit)).is_ok()
    })
}

/// Queues a small section, also after the events have ended.
pub(super) fn write_past_limit(append: impl FnOnce(&mut TraceWriter<Bounded>) -> io::Result<()>) {
    if let Some(writer) = &mut *writer() {
        writer.sink.limit = writer.sink.limit.saturating_add(RESERVE);
        _ = append(writer);
        writer.sink.limit -= RESERVE;
    }
}

fn give_up(why: impl std::fmt::Display) {
    if ENDED.set(Incident::TraceTooSlow).is_ok() {
        warn(format_args!("the trace ends here, because {why}; the program and its profile go on"));
    }
}

/// For a thread that makes events faster than they are written: waits briefly, or ends the trace.
pub(crate) fn wait_for_room() {
    if let Some(worker) =
        WORKER.get().filter(|worker| worker.load() > MAX_QUEUED && ENDED.get().is_none())
        && !worker.wait_for_load(MAX_QUEUED - ROOM, BRIEFLY)
    {
        give_up(format_args!("its storage did not take {} MiB in {BRIEFLY:?}", ROOM >> 20));
    }
}

/// Gives the storage a moment to take what is queued. False if that was not enough.
pub(crate) fn catch_up() -> bool {
    WORKER.get().is_none_or(|worker| worker.wait_for_load(0, BRIEFLY))
}

/// As [`catch_up`], once. A program may begin by closing all descriptors, and must not do that while the
/// file is being opened.
pub(crate) fn wait_until_open() {
    static HAS_WAITED: AtomicBool = AtomicBool::new(false);
    if WORKER.get().is_some() && !HAS_WAITED.swap(true, Relaxed) {
        catch_up();
    }
}

/// Waits until all is written, or the timeout is over.
pub(crate) fn finish() {
    WORKER.get().map_or(Ok(()), storage::finish).unwrap_or_else(give_up);
}

/// How much of the file is known to be there.
pub(crate) fn size() -> u64 {
    WRITTEN.load(Relaxed)
}

/// Why the trace or the backends' events ended early, if they did.
pub(crate) fn incidents() -> Incidents {
    ENDED
        .get()
        .copied()
        .into_iter()
        .chain(super::queue::incident())
        .map(|incident| (incident, 1))
        .collect()
}
