//! MPICH's merged RLOG file: sections for the range of ranks, the states, the arrows and each
//! rank's calls, in this machine's byte order.

mod sections;
mod spool;
mod states;

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use timed_state_profile::trace::Mark;
use timed_state_report::units::{counted, duration};

use self::sections::{HEADER, STATES, Sections};
use self::spool::Spool;
use super::Written;
use crate::timeline::{EventKind, Timeline, Window};

/// Every integer of the format is an `i32`, the lengths of sections too.
const GREATEST: u32 = i32::MAX as u32;
const SPOOL_BYTES: usize = 32 << 20;

/// What does not fit in memory waits in `scratch`, or else in the temporary folder.
pub(super) fn write(
    timeline: &Timeline,
    window: Window,
    scratch: Option<&Path>,
    out: &mut dyn Write,
) -> Result<Written> {
    let mut remarks = Vec::new();
    let rows = row_numbers(timeline, &mut remarks)?;
    let states = states::describe(timeline.states.as_slice(), &mut remarks);
    let scratch = scratch.map_or_else(std::env::temp_dir, Path::to_owned);
    let file = tempfile::tempfile_in(&scratch)
        .with_context(|| format!("cannot make a scratch file in {}", scratch.display()))?;
    let mut sections = Sections::new(Spool::new(file, SPOOL_BYTES), &rows, GREATEST.into());

    let (mut empty, mut cut_calls, mut without_sender, mut too_long) = (true, 0, 0, 0);
    timeline.for_each(window, |event| {
        empty = false;
        match event.kind {
            EventKind::Enter(_) => sections.enter(event.track, event.time_ns),
            EventKind::Exit { state, cut } => {
                cut_calls += u64::from(cut);
                sections.exit(event.track, states::id(state), event.time_ns)?;
            }
            EventKind::Mark { mark: Mark::Receive { envelope, bytes, .. }, link: Some(link) } => {
                too_long += u64::from(bytes > GREATEST.into());
                let length = bytes.min(GREATEST.into()) as u32;
                let (tracks, times) = ([link.sender, event.track], [link.sent_ns, event.time_ns]);
                sections.arrow(tracks, times, envelope.tag, length)?;
            }
            EventKind::Mark { mark: Mark::Receive { .. }, link: None } => without_sender += 1,
            EventKind::Mark { .. } => {}
        }
        Ok(())
    })?;

    let range = [rows.iter().min(), rows.iter().max()].map(|row| row.copied().unwrap_or(0));
    sections::begin(out, HEADER, size_of_val(&range) as u64)?;
    sections::numbers(out, range)?;
    sections::begin(out, STATES, states.len() as u64)?;
    out.write_all(&states)?;
    sections.write_arrows(out)?;
    sections.write_rows(out)?;

    for (lost, noun) in [(sections.lost_calls, "call"), (sections.lost_arrows, "arrow")] {
        if lost.count > 0 {
            remarks.push(format!(
                "An RLOG section holds 2 GiB. Left out {}, the first at {}; --from exports the rest.",
                counted(lost.count, noun),
                duration(lost.from_ns)
            ));
        }
    }
    for (count, before, noun, after) in [
        (cut_calls, "RLOG cannot mark the", "call", "that the trace or the window cut short"),
        (without_sender, "No arrow leads to", "receive", "whose send is outside the export"),
        (too_long, "RLOG's greatest length, 2 GiB, stands for that of", "longer message", "here"),
    ] {
        if count > 0 {
            remarks.push(format!("{before} {} {after}.", counted(count, noun)));
        }
    }
    Ok(Written { empty, remarks })
}

/// Each track's rank in the file. RLOG has no threads, and calls at one depth may not overlap, so
/// a rank's further threads get the numbers after the job's last rank.
fn row_numbers(timeline: &Timeline, remarks: &mut Vec<String>) -> Result<Vec<u32>> {
    let tracks = &timeline.tracks;
    let ranks =
        u64::from(timeline.size).max(tracks.last().map_or(0, |last| u64::from(last.rank) + 1));
    ensure!(ranks + tracks.len() as u64 <= GREATEST.into(), "RLOG cannot number so many ranks");
    let (mut rows, mut further) = (Vec::new(), Vec::new());
    for threads in tracks.chunk_by(|a, b| a.rank == b.rank) {
        rows.push(threads[0].rank);
        for thread in &threads[1..] {
            let row = ranks as u32 + further.len() as u32;
            rows.push(row);
            further.push(format!("{row} is `{}` of rank {}", thread.name, thread.rank));
        }
    }
    if !further.is_empty() {
        const SHOWN: usize = 4;
        remarks.push(format!(
            "RLOG has no threads, so it shows {} as further ranks: {}{}.",
            counted(further.len() as u64, "thread"),
            further[..further.len().min(SHOWN)].join(", "),
            if further.len() > SHOWN { ", and so on" } else { "" }
        ));
    }
    Ok(rows)
}
