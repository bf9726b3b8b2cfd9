//! `timed-state waits`.

mod analysis;
mod blame;
mod collectives;
mod history;
mod json;
mod receivers;
mod report;
mod thread;

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use timed_state_report::Table;

use self::analysis::analyse;
use self::report::Report;
use crate::output::{tell, wants_color, write_to};
use crate::runs::Source;
use crate::timeline::Timeline;

/// Find who waited for whom, from a trace
///
/// Gives the time lost to late senders, to late receivers and at collectives, the call paths that waited,
/// and the ranks and states that made them wait. The run needs TIMED_STATE_TRACE=1 and timed-state-mpi.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    source: Source,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let timeline = Timeline::open(&arguments.source)?;
    let findings = analyse(&timeline)?;
    let report = Report::new(&timeline, &findings, &arguments.source);
    let text = match arguments.format {
        Format::Text => report.text(wants_color(arguments.output.as_deref())),
        Format::Json => report.json(),
    };
    write_to(arguments.output.as_deref(), |out| Ok(out.write_all(text.as_bytes())?))
}

/// Tables for the HTML report. A run without a trace has none, and a bad trace costs a warning.
pub(crate) fn tables(source: &Source) -> Vec<Table> {
    let tables =
        |timeline: Timeline| Ok(Report::new(&timeline, &analyse(&timeline)?, source).tables());
    Timeline::find(source)
        .and_then(|timeline| timeline.map_or(Ok(Vec::new()), tables))
        .unwrap_or_else(|error| {
            tell(format_args!("warning: the report has no waits: {error:#}"));
            Vec::new()
        })
}
