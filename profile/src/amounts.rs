use crate::{Merging, MetricId, MetricTable};

/// An amount for each of some metrics. A metric that has none was not measured here, which is not the
/// same as zero.
///
/// Amounts have 128 bits, because a large machine does 2⁶⁴ flops in under a minute.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Amounts {
    /// By ascending id.
    entries: Vec<(MetricId, u128)>,
}

impl MetricTable {
    /// Combines the `amounts` of another rank with `own`, each by its metric's rule.
    pub fn merge(&self, own: &mut Amounts, amounts: impl IntoIterator<Item = (MetricId, u128)>) {
        for (id, amount) in amounts {
            match self[id].merging {
                Merging::Sum => own.add(id, amount),
                Merging::Max => own.set(id, own.of(id).max(amount)),
            }
        }
    }

    /// Leaves in `own` what has been added since `earlier`. A peak stays as it is.
    pub fn subtract(&self, own: &mut Amounts, earlier: &Amounts) {
        own.subtract(&earlier.iter().filter(|&(id, _)| self[id].merging == Merging::Sum).collect());
    }
}

impl Amounts {
    fn position(&self, metric: MetricId) -> Result<usize, usize> {
        self.entries.binary_search_by_key(&metric, |&(id, _)| id)
    }

    /// The amount of `metric`, if it was measured.
    #[must_use]
    pub fn get(&self, metric: MetricId) -> Option<u128> {
        self.position(metric).ok().map(|at| self.entries[at].1)
    }

    /// The amount of `metric`, or zero.
    #[must_use]
    pub fn of(&self, metric: MetricId) -> u128 {
        self.get(metric).unwrap_or(0)
    }

    /// As [`Self::of`], cut off at the largest `u64`.
    #[must_use]
    pub fn narrow(&self, metric: MetricId) -> u64 {
        self.of(metric).try_into().unwrap_or(u64::MAX)
    }

    /// Replaces the amount of `metric`.
    pub fn set(&mut self, metric: MetricId, amount: u128) {
        match self.position(metric) {
            Ok(at) => self.entries[at].1 = amount,
            Err(at) => self.entries.insert(at, (metric, amount)),
        }
    }

    /// Adds to the amount of `metric`.
    #[inline]
    pub fn add(&mut self, metric: MetricId, more: u128) {
        // This runs for each MPI message, and with so few entries a scan is quicker than `position`.
        match self.entries.iter_mut().find(|(id, _)| *id == metric) {
            Some((_, amount)) => *amount = amount.saturating_add(more),
            None => self.set(metric, more),
        }
    }

    /// Takes out the amount of `metric`, if it has one.
    pub fn remove(&mut self, metric: MetricId) -> Option<u128> {
        self.position(metric).ok().map(|at| self.entries.remove(at).1)
    }

    /// Takes each of the `earlier` amounts away, down to zero.
    pub fn subtract(&mut self, earlier: &Self) {
        for (metric, amount) in &mut self.entries {
            *amount = amount.saturating_sub(earlier.of(*metric));
        }
    }

    /// Takes from `other` the metrics that have no amount here.
    pub fn fill_from(&mut self, other: &Self) {
        for (metric, amount) in other.iter() {
            self.set(metric, self.get(metric).unwrap_or(amount));
        }
    }

    /// The metrics that were measured, by ascending id.
    pub fn iter(&self) -> impl Iterator<Item = (MetricId, u128)> {
        self.entries.iter().copied()
    }

    /// The same, with the ids that `rename` gives them in another table.
    pub fn renamed(
        &self,
        rename: impl Fn(MetricId) -> MetricId,
    ) -> impl Iterator<Item = (MetricId, u128)> {
        self.iter().map(move |(metric, amount)| (rename(metric), amount))
    }

    /// Whether no amount is above zero.
    #[must_use]
    pub fn is_zero(&self) -> bool {
        self.iter().all(|(_, amount)| amount == 0)
    }
}

/// Adds the amounts.
impl Extend<(MetricId, u128)> for Amounts {
    fn extend<I: IntoIterator<Item = (MetricId, u128)>>(&mut self, amounts: I) {
        amounts.into_iter().for_each(|(metric, amount)| self.add(metric, amount));
    }
}

/// Sums the amounts of each metric.
impl FromIterator<(MetricId, u128)> for Amounts {
    fn from_iter<I: IntoIterator<Item = (MetricId, u128)>>(amounts: I) -> Self {
        let mut sum = Self::default();
        sum.extend(amounts);
        sum
    }
}
