//! Making a thread's times consistent: no time is negative, and no total exceeds its caller's.
//!
//! Two kinds of estimate can break that. Sampled calls can seem to take longer than their caller, and
//! the overhead that was taken out can be more than was there. What was measured never changes.
//!
//! There are three steps. The estimates are balanced against each other. A path whose self time is
//! still negative then gets overhead back. Last, the totals are adjusted to agree with the self
//! times.

use super::balance::Balance;
use super::cache::Edge;
use super::figures::Times;
use super::log::PathIndex;
use super::paths::{Paths, Step};
use super::samples::EstimatedTime;
use crate::clock::Ticks;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Fitted {
    pub(super) times: Times,
    pub(super) total_variance: f64,
    pub(super) own_variance: f64,
    /// Overhead that turned out not to be there.
    pub(super) given_back: Ticks,
}

/// What `fit` is told about each path.
pub(super) trait Evidence {
    /// The path's self time by samples of it, if there are any.
    fn self_time(&self, path: PathIndex) -> Option<EstimatedTime>;
    /// Whether the path was ever open while its parent was not.
    fn is_detached(&self, path: PathIndex) -> bool;
}

/// `measured` is by path. The root's self time is the thread's time in no state.
pub(super) fn fit(
    paths: &Paths,
    measured: Vec<Times>,
    estimates: Vec<(Edge, EstimatedTime)>,
    evidence: &impl Evidence,
) -> Vec<Fitted> {
    let mut all: Vec<_> =
        measured.into_iter().map(|times| Fitted { times, ..Fitted::default() }).collect();
    if !estimates.is_empty() {
        Balance::of(paths, &all, estimates).apply(&mut all, |path| evidence.self_time(path));
    }
    for path in &mut all {
        path.given_back = Ticks::ZERO - path.times.own.min(Ticks::ZERO);
        path.times.own += path.given_back;
    }
    bound_totals(paths, &mut all, evidence);
    all
}

/// A path's total is at least the self time of all that lay within it, and at most its parent's.
fn bound_totals(paths: &Paths, all: &mut [Fitted], evidence: &impl Evidence) {
    let is_nested = |path| !evidence.is_detached(path) && paths.step(path) != Step::Adopted;
    let mut within: Vec<Ticks> = all.iter().map(|path| path.times.own).collect();
    for path in paths.iter().rev() {
        let (own, parent) = (within[path.index()], paths.parent(path));
        let total = &mut all[path.index()].times.total;
        *total = own.max(*total);
        if is_nested(path) || paths.is_folded(path) {
            within[parent.index()] += own;
        }
    }
    all[PathIndex::ROOT.index()].times.total = Ticks(i64::MAX);
    for path in paths.iter().filter(|&path| is_nested(path)) {
        let most = all[paths.parent(path).index()].times.total;
        let total = &mut all[path.index()].times.total;
        *total = most.min(*total);
    }
}
