//! Measuring the offset of each rank's clock from rank 0's, for traces. The offsets pass down the
//! same tree of ranks that profiles are merged up.
//!
//! A rank asks its parent for the time. The answer was true at some moment between asking and
//! hearing, which bounds the offset from both sides; several rounds narrow the bounds.
//!
//! We send these messages in `MPI_Finalize`, where they hold up no work, and clocks drift during a run. So a second
//! offset comes from the *first meeting*: the program's first barrier or allreduce on
//! `MPI_COMM_WORLD`, which all ranks leave at nearly the same moment.

use std::sync::OnceLock;

use timed_state::__companion::{Clocks, Member};
use timed_state_profile::merge_partners;
use timed_state_profile::trace::Anchor;

use crate::channel::{Channel, GatherError};

const ROUNDS: usize = 12;

static FIRST_MEETING: OnceLock<Anchor> = OnceLock::new();

/// The rank is leaving a collective that none could leave before all had come.
pub(crate) fn note_meeting() {
    FIRST_MEETING.get_or_init(Clocks::now);
}

/// How a rank's clock relates to rank 0's.
struct Alignment {
    /// What to add for rank 0's time, now.
    offset: i64,
    /// Rank 0's time at the first meeting, or 0 if that is of no use.
    meeting: i64,
    /// Whether the two are one clock.
    is_shared: bool,
}

impl Alignment {
    fn of_rank_0() -> Self {
        let (offset, now) = (Clocks::wall_offset_ns(), Clocks::monotonic_ns() as i64);
        let (started, met) =
            (Clocks::started_ns() as i64, FIRST_MEETING.get().map(|at| at.os_ns as i64));
        // The drift is extrapolated back to the start, which would magnify the error of a meeting
        // in the second half of the run.
        let early = met.filter(|met| met - started < now - met);
        Self { offset, meeting: early.map_or(0, |met| met.wrapping_add(offset)), is_shared: true }
    }

    fn encode(&self, host: &str) -> Vec<u8> {
        let numbers = [self.offset, self.meeting, self.is_shared.into()].map(i64::to_le_bytes);
        [numbers.as_flattened(), host.as_bytes()].concat()
    }
}

pub(crate) fn align(channel: &Channel) -> Result<(), GatherError> {
    let (partners, host) = (merge_partners(channel.rank, channel.size), Member::launched_as().host);
    let alignment = match partners.parent {
        Some(parent) => measure(channel, parent, &host)?,
        None => Alignment::of_rank_0(),
    };
    if let Some(&at) =
        FIRST_MEETING.get().filter(|_| alignment.meeting != 0 && !alignment.is_shared)
    {
        Clocks::set_offset(at, alignment.meeting.wrapping_sub(at.os_ns as i64));
    }
    Clocks::set_offset(Clocks::now(), alignment.offset);
    // The last child has the most ranks below it.
    for &child in partners.children.iter().rev() {
        channel.send(child, &alignment.encode(&host))?;
        for _ in 0..ROUNDS {
            channel.receive(child)?;
            channel.send(child, &Clocks::monotonic_ns().to_le_bytes())?;
        }
    }
    Ok(())
}

fn number(bytes: &[u8]) -> i64 {
    bytes.first_chunk().copied().map_or(0, i64::from_le_bytes)
}

fn measure(channel: &Channel, parent: u32, host: &str) -> Result<Alignment, GatherError> {
    let greeting = channel.receive(parent)?;
    let (mut least, mut most) = (i64::MIN, i64::MAX);
    for _ in 0..ROUNDS {
        let asked = Clocks::monotonic_ns() as i64;
        channel.send(parent, &[])?;
        let theirs = number(&channel.receive(parent)?);
        (least, most) = (
            least.max(theirs.wrapping_sub(Clocks::monotonic_ns() as i64)),
            most.min(theirs.wrapping_sub(asked)),
        );
    }
    // Ranks of one host share the clock, unless the measurement says otherwise.
    let shared = greeting.get(24..) == Some(host.as_bytes()) && (least..=most).contains(&0);
    let [offset, meeting, is_shared] =
        [0, 8, 16].map(|at| number(greeting.get(at..).unwrap_or_default()));
    let offset = offset.wrapping_add(if shared { 0 } else { least.midpoint(most) });
    Ok(Alignment { offset, meeting, is_shared: shared && is_shared != 0 })
}
