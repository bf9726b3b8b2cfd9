//! Choosing sampling periods, and the states that a strict budget stops.
//!
//! An estimate's accuracy depends on the number of timed calls. So all hot states get the same
//! number of timed calls in a second: the largest that fits the budget. A state with fewer calls
//! than that has all of them timed.

use timed_state_core::recorder::costs::Costs;
use timed_state_profile::StateId;
use timed_state_report::costly_states::{Spending, StateCost, costliest};

/// At this period the samples cost little beside the counting, and a longer one would only add
/// error.
const MAX_RATE: u32 = 1024;
/// A sample costs about as much as two timed calls, so a period of two would save nothing.
const MIN_RATE: u32 = 4;
/// Calls can cost more amid real work than they were measured to, so plans leave some of the budget.
const AIM: f64 = 0.75;
/// Timing may take this much of the budget even where counting has used it up. The estimates would
/// otherwise be lost for next to no gain.
const LEAST_FOR_TIMING: f64 = 0.2;
/// How much of a state's highest frequency is remembered from one check to the next. A state whose
/// calls come in bursts then stays sampled between the bursts.
const MEMORY: f64 = 0.9;

/// What one state did between two checks. Frequencies are those of the busiest thread, per tick of
/// the program's own time.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Observed {
    pub(super) calls: f64,
    /// Timings that no sampling can save.
    pub(super) unavoidable: f64,
    /// Whether a counted-only call was open at both checks.
    pub(super) has_long_call: bool,
    /// Its own `sample` option.
    pub(super) declared_rate: u32,
    pub(super) may_stop: bool,
}

#[derive(Clone, Copy, Default)]
struct Remembered {
    frequency: f64,
    /// What its calls so far would have cost at the longest period.
    least_cost: f64,
    is_stopped: bool,
}

pub(super) struct Planner {
    budget: f64,
    /// By state id.
    states: Vec<Remembered>,
    /// The program's own time so far, in ticks.
    elapsed: f64,
}

impl Planner {
    pub(super) fn new(budget: f64) -> Self {
        Self { budget, states: Vec::new(), elapsed: 0.0 }
    }

    /// Takes in the states by id, as they were for `ticks` of the program's own time.
    pub(super) fn observe(&mut self, observed: &[Observed], costs: &Costs, ticks: f64) {
        self.elapsed += ticks;
        self.states.resize(observed.len(), Remembered::default());
        for (state, now) in self.states.iter_mut().zip(observed) {
            // A hot state that has turned to long calls must have each of them timed again soon.
            let kept = if now.has_long_call { 0.0 } else { state.frequency * MEMORY };
            state.frequency = now.calls.max(kept);
            state.least_cost += least_cost(now, costs) * ticks;
        }
    }

    /// Each state's sampling period, by id.
    pub(super) fn rates(&self, observed: &[Observed], costs: &Costs) -> Vec<u32> {
        let rate = |state: &Remembered, level: f64| match (state.frequency / level).ceil() {
            ..=1.0 => 1,
            rate => (rate as u32).clamp(MIN_RATE, MAX_RATE).next_power_of_two(),
        };
        let fits = |level: f64| {
            let states = self.states.iter().zip(observed).filter(|(state, _)| !state.is_stopped);
            let (counting, timing) = states.fold((0.0, 0.0), |(counting, timing), (state, now)| {
                let [to_count, to_time] = cost_at(rate(state, level).max(now.declared_rate), costs);
                let unavoidable = now.unavoidable * costs.of_timed_call();
                // What the longest period would leave of its timing cannot be saved either.
                let least = to_time.min(cost_at(MAX_RATE, costs)[1]);
                (
                    counting + state.frequency * (to_count + least) + unavoidable,
                    timing + state.frequency * (to_time - least),
                )
            });
            timing <= (AIM * self.budget - counting).max(LEAST_FOR_TIMING * self.budget)
        };
        let highest =
            self.states.iter().map(|state| state.frequency).fold(f64::MIN_POSITIVE, f64::max);
        let levels = std::iter::successors(Some(highest), |level| Some(level / 2.0));
        // At a low enough level every state has the longest period, and that always fits.
        let level = levels.take(64).find(|&level| fits(level)).unwrap_or(f64::MIN_POSITIVE);
        self.states.iter().map(|state| rate(state, level)).collect()
    }

    /// The states to stop now: those without which counting fits the budget, over the run so far or
    /// over `horizon` ticks if that is longer. A burst early in a run thus stops nothing unless it is large.
    pub(super) fn stop(&mut self, observed: &[Observed], horizon: f64) -> Vec<StateId> {
        let budget = self.budget * self.elapsed.max(horizon);
        let (mut candidates, mut sunk) = (Vec::new(), 0.0);
        for (id, (state, now)) in (0..).map(StateId).zip(self.states.iter().zip(observed)) {
            if now.may_stop && !state.is_stopped && now.calls + now.unavoidable > 0.0 {
                candidates.push(StateCost { state: id, cost: state.least_cost });
            } else {
                sunk += state.least_cost;
            }
        }
        let for_counting = (AIM - LEAST_FOR_TIMING) * budget;
        let stopped = costliest(&candidates, (for_counting - sunk).max(for_counting / 2.0));
        stopped.iter().for_each(|id| self.states[id.index()].is_stopped = true);
        stopped
    }

    /// What each state in use costs at the longest period, as a share of the program's time so far.
    pub(super) fn least_costs(&self) -> Vec<StateCost> {
        let states =
            (0..).map(StateId).zip(&self.states).filter(|(_, state)| state.least_cost > 0.0);
        states
            .map(|(id, state)| StateCost { state: id, cost: state.least_cost / self.elapsed })
            .collect()
    }
}

/// What counting and what timing adds to the mean call at `rate`.
fn cost_at(rate: u32, costs: &Costs) -> [f64; 2] {
    match rate {
        ..=1 => [0.0, costs.of_timed_call()],
        _ => [costs.counted, (costs.sample.whole + costs.batch) / f64::from(rate)],
    }
}

fn least_cost(state: &Observed, costs: &Costs) -> f64 {
    state.calls * costs.counted + state.unavoidable * costs.of_timed_call()
}

/// Splits the cost of recording at `rates` into counting and timing. `all` is the measured
/// overhead.
pub(super) fn spending(observed: &[Observed], rates: &[u32], costs: &Costs, all: f64) -> Spending {
    observed.iter().zip(rates).fold(
        Spending { all, ..Spending::default() },
        |sum, (state, &rate)| {
            let [to_count, to_time] = cost_at(rate.max(state.declared_rate), costs);
            Spending {
                counting: sum.counting + state.calls * to_count,
                timing: sum.timing
                    + state.calls * to_time
                    + state.unavoidable * costs.of_timed_call(),
                all,
            }
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use timed_state_core::recorder::costs::Cost;

    const COSTS: Costs = Costs {
        counted: 2.0,
        timed: Cost { whole: 24.0, inner: 10.0 },
        sample: Cost { whole: 50.0, inner: 20.0 },
        working: 0.0,
        batch: 0.0,
    };
    const PERIOD: f64 = 1e7;

    fn calls(calls: u32) -> Observed {
        Observed { calls: f64::from(calls) / PERIOD, may_stop: true, ..Observed::default() }
    }

    fn plan(planner: &mut Planner, observed: &[Observed]) -> (Vec<u32>, f64) {
        planner.observe(observed, &COSTS, PERIOD);
        let rates = planner.rates(observed, &COSTS);
        let Spending { counting, timing, .. } = spending(observed, &rates, &COSTS, 0.0);
        (rates, counting + timing)
    }

    #[test]
    fn only_hot_states_are_sampled_and_no_more_than_needed() {
        let (rates, overhead) =
            plan(&mut Planner::new(0.02), &[calls(40_000), calls(10), calls(500)]);
        assert_eq!(rates, [64, 1, 1]);
        assert!(overhead <= 0.02);
        assert_eq!(plan(&mut Planner::new(0.02), &[calls(5000)]).0, [1]);
    }

    #[test]
    fn thousands_of_states_that_are_each_a_little_hot_are_all_sampled() {
        let (rates, overhead) = plan(&mut Planner::new(0.01), &[calls(6); 2000]);
        assert!(rates.iter().all(|&rate| rate > 1) && overhead <= 0.01, "{overhead}");
    }

    #[test]
    fn rare_states_stay_exact_where_counting_alone_is_too_much() {
        let (rates, overhead) = plan(&mut Planner::new(0.01), &[calls(10_000_000), calls(3)]);
        assert!(rates == [MAX_RATE, 1] && overhead > 2.0);
    }

    #[test]
    fn a_pause_keeps_the_rate_and_a_long_call_ends_it() {
        let mut planner = Planner::new(0.02);
        plan(&mut planner, &[calls(40_000)]);
        assert!(plan(&mut planner, &[calls(0)]).0[0] > 1);
        assert_eq!(plan(&mut planner, &[Observed { has_long_call: true, ..calls(2) }]).0, [1]);
    }

    #[test]
    fn only_the_states_whose_counting_is_too_costly_are_stopped() {
        let observed = [
            calls(1_000_000),
            calls(2000),
            Observed { may_stop: false, ..calls(900_000) },
            calls(300_000),
        ];
        let mut planner = Planner::new(0.01);
        plan(&mut planner, &observed);
        assert_eq!(planner.stop(&observed, 1000.0 * PERIOD), []);
        assert_eq!(planner.stop(&observed, PERIOD), [StateId(0), StateId(3)]);
        assert_eq!(planner.stop(&observed, PERIOD), []);
    }
}
