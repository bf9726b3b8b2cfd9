//! Merging the ranks of an MPI job through files.
//!
//! No message of ours is safe, since a rank may lack the wrappers and take it for the program's. Nor could one be
//! sent after `MPI_Finalize`. So the ranks meet in a hidden folder, which their leader removes after its report.

mod roll_call;
mod seat;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use timed_state_core::fork::is_forked;
use timed_state_core::recorder::Reader;
use timed_state_core::recorder::local::unrecorded;
use timed_state_profile::file::FileName;
use timed_state_profile::{Ending, Incident, Process, Summary};
use timed_state_report::differences;

use self::seat::{Departure, Seat, Share};
use super::{report, saving};
use crate::config::paths::starting_folder;
use crate::config::{Gather, Settings};
use crate::shared::service::{Exit, Service};
use crate::shared::{self, Shared};
use crate::storage;
use crate::warn::warn;

/// At exit, it makes the job's report if this rank leads, and then the rank's own if that is still due.
pub(super) struct Meeting;

/// What the process has done for its job's report.
#[derive(Clone, Default)]
enum Attendance {
    #[default]
    None,
    /// It is the whole job.
    Alone,
    Seated(Seat),
}

/// The figures of some ranks, and their provisional checkpoints.
struct Figures {
    summary: Summary,
    provisional: Vec<FileName>,
}

impl Share for Figures {
    fn encode(&self) -> Vec<u8> {
        let names: String = self.provisional.iter().map(|name| format!("{name} ")).collect();
        [names.as_bytes(), b"\n", &self.summary.encode()].concat()
    }

    fn absorb(&mut self, file: &Path, bytes: &[u8]) {
        let mut parts = bytes.splitn(2, |&byte| byte == b'\n');
        let names = String::from_utf8_lossy(parts.next().unwrap_or_default());
        self.provisional.extend(names.split(' ').filter_map(FileName::parse));
        match Summary::decode(parts.next().unwrap_or_default()) {
            Ok(theirs) => self.summary.merge(&theirs),
            Err(error) => warn(format_args!("the summary in {} {error}", file.display())),
        }
    }
}

impl Service for Meeting {
    fn exit(&self, exit: &mut Exit) {
        let standing = |shared: &mut Shared| {
            (shared.memos.get::<Attendance>().clone(), shared.run.ending, shared.run.exit_status)
        };
        let Some((attendance, ending, status)) = shared::with(standing) else { return };
        let own = Some(Vec::new()).filter(|_| ending == Ending::Finished);
        let needless = match attendance {
            Attendance::None => own,
            Attendance::Alone => {
                report_job(&Summary::of(&exit.snapshot().profile()));
                own
            }
            Attendance::Seated(seat) => {
                let summary = Summary::of(&exit.snapshot().profile());
                leave(&seat, summary, status != 0).unwrap_or_else(|error| {
                    warn_of_failure(&error);
                    None
                })
            }
        };
        report::at_exit(exit);
        needless.into_iter().for_each(saving::discard_provisional);
    }
}

fn warn_of_failure(error: &io::Error) {
    if shared::with(|shared| shared.run.prints()) == Some(true) {
        warn(format_args!("cannot merge the ranks' profiles: {error}"));
    }
}

/// Makes the report of the ranks in `summary`.
pub(crate) fn report_job(summary: &Summary) {
    const MISSING: &str = "Ranks are missing if they lack the MPI wrappers, or do not share the working folder. In that case, start all in one folder, or set TIMED_STATE_GATHER=mpi.";
    differences(summary).for_each(warn);
    report::of_job(summary, (!summary.missing().is_empty()).then_some(MISSING));
}

/// If the job's report is out, returns the provisional checkpoints of other ranks that it has made needless.
fn leave(seat: &Seat, summary: Summary, has_failed: bool) -> io::Result<Option<Vec<FileName>>> {
    let mut figures = Figures { summary, provisional: Vec::from_iter(saving::provisional_file()) };
    let (own, patience) = (seat.clone(), storage::timeout());
    let (departure, Figures { summary, provisional }) =
        storage::aside(seat.longest_wait(patience) * 2, move || {
            let departure = own.leave(&mut figures, patience)?;
            // The launcher kills all other ranks when this one exits.
            (has_failed && departure == Departure::HandedOver).then(|| own.wait_for_end(patience));
            Ok((departure, figures))
        })?;
    Ok(match departure {
        Departure::HandedOver => None,
        Departure::TooLate => Some(Vec::new()),
        Departure::Leads => {
            report_job(&summary);
            end(seat.clone());
            summary.unfinished.is_empty().then_some(provisional)
        }
    })
}

fn end(seat: Seat) {
    _ = storage::aside(Duration::ZERO, move || {
        seat.end_meeting();
        Ok(())
    });
}

fn seat_in(folder: &Path, purpose: &str, process: &Process) -> Seat {
    let FileName { rank, size, job, .. } = FileName::of(process);
    let spawned = if process.spawned { "-spawned" } else { "" };
    Seat {
        meeting: folder.join(format!(".timed-state-{purpose}-{job:08x}-{size}{spawned}")),
        rank,
        size,
    }
}

/// The rank's seat in each of the folders where its job may meet, the best first. The run's own folder may be on a
/// node's local disk, or be known only to some ranks.
fn seats(shared: &Shared, purpose: &str) -> Vec<Seat> {
    let Settings { dir, dir_of_run, .. } = &shared.settings;
    let working = dir_of_run.as_deref().and_then(Path::parent).unwrap_or(starting_folder());
    let of_run =
        shared.folder().filter(|_| matches!(dir, Some(Some(pattern)) if pattern.is_common()));
    let folders = [Some(working), of_run].map(|folder| folder.map(PathBuf::from));
    let folders = folders.into_iter().chain([std::env::home_dir(), Some(std::env::temp_dir())]);
    folders.flatten().map(|folder| seat_in(&folder, purpose, &shared.run.process)).collect()
}

/// For before and after `MPI_Finalize`. A rank that wants a report takes its seat before. Any other takes one
/// after, if it then finds a meeting in its working folder.
pub(crate) fn come(is_after: bool) {
    let wanted = shared::with(|shared| {
        let is_due = shared.settings.gather.unwrap_or_default() == Gather::ThroughFiles
            && !is_forked()
            && is_after == shared.settings.report_format().is_none();
        if shared.run.process.size == Some(1) {
            is_due.then(|| *shared.memos.get() = Attendance::Alone);
            return None;
        }
        is_due.then(|| seats(shared, "report"))
    });
    let Some(mut seats) = wanted.flatten().filter(|_| shared::can_report()) else { return };
    if is_after {
        seats.truncate(1);
        let found = move || Ok(seats.into_iter().filter(|seat| seat.meeting.exists()).collect());
        seats = unrecorded(|| storage::aside(Duration::ZERO, found)).unwrap_or_default();
    }
    let measure = || shared::measure(Reader::Checkpoint, &mut |_, _| ());
    let Some(ticks) = (!seats.is_empty()).then(measure).flatten() else { return };
    let mut figures = Figures { summary: Summary::of(&ticks.into_ns()), provisional: Vec::new() };
    figures.summary.incidents.add(Incident::RankLate, 1);
    let take = move || Seat::take_first(seats, &figures.encode());
    match unrecorded(|| storage::aside(Duration::ZERO, take)) {
        Ok(seat) => _ = shared::with(|shared| *shared.memos.get() = Attendance::Seated(seat)),
        Err(error) => warn_of_failure(&error),
    }
}

/// The seat that the rank has taken for the roll call.
#[derive(Default)]
struct Roll(Option<Seat>);

/// For the end of `MPI_Init`: whether all ranks are to make a communicator of ours now. All get the same answer.
pub(crate) fn may_open_channel() -> bool {
    match shared::with(|shared| (shared.settings.gather, shared.settings.trace)) {
        Some((Some(Gather::ThroughMpi), _)) => true,
        // Only the clocks of a trace need messages.
        Some((_, Some(true))) => {
            let seats = shared::with(|shared| seats(shared, "roll")).unwrap_or_default();
            roll_call::answer(seats).is_some_and(|(seat, are_all_here)| {
                shared::with(|shared| *shared.memos.get() = Roll(Some(seat)));
                are_all_here
            })
        }
        _ => false,
    }
}

/// Removes the files of the roll call, once no rank can be waiting for a verdict of yes.
pub(crate) fn end_roll_call() {
    shared::with(|shared| shared.memos.get::<Roll>().0.take()).flatten().into_iter().for_each(end);
}
