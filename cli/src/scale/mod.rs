//! `timed-state scale`.

mod checks;
mod data;
mod page;
mod plot;
mod rank;
mod study;
mod tables;
mod trial;
mod verdict;

use std::convert::Infallible;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::Result;
use clap::ValueEnum;

use self::study::{Scaling, Study};
use crate::output::{file_of, tell, wants_color, write_to};
use crate::part::{Part, Steps};

/// Make a scaling study of runs of several sizes, and name the state that limits scaling
#[derive(clap::Args)]
#[command(after_help = "Examples:
  timed-state scale ranks-1/ ranks-2/ ranks-4/
  timed-state scale study/ --weak --steps 10-
  timed-state scale study/ --by threads --format html -o scaling.html")]
pub(crate) struct Arguments {
    /// Folders, in any order. All runs in them and in their sub-folders are taken; runs of one size are repeats
    #[arg(required = true, value_name = "RUN")]
    folders: Vec<PathBuf>,
    /// What grows from run to run: ranks, threads, or a key of the runs' metadata
    #[arg(long, default_value = "ranks", value_name = "ranks|threads|KEY")]
    by: By,
    /// The problem grows with the size, so that the time would ideally stay the same
    #[arg(long)]
    weak: bool,
    /// The form of the study
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Compare runs although they are incomplete, or seem to be of different programs
    #[arg(long)]
    force: bool,
    /// Only these steps of each run, counted from 0: 1- leaves out the set-up, and 100-199 has both ends
    #[arg(long, value_name = "RANGE", allow_hyphen_values = true)]
    steps: Option<Steps>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    /// Tables for a terminal
    #[default]
    Text,
    /// One JSON object
    Json,
    /// A row for the job and for each state at each size
    Csv,
    /// One page with plots, which works offline
    Html,
}

/// What the size of a run is.
#[derive(Clone, Debug, PartialEq, Eq)]
enum By {
    Ranks,
    /// The threads of all ranks together.
    Threads,
    /// The number that the run's metadata has under this key.
    Key(String),
}

impl FromStr for By {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text.trim().to_ascii_lowercase().as_str() {
            "ranks" | "rank" => Self::Ranks,
            "threads" | "thread" => Self::Threads,
            _ => Self::Key(text.trim().to_owned()),
        })
    }
}

impl By {
    fn name(&self) -> &str {
        match self {
            Self::Ranks => "ranks",
            Self::Threads => "threads",
            Self::Key(key) => key,
        }
    }

    /// For example `4 ranks`, or `nodes = 2`.
    fn label(&self, size: f64) -> String {
        use timed_state_report::units::{amount, counted};
        match self {
            Self::Ranks => counted(size as u64, "rank"),
            Self::Threads => counted(size as u64, "thread"),
            Self::Key(key) => format!("{key} = {}", amount(size)),
        }
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let scaling = if arguments.weak { Scaling::Weak } else { Scaling::Strong };
    let trials = trial::read_all(&arguments.folders, &Part::of_steps(arguments.steps.clone()))?;
    let (sizes, remarks) = checks::by_size(trials, &arguments.by, scaling, arguments.force)?;
    let study = Study::new(&sizes, arguments.by.clone(), scaling, remarks);
    let output = arguments.output.as_deref();
    if arguments.format != Format::Text || file_of(output).is_some() {
        study.remarks.iter().for_each(tell);
    }
    let text = match arguments.format {
        Format::Text => tables::render(&study, wants_color(output)),
        Format::Json => data::json(&study),
        Format::Csv => data::csv(&study),
        Format::Html => page::render(&study),
    };
    write_to(output, |out| Ok(out.write_all(text.as_bytes())?))
}
