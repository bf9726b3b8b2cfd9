//! What the command tells its wrappers. It is a file beside the link by which Cargo starts them, since a variable would
//! also reach the program, and any Cargo that its tests start.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::runtime::{Libraries, Runtime};

/// The name of that link.
pub(crate) const WRAPPER: &str = "timed-state-rustc";

#[derive(Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(crate) runtime: Libraries,
    /// What those were built from. Only a wrapper learns whether the program aborts on a panic, and then builds it again.
    pub(crate) package: Runtime,
    /// The packages whose programs get the MPI wrappers.
    pub(crate) using_mpi: Vec<String>,
    /// Where programs save their runs.
    pub(crate) runs: PathBuf,
}

impl Plan {
    pub(crate) fn file(wrapper: &Path) -> PathBuf {
        wrapper.with_file_name("plan.json")
    }

    pub(crate) fn read(wrapper: &Path) -> Result<Self> {
        let file = Self::file(wrapper);
        let read = || anyhow::Ok(serde_json::from_slice(&fs::read(&file)?)?);
        read().with_context(|| format!("cannot read {}", file.display()))
    }

    /// Leaves the plan and the link in `folder`, and returns the link. What is right already stays, so that Cargo
    /// builds nothing anew.
    pub(crate) fn publish(&self, folder: &Path) -> Result<PathBuf> {
        let (wrapper, own) = (folder.join(WRAPPER), std::env::current_exe()?);
        let (file, text) = (Self::file(&wrapper), serde_json::to_vec(self)?);
        let draft = folder.join(format!("draft-{}", std::process::id()));
        if fs::read(&file).ok().as_ref() != Some(&text) {
            fs::write(&draft, text).and_then(|()| fs::rename(&draft, &file))?;
        }
        if fs::read_link(&wrapper).ok().as_ref() != Some(&own) {
            symlink(own, &draft).and_then(|()| fs::rename(&draft, &wrapper))?;
        }
        Ok(wrapper)
    }
}
