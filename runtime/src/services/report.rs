//! Getting the report to where it was asked for.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use timed_state_core::fork::is_forked;
use timed_state_profile::Summary;
use timed_state_report::text::shell_word;
use timed_state_report::{Format, View, ViewOptions};

use crate::config::paths::{Pattern, starting_folder};
use crate::config::{Destination, companions};
use crate::shared;
use crate::shared::service::Exit;
use crate::shared::{Shared, Standing};
use crate::storage::{Document, stderr};
use crate::warn::{has_folder_failed, warn};

/// Makes this rank's own report at exit, unless it has made the job's.
pub(super) fn at_exit(exit: &mut Exit) {
    report_once(Scope::Rank, &mut |format, options| exit.snapshot().render(format, options));
}

pub(super) fn of_job(summary: &Summary, remark: Option<&str>) {
    report_once(Scope::Job, &mut |format, mut options| {
        options.remarks.extend(remark.map(str::to_owned));
        View::new(summary, &options).render(format)
    });
}

/// Whose figures a report has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    Rank,
    Job,
}

/// Delivers what `render` makes, if a report is wanted from this process and it has made none. Where each
/// rank has a file of its own, the job's report is one more.
pub(crate) fn report_once(scope: Scope, render: &mut dyn FnMut(Format, ViewOptions) -> String) {
    static DONE: AtomicBool = AtomicBool::new(false);
    let wanted = shared::with(|shared| {
        let file = match &shared.settings.report_file {
            Some(Destination::File(path)) => Some(path),
            _ => None,
        };
        let has_own_file = file.is_some_and(|path| path.has_rank())
            && !is_forked()
            && shared.run.standing == Standing::Own;
        let speaks = shared.run.prints() || has_own_file || scope == Scope::Job;
        let format = shared.settings.report_format().filter(|_| speaks)?;
        let expand = if scope == Scope::Job { Pattern::expand_for_job } else { Pattern::expand };
        let is_due = (has_own_file && scope == Scope::Job) || !DONE.swap(true, Ordering::Relaxed);
        let run = where_saved(shared);
        is_due.then(|| (format, file.map(|path| expand(path, &shared.run.process)), run))
    });
    if let Some((format, file, run)) = wanted.flatten() {
        let ending = run.iter().filter(|_| format != Format::Json);
        let ending: String = ending
            .map(|run| {
                format!("The run is saved. For all of it, run: timed-state report {run} --all\n")
            })
            .collect();
        let unfolded_by = (format != Format::Full).then_some("TIMED_STATE_REPORT=full");
        deliver(file.as_deref(), |options| {
            match (scope, ViewOptions { unfolded_by, run: run.clone(), ..options }) {
                (Scope::Rank, options) => render(format, with_rank_remark(options)) + &ending,
                (Scope::Job, options) => render(format, options) + &ending,
            }
        });
    }
    stderr::finish();
}

/// The run's folder as one word for a shell, if it has one.
fn where_saved(shared: &Shared) -> Option<String> {
    let folder = shared.folder().filter(|_| !has_folder_failed())?;
    let short = folder.strip_prefix(starting_folder()).ok().filter(|short| *short != Path::new(""));
    Some(shell_word(&short.unwrap_or(folder).display().to_string()))
}

/// A report that cannot go to its file goes to stderr, so that it is not lost.
fn deliver(file: Option<&Path>, mut render: impl FnMut(ViewOptions) -> String) {
    if let Some(path) = file {
        let (text, mut document) = (render(ViewOptions::default()), Document::new(path.to_owned()));
        match document.write_all(text.as_bytes()).and_then(|()| document.finish()) {
            Ok(()) => return,
            Err(error) => warn(format_args!(
                "cannot write the report to {}: {error}; it follows here",
                path.display()
            )),
        }
    }
    let color = io::stderr().is_terminal() && timed_state_report::color_allowed();
    stderr::write(&render(ViewOptions { color, ..ViewOptions::default() }));
}

/// Says so where a report covers one rank of several.
fn with_rank_remark(mut options: ViewOptions) -> ViewOptions {
    let rank = shared::with(|shared| {
        (shared.run.process.size != Some(1)).then_some(shared.run.process.rank)
    });
    options.remarks.extend(rank.flatten().map(companions::one_rank_remark));
    options
}
