//! Which ranks had which settings. A filter on only some of them looks like imbalance.

use crate::{Process, RankSet, SortedMap};

/// Only the first values of a setting are kept, so that a summary does not grow with the job.
const MAX_VALUES: usize = 4;

/// For each variable and each of its values, the ranks that had it. An empty value is one that was not set.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RankSettings {
    pub(crate) by_name: SortedMap<String, SortedMap<String, RankSet>>,
}

impl RankSettings {
    /// Files of version 1 have no settings, and so differ from none.
    pub(crate) fn add(&mut self, process: &Process) {
        let filter =
            (!process.settings.is_empty()).then_some(("TIMED_STATE_FILTER", &process.filter));
        let settings = process.settings.iter().map(|(name, value)| (name.as_str(), value));
        for (name, value) in settings.chain(filter) {
            self.include(name, value, &RankSet::from_iter([process.rank]));
        }
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        for (name, values) in &other.by_name {
            values.iter().for_each(|(value, ranks)| self.include(name, value, ranks));
        }
    }

    fn include(&mut self, name: &str, value: &str, ranks: &RankSet) {
        let values = self.by_name.entry(name.to_owned()).or_default();
        values.entry(value.to_owned()).or_default().merge(ranks);
        if values.len() > MAX_VALUES {
            values.pop_last();
        }
    }

    /// The variables in which the ranks differ, with the ranks of each value.
    pub fn differences(&self) -> impl Iterator<Item = (&str, &SortedMap<String, RankSet>)> {
        self.by_name
            .iter()
            .filter(|(_, values)| values.len() > 1)
            .map(|(name, values)| (name.as_str(), values))
    }
}
