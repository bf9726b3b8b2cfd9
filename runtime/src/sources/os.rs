//! What the operating system counts for every thread, with no need for any permission.

use std::sync::OnceLock;

use timed_state_core::fork::is_forked;
use timed_state_os::task::{self, Task, Usage};
use timed_state_profile::{Metric, MetricId, Profile, Topic};

use super::{Gauge, Lost, Opened, Source};

static METRICS: [Metric; 1] =
    [Metric::new("peak_resident_bytes", "peak resident memory", Topic::System)
        .in_unit("B")
        .largest()];

/// The process's counts when the run began. They survive `exec`, so they may be those of Cargo or of a script.
static BEFORE: OnceLock<Vec<(MetricId, u64)>> = OnceLock::new();

pub(super) struct Os;

impl Source for Os {
    fn metrics(&self) -> &'static [Metric] {
        &METRICS
    }

    fn per_state(&self) -> Vec<MetricId> {
        vec![MetricId::CPU_TIME, MetricId::PAGE_FAULTS, MetricId::FORCED_SWITCHES]
    }

    fn begin(&self) {
        _ = BEFORE.set(of_process().collect());
    }

    /// These cover the threads that never enter a state too, such as those of a BLAS library.
    fn read_process(&self, profile: &mut Profile) {
        // A forked child's counts start at zero.
        let before = BEFORE.get().filter(|_| !is_forked()).map_or(&[][..], Vec::as_slice);
        let gains =
            of_process().map(|(metric, count)| (metric, super::gain(before, metric, count)));
        let resident = task::peak_resident_bytes().map(|bytes| (super::id(&METRICS[0]), bytes));
        gains
            .chain(resident)
            .for_each(|(metric, amount)| profile.counters.set(metric, amount.into()));
    }

    fn watch_thread(&self) -> Option<Box<dyn Gauge>> {
        let wanted = [self.per_state(), vec![MetricId::CORE_WAIT]].concat();
        Some(Box::new(OfThread { task: Task::current(), wanted }))
    }

    fn open(&self, wanted: &[MetricId]) -> Opened {
        let gauge = OfThread { task: Task::current(), wanted: wanted.to_vec() };
        Opened { gauges: vec![Box::new(gauge)], refusals: Vec::new() }
    }
}

fn of_process() -> impl Iterator<Item = (MetricId, u64)> {
    let cpu = task::process_cpu_ns().map(|ns| (MetricId::CPU_TIME, ns));
    task::process_usage().into_iter().flat_map(counts).chain(cpu)
}

fn counts(usage: Usage) -> [(MetricId, u64); 2] {
    [(MetricId::PAGE_FAULTS, usage.page_faults), (MetricId::FORCED_SWITCHES, usage.forced_switches)]
}

struct OfThread {
    task: Task,
    wanted: Vec<MetricId>,
}

impl Gauge for OfThread {
    fn read(&self, take: &mut dyn FnMut(MetricId, u64)) -> Result<(), Lost> {
        // One system call gives both of its counts.
        let usage = std::cell::LazyCell::new(|| self.task.usage());
        for &metric in &self.wanted {
            let count = match metric {
                MetricId::CPU_TIME => self.task.cpu_ns(),
                MetricId::CORE_WAIT => self.task.core_wait_ns(),
                MetricId::PAGE_FAULTS => usage.map(|usage| usage.page_faults),
                _ => usage.map(|usage| usage.forced_switches),
            };
            count.inspect(|&count| take(metric, count));
        }
        Ok(())
    }
}
