//! A file of ours in a process that is not ours.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use timed_state_os::descriptors::{self, Identity};

/// A file that is written at its end.
///
/// Programs close descriptors that they did not open, and the number may then be given to a file of theirs.
/// So ours is kept far above those in use, and is checked before each write.
pub(crate) struct OpenFile {
    path: PathBuf,
    /// `None` only while it is being reopened.
    file: Option<File>,
    identity: Identity,
    /// Growing past the process's size limit would kill it with a signal.
    room: u64,
}

impl OpenFile {
    /// Makes the file, which must not exist.
    pub(crate) fn create_new(path: &Path) -> io::Result<Self> {
        Self::open(path, OpenOptions::new().append(true).create_new(true))
    }

    /// Opens a file, a pipe or a device, and keeps what it holds.
    pub(crate) fn append(path: &Path) -> io::Result<Self> {
        Self::open(path, OpenOptions::new().append(true).create(true))
    }

    /// Opens a file that exists.
    pub(crate) fn extend(path: &Path) -> io::Result<Self> {
        Self::open(path, OpenOptions::new().append(true))
    }

    fn open(path: &Path, options: &OpenOptions) -> io::Result<Self> {
        Self::of(descriptors::out_of_the_way(options.open(path)?), path)
    }

    /// `file` has been opened as `path`.
    pub(crate) fn of(file: File, path: &Path) -> io::Result<Self> {
        let metadata = file.metadata()?;
        let room = descriptors::file_size_limit().saturating_sub(metadata.len());
        Ok(Self {
            path: path.to_owned(),
            file: Some(file),
            identity: Identity::of(&metadata),
            room,
        })
    }

    /// Lets go of a descriptor that is no longer ours, without closing it.
    fn disown_if_reused(&mut self) {
        let is_ours =
            |file: &mut File| file.metadata().is_ok_and(|now| Identity::of(&now) == self.identity);
        std::mem::forget(self.file.take_if(|file| !is_ours(file)));
    }

    pub(crate) fn file(&mut self) -> io::Result<&File> {
        self.disown_if_reused();
        if self.file.is_none() {
            let again = Self::extend(&self.path)?;
            if again.identity == self.identity {
                *self = again;
            }
        }
        self.file.as_ref().ok_or_else(|| io::Error::other("another file has taken its place"))
    }

    pub(crate) fn truncate(&mut self, size: u64) -> io::Result<()> {
        self.file()?.set_len(size)
    }
}

impl Write for OpenFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.len() as u64 > self.room {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        descriptors::write_quietly(self.file()?, bytes)
            .inspect(|&written| self.room -= written as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        self.disown_if_reused();
    }
}

/// What a file has to outlast.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outlasts {
    Process,
    Node,
}

/// Leaves either the old content or the new, wherever the writer is stopped.
pub(crate) fn replace(path: &Path, bytes: &[u8], outlasts: Outlasts) -> io::Result<()> {
    let temporary = path.with_extension("tmp");
    let written = OpenFile::create_new(&temporary).and_then(|mut file| {
        file.write_all(bytes)?;
        if outlasts == Outlasts::Node { file.file()?.sync_data() } else { Ok(()) }
    });
    // NFS shows the content to other hosts once the file is closed.
    written
        .and_then(|()| fs::rename(&temporary, path))
        .inspect_err(|_| _ = fs::remove_file(&temporary))
}
