//! When checkpoints are due.

use std::time::Duration;

use timed_state_core::clock;
use timed_state_profile::Cadence;

use crate::config::Checkpoints;
use crate::shared::{self, Standing};

/// Unless the user says otherwise, checkpoints take at most one part in this many of a core's time.
const REST: u32 = 20;
/// A shorter run is quickly repeated, so it gets no provisional checkpoints.
const FIRST_PROVISIONAL: Duration = Duration::from_secs(10);

pub(super) fn now() -> Duration {
    Duration::from_nanos(clock::unix_ns())
}

/// The first checkpoint after `after`, if there are any. `cost` is what measuring the last one took.
pub(super) fn next_checkpoint(cost: Duration, after: Duration) -> Option<Duration> {
    shared::with(|shared| {
        let process = &shared.run.process;
        let elapsed = after.saturating_sub(Duration::from_nanos(process.started_unix_ns));
        let of_job = process.size.map_or(Cadence::of_lone_rank(process.rank), Cadence::of_job);
        let (cadence, rest) = match shared.settings.checkpoints.unwrap_or(Checkpoints::Automatic) {
            Checkpoints::Off => return None,
            Checkpoints::Automatic => (of_job, cost * REST),
            Checkpoints::Between { shortest, longest } => {
                (Cadence { shortest, longest }.in_waves(of_job), Duration::ZERO)
            }
        };
        let (cadence, first) =
            match shared.settings.is_saved() && shared.run.standing == Standing::Own {
                // The first checkpoint would otherwise come at any moment, and might hold nothing.
                true => {
                    (cadence.at_first(elapsed), cadence.shortest.min(Duration::from_millis(80)) / 4)
                }
                false => (cadence, FIRST_PROVISIONAL),
            };
        Some(cadence.next(process.rank, elapsed, after + rest.max(first.saturating_sub(elapsed))))
    })?
}

/// When the next checkpoint is.
#[derive(Default)]
pub(super) struct Schedule {
    /// What measuring the last one took.
    pub(super) cost: Duration,
    /// When the next was planned, and for when. It is planned anew if a setting, the rank or the job's size changes.
    planned: Option<(Duration, Duration)>,
}

impl Schedule {
    /// The time until the next checkpoint, if there are any. After zero, it is the time until the one that follows.
    pub(super) fn wait(&mut self) -> Option<Duration> {
        let holds =
            |&(after, due): &_| after <= now() && next_checkpoint(self.cost, after) == Some(due);
        let plan =
            || Some(now()).and_then(|after| Some((after, next_checkpoint(self.cost, after)?)));
        let (after, due) = self.planned.filter(holds).or_else(plan)?;
        let wait = due.saturating_sub(now());
        self.planned = (!wait.is_zero()).then_some((after, due));
        Some(wait)
    }
}
