//! Choosing each state's instrument, and the states that a strict budget stops.
//!
//! | A state | is |
//! |---|---|
//! | with long calls, or with few in the whole run so far | timed exactly |
//! | with many calls | sampled, while its calls are frequent |
//! | of those, tiny and costly even to sample | only counted |
//!
//! An estimate's accuracy depends on the number of timed calls. So all hot states get the same
//! number of timed calls in a second: the largest that fits the budget.

use timed_state_core::recorder::costs::Costs;
use timed_state_core::registry::Instrument;
use timed_state_profile::StateId;
use timed_state_report::costly_states::{Spending, StateCost, costliest};

use super::load::Used;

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
/// The states with the fewest calls stay exact while they have this many calls between them, or take this much of the
/// budget.
const EXACT_CALLS: f64 = 120_000.0;
const FOR_EXACT: f64 = 0.5;
/// One sample of a state's longest call may stand for at most this much of the run.
const MOST_FOR_A_SAMPLE: f64 = 0.1;
/// How much of a state's highest frequency is remembered from one period to the next. A state whose
/// calls come in bursts then stays sampled between the bursts.
const MEMORY: f64 = 0.9;
/// If timing a period's calls of a state would take less than this much of the period, they may have turned long.
const NEGLIGIBLE: f64 = 0.0002;

/// A state is *tiny* if its mean call has less self time than one sample costs, and a total of less than this many.
const TINY_TOTAL: f64 = 8.0;
/// Its self time is judged once it has had this many calls.
const ENOUGH_CALLS: u64 = 1000;
/// In one period of this many, the states that are only counted are sampled, to see whether they are still tiny.
const BETWEEN_TRIALS: u64 = 128;

/// What one state did between two checks. Frequencies are those of the busiest thread, per tick of
/// the program's own time.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Observed {
    pub(super) calls: f64,
    /// Timings that no sampling can save.
    pub(super) unavoidable: f64,
    /// The sums over all threads.
    pub(super) used: Used,
    /// Its own `sample` option.
    pub(super) declared_rate: u32,
    pub(super) may_stop: bool,
    pub(super) may_tally: bool,
}

#[derive(Clone, Copy, Default)]
struct Remembered {
    frequency: f64,
    /// The calls of the busiest thread, in the whole run and in this period.
    calls: f64,
    recent_calls: f64,
    /// The sums of the whole run.
    used: Used,
    declared_rate: u32,
    may_tally: bool,
    /// Whether its self time has been that of a tiny state. It grows later, once its callees are only counted.
    was_thin: bool,
    /// What its calls so far would have cost with the cheapest instrument that they can have.
    least_cost: f64,
    is_stopped: bool,
    rate: u32,
    is_tallied: bool,
}

impl Remembered {
    /// Whether timing all its calls would add more than `budget` to its own time.
    fn is_short(&self, budget: f64, costs: &Costs) -> bool {
        let Used { calls, tallied, own, .. } = self.used;
        budget * own.as_f64() < costs.of_timed_call() * (calls - tallied) as f64
    }

    /// Whether a tally would lose little but its call paths.
    fn is_tiny(&self, costs: &Costs) -> bool {
        let Used { calls, tallied, polls, time, has_amounts, .. } = self.used;
        let is_short = time.as_f64() < TINY_TOTAL * costs.sample.whole * (calls - tallied) as f64;
        let has_only_time = polls == 0 && !has_amounts;
        self.was_thin && is_short && has_only_time && self.may_tally && self.declared_rate <= 1
    }

    /// What counting and what timing adds to its mean call at `rate`.
    fn cost_at(&self, rate: u32, costs: &Costs) -> [f64; 2] {
        match rate.max(self.declared_rate) {
            _ if self.is_tallied => [costs.tallied, 0.0],
            ..=1 => [0.0, costs.of_timed_call()],
            rate => [costs.counted, (costs.sample.whole + costs.batch) / f64::from(rate)],
        }
    }
}

#[derive(Default)]
pub(super) struct Planner {
    /// By state id.
    states: Vec<Remembered>,
    /// The program's own time in ticks: so far, and in this period.
    elapsed: f64,
    recent: f64,
    periods: u64,
}

impl Planner {
    /// Takes in the states by id, as they were for `ticks` of the program's own time.
    pub(super) fn observe(&mut self, observed: &[Observed], costs: &Costs, ticks: f64) {
        (self.elapsed, self.recent) = (self.elapsed + ticks, self.recent + ticks);
        self.states.resize(observed.len(), Remembered::default());
        let states = self.states.iter_mut().zip(observed);
        for (state, now) in states.filter(|(_, now)| now.used != Used::default()) {
            // A hot state that has turned to long calls must have each of them timed again soon.
            let kept = if now.used.has_long_call { 0.0 } else { state.frequency };
            state.frequency = now.calls.max(kept);
            state.calls += now.calls * ticks;
            state.recent_calls += now.calls * ticks;
            state.used.add(now.used);
            (state.declared_rate, state.may_tally) = (now.declared_rate, now.may_tally);
            let measured = state.used.calls - state.used.tallied;
            state.was_thin |= measured >= ENOUGH_CALLS
                && state.used.own.as_f64() < costs.sample.whole * measured as f64;
            let counting = if state.is_tiny(costs) { costs.tallied } else { costs.counted };
            state.least_cost +=
                (now.calls * counting + now.unavoidable * costs.of_timed_call()) * ticks;
        }
    }

    /// Forgets some of each state's frequency, and all of it where the period has had only a few calls.
    pub(super) fn end_period(&mut self, costs: &Costs) {
        let ticks = std::mem::take(&mut self.recent).max(1.0);
        self.periods += 1;
        for state in &mut self.states {
            let frequency = std::mem::take(&mut state.recent_calls) / ticks;
            let is_rare = frequency > 0.0 && frequency * costs.of_timed_call() < NEGLIGIBLE;
            state.was_thin &= !is_rare;
            state.frequency = frequency.max(if is_rare { 0.0 } else { state.frequency * MEMORY });
        }
    }

    /// Each state's instrument, by id.
    pub(super) fn plan(
        &mut self,
        observed: &[Observed],
        budget: f64,
        costs: &Costs,
    ) -> Vec<Instrument> {
        let allowed = EXACT_CALLS.max(FOR_EXACT * budget * self.elapsed / costs.of_timed_call());
        let states = (0..).map(StateId).zip(&self.states);
        let short = states.filter(|(_, state)| state.is_short(budget, costs) && !state.is_stopped);
        let short: Vec<_> =
            short.map(|(id, state)| StateCost { state: id, cost: state.calls }).collect();
        let hot = costliest(&short, allowed);
        let unavoidable: f64 = observed.iter().map(|now| now.unavoidable).sum();
        let room = AIM * budget - unavoidable * costs.of_timed_call();

        let was_tallied: Vec<bool> = self.states.iter().map(|state| state.is_tallied).collect();
        self.states.iter_mut().for_each(|state| (state.rate, state.is_tallied) = (1, false));
        let level = self.level(&hot, room, budget, costs);
        let is_trial = (self.periods + 1).is_multiple_of(BETWEEN_TRIALS);
        let is_candidate =
            |state: &Remembered| state.frequency > level && state.is_tiny(costs) && !is_trial;
        let candidates: Vec<_> = (hot.iter().map(|&id| (id, &self.states[id.index()])))
            .filter(|(_, state)| is_candidate(state))
            .map(|(id, state)| StateCost { state: id, cost: state.frequency * costs.counted })
            .collect();
        // One that is counted stays so while it is hot, or its callees would keep changing their call paths.
        let kept = candidates.iter().map(|it| it.state).filter(|id| was_tallied[id.index()]);
        for id in kept.chain(costliest(&candidates, LEAST_FOR_TIMING * budget)) {
            self.states[id.index()].is_tallied = true;
        }

        let level = self.level(&hot, room, budget, costs);
        for id in hot {
            let state = &mut self.states[id.index()];
            let longest = MOST_FOR_A_SAMPLE * self.elapsed / state.used.longest.as_f64().max(1.0);
            let rate = rate_at(state.frequency, level).min(1 << (longest as u32).max(1).ilog2());
            state.rate = if rate < MIN_RATE { 1 } else { rate };
        }
        let instrument = |state: &Remembered| match state.is_tallied {
            true => Instrument::Tally,
            false => Instrument::Period(state.rate),
        };
        self.states.iter().map(instrument).collect()
    }

    /// The highest frequency of timed calls that the `hot` states can each have within `room`.
    fn level(&self, hot: &[StateId], room: f64, budget: f64, costs: &Costs) -> f64 {
        let hot = || hot.iter().map(|id| &self.states[id.index()]);
        let fits = |level: f64| {
            let (counting, timing) = hot().fold((0.0, 0.0), |(counting, timing), state| {
                let [to_count, to_time] = state.cost_at(rate_at(state.frequency, level), costs);
                // What the longest period would leave of its timing cannot be saved either.
                let least = to_time.min(state.cost_at(MAX_RATE, costs)[1]);
                (
                    counting + state.frequency * (to_count + least),
                    timing + state.frequency * (to_time - least),
                )
            });
            timing <= (room - counting).max(LEAST_FOR_TIMING * budget)
        };
        let highest = hot().map(|state| state.frequency).fold(f64::MIN_POSITIVE, f64::max);
        let levels = std::iter::successors(Some(highest), |level| Some(level / 2.0));
        // At a low enough level every state has the longest period, and that always fits.
        levels.take(64).find(|&level| fits(level)).unwrap_or(f64::MIN_POSITIVE)
    }

    /// The states to stop now: those without which counting fits the budget, over the run so far or
    /// over `horizon` ticks if that is longer. A burst early in a run thus stops nothing unless it is large.
    pub(super) fn stop(
        &mut self,
        observed: &[Observed],
        budget: f64,
        horizon: f64,
    ) -> Vec<StateId> {
        let budget = budget * self.elapsed.max(horizon);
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

    /// Splits the cost of recording under the latest plan into counting and timing. `measured` is the overhead
    /// that the threads know of, which lacks that of the tallies.
    pub(super) fn spending(&self, observed: &[Observed], costs: &Costs, measured: f64) -> Spending {
        let mut sum = Spending { all: measured, ..Spending::default() };
        for (state, now) in self.states.iter().zip(observed) {
            let [to_count, to_time] = state.cost_at(state.rate, costs);
            sum.counting += now.calls * to_count;
            sum.timing += now.calls * to_time + now.unavoidable * costs.of_timed_call();
            sum.all += if state.is_tallied { now.calls * to_count } else { 0.0 };
        }
        sum
    }
}

/// The sampling period that leaves at most `level` of the calls to be timed.
fn rate_at(frequency: f64, level: f64) -> u32 {
    match (frequency / level).ceil() {
        ..=1.0 => 1,
        rate => (rate as u32).clamp(MIN_RATE, MAX_RATE).next_power_of_two(),
    }
}

#[cfg(test)]
mod tests {
    use timed_state_core::clock::Ticks;
    use timed_state_core::recorder::costs::Cost;
    use timed_state_core::registry::Instrument::{Period, Tally};

    use super::*;

    const COSTS: Costs = Costs {
        counted: 2.0,
        tallied: 0.5,
        timed: Cost { whole: 24.0, inner: 10.0 },
        sample: Cost { whole: 50.0, inner: 20.0 },
        working: 0.0,
        batch: 0.0,
    };
    const PERIOD: f64 = 1e9;
    const EXACT: Instrument = Instrument::EXACT;

    /// So many calls in a period, each of `length`.
    fn calls(calls: u32, length: i64) -> Observed {
        let (time, longest) = (Ticks(length * i64::from(calls)), Ticks(length));
        Observed {
            calls: f64::from(calls) / PERIOD,
            used: Used { calls: calls.into(), time, own: time, longest, ..Used::default() },
            may_stop: true,
            may_tally: true,
            ..Observed::default()
        }
    }

    /// The plan after one more period, and its overhead.
    fn plan(planner: &mut Planner, observed: &[Observed]) -> (Vec<Instrument>, f64) {
        planner.observe(observed, &COSTS, PERIOD);
        planner.end_period(&COSTS);
        let instruments = planner.plan(observed, 0.02, &COSTS);
        let Spending { counting, timing, .. } = planner.spending(observed, &COSTS, 0.0);
        (instruments, counting + timing)
    }

    fn first_plan(observed: &[Observed]) -> (Vec<Instrument>, f64) {
        plan(&mut Planner::default(), observed)
    }

    #[test]
    fn only_hot_states_are_sampled_and_no_more_than_needed() {
        let (plan, overhead) =
            first_plan(&[calls(4_000_000, 200), calls(1000, 5), calls(50_000, 5)]);
        assert_eq!(plan, [Period(32), EXACT, EXACT]);
        assert!(overhead <= 0.02);
        assert_eq!(first_plan(&[calls(400_000, 5)]).0, [EXACT]);
        assert_eq!(first_plan(&[calls(50_000_000, 5), calls(500_000, 1500)]).0, [Tally, EXACT]);
    }

    #[test]
    fn thousands_of_states_that_are_each_a_little_hot_are_all_sampled() {
        let (plan, overhead) = first_plan(&[calls(1200, 200); 2000]);
        assert!(!plan.contains(&EXACT) && overhead <= 0.02, "{overhead}");
    }

    #[test]
    fn a_tiny_hot_state_is_only_counted_unless_that_would_lose_more_than_its_paths() {
        let tiny = calls(50_000_000, 5);
        let with_work = Observed { used: Used { has_amounts: true, ..tiny.used }, ..tiny };
        let others = [
            with_work,
            Observed { may_tally: false, ..tiny },
            Observed { declared_rate: 64, ..tiny },
        ];
        let (plan, _) = first_plan(&[&[tiny, calls(3, 5)], &others[..]].concat());
        assert_eq!(plan[..2], [Tally, EXACT]);
        assert!(plan[2..].iter().all(|it| matches!(it, Period(2..))), "{plan:?}");
    }

    #[test]
    fn a_state_that_has_had_a_call_of_a_large_part_of_the_run_stays_exact() {
        let short = calls(4_000_000, 200);
        let mixed = Observed { used: Used { longest: Ticks(50_000_000), ..short.used }, ..short };
        assert_eq!(first_plan(&[mixed]).0, [EXACT]);
    }

    #[test]
    fn a_pause_keeps_the_instrument_and_long_or_rare_calls_end_it() {
        let open =
            Observed { used: Used { has_long_call: true, ..Used::default() }, ..calls(0, 0) };
        for (hot, later) in [(calls(4_000_000, 200), open), (calls(50_000_000, 5), calls(2, 0))] {
            let mut planner = Planner::default();
            let first = plan(&mut planner, &[hot]).0;
            assert!(first != [EXACT] && plan(&mut planner, &[calls(0, 0)]).0 != [EXACT]);
            assert_eq!(plan(&mut planner, &[later]).0, [EXACT]);
        }
    }

    #[test]
    fn a_counted_state_is_tried_again_and_stays_sampled_once_it_has_grown() {
        let (mut planner, mut plans) = (Planner::default(), vec![]);
        plans.push(plan(&mut planner, &[calls(2_500_000, 5)]).0[0]);
        for _ in 0..2 * BETWEEN_TRIALS {
            let mut grown = calls(3_000_000, if plans.last() == Some(&Tally) { 0 } else { 900 });
            grown.used.tallied = if plans.last() == Some(&Tally) { grown.used.calls } else { 0 };
            plans.push(plan(&mut planner, &[grown]).0[0]);
        }
        let last_counted = plans.iter().rposition(|&it| it == Tally);
        assert_eq!(last_counted, Some(BETWEEN_TRIALS as usize - 3));
    }

    #[test]
    fn only_the_states_whose_counting_is_too_costly_are_stopped() {
        let observed = [
            calls(400_000_000, 1),
            calls(200_000, 1),
            Observed { may_stop: false, ..calls(360_000_000, 1) },
            calls(120_000_000, 1),
        ];
        let mut planner = Planner::default();
        plan(&mut planner, &observed);
        assert_eq!(planner.stop(&observed, 0.01, 1000.0 * PERIOD), []);
        assert_eq!(planner.stop(&observed, 0.01, PERIOD), [StateId(0), StateId(3)]);
        assert_eq!(planner.stop(&observed, 0.01, PERIOD), []);
    }
}
