//! What a benchmark adds to a profile, and where its runs are kept.

use std::path::{Path, PathBuf};

use crate::{SortedMap, StateId};

/// A benchmark's samples: short batches of iterations, each measured on its own.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Benchmark {
    /// Its name.
    pub name: String,
    /// The iterations that the profile covers.
    pub iterations: u64,
    /// Each sample's wall time for an iteration, in picoseconds.
    pub wall_ps: Vec<u64>,
    /// The same for each state's own time.
    pub own_ps: SortedMap<StateId, Vec<u64>>,
    /// What a fixed piece of work took beside each sample, which tells how fast the machine was.
    pub reference_ps: Vec<u64>,
}

/// The baseline that every `cargo bench` writes.
pub const LATEST: &str = "latest";
/// Where it moves what was there.
pub const PREVIOUS: &str = "previous";

/// The folder of the baselines below Cargo's target folder.
#[must_use]
pub fn baselines(target: &Path) -> PathBuf {
    target.join("timed-state")
}
