//! The tables of metrics: one for each topic, with a column for each of its metrics that the run has.

use timed_state_profile::{
    Amounts, Merged, Merging, Metric, MetricId, MetricTable, Ratio, Stats, Topic,
};

use crate::units::{amount, bytes, in_unit};
use crate::{Table, View};

/// Whether some of the counts of `metric` in `stats` went to the caller. That happens only to the
/// metrics that are read at each call.
#[must_use]
pub fn is_in_caller(stats: &Stats, metric: &Metric) -> bool {
    stats.counters_in_caller && matches!(metric.topic, Topic::System | Topic::Processor)
}

/// The figures that can be derived from `metrics`, each with its numerator and its denominator.
pub(crate) fn ratios<'a>(table: &'a MetricTable, metrics: &[MetricId]) -> Vec<Derived<'a>> {
    let of_metric = |&of: &MetricId| {
        table[of].ratios.iter().filter_map(move |ratio| {
            let per = table.find(&ratio.per).filter(|per| metrics.contains(per))?;
            Some(Derived { ratio, of, per })
        })
    };
    metrics.iter().flat_map(of_metric).collect()
}

/// A [`Ratio`] whose metrics are known.
pub(crate) struct Derived<'a> {
    pub(crate) ratio: &'a Ratio,
    of: MetricId,
    per: MetricId,
}

impl Derived<'_> {
    pub(crate) fn value(&self, amounts: &Amounts) -> Option<f64> {
        let per = amounts.get(self.per).filter(|&per| per > 0)?;
        Some(amounts.get(self.of)? as f64 * f64::from(self.ratio.factor) / per as f64)
    }
}

fn title(topic: Topic) -> &'static str {
    match topic {
        Topic::Work => "Declared work, with all that was declared below the state.",
        Topic::Messages => "Bytes moved, and the sizes of messages.",
        Topic::Heap => "Heap use, charged to the innermost state.",
        Topic::System => "The operating system's counters, charged to the innermost state.",
        Topic::Threads => {
            "Time for which OpenMP's workers waited at the end of a region. It is part of (untimed)."
        }
        Topic::Processor => {
            "The processor's counters in user space, charged to the innermost state."
        }
    }
}

impl View<'_> {
    /// The tables of all metrics that states have amounts of.
    #[must_use]
    pub fn metric_tables(&self) -> Vec<Table> {
        self.tables_of(Topic::ALL)
    }

    pub(crate) fn tables_of(&self, topics: impl IntoIterator<Item = Topic>) -> Vec<Table> {
        let table = |topic| match topic {
            Topic::Work => crate::work::table(self, title(topic)),
            _ => self.topic_table(topic),
        };
        let tables = topics.into_iter().map(table).filter(|table| !table.rows.is_empty());
        tables.flat_map(Table::split).collect()
    }

    /// The amount of `metric` in `amounts`, which belong to `stats`. `None` if all of it is the caller's.
    #[must_use]
    pub fn amount(&self, stats: &Stats, amounts: &Amounts, metric: MetricId) -> Option<u128> {
        let is_unknown = is_in_caller(stats, &self.summary.metrics[metric])
            && stats.counters.get(metric).is_none();
        (!is_unknown).then(|| amounts.of(metric))
    }

    /// An amount as tables show it.
    pub(crate) fn shown(&self, metric: MetricId, amount: u128) -> String {
        let metric = &self.summary.metrics[metric];
        let iterations = self.options.iterations.filter(|_| metric.merging == Merging::Sum);
        in_unit(amount as f64 / iterations.unwrap_or(1).max(1) as f64, &metric.unit)
    }

    /// The heading of the column of states, in a table of amounts.
    pub(crate) fn first_heading(&self) -> &'static str {
        if self.options.iterations.is_some() { "for one iteration" } else { "state" }
    }

    fn topic_table(&self, topic: Topic) -> Table {
        let table = &self.summary.metrics;
        let metrics: Vec<_> =
            self.metrics.iter().copied().filter(|&metric| table[metric].topic == topic).collect();
        let ratios = ratios(table, &metrics);
        let sizes: &[_] = match topic {
            Topic::Messages if self.has_histograms() => {
                &[("size p50", 0.5), ("size p99", 0.99), ("size max", 1.0)]
            }
            _ => &[],
        };
        let headings = std::iter::once(self.first_heading())
            .chain(metrics.iter().map(|&metric| &*table[metric].label))
            .chain(ratios.iter().map(|derived| &*derived.ratio.label))
            .chain(sizes.iter().map(|&(heading, _)| heading));

        let has_marks =
            |stats: &Stats| metrics.iter().any(|&metric| is_in_caller(stats, &table[metric]));
        let mut title = title(topic).to_owned();
        if self.states.iter().any(|state| has_marks(&state.stats)) {
            title += " Where calls were sampled or too short to read the counters for, the caller has their counts.";
        }
        self.detail(&title, &headings.collect::<Vec<_>>(), |_, Merged { stats, .. }| {
            let cells = metrics.iter().map(|&metric| self.cell(stats, metric));
            let derived = ratios.iter().map(|derived| derived.value(&stats.counters).map(amount));
            let sizes =
                sizes.iter().map(|&(_, quantile)| bytes(stats.message_sizes.quantile(quantile)));
            let weight = self.weight(stats, &metrics);
            (weight != [0; 3] || has_marks(stats)).then(|| {
                (
                    weight,
                    cells
                        .chain(derived.map(Option::unwrap_or_default))
                        .chain(sizes)
                        .collect::<Vec<_>>(),
                )
            })
        })
    }

    fn cell(&self, stats: &Stats, metric: MetricId) -> String {
        let mark = if is_in_caller(stats, &self.summary.metrics[metric]) { "≥" } else { "" };
        let amount = self.amount(stats, &stats.counters, metric);
        amount.map_or("in caller".to_owned(), |amount| {
            format!("{mark}{}", self.shown(metric, amount))
        })
    }

    /// Rows are ordered by their peaks, then by bytes or time, and then by plain counts.
    fn weight(&self, stats: &Stats, metrics: &[MetricId]) -> [u128; 3] {
        let mut weight = [0_u128; 3];
        for &id in metrics {
            let metric = &self.summary.metrics[id];
            let rank = if metric.merging == Merging::Max {
                0
            } else {
                1 + usize::from(metric.unit.is_empty())
            };
            weight[rank] = weight[rank].saturating_add(stats.counters.of(id));
        }
        weight
    }

    /// The name of the state that had allocated the largest part of the peak heap, and that part.
    pub(crate) fn peak_heap_owner(&self) -> Option<(&str, u64)> {
        let states = self.summary.states.as_slice().iter().zip(&self.states);
        let held = states.map(|(info, state)| {
            (&*info.name, state.stats.counters.narrow(MetricId::HELD_AT_PEAK))
        });
        let untimed = (crate::UNTIMED, self.summary.counters.narrow(MetricId::HELD_BY_NO_STATE));
        held.chain([untimed]).filter(|&(_, held)| held > 0).max_by_key(|&(name, held)| (held, name))
    }

    /// Sentences on the amounts of the whole job.
    pub(crate) fn metric_notes(&self) -> Vec<String> {
        let (summary, mut notes) = (self.summary, Vec::new());
        let whose = if summary.ranks.len() > 1 { " on the largest rank" } else { "" };
        let totals = summary.counters.iter().filter_map(|(id, amount)| {
            let metric = &summary.metrics[id];
            let whose = if metric.merging == Merging::Max { whose } else { "" };
            matches!(metric.topic, Topic::System | Topic::Processor)
                .then(|| format!("{} {}{whose}", metric.label, self.shown(id, amount)))
        });
        let totals: Vec<_> = totals.collect();
        if !totals.is_empty() {
            notes.push(format!("In all: {}.", totals.join("; ")));
        }
        if let peak @ 1.. = summary.counters.narrow(MetricId::PEAK_HEAP) {
            let owner = self.peak_heap_owner().map(|(name, held)| {
                format!(" The largest part, {}, was allocated in {name}.", bytes(held.min(peak)))
            });
            notes.push(format!("Peak heap: {}{whose}.{}", bytes(peak), owner.unwrap_or_default()));
        }
        notes
    }
}
