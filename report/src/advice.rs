//! Naming the states whose recording distorts the run, and what to do about them.

use timed_state_profile::{Arrange, Incident, MPI_GROUP, Merged, MpiKind, Role, StateId, Stats};

use super::View;
use crate::costly_states::Spending;
use crate::units::{counted, duration, share};

/// Below this, the whole run is too short for its overhead to be worth a change.
pub(crate) const LEAST_NS: u64 = 500_000;
/// A function is better only counted if its mean call has less self time, and is shorter in all, than so many timed
/// calls cost, and if timing all its calls would take this much of the run.
const TINY_SELF: f64 = 4.0;
const TINY_TOTAL: f64 = 20.0;
const HOT: f64 = 0.001;

/// What to do about the overhead.
#[derive(Clone, Debug, Default)]
pub struct Advice {
    /// Whole sentences.
    pub sentences: Vec<String>,
    /// A command that the last of them refers to. It is for pasting, so it must stay one line.
    pub setting: Option<String>,
}

impl Advice {
    /// The sentences, and then the command.
    #[must_use]
    pub(crate) fn into_lines(self) -> Vec<String> {
        self.sentences.into_iter().chain(self.setting).collect()
    }
}

impl View<'_> {
    /// What to do about the states that cost too much, and why a budget was missed.
    #[must_use]
    pub fn advice(&self) -> Advice {
        if self.options.of_groups {
            return Advice::default();
        }
        let mut sentences = match self.summary.origin.clock.budget_ppm {
            0 => self.without_a_budget(),
            _ if self.summary.incidents.get(Incident::BudgetMissed) > 0 => vec![self.why_missed()],
            _ => Vec::new(),
        };
        let tuning = self.tuning();
        sentences.extend(tuning.sentences);
        Advice { sentences, ..tuning }
    }

    /// The functions that had better be compiled as `calls_only`, and are not yet.
    #[must_use]
    pub fn worth_only_counting(&self) -> Vec<StateId> {
        let call_ns = self.summary.origin.clock.call_cost_ps as f64 / 1e3;
        let is_worth = |&(state, Merged { stats, .. }): &(StateId, &Merged)| {
            let (info, timing_ns) = (&self.summary.states[state], stats.calls as f64 * call_ns);
            let is_compiled =
                stats.calls_only.calls.saturating_sub(stats.calls_only.at_run_time) == stats.calls;
            // A future, declared work and allocations need a call to belong to.
            let has_only_time = stats.elapsed.is_empty() && stats.counters.is_zero();
            info.role == Role::Function
                && !info.file.is_empty()
                && !is_compiled
                && has_only_time
                && timing_ns >= HOT * self.program_ns as f64
                && (stats.own_ns() as f64) < TINY_SELF * timing_ns
                && (stats.total_ns as f64) < TINY_TOTAL * timing_ns
        };
        self.all_entered().filter(is_worth).map(|(state, _)| state).collect()
    }

    fn tuning(&self) -> Advice {
        let (tiny, clock) = (self.worth_only_counting(), &self.summary.origin.clock);
        let costs = tiny.iter().map(|state| clock.cost_ns(&self.states[state.index()].stats));
        if costs.fold(0, u64::saturating_add) < self.least_cost_ns() {
            return Advice::default();
        }
        let first = match self.options.run {
            Some(_) => "",
            None => ", once you have saved a run with TIMED_STATE_DIR=run",
        };
        Advice {
            sentences: vec![format!(
                "To have the next build only count {}, run this in the workspace{first}:",
                counted(tiny.len() as u64, "tiny function")
            )],
            setting: Some(format!(
                "timed-state tune {}",
                self.options.run.as_deref().unwrap_or("run")
            )),
        }
    }

    fn least_cost_ns(&self) -> u64 {
        LEAST_NS.max(self.summary.thread_ns / 100)
    }

    /// The states whose recording can slow the run. A polling loop would go on as long without it.
    fn in_use(&self) -> impl Iterator<Item = (StateId, &Merged)> {
        self.all_entered().filter(|&(state, _)| self.kind(state) != Some(MpiKind::Poll))
    }

    fn timing_ns(&self, stats: &Stats) -> u64 {
        (stats.timed_calls() as f64 * self.summary.origin.clock.call_cost_ps as f64 / 1e3) as u64
    }

    fn without_a_budget(&self) -> Vec<String> {
        let distorts = |(_, Merged { stats, .. }): &(StateId, &Merged)| {
            self.timing_ns(stats) >= self.least_cost_ns().max(stats.total_ns / 20)
                && stats.elapsed.is_empty()
        };
        let mut costly: Vec<_> = self.in_use().filter(distorts).collect();
        costly.arrange_by_key(|(_, state)| std::cmp::Reverse(self.timing_ns(&state.stats)));
        // Sampling helps calls that are too short to measure little, so one example of them is enough.
        let mut short = 0;
        costly.retain(|(_, state)| {
            short += u32::from(self.is_too_short(&state.stats));
            short <= 1 || !self.is_too_short(&state.stats)
        });
        costly.iter().take(3).map(|(id, state)| self.to_sample(*id, &state.stats)).collect()
    }

    fn to_sample(&self, state: StateId, stats: &Stats) -> String {
        let (info, cost_ns, whole) =
            (&self.summary.states[state], self.timing_ns(stats), self.summary.thread_ns);
        let rate =
            (cost_ns.saturating_mul(1000) / whole.max(1)).clamp(64, 1024).next_power_of_two();
        let edit = if info.group == MPI_GROUP {
            String::new()
        } else {
            format!("add `sample = {rate}` to its options at {}:{}, or ", info.file, info.line)
        };
        let length = match stats.total_ns / stats.calls.max(1) {
            _ if self.is_too_short(stats) => {
                format!("less than {}", duration(self.resolution_ns()))
            }
            mean_ns => duration(mean_ns),
        };
        format!(
            "Timing {} distorts the run: its calls take {length} each, and timing them {} of the time. To fix it, {edit}set TIMED_STATE_BUDGET=1%.",
            info.name,
            share(cost_ns, whole)
        )
    }

    fn why_missed(&self) -> String {
        let (summary, clock) = (self.summary, &self.summary.origin.clock);
        let all_ns = self.all_overhead_ns();
        let program_ns = summary.thread_ns.saturating_sub(all_ns).max(1) as f64;
        let sum = |cost: &dyn Fn(&Stats) -> u64| {
            self.in_use().map(|(_, state)| cost(&state.stats) as f64).sum::<f64>() / program_ns
        };
        let spending = Spending {
            counting: sum(&|stats| clock.cost_ns(stats).saturating_sub(self.timing_ns(stats))),
            timing: sum(&|stats| self.timing_ns(stats)),
            all: all_ns as f64 / program_ns,
        };
        format!("The budget was missed because {}.", spending.reason())
    }
}
