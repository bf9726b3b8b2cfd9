//! Work that the program declares with `count!`.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use timed_state_profile::{Metric, MetricId, Topic};

use crate::copies::{forward, proxy};
use crate::recorder::local::{self, Slot};
use crate::recorder::notes;
use crate::{ON, output, probe};

/// The index of a metric that has no id yet. No node has room for this many metrics, so the hot
/// path's bounds check catches it too.
const UNREGISTERED: usize = usize::MAX;

/// The `static` that each `count!` leaves in the program.
#[doc(hidden)]
pub struct CountSite {
    /// The id of its metric.
    index: AtomicUsize,
    name: &'static str,
    unit: &'static str,
}

impl CountSite {
    pub const fn new(name: &'static str, unit: &'static str) -> Self {
        assert!(!name.is_empty(), "`count!` needs a name that is not empty, such as \"flops\"");
        Self { index: AtomicUsize::new(UNREGISTERED), name, unit }
    }

    #[inline(always)]
    pub fn add(&self, amount: u64) {
        if ON {
            let slot = local::current();
            if notes::try_add(slot, self.index.load(Relaxed), amount).is_none() {
                self.add_elsewhere(amount, slot);
            }
        }
    }

    /// In a guest, which has no sums of its own, every count is passed to the host here.
    #[cold]
    #[inline(never)]
    fn add_elsewhere(&self, amount: u64, slot: &Slot) {
        if self.known_metric().and_then(|metric| proxy::add(slot, metric, amount)).is_none() {
            self.add_slowly(amount);
        }
    }

    #[cold]
    #[inline(never)]
    fn add_slowly(&self, amount: u64) {
        if let Some(metric) = self.known_metric().or_else(|| register(&self.metric())) {
            self.index.store(metric.index(), Relaxed);
            probe::attach();
            notes::add(metric, amount);
        }
    }

    #[inline(always)]
    fn known_metric(&self) -> Option<MetricId> {
        let index = self.index.load(Relaxed);
        (index != UNREGISTERED).then_some(MetricId(index as u32))
    }

    fn metric(&self) -> Metric {
        let is_flops = ["flop", "flops"].iter().any(|name| name.eq_ignore_ascii_case(self.name));
        let unit = if self.unit.is_empty() && is_flops { "FLOP" } else { self.unit };
        Metric::new(self.name, self.name, Topic::Work).in_unit(unit)
    }
}

pub(crate) fn register(metric: &Metric) -> Option<MetricId> {
    forward!(metric(metric.clone()));
    output::change(|shared| shared.metrics.insert(metric))
}
