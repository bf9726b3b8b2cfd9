//! `timed-state diff`.

pub(crate) mod compare;
mod side;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use timed_state_diff::{Diff, DiffFormat, render};
use timed_state_report::units::parse_percent;

use self::side::{Choice, Side};
use crate::output::{is_closed_pipe, write_to};

/// Compare runs, or baselines of `cargo bench`, and say whether the program got slower, and where
#[derive(clap::Args)]
#[command(
    override_usage = "timed-state diff [OPTIONS] <OLD> <NEW>
       timed-state diff [OPTIONS] <OLD>... --new <NEW>...",
    after_help = "Examples:
  timed-state diff before/ after/
  timed-state diff before/ after/ --runs all
  timed-state diff before-*/ --new after-*/
  timed-state diff previous latest
  timed-state diff main latest --fail-above 10% --format markdown"
)]
pub(crate) struct Arguments {
    /// OLD and NEW, each a run's folder, a baseline's folder or a baseline's name; with --new, all are OLD
    #[arg(required = true, value_name = "FOLDER")]
    folders: Vec<PathBuf>,
    /// The folders of the new side, where a side has several
    #[arg(long, value_name = "NEW", num_args = 1..)]
    new: Vec<PathBuf>,
    #[command(flatten)]
    gate: Gate,
    /// With --fail-above, pass although a benchmark of OLD is missing from NEW
    #[arg(long)]
    allow_missing: bool,
    /// Take this many of each folder's newest runs, or all
    #[arg(long, value_name = "COUNT", conflicts_with_all = ["old_run", "new_run"])]
    runs: Option<Choice>,
    /// Which run of OLD's folder [default: the newest]
    #[arg(long, value_name = "NUMBER")]
    old_run: Option<usize>,
    /// Which run of NEW's folder [default: the newest]
    #[arg(long, value_name = "NUMBER")]
    new_run: Option<usize>,
}

/// What to do with a comparison.
#[derive(clap::Args)]
struct Gate {
    /// Exit with 1 if the run is slower by more than this and the noise, or a state that no other makes up for
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_above: Option<f64>,
    /// The form of the comparison
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Gate {
    fn print(&self, diffs: &[Diff], remarks: &[String]) -> Result<()> {
        let format = match self.format {
            Format::Text => DiffFormat::Text,
            Format::Json => DiffFormat::Json,
            Format::Markdown => DiffFormat::Markdown,
        };
        let text = render(diffs, remarks, format);
        let written = write_to(self.output.as_deref(), |out| Ok(out.write_all(text.as_bytes())?));
        // A closed pipe must not turn a regression into a pass.
        written.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })
    }

    fn fails(&self, diffs: &[Diff]) -> bool {
        self.fail_above.is_some() && diffs.iter().any(Diff::has_regression)
    }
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

impl Arguments {
    fn sides(&self) -> Result<[Side; 2]> {
        let (old, new) = match (&self.folders[..], &self.new[..]) {
            ([_, _], []) => self.folders.split_at(1),
            (_, []) => bail!(
                "give two folders, OLD and NEW; where a side has several, write OLD... --new NEW..."
            ),
            both => both,
        };
        let read = |folders, number| Side::read(folders, self.runs.unwrap_or(Choice::One(number)));
        Ok([read(old, self.old_run)?, read(new, self.new_run)?])
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    let [old, new] = arguments.sides()?;
    let mut remarks = [&old.remarks[..], &new.remarks].concat();
    let (mut diffs, mut faults) = (Vec::new(), Vec::new());
    for (name, before) in &old.runs {
        let Some(after) = new.runs.get(name) else { continue };
        let which = if name.is_empty() { String::new() } else { format!(" for {name}") };
        match before[0].is_related_to(&after[0]) {
            true => diffs.extend(Diff::new(before, after, arguments.gate.fail_above)),
            false => faults
                .push(format!("{} and {} entered no state in common{which}", old.name, new.name)),
        }
    }
    if diffs.is_empty() {
        ensure!(faults.is_empty(), "{}", faults.join("; "));
        bail!(
            "{} and {} have no benchmark in common; give two runs, or two baselines",
            old.name,
            new.name
        );
    }
    let only = |own: &Side, other: &Side| -> Vec<String> {
        let names = own.runs.keys().filter(|name| !other.runs.contains_key(*name));
        names.map(|name| format!("Only {} has {name}.", own.name)).collect()
    };
    let mut missing = only(&old, &new);
    let left_over = new.left_over(&old).into_iter().filter(|name| old.runs.contains_key(*name));
    missing.extend(
        left_over.map(|name| format!("In {}, {name} is left from an earlier run.", new.name)),
    );
    remarks.extend([&missing[..], &only(&new, &old)].concat());

    diffs.sort_by_key(|diff| !diff.has_regression());
    arguments.gate.print(&diffs, &remarks)?;
    ensure!(faults.is_empty(), "{}", faults.join("; "));
    if arguments.gate.fail_above.is_none() {
        return Ok(ExitCode::SUCCESS);
    }
    for side in [&old, &new] {
        ensure!(side.is_complete(), "{} is incomplete, so --fail-above cannot judge it", side.name);
    }
    if arguments.gate.fails(&diffs) {
        return Ok(ExitCode::from(1));
    }
    ensure!(
        missing.is_empty() || arguments.allow_missing,
        "a benchmark was not measured again, so --fail-above cannot judge it. {} If that is meant, pass --allow-missing",
        missing.join(" ")
    );
    Ok(ExitCode::SUCCESS)
}
