//! Writing files without harm to the program.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::sys;
use crate::warn::warn;

/// A file that refuses to grow past the process's size limit, which would kill it with a signal.
pub(crate) struct LimitedFile {
    file: File,
    room: u64,
}

impl LimitedFile {
    pub(crate) fn create(path: &Path) -> io::Result<Self> {
        Ok(Self { file: File::create(path)?, room: sys::file_size_limit() })
    }

    pub(crate) fn truncate(&self, size: u64) -> io::Result<()> {
        self.file.set_len(size)
    }
}

impl Write for LimitedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.len() as u64 > self.room {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        sys::write_quietly(&self.file, bytes).inspect(|&written| self.room -= written as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Creates a file, and the folders above it.
pub(crate) fn create(path: &Path) -> io::Result<LimitedFile> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    LimitedFile::create(path)
}

pub(crate) fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    create(path)?.write_all(bytes)
}

/// Leaves either the old content or the new, wherever the process or its node is stopped.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let temporary = path.with_extension("tmp");
    let written = LimitedFile::create(&temporary).and_then(|mut file| {
        file.write_all(bytes)?;
        file.file.sync_data()?;
        fs::rename(&temporary, path)
    });
    written.inspect_err(|_| _ = fs::remove_file(&temporary))
}

/// One warning covers all that goes wrong with the run's folder.
pub(crate) fn complain(folder: &Path, error: &io::Error) {
    static WARNED: AtomicBool = AtomicBool::new(false);
    if !WARNED.swap(true, Ordering::Relaxed) {
        warn(format_args!(
            "cannot save the run in {}: {error}; the program goes on, and earlier checkpoints stay",
            folder.display()
        ));
    }
}
