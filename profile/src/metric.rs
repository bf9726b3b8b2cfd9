//! Metrics: all that is measured besides calls and times.
//!
//! A metric is a row in a [`MetricTable`]. Each profile carries its table, and whatever merges, stores
//! or shows amounts loops over the rows, so a new metric needs no code there.

use std::borrow::Cow;
use std::ops::Index;
use std::sync::Arc;

type Text = Cow<'static, str>;

/// A metric's position in the table of one process or one merged run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MetricId(pub u32);

/// The rows with which every table begins.
impl MetricId {
    /// Bytes sent, or written to files.
    pub const BYTES_SENT: Self = Self(0);
    /// Bytes received, or read from files.
    pub const BYTES_RECEIVED: Self = Self(1);
    /// Heap allocations.
    pub const ALLOCS: Self = Self(2);
    /// Bytes allocated, with the growth of reallocations.
    pub const ALLOC_BYTES: Self = Self(3);
    /// Heap reallocations.
    pub const REALLOCS: Self = Self(4);
    /// Heap deallocations.
    pub const FREES: Self = Self(5);
    /// The most heap that a process had in use at once.
    pub const PEAK_HEAP: Self = Self(6);
    /// The part of the peak heap that a state had allocated.
    pub const HELD_AT_PEAK: Self = Self(7);
    /// The part of the peak heap that was allocated in no state.
    pub const HELD_BY_NO_STATE: Self = Self(8);
    /// The time for which a thread ran on a core.
    pub const CPU_TIME: Self = Self(9);
    /// The time for which a thread was ready to run and had no core.
    pub const CORE_WAIT: Self = Self(10);
    /// Page faults, minor and major.
    pub const PAGE_FAULTS: Self = Self(11);
    /// How often the kernel took the core from a thread that was running.
    pub const FORCED_SWITCHES: Self = Self(12);

    /// The id as an index into the table.
    #[must_use]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// Files leave these rows out, so the list can never change.
static FIXED: [Metric; 13] = [
    Metric::new("bytes_sent", "sent", Topic::Messages).in_unit("B"),
    Metric::new("bytes_received", "received", Topic::Messages).in_unit("B"),
    Metric::new("allocs", "allocs", Topic::Heap),
    Metric::new("alloc_bytes", "alloc bytes", Topic::Heap).in_unit("B"),
    Metric::new("reallocs", "reallocs", Topic::Heap),
    Metric::new("frees", "frees", Topic::Heap),
    Metric::new("peak_heap_bytes", "peak heap", Topic::Heap).in_unit("B").largest(),
    Metric::new("held_at_peak_bytes", "held at peak", Topic::Heap).in_unit("B").largest(),
    Metric::new("held_by_no_state_bytes", "held by no state", Topic::Heap).in_unit("B").largest(),
    Metric::new("cpu_ns", "CPU time", Topic::System).in_unit("ns"),
    Metric::new("core_wait_ns", "waiting for a core", Topic::System).in_unit("ns"),
    Metric::new("page_faults", "page faults", Topic::System),
    Metric::new("forced_switches", "forced switches", Topic::System),
];

/// How the amounts of several ranks combine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Merging {
    /// They add up. The amounts of a call path always do.
    #[default]
    Sum,
    /// The largest stands for all, as for a peak.
    Max,
}

/// What a metric is about. Reports have a table for each topic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Topic {
    /// Work that the program declares, which is also shown as a rate.
    Work,
    /// Bytes in messages and files.
    Messages,
    /// The counting allocator.
    Heap,
    /// What the operating system counts.
    #[default]
    System,
    /// What the processor counts.
    Processor,
    /// OpenMP's teams.
    Threads,
}

impl Topic {
    /// Every topic, in the order in which reports show them.
    pub const ALL: [Self; 6] =
        [Self::Work, Self::Messages, Self::Heap, Self::System, Self::Processor, Self::Threads];

    /// The word in files and in JSON.
    #[must_use]
    pub fn name(self) -> &'static str {
        match self {
            Self::Work => "work",
            Self::Messages => "messages",
            Self::Heap => "heap",
            Self::System => "system",
            Self::Processor => "processor",
            Self::Threads => "threads",
        }
    }
}

/// A figure that is derived from two metrics, such as instructions per cycle.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ratio {
    /// Its key in JSON.
    pub name: Text,
    /// Its heading in tables.
    pub label: Text,
    /// The name of the metric to divide by.
    pub per: Text,
    /// The quotient is multiplied by this, as for misses per 1,000 instructions.
    pub factor: u32,
}

impl Ratio {
    /// A ratio with these fields.
    #[must_use]
    pub const fn new(
        name: &'static str,
        label: &'static str,
        per: &'static str,
        factor: u32,
    ) -> Self {
        let (name, label, per) = (Cow::Borrowed(name), Cow::Borrowed(label), Cow::Borrowed(per));
        Self { name, label, per, factor }
    }
}

/// One row of a [`MetricTable`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Metric {
    /// Its key in JSON and CSV. The ranks of a job merge the metrics that have one name.
    pub name: Text,
    /// Its heading in tables.
    pub label: Text,
    /// `B`, `ns`, any other symbol, or nothing for a plain count.
    pub unit: Text,
    /// How ranks combine.
    pub merging: Merging,
    /// Where reports show it.
    pub topic: Topic,
    /// The figures that have this metric as their numerator.
    pub ratios: Cow<'static, [Ratio]>,
}

impl Metric {
    /// The time for which the workers of an OpenMP region wait at its end.
    pub const WORKERS_IDLE: Self =
        Self::new("workers_idle_ns", "workers idle", Topic::Threads).in_unit("ns");

    /// A plain count that adds up.
    #[must_use]
    pub const fn new(name: &'static str, label: &'static str, topic: Topic) -> Self {
        Self {
            name: Cow::Borrowed(name),
            label: Cow::Borrowed(label),
            unit: Cow::Borrowed(""),
            merging: Merging::Sum,
            topic,
            ratios: Cow::Borrowed(&[]),
        }
    }

    /// The metric with a unit.
    #[must_use]
    pub const fn in_unit(mut self, unit: &'static str) -> Self {
        // A `const fn` cannot drop a `Cow`, and `new` has left a borrowed one.
        std::mem::forget(std::mem::replace(&mut self.unit, Cow::Borrowed(unit)));
        self
    }

    /// The metric with derived figures.
    #[must_use]
    pub const fn with_ratios(mut self, ratios: &'static [Ratio]) -> Self {
        std::mem::forget(std::mem::replace(&mut self.ratios, Cow::Borrowed(ratios)));
        self
    }

    /// The metric as one that merges by [`Merging::Max`].
    #[must_use]
    pub const fn largest(mut self) -> Self {
        self.merging = Merging::Max;
        self
    }

    fn can_merge_with(&self, other: &Self) -> bool {
        (&self.unit, self.merging, self.topic) == (&other.unit, other.merging, other.topic)
    }
}

/// The metrics of a process or a run, no two with one name. It is cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MetricTable {
    /// The rows after the fixed ones.
    pub(crate) added: Arc<[Metric]>,
}

impl MetricTable {
    /// The most rows after the fixed ones.
    pub(crate) const MAX_ADDED: usize = 1024;

    /// Every row, by id.
    pub fn iter(&self) -> impl Iterator<Item = (MetricId, &Metric)> {
        (0..).map(MetricId).zip(FIXED.iter().chain(&*self.added))
    }

    /// Whether the table has a row `id`.
    #[must_use]
    pub fn has(&self, id: MetricId) -> bool {
        id.index() < FIXED.len() + self.added.len()
    }

    /// The metric called `name`.
    #[must_use]
    pub fn find(&self, name: &str) -> Option<MetricId> {
        self.iter().find(|(_, metric)| metric.name == name).map(|(id, _)| id)
    }

    /// The id of `metric`, which is added if it is new.
    ///
    /// Amounts of different kinds must never be added up. So if the name is taken by a metric with
    /// another unit or topic, the new one is called `traffic [B]` or `cycles [work]`.
    pub fn insert(&mut self, metric: &Metric) -> MetricId {
        let mut metric = Cow::Borrowed(metric);
        while let Some(id) = self.find(&metric.name) {
            if self[id].can_merge_with(&metric) {
                return id;
            }
            let kind = if metric.unit.is_empty() { metric.topic.name() } else { &metric.unit };
            let name = Cow::from(format!("{} [{kind}]", metric.name));
            metric = Cow::Owned(Metric { label: name.clone(), name, ..metric.into_owned() });
        }
        if self.added.len() + 1 >= Self::MAX_ADDED {
            metric = Cow::Owned(Metric::new("(more metrics)", "(more metrics)", Topic::Work));
        }
        if self.added.len() < Self::MAX_ADDED {
            self.added = self.added.iter().cloned().chain([metric.into_owned()]).collect();
        }
        MetricId((FIXED.len() + self.added.len() - 1) as u32)
    }

    /// Adds the rows of another process. Returns the function that gives the id here of each.
    pub fn absorb(&mut self, other: &Self) -> impl Fn(MetricId) -> MetricId + use<> {
        // Ranks of one binary mostly list the same metrics in the same order.
        let ids: Vec<_> = match self.added.starts_with(&other.added) {
            true => Vec::new(),
            false => other.iter().map(|(_, metric)| self.insert(metric)).collect(),
        };
        move |id| ids.get(id.index()).copied().unwrap_or(id)
    }
}

impl Index<MetricId> for MetricTable {
    type Output = Metric;

    fn index(&self, id: MetricId) -> &Metric {
        FIXED.get(id.index()).unwrap_or_else(|| &self.added[id.index() - FIXED.len()])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn work(name: &'static str, unit: &'static str) -> Metric {
        Metric::new(name, name, Topic::Work).in_unit(unit)
    }

    #[test]
    fn a_name_that_is_taken_by_another_kind_of_metric_is_qualified() {
        let mut table = MetricTable::default();
        let metrics = [work("traffic", ""), work("traffic", "B"), work("allocs", "")];
        let ids = metrics.each_ref().map(|metric| table.insert(metric));
        assert_eq!(ids.map(|id| &*table[id].name), ["traffic", "traffic [B]", "allocs [work]"]);
        assert_eq!(metrics.each_ref().map(|metric| table.insert(metric)), ids);
    }

    #[test]
    fn metrics_past_the_limit_share_one_row() {
        let mut table = MetricTable::default();
        let named = |number: usize| Metric { name: number.to_string().into(), ..work("", "") };
        let ids: Vec<_> = (0..1030).map(|number| table.insert(&named(number))).collect();
        assert_eq!([1022, 1023].map(|at| &*table[ids[at]].name), ["1022", "(more metrics)"]);
        assert_eq!(ids[1023], ids[1029]);
    }
}
