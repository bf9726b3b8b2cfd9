//! The processor's counters. Only the kernel's generic events are offered, since they have the same
//! names on every processor.

use std::io;

use timed_state_os::perf::{Group, explain};
use timed_state_profile::{Metric, MetricId, Ratio, Topic};

use super::{Gauge, Lost, Opened, Source};

static METRICS: [Metric; 4] = [
    Metric::new("cycles", "cycles", Topic::Processor),
    Metric::new("instructions", "instructions", Topic::Processor).with_ratios(&IPC),
    Metric::new("cache_misses", "cache misses", Topic::Processor).with_ratios(&CACHE_MPKI),
    Metric::new("branch_misses", "branch misses", Topic::Processor).with_ratios(&BRANCH_MPKI),
];
/// The `PERF_COUNT_HW_*` number of each.
const EVENTS: [u64; 4] = [0, 1, 3, 5];

static IPC: [Ratio; 1] = [Ratio::new("instructions_per_cycle", "IPC", "cycles", 1)];
static CACHE_MPKI: [Ratio; 1] =
    [Ratio::new("cache_misses_per_1000_instructions", "cache MPKI", "instructions", 1000)];
static BRANCH_MPKI: [Ratio; 1] =
    [Ratio::new("branch_misses_per_1000_instructions", "branch MPKI", "instructions", 1000)];

const TAKEN: Lost = Lost(
    "another tool has taken the processor's counters, or the program has closed their descriptor; stop that tool, or ask for fewer counters",
);

pub(super) struct Perf;

impl Source for Perf {
    fn metrics(&self) -> &'static [Metric] {
        &METRICS
    }

    fn per_state(&self) -> Vec<MetricId> {
        METRICS.iter().map(super::id).collect()
    }

    fn open(&self, wanted: &[MetricId]) -> Opened {
        let (mut counters, mut refused, mut first_error) = (Counters::default(), Vec::new(), None);
        for (metric, event) in
            METRICS.iter().zip(EVENTS).filter(|(metric, _)| wanted.contains(&super::id(metric)))
        {
            match counters.group.add(event) {
                Ok(()) => counters.metrics.push(super::id(metric)),
                Err(error) => {
                    refused.push(&*metric.name);
                    first_error.get_or_insert(error);
                }
            }
        }
        let has_any = !counters.metrics.is_empty();
        let refusal = first_error.map(|error| {
            format!(
                "TIMED_STATE_COUNTERS goes on without {}: {}",
                refused.join(", "),
                why(&error, has_any)
            )
        });
        let gauge = has_any.then(|| Box::new(counters) as Box<dyn Gauge>);
        Opened { gauges: gauge.into_iter().collect(), refusals: refusal.into_iter().collect() }
    }
}

/// The cause and the cure of `error`. `has_others` tells whether any other event could be opened.
fn why(error: &io::Error, has_others: bool) -> String {
    match error.raw_os_error().unwrap_or(0) {
        libc::ENOENT | libc::ENODEV | libc::EOPNOTSUPP if has_others => {
            "this processor has no such event; leave it out".to_owned()
        }
        libc::ENOENT | libc::ENODEV | libc::EOPNOTSUPP => {
            "the kernel sees no performance monitoring unit (PMU) that counts this, as in many virtual machines; use a machine that has one".to_owned()
        }
        libc::EINVAL | libc::ENOSPC if has_others => {
            "the processor cannot count all at once, and we never multiplex; ask for fewer in one run".to_owned()
        }
        _ => explain(error),
    }
}

#[derive(Default)]
struct Counters {
    group: Group,
    metrics: Vec<MetricId>,
}

impl Gauge for Counters {
    fn read(&self, take: &mut dyn FnMut(MetricId, u64)) -> Result<(), Lost> {
        let counts = self.group.read().ok_or(TAKEN)?;
        self.metrics.iter().zip(counts).for_each(|(&metric, count)| take(metric, count));
        Ok(())
    }
}
