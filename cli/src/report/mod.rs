//! `timed-state report`.

mod breakdown;
mod csv;

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::ValueEnum;
use timed_state_profile::Filter;
use timed_state_report::{self as report, Sort, View, ViewOptions};

use self::breakdown::By;
pub(crate) use self::csv::metric_column;
use crate::html::{self, RankRow};
use crate::load::Loaded;
use crate::output::{tell, wants_color, write_to};
use crate::part::Part;
use crate::runs::Source;

/// Merge a run's ranks and report where the time went
#[derive(clap::Args)]
#[command(after_help = "Examples:
  timed-state report run/
  timed-state report run/ --format html -o report.html
  timed-state report run/ --format flat --filter group:MPI --sort imbalance
  timed-state report run/ --by rank --filter sweep
  timed-state report run/ --steps 100-")]
pub(crate) struct Arguments {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    part: Part,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Show every row and table, not just what fits one screen
    #[arg(long)]
    all: bool,
    /// Break the figures down
    #[arg(long, value_enum, value_name = "VIEW")]
    by: Option<By>,
    /// The order of rows
    #[arg(long, value_enum, default_value_t, value_name = "COLUMN")]
    sort: Order,
    /// Show only some states: globs as in TIMED_STATE_FILTER, such as 'Grid::*' or '-group:MPI'
    #[arg(long, value_name = "GLOBS", allow_hyphen_values = true)]
    filter: Option<Filter>,
    /// Show only this many levels of the tree
    #[arg(long, value_name = "LEVELS")]
    depth: Option<std::num::NonZeroUsize>,
    /// List the states that were never entered
    #[arg(long, conflicts_with = "by")]
    never_entered: bool,
    /// For the HTML report: the program's source tree, if it is not where it was compiled
    #[arg(long = "source", value_name = "DIR", value_parser = folder)]
    source_tree: Option<PathBuf>,
}

fn folder(text: &str) -> Result<PathBuf, &'static str> {
    Some(PathBuf::from(text)).filter(|path| path.is_dir()).ok_or("that is no folder")
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    /// A table of call paths
    #[default]
    Tree,
    /// A table of states
    Flat,
    /// One JSON object
    Json,
    /// A row for each state
    Csv,
    /// One page that works offline
    Html,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Order {
    #[default]
    Share,
    Total,
    #[value(name = "self")]
    SelfTime,
    Calls,
    P99,
    Max,
    Imbalance,
    Name,
}

impl From<Order> for Sort {
    fn from(order: Order) -> Self {
        match order {
            Order::Share => Sort::Share,
            Order::Total => Sort::Total,
            Order::SelfTime => Sort::SelfTime,
            Order::Calls => Sort::Calls,
            Order::P99 => Sort::P99,
            Order::Max => Sort::Max,
            Order::Imbalance => Sort::Imbalance,
            Order::Name => Sort::Name,
        }
    }
}

impl Arguments {
    fn selection(&self) -> ViewOptions {
        ViewOptions {
            sort: self.sort.into(),
            filter: self.filter.clone().unwrap_or_default(),
            depth: self.depth.map(usize::from),
            is_part: self.part.is_given(),
            never_entered: self.never_entered,
            unfolded_by: (!self.all && matches!(self.format, Format::Tree | Format::Flat))
                .then_some("--all"),
            color: wants_color(self.output.as_deref()),
            ..ViewOptions::default()
        }
    }

    /// Loads the run, with these arguments in its options.
    fn load<T: Send>(
        &self,
        keep: impl Fn(&timed_state_profile::Profile) -> T + Sync,
    ) -> Result<Loaded<T>> {
        let mut loaded = self.part.load(&self.source, keep)?;
        loaded.options = ViewOptions {
            remarks: loaded.options.remarks,
            incomplete: loaded.options.incomplete,
            run: loaded.options.run,
            ..self.selection()
        };
        for rule in loaded.options.filter.rules() {
            if !loaded.summary.states.as_slice().iter().any(|state| rule.matches(state)) {
                tell(format_args!(
                    "warning: the filter's pattern {:?} matches no state",
                    rule.to_string()
                ));
            }
        }
        if self.output.is_some() || matches!(self.format, Format::Json | Format::Csv | Format::Html)
        {
            loaded.tell_remarks();
        }
        Ok(loaded)
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let text = match (arguments.format, arguments.by) {
        (_, Some(By::Thread)) if arguments.part.is_given() => bail!(
            "the time series sums a rank's threads, so --by thread cannot be limited to a part of the run"
        ),
        (Format::Html, None) if !arguments.never_entered => {
            let loaded = arguments.load(RankRow::of)?;
            // The trace's waits are those of the whole run.
            let waits =
                (!arguments.part.is_given()).then(|| crate::waits::tables(&arguments.source));
            html::render(
                &View::new(&loaded.summary, &loaded.options),
                &loaded.ranks,
                &waits.unwrap_or_default(),
                arguments.source_tree.as_deref(),
            )
        }
        (Format::Html, _) => bail!(
            "the HTML report has its own views; leave out --by and --never-entered, or choose another format"
        ),
        (_, Some(by)) => breakdown::render(arguments, by)?,
        (format, None) => {
            let loaded = arguments.load(|_| ())?;
            let view = View::new(&loaded.summary, &loaded.options);
            match format {
                Format::Csv => csv::render(&[], &csv::rows(&view, &[])),
                text => view.render(text.for_view()),
            }
        }
    };
    write_to(arguments.output.as_deref(), |out| Ok(out.write_all(text.as_bytes())?))
}

impl Format {
    fn for_view(self) -> report::Format {
        match self {
            Format::Flat => report::Format::Flat,
            Format::Json => report::Format::Json,
            Format::Tree | Format::Csv | Format::Html => report::Format::Tree,
        }
    }
}
