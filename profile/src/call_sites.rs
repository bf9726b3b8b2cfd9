//! The calls of a wrapped library function, by the place that made them.

use crate::LocationId;
use crate::histogram::scale;

/// The calls from one place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SiteCalls {
    /// The place, among the `call_sites` of the profile or the summary.
    pub site: LocationId,
    /// How many calls it made.
    pub calls: u64,
    /// Their time.
    pub total_ns: u64,
}

/// A path's calls from each place, ascending by the places' ids.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BySite(Vec<SiteCalls>);

impl BySite {
    /// The calls from each place.
    #[must_use]
    pub fn as_slice(&self) -> &[SiteCalls] {
        &self.0
    }

    pub(crate) fn subtract(&mut self, earlier: &Self) {
        for before in &earlier.0 {
            if let Ok(at) = self.position(before.site) {
                let own = &mut self.0[at];
                own.calls = own.calls.saturating_sub(before.calls);
                own.total_ns = own.total_ns.saturating_sub(before.total_ns);
            }
        }
        self.0.retain(|own| own.calls > 0 || own.total_ns > 0);
    }

    pub(crate) fn scale(&mut self, factor: f64) {
        self.0.iter_mut().for_each(|own| own.total_ns = scale(own.total_ns, factor));
    }

    fn position(&self, site: LocationId) -> Result<usize, usize> {
        self.0.binary_search_by_key(&site, |own| own.site)
    }
}

impl Extend<SiteCalls> for BySite {
    fn extend<I: IntoIterator<Item = SiteCalls>>(&mut self, more: I) {
        for new in more {
            match self.position(new.site).map(|at| &mut self.0[at]) {
                Ok(own) => {
                    own.calls = own.calls.saturating_add(new.calls);
                    own.total_ns = own.total_ns.saturating_add(new.total_ns);
                }
                Err(at) => self.0.insert(at, new),
            }
        }
    }
}

impl FromIterator<SiteCalls> for BySite {
    fn from_iter<I: IntoIterator<Item = SiteCalls>>(calls: I) -> Self {
        let mut all = Self::default();
        all.extend(calls);
        all
    }
}
