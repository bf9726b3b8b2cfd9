use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};

use crate::Process;
use crate::stable_hash;

/// How the name of a profile's file ends.
pub const EXTENSION: &str = "tsp";

/// The name of a process's files, without an extension. No two processes share one, and it says
/// enough to place a file whose content is lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileName {
    /// The rank.
    pub rank: u32,
    /// The job's size, or 0 if that is not known.
    pub size: u32,
    /// A hash of the job's name.
    pub job: u32,
    /// When the process started.
    pub started_unix_ns: u64,
    /// Its id.
    pub pid: u32,
}

impl FileName {
    /// The name for `process`.
    #[must_use]
    pub fn of(process: &Process) -> Self {
        let job = (stable_hash([process.job.as_str()]) >> 32) as u32;
        Self {
            rank: process.rank,
            size: process.size.unwrap_or(0),
            job,
            started_unix_ns: process.started_unix_ns,
            pid: process.pid,
        }
    }

    /// Reads a name that has no extension.
    #[must_use]
    pub fn parse(stem: &str) -> Option<Self> {
        let ["rank", rank, "of", size, job, started, pid] = stem.split('-').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let (rank, size, job) =
            (rank.parse().ok()?, size.parse().ok()?, u32::from_str_radix(job, 16).ok()?);
        let name = Self {
            rank,
            size,
            job,
            started_unix_ns: started.parse().ok()?,
            pid: pid.parse().ok()?,
        };
        (rank.max(size) <= super::validate::MAX_RANKS).then_some(name)
    }
}

/// The most ranks whose files share a folder. Each has up to three files there.
const RANKS_IN_A_FOLDER: u32 = 512;
const FOLDER_PREFIX: &str = "ranks-";

/// The folder for the files of `rank` in the run's folder `run`. Parallel file systems serialise the changes
/// to one folder, so only the first ranks use `run` itself.
#[must_use]
pub fn folder_of(run: &Path, rank: u32) -> PathBuf {
    match rank - rank % RANKS_IN_A_FOLDER {
        0 => run.to_owned(),
        first => run.join(format!("{FOLDER_PREFIX}{first:06}")),
    }
}

/// Whether [`folder_of`] gives folders this name.
#[must_use]
pub fn is_folder_of_ranks(name: &OsStr) -> bool {
    let first = name
        .to_str()
        .and_then(|name| name.strip_prefix(FOLDER_PREFIX))
        .filter(|first| first.len() >= 6);
    first
        .and_then(|first| first.parse::<u32>().ok())
        .is_some_and(|first| first % RANKS_IN_A_FOLDER == 0)
}

impl fmt::Display for FileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "rank-{:05}-of-{}-{:08x}-{}-{}",
            self.rank, self.size, self.job, self.started_unix_ns, self.pid
        )
    }
}
