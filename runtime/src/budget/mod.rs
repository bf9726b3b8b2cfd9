//! Keeping overhead within a budget. A thread of its own looks at the last few milliseconds' calls
//! and sets each state's rate of sampling. It is not left to the program's threads, because the
//! change that matters most, from many short calls to a few long ones, makes them fall silent.

mod plan;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use timed_state_profile::MPI_GROUP;
use timed_state_profile::units::percent;

use self::plan::{Observed, Planner};
use crate::config::BUDGET_TOLERANCE;
use crate::cost::{self, cost};
use crate::heap::Ours;
use crate::recorder::load::Load;
use crate::shared::{self, Shared};
use crate::warn::warn;
use crate::{clock, sys, trace};

const PERIOD: Duration = Duration::from_millis(10);
/// This many periods in a row beyond the budget get a warning.
const PATIENCE: u32 = 20;

/// Starts the thread, the first time that it is called.
pub(crate) fn start() {
    static STARTED: AtomicBool = AtomicBool::new(false);
    if !STARTED.swap(true, Ordering::Relaxed)
        && let Err(error) = sys::spawn_quiet("ts-budget", steer_for_ever)
    {
        warn(format_args!("cannot start the thread that keeps the budget: {error}"));
    }
}

fn steer_for_ever() {
    let _ours = Ours::begin();
    let (mut planner, mut last, mut missed) = (Planner::default(), clock::now(), 0);
    // The first look comes early, so that a short program is thinned too.
    let mut wait = PERIOD / 5;
    for look in 1_u64.. {
        std::thread::sleep(wait);
        let began = Instant::now();
        let Some(Some((budget, expected, prints))) = shared::with(|shared| {
            let budget = shared.settings.budget?;
            if look.is_power_of_two() {
                cost::measure_again();
            }
            Some((budget, steer(shared, &mut planner, budget, &mut last), shared.prints()))
        }) else {
            return;
        };
        missed = if expected > budget * BUDGET_TOLERANCE || missed > PATIENCE {
            missed.saturating_add(1)
        } else {
            0
        };
        if missed == PATIENCE && prints {
            warn(format_args!(
                "the budget of {} cannot be met: counting the calls alone takes {}; turn the hottest states off with TIMED_STATE_FILTER",
                percent(budget),
                percent(expected)
            ));
        }
        // With many threads and paths, looking must itself stay a small part of the budget.
        wait = began.elapsed().div_f64((budget / 2.0).max(1e-4)).clamp(PERIOD, 20 * PERIOD);
    }
}

/// Sets the rates, and returns the overhead to expect with them.
fn steer(shared: &mut Shared, planner: &mut Planner, budget: f64, last: &mut u64) -> f64 {
    let (cost, now) = (cost(), clock::now());
    let window = now.saturating_sub(std::mem::replace(last, now)).max(1);
    let mut observed = vec![Observed::default(); shared.registry.states().len()];
    let mut add = |load: Load, ticks: u64| {
        for (state, used) in load.states {
            let Some(observed) = observed.get_mut(state.index()) else { continue };
            observed.calls = observed.calls.max(used.calls as f64 * window as f64 / ticks as f64);
            (observed.timed, observed.ticks) =
                (observed.timed + used.timed, observed.ticks + used.ticks);
            observed.open |= used.open;
        }
    };
    for slot in shared.threads.slots() {
        let mut load = Load::default();
        slot.read(|recorder| {
            recorder.advance(now, Some(window));
            recorder.take_load(&mut load);
        });
        add(load, window);
    }
    // Threads that came and went count as one, which ran for as long as all of them.
    let (ended, lived) = shared.threads.take_ended_load();
    add(ended, lived.max(window));

    for (state, observed) in shared.registry.states().iter().zip(&mut observed) {
        // A trace's messages would lose the calls around them.
        observed.exempt = state.group == MPI_GROUP && trace::is_active();
        observed.declared = shared.registry.declared_rate(timed_state_profile::StateId(state.id));
    }
    let plan = planner.plan(&observed, cost, window as f64, budget);
    shared.registry.set_rates(&plan.rates);
    plan.overhead
}
