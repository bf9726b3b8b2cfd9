//! Work that the program declares with `count!`.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use timed_state_core::ON;
use timed_state_core::recorder::local;
use timed_state_core::recorder::notes;
use timed_state_profile::{Metric, MetricId, Topic};

use crate::entry::{self, fast, request};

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

    /// In a guest, which has no sums of its own, every count comes here.
    #[cold]
    #[inline(never)]
    fn add_elsewhere(&self, amount: u64, slot: &'static local::Slot) {
        match self.known_metric().filter(|_| slot.if_attached().is_some()) {
            Some(metric) => fast::add(metric, amount, slot),
            None => self.add_first(amount),
        }
    }

    /// For the site's first count, or the thread's.
    #[cold]
    #[inline(never)]
    fn add_first(&self, amount: u64) {
        let register = || request(|recorder| recorder.metric(self.metric()));
        if let Some(metric) = self.known_metric().or_else(register) {
            self.index.store(metric.index(), Relaxed);
            fast::attach();
            entry::add(metric, amount);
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
