//! Reading a thread's ledger out into the types of a profile. The profile's time fields then hold
//! ticks, until a `TickProfile` converts them.

use timed_state_profile::{
    Amounts, BySite, EndedCall, Estimate, Incident, Incidents, MetricId, OpenState, PathId, Stats,
    Tree,
};

use super::cache::Cache;
use super::costs::Cost;
use super::durations::Durations;
use super::figures::{Figures, PathFigures};
use super::gauges::Gauges;
use super::log::Record;
use super::node::{Node, Timing};
use super::paths::{FOLDED_ROW, Paths, Step};
use super::sampling::Sampling;
use super::sites;
use super::stack::{OpenCall, StackView};
use crate::clock::{Reading, Ticks};
use crate::fit::{Fitted, Measured, Nesting, fit};
use crate::times::PathIndex;
use crate::times::{Times, charge};

/// One thread's figures at one moment.
pub(super) struct Readout {
    pub(super) tree: Tree<Stats>,
    /// What was charged to no state.
    pub(super) outside: Amounts,
    pub(super) open: Vec<OpenState>,
    pub(super) latest: Option<EndedCall>,
    pub(super) overhead: Ticks,
    pub(super) incidents: Incidents,
}

/// A read-only view of a ledger, which has absorbed all that the stack's `view` shows.
pub(super) struct LedgerView<'a> {
    pub(super) paths: &'a Paths,
    pub(super) cache: &'a Cache,
    pub(super) figures: &'a Figures,
    pub(super) sampling: &'a Sampling,
    pub(super) gauges: &'a Gauges,
    pub(super) sample_cost: Cost,
    pub(super) view: &'a StackView,
    /// The record of the latest timed call to end.
    pub(super) latest: Option<Record>,
}

impl LedgerView<'_> {
    /// `span` is the thread's time so far.
    pub(super) fn read_out(&self, span: Ticks) -> Readout {
        let overhead = self.overhead(span);
        let estimates = self.sampling.estimates(self.sample_cost).collect();
        let measured = self.evidence(span - overhead);
        let fitted = fit(&measured, estimates);
        let mut incidents = self.figures.incidents;
        let rows = self.paths.iter().filter(|&path| self.paths.is_folded(path));
        incidents.add(Incident::PathFolded, rows.map(|path| self.figures[path].calls).sum());
        let mut amounts = self.amounts();
        let mut outside = std::mem::take(&mut amounts[PathIndex::ROOT.index()]);
        if let Some(for_nobody) = self.paths.find(PathIndex::ROOT, Step::Adopted) {
            outside.extend(amounts[for_nobody.index()].iter());
        }
        Readout {
            outside,
            tree: self.tree(&measured, &fitted, amounts),
            open: self.open_states(),
            latest: self.latest_call(),
            overhead: overhead - fitted.iter().map(|path| path.given_back).sum(),
            incidents,
        }
    }

    /// The part of `span` that recording took, and that has no row of its own.
    pub(super) fn overhead(&self, span: Ticks) -> Ticks {
        (self.view.overhead - self.figures.listed_overhead).min(span)
    }

    /// Each path's times, with the estimates for its counted-only calls added but not fitted. This
    /// is much quicker than [`Self::read_out`].
    pub(super) fn unfitted(&self, span: Ticks) -> Vec<Times> {
        let mut times = self.measured(span - self.overhead(span));
        for (edge, estimate) in self.sampling.estimates(self.sample_cost) {
            charge(&mut times, |times| times, edge, Ticks::rounded(estimate.ticks));
        }
        times
    }

    /// What fitting needs to know of each path.
    fn evidence(&self, program_time: Ticks) -> Vec<Measured> {
        let describe = |(path, times)| {
            let figures = &self.figures[path];
            let on_path = figures.calls.saturating_sub(figures.calls_only.calls);
            let nesting = match !figures.is_detached && self.paths.step(path) != Step::Adopted {
                true => Nesting::Inside,
                false if self.paths.is_folded(path) => Nesting::Grouped,
                false => Nesting::Detached,
            };
            Measured {
                parent: self.paths.parent(path),
                nesting,
                cycle: self.paths.cycle(path),
                times,
                sampled_self_time: self.sampling.self_time(path, on_path, self.sample_cost),
            }
        };
        (0..).map(PathIndex).zip(self.measured(program_time)).map(describe).collect()
    }

    fn node(&self, call: &OpenCall) -> &Node {
        &self.cache.entry_of(call).node
    }

    /// Each path's times, with those of the open calls so far.
    fn measured(&self, program_time: Ticks) -> Vec<Times> {
        let mut times: Vec<Times> = self.figures.paths.iter().map(|path| path.times).collect();
        times[PathIndex::ROOT.index()].own += program_time;
        for call in self.still_open() {
            charge(&mut times, |times| times, self.cache.entry_of(call).edge(), call.length);
        }
        times
    }

    /// The calls in `view` that are still open. The others have ended since, and their time has
    /// been absorbed.
    fn still_open(&self) -> impl Iterator<Item = &OpenCall> {
        let is_open =
            |call: &&OpenCall| self.cache.entry_of(call).absorbed.time == call.time_before;
        self.view.open.iter().filter(is_open)
    }

    /// The calls of `path` from each site, which share its `total`.
    fn by_site(&self, path: PathIndex, total: Ticks) -> BySite {
        let extra = self.figures[path].extra.as_ref().filter(|extra| !extra.sites.is_empty());
        let Some(mut sites) = extra.map(|extra| extra.sites.clone()) else {
            return BySite::default();
        };
        for call in self.still_open().filter(|call| self.node(call).path == path) {
            sites.add(self.node(call), 0, call.length);
        }
        sites.share_out(total)
    }

    /// Whether the gauges were read on this thread, but not for all calls of `path`.
    fn lacks_readings(&self, path: PathIndex) -> bool {
        let figures = &self.figures[path];
        self.gauges.metrics().next().is_some()
            && figures.metered < figures.timings + figures.counted_only
    }

    /// Each path's amounts. If the gauges were read for only some calls of a path, its caller has
    /// the counts of the others. A partial count would be taken for the whole, so the caller gets
    /// that part too.
    fn amounts(&self) -> Vec<Amounts> {
        let own = |path: &PathFigures| path.extra.as_ref().map(|extra| extra.counters.clone());
        let mut all: Vec<_> =
            self.figures.paths.iter().map(|path| own(path).unwrap_or_default()).collect();
        for path in self.paths.iter().rev().filter(|&path| self.lacks_readings(path)) {
            for metric in self.gauges.metrics() {
                let part = all[path.index()].remove(metric);
                all[self.paths.parent(path).index()].extend(part.map(|part| (metric, part)));
            }
        }
        all
    }

    fn tree(
        &self,
        measured: &[Measured],
        fitted: &[Fitted],
        mut amounts: Vec<Amounts>,
    ) -> Tree<Stats> {
        let mut wanted: Vec<bool> =
            self.figures.paths.iter().map(PathFigures::was_visited).collect();
        for path in self.paths.iter().rev() {
            wanted[self.paths.parent(path).index()] |= wanted[path.index()];
        }
        let mut tree = Tree::<Stats>::default();
        let mut places: Vec<Option<PathId>> = vec![None; self.paths.len()];
        for path in self.paths.iter().filter(|path| wanted[path.index()]) {
            let parent = places[self.paths.parent(path).index()];
            let mut stats = stats(
                &self.figures[path],
                &self.figures.durations[path.index()],
                &fitted[path.index()],
            );
            stats.fit_lengths(measured[path.index()].times.total.or_zero());
            stats.counters = std::mem::take(&mut amounts[path.index()]);
            stats.counters_in_caller = self.lacks_readings(path);
            stats.by_site = self.by_site(path, fitted[path.index()].times.total);
            places[path.index()] = match self.paths.step(path) {
                Step::Adopted => {
                    let Stats {
                        self_ns: helper_ns,
                        overhead_ns,
                        counters,
                        counters_in_caller,
                        message_sizes,
                        ..
                    } = stats;
                    stats = Stats {
                        helper_ns,
                        overhead_ns,
                        counters,
                        counters_in_caller,
                        message_sizes,
                        ..Stats::default()
                    };
                    parent
                }
                Step::Folded => Some(tree.child(parent, FOLDED_ROW)),
                Step::State(state) => Some(tree.child(parent, state)),
            };
            places[path.index()].inspect(|&place| tree[place].merge(&stats));
        }
        tree
    }

    /// The open states, each once, outermost first.
    fn open_states(&self) -> Vec<OpenState> {
        let mut open = Vec::new();
        for call in &self.view.open {
            let (path, open_ns) = (self.node(call).path, call.wall.or_zero());
            match self.paths.state(path) {
                None => {
                    let adopted = self.paths.states_to(path).into_iter();
                    open = adopted.map(|state| OpenState { state, open_ns, site: None }).collect();
                }
                Some(state) => {
                    let outermost = self.cache.entry_of(call).edge().outermost;
                    if outermost && open.len() < Tree::<Stats>::MAX_DEPTH {
                        open.push(OpenState {
                            state,
                            open_ns,
                            site: sites::id_of(self.node(call)),
                        });
                    }
                }
            }
        }
        open
    }

    /// The latest timed call to end, unless a call that is still open has begun since.
    fn latest_call(&self) -> Option<EndedCall> {
        let (record, start) = (self.latest?, |node: &Node| Reading(node.start.read()));
        let length_on = |node: &Node| match record {
            Record::Call { path, length } if node.path == path => Some(length),
            Record::Sample { edge, length, .. } if node.edge == Some(edge) => Some(length),
            _ => None,
        };
        let timed = self.cache.nodes().filter(|node| node.timing != Timing::Counted);
        let node =
            timed.filter(|&node| length_on(node).is_some()).max_by_key(|node| start(node))?;
        let ago = self.view.now - start(node) - length_on(node)?;
        let innermost = self.view.open.last();
        innermost.is_none_or(|call| start(self.node(call)) < start(node)).then_some(EndedCall {
            state: self.paths.state(node.path)?,
            ago_ns: ago.or_zero(),
            site: sites::id_of(node),
        })
    }
}

fn stats(path: &PathFigures, durations: &Durations, fitted: &Fitted) -> Stats {
    let mut stats = Stats {
        calls: path.calls,
        calls_only: path.calls_only,
        total_ns: fitted.times.total.or_zero(),
        self_ns: fitted.times.own.or_zero(),
        overhead_ns: (path.overhead - fitted.given_back).or_zero(),
        durations: durations.to_histogram(None),
        estimate: Estimate {
            counted_only_calls: path.counted_only,
            total_variance: fitted.total_variance as u128,
            self_variance: fitted.own_variance as u128,
        },
        ..Stats::default()
    };
    if let Some(extra) = &path.extra {
        let bytes = [MetricId::BYTES_SENT, MetricId::BYTES_RECEIVED]
            .map(|metric| extra.counters.narrow(metric));
        // A sampled total is an estimate, of which the polls have the part that they have of the timed calls.
        let polled = extra.polled.or_zero() as f64 / path.times.total.or_zero().max(1) as f64;
        stats.busy_ns = (stats.total_ns as f64 * polled.min(1.0)).round() as u64;
        stats.by_size = extra.by_size.clone();
        stats.elapsed = extra.elapsed.to_histogram(Some(extra.elapsed_sum));
        stats.message_sizes =
            extra.message_sizes.to_histogram(Some(bytes[0].saturating_add(bytes[1])));
    }
    stats
}
