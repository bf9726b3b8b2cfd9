//! Choosing rates.
//!
//! An estimate is as good as the number of calls timed, so all hot states get the same number in a
//! period: the largest that fits the budget. A state with fewer calls than that stays exact, and so
//! does one whose calls are long enough for their timing to be a small part of them.

use crate::shared::Cost;

/// Here the samples cost a tenth of what counting does; thinning further would only add error.
const MAX_RATE: u32 = 128;
/// Timed calls that each state keeps in a period, whatever the budget.
const MIN_TIMED: f64 = 16.0;
/// The costs were measured in a tight loop, and are higher amid real work.
const AIM: f64 = 0.75;

/// One state in one period.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Observed {
    /// On the thread that made most.
    pub(super) calls: f64,
    /// The calls timed on all threads, and their ticks.
    pub(super) timed: u64,
    pub(super) ticks: u64,
    /// Whether a thread was in it when we looked.
    pub(super) open: bool,
    /// Its own `sample` option.
    pub(super) declared: u32,
    pub(super) exempt: bool,
}

#[derive(Clone, Copy, Default)]
struct Remembered {
    calls: f64,
    mean_ticks: f64,
}

#[derive(Default)]
pub(super) struct Planner {
    states: Vec<Remembered>,
}

pub(super) struct Plan {
    /// By state id.
    pub(super) rates: Vec<u32>,
    /// As a share of the period.
    pub(super) overhead: f64,
}

impl Planner {
    pub(super) fn plan(
        &mut self,
        observed: &[Observed],
        cost: Cost,
        period: f64,
        budget: f64,
    ) -> Plan {
        self.states.resize(observed.len(), Remembered::default());
        for (state, now) in self.states.iter_mut().zip(observed) {
            // A state that comes in bursts stays thinned between them. But one that is found open
            // after few calls has become long, and each of those matters.
            state.calls = if now.open && now.calls < state.calls / 64.0 {
                now.calls
            } else {
                now.calls.max(state.calls / 2.0)
            };
            if now.timed > 0 {
                state.mean_ticks = now.ticks as f64 / now.timed as f64;
            }
        }
        let rate = |state: &Remembered, now: &Observed, timed: f64| {
            let is_long = state.mean_ticks * budget > 4.0 * cost.timed;
            if is_long || now.exempt {
                1
            } else {
                ((state.calls / timed).ceil().min(MAX_RATE.into()) as u32).next_power_of_two()
            }
        };
        let overhead = |timed: f64, calls: fn(&Remembered, &Observed) -> f64| {
            let active = self.states.iter().zip(observed).filter(|(state, _)| state.calls >= 1.0);
            let each = |rate: u32| {
                if rate > 1 { cost.untimed + cost.sample / f64::from(rate) } else { cost.timed }
            };
            active
                .map(|(state, now)| {
                    calls(state, now) * each(rate(state, now, timed).max(now.declared))
                })
                .sum::<f64>()
                / period
        };
        let mut timed = self.states.iter().map(|state| state.calls).fold(MIN_TIMED, f64::max);
        while timed > MIN_TIMED && overhead(timed, |state, _| state.calls) > budget * AIM {
            timed = (timed / 2.0).max(MIN_TIMED);
        }
        Plan {
            rates: self
                .states
                .iter()
                .zip(observed)
                .map(|(state, now)| rate(state, now, timed))
                .collect(),
            overhead: overhead(timed, |_, now| now.calls),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const COST: Cost = Cost { timed: 24.0, untimed: 2.0, sample: 50.0 };

    fn calls(calls: u64, each: u64) -> Observed {
        Observed {
            calls: calls as f64,
            timed: calls,
            ticks: calls * each,
            declared: 1,
            ..Observed::default()
        }
    }

    fn plan(planner: &mut Planner, observed: &[Observed]) -> Plan {
        planner.plan(observed, COST, 1e7, 0.02)
    }

    #[test]
    fn only_hot_and_short_states_are_thinned_and_no_more_than_needed() {
        let plan = plan(
            &mut Planner::default(),
            &[
                calls(40_000, 200),
                calls(10, 50),
                calls(1500, 6000),
                Observed { exempt: true, ..calls(500, 50) },
            ],
        );
        assert_eq!(plan.rates, [128, 1, 1, 1]);
        assert!(plan.overhead <= 0.02);
    }

    #[test]
    fn nothing_is_thinned_within_the_budget_and_too_much_is_admitted() {
        assert_eq!(plan(&mut Planner::default(), &[calls(5000, 100)]).rates, [1]);
        let hopeless = plan(&mut Planner::default(), &[calls(1_000_000, 5)]);
        assert!(hopeless.rates == [MAX_RATE] && hopeless.overhead > 0.2);
    }

    #[test]
    fn a_pause_keeps_the_rate_and_a_long_call_ends_it() {
        let mut planner = Planner::default();
        plan(&mut planner, &[calls(40_000, 200)]);
        assert!(plan(&mut planner, &[calls(0, 0)]).rates[0] > 1);
        assert_eq!(
            plan(&mut planner, &[Observed { open: true, timed: 0, ..calls(2, 0) }]).rates,
            [1]
        );
    }
}
