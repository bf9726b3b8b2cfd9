//! Text for a path that the user named: a report, or the states' descriptions.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use timed_state_os::descriptors::{Identity, Stream};

use super::{BRIEFLY, OpenFile};
use crate::background::Worker;

/// A writer that overwrites no existing file, and never waits long. Errors show at the next
/// `flush`.
pub(crate) struct Document {
    worker: Worker<Vec<u8>>,
    is_late: bool,
}

impl Document {
    pub(crate) fn new(path: PathBuf) -> Self {
        let mut writer = None;
        let worker = Worker::new("ts-document", Duration::ZERO, move |parts: Vec<Vec<u8>>| {
            let written = match &mut writer {
                Some(writer) => Ok(writer),
                none => open(&path).map(|opened| none.insert(opened)),
            };
            written?.write_all(&parts.concat())
        });
        // The file is made even if it stays empty.
        worker.send(Vec::new(), 0);
        Self { worker, is_late: false }
    }

    /// Waits until all is written, or the timeout is over.
    pub(crate) fn finish(&self) -> io::Result<()> {
        super::finish(&self.worker).and_then(|()| self.worker.take_error())
    }
}

impl Write for Document {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.worker.send(bytes.to_vec(), bytes.len());
        Ok(bytes.len())
    }

    /// Storage that has been too slow once is not waited for again.
    fn flush(&mut self) -> io::Result<()> {
        self.is_late = self.is_late || !self.worker.wait_for_load(0, BRIEFLY);
        self.worker.take_error()
    }
}

fn open(path: &Path) -> io::Result<Box<dyn Write + Send>> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    loop {
        match OpenFile::create_new(path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            made => return Ok(Box::new(made?)),
        }
        let found = fs::metadata(path).ok();
        // Opened anew, a redirected log would have a position of its own, and overwrite or be overwritten.
        if let Some(stream) = found.as_ref().and_then(|found| Stream::that_is(Identity::of(found)))
        {
            return Ok(Box::new(stream));
        }
        let names_a_descriptor =
            ["/dev/fd", "/proc/self/fd"].iter().any(|folder| path.starts_with(folder));
        if names_a_descriptor || found.is_none_or(|found| !found.is_file() || found.len() == 0) {
            return Ok(Box::new(OpenFile::append(path)?));
        }
        match fs::canonicalize(path).and_then(|file| set_aside(&file)) {
            // Another process has been quicker.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            // The file may be a container's bind mount, or in a folder that we cannot write to.
            Err(_) => return Ok(Box::new(OpenFile::append(path)?)),
            Ok(()) => {}
        }
    }
}

/// Renames `file` to the first of `file.1`, `file.2` and so on that does not exist.
fn set_aside(file: &Path) -> io::Result<()> {
    let mut number = 0_u64;
    loop {
        number += 1;
        let mut aside = file.as_os_str().to_owned();
        aside.push(format!(".{number}"));
        // Making it first keeps other processes from choosing the same name.
        match OpenFile::create_new(aside.as_ref()) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            made => {
                return made.and_then(|_| {
                    fs::rename(file, &aside).inspect_err(|_| _ = fs::remove_file(&aside))
                });
            }
        }
    }
}
