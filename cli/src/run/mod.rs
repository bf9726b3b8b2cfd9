//! `timed-state run`: set the variables, and become the program.

mod preload;
mod program;
mod sigpipe;

use std::env;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, anyhow};
use timed_state_profile::{DEFAULT_FOLDER, Launch, RUN_FOLDER_VARIABLE, RUN_PROCESS_VARIABLE};

use self::program::Program;
use crate::output;

/// Run a program, save its profile, and print its report at the end
///
/// Write this after mpiexec or srun, so that it runs once for each rank and no launcher has to pass
/// variables on. It preloads the library that times MPI calls and samples stacks. Then it becomes
/// the program, whose exit status and signals are therefore its own.
#[derive(clap::Args)]
#[command(after_help = "Example: srun timed-state run --dir run-%j -- ./solver input.toml

The exit status is the program's. It is 127 if there is no such program, 126 if that cannot be started, and 2 for a bad option.")]
pub(crate) struct Arguments {
    /// Save the run in this folder while it runs; %j stands for the job's number, and off saves nothing [default: timed-state-runs]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Also save a timeline in that folder
    #[arg(long)]
    trace: bool,
    /// How to sample stacks: a value of TIMED_STATE_STACKS, such as off, 500Hz or signal
    #[arg(long, value_name = "HOW", num_args = 0..=1, require_equals = true, default_missing_value = "1")]
    stacks: Option<String>,
    /// Preload this library, and look for no other
    #[arg(long, value_name = "LIBRARY")]
    preload: Option<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty())
}

/// The library to preload into `program`. `None` if that has states of its own and can get none.
fn library_for(program: &Program) -> Result<Option<PathBuf>> {
    let library = match program.is_static {
        true => Err(anyhow!("{} is linked statically", program.path.display())),
        false => preload::installed(),
    };
    library.map(Some).or_else(|error| if program.has_states { Ok(None) } else { Err(error) })
}

/// Returns only if the program cannot be started.
pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    let (name, rest) = arguments.command.split_first().context("name a program to run")?;
    let mut command = Command::new(name);
    command.args(rest);
    command.env(RUN_PROCESS_VARIABLE, std::process::id().to_string());
    if let Ok(here) = env::current_dir() {
        command.env(RUN_FOLDER_VARIABLE, here.join(DEFAULT_FOLDER));
    }
    if !is_set("TIMED_STATE_REPORT") {
        command.env("TIMED_STATE_REPORT", "tree");
    }
    if let Some(dir) = &arguments.dir {
        command.env("TIMED_STATE_DIR", anchored(dir)?);
    }
    if arguments.trace {
        command.env("TIMED_STATE_TRACE", "1");
    }
    let library = match &arguments.preload {
        Some(library) => Some(preload::checked(library)?),
        // A job that has waited in a queue is better run without a profile than not at all.
        None => Program::find(name).and_then(|program| {
            library_for(&program).unwrap_or_else(|reason| {
                if Launch::of_this_process().rank == 0 {
                    output::tell(format_args!("warning: only code that links timed-state is profiled, because nothing can be preloaded: {reason:#}"));
                }
                None
            })
        }),
    };
    if let Some(how) = &arguments.stacks {
        command.env("TIMED_STATE_STACKS", how);
    }
    if let Some(library) = library {
        // Each of these names the one tool that gets a program's annotations, so another's stays.
        for variables in
            [&["NVTX_INJECTION64_PATH"][..], &["KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY"]]
        {
            if !variables.iter().any(|variable| is_set(variable)) {
                command.env(variables[0], &library);
            }
        }
        command.env("LD_PRELOAD", preload::appended("LD_PRELOAD", library));
        // AddressSanitizer refuses to start behind any other library, lest that define `malloc`. Ours does not.
        command.env("ASAN_OPTIONS", preload::appended("ASAN_OPTIONS", "verify_asan_link_order=0"));
    }
    sigpipe::hand_on(&mut command);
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
    if dir.is_absolute() || dir.starts_with("~") || dir.as_os_str() == "off" {
        return Ok(dir.to_owned());
    }
    let here = env::current_dir().context("cannot find the current folder")?;
    // The variable has placeholders, which are not expanded in a path that is no UTF-8.
    let escaped = here.to_str().map(|text| PathBuf::from(text.replace('%', "%%")));
    Ok(escaped.unwrap_or(here).join(dir))
}
