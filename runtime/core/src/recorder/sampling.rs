//! What one thread knows about its calls that were counted and not timed.
//!
//! Calls are estimated for each *edge*: by their caller, their path, and whether they are outermost.
//! So the few long outermost calls of a recursion are never estimated from the many short inner ones.
//!
//! A long call needs no sample. Snapshots and the budget take views of the thread's stack, and if
//! two views show the same call open, the time between them belongs to that call. Such time is
//! *watched*. It is subtracted from samples too, so that no time counts twice.

use super::cache::Cache;
use super::costs::Cost;
use super::log::EdgeId;
use super::node::Timing;
use super::samples::Samples;
use super::stack::StackView;
use crate::clock::Ticks;
use crate::key::Token;
use crate::mix::Map;
use crate::times::Edge;
use crate::times::EstimatedTime;
use crate::times::PathIndex;

struct SampledEdge {
    edge: Edge,
    counted_only: u64,
    samples: Samples,
    /// The time of counted-only calls that lay between two views.
    watched: Ticks,
    /// About how much more those calls may have taken, before their first view and after their
    /// last.
    unwatched: Ticks,
}

/// A call on a sampled edge that was open in the latest view.
#[derive(Clone, Copy)]
struct WatchedCall {
    /// These two tell the call from all others.
    token: Token,
    calls: u64,
    edge: EdgeId,
    /// How much of the call lay between views.
    watched: Ticks,
}

/// The self times of a path's sampled calls.
#[derive(Default)]
struct SelfTimes {
    samples: Samples,
    calls: u64,
    sum: Ticks,
}

#[derive(Default)]
pub(super) struct Sampling {
    edges: Vec<SampledEdge>,
    ids: Map<Edge, EdgeId>,
    self_times: Map<PathIndex, SelfTimes>,
    /// The thread's time without our overhead, as of the latest view.
    looked_at: Ticks,
    /// Outermost first.
    open: Vec<WatchedCall>,
    /// The open calls that are samples and have watched time.
    long_samples: Vec<WatchedCall>,
}

impl Sampling {
    pub(super) fn id(&mut self, edge: Edge) -> EdgeId {
        *self.ids.entry(edge).or_insert_with(|| {
            let id = EdgeId(self.edges.len() as u32);
            self.edges.push(SampledEdge::new(edge));
            id
        })
    }

    fn edge(&mut self, id: EdgeId) -> &mut SampledEdge {
        &mut self.edges[id.0 as usize]
    }

    /// Adds a chosen call, and returns its path.
    #[inline]
    pub(super) fn add_sample(&mut self, id: EdgeId, length: Ticks, rate: u32) -> PathIndex {
        let long = self.long_samples.pop_if(|long| long.edge == id && long.watched <= length);
        let edge = self.edge(id);
        edge.samples.add(length - long.map_or(Ticks::ZERO, |long| long.watched), rate);
        edge.edge.path
    }

    pub(super) fn add_self_sample(&mut self, path: PathIndex, length: Ticks, rate: u32) {
        let own = self.self_times.entry(path).or_default();
        own.samples.add(length, rate);
        (own.calls, own.sum) = (own.calls + 1, own.sum + length);
    }

    pub(super) fn add_counted_only(&mut self, id: EdgeId, calls: u64) {
        self.edge(id).counted_only += calls;
    }

    /// For when the samples and the counts reach to the same moment.
    pub(super) fn settle(&mut self) {
        self.edges.iter_mut().for_each(|edge| edge.samples.settle(edge.counted_only));
    }

    /// Adds watched time to the calls that were also open in the previous view. Returns the paths
    /// of the counted-only ones.
    pub(super) fn watch(&mut self, view: &StackView, cache: &Cache) -> Vec<PathIndex> {
        let now = Ticks(view.now.0 as i64) - view.overhead;
        let period = (now - std::mem::replace(&mut self.looked_at, now)).max(Ticks::ZERO);
        let (mut before, mut long) = (std::mem::take(&mut self.open).into_iter(), Vec::new());
        self.long_samples.clear();
        for call in &view.open {
            let node = &cache.entry_of(call).node;
            let Some(id) = node.edge else { continue };
            let (token, calls) = (node.serial(), call.calls);
            let same = before.next().filter(|open| (open.token, open.calls) == (token, calls));
            let watched = same.map_or(Ticks::ZERO, |same| same.watched + period);
            let open = WatchedCall { token, calls, edge: id, watched };
            self.open.push(open);
            match same {
                Some(same) if node.timing == Timing::Counted => {
                    let edge = self.edge(id);
                    edge.watched += period;
                    edge.unwatched +=
                        if same.watched == Ticks::ZERO { period } else { Ticks::ZERO };
                    long.push(node.path);
                }
                Some(_) => self.long_samples.push(open),
                None => {}
            }
        }
        long
    }

    /// The time of the counted-only calls on each edge. `cost` is that of a sample.
    pub(super) fn estimates(&self, cost: Cost) -> impl Iterator<Item = (Edge, EstimatedTime)> {
        // A call from a path to itself changes neither its total nor its self time.
        let matters =
            |edge: &&SampledEdge| edge.counted_only > 0 && edge.edge.caller != edge.edge.path;
        self.edges.iter().filter(matters).map(move |edge| {
            let sampled =
                trusted(edge.samples.estimate(edge.counted_only), edge.counted_only, cost);
            let watched = EstimatedTime {
                ticks: edge.watched.as_f64(),
                variance: edge.unwatched.as_f64().powi(2),
            };
            (edge.edge, sampled + watched)
        })
    }

    /// The self time of all `calls` of a path in a cycle, from those of them that were sampled.
    pub(super) fn self_time(
        &self,
        path: PathIndex,
        calls: u64,
        cost: Cost,
    ) -> Option<EstimatedTime> {
        let own = self.self_times.get(&path)?;
        let others = calls.saturating_sub(own.calls);
        let rest = EstimatedTime { ticks: own.sum.as_f64(), variance: bias(others, cost).powi(2) };
        Some(own.samples.estimate(others) + rest)
    }

    /// Forgets what was measured. The edges keep their ids, which nodes hold.
    pub(super) fn restart(&mut self) {
        let edges = self.edges.iter().map(|edge| SampledEdge::new(edge.edge)).collect();
        *self = Self { edges, ids: std::mem::take(&mut self.ids), ..Self::default() };
    }
}

impl SampledEdge {
    fn new(edge: Edge) -> Self {
        let samples = Samples::default();
        Self { edge, counted_only: 0, samples, watched: Ticks::ZERO, unwatched: Ticks::ZERO }
    }
}

/// How far the time of `calls` calls can be off, however many samples tell it, because the cost of
/// timing those is known no better.
fn bias(calls: u64, cost: Cost) -> f64 {
    calls as f64 * cost.inner / 4.0
}

/// Discards `estimate`, which is for `calls` calls, if the calls are too short to be measured.
///
/// A sample runs cold code and follows a mispredicted branch, so it sees latencies that the calls
/// around it hide. A sample that is shorter than its own cost may consist of nothing else, and tiny
/// accessors would then seem to take their caller's whole time. Such calls get no time, and an
/// error as large as the estimate.
fn trusted(estimate: EstimatedTime, calls: u64, cost: Cost) -> EstimatedTime {
    let variance = estimate.variance + bias(calls, cost).powi(2);
    if estimate.ticks < cost.whole * calls as f64 {
        EstimatedTime { ticks: 0.0, variance: variance + (estimate.ticks / 2.0).powi(2) }
    } else {
        EstimatedTime { variance, ..estimate }
    }
}
