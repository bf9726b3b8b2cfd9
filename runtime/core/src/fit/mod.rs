//! Making a thread's times consistent: no time is negative, and no total exceeds its caller's.
//!
//! Two kinds of estimate can break that. Sampled calls can seem to take longer than their caller, and
//! the overhead that was taken out can be more than was there. What was measured never changes.
//!
//! There are three steps. The estimates are balanced against each other. A path whose self time is
//! still negative then gets overhead back. Last, the totals are adjusted to agree with the self
//! times.

mod balance;

use self::balance::Balance;
use crate::clock::Ticks;
use crate::times::{Edge, EstimatedTime, PathIndex, Times};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Fitted {
    pub(crate) times: Times,
    pub(crate) total_variance: f64,
    pub(crate) own_variance: f64,
    /// Overhead that turned out not to be there.
    pub(crate) given_back: Ticks,
}

/// What is known of one call path.
#[derive(Clone, Copy, Default)]
pub(crate) struct Measured {
    /// It stands before this path. The root is its own parent.
    pub(crate) parent: PathIndex,
    pub(crate) nesting: Nesting,
    /// The first path of its cycle, if it is in an indirect recursion.
    pub(crate) cycle: Option<PathIndex>,
    /// The root's self time is the thread's time in no state.
    pub(crate) times: Times,
    /// Its self time by samples of that, if there are any.
    pub(crate) sampled_self_time: Option<EstimatedTime>,
}

/// How a path's time relates to its parent's.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Nesting {
    /// It was open only while its parent was.
    #[default]
    Inside,
    /// Its parent only groups it with others, and has their summed time.
    Grouped,
    /// It may have been open while its parent was not.
    Detached,
}

/// The consistent times of `paths`, once the `estimates` for the calls that were only counted are added.
pub(crate) fn fit(paths: &[Measured], estimates: Vec<(Edge, EstimatedTime)>) -> Vec<Fitted> {
    let mut all: Vec<_> =
        paths.iter().map(|path| Fitted { times: path.times, ..Fitted::default() }).collect();
    if !estimates.is_empty() {
        Balance::of(paths, estimates).apply(&mut all, paths);
    }
    for path in &mut all {
        path.given_back = Ticks::ZERO - path.times.own.min(Ticks::ZERO);
        path.times.own += path.given_back;
    }
    bound_totals(paths, &mut all);
    all
}

/// A path's total is at least the self time of all that lay within it, and at most its parent's.
fn bound_totals(paths: &[Measured], all: &mut [Fitted]) {
    let mut within: Vec<Ticks> = all.iter().map(|path| path.times.own).collect();
    for (at, path) in paths.iter().enumerate().skip(1).rev() {
        let own = within[at];
        all[at].times.total = own.max(all[at].times.total);
        if path.nesting != Nesting::Detached {
            within[path.parent.index()] += own;
        }
    }
    all[PathIndex::ROOT.index()].times.total = Ticks(i64::MAX);
    for (at, path) in paths.iter().enumerate().skip(1) {
        if path.nesting == Nesting::Inside {
            all[at].times.total = all[at].times.total.min(all[path.parent.index()].times.total);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_certain_estimate_gives_way_where_callees_outlast_their_caller() {
        let measured = Times { total: Ticks(1000), own: Ticks(1000) };
        let below = Measured { parent: PathIndex(1), ..Measured::default() };
        let paths = [
            Measured::default(),
            Measured { times: measured, ..Measured::default() },
            below,
            below,
        ];
        let estimate = |path, variance| {
            let edge = Edge { caller: PathIndex(1), path: PathIndex(path), outermost: true };
            (edge, EstimatedTime { ticks: 600.0, variance })
        };
        let fitted = fit(&paths, vec![estimate(2, 0.0), estimate(3, 198.0)]);
        let totals: Vec<_> = fitted[1..].iter().map(|path| path.times.total.0).collect();
        assert_eq!(totals, [1000, 599, 401]);
        assert_eq!(fitted[1].times.own, Ticks::ZERO);
    }
}
