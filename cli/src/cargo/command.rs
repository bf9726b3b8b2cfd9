//! The command as the user starts it.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use timed_state_profile::CARGO_TEST_VARIABLE;

use crate::arguments::Arguments;
use crate::plan::Plan;
use crate::runtime::Runtime;
use crate::{cargo, tell};

const USAGE: &str = "\
Runs Cargo's command of that name, with every function of the workspace a state

Usage: cargo timed-state <run|test|bench|build> [CARGO'S OPTIONS] [-- ARGUMENTS]

Example: cargo timed-state run --release

No file of yours changes, and your ordinary build stays as it is. Programs are built in
target/timed-state. Each samples its stacks, prints its report when it ends, and is saved in
target/timed-state/runs. Start one that uses MPI with mpiexec or srun, as you always do.
The TIMED_STATE_* variables apply, and so does the list that `timed-state tune` writes.";

/// The options that say which workspace is meant, and what Cargo may fetch.
const PLACE: [&str; 2] = ["--manifest-path", "--config"];
const FETCHING: [&str; 3] = ["--offline", "--frozen", "--locked"];

/// Returns only if Cargo is not started.
pub(crate) fn run(mut words: Vec<OsString>) -> Result<ExitCode> {
    // Cargo passes the name of its subcommand first.
    words.drain(..usize::from(words.first().is_some_and(|first| first == "timed-state")));
    let action = words.first().map(|word| word.to_string_lossy().into_owned()).unwrap_or_default();
    let mut arguments = Arguments(words.into_iter().skip(1).collect());
    match action.as_str() {
        "" => {
            bail!("name one of run, test, bench and build, as in `cargo timed-state run --release`")
        }
        "-V" | "--version" => println!("cargo-timed-state {}", env!("CARGO_PKG_VERSION")),
        "help" | "-h" | "--help" => println!("{USAGE}"),
        "run" | "test" | "bench" | "build" | "r" | "t" | "b"
            if arguments.has("--help") || arguments.has("-h") =>
        {
            println!("{USAGE}\n\n`cargo help {action}` lists Cargo's options.");
        }
        "run" | "test" | "bench" | "build" | "r" | "t" | "b" => {
            let mut cargo = prepare(&action, &mut arguments)?;
            return Err(cargo.exec()).context("cannot run Cargo");
        }
        _ => bail!(
            "`{action}` is none of run, test, bench and build; `timed-state` has the other commands"
        ),
    }
    Ok(ExitCode::SUCCESS)
}

fn prepare(action: &str, arguments: &mut Arguments) -> Result<Command> {
    let target = target_folder(arguments)?.join("timed-state");
    let is_test = ["test", "t", "bench"].contains(&action);
    let triples = arguments.values("--target");
    ensure!(triples.len() <= 1, "give --target only once");
    let runtime = Runtime::unpack(&target.join("runtime"), triples.first().copied())?;
    let is_offline = arguments.has("--offline") || arguments.has("--frozen");
    let using_mpi = using_mpi(arguments);
    let libraries = match runtime.build(!using_mpi.is_empty(), is_offline) {
        Err(error) if !using_mpi.is_empty() => {
            tell(format_args!("warning: MPI's calls are not timed: {error:#}"));
            runtime.build(false, is_offline)
        }
        built => built,
    };
    let plan = Plan { runtime: libraries?, package: runtime, using_mpi, runs: target.join("runs") };
    let wrapper = plan.publish(plan.package.folder())?;

    arguments.remove("--target-dir", "");
    let mut cargo = cargo();
    cargo.arg(action).arg("--target-dir").arg(&target).env_remove("RUSTC_WORKSPACE_WRAPPER");
    cargo.arg(format!(
        "--config=build.rustc-workspace-wrapper={}",
        serde_json::to_string(&wrapper)?
    ));
    cargo.args(&arguments.0).envs(is_test.then_some((CARGO_TEST_VARIABLE, "1")));
    Ok(cargo)
}

/// That of the ordinary build.
fn target_folder(arguments: &Arguments) -> Result<PathBuf> {
    #[derive(Deserialize)]
    struct Metadata {
        target_directory: PathBuf,
    }
    if let Some(folder) = arguments.values("--target-dir").first() {
        return Ok(std::path::absolute(folder)?);
    }
    let mut metadata = cargo();
    metadata.args(["metadata", "--no-deps", "--format-version=1", "--quiet"]);
    metadata.args(arguments.select(&PLACE, &FETCHING)).stderr(Stdio::inherit());
    let output = metadata.output().context("cannot run Cargo")?;
    ensure!(output.status.success(), "Cargo cannot read the workspace");
    Ok(serde_json::from_slice::<Metadata>(&output.stdout)?.target_directory)
}

/// The packages that depend on MPI's bindings. There are none if the workspace links our wrappers itself.
fn using_mpi(arguments: &Arguments) -> Vec<String> {
    let mut tree = cargo();
    tree.args(["tree", "--invert=mpi-sys", "--prefix=none", "--edges=normal,dev", "--color=never"]);
    let options = [&PLACE[..], &["--package", "-p", "--exclude", "--features", "-F", "--target"]];
    let flags = [&FETCHING[..], &["--workspace", "--all-features", "--no-default-features"]];
    tree.args(arguments.select(&options.concat(), &flags.concat()));
    // Cargo fails where there is no such package.
    let listed = tree.output().map(|output| output.stdout).unwrap_or_default();
    let listed = String::from_utf8_lossy(&listed);
    let packages: Vec<_> =
        listed.lines().filter_map(|line| Some(line.split_once(' ')?.0.to_owned())).collect();
    if packages.iter().any(|package| package == "timed-state-mpi") { Vec::new() } else { packages }
}
