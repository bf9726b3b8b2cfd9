//! The `timed-state` command. It is a library only so that other crates' tests can build it.

#![deny(unsafe_code)]

mod diff;
mod export;
mod html;
mod load;
mod metadata;
mod output;
mod part;
mod report;
mod run;
mod runs;
mod scale;
mod timeline;
mod top;
mod tune;
mod waits;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Profiles a program with timed-state, and reads the runs that it has saved.
///
/// Start the program by `timed-state run`, which saves it in timed-state-runs. Then give that folder to
/// another command here, while the program runs or after it has ended or been killed.
#[derive(Parser)]
#[command(name = "timed-state", version, max_term_width = 100)]
#[command(after_help = "Exit status: 0 fine, 1 a regression, 2 an error.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Arguments),
    Report(report::Arguments),
    Top(top::Arguments),
    Tune(tune::Arguments),
    Diff(diff::Arguments),
    Compare(diff::compare::Arguments),
    Scale(scale::Arguments),
    Export(export::Arguments),
    Waits(waits::Arguments),
    /// List the runs in a folder
    Runs {
        /// The folder of the saved run
        dir: std::path::PathBuf,
    },
    /// Print a shell's completion script
    #[command(
        after_help = "Example: timed-state completions bash > ~/.local/share/bash-completion/completions/timed-state"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Run(arguments) => return run::run(&arguments),
        Command::Report(arguments) => report::run(&arguments)?,
        Command::Top(arguments) => top::run(&arguments)?,
        Command::Tune(arguments) => tune::run(&arguments)?,
        Command::Diff(arguments) => return diff::run(&arguments),
        Command::Compare(arguments) => return diff::compare::run(&arguments),
        Command::Scale(arguments) => scale::run(&arguments)?,
        Command::Export(arguments) => export::run(&arguments)?,
        Command::Waits(arguments) => waits::run(&arguments)?,
        Command::Runs { dir } => output::print(&runs::list(&dir)?)?,
        Command::Completions { shell } => {
            // `generate` would panic on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "timed-state", &mut script);
            output::print(&String::from_utf8_lossy(&script))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

#[doc(hidden)]
pub fn main() -> ExitCode {
    run(Arguments::parse().command).unwrap_or_else(|error| {
        if output::is_closed_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        output::tell(format_args!("error: {error:#}"));
        ExitCode::from(2)
    })
}

fn duration(text: &str) -> Result<std::time::Duration, &'static str> {
    timed_state_report::units::parse_duration(text)
        .ok_or("write a time such as 250ms, 2.5s or 10min")
}

fn nanoseconds(time: std::time::Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}
