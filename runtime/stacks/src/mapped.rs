//! Files that are mapped for the rest of the run. The ranks of a node then share one copy of a binary's line
//! tables, which can take gigabytes.
//!
//! Reading a page that its file has lost raises `SIGBUS`. So whoever reads later first asks whether it is still safe.

#![allow(unsafe_code)]

use std::fs::{File, Metadata};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use timed_state_os::descriptors::Identity;
use timed_state_os::memory;

/// A file as it was when it was mapped.
pub(super) struct Origin {
    path: PathBuf,
    metadata: Metadata,
    /// NFS forgets a file that another host replaces. Other file systems keep it while it is mapped.
    is_on_nfs: bool,
}

fn is_on_nfs(file: &File) -> bool {
    // SAFETY: `statfs` is plain data, and the pointer is to a live one.
    unsafe {
        let mut system = std::mem::zeroed::<libc::statfs>();
        libc::fstatfs(file.as_raw_fd(), &mut system) == 0
            && system.f_type == libc::NFS_SUPER_MAGIC as _
    }
}

pub(super) fn map(path: &Path) -> Option<(&'static [u8], Origin)> {
    let file = File::open(path).ok()?;
    let origin = Origin {
        path: path.to_owned(),
        metadata: file.metadata().ok().filter(|file| memory::may_map_file(file.len()))?,
        is_on_nfs: is_on_nfs(&file),
    };
    // SAFETY: the bytes are read only just after this, or just after `is_intact` has found the file unchanged.
    Some((Box::leak(Box::new(unsafe { memmap2::Mmap::map(&file) }.ok()?)), origin))
}

impl Origin {
    /// False if the file has been overwritten, as `cp` does, or is lost.
    pub(super) fn is_intact(&self) -> bool {
        let stamp = |file: &Metadata| (file.len(), file.mtime(), file.mtime_nsec());
        // Only opening a file makes NFS ask its server.
        match File::open(&self.path).and_then(|file| file.metadata()) {
            Ok(now) if Identity::of(&now) == Identity::of(&self.metadata) => {
                stamp(&now) == stamp(&self.metadata)
            }
            _ => !self.is_on_nfs,
        }
    }
}
