//! How long a region's workers wait at its end.
//!
//! The workers wait inside libgomp, and do not come back to our code before the next region. So
//! each worker notes when it finished. The thread that opened the region sees it end, and charges
//! the difference to the region's state.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use timed_state_profile::{Metric, MetricId};

use crate::recorder::notes;
use crate::{count, sys};

/// The sums wrap, and their difference is still right. libgomp's barrier orders all additions before the opener reads.
#[derive(Default)]
pub(super) struct Idle {
    workers: AtomicU64,
    /// The sum of the times at which they finished, plus the time of the tasks that they ran after that.
    busy_until_ns: AtomicU64,
}

impl Idle {
    /// For a worker that has done its share.
    pub(super) fn begin(&self) {
        self.workers.fetch_add(1, Relaxed);
        self.busy_until_ns.fetch_add(sys::monotonic_ns(), Relaxed);
    }

    /// For a worker that runs a task after its share.
    pub(super) fn interrupt<R>(&self, task: impl FnOnce() -> R) -> R {
        let (began, result) = (sys::monotonic_ns(), task());
        self.busy_until_ns.fetch_add(sys::monotonic_ns() - began, Relaxed);
        result
    }

    /// For the opener, which is in the region's state, once the region has ended.
    pub(super) fn charge(&self) {
        static METRIC: OnceLock<MetricId> = OnceLock::new();
        let all_until_now = self.workers.load(Relaxed).wrapping_mul(sys::monotonic_ns());
        let idle_ns = all_until_now.wrapping_sub(self.busy_until_ns.load(Relaxed));
        let metric = METRIC.get().copied().or_else(|| count::register(&Metric::WORKERS_IDLE));
        if let Some(metric) = metric.filter(|_| idle_ns.cast_signed() > 0) {
            notes::add(*METRIC.get_or_init(|| metric), idle_ns);
        }
    }
}
