//! Naming the states whose recording distorts the run, and what to do about them.

use timed_state_profile::{Arrange, Incident, Merged, MpiKind, StateId, Stats};

use super::View;
use crate::costly_states::{Spending, StateCost, costliest, filter_line};
use crate::units::{counted, duration, share};

/// Below this, the whole run is too short for its overhead to be worth a change.
pub(crate) const LEAST_NS: u64 = 500_000;

/// What to do about the overhead.
#[derive(Clone, Debug, Default)]
pub struct Advice {
    /// Whole sentences.
    pub sentences: Vec<String>,
    /// A setting that the last of them refers to. It is for pasting, so it must stay one line.
    pub setting: Option<String>,
}

impl Advice {
    /// The sentences, and then the setting.
    #[must_use]
    pub(crate) fn into_lines(self) -> Vec<String> {
        self.sentences.into_iter().chain(self.setting).collect()
    }
}

impl View<'_> {
    /// The length below which a call cannot be told from the error in our own cost.
    #[must_use]
    pub(crate) fn resolution_ns(&self) -> u64 {
        self.summary.origin.clock.call_cost_ps / 2000
    }

    /// Whether the mean call is shorter than `resolution_ns`.
    #[must_use]
    pub fn is_too_short(&self, stats: &Stats) -> bool {
        stats.calls > 0
            && !stats.durations.is_empty()
            && stats.total_ns / stats.calls < self.resolution_ns()
    }

    /// Without a budget, it names the states that should be sampled or turned off. With one that was
    /// missed, it says why.
    #[must_use]
    pub fn advice(&self) -> Advice {
        if self.options.of_groups {
            Advice::default()
        } else if self.summary.origin.clock.budget_ppm == 0 {
            self.without_a_budget()
        } else if self.summary.incidents.get(Incident::BudgetMissed) > 0 {
            self.for_a_missed_budget()
        } else {
            Advice::default()
        }
    }

    /// The states whose recording can slow the run. A polling loop would go on as long without it.
    fn in_use(&self) -> impl Iterator<Item = (StateId, &Merged)> {
        self.all_entered().filter(|&(state, _)| self.kind(state) != Some(MpiKind::Poll))
    }

    fn timing_ns(&self, stats: &Stats) -> u64 {
        let timed = stats.calls.saturating_sub(stats.estimate.counted_only_calls);
        (timed as f64 * self.summary.origin.clock.call_cost_ps as f64 / 1e3) as u64
    }

    fn counting_ns(&self, stats: &Stats) -> f64 {
        stats.estimate.counted_only_calls as f64 * self.summary.origin.clock.count_cost_ps as f64
            / 1e3
    }

    fn cost_ns(&self, stats: &Stats) -> f64 {
        self.timing_ns(stats) as f64 + self.counting_ns(stats)
    }

    fn filter_line(&self, off: &[StateId]) -> String {
        let (summary, in_use) = (self.summary, self.all_entered().map(|(state, _)| state));
        filter_line(&summary.origin.process.filter, summary.states.as_slice(), in_use, off)
    }

    fn without_a_budget(&self) -> Advice {
        let (whole, mut advice) = (self.summary.thread_ns, Advice::default());
        let least_ns = LEAST_NS.max(whole / 100);
        let distorts = |(_, Merged { stats, .. }): &(StateId, &Merged)| {
            self.timing_ns(stats) >= least_ns.max(stats.total_ns / 20) && stats.elapsed.is_empty()
        };
        let mut costly: Vec<_> = self.in_use().filter(distorts).collect();
        costly.arrange_by_key(|(_, state)| std::cmp::Reverse(self.timing_ns(&state.stats)));
        // Sampling helps calls that are too short to measure little, so one example of them is enough.
        let mut short = 0;
        costly.retain(|(_, state)| {
            short += u32::from(self.is_too_short(&state.stats));
            short <= 1 || !self.is_too_short(&state.stats)
        });
        advice
            .sentences
            .extend(costly.iter().take(3).map(|(id, state)| self.to_sample(*id, &state.stats)));

        let short = || self.in_use().filter(|(_, state)| self.is_too_short(&state.stats));
        let cost_ns = short().map(|(_, state)| self.cost_ns(&state.stats)).sum::<f64>() as u64;
        if cost_ns >= least_ns {
            let off: Vec<_> = short().map(|(state, _)| state).collect();
            advice.sentences.push(format!(
                "Recording the {} too short to measure takes {} of the time. This setting turns such states off:",
                counted(off.len() as u64, "state") + if off.len() == 1 { " that is" } else { " that are" },
                share(cost_ns, whole)
            ));
            advice.setting = Some(self.filter_line(&off));
        }
        advice
    }

    fn to_sample(&self, state: StateId, stats: &Stats) -> String {
        let (info, cost_ns, whole) =
            (&self.summary.states[state], self.timing_ns(stats), self.summary.thread_ns);
        let rate =
            (cost_ns.saturating_mul(1000) / whole.max(1)).clamp(64, 1024).next_power_of_two();
        let edit = if info.group == timed_state_profile::MPI_GROUP {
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

    fn for_a_missed_budget(&self) -> Advice {
        let (summary, clock) = (self.summary, &self.summary.origin.clock);
        let program_ns = summary.thread_ns.saturating_sub(summary.overhead_ns).max(1) as f64;
        let sum = |cost: &dyn Fn(&Stats) -> f64| {
            self.in_use().map(|(_, state)| cost(&state.stats)).sum::<f64>()
        };
        let spending = Spending {
            counting: sum(&|stats| self.counting_ns(stats)) / program_ns,
            timing: sum(&|stats| self.timing_ns(stats) as f64) / program_ns,
            all: summary.all_overhead_ns() as f64 / program_ns,
        };
        let mut sentence = format!("The budget was missed because {}.", spending.reason());
        let costs: Vec<_> = self
            .in_use()
            .map(|(state, merged)| StateCost { state, cost: self.cost_ns(&merged.stats) })
            .collect();
        let off = costliest(&costs, program_ns * clock.budget_ppm as f64 / 2e6);
        if !off.is_empty() {
            if !clock.budget_is_strict {
                sentence += &format!(
                    " TIMED_STATE_BUDGET={}%,strict stops the costliest states by itself.",
                    clock.budget_ppm as f64 / 1e4
                );
            }
            sentence += " This setting turns them off from the start:";
        }
        Advice {
            sentences: vec![sentence],
            setting: (!off.is_empty()).then(|| self.filter_line(&off)),
        }
    }
}
