//! The sentences above and below a report's tables.

use super::{Label, Share, View, differences, explain};
use crate::units::{counted, duration, percent, share};
use timed_state_profile::{Arrange, Build, ClockSource, Incident, Merged, Summary, Topic};

/// The account's sentence leaves out what has less of the run.
const LEAST_SHOWN: f64 = 0.005;

impl View<'_> {
    /// What the report covers.
    #[must_use]
    pub fn title(&self) -> String {
        let summary = self.summary;
        let ranks = match summary.ranks.len() {
            _ if summary.size <= 1 => String::new(),
            1 => format!("{} of {}, ", summary.ranks.label(), summary.size),
            ranks => format!("{}, ", counted(ranks, "rank")),
        };
        let steps = self.steps().map(|steps| counted(steps, "step") + ", ").unwrap_or_default();
        format!(
            "timed-state: {}, {ranks}{}, {steps}{} of wall time",
            summary.origin.process.program(),
            counted(summary.threads.max(self.whole().summary.account.lanes), "thread"),
            duration(summary.wall.max_ns)
        )
    }

    /// What the reader has to know before the findings.
    #[must_use]
    pub fn remarks(&self) -> Vec<String> {
        differences(self.summary).chain(self.options.remarks.iter().cloned()).collect()
    }

    /// The account as one sentence, with its largest rows first. A part of a run has none, since it lacks the CPU clocks.
    #[must_use]
    pub fn about_account(&self) -> Option<String> {
        let mut rows = Vec::from(self.account().rows());
        rows.retain(|(.., row)| {
            !self.options.is_part && (row.share >= LEAST_SHOWN || row.is_doubtful())
        });
        rows.arrange_by(|a, b| b.2.share.total_cmp(&a.2.share));
        let part = |(_, name, row): (&str, &str, Share)| match row.is_doubtful() {
            true => format!(
                "{name} {} ({} to {})",
                percent(row.share),
                percent(row.low),
                percent(row.high)
            ),
            false => format!("{name} {}", percent(row.share)),
        };
        let parts = Some(Vec::from_iter(rows.into_iter().map(part))).filter(|it| !it.is_empty())?;
        let Summary { account, scheduling, .. } = self.whole().summary;
        let cores = counted(account.lanes, if scheduling.is_crowded() { "thread" } else { "core" });
        Some(format!("The run is {} on {cores}: {}.", duration(self.run_ns()), parts.join(", ")))
    }

    /// For an MPI job, how well it used its ranks.
    #[must_use]
    pub fn about_mpi(&self) -> Option<String> {
        let efficiency = self.efficiency()?;
        Some(format!(
            "In the {} {}, MPI takes {} of the time. Load balance {}, communication efficiency {} (serialisation {}, transfer {}).",
            duration(self.whole().summary.parallel.max_ns),
            match (self.options.is_part, self.summary.unfinished.is_empty()) {
                (true, _) => "of this part",
                (false, true) => "from MPI_Init to MPI_Finalize",
                (false, false) => "that was recorded after MPI_Init",
            },
            percent(efficiency.mpi_share),
            percent(efficiency.load_balance),
            percent(efficiency.communication()),
            percent(efficiency.serialisation),
            percent(efficiency.transfer),
        ))
    }

    pub(crate) fn metadata(&self) -> Option<String> {
        let pairs =
            self.summary.metadata.iter().map(|(key, (_, value))| format!("{key} = {value}"));
        Some(pairs.collect::<Vec<_>>().join(", ")).filter(|line| !line.is_empty())
    }

    /// How far to trust the report, and what it leaves out.
    #[must_use]
    pub fn notes(&self) -> Vec<String> {
        let summary = self.summary;
        let clock = &summary.origin.clock;
        let never = self.states.iter().filter(|state| !state.was_entered()).count();
        let debug =
            if summary.origin.process.build == Build::Debug { ", in a debug build" } else { "" };
        let source = match clock.source {
            ClockSource::Os => "the OS clock".to_owned(),
            ClockSource::Tsc => format!("TSC at {:.3} GHz", clock.ticks_per_second as f64 / 1e9),
            ClockSource::Quanta => {
                format!("quanta's counter at {:.3} GHz", clock.ticks_per_second as f64 / 1e9)
            }
        };
        let whereabouts = match (summary.overhead_in_times_ns, self.tally_overhead_ns()) {
            (0, 0) => "It is in no state's time.".to_owned(),
            (0, left) => {
                format!("Counting calls has left {} of it in their callers' times.", duration(left))
            }
            (left, _) => {
                format!("An earlier release left {} of it in the states' times.", duration(left))
            }
        };
        let mut notes = vec![
            format!(
                "{never} of {} {}.",
                counted(
                    self.states.len() as u64,
                    if self.options.of_groups { "group" } else { "state" }
                ),
                if self.options.is_part { "not entered in this part" } else { "never entered" }
            ),
            format!(
                "Estimated overhead: {}, {} of thread time, at {} a timed call{debug}. {whereabouts}",
                duration(self.all_overhead_ns()),
                share(self.all_overhead_ns(), summary.thread_ns),
                duration(clock.call_cost_ps / 1000),
            ),
            format!("Clock: {source}, because {}.", clock.reason),
        ];
        notes.extend(self.metric_notes());
        notes.extend(crate::code::gaps(self));
        let budget = summary.origin.process.settings.get("TIMED_STATE_BUDGET");
        let has_acted =
            self.states.iter().any(|state| state.stats.timed_calls() < state.stats.calls);
        if clock.budget_ppm > 0 && (has_acted || budget.is_none_or(|asked| !asked.is_empty())) {
            let strict = if clock.budget_is_strict { ", strict" } else { "" };
            notes
                .insert(2, format!("Overhead budget: {}%{strict}.", clock.budget_ppm as f64 / 1e4));
        }
        let mut shown =
            summary.tree.nodes().iter().filter(|node| !self.folds(node.value.threads.sum_ns));
        if shown.any(|node| self.caveat(&node.value.stats) == Some('?')) {
            let is_sampled = self.states.iter().any(|state| state.stats.estimate.covers_total());
            let sampled =
                format!(", or {} where they are sampled", duration(clock.sample_cost_ps / 1000));
            notes.push(format!(
                "Times marked ? are of calls too short to measure: below {}{}. Most of their time shows in their caller's.",
                duration(self.resolution_ns()),
                if is_sampled { &sampled } else { "" }
            ));
        }
        let counted_only = self.states.iter().filter(|state| state.stats.calls_only.is_of_state);
        if let states @ 1.. = counted_only.count() {
            let time = match self.has_samples() {
                true => "",
                false => {
                    " Their time stays with their callers; `timed-state run` estimates it from stack samples."
                }
            };
            let is_compiled =
                |it: &Merged| it.stats.calls_only.calls > it.stats.calls_only.at_run_time;
            let cost = match self.states.iter().any(is_compiled) {
                true => {
                    " The estimated overhead leaves out the cost of counting in calls_only functions."
                }
                false => "",
            };
            notes.push(format!(
                "Calls of {} were only counted, on no call path, and figures marked ≥ lack them.{time}{cost}",
                counted(states as u64, "state")
            ));
        }
        if let stopped @ 1.. = self.states.iter().filter(|state| state.stats.stopped).count() {
            notes.push(format!(
                "The budget stopped {}. Figures marked ≥ reach to that moment, and later time is the caller's.",
                counted(stopped as u64, "state")
            ));
        }
        // Counters that no thread could read have no figures that could mislead.
        let has_counters =
            self.metrics.iter().any(|&id| summary.metrics[id].topic == Topic::Processor);
        let matters = |&(incident, _): &(Incident, u64)| {
            incident != Incident::CountersMissing || has_counters
        };
        notes.extend(
            summary
                .incidents
                .iter()
                .filter(matters)
                .map(|(incident, times)| explain(incident, times)),
        );
        notes
    }
}
