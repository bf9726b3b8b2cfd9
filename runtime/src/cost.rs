//! What recording costs on this machine, measured only when somebody asks.

use std::hint::black_box;
use std::sync::{Mutex, PoisonError};

use timed_state_profile::StateId;

use crate::recorder::event::Word;
use crate::recorder::local::{self, Slot};
use crate::registry::site::{Declaration, Site};
use crate::{clock, probe};

/// Eight logs' worth, so that a round pays its share of replay.
const CALLS: u32 = 2048;
const ROUNDS: u32 = 5;

/// In ticks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cost {
    /// What a timed call adds to the program.
    pub(crate) timed: f64,
    /// What a call adds that is only counted.
    pub(crate) untimed: f64,
    /// What one of those adds more if it is chosen to be timed.
    pub(crate) sample: f64,
    /// What a timed call that does nothing is measured to take.
    pub(crate) empty_call: f64,
}

/// The lowest costs so far. It is locked only under the shared lock, so never across a `fork`.
static LOWEST: Mutex<Option<Cost>> = Mutex::new(None);

pub(crate) fn cost() -> Cost {
    let known = *LOWEST.lock().unwrap_or_else(PoisonError::into_inner);
    known.unwrap_or_else(measure_again)
}

/// One measurement can be double the truth, on a core that has just woken or has a busy twin.
pub(crate) fn measure_again() -> Cost {
    let ((timed, empty_call), (untimed, _), (mixed, _)) =
        (measure(1), measure(Word::MAX_WEIGHT), measure(8));
    let new = Cost { timed, untimed, sample: ((mixed - untimed) * 8.0).max(timed), empty_call };
    let mut lowest = LOWEST.lock().unwrap_or_else(PoisonError::into_inner);
    let old = lowest.unwrap_or(new);
    *lowest.insert(Cost {
        timed: old.timed.min(timed),
        untimed: old.untimed.min(untimed),
        sample: old.sample.min(new.sample),
        empty_call: old.empty_call.min(empty_call),
    })
}

/// Runs the real hot path on a log that no profile includes. Returns the ticks that a call takes and
/// those that it records, each from the best round.
fn measure(weight: u32) -> (f64, f64) {
    static SITE: Site = Site::new(Declaration::plain("", ""));
    static SLOT: Slot = Slot::new();
    SITE.set_gate(Word::call(StateId(0), weight));
    let round = |_| {
        SLOT.flush(std::mem::take);
        let taken = local::with_slot(&SLOT, || {
            let start = clock::now();
            (0..CALLS).for_each(|_| probe::exit(probe::enter(black_box(&SITE))));
            clock::now().saturating_sub(start)
        });
        (taken, SLOT.flush(|recorder| recorder.tallies().map(|(_, _, ticks)| ticks).sum::<u64>()))
    };
    let best = (0..ROUNDS)
        .map(round)
        .fold((u64::MAX, u64::MAX), |best, next| (best.0.min(next.0), best.1.min(next.1)));
    (best.0 as f64 / f64::from(CALLS), best.1 as f64 / f64::from(CALLS))
}
