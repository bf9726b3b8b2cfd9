//! Keeping overhead within a budget.
//!
//! Every few milliseconds, a background thread *checks* how often each state was called, and sets
//! the states' sampling periods. The program's threads cannot do this. The change that matters most
//! is from many short calls to a few long ones, and after it those threads rarely run our code.

mod load;
mod plan;

use std::time::{Duration, Instant};

use timed_state_core::clock::{self, Reading, Ticks};
use timed_state_core::recorder::costs::Costs;
use timed_state_core::recorder::thread_list::{RecordedThread, ThreadList};
use timed_state_core::recorder::timeline;
use timed_state_profile::{Incident, Profile, StateId};
use timed_state_report::costly_states::{costliest, filter_line};
use timed_state_report::units::percent;

use self::load::Load;
use self::plan::{Observed, Planner};
use crate::background::Ticker;
use crate::config::{Budget, companions};
use crate::shared::service::{Contribution, Errand, Service};
use crate::shared::{self, Shared};
use crate::warn::warn;

const PERIOD: Duration = Duration::from_millis(10);
/// The first checks come sooner, so that a short program is sampled too. The wait doubles after
/// each.
const FIRST_PERIOD: Duration = Duration::from_millis(1);
/// The user is warned once this many checks in a row have found the budget missed.
const PATIENCE: u32 = 24;
/// A strict budget assumes that a run lasts at least this long, in nanoseconds.
const HORIZON_NS: f64 = 200e6;

pub(super) struct Budgeting;

#[derive(Default)]
struct HasStarted(bool);

/// What the threads did that have ended since the last check, and for how long they lived together.
#[derive(Default)]
struct Ended {
    load: Load,
    lived: Ticks,
}

impl Service for Budgeting {
    fn after_change(&self, shared: &mut Shared) -> Option<Errand> {
        let budget = shared.settings.budget.flatten()?;
        let is_new = !std::mem::replace(&mut shared.memos.get::<HasStarted>().0, true);
        is_new.then(|| Box::new(move || start(budget)) as _)
    }

    fn thread_ends(&self, shared: &mut Shared, thread: &RecordedThread) {
        if let Some(load) = shared.settings.budget.flatten().and_then(|_| Load::take(thread)) {
            let ended = shared.memos.get::<Ended>();
            ended.load.add(load);
            ended.lived += thread.age();
        }
    }

    fn snapshot(&self, _: &ThreadList) -> Option<Box<dyn Contribution>> {
        let budget = shared::locked(|shared| shared.settings.budget.flatten())??;
        Some(Box::new(move |profile: &mut Profile| judge(budget, profile)))
    }
}

/// Notes the budget in `profile`, and whether it was missed.
fn judge(budget: Budget, profile: &mut Profile) {
    profile.clock.budget_ppm = (budget.share * 1e6).round().max(1.0) as u64;
    profile.clock.budget_is_strict = budget.is_strict;
    let overhead: u64 = profile.threads.iter().map(|thread| thread.overhead_ns).sum();
    let thread_time: u64 = profile.threads.iter().map(|thread| thread.span_ns).sum();
    if budget.is_missed_by(overhead as f64 / thread_time as f64) {
        profile.incidents.add(Incident::BudgetMissed, 1);
    }
}

fn start(budget: Budget) {
    let (planner, looked) = (Planner::new(budget.share), clock::now());
    let mut controller = Controller { budget, planner, looked, missed: 0, wait: None };
    if let Err(error) = Ticker::start("ts-budget", move || controller.round()) {
        warn(format_args!("cannot start the thread that keeps the budget: {error}"));
    }
}

struct Controller {
    budget: Budget,
    planner: Planner,
    looked: Reading,
    /// How many checks in a row have found the budget missed. Past `PATIENCE` the count only grows,
    /// so that there is one warning.
    missed: u32,
    /// The wait before the latest check. `None` before the first round.
    wait: Option<Duration>,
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
    /// Makes one check, and returns the time until the next.
    fn round(&mut self) -> Option<Duration> {
        let Some(wait) = self.wait else { return Some(*self.wait.insert(FIRST_PERIOD)) };
        let began = Instant::now();
        let warning = shared::with_thread_list(|threads| {
            let loads = threads.live().iter().filter_map(|thread| Load::take(thread));
            let (costs, loads) = (threads.costs(), loads.collect());
            shared::locked(|shared| self.steer(shared, costs, loads))
        })??;
        warning.into_iter().for_each(warn);
        // With many threads and paths, the checks themselves must stay a small part of the budget.
        let affordable = began.elapsed().div_f64((self.budget.share / 4.0).max(1e-4));
        self.wait = Some((2 * wait).min(affordable.max(PERIOD)));
        self.wait
    }

    /// Sets the gates, given the live threads' `costs` and `loads`. Returns a warning, if one is due.
    fn steer(
        &mut self,
        shared: &mut Shared,
        costs: Option<Costs>,
        loads: Vec<Load>,
    ) -> Option<String> {
        let (costs, seen) =
            (costs.unwrap_or_else(|| shared.threads.costs()), self.observe(shared, loads));
        self.planner.observe(&seen.states, &costs, seen.program_time);
        if self.budget.is_strict {
            let stopped =
                self.planner.stop(&seen.states, HORIZON_NS / shared.time.clock.ns_per_tick());
            stopped.into_iter().for_each(|state| shared.registry.stop(state));
        }
        let rates = self.planner.rates(&seen.states, &costs);
        shared.registry.set_rates(&rates);

        let is_missed = self.budget.is_missed_by(seen.overhead) || self.missed >= PATIENCE;
        self.missed = if is_missed { self.missed.saturating_add(1) } else { 0 };
        (self.missed == PATIENCE && shared.run.prints()).then(|| {
            let reason = plan::spending(&seen.states, &rates, &costs, seen.overhead).reason();
            format!(
                "the budget of {} cannot be met: {reason}{}",
                percent(self.budget.share),
                self.cure(shared)
            )
        })
    }

    fn cure(&self, shared: &Shared) -> String {
        let (costs, registry) = (self.planner.least_costs(), &shared.registry);
        let off = costliest(&costs, self.budget.share / 2.0);
        if off.is_empty() {
            return String::new();
        }
        let in_use = costs.iter().map(|cost| cost.state);
        let line = filter_line(&registry.filter().to_string(), registry.states(), in_use, &off);
        format!("; turn the costliest states off with {line}")
    }

    fn observe(&mut self, shared: &mut Shared, loads: Vec<Load>) -> Observation {
        let now = clock::now();
        let window = (now - std::mem::replace(&mut self.looked, now)).max(Ticks(1));
        // Threads that came and went count as one, which ran for as long as all of them.
        let Ended { load: ended, lived } = std::mem::take(shared.memos.get());
        let loads = loads.into_iter().map(|load| (load, window));
        let states = vec![Observed::default(); shared.registry.states().len()];
        let mut seen = Observation { states, program_time: window.as_f64(), overhead: 0.0 };
        loads.chain([(ended, lived.max(window))]).for_each(|(load, time)| seen.add(load, time));

        for (info, state) in shared.registry.states().iter().zip(&mut seen.states) {
            state.may_stop = !companions::is_wrapped_call(info);
            state.declared_rate = shared.registry.declared_rate(StateId(info.id));
            // MPI calls are not sampled in a trace, because each message needs the call around it.
            if !state.may_stop && timeline::are_kept() {
                state.unavoidable += std::mem::take(&mut state.calls);
            }
        }
        seen
    }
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
            state.has_long_call |= used.has_long_call;
        }
    }
}
