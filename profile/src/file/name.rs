use std::fmt;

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

impl fmt::Display for FileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "rank-{:05}-of-{}-{:08x}-{}-{}",
            self.rank, self.size, self.job, self.started_unix_ns, self.pid
        )
    }
}
