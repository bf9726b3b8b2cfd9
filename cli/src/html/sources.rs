//! Finding the source files that a run names, on the machine that makes the page.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, SystemTime};

/// A profile can name any file, and the page is passed on. So only files that end like source are read.
const EXTENSIONS: [&str; 22] = [
    "rs", "c", "h", "cc", "cpp", "cxx", "c++", "hh", "hpp", "hxx", "tcc", "ipp", "inl", "inc",
    "cu", "cuh", "f", "for", "f77", "f90", "f95", "f03",
];
const MAX_BYTES: u64 = 16 << 20;

pub(super) struct Source {
    pub(super) path: PathBuf,
    pub(super) lines: Vec<String>,
    /// Whether it was written after the run began, so that its lines may have moved.
    pub(super) is_newer: bool,
}

pub(super) struct Sources<'a> {
    /// Where the source tree lies here, if the user has said.
    folder: Option<&'a Path>,
    run_began: SystemTime,
    read: RefCell<HashMap<String, Option<Rc<Source>>>>,
}

impl<'a> Sources<'a> {
    pub(super) fn new(folder: Option<&'a Path>, started_unix_ns: u64) -> Self {
        let run_began = SystemTime::UNIX_EPOCH + Duration::from_nanos(started_unix_ns);
        Self { folder, run_began, read: RefCell::default() }
    }

    /// The file that the compiler knew as `name`.
    pub(super) fn get(&self, name: &str) -> Option<Rc<Source>> {
        let mut read = self.read.borrow_mut();
        read.entry(name.to_owned())
            .or_insert_with(|| self.find(Path::new(name)).map(Rc::new))
            .clone()
    }

    /// In the user's folder, the longest end of the path that exists there wins.
    fn find(&self, name: &Path) -> Option<Source> {
        let extension = name.extension()?.to_str()?.to_lowercase();
        EXTENSIONS.contains(&&*extension).then_some(())?;
        let parts: Vec<_> = name.strip_prefix("/").unwrap_or(name).iter().collect();
        let ends = (0..parts.len())
            .filter_map(|first| Some(self.folder?.join(PathBuf::from_iter(&parts[first..]))));
        ends.chain([name.to_owned()]).find_map(|path| self.open(path))
    }

    fn open(&self, path: PathBuf) -> Option<Source> {
        let metadata =
            path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_BYTES)?;
        let bytes = std::fs::read(&path).ok()?;
        let lines = String::from_utf8_lossy(&bytes).lines().map(str::to_owned).collect();
        Some(Source {
            path,
            lines,
            is_newer: metadata.modified().is_ok_and(|at| at > self.run_began),
        })
    }
}
