use std::sync::Arc;

/// A rank and its host.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The rank.
    pub rank: u32,
    /// Its host.
    pub host: Arc<str>,
}

/// How one time varies between ranks. A rank that gave no value counts as zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RankSpread {
    /// How many ranks gave a value.
    pub ranks: u32,
    /// The sum of the values.
    pub sum_ns: u64,
    /// The smallest value given.
    pub least_ns: u64,
    /// The largest value.
    pub max_ns: u64,
    /// The lowest rank that has the largest value.
    pub slowest: Place,
}

impl RankSpread {
    pub(crate) fn add(&mut self, ns: u64, place: &Place) {
        self.include(1, ns, ns, ns, place);
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        if other.ranks > 0 {
            self.include(other.ranks, other.sum_ns, other.least_ns, other.max_ns, &other.slowest);
        }
    }

    fn include(&mut self, ranks: u32, sum_ns: u64, least_ns: u64, max_ns: u64, slowest: &Place) {
        let first = self.ranks == 0;
        if first
            || max_ns > self.max_ns
            || (max_ns == self.max_ns && slowest.rank < self.slowest.rank)
        {
            self.max_ns = max_ns;
            self.slowest = slowest.clone();
        }
        self.least_ns = if first { least_ns } else { self.least_ns.min(least_ns) };
        self.sum_ns = self.sum_ns.saturating_add(sum_ns);
        self.ranks = self.ranks.saturating_add(ranks);
    }

    /// The minimum over a job of `ranks` ranks.
    #[must_use]
    pub fn min_ns(&self, ranks: u64) -> u64 {
        if u64::from(self.ranks) < ranks { 0 } else { self.least_ns }
    }

    /// The mean over a job of `ranks` ranks.
    #[must_use]
    pub fn mean_ns(&self, ranks: u64) -> u64 {
        self.sum_ns / ranks.max(1)
    }

    /// How long `ranks` ranks together would wait for the one that has the most.
    #[must_use]
    pub fn excess_ns(&self, ranks: u64) -> u64 {
        self.max_ns.saturating_mul(ranks).saturating_sub(self.sum_ns)
    }

    /// The maximum divided by the mean: 1 where all `ranks` ranks are equal.
    #[must_use]
    pub fn imbalance(&self, ranks: u64) -> f64 {
        imbalance(self.max_ns, self.sum_ns, ranks)
    }
}

/// How thread time varies between the threads that spent any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ThreadSpread {
    /// How many threads, over all ranks.
    pub threads: u64,
    /// Their summed time.
    pub sum_ns: u64,
    /// The part of that in which they waited in OpenMP's barriers, and so were not busy.
    pub(crate) waited_ns: u64,
    /// The longest that one of them was busy.
    pub max_ns: u64,
    /// The longest that any one thread spent in calls of its own.
    pub wall_ns: u64,
    /// What the sum would be if each thread were as busy as its rank's busiest.
    pub(crate) full_ns: u64,
}

impl ThreadSpread {
    /// Adds threads of the same rank. Of those that were folded into one entry only the mean is known.
    pub(crate) fn add(&mut self, threads: u64, time: ThreadTime) {
        self.merge(&Self {
            threads,
            sum_ns: time.thread_ns,
            waited_ns: time.waited_ns,
            max_ns: time.thread_ns.saturating_sub(time.waited_ns) / threads.max(1),
            wall_ns: time.total_ns / threads.max(1),
            full_ns: 0,
        });
        self.full_ns = self.max_ns.saturating_mul(self.threads);
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.threads = self.threads.saturating_add(other.threads);
        self.sum_ns = self.sum_ns.saturating_add(other.sum_ns);
        self.waited_ns = self.waited_ns.saturating_add(other.waited_ns);
        self.max_ns = self.max_ns.max(other.max_ns);
        self.wall_ns = self.wall_ns.max(other.wall_ns);
        self.full_ns = self.full_ns.saturating_add(other.full_ns);
    }

    /// The maximum divided by the mean, within each rank; ranks weigh as their time does.
    #[must_use]
    pub fn imbalance(&self) -> f64 {
        imbalance(self.full_ns, self.sum_ns.saturating_sub(self.waited_ns), 1)
    }
}

/// One thread's time in a path or a state.
#[derive(Clone, Copy, Default)]
pub(crate) struct ThreadTime {
    /// With all below it, also where the thread has adopted the path.
    pub(crate) thread_ns: u64,
    /// The part of that in OpenMP's barriers below it.
    pub(crate) waited_ns: u64,
    /// In calls of the thread's own.
    pub(crate) total_ns: u64,
}

impl ThreadTime {
    pub(crate) fn add(&mut self, other: Self) {
        self.thread_ns = self.thread_ns.saturating_add(other.thread_ns);
        self.waited_ns = self.waited_ns.saturating_add(other.waited_ns);
        self.total_ns = self.total_ns.saturating_add(other.total_ns);
    }
}

fn imbalance(max: u64, sum: u64, count: u64) -> f64 {
    if sum == 0 { 1.0 } else { max as f64 * count as f64 / sum as f64 }
}
