//! Reading a run's profiles, one at a time on each core, and merging them.

use std::path::PathBuf;
use std::thread;

use anyhow::{Context, Result, bail};
use timed_state_profile::file::Reader;
use timed_state_profile::{Profile, Summary};
use timed_state_report::text::shell_word;
use timed_state_report::{Label, ViewOptions, shortcomings};

use crate::output::{Progress, tell};
use crate::runs::{Run, Source, Unreadable};

/// More unreadable files than this are only counted in a report's heading.
const MAX_NAMED: usize = 10;

pub(crate) struct Loaded<T> {
    pub(crate) summary: Summary,
    /// What was kept of each readable rank, ascending.
    pub(crate) ranks: Vec<T>,
    /// With the remarks on the run, and whether a file was unreadable.
    pub(crate) options: ViewOptions,
    /// Which part of the run was read, in words, unless all was.
    pub(crate) part: Option<String>,
    /// The files of those ranks.
    files: Vec<PathBuf>,
}

impl<T> Loaded<T> {
    /// For output that has no place for the remarks.
    pub(crate) fn tell_remarks(&self) {
        shortcomings(&self.summary).iter().chain(&self.options.remarks).for_each(tell);
    }

    /// Reads the ranks once more, one at a time, for output that is too large to keep. A job that still runs may
    /// have gone on since the summary was made.
    pub(crate) fn each_rank(&self, mut take: impl FnMut(&Profile) -> Result<()>) -> Result<()> {
        let (mut reader, progress) =
            (Reader::default(), Progress::new("writing", self.files.len() as u64));
        self.files.iter().try_for_each(|path| {
            progress.advance(1);
            take(&reader.open(path).with_context(|| path.display().to_string())?)
        })
    }
}

/// Merges the run that `source` chooses, keeping `keep`'s part of each profile.
pub(crate) fn load<T: Send>(
    source: &Source,
    keep: impl Fn(&Profile) -> T + Sync,
) -> Result<Loaded<T>> {
    load_as(source, |profile| (keep(&profile), profile))
}

/// As [`load`]. `change` returns what to keep of each profile, and what to merge in its place.
pub(crate) fn load_as<T: Send>(
    source: &Source,
    change: impl Fn(Profile) -> (T, Profile) + Sync,
) -> Result<Loaded<T>> {
    let Run { files, strays: mut unreadable, mut remarks } = source.open()?;
    let progress = Progress::new("reading", files.len() as u64);
    let read = |files: &[crate::runs::RankFile]| {
        let (mut reader, mut summary, mut ranks, mut unreadable) =
            (Reader::default(), Summary::default(), Vec::new(), Vec::new());
        for file in files {
            match reader.open(&file.path).map(&change) {
                Ok((kept, profile)) => {
                    summary.add(&profile);
                    ranks.push((kept, file.path.clone()));
                }
                Err(error) => {
                    unreadable.push(Unreadable { path: file.path.clone(), error }.to_string())
                }
            }
            progress.advance(1);
        }
        (summary, ranks, unreadable)
    };
    let (mut summary, mut ranks) = (Summary::default(), Vec::new());
    for (merged, kept, failed) in on_cores(&files, read) {
        summary.merge(&merged);
        ranks.extend(kept);
        unreadable.extend(failed);
    }
    drop(progress);

    if ranks.is_empty() {
        unreadable.iter().for_each(tell);
        bail!(
            "no file of this run can be read{}",
            remarks.first().map(|remark| format!(". {remark}")).unwrap_or_default()
        );
    }
    summary.size = summary.size.max(files[files.len() - 1].name.rank + 1);
    remarks.extend(unreadable.iter().take(MAX_NAMED).map(|file| format!("Incomplete: {file}.")));
    if unreadable.len() > MAX_NAMED {
        unreadable[MAX_NAMED..].iter().for_each(tell);
        remarks.push(format!(
            "Incomplete: {} more files cannot be read.",
            unreadable.len() - MAX_NAMED
        ));
    }
    if let Some(chosen) = &source.ranks {
        summary.left_out = chosen.complement(summary.size);
        remarks.push(format!("Only {} of {}, as asked.", summary.ranks.label(), summary.size));
    }
    let (ranks, files) = ranks.into_iter().unzip();
    let number = source.run.map(|number| format!(" --run {number}"));
    Ok(Loaded {
        summary,
        ranks,
        part: None,
        files,
        options: ViewOptions {
            remarks,
            incomplete: !unreadable.is_empty(),
            run: Some(shell_word(&source.dir.to_string_lossy()) + &number.unwrap_or_default()),
            ..ViewOptions::default()
        },
    })
}

/// Gives each core a part of `items`, and returns the parts' results in order.
pub(crate) fn on_cores<T: Sync, R: Send>(items: &[T], work: impl Fn(&[T]) -> R + Sync) -> Vec<R> {
    if items.len() == 1 {
        return vec![work(items)];
    }
    let workers = thread::available_parallelism().map_or(1, |cores| cores.get().min(8));
    thread::scope(|scope| {
        let parts = items.chunks(items.len().div_ceil(workers).max(1));
        let started: Vec<_> = parts.map(|part| scope.spawn(|| work(part))).collect();
        let finish = |part: thread::ScopedJoinHandle<'_, R>| {
            part.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        started.into_iter().map(finish).collect()
    })
}
