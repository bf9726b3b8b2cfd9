//! A file in the parent's memory, to which its workers append letters.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use timed_state_os::descriptors;
use timed_state_profile::{Process, stable_hash};

use crate::storage::OpenFile;

const PREFIX: &str = "timed-state-";

/// The end that the parent reads.
pub(super) struct Mailbox {
    file: OpenFile,
    /// Where workers find it.
    pub(super) path: PathBuf,
    read: u64,
}

/// Only a process of the same program, job and rank comes to the same name.
fn name_for(process: &Process) -> String {
    let program = std::fs::read_link("/proc/self/exe").unwrap_or_default();
    let hash = stable_hash([&*program.to_string_lossy(), &process.job, &process.rank.to_string()]);
    format!("{PREFIX}{hash:x}")
}

/// The mailbox of the process `parent`, and whether `process` is a worker of that.
pub(super) fn find(parent: u32, process: &Process) -> Option<(PathBuf, bool)> {
    let paths = std::fs::read_dir(format!("/proc/{parent}/fd")).ok()?.flatten().map(|it| it.path());
    let path = paths.into_iter().find(|path| is_called(path, PREFIX))?;
    let is_worker = is_called(&path, &name_for(process));
    Some((path, is_worker))
}

fn is_called(path: &Path, name: &str) -> bool {
    path.read_link().is_ok_and(|to| to.to_string_lossy().starts_with(&format!("/memfd:{name}")))
}

/// Appends a letter in one piece. It fails if the parent has ended, or has closed the mailbox.
pub(super) fn post(path: &Path, letter: &[u8]) -> io::Result<()> {
    // The parent's program may have reused the descriptor.
    is_called(path, PREFIX).then_some(()).ok_or(io::ErrorKind::NotFound)?;
    OpenFile::extend(path)?.write_all(&[&(letter.len() as u64).to_le_bytes(), letter].concat())
}

impl Mailbox {
    pub(super) fn new(process: &Process) -> Option<Self> {
        let (file, path) = descriptors::memory_file(&name_for(process))?;
        Some(Self { file: OpenFile::of(file, &path).ok()?, path, read: 0 })
    }

    /// The next letter, if it has arrived whole.
    pub(super) fn take(&mut self) -> Option<Vec<u8>> {
        let (mut file, mut length, mut letter) = (self.file.file().ok()?, [0; 8], Vec::new());
        file.seek(SeekFrom::Start(self.read)).and_then(|_| file.read_exact(&mut length)).ok()?;
        let length = u64::from_le_bytes(length);
        file.take(length).read_to_end(&mut letter).ok().filter(|&got| got as u64 == length)?;
        self.read += 8 + length;
        descriptors::forget_start(file, self.read);
        Some(letter)
    }
}
