//! `timed-state export`.

mod folded;
mod hlog;

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;

use crate::load::load;
use crate::output::write_to;
use crate::runs::Source;

/// Write a run in another tool's format
#[derive(clap::Args)]
#[command(
    after_help = "Example: timed-state export run/ --format folded | inferno-flamegraph > flames.svg"
)]
pub(crate) struct Arguments {
    #[command(flatten)]
    source: Source,
    /// The format
    #[arg(long, value_enum)]
    format: Format,
    /// Write to this path, not to standard output
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// Folded stacks, for flame graphs: each call path's self time in nanoseconds
    Folded,
    /// HdrHistogram's interval log: each state's durations in nanoseconds, tagged group/name
    Hlog,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let loaded = load(&arguments.source, |_| ())?;
    loaded.tell_remarks();
    write_to(arguments.output.as_deref(), |out| match arguments.format {
        Format::Folded => folded::write(&loaded.summary, out),
        Format::Hlog => hlog::write(&loaded.summary, out),
    })
}
