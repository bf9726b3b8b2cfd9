//! Baselines on disk: `target/timed-state/BASELINE/PACKAGE.TARGET.BENCHMARK/`, each an ordinary saved run.

use std::path::{Path, PathBuf};
use std::{fs, io};

use timed_state_profile::Profile;
use timed_state_profile::benchmark::{LATEST, PREVIOUS, baselines};
use timed_state_profile::file::{self, ReadError, Reader};
use timed_state_profile::stable_hash;

/// One name for all runs, so that a new one replaces the old in a single rename.
const FILE: &str = "benchmark.tsp";

pub(crate) struct Store {
    root: PathBuf,
    /// The bench target's name, after its package's where Cargo runs it.
    program: String,
}

impl Store {
    pub(crate) fn locate() -> Self {
        let program = std::env::current_exe().unwrap_or_default();
        // The variable may be relative to where Cargo was called, which is not where we run.
        let named = std::env::var_os("CARGO_TARGET_DIR")
            .map(PathBuf::from)
            .filter(|folder| folder.is_absolute());
        let tagged = || {
            program
                .ancestors()
                .filter(|folder| folder.join("CACHEDIR.TAG").is_file())
                .find(|folder| folder.join(".rustc_info.json").is_file())
        };
        let target =
            named.or_else(|| tagged().map(Path::to_owned)).unwrap_or_else(|| "target".into());
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        let without_hash = name
            .rsplit_once('-')
            .filter(|(_, hash)| hash.len() == 16 && u64::from_str_radix(hash, 16).is_ok());
        let package =
            std::env::var("CARGO_PKG_NAME").map(|package| package + ".").unwrap_or_default();
        Self {
            root: baselines(&target),
            program: package + without_hash.map_or(&*name, |(name, _)| name),
        }
    }

    pub(crate) fn baseline(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    fn folder(&self, baseline: &str, benchmark: &str) -> PathBuf {
        let safe: String = benchmark
            .chars()
            .map(|c| if c.is_ascii_alphanumeric() || c == '_' || c == '-' { c } else { '.' })
            .take(100)
            .collect();
        // Names that differ only in what was replaced still need folders of their own.
        let suffix = if safe.replace('.', "/") == benchmark {
            String::new()
        } else {
            format!("-{:08x}", stable_hash([benchmark]) >> 32)
        };
        self.baseline(baseline).join(format!("{}.{safe}{suffix}", self.program))
    }

    /// The benchmark in `baseline`, or else in the latest run.
    pub(crate) fn read(
        &self,
        baseline: Option<&str>,
        benchmark: &str,
    ) -> Option<Result<Profile, ReadError>> {
        let path = self.folder(baseline.unwrap_or(LATEST), benchmark).join(FILE);
        path.exists().then(|| Reader::default().open(&path))
    }

    /// Returns the folder that has it now.
    pub(crate) fn save(
        &self,
        also_as: Option<&str>,
        benchmark: &str,
        profile: &Profile,
    ) -> io::Result<PathBuf> {
        let write = |baseline, bytes: &[u8]| {
            let folder = self.folder(baseline, benchmark);
            fs::create_dir_all(&folder)?;
            fs::write(folder.join("new.tmp"), bytes)?;
            fs::rename(folder.join("new.tmp"), folder.join(FILE)).map(|()| folder)
        };
        if let Ok(before) = fs::read(self.folder(LATEST, benchmark).join(FILE)) {
            write(PREVIOUS, &before)?;
        }
        let bytes = file::encode(profile);
        let latest = write(LATEST, &bytes)?;
        also_as.map_or(Ok(latest), |baseline| write(baseline, &bytes))
    }
}
