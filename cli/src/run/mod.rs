//! `timed-state run`: set the variables, and become the program.

mod preload;
mod program;

use std::env;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use timed_state_profile::Launch;

use self::program::Program;
use crate::output;

/// Run a program, and print its report at the end
///
/// Write this after mpiexec or srun, so that it runs once for each rank and no launcher has to pass
/// variables on. It preloads the installed library that fits the program's MPI. Then it becomes the
/// program, whose exit status and signals are therefore its own.
#[derive(clap::Args)]
#[command(after_help = "Example: srun timed-state run --dir run-%j -- ./solver input.toml

The exit status is the program's. It is 127 if there is no such program, 126 if that cannot be started, and 2 for a bad option.")]
pub(crate) struct Arguments {
    /// Save the run in this folder while it runs; %j stands for the job's number
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Also save a timeline in that folder
    #[arg(long)]
    trace: bool,
    /// Sample stacks; HOW is a value of TIMED_STATE_STACKS, such as 500Hz or signal
    #[arg(long, value_name = "HOW", num_args = 0..=1, require_equals = true, default_missing_value = "1")]
    stacks: Option<String>,
    /// Preload this library, and look for no other
    #[arg(long, value_name = "LIBRARY")]
    preload: Option<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

impl Arguments {
    fn wants_stacks(&self) -> bool {
        let how = self.stacks.clone().or_else(|| env::var("TIMED_STATE_STACKS").ok());
        let is_off = |how: &str| ["", "0", "off", "no", "false"].contains(&how.trim());
        how.is_some_and(|how| !is_off(&how.to_lowercase()))
    }
}

/// Returns only if the program cannot be started.
pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    let (name, rest) = arguments.command.split_first().context("name a program to run")?;
    let mut command = Command::new(name);
    command.args(rest);
    if env::var_os("TIMED_STATE_REPORT").is_none_or(|format| format.is_empty()) {
        command.env("TIMED_STATE_REPORT", "tree");
    }
    if let Some(dir) = &arguments.dir {
        command.env("TIMED_STATE_DIR", anchored(dir)?);
    }
    if arguments.trace {
        command.env("TIMED_STATE_TRACE", "1");
    }
    if let Some(how) = &arguments.stacks {
        command.env("TIMED_STATE_STACKS", how);
    }
    let library = match &arguments.preload {
        Some(library) => Some(preload::checked(library)?),
        None => Program::find(name).and_then(|program| {
            let launch = Launch::of_this_process();
            // A job that has waited in a queue is better run without its MPI calls timed than not at all.
            let chosen = preload::choose(&program, launch.launcher, arguments.wants_stacks());
            chosen.unwrap_or_else(|reason| {
                if launch.rank == 0 {
                    output::tell(format_args!("warning: {reason:#}"));
                }
                None
            })
        }),
    };
    if let Some(library) = library {
        command.env("LD_PRELOAD", preload::list_with(&library));
    }
    let error = command.exec();
    let is_missing = error.kind() == ErrorKind::NotFound;
    let hint = if is_missing && Path::new(name).is_file() && Program::find(name).is_none() {
        format!("; for the one in this folder, write ./{}", name.display())
    } else {
        String::new()
    };
    output::tell(format_args!("error: cannot run {}: {error}{hint}", name.display()));
    Ok(ExitCode::from(if is_missing { 127 } else { 126 }))
}

/// The value of `TIMED_STATE_DIR` that means `dir` even if a wrapper script changes its folder first.
fn anchored(dir: &Path) -> Result<PathBuf> {
    if dir.is_absolute() || dir.starts_with("~") {
        return Ok(dir.to_owned());
    }
    let here = env::current_dir().context("cannot find the current folder")?;
    // The variable has placeholders, which are not expanded in a path that is no UTF-8.
    let escaped = here.to_str().map(|text| PathBuf::from(text.replace('%', "%%")));
    Ok(escaped.unwrap_or(here).join(dir))
}
