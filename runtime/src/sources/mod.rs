//! Sources of metrics. A source describes its metrics and reads them, and the rest of the runtime knows
//! it only through [`Source`]. To add one, write its module and list it in [`SOURCES`].

#[cfg(unix)]
mod os;
#[cfg(target_os = "linux")]
mod perf;

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use timed_state_core::recorder::equipment::{Gauge, Lost};
use timed_state_profile::{Metric, MetricId, MetricTable, Profile};

use crate::warn::warn;

static SOURCES: &[&dyn Source] = &[
    #[cfg(unix)]
    &os::Os,
    #[cfg(target_os = "linux")]
    &perf::Perf,
];

/// A source takes part in whichever of these events it has something for.
trait Source: Sync {
    /// The rows that it adds to the table of metrics.
    fn metrics(&self) -> &'static [Metric] {
        &[]
    }

    /// Those of its metrics that `TIMED_STATE_COUNTERS` can ask for.
    fn per_state(&self) -> Vec<MetricId> {
        Vec::new()
    }

    /// The run begins. What the source has counted until now is no part of it.
    fn begin(&self) {}

    /// At each snapshot: adds the amounts of the whole process.
    fn read_process(&self, _profile: &mut Profile) {}

    /// On a new thread: a gauge for the whole thread, which is read at snapshots and at the thread's end.
    fn watch_thread(&self) -> Option<Box<dyn Gauge>> {
        None
    }

    /// On a new thread: a gauge that is read around calls. `wanted` is a part of `per_state`, and not empty.
    fn open(&self, _wanted: &[MetricId]) -> Opened {
        Opened::default()
    }
}

/// What came of asking for some metrics.
#[derive(Default)]
pub(crate) struct Opened {
    /// For those that can be read.
    pub(crate) gauges: Vec<Box<dyn Gauge>>,
    /// Sentences that name the others, with the cause and the cure.
    pub(crate) refusals: Vec<String>,
}

/// The metrics of all sources. The program's own are added to a copy of this.
pub(crate) fn table() -> &'static MetricTable {
    static TABLE: LazyLock<MetricTable> = LazyLock::new(|| {
        let mut table = MetricTable::default();
        SOURCES
            .iter()
            .flat_map(|source| source.metrics())
            .for_each(|metric| _ = table.insert(metric));
        table
    });
    &TABLE
}

/// The id of one of a source's `metrics`.
fn id(metric: &Metric) -> MetricId {
    table().clone().insert(metric)
}

/// What `TIMED_STATE_COUNTERS` can ask for.
pub(crate) fn per_state() -> impl Iterator<Item = MetricId> {
    SOURCES.iter().flat_map(|source| source.per_state())
}

pub(crate) fn begin() {
    SOURCES.iter().for_each(|source| source.begin());
}

pub(crate) fn read_process(profile: &mut Profile) {
    SOURCES.iter().for_each(|source| source.read_process(profile));
}

/// Gauges for the calling thread, which count from its birth.
pub(crate) fn watch_thread() -> Vec<Box<dyn Gauge>> {
    SOURCES.iter().filter_map(|source| source.watch_thread()).collect()
}

/// The same, but they count from now.
pub(crate) fn watch_thread_from_now() -> Vec<Box<dyn Gauge>> {
    let from_now = |gauge: Box<dyn Gauge>| {
        let mut before = Vec::new();
        _ = gauge.read(&mut |metric, count| before.push((metric, count)));
        Box::new(Since { gauge, before }) as _
    };
    watch_thread().into_iter().map(from_now).collect()
}

/// What `metric` has gained if it stands at `count` now.
fn gain(before: &[(MetricId, u64)], metric: MetricId, count: u64) -> u64 {
    count.saturating_sub(before.iter().find(|(own, _)| *own == metric).map_or(0, |(_, then)| *then))
}

struct Since {
    gauge: Box<dyn Gauge>,
    before: Vec<(MetricId, u64)>,
}

impl Gauge for Since {
    fn read(&self, take: &mut dyn FnMut(MetricId, u64)) -> Result<(), Lost> {
        self.gauge.read(&mut |metric, count| take(metric, gain(&self.before, metric, count)))
    }
}

/// Opens gauges for the `wanted` metrics on the calling thread.
pub(crate) fn open(wanted: &[MetricId]) -> Opened {
    let mut all = Opened::default();
    for source in SOURCES.iter().filter(|_| !wanted.is_empty()) {
        let own: Vec<_> = source.per_state().into_iter().filter(|id| wanted.contains(id)).collect();
        if !own.is_empty() {
            let Opened { gauges, refusals } = source.open(&own);
            all.gauges.extend(gauges.into_iter().map(|gauge| Box::new(Announced(gauge)) as _));
            all.refusals.extend(refusals);
        }
    }
    all
}

/// A gauge that tells the user when it stops.
struct Announced(Box<dyn Gauge>);

impl Gauge for Announced {
    fn read(&self, take: &mut dyn FnMut(MetricId, u64)) -> Result<(), Lost> {
        static WARNED: AtomicBool = AtomicBool::new(false);
        self.0.read(take).inspect_err(|Lost(why)| {
            if !WARNED.swap(true, Relaxed) {
                warn(format_args!("some of TIMED_STATE_COUNTERS have stopped: {why}"));
            }
        })
    }
}
