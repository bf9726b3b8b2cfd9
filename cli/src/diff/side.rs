//! Finding and reading the runs of one side of a comparison.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use timed_state_diff::Run;
use timed_state_profile::benchmark::baselines;
use timed_state_report::ViewOptions;

use crate::load::load;
use crate::runs::{Source, entries, has_run, is_profile};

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
    /// The runs, and how many the folder has besides that the user may have meant.
    fn of(self, folder: &Path) -> Result<(Vec<Source>, usize)> {
        if let Self::One(number @ Some(_)) = self {
            return Ok((vec![Source::one(folder, number)], 0));
        }
        let mut runs = Source::all(folder)?;
        let (count, name) = (runs.len(), folder.display());
        let (wanted, others) = match self {
            Self::One(_) => (1, count - 1),
            Self::Newest(wanted) => (wanted.get(), 0),
            Self::All => (count, 0),
        };
        ensure!(count >= wanted, "--runs asks for {wanted} runs, and {name} has {count}");
        Ok((runs.split_off(count - wanted), others))
    }
}

pub(super) struct Side {
    /// How the user called it.
    pub(super) name: String,
    /// The runs of each benchmark, by its folder's name. Those of a program have the empty name.
    pub(super) runs: BTreeMap<String, Vec<Run>>,
    pub(super) remarks: Vec<String>,
}

pub(super) fn read_run(source: &Source) -> Result<(Run, ViewOptions)> {
    let mut loaded = load(source, |profile| profile.benchmark.clone())?;
    let benchmark = loaded.ranks.pop().flatten().filter(|_| loaded.ranks.is_empty());
    Ok((Run::new(loaded.summary, benchmark), loaded.options))
}

impl Side {
    pub(super) fn read(given: &[PathBuf], choice: Choice) -> Result<Self> {
        let names: Vec<_> = given.iter().map(|path| path.display().to_string()).collect();
        let mut side = Self { name: names.join(", "), runs: BTreeMap::new(), remarks: Vec::new() };
        for path in given {
            for (name, dir) in folders(locate(path)?) {
                let (sources, others) = choice.of(&dir)?;
                side.remarks.extend((others > 0).then(|| {
                    let count = others + 1;
                    format!(
                        "This is the newest of {count} runs in {}; --runs takes more.",
                        path.display()
                    )
                }));
                for source in sources {
                    let (run, options) = read_run(&source)?;
                    let remarks = options.remarks.iter();
                    side.remarks
                        .extend(remarks.map(|remark| format!("{}: {remark}", path.display())));
                    side.runs.entry(name.clone()).or_default().push(run);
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
