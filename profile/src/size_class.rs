//! The durations of calls that move data, by how much they move. The shortest call of a size shows what
//! moving that much takes when nobody has to be waited for.

use crate::histogram::scale;

/// Sizes within a factor of two. All up to 1 KiB are one class, since latency decides their time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SizeClass(pub(crate) u32);

impl SizeClass {
    const SMALL_BITS: u32 = 10;

    /// The class of calls that move this many bytes in all.
    #[inline]
    #[must_use]
    pub fn of(bytes: u64) -> Self {
        Self(u64::BITS - (bytes.saturating_sub(1) >> Self::SMALL_BITS).leading_zeros())
    }

    /// The largest size in it.
    #[must_use]
    pub fn most_bytes(self) -> u64 {
        1 << self.0.saturating_add(Self::SMALL_BITS).min(63)
    }
}

/// The calls of one class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SizedCalls {
    /// How much each moved.
    pub class: SizeClass,
    /// How many they are.
    pub calls: u64,
    /// Their summed time.
    pub total_ns: u64,
    /// The shortest of them.
    pub min_ns: u64,
}

/// A call path's calls by size.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BySize(pub(crate) Vec<SizedCalls>);

impl BySize {
    /// Each class that has calls, ascending.
    #[must_use]
    pub fn as_slice(&self) -> &[SizedCalls] {
        &self.0
    }

    /// Adds some calls.
    #[inline]
    pub fn add(&mut self, more: SizedCalls) {
        let at = self.0.iter().take_while(|own| own.class < more.class).count();
        match self.0.get_mut(at).filter(|own| own.class == more.class) {
            Some(own) => {
                own.calls = own.calls.saturating_add(more.calls);
                own.total_ns = own.total_ns.saturating_add(more.total_ns);
                own.min_ns = own.min_ns.min(more.min_ns);
            }
            None => self.0.insert(at, more),
        }
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|&calls| self.add(calls));
    }

    /// The shortest calls stay, since they still show what is possible.
    pub(crate) fn subtract(&mut self, earlier: &Self) {
        self.0.retain_mut(|own| {
            if let Some(before) = earlier.0.iter().find(|before| before.class == own.class) {
                own.calls = own.calls.saturating_sub(before.calls);
                own.total_ns = own.total_ns.saturating_sub(before.total_ns);
            }
            own.calls > 0
        });
    }

    pub(crate) fn scale(&mut self, factor: f64) {
        for own in &mut self.0 {
            (own.total_ns, own.min_ns) = (scale(own.total_ns, factor), scale(own.min_ns, factor));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::SizeClass;

    #[test]
    fn a_class_ends_at_a_power_of_two() {
        let most =
            [0, 8, 1024, 1025, 2048, 1 << 20, u64::MAX].map(|n| SizeClass::of(n).most_bytes());
        assert_eq!(most, [1024, 1024, 1024, 2048, 2048, 1 << 20, 1 << 63]);
    }
}
