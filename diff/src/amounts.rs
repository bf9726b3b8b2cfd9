//! The metrics of two runs, side by side. They explain a change, and never decide a verdict.

use std::collections::BTreeMap;

use timed_state_profile::{Amounts, Merging, MetricId, MetricTable, Topic};
use timed_state_report::json::Object;
use timed_state_report::metrics::is_in_caller;
use timed_state_report::metrics_in_use;
use timed_state_report::units::in_unit;

use super::student::signed;
use super::{Run, Subject};

/// For a benchmark, the amounts of one iteration.
type Values = BTreeMap<MetricId, f64>;

#[derive(Clone, Debug, Default)]
struct OneRun {
    /// Each entered state has a value for every metric that was measured for it.
    states: BTreeMap<Subject, Values>,
    /// A benchmark has none, since they would include its harness and its neighbours.
    job: Values,
}

/// The amounts before and now, with the ids of one table.
#[derive(Clone, Debug)]
pub(super) struct Compared {
    metrics: MetricTable,
    runs: [OneRun; 2],
}

impl OneRun {
    fn new(side: &Run, all: &mut MetricTable) -> Self {
        let (summary, mut run) = (&side.summary, Self::default());
        let (rename, states) = (all.absorb(&summary.metrics), summary.by_state());
        let value = |amounts: &Amounts, metric| {
            (rename(metric), amounts.of(metric) as f64 / side.iterations())
        };
        let (used, mut sum) = (metrics_in_use(&states), Amounts::default());
        for (info, state) in
            summary.states.as_slice().iter().zip(&states).filter(|(_, state)| state.was_entered())
        {
            let known = used
                .iter()
                .filter(|&&metric| !is_in_caller(&state.stats, &summary.metrics[metric]));
            let values = known.map(|&metric| value(&state.stats.counters, metric)).collect();
            run.states.insert(
                Subject::State { group: info.group.clone(), name: info.name.clone() },
                values,
            );
            sum.extend(state.stats.counters.iter());
        }
        run.states
            .insert(Subject::AllStates, used.iter().map(|&metric| value(&sum, metric)).collect());
        if side.benchmark.is_none() {
            run.job = summary
                .counters
                .iter()
                .map(|(metric, _)| value(&summary.counters, metric))
                .collect();
        }
        run
    }
}

impl Compared {
    pub(super) fn new(old: &Run, new: &Run) -> Self {
        let mut metrics = MetricTable::default();
        Self { runs: [old, new].map(|side| OneRun::new(side, &mut metrics)), metrics }
    }

    /// The metrics of which a state has an amount in either run, with their headings.
    pub(super) fn columns(&self) -> Vec<(MetricId, &str)> {
        let is_used =
            |id| (self.of_state(&Subject::AllStates, id)).iter().flatten().any(|&sum| sum > 0.0);
        let used = self.metrics.iter().filter(|&(id, _)| is_used(id));
        used.map(|(id, metric)| (id, &*metric.label)).collect()
    }

    fn of_state(&self, state: &Subject, metric: MetricId) -> [Option<f64>; 2] {
        self.runs.each_ref().map(|run| run.states.get(state)?.get(&metric).copied())
    }

    /// A state's amount now and its change, or nothing if both runs have none.
    pub(super) fn cell(&self, state: &Subject, metric: MetricId) -> String {
        let shown = |value| in_unit(value, &self.metrics[metric].unit);
        match self.of_state(state, metric) {
            [None | Some(0.0), None | Some(0.0)] => String::new(),
            [Some(old), Some(new)] if old == new => format!("{} (=)", shown(new)),
            [Some(old), Some(new)] => format!("{} ({})", shown(new), signed(new / old - 1.0)),
            [None, Some(new)] => format!("{} (new)", shown(new)),
            [Some(old), None] => format!("(was {})", shown(old)),
        }
    }

    fn of_job(&self, metric: MetricId) -> Option<[f64; 2]> {
        let [old, new] = self.runs.each_ref().map(|run| run.job.get(&metric).copied());
        Some([old?, new?])
    }

    /// A sentence for each peak that both runs know.
    pub(super) fn sentences(&self) -> impl Iterator<Item = String> {
        let is_peak = |id| {
            self.metrics[id].merging == Merging::Max && self.metrics[id].topic == Topic::System
        };
        let wanted =
            self.metrics.iter().filter(move |&(id, _)| is_peak(id) || id == MetricId::PEAK_HEAP);
        wanted.filter_map(|(id, metric)| {
            let [old, new] = self.of_job(id)?;
            let [before, now] = [old, new].map(|value| in_unit(value, &metric.unit));
            let mut label = metric.label.chars();
            let first = label.next()?.to_uppercase();
            Some(format!(
                "{first}{}: {before} before, {now} now ({}).",
                label.as_str(),
                signed(new / old - 1.0)
            ))
        })
    }

    /// Writes the amounts of the whole job.
    pub(super) fn write_job(&self, object: &mut Object<'_>) {
        let pair = |object: &mut Object<'_>, key: &str, metric| {
            if let Some([old, new]) = self.of_job(metric) {
                object.object(key, |pair| {
                    _ = pair.field("old", old as u128).field("new", new as u128)
                });
            }
        };
        pair(object, "peak_heap_bytes", MetricId::PEAK_HEAP);
        object.object("counters", |object| {
            self.metrics.iter().for_each(|(id, metric)| pair(object, &metric.name, id))
        });
    }

    /// Writes the amounts of a state in the old run (0) or the new one (1).
    pub(super) fn write_state(&self, object: &mut Object<'_>, state: &Subject, run: usize) {
        let of = |metric| self.of_state(state, metric)[run].unwrap_or(0.0);
        // These metrics also have keys of their own, beside `counters`.
        for metric in [MetricId::ALLOCS, MetricId::ALLOC_BYTES, MetricId::REALLOCS, MetricId::FREES]
        {
            object.field(&self.metrics[metric].name, of(metric));
        }
        object.field("bytes_moved", of(MetricId::BYTES_SENT) + of(MetricId::BYTES_RECEIVED));
        object.object("counters", |object| {
            for (&metric, value) in self.runs[run].states.get(state).into_iter().flatten() {
                object.field(&self.metrics[metric].name, value);
            }
        });
    }
}
