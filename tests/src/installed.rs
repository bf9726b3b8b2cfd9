//! The command with its libraries, and running a program both with it and without.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use tempfile::TempDir;

use crate::{Ran, built_library, command};

/// A folder with `bin/timed-state` and the preload library, where `install.sh` puts them.
pub struct Prefix(TempDir);

impl Prefix {
    pub fn new(command: &str) -> Self {
        // A hard link, unlike a copy, is never open for writing when another test forks.
        let prefix = Self(TempDir::new_in(Path::new(command).parent().unwrap()).unwrap());
        prefix.link(command.as_ref(), "bin/timed-state");
        prefix.with_library("libtimed_state_preload.so", "")
    }

    /// Adds a library of the workspace to a folder in `lib/timed-state`.
    pub fn with_library(self, name: &str, folder: &str) -> Self {
        self.link(&built_library(name), &format!("lib/timed-state/{folder}/{name}"));
        self
    }

    fn link(&self, from: &Path, to: &str) {
        let to = self.0.path().join(to);
        std::fs::create_dir_all(to.parent().unwrap()).unwrap();
        std::fs::hard_link(from, to).unwrap();
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn command(&self) -> PathBuf {
        self.path().join("bin/timed-state")
    }

    /// Runs a line of bash in `folder`. There, `$RUN` is `timed-state run --`.
    pub fn shell(&self, folder: &Path, line: &str) -> Ran {
        Ran::of(&mut self.with_deadline(folder, line, 120))
    }

    fn with_deadline(&self, folder: &Path, line: &str, seconds: u64) -> Command {
        let mut shell = command("timeout");
        shell
            .args(["--kill-after=5", &seconds.to_string(), "bash", "-c", line])
            .current_dir(folder);
        shell.env("RUN", format!("{} run --", self.command().display()));
        shell
    }

    /// Runs the line with an empty `$RUN`, and then as [`Self::shell`] does. Both times it must print the same and end
    /// in the same way, and the second must not take far longer. Returns the second.
    #[track_caller]
    pub fn compare(&self, folder: &Path, line: &str) -> Ran {
        let began = Instant::now();
        let alone = Ran::of(self.with_deadline(folder, line, 120).env("RUN", ""));
        assert!(!matches!(alone.code, Some(124..=127)), "{line}\n{}{}", alone.stdout, alone.stderr);
        let timed =
            Ran::of(&mut self.with_deadline(folder, line, 30 + 5 * began.elapsed().as_secs()));
        assert_eq!(
            (timed.code, &timed.stdout),
            (alone.code, &alone.stdout),
            "{line}\n{}",
            timed.stderr
        );
        timed
    }
}

/// The names in a folder, sorted.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}
