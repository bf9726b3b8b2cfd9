//! Keeping overhead within a budget.
//!
//! Every few milliseconds, a background thread *checks* how often each state was called, and sets
//! the states' sampling periods. The program's threads cannot do this. The change that matters most
//! is from many short calls to a few long ones, and after it those threads rarely run our code.

mod plan;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use timed_state_profile::StateId;
use timed_state_report::costly_states::{costliest, filter_line};
use timed_state_report::units::percent;

use self::plan::{Observed, Planner};
use crate::clock::{self, Reading, Ticks};
use crate::config::{Budget, companions};
use crate::recorder::costs::Costs;
use crate::recorder::load::Load;
use crate::recorder::thread_list::ThreadList;
use crate::shared::{self, Shared};
use crate::warn::warn;
use crate::{background, trace};

const PERIOD: Duration = Duration::from_millis(10);
/// The first checks come sooner, so that a short program is sampled too. The wait doubles after
/// each.
const FIRST_PERIOD: Duration = Duration::from_millis(1);
/// The user is warned once this many checks in a row have found the budget missed.
const PATIENCE: u32 = 24;
/// A strict budget assumes that a run lasts at least this long, in nanoseconds.
const HORIZON_NS: f64 = 200e6;

/// Starts the thread, the first time that it is called.
pub(crate) fn start(budget: Budget) {
    static STARTED: AtomicBool = AtomicBool::new(false);
    if STARTED.swap(true, Ordering::Relaxed) {
        return;
    }
    let controller =
        Controller { budget, planner: Planner::new(budget.share), looked: clock::now(), missed: 0 };
    if let Err(error) = background::spawn("ts-budget", || controller.run()) {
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
    fn run(mut self) {
        let mut wait = FIRST_PERIOD;
        loop {
            std::thread::sleep(wait);
            let began = Instant::now();
            let look = |thread_list: ThreadList| {
                let (costs, loads) = (thread_list.costs(), thread_list.take_loads());
                shared::locked(|shared| self.steer(shared, costs, loads))
            };
            let Some(warning) = shared::with_thread_list(look) else { return };
            warning.inspect(|warning| warn(warning));
            // With many threads and paths, the checks themselves must stay a small part of the
            // budget.
            let affordable = began.elapsed().div_f64((self.budget.share / 4.0).max(1e-4));
            wait = (2 * wait).min(affordable.max(PERIOD));
        }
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
        let (ended, lived) = shared.threads.take_ended_load();
        let loads = loads.into_iter().map(|load| (load, window));
        let states = vec![Observed::default(); shared.registry.states().len()];
        let mut seen = Observation { states, program_time: window.as_f64(), overhead: 0.0 };
        loads.chain([(ended, lived.max(window))]).for_each(|(load, time)| seen.add(load, time));

        for (info, state) in shared.registry.states().iter().zip(&mut seen.states) {
            state.may_stop = !companions::is_wrapped_call(info);
            state.declared_rate = shared.registry.declared_rate(StateId(info.id));
            // MPI calls are not sampled in a trace, because each message needs the call around it.
            if !state.may_stop && trace::is_active() {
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
