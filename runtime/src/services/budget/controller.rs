//! One check of the budget: from what the threads have done to the gates, and to the time of the next check.

use std::time::Duration;

use timed_state_core::clock::{self, Reading, Ticks};
use timed_state_core::recorder::timeline;
use timed_state_core::registry::Instrument;
use timed_state_profile::{OPENMP_GROUP, Role, StateId, StateInfo};
use timed_state_report::costly_states::TUNING;
use timed_state_report::units::percent;

use super::load::Load;
use super::plan::{Observed, Planner};
use crate::config::Budget;
use crate::shared::Shared;

/// The time between checks while few calls are timed, in nanoseconds. It is longer where a check is slow.
const PERIOD_NS: f64 = 10e6;
/// While many calls are timed, a check is due once they have cost this many times as much as the last check.
const TIMING_BETWEEN_CHECKS: f64 = 16.0;
const CALLS_IN_A_BATCH: f64 = 512.0;
/// A user who has asked for a budget is warned once it has been missed for this many periods in a row.
const PATIENCE: u32 = 24;
/// A strict budget assumes that a run lasts at least this long, in nanoseconds.
const HORIZON_NS: f64 = 200e6;

#[derive(Default)]
pub(super) struct Controller {
    planner: Planner,
    /// The latest check, and the latest that ended a period.
    looked: Option<Reading>,
    period_began: Option<Reading>,
    /// What the threads did that have ended since the last check, and for how long they lived together.
    ended: (Load, Ticks),
    /// For how many periods in a row the budget was missed. Past `PATIENCE` the count only grows, so that there is one
    /// warning.
    missed: u32,
    /// The length of a period, while any state is not exact.
    wait: Option<Duration>,
}

/// What follows from a check.
pub(super) struct Next {
    /// The next check comes after so many batches of calls, or when it is `due`.
    pub(super) batches: i64,
    pub(super) due: Reading,
    pub(super) warning: Option<String>,
}

/// What all threads did between two checks.
struct Observation {
    /// By state id.
    states: Vec<Observed>,
    /// The program's own time, on the thread that had the least.
    program_time: f64,
    /// What recording added to that, as a share of it.
    overhead: f64,
}

impl Controller {
    pub(super) fn note_ended(&mut self, load: Load, lived: Ticks) {
        self.ended.0.add(load);
        self.ended.1 += lived;
    }

    /// The time between checks, unless all states are exact.
    pub(super) fn wait_while_active(&self) -> Option<Duration> {
        self.wait
    }

    /// For when there is no budget any more. Returns whether any state was not exact.
    pub(super) fn stand_down(&mut self) -> bool {
        self.wait.take().is_some()
    }

    /// Sets the gates, given the live threads' `loads`, in a check that `began` then.
    pub(super) fn steer(
        &mut self,
        shared: &mut Shared,
        budget: Budget,
        loads: Vec<Load>,
        began: Reading,
    ) -> Next {
        let costs = shared.threads.list().costs().unwrap_or_else(|| shared.threads.costs());
        let (seen, ns_per_tick) = (self.observe(shared, loads), shared.time.clock.ns_per_tick());
        self.planner.observe(&seen.states, &costs, seen.program_time);
        let period_began = *self.period_began.get_or_insert(began);
        let ends_period = (began - period_began).as_f64() >= PERIOD_NS / ns_per_tick;
        if ends_period {
            self.period_began = Some(began);
            self.planner.end_period(&costs);
        }
        if budget.is_strict {
            let stopped = self.planner.stop(&seen.states, budget.share, HORIZON_NS / ns_per_tick);
            stopped.into_iter().for_each(|state| shared.registry.stop(state));
        }
        let instruments = self.planner.plan(&seen.states, budget.share, &costs);
        shared.registry.set_instruments(&instruments);

        let spending = self.planner.spending(&seen.states, &costs, seen.overhead);
        if ends_period {
            let is_missed = budget.is_missed_by(spending.all) || self.missed >= PATIENCE;
            self.missed = if is_missed { self.missed.saturating_add(1) } else { 0 };
        }
        let warns = ends_period && self.missed == PATIENCE && shared.settings.budget.is_some();
        let warning = (warns && shared.run.prints()).then(|| {
            let (share, reason) = (percent(budget.share), spending.reason());
            format!("the budget of {share} cannot be met: {reason}. {TUNING}")
        });

        // With many threads and paths, the checks themselves must stay a small part of the budget.
        let (now, is_active) =
            (clock::now(), instruments.iter().any(|&it| it != Instrument::EXACT));
        let took = (now - began).as_f64();
        let wait = (took / (budget.share / 4.0).max(1e-4)).max(PERIOD_NS / ns_per_tick);
        self.wait = is_active.then(|| Duration::from_nanos((wait * ns_per_tick) as u64));
        let batch = CALLS_IN_A_BATCH * costs.of_timed_call().max(1.0);
        let batches = (TIMING_BETWEEN_CHECKS * took / batch).ceil().max(1.0) as i64;
        Next { batches, due: Reading(now.0.saturating_add(wait as u64)), warning }
    }

    fn observe(&mut self, shared: &Shared, loads: Vec<Load>) -> Observation {
        let now = clock::now();
        let since = self.looked.replace(now).unwrap_or(shared.time.began).max(shared.time.began);
        let window = (now - since).max(Ticks(1));
        // Threads that came and went count as one, which ran for as long as all of them.
        let (ended, lived) = std::mem::take(&mut self.ended);
        let loads = loads.into_iter().map(|load| (load, window));
        let states = vec![Observed::default(); shared.registry.states().len()];
        let mut seen = Observation { states, program_time: window.as_f64(), overhead: 0.0 };
        loads.chain([(ended, lived.max(window))]).for_each(|(load, time)| seen.add(load, time));

        let states = shared.registry.states().iter().zip(&mut seen.states);
        for (info, state) in states.filter(|(_, state)| state.used != Default::default()) {
            state.may_stop = !info.is_wrapped_call();
            state.may_tally = is_only_code(info);
            state.declared_rate = shared.registry.declared_rate(StateId(info.id));
            // MPI calls are not sampled in a trace, because each message needs the call around it.
            if !state.may_stop && timeline::are_kept() {
                state.unavoidable += std::mem::take(&mut state.calls);
            }
        }
        seen
    }
}

/// Whether the state neither waits nor moves data. The findings need the time of those that do.
fn is_only_code(state: &StateInfo) -> bool {
    matches!(state.role, Role::Function | Role::Code)
        && !state.is_wrapped_call()
        && state.group != OPENMP_GROUP
}

impl Observation {
    fn add(&mut self, load: Load, time: Ticks) {
        // Where nearly all of the time is ours, the rest is smaller than the error of our estimate.
        let program_time = (time - load.overhead).as_f64().max(time.as_f64() / 16.0);
        self.program_time = self.program_time.min(program_time);
        self.overhead = self.overhead.max(load.overhead.as_f64() / program_time);
        for (state, used) in load.states {
            let Some(state) = self.states.get_mut(state.index()) else { continue };
            state.calls = state.calls.max(used.calls as f64 / program_time);
            state.unavoidable = state.unavoidable.max(used.polls as f64 / program_time);
            state.used.add(used);
        }
    }
}
