//! The *ledger*: the part of a thread's recording that needs the thread's lock.
//!
//! Each of its fields keeps its own invariants, and this module keeps the fields in step. Every
//! path has figures, and a node's sums are added to them (*absorbed*) before the node's costs
//! change or the node is dropped.

use std::sync::Arc;

use timed_state_profile::{Incident, MetricId, StateId};

use super::cache::{self, Cache, Edge, Target};
use super::calibration;
use super::claims::{Claims, SampleQueue};
use super::costs::{CostModel, Costs, Progress};
use super::disorder::Moves;
use super::figures::{Figures, PathFigures, charge};
use super::gauges::Gauges;
use super::key::Key;
use super::load::{Load, LoadBaseline};
use super::local::Slot;
use super::log::{Cursor, PathIndex, Record};
use super::mix::hash;
use super::node::{NodeRef, Timing};
use super::paths::{Paths, Step};
use super::readout::{LedgerView, Readout};
use super::route::Route;
use super::sampling::Sampling;
use super::stack::{Stack, StackView};
use super::tally::{Places, Rows, Tally};
use super::timeline::Tracer;
use crate::clock::{self, Reading, Ticks};
use crate::sources::Gauge;

/// A thread measures its costs again once its overhead has grown by this many times the duration of
/// the last measurement.
const OVERHEAD_BETWEEN_REVISIONS: u64 = 512;
/// A thread also measures its costs after these batches, since a short run has few.
const EARLY_REVISIONS: [u64; 5] = [1, 2, 4, 8, 16];

#[derive(Default)]
pub(crate) struct Ledger {
    pub(super) paths: Paths,
    pub(super) cache: Cache,
    pub(super) figures: Figures,
    pub(super) sampling: Sampling,
    pub(super) moves: Moves,
    gauges: Gauges,
    claims: Claims,
    /// The record of the latest timed call to end.
    latest: Option<Record>,
    cost_model: CostModel,
    load_baseline: LoadBaseline,
    places: Places,
    cursor: Cursor,
    batches: u64,
    /// The overhead at which the costs are next measured.
    next_revision: Ticks,
    tracer: Option<Tracer>,
}

/// Who takes a thread's figures.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reader {
    /// The program, which may subtract them from later ones.
    Program,
    /// A checkpoint, which later ones replace.
    Checkpoint,
}

/// For the owning thread.
impl Ledger {
    pub(super) fn new(costs: Costs) -> Self {
        let mut ledger = Self { cost_model: CostModel::new(costs), ..Self::default() };
        ledger.figures.make_room(ledger.paths.len());
        ledger
    }

    /// The node for a call with `key` from the top of `stack`. `None` if too many guards are open.
    pub(super) fn resolve(&mut self, stack: &Stack, key: Key, target: Target) -> Option<NodeRef> {
        let caller = stack.top.get();
        if let Some(known) = caller.children.find(key) {
            return Some(known);
        }
        if self.cache.is_full(&self.paths) {
            self.evict(stack);
        }
        let placement = self.cache.place(&mut self.paths, caller, key, target).or_else(|| {
            self.evict(stack);
            self.cache.place(&mut self.paths, caller, key, target)
        })?;
        let edge = placement.edge();
        self.figures.make_room(self.paths.len());
        if placement.has_too_many_guards() {
            self.figures[edge.path].calls += u64::from(matches!(target, Target::State));
            self.figures.incidents.add(Incident::TooManyOpen, 1);
            return None;
        }
        self.figures[edge.path].is_detached |=
            edge.outermost && self.paths.parent(edge.path) != edge.caller;
        if self.paths.join_in_cycle(&self.cache.cycle_closed_by(caller, &placement)) {
            // The samples of these paths have to measure self time from now on.
            self.cache.entries_mut().iter().for_each(|entry| entry.node.sample.set(None));
        }
        let timing = cache::timing(caller, key, self.gauges.meters(edge.path));
        let sampled = (timing == Timing::Counted).then(|| self.sampling.id(edge));
        let node = self.cache.node(placement, key, timing, sampled, &self.cost_model);
        caller.children.insert(key, node);
        Some(node)
    }

    fn evict(&mut self, stack: &Stack) {
        self.figures.make_room(self.paths.len());
        self.absorb();
        self.cache.evict(stack.top.read());
    }

    /// Where work for `route` goes.
    pub(super) fn adopted(&mut self, route: &Route) -> Target {
        let steps = route.states.iter().map(|&state| Step::State(state)).chain([Step::Adopted]);
        let path = steps.fold(PathIndex::ROOT, |path, step| self.paths.child(path, step));
        self.figures.make_room(self.paths.len());
        Target::Adopted(path)
    }

    /// Gives `counted` the node that times its chosen calls.
    pub(super) fn make_sample_node(&mut self, counted: NodeRef) {
        let in_cycle = self.paths.cycle(counted.path).is_some();
        let timing = if in_cycle { Timing::SelfSample } else { Timing::Sample };
        let placement = self.cache.placement_of(counted);
        let node = self.cache.node(placement, counted.key, timing, counted.edge, &self.cost_model);
        counted.sample.set(Some(node));
    }

    /// Charges `more` to the calls of `node`, and makes room there for the next amount of `metric`.
    pub(super) fn add_amount(&mut self, node: NodeRef, metric: MetricId, more: u64) {
        self.cache.entry_mut(node).node.grow_amounts((metric.index() + 1).next_multiple_of(8));
        self.figures[node.path].extra().counters.add(metric, more.into());
    }

    /// Has the thread's calls charged with what `gauges` count from now on.
    pub(super) fn open_gauges(&mut self, stack: &Stack, gauges: Vec<Box<dyn Gauge>>) {
        self.gauges = Gauges::new(gauges);
        self.read_gauges(stack);
    }

    /// Has the samples in `queue` charged to the thread's calls from now on.
    pub(super) fn watch_samples(&mut self, slot: &Slot, queue: Option<Arc<dyn SampleQueue>>) {
        slot.sample_watcher.watch(queue.clone());
        self.claims = Claims::new(queue);
    }

    /// For when a metered call is about to begin. It drops no node.
    pub(super) fn meter_entry(&mut self, stack: &Stack) {
        self.gauges.read_for_call(stack, &mut self.figures);
    }

    /// For when a metered call is about to end.
    pub(super) fn meter_exit(&mut self, stack: &Stack) {
        if self.gauges.read_for_call(stack, &mut self.figures) {
            self.evict(stack);
            self.gauges.cut(&self.figures);
        }
    }

    /// The call of `node` that filled the log had finished all its work `lag` after its end was read.
    pub(super) fn note_lag(&mut self, node: NodeRef, lag: Ticks) {
        if matches!(node.timing, Timing::Plain | Timing::Traced) {
            self.cost_model.note_lag(node.path, lag);
            self.cost_model.set_costs(&node);
        }
    }

    /// Empties the full log.
    pub(super) fn flush(&mut self, stack: &Stack) {
        let began = clock::now();
        let calls = self.drain(stack);
        // Batches of one length would always end with the same call of a loop, and time only its tail.
        stack.log.reset_without(hash(self.batches) as usize % 32, &mut self.cursor);
        calls.inspect(|&calls| self.cost_model.note_batch(clock::now() - began, calls));
        self.batches += 1;
        if EARLY_REVISIONS.contains(&self.batches) || stack.overhead() > self.next_revision {
            self.revise_costs();
            self.next_revision =
                stack.overhead() + (clock::now() - began) * OVERHEAD_BETWEEN_REVISIONS;
        }
    }

    /// Empties the log and the timeline, and keeps nothing of them.
    pub(super) fn discard_records(&mut self, slot: &Slot) {
        slot.stack.log.reset(&mut self.cursor);
        slot.timeline.restart();
    }

    fn revise_costs(&mut self) {
        self.absorb();
        calibration::measure_again().inspect(|&costs| self.cost_model.follow(costs));
        let progress = |path: &PathFigures| Progress { own: path.times.own, timed: path.timings };
        self.cost_model.revise(self.figures.paths.iter().map(progress));
        self.cache.entries_mut().iter().for_each(|entry| self.cost_model.set_costs(&entry.node));
    }

    /// Makes room in the timeline, if it is full. The trace shows the time that this takes, and so
    /// does a row at the root of the tree.
    pub(super) fn make_room_for_events(&mut self, slot: &Slot) {
        let timeline = &slot.timeline;
        if !timeline.is_full() {
            return;
        }
        let began = clock::now();
        let spilling =
            self.tracer.as_ref().map(|tracer| tracer.spilling).filter(|_| timeline.has_buffer());
        spilling.inspect(|&state| timeline.write(|events| events.enter(state, began.0)));
        self.tracer.take_if(|tracer| !tracer.spill_all(timeline));
        timeline.reset();
        if self.tracer.is_some() {
            crate::trace::wait_for_room();
        }
        if let Some(state) = spilling {
            let ended = clock::now();
            timeline.write(|events| events.exit(ended.0));
            self.list_own_work(state, ended - began);
        }
    }

    fn list_own_work(&mut self, state: StateId, length: Ticks) {
        let path = self.paths.child(PathIndex::ROOT, Step::State(state));
        self.figures.make_room(self.paths.len());
        let edge = Edge { caller: PathIndex::ROOT, path, outermost: true };
        charge(&mut self.figures.paths, |path| &mut path.times, edge, length);
        self.figures[path].calls += 1;
        self.figures.add_duration(path, length, 1);
        self.figures.listed_overhead += length;
    }

    /// Forgets what was measured, and keeps the open calls as if they began `now`.
    pub(super) fn restart(&mut self, stack: &Stack, now: Reading) {
        self.absorb();
        stack.log.reset(&mut self.cursor);
        stack.forget_overhead();
        self.figures.restart();
        self.sampling.restart();
        self.moves.restart();
        (self.load_baseline, self.tracer, self.gauges, self.latest) = Default::default();
        for node in stack.top.read().filter(|node| node.caller().is_some()) {
            node.start.set(now.0);
            node.overhead_at_start.set(Ticks::ZERO);
            self.figures[node.path].calls += 1;
        }
    }
}

/// For any thread.
impl Ledger {
    pub(super) fn costs(&self) -> Costs {
        self.cost_model.costs
    }

    pub(super) fn set_tracer(&mut self, tracer: Option<Tracer>) {
        self.tracer = tracer;
    }

    /// Brings the counts of the open calls up to the present.
    pub(super) fn read_gauges(&mut self, stack: &Stack) {
        self.gauges.read(stack, &mut self.figures);
    }

    /// Charges the new stack samples to the innermost open call.
    pub(super) fn claim_samples(&mut self, stack: &Stack) {
        self.claims.claim(|| {
            let innermost = stack.top.read().next().map_or(PathIndex::ROOT, |node| node.path);
            self.paths.rows_to(innermost)
        });
    }

    /// Hands on the trace's events so far.
    pub(super) fn spill(&mut self, slot: &Slot) {
        self.tracer.take_if(|tracer| !tracer.spill_published(&slot.timeline));
    }

    /// Takes the log's new records. Returns their number, if all were of calls that stand for themselves.
    pub(super) fn drain(&mut self, stack: &Stack) -> Option<usize> {
        let news = stack.log.news(&mut self.cursor);
        let is_of_call =
            |record: &Record| matches!(record, Record::Call { .. } | Record::Sample { .. });
        self.latest = news.iter().map(|entry| entry.record()).find(is_of_call).or(self.latest);
        // The quick pass for calls would only add work to a log that holds samples or messages.
        if self.figures.is_moving() || !news.iter().take(4).all(|entry| entry.head().is_of_call()) {
            news.iter().rev().for_each(|entry| self.apply(entry.record()));
        } else if self.figures.add_calls(news) {
            news.iter().rev().for_each(|entry| match entry.record() {
                Record::Call { path, length } => self.figures.end_moving(path, length),
                other => self.apply(other),
            });
        } else {
            return Some(news.len());
        }
        None
    }

    #[inline(always)]
    pub(super) fn apply(&mut self, record: Record) {
        match record {
            Record::Call { path, length } => {
                self.figures.add_duration(path, length, 1);
                self.figures.end_moving(path, length);
            }
            Record::Sample { edge, length, rate } => {
                let path = self.sampling.add_sample(edge, length, rate);
                self.figures.add_duration(path, length, rate);
                self.figures.end_moving(path, length);
            }
            Record::SelfSample { path, length, rate } => {
                self.sampling.add_self_sample(path, length, rate)
            }
            Record::Elapsed { path, length } => self.figures[path].add_elapsed(length),
            Record::Sent { path, bytes, peer } => self.figures.add_sent(path, bytes, peer),
            Record::Received { path, bytes } => self.figures.add_received(path, bytes),
            Record::Completed { path, bytes } => self.figures.add_moved(path, bytes),
            Record::ClockWentBack => self.figures.incidents.add(Incident::ClockWentBack, 1),
            Record::Unlisted => {}
        }
    }

    fn absorb(&mut self) {
        for entry in self.cache.entries_mut() {
            let calls = self.figures.absorb(entry);
            if let (Some(edge), Timing::Counted) = (entry.node.edge, entry.node.timing) {
                self.sampling.add_counted_only(edge, calls);
            }
        }
    }

    /// Brings all figures up to the present.
    fn settle(&mut self, stack: &Stack) -> StackView {
        let view = stack.view(clock::now);
        self.drain(stack);
        self.absorb();
        self.sampling.settle();
        view
    }

    /// As `settle`. It also times the counted-only calls that are long, and returns their paths.
    fn catch_up(&mut self, stack: &Stack) -> (StackView, Vec<PathIndex>) {
        let view = self.settle(stack);
        let long = self.sampling.watch(&view);
        (view, long)
    }

    fn ledger_view<'a>(&'a self, view: &'a StackView) -> LedgerView<'a> {
        let Self { paths, cache, figures, sampling, gauges, .. } = self;
        let (sample_cost, latest) = (self.cost_model.costs.sample, self.latest);
        LedgerView { paths, cache, figures, sampling, gauges, sample_cost, view, latest }
    }

    /// Adds the running sums of a thread whose time counts from `started`.
    pub(super) fn tally(
        &mut self,
        stack: &Stack,
        started: Reading,
        rows: &mut Rows,
        tally: &mut Tally,
    ) {
        self.read_gauges(stack);
        let view = self.settle(stack);
        self.places.update(&self.paths, rows);
        let (ledger_view, span) = (self.ledger_view(&view), (view.now - started).max(Ticks::ZERO));
        tally.overhead += ledger_view.overhead(span);
        tally.add_live(rows, &self.places, &self.figures, &ledger_view.unfitted(span));
    }

    /// What the thread has done since the last call.
    pub(super) fn take_load(&mut self, stack: &Stack) -> Load {
        let (view, long) = self.catch_up(stack);
        self.load_baseline.take(&self.paths, &self.figures, &view, &long)
    }

    /// The figures of a thread whose time counts from `started`, and the length of that time.
    pub(super) fn read_out(
        &mut self,
        stack: &Stack,
        started: Reading,
        reader: Reader,
    ) -> (Readout, Ticks) {
        self.read_gauges(stack);
        let view = &self.catch_up(stack).0;
        if reader == Reader::Program {
            self.moves.note_shown(view);
        }
        let span = (view.now - started).max(Ticks::ZERO);
        (self.ledger_view(view).read_out(span), span)
    }
}
