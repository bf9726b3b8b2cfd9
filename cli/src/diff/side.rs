//! Finding and reading the runs of one side of a comparison.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use timed_state_diff::{RankTimes, Run};
use timed_state_profile::benchmark::baselines;

use crate::load::load;
use crate::runs::{Source, entries, has_run, is_profile, numbers};

/// Which runs of a folder.
#[derive(Clone, Copy)]
pub(super) enum Choice {
    /// By its number, or the newest.
    One(Option<usize>),
    Newest(NonZero<usize>),
    All,
}

impl FromStr for Choice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim() {
            text if text.eq_ignore_ascii_case("all") => Ok(Self::All),
            text => text.parse().map(Self::Newest).map_err(|_| "write a number of runs, or all"),
        }
    }
}

impl Choice {
    fn of(self, folder: &Path) -> Result<Vec<Option<usize>>> {
        if let Self::One(number) = self {
            return Ok(vec![number]);
        }
        let mut numbers = numbers(folder)?;
        if let Self::Newest(wanted) = self {
            let count = numbers.len();
            ensure!(
                count >= wanted.get(),
                "--runs asks for {wanted} runs, and {} has {count}",
                folder.display()
            );
            numbers.drain(..count - wanted.get());
        }
        Ok(numbers.into_iter().map(Some).collect())
    }
}

pub(super) struct Side {
    /// How the user called it.
    pub(super) name: String,
    /// The runs of each benchmark, by its folder's name. Those of a program have the empty name.
    pub(super) runs: BTreeMap<String, Vec<Run>>,
    pub(super) remarks: Vec<String>,
}

impl Side {
    pub(super) fn read(given: &[PathBuf], choice: Choice) -> Result<Self> {
        let names: Vec<_> = given.iter().map(|path| path.display().to_string()).collect();
        let mut side = Self { name: names.join(", "), runs: BTreeMap::new(), remarks: Vec::new() };
        for path in given {
            for (name, dir) in folders(locate(path)?) {
                for run in choice.of(&dir)? {
                    let loaded =
                        load(&Source { dir: dir.clone(), run, ranks: None }, RankTimes::of)?;
                    // With several runs, a remark on which run this is would mislead.
                    let is_wanted = matches!(choice, Choice::One(_)) || loaded.options.incomplete;
                    let remarks = loaded.options.remarks.iter().filter(|_| is_wanted);
                    side.remarks
                        .extend(remarks.map(|remark| format!("{}: {remark}", path.display())));
                    side.runs
                        .entry(name.clone())
                        .or_default()
                        .push(Run::new(loaded.summary, loaded.ranks));
                }
            }
        }
        Ok(side)
    }

    pub(super) fn is_complete(&self) -> bool {
        self.runs.values().flatten().all(|run| run.summary.is_complete())
    }

    /// The benchmarks that this side holds only because a baseline keeps what a later run leaves out: they are
    /// no newer than the `old` side, while others are.
    pub(super) fn left_over(&self, old: &Self) -> Vec<&str> {
        let started = |runs: &Vec<Run>| {
            runs.iter().map(|run| run.summary.origin.process.started_unix_ns).max()
        };
        let (before, now) =
            (old.runs.values().map(started).max(), self.runs.values().map(started).max());
        let is_left_over = |runs| Some(started(runs)) <= before && before < now;
        self.runs
            .iter()
            .filter(|(_, runs)| is_left_over(runs))
            .map(|(name, _)| name.as_str())
            .collect()
    }
}

/// A baseline's folders with their names, or else the folder itself.
fn folders(place: PathBuf) -> Vec<(String, PathBuf)> {
    let named = |folder: PathBuf| {
        (folder.file_name().unwrap_or_default().to_string_lossy().into_owned(), folder)
    };
    let folders: Vec<_> = entries(&place).filter(|folder| has_run(folder)).map(named).collect();
    if folders.is_empty() || has_run(&place) { vec![(String::new(), place)] } else { folders }
}

/// A path, or else a baseline below Cargo's target folder. A project's own `main` or `release` does
/// not hide the baseline of that name.
fn locate(given: &Path) -> Result<PathBuf> {
    let here = std::env::current_dir().unwrap_or_default();
    let targets = std::env::var_os("CARGO_TARGET_DIR")
        .map(PathBuf::from)
        .into_iter()
        .chain(here.ancestors().map(|folder| folder.join("target")));
    let places = std::iter::once(given.to_owned())
        .chain(targets.map(|target| baselines(&target).join(given)));
    let is_empty = |place: &PathBuf| {
        !is_profile(place) && !entries(place).any(|path| is_profile(&path) || has_run(&path))
    };
    places.filter(|place| place.exists()).min_by_key(is_empty).with_context(|| {
        format!(
            "{} is no folder, and no baseline of that name is in target/timed-state",
            given.display()
        )
    })
}
