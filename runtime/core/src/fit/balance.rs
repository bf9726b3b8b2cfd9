//! Adding the estimates of sampled calls to a thread's times, so that no self time is negative.
//!
//! 1. From the leaves up: a sampled path whose callees outlast it is raised.
//! 2. From the root down: sampled callees that still outlast their caller are cut.
//! 3. The self time of each cycle is split among its paths.
//!
//! The least certain estimates move most, so that one outlier among a state's samples does not shorten
//! its siblings. An estimate's error grows to cover what it has moved.
//!
//! A cycle with sampled calls is one *unit* in the first two steps. Its inner calls contain each other,
//! so the errors of their estimates can be many times the whole run. But they cancel in the cycle's
//! summed self time, and samples of self time tell how to split that.

use timed_state_profile::Arrange;

use super::{Fitted, Measured};
use crate::clock::Ticks;
use crate::mix::Map;
use crate::times::{Edge, EstimatedTime, PathIndex, charge};

/// A path, or a cycle with sampled calls in it.
#[derive(Default)]
struct Unit {
    members: Vec<PathIndex>,
    own: f64,
    /// The links that lead into it from other units, and out of it.
    entering: Vec<usize>,
    leaving: Vec<usize>,
    /// How much time it can lose before something that was measured no longer fits in it.
    slack: f64,
}

/// The counted-only calls on one edge.
struct Link {
    edge: Edge,
    estimate: EstimatedTime,
    /// The first paths of the units at its ends.
    from: PathIndex,
    to: PathIndex,
}

/// One of several figures that must change by a given sum.
struct Part {
    variance: f64,
    limit: f64,
}

pub(super) struct Balance {
    /// By their first paths. Those of callers come before those of their callees.
    units: Map<PathIndex, Unit>,
    links: Vec<Link>,
}

impl Balance {
    /// Takes the first two steps.
    pub(super) fn of(paths: &[Measured], estimates: Vec<(Edge, EstimatedTime)>) -> Self {
        let mut balance = Self::unbalanced(paths, estimates);
        let mut order: Vec<PathIndex> = balance.units.keys().copied().collect();
        order.arrange();
        order.iter().rev().for_each(|&unit| balance.raise(unit));
        order.iter().for_each(|&unit| balance.cut_callees(unit));
        balance
    }

    fn unbalanced(paths: &[Measured], estimates: Vec<(Edge, EstimatedTime)>) -> Self {
        let cycle = |path: PathIndex| paths[path.index()].cycle;
        let cycle_of =
            |edge: &Edge| cycle(edge.path).filter(|&first| cycle(edge.caller) == Some(first));
        let sampled_cycles = estimates.iter().filter_map(|(edge, _)| cycle_of(edge));
        let mut units: Map<_, _> = sampled_cycles.map(|cycle| (cycle, Unit::default())).collect();
        let first_of = |path| cycle(path).filter(|cycle| units.contains_key(cycle)).unwrap_or(path);
        let firsts: Vec<PathIndex> = (0..paths.len() as u32).map(PathIndex).map(first_of).collect();

        let mut links = Vec::with_capacity(estimates.len());
        for (edge, estimate) in estimates {
            let (from, to) = (firsts[edge.caller.index()], firsts[edge.path.index()]);
            let estimate = EstimatedTime { ticks: estimate.ticks.max(0.0).round(), ..estimate };
            if from != to {
                let caller = units.entry(from).or_default();
                caller.leaving.push(links.len());
                caller.own -= estimate.ticks;
                let callee = units.entry(to).or_default();
                callee.entering.push(links.len());
                callee.own += estimate.ticks;
            }
            links.push(Link { edge, estimate, from, to });
        }
        for (path, (measured, first)) in (0..).map(PathIndex).zip(paths.iter().zip(&firsts)) {
            if let Some(unit) = units.get_mut(first) {
                unit.members.push(path);
                unit.own += measured.times.own.as_f64();
            }
        }
        Self { units, links }
    }

    fn cuttable(&self, unit: PathIndex) -> Vec<Part> {
        let links = self.units[&unit].leaving.iter().map(|&link| &self.links[link]);
        let part = |link: &Link| Part {
            variance: link.estimate.variance,
            limit: link.estimate.ticks.min(self.units[&link.to].slack),
        };
        links.map(part).collect()
    }

    fn change(&mut self, link: usize, by: f64) {
        let link = &mut self.links[link];
        link.estimate = EstimatedTime {
            ticks: link.estimate.ticks + by,
            variance: link.estimate.variance.max(by * by / 4.0),
        };
        self.units.entry(link.from).and_modify(|caller| caller.own -= by);
        self.units.entry(link.to).and_modify(|callee| callee.own += by);
    }

    fn raise(&mut self, unit: PathIndex) {
        let (cuttable, entering) = (self.cuttable(unit), self.units[&unit].entering.clone());
        let (lack, room) =
            (-self.units[&unit].own, cuttable.iter().map(|part| part.limit).sum::<f64>());
        if lack > 0.0 {
            let raisable =
                |&link: &usize| Part { variance: self.links[link].estimate.variance, limit: lack };
            let parts: Vec<_> = entering.iter().map(raisable).chain(cuttable).collect();
            for (link, more) in entering.into_iter().zip(share(lack, &parts)) {
                // The samples have missed what the callees took, so its self time is in doubt too.
                let estimate = &mut self.links[link].estimate;
                estimate.variance += estimate.ticks.min(more).powi(2);
                self.change(link, more.ceil());
            }
        }
        self.units.entry(unit).and_modify(|unit| unit.slack = (unit.own + room).max(0.0));
    }

    fn cut_callees(&mut self, unit: PathIndex) {
        let excess = -self.units[&unit].own;
        if excess > 0.0 {
            let cuts = share(excess, &self.cuttable(unit));
            for (link, cut) in self.units[&unit].leaving.clone().into_iter().zip(cuts) {
                self.change(link, -cut.ceil());
            }
        }
    }

    /// Adds the estimates to `all`, which is by path, and takes the third step.
    pub(super) fn apply(self, all: &mut [Fitted], paths: &[Measured]) {
        for &Link { edge, estimate, .. } in &self.links {
            charge(all, |path| &mut path.times, edge, Ticks::rounded(estimate.ticks));
            all[edge.caller.index()].own_variance += estimate.variance;
            let callee = &mut all[edge.path.index()];
            callee.own_variance += estimate.variance;
            callee.total_variance += if edge.outermost { estimate.variance } else { 0.0 };
        }
        for cycle in self.units.values().filter(|unit| unit.members.len() > 1) {
            let crossing = cycle.entering.iter().chain(&cycle.leaving);
            let variance = crossing.map(|&link| self.links[link].estimate.variance).sum();
            split(all, &cycle.members, variance, paths);
        }
    }
}

/// Shares out the summed self time of a cycle, which has `variance`, by the best estimate of each member's.
fn split(all: &mut [Fitted], members: &[PathIndex], variance: f64, paths: &[Measured]) {
    let sum: Ticks = members.iter().map(|path| all[path.index()].times.own).sum();
    let best = |&path: &PathIndex| {
        let fitted = &all[path.index()];
        let by_difference =
            EstimatedTime { ticks: fitted.times.own.as_f64(), variance: fitted.own_variance };
        let sampled = paths[path.index()]
            .sampled_self_time
            .filter(|sampled| sampled.variance < by_difference.variance);
        let best = sampled.unwrap_or(by_difference);
        EstimatedTime { ticks: best.ticks.max(0.0), ..best }
    };
    let estimates: Vec<EstimatedTime> = members.iter().map(best).collect();
    let together = estimates.iter().fold(EstimatedTime::default(), |sum, &estimate| sum + estimate);
    let residual = sum.as_f64().max(0.0) - together.ticks;
    // What the errors do not explain could belong to any member.
    let unexplained = (residual * residual - together.variance - variance).max(0.0);
    let limit = |estimate: &EstimatedTime| if residual > 0.0 { residual } else { estimate.ticks };
    let parts: Vec<_> = estimates
        .iter()
        .map(|estimate| Part { variance: estimate.variance, limit: limit(estimate) })
        .collect();

    let mut left = sum;
    for ((path, estimate), moved) in
        members.iter().zip(&estimates).zip(share(residual.abs(), &parts))
    {
        let fitted = &mut all[path.index()];
        fitted.times.own = Ticks((estimate.ticks + moved.copysign(residual)) as i64);
        left -= fitted.times.own;
        // It is what the others leave of the sum, and that can tell it better than its own estimate.
        let of_others = together.variance - estimate.variance;
        let fraction = estimate.variance / together.variance.max(f64::MIN_POSITIVE);
        fitted.own_variance = estimate.variance.min(of_others) + fraction * variance + unexplained;
    }
    all[members[0].index()].times.own += left;
}

/// Splits `amount` by the parts' variances and within their limits. What the limits leave over goes to
/// the parts that still have room, again by variance.
fn share(amount: f64, parts: &[Part]) -> Vec<f64> {
    let weight = |part: &Part| part.variance + 1.0;
    let mut order: Vec<usize> = (0..parts.len()).collect();
    // Those that reach their limits first come first.
    let reach = |at: &usize| parts[*at].limit / weight(&parts[*at]);
    order.arrange_by(|first, second| reach(first).total_cmp(&reach(second)));
    let mut later_weights = vec![0.0; parts.len() + 1];
    for (place, &at) in order.iter().enumerate().rev() {
        later_weights[place] = later_weights[place + 1] + weight(&parts[at]);
    }
    let (mut shares, mut left) = (vec![0.0; parts.len()], amount);
    for (at, weights) in order.into_iter().zip(later_weights) {
        shares[at] = (left * (weight(&parts[at]) / weights)).min(parts[at].limit);
        left -= shares[at];
    }
    shares
}
