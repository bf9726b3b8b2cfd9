//! Choosing the library for `LD_PRELOAD`.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectKind, ReadCache};

const FILE_NAME: &str = "libtimed_state_preload.so";

/// The absolute path of a library that the loader can preload.
pub(super) fn checked(library: &Path) -> Result<PathBuf> {
    let check = || {
        // No shell expands the tilde in `--preload=~/lib`.
        let path = match (library.strip_prefix("~"), env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => std::path::absolute(library)?,
        };
        ensure!(path.metadata()?.is_file(), "it is no file");
        let file = ReadCache::new(File::open(&path)?);
        let kind = object::File::parse(&file).map(|elf| elf.kind());
        ensure!(kind == Ok(ObjectKind::Dynamic), "it is no shared library");
        ensure!(
            !path.to_string_lossy().contains([' ', ':']),
            "LD_PRELOAD cannot hold a path with a space or a colon; move the library"
        );
        Ok(path)
    };
    check().with_context(|| format!("cannot preload {}", library.display()))
}

/// The library that `install.sh` or Cargo has left near this command.
pub(super) fn installed() -> Result<PathBuf> {
    let command = env::current_exe().context("cannot find the folder of this command")?;
    let bin = command.parent().unwrap_or(&command);
    let places = [bin.with_file_name("lib/timed-state"), bin.to_owned()];
    let library = places.iter().map(|folder| folder.join(FILE_NAME)).find(|path| path.exists());
    checked(&library.with_context(|| {
        format!("there is no {FILE_NAME} in {}; install.sh installs it", places[0].display())
    })?)
}

/// A variable's value with `more` at its end, in a list that is parted by colons.
pub(super) fn appended(variable: &str, more: impl AsRef<OsStr>) -> OsString {
    let before = env::var_os(variable).filter(|list| !list.is_empty());
    let items: Vec<_> = before.as_deref().into_iter().chain([more.as_ref()]).collect();
    items.join(OsStr::new(":"))
}
