//! `timed-state export`.

mod by_rank;
mod cali;
mod columns;
mod extrap;
mod folded;
mod hlog;
mod otf2;
mod paths;
mod perfetto;
mod rlog;
mod series;

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::load::{Loaded, load};
use crate::nanoseconds;
use crate::output::{file_of, tell, write_to};
use crate::runs::Source;
use crate::timeline::{Timeline, Window};

/// Write a run in another tool's format
#[derive(clap::Args)]
#[command(after_help = "Examples:
  timed-state export run/ --format folded | inferno-flamegraph > flames.svg
  timed-state export run/ --format series -o series.csv
  timed-state export run/ --format perfetto --ranks 0-3 --from 2s --to 2.5s -o run.pftrace")]
pub(crate) struct Arguments {
    #[command(flatten)]
    source: Source,
    /// The format. Timelines need a run with TIMED_STATE_TRACE=1
    #[arg(long, value_enum)]
    format: Format,
    /// Write to this path, not to standard output. For otf2, a folder
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Begin a timeline this long after the trace's start, such as 2.5s
    #[arg(long, value_name = "TIME", value_parser = crate::duration)]
    from: Option<Duration>,
    /// End a timeline this long after the trace's start
    #[arg(long, value_name = "TIME", value_parser = crate::duration)]
    to: Option<Duration>,
    /// For extrap, the model's parameters: ranks, or keys of the metadata [default: ranks]
    #[arg(long = "param", value_name = "KEY", value_delimiter = ',')]
    parameters: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    /// CSV: a row for each call path and rank
    Paths,
    /// CSV: the time series, with a row for each rank, bin and state
    Series,
    /// Caliper's format, for Hatchet and Thicket
    Cali,
    /// Extra-P's JSON Lines. Put those of several runs into one file
    Extrap,
    /// Folded stacks, for flame graphs: each call path's self time in nanoseconds
    Folded,
    /// HdrHistogram's interval log: each state's durations in nanoseconds, tagged group/name
    Hlog,
    /// A timeline for ui.perfetto.dev
    Perfetto,
    /// A timeline for Vampir and other readers of the Open Trace Format 2
    Otf2,
    /// A timeline in MPICH's RLOG format
    Rlog,
}

/// What a timeline's writer has to tell.
struct Written {
    /// Whether the window held no event.
    empty: bool,
    /// What the format could not hold, in sentences.
    remarks: Vec<String>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let file = file_of(arguments.output.as_deref());
    ensure!(
        arguments.parameters.is_empty() || arguments.format == Format::Extrap,
        "--param is only for --format extrap"
    );
    match arguments.format {
        Format::Paths => arguments.export_profile(paths::write),
        Format::Series => arguments.export_profile(series::write),
        Format::Cali => arguments.export_profile(cali::write),
        Format::Extrap => arguments.export_profile(|run, out| {
            let default = ["ranks".to_owned()];
            let names =
                if arguments.parameters.is_empty() { &default[..] } else { &arguments.parameters };
            extrap::write(&run.summary, &extrap::parameters(&run.summary, names)?, out)
        }),
        Format::Folded => arguments.export_profile(|run, out| folded::write(&run.summary, out)),
        Format::Hlog => arguments.export_profile(|run, out| hlog::write(&run.summary, out)),
        Format::Perfetto => arguments.export_binary(perfetto::write),
        Format::Rlog => {
            // The temporary folder is often small, or is memory.
            let beside =
                file.filter(|file| file.is_file() || !file.exists()).and_then(Path::parent);
            let scratch = beside.map(|folder| Path::new(".").join(folder));
            arguments.export_binary(|timeline, window, out| {
                rlog::write(timeline, window, scratch.as_deref(), out)
            })
        }
        Format::Otf2 => {
            let folder = file.context("an OTF2 archive is a folder: name one with --output")?;
            arguments.export_timeline(|timeline, window| {
                otf2::write(timeline, window, folder)
                    .with_context(|| format!("cannot write {}", folder.display()))
            })
        }
    }
}

impl Arguments {
    fn export_profile(
        &self,
        write: impl FnOnce(&Loaded<()>, &mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        ensure!(
            self.from.is_none() && self.to.is_none(),
            "this format covers the whole run: --from and --to are for perfetto, otf2 and rlog"
        );
        let loaded = load(&self.source, |_| ())?;
        loaded.tell_remarks();
        write_to(self.output.as_deref(), |out| write(&loaded, out))
    }

    fn export_timeline(
        &self,
        write: impl FnOnce(&Timeline, Window) -> Result<Written>,
    ) -> Result<()> {
        let window = Window {
            from_ns: self.from.map_or(Window::ALL.from_ns, nanoseconds),
            to_ns: self.to.map_or(Window::ALL.to_ns, nanoseconds),
        };
        ensure!(window.from_ns < window.to_ns, "the window is empty: --to must be after --from");
        let timeline = Timeline::open(&self.source)?;
        timeline.remarks.iter().for_each(tell);
        let written = write(&timeline, window)?;
        if written.empty {
            tell("The timeline is empty: the trace has no events at these times on these ranks.");
        }
        written.remarks.iter().for_each(tell);
        Ok(())
    }

    fn export_binary(
        &self,
        write: impl FnOnce(&Timeline, Window, &mut dyn Write) -> Result<Written>,
    ) -> Result<()> {
        ensure!(
            self.output.is_some() || !io::stdout().is_terminal(),
            "this format is not text: name a file with --output"
        );
        self.export_timeline(|timeline, window| {
            let mut written = Written { empty: true, remarks: Vec::new() };
            write_to(self.output.as_deref(), |out| {
                written = write(timeline, window, out)?;
                Ok(())
            })?;
            Ok(written)
        })
    }
}
