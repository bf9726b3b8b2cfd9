//! What recording costs on this machine, measured only when somebody asks.

use std::hint::black_box;
use std::sync::{Mutex, PoisonError};

use timed_state_profile::StateId;

use crate::clock;
use crate::probe::{self, Unasked};
use crate::recorder::event::Word;
use crate::recorder::local::{self, Slot};
use crate::registry::site::{Declaration, Site};
use crate::shared::Cost;

/// Eight logs' worth, so that a round pays its share of replay.
const CALLS: u32 = 2048;
const ROUNDS: u32 = 5;

/// The lowest costs so far. It is locked only under the shared lock, so never across a `fork`.
static LOWEST: Mutex<Option<Cost>> = Mutex::new(None);

pub(crate) fn cost() -> Cost {
    let known = *LOWEST.lock().unwrap_or_else(PoisonError::into_inner);
    known.unwrap_or_else(measure_again)
}

/// One measurement can be double the truth, on a core that has just woken or has a busy twin.
pub(crate) fn measure_again() -> Cost {
    let [timed, untimed, mixed] = [1, Word::MAX_WEIGHT, 8].map(measure);
    let new = Cost { timed, untimed, sample: ((mixed - untimed) * 8.0).max(timed) };
    let mut lowest = LOWEST.lock().unwrap_or_else(PoisonError::into_inner);
    let old = lowest.unwrap_or(new);
    *lowest.insert(Cost {
        timed: old.timed.min(timed),
        untimed: old.untimed.min(untimed),
        sample: old.sample.min(new.sample),
    })
}

/// Runs the real hot path on a log that no profile includes. Returns a call's ticks in the best round.
fn measure(weight: u32) -> f64 {
    static SITE: Site = Site::new(Declaration::plain("", ""));
    static SLOT: Slot = Slot::new();
    SITE.set_gate(Word::call(StateId(0), weight));
    SLOT.flush(std::mem::take);
    let round = |_| {
        let start = clock::now();
        (0..CALLS).for_each(|_| probe::exit(probe::enter::<Unasked>(black_box(&SITE))));
        clock::now().saturating_sub(start)
    };
    local::with_slot(&SLOT, || (0..ROUNDS).map(round).min()).unwrap_or(0) as f64 / f64::from(CALLS)
}
