//! What a program's file says about it.

use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use object::{Object, ReadCache};

/// An executable or a script.
#[derive(Default)]
pub(super) struct Program {
    pub(super) path: PathBuf,
    /// Whether it links timed-state.
    pub(super) has_states: bool,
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
        let has_states = elf.section_by_name(".note.timed-state").is_some();
        let is_static = elf.section_by_name(".interp").is_none();
        Some(Self { path: path.to_owned(), has_states, is_static })
    }
}
