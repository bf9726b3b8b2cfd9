//! `cargo timed-state`: Cargo's own commands, with every function of the workspace a state.
//!
//! ```text
//! `command`    builds the `runtime`, writes a `plan`, and becomes Cargo, with a target folder of its own
//! Cargo        starts this program again, in place of the compiler, for each crate of the workspace
//! `wrapper`    has the compiler read a `mirror` of the workspace, whose files are those that `rewrite` makes
//! ```

#![forbid(unsafe_code)]

mod arguments;
mod command;
mod compiler;
mod mirror;
mod plan;
mod rewrite;
mod runtime;
mod wrapper;

use std::env;
use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use timed_state_report::text::printable;

fn main() -> ExitCode {
    let mut arguments = env::args_os();
    let called = PathBuf::from(arguments.next().unwrap_or_default());
    let result = match called.ends_with(plan::WRAPPER) {
        true => wrapper::run(&called, arguments.collect()),
        false => command::run(arguments.collect()),
    };
    result.unwrap_or_else(|error| {
        tell(format_args!("error: {error:#}"));
        ExitCode::from(2)
    })
}

fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// One line on stderr.
fn tell(message: impl Display) {
    _ = writeln!(std::io::stderr(), "timed-state: {}", printable(&message.to_string()));
}
