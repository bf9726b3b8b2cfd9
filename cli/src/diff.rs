//! `timed-state diff`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use timed_state_profile::benchmark::baselines;
use timed_state_report::diff::{Diff, DiffFormat, Side, render};
use timed_state_report::units::parse_percent;

use crate::load::load;
use crate::output::{is_closed_pipe, write_to};
use crate::runs::{Source, entries, has_run, is_profile};

/// Compare two runs, or two baselines of `cargo bench`, and say which state got slower
#[derive(clap::Args)]
#[command(after_help = "Examples:
  timed-state diff before/ after/
  timed-state diff previous latest
  timed-state diff main latest --fail-above 10% --format markdown")]
pub(crate) struct Arguments {
    /// A run's folder, a baseline's folder, or a baseline's name
    old: PathBuf,
    /// The same for the new side
    new: PathBuf,
    /// Exit with 1 if a state's own time, or the sum, grew by more than this and the noise
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_above: Option<f64>,
    /// The form of the comparison
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Which run of OLD's folder [default: the newest]
    #[arg(long, value_name = "NUMBER")]
    old_run: Option<usize>,
    /// Which run of NEW's folder [default: the newest]
    #[arg(long, value_name = "NUMBER")]
    new_run: Option<usize>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Markdown,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    parse_percent(text).ok_or("write a percentage with its sign, such as 10%")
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

/// The runs at `given`, by their folders' names; a single run has the empty name.
fn read(
    given: &Path,
    run: Option<usize>,
    remarks: &mut Vec<String>,
) -> Result<BTreeMap<String, Side>> {
    let place = locate(given)?;
    let named = |folder: PathBuf| {
        (folder.file_name().unwrap_or_default().to_string_lossy().into_owned(), folder)
    };
    let mut folders: Vec<_> = entries(&place).filter(|folder| has_run(folder)).map(named).collect();
    if folders.is_empty() || has_run(&place) {
        folders = vec![(String::new(), place)];
    }
    let mut sides = BTreeMap::new();
    for (name, dir) in folders {
        let mut loaded =
            load(&Source { dir, run, ranks: None }, |profile| profile.benchmark.clone())?;
        remarks.extend(
            loaded.options.remarks.iter().map(|remark| format!("{}: {remark}", given.display())),
        );
        // Samples name states by one process's ids.
        let benchmark = loaded.ranks.pop().flatten().filter(|_| loaded.ranks.is_empty());
        sides.insert(name, Side { summary: loaded.summary, benchmark });
    }
    Ok(sides)
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    let mut remarks = Vec::new();
    let (old, new) = (
        read(&arguments.old, arguments.old_run, &mut remarks)?,
        read(&arguments.new, arguments.new_run, &mut remarks)?,
    );
    let (old_name, new_name) = (arguments.old.display(), arguments.new.display());
    let (mut diffs, mut faults) = (Vec::new(), Vec::new());
    for (name, (old, new)) in
        old.iter().filter_map(|(name, old)| Some((name, (old, new.get(name)?))))
    {
        let which = if name.is_empty() { String::new() } else { format!(" for {name}") };
        match Diff::new(old, new, arguments.fail_above) {
            Some(diff) => diffs.push(diff),
            None if !name.is_empty()
                && [old, new].iter().all(|side| side.summary.tree.nodes().is_empty()) =>
            {
                remarks.push(format!("{name} enters no state."));
            }
            None => {
                faults.push(format!("{old_name} and {new_name} entered no state in common{which}"))
            }
        }
    }
    if diffs.is_empty() {
        ensure!(faults.is_empty(), "{}", faults.join("; "));
        bail!(
            "{old_name} and {new_name} have no benchmark with states in common; give two runs, or two baselines"
        );
    }
    for (own, other, side) in [(&old, &new, &old_name), (&new, &old, &new_name)] {
        remarks.extend(
            own.keys()
                .filter(|name| !other.contains_key(*name))
                .map(|name| format!("Only {side} has {name}.")),
        );
    }
    diffs.sort_by_key(|diff| !diff.has_regression());
    let format = match arguments.format {
        Format::Text => DiffFormat::Text,
        Format::Json => DiffFormat::Json,
        Format::Markdown => DiffFormat::Markdown,
    };
    let written = write_to(arguments.output.as_deref(), |out| {
        Ok(out.write_all(render(&diffs, &remarks, format).as_bytes())?)
    });
    // A closed pipe must not turn a regression into a pass.
    written.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })?;
    ensure!(faults.is_empty(), "{}", faults.join("; "));
    if arguments.fail_above.is_some() {
        for (sides, name) in [(&old, old_name), (&new, new_name)] {
            let complete = sides.values().all(|side| side.summary.is_complete());
            ensure!(complete, "{name} is incomplete, so --fail-above cannot judge it");
        }
    }
    Ok(ExitCode::from(u8::from(
        arguments.fail_above.is_some() && diffs.iter().any(Diff::has_regression),
    )))
}
