//! A copy of the file system in which some files have other contents. All else in it is a link to the real thing.
//!
//! The compiler runs in the mirror of its usual folder, with its usual relative paths. So `#[path]`, `include!` and
//! `file!` mean what they always do, and messages name the true files.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

/// A folder above the workspace, such as `/home`, gets no links if it has more entries than this.
const MOST_ENTRIES_ABOVE: usize = 200;

/// It is removed when this drops.
pub(crate) struct Mirror {
    root: PathBuf,
    /// The real folder in which the compiler runs.
    here: PathBuf,
}

impl Mirror {
    /// Makes one in `root`. The `files` are absolute and have no links in their paths; they are left for `write`.
    pub(crate) fn new<'a>(
        root: PathBuf,
        here: &'a Path,
        files: impl Iterator<Item = &'a Path>,
    ) -> io::Result<Self> {
        _ = fs::remove_dir_all(&root);
        let mirror = Self { root, here: here.to_owned() };
        let files: BTreeSet<&Path> = files.collect();
        let folders: BTreeSet<&Path> = files
            .iter()
            .flat_map(|file| file.ancestors().skip(1))
            .chain(here.ancestors())
            .collect();
        for &folder in &folders {
            fs::create_dir_all(mirror.of(folder))?;
            let entries: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().collect();
            if folder.starts_with(here) || entries.len() <= MOST_ENTRIES_ABOVE {
                let others = entries.iter().map(fs::DirEntry::path);
                let mut others =
                    others.filter(|path| !files.contains(&**path) && !folders.contains(&**path));
                others.try_for_each(|path| symlink(&path, mirror.of(&path)))?;
            }
        }
        Ok(mirror)
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// Where the compiler is to run.
    pub(crate) fn here(&self) -> PathBuf {
        self.of(&self.here)
    }

    /// The place of an absolute `path`.
    pub(crate) fn of(&self, path: &Path) -> PathBuf {
        self.root.join(path.strip_prefix("/").unwrap_or(path))
    }

    /// Gives one of the files its content. It is never written through a link, which would change the user's.
    pub(crate) fn write(&self, file: &Path, content: &str) -> io::Result<()> {
        _ = fs::remove_file(self.of(file));
        io::Write::write_all(&mut fs::File::create_new(self.of(file))?, content.as_bytes())
    }

    /// `text` with real paths in place of the mirror's. `escape` spells a path as `text` does.
    pub(crate) fn with_real_paths(&self, text: &str, escape: impl Fn(&str) -> String) -> String {
        text.replace(&escape(&self.root.to_string_lossy()), "")
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.root);
    }
}
