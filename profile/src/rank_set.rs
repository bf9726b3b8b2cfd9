use std::fmt;
use std::ops::RangeInclusive;

/// A set of ranks, kept as ranges so that its size does not grow with the job's. It prints as
/// `0-3, 7`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RankSet {
    /// Ascending, with a gap between neighbours.
    ranges: Vec<RangeInclusive<u32>>,
}

/// Cores, by the kernel's numbers. They are kept and printed as ranks are.
pub type CoreSet = RankSet;

impl RankSet {
    /// Adds some ranks.
    pub fn insert(&mut self, ranks: RangeInclusive<u32>) {
        let (mut first, mut last) = ranks.into_inner();
        if first > last {
            return;
        }
        let from = self.ranges.partition_point(|range| range.end().saturating_add(1) < first);
        let to = self.ranges.partition_point(|range| *range.start() <= last.saturating_add(1));
        for range in &self.ranges[from..to] {
            (first, last) = (first.min(*range.start()), last.max(*range.end()));
        }
        self.ranges.splice(from..to, [first..=last]);
    }

    /// Adds the ranks of `other`.
    pub fn merge(&mut self, other: &Self) {
        other.ranges.iter().for_each(|range| self.insert(range.clone()));
    }

    /// The ranges, ascending.
    #[must_use]
    pub fn ranges(&self) -> &[RangeInclusive<u32>] {
        &self.ranges
    }

    /// Whether `rank` is in the set.
    #[must_use]
    pub fn contains(&self, rank: u32) -> bool {
        let at = self.ranges.partition_point(|range| *range.end() < rank);
        self.ranges.get(at).is_some_and(|range| range.contains(&rank))
    }

    /// How many ranks there are.
    #[must_use]
    pub fn len(&self) -> u64 {
        self.ranges.iter().map(|range| u64::from(range.end() - range.start()) + 1).sum()
    }

    /// Whether there are none.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    /// The ranks below `size` that are not in the set.
    #[must_use]
    pub fn complement(&self, size: u32) -> Self {
        let mut missing = Self::default();
        let mut next = 0;
        let bounds = self.ranges.iter().map(|range| (*range.start(), *range.end()));
        for (first, last) in bounds.chain([(size, size)]) {
            if next < first.min(size) {
                missing.ranges.push(next..=first.min(size) - 1);
            }
            next = last.saturating_add(1);
        }
        missing
    }
}

impl FromIterator<u32> for RankSet {
    fn from_iter<I: IntoIterator<Item = u32>>(ranks: I) -> Self {
        let mut set = Self::default();
        ranks.into_iter().for_each(|rank| set.insert(rank..=rank));
        set
    }
}

impl std::str::FromStr for RankSet {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut set = Self::default();
        for part in text.split(',') {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            match (first.trim().parse(), last.trim().parse()) {
                (Ok(first), Ok(last)) if first <= last => set.insert(first..=last),
                _ => {
                    return Err(format!(
                        "{part:?} is no rank or range of ranks; write them like 0,4-7"
                    ));
                }
            }
        }
        Ok(set)
    }
}

impl fmt::Display for RankSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 12;
        for (at, range) in self.ranges.iter().take(SHOWN).enumerate() {
            write!(f, "{}{}", if at == 0 { "" } else { ", " }, range.start())?;
            if range.start() != range.end() {
                write!(f, "-{}", range.end())?;
            }
        }
        if self.ranges.len() > SHOWN {
            write!(f, ", … ({} in all)", self.len())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_join_and_complement() {
        let set: RankSet = [7, 1, 3, 2, 9, 2].into_iter().collect();
        assert_eq!(set.to_string(), "1-3, 7, 9");
        assert_eq!(set.complement(9).to_string(), "0, 4-6, 8");
        assert_eq!(set.complement(12).to_string(), "0, 4-6, 8, 10-11");
        assert_eq!("9,1-3, 7".parse(), Ok(set));
        assert!("3-1".parse::<RankSet>().is_err());
    }
}
