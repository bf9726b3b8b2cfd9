//! `timed-state compare`: running two programs in turn, and comparing them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use timed_state_diff::{Diff, Run};
use timed_state_profile::{DEFAULT_FOLDER, Launch};
use timed_state_report::text::shell_word;

use super::{Gate, side};
use crate::output::tell;
use crate::runs::{Source, has_run};

/// Fewer pairs can agree by chance.
const LEAST_PAIRS: usize = 3;
/// So many of a failed program's last lines are shown.
const LAST_LINES: usize = 20;

/// Run two programs in turn until it is clear which is faster, and compare them
///
/// The runs and the programs' output are kept in a new folder in timed-state-runs.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  timed-state compare ./solver-old ./solver-new
  timed-state compare './solver --tile 16' './solver --tile 64' --max-time 10min
  timed-state compare --launcher 'mpiexec -n 4' './old input' './new input' --fail-above 10%")]
pub(crate) struct Arguments {
    /// The shell's command for the program before the change
    old: String,
    /// The command for the program after it
    new: String,
    /// What starts the ranks, such as 'srun -n 64'
    #[arg(long, value_name = "COMMAND")]
    launcher: Option<String>,
    /// Run each program at most this often
    #[arg(long, value_name = "COUNT", default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..))]
    max_runs: u16,
    /// Begin no more runs after this time
    #[arg(long, value_name = "TIME", value_parser = crate::duration)]
    max_time: Option<Duration>,
    #[command(flatten)]
    gate: Gate,
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    ensure!(
        Launch::of_this_process().size.is_none_or(|size| size == 1),
        "compare starts each job itself, so run it once, and give it the launcher, as in --launcher 'mpiexec -n 2'"
    );
    let (folder, began) = (new_folder()?, Instant::now());
    let (mut sides, mut diff) = ([Vec::new(), Vec::new()], None);
    for pair in 1..=usize::from(arguments.max_runs) {
        // A machine that gets slower or faster then favours neither.
        for side in if pair % 2 == 1 { [0, 1] } else { [1, 0] } {
            let (name, command) = [("old", &arguments.old), ("new", &arguments.new)][side];
            let place = folder.join(format!("{name}-{pair:02}"));
            sides[side].push(measure(command, arguments.launcher.as_deref(), &place)?);
        }
        let so_far = diff
            .insert(Diff::new(&sides[0], &sides[1], arguments.gate.fail_above).context("no run")?);
        tell(format_args!("pair {pair} of at most {}: {}", arguments.max_runs, so_far.progress()));
        let is_late = arguments.max_time.is_some_and(|most| began.elapsed() >= most);
        if is_late || (pair >= LEAST_PAIRS && so_far.is_clear()) {
            break;
        }
    }
    let folder = shell_word(&folder.to_string_lossy());
    tell(format_args!(
        "to compare these runs again: timed-state diff {folder}/old-*/ --new {folder}/new-*/"
    ));
    let diffs = Vec::from_iter(diff);
    arguments.gate.print(&diffs, &[])?;
    Ok(ExitCode::from(u8::from(arguments.gate.fails(&diffs))))
}

fn new_folder() -> Result<PathBuf> {
    let cannot = || format!("cannot make a folder in {DEFAULT_FOLDER}");
    fs::create_dir_all(DEFAULT_FOLDER).with_context(cannot)?;
    let made = tempfile::Builder::new().prefix("compare-").tempdir_in(DEFAULT_FOLDER);
    Ok(Path::new(DEFAULT_FOLDER)
        .join(made.with_context(cannot)?.keep().file_name().unwrap_or_default()))
}

/// Runs `command` once, and saves that run and its output in the folder `place`.
fn measure(command: &str, launcher: Option<&str>, place: &Path) -> Result<Run> {
    let log = place.join("output.txt");
    let output = fs::create_dir(place).and_then(|()| File::create(&log));
    let output = output.with_context(|| format!("cannot write {}", log.display()))?;
    let status = Command::new("sh")
        .arg("-c")
        .arg(format!("{} \"$0\" run --dir \"$1\" -- sh -c \"$2\"", launcher.unwrap_or_default()))
        .arg(std::env::current_exe().context("cannot find this command's own file")?)
        .args([place.as_os_str(), command.as_ref()])
        .stdin(Stdio::null())
        .stderr(output.try_clone()?)
        .stdout(output)
        .status()
        .context("cannot start sh")?;
    if !status.success() {
        let printed = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
        printed.lines().skip(printed.lines().count().saturating_sub(LAST_LINES)).for_each(tell);
        bail!("`{command}` has failed ({status}); its output is in {}", log.display());
    }
    ensure!(
        has_run(place),
        "`{command}` has saved no run. A program without states has to compute for a tenth of a second; its output is in {}",
        log.display()
    );
    let (run, _) = side::read_run(&Source::one(place, None))?;
    ensure!(
        run.summary.is_complete(),
        "the run of `{command}` in {} is incomplete",
        place.display()
    );
    Ok(run)
}
