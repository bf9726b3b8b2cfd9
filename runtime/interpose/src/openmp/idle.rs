//! How long a region's workers wait at its end.
//!
//! The workers wait inside libgomp, and do not come back to our code before the next region. So
//! each worker notes when it finished. The thread that opened the region sees it end, and charges
//! the difference to the region's state.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use timed_state_os::monotonic_ns;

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
        self.busy_until_ns.fetch_add(monotonic_ns(), Relaxed);
    }

    /// For a worker that runs a task after its share.
    pub(super) fn interrupt<R>(&self, task: impl FnOnce() -> R) -> R {
        let (began, result) = (monotonic_ns(), task());
        self.resume(began);
        result
    }

    /// For a worker that has run such a task since then.
    pub(super) fn resume(&self, since_ns: u64) {
        self.busy_until_ns.fetch_add(monotonic_ns() - since_ns, Relaxed);
    }

    /// The workers' summed wait, once the region has ended.
    pub(super) fn total_ns(&self) -> u64 {
        let all_until_now = self.workers.load(Relaxed).wrapping_mul(monotonic_ns());
        all_until_now.wrapping_sub(self.busy_until_ns.load(Relaxed)).cast_signed().max(0) as u64
    }
}
