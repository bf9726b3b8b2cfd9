//! What a program's file says about it.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use object::{Object, ObjectSection, ReadCache};

/// How much of timed-state a program has linked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Instrumented {
    #[default]
    No,
    WithStates,
    WithMpiWrappers,
}

/// An executable or a script.
#[derive(Default)]
pub(super) struct Program {
    pub(super) path: PathBuf,
    pub(super) instrumented: Instrumented,
    /// Whether it runs without the loader, so that nothing can be preloaded.
    pub(super) is_static: bool,
}

impl Program {
    /// The file that `exec` would start for `name`.
    pub(super) fn find(name: &OsStr) -> Option<Self> {
        let can_run = |path: &PathBuf| {
            path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
        };
        let path = if name.as_encoded_bytes().contains(&b'/') {
            Some(PathBuf::from(name)).filter(can_run)?
        } else {
            env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(can_run)?
        };
        Some(Self::of_executable(&path).unwrap_or(Self { path, ..Self::default() }))
    }

    fn of_executable(path: &Path) -> Option<Self> {
        let file = ReadCache::new(File::open(path).ok()?);
        let elf = object::File::parse(&file).ok()?;
        let constants = elf.section_by_name(".rodata").and_then(|section| section.data().ok());
        let has = |text: &str| memchr::memmem::find(constants?, text.as_bytes());
        // The copies in a process find each other by these names, so stripping leaves them and no release changes them.
        let instrumented = match (has("timed_state_mpi_yield"), has("timed-state copies")) {
            (Some(_), _) => Instrumented::WithMpiWrappers,
            (None, Some(_)) => Instrumented::WithStates,
            (None, None) => Instrumented::No,
        };
        let is_static = elf.section_by_name(".interp").is_none();
        Some(Self { path: path.to_owned(), instrumented, is_static })
    }
}

/// The shared libraries that a file needs, directly or through others. A script needs none.
pub(super) struct Libraries {
    /// For each name, whether the loader finds it.
    is_found: BTreeMap<String, bool>,
}

impl Libraries {
    pub(super) fn of(file: &Path) -> Result<Self> {
        let mut ldd = Command::new("ldd");
        ldd.arg("--").arg(file).env("LC_ALL", "C").env_remove("LD_PRELOAD").stdin(Stdio::null());
        let listing = ldd.output().context("cannot run ldd to find the program's MPI")?.stdout;
        let entry = |line: &str| {
            let (name, place) = line.trim().split_once(" => ")?;
            Some((name.to_owned(), place != "not found"))
        };
        Ok(Self { is_found: String::from_utf8_lossy(&listing).lines().filter_map(entry).collect() })
    }

    /// The names of MPI's own libraries, such as `libmpi.so.40` and `libmpifort.so.12`.
    pub(super) fn of_mpi(&self) -> impl Iterator<Item = &str> {
        let starts = ["libmpi.", "libmpi_", "libmpich", "libmpifort", "libmpicxx"];
        let is_mpi = move |name: &&str| starts.iter().any(|start| name.starts_with(start));
        self.is_found.keys().map(String::as_str).filter(is_mpi)
    }

    pub(super) fn missing(&self) -> impl Iterator<Item = &str> {
        self.is_found.iter().filter(|(_, is_found)| !**is_found).map(|(name, _)| name.as_str())
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.is_found.contains_key(name)
    }
}
