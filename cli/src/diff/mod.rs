//! `timed-state diff`.

mod side;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use timed_state_diff::{Diff, DiffFormat, render};
use timed_state_report::units::parse_percent;

use self::side::{Choice, Side};
use crate::output::{is_closed_pipe, write_to};

/// Compare runs, or baselines of `cargo bench`, and say which state got slower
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
    /// Exit with 1 if a self time, the untimed time or the wall time grew by more than this and the noise
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_above: Option<f64>,
    /// With --fail-above, pass although a benchmark of OLD is missing from NEW
    #[arg(long)]
    allow_missing: bool,
    /// The form of the comparison
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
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
        let is_idle = before.iter().chain(after).all(|run| run.summary.tree.nodes().is_empty());
        let which = if name.is_empty() { String::new() } else { format!(" for {name}") };
        match Diff::new(before, after, arguments.fail_above) {
            Some(diff) => diffs.push(diff),
            None if is_idle && !name.is_empty() => remarks.push(format!("{name} enters no state.")),
            None => faults
                .push(format!("{} and {} entered no state in common{which}", old.name, new.name)),
        }
    }
    if diffs.is_empty() {
        ensure!(faults.is_empty(), "{}", faults.join("; "));
        bail!(
            "{} and {} have no benchmark with states in common; give two runs, or two baselines",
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
    if arguments.fail_above.is_none() {
        return Ok(ExitCode::SUCCESS);
    }
    for side in [&old, &new] {
        ensure!(side.is_complete(), "{} is incomplete, so --fail-above cannot judge it", side.name);
    }
    if diffs.iter().any(Diff::has_regression) {
        return Ok(ExitCode::from(1));
    }
    ensure!(
        missing.is_empty() || arguments.allow_missing,
        "a benchmark was not measured again, so --fail-above cannot judge it. {} If that is meant, pass --allow-missing",
        missing.join(" ")
    );
    Ok(ExitCode::SUCCESS)
}
