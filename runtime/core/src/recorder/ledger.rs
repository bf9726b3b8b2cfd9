//! The *ledger*: the part of a thread's recording that needs the thread's lock.
//!
//! Each of its fields keeps its own invariants, and this module keeps the fields in step. Every
//! path has figures, and a node's sums are added to them (*absorbed*) before the node's costs
//! change or the node is dropped.

use timed_state_profile::{Incident, MetricId, StateId};

use super::cache::{self, Cache, Target};
use super::calibration;
use super::claims::Claims;
use super::costs::{CostModel, Costs, Progress};
use super::disorder::Moves;
use super::equipment::{Equipment, Outlet};
use super::figures::{Figures, PathFigures};
use super::gauges::Gauges;
use super::local::Slot;
use super::log::{Cursor, Record};
use super::node::{Lease, Node, Timing};
use super::paths::{Paths, Step};
use super::readout::{LedgerView, Readout};
use super::route::Route;
use super::sampling::Sampling;
use super::stack::{Stack, StackView};
use super::tallies::Tallies;
use super::timeline::Spiller;
use crate::clock::{self, Reading, Ticks};
use crate::key::Key;
use crate::memos::Memos;
use crate::mix::hash;
use crate::tally::TallyRef;
use crate::times::Edge;
use crate::times::PathIndex;
use crate::times::charge;

/// A thread measures its costs again once its overhead has grown by this many times the duration of
/// the last measurement.
const OVERHEAD_BETWEEN_REVISIONS: u64 = 1536;
/// A thread also measures its costs after these batches, since a short run has few.
const EARLY_REVISIONS: [u64; 5] = [1, 2, 4, 8, 16];

#[derive(Default)]
pub(super) struct Ledger {
    pub(super) paths: Paths,
    pub(super) cache: Cache,
    pub(super) figures: Figures,
    pub(super) sampling: Sampling,
    pub(super) moves: Moves,
    tallies: Tallies,
    gauges: Gauges,
    claims: Claims,
    /// The record of the latest timed call to end.
    latest: Option<Record>,
    cost_model: CostModel,
    cursor: Cursor,
    batches: u64,
    /// The overhead at which the costs are next measured.
    next_revision: Ticks,
    spiller: Option<Spiller>,
    /// What the thread calls after each batch, once it has let go of the ledger.
    pub(super) after_batch: Option<fn()>,
    watches_calls: bool,
    /// What services remember of the thread.
    pub(super) memos: Memos,
}

/// A new child of the innermost node.
pub(super) struct Link {
    /// What finds it among the children.
    pub(super) found_by: Key,
    pub(super) key: Key,
    pub(super) target: Target,
    pub(super) may_watch: bool,
}

/// Who takes a thread's figures.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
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

    /// Gives the top of `stack` a child for `key`, unless it has one or too many guards are open.
    pub(super) fn link(&mut self, stack: &Stack, lease: &mut Lease, key: Key, target: Target) {
        self.link_as(stack, lease, Link { found_by: key, key, target, may_watch: true });
    }

    /// The same with more to choose.
    pub(super) fn link_as(&mut self, stack: &Stack, lease: &mut Lease, link: Link) {
        let Link { found_by, key, target, may_watch } = link;
        if stack.top.get(lease).children.find(found_by).is_some() {
            return;
        }
        if self.cache.is_full(&self.paths) {
            self.evict(stack, lease);
        }
        let placed =
            self.cache.place(&mut self.paths, stack.top.get(lease), key, target).or_else(|| {
                self.evict(stack, lease);
                self.cache.place(&mut self.paths, stack.top.get(lease), key, target)
            });
        let Some(placement) = placed else { return };
        let (caller, edge) = (stack.top.get(lease), placement.edge());
        self.figures.make_room(self.paths.len());
        if placement.has_too_many_guards() {
            self.figures[edge.path].calls += u64::from(!matches!(target, Target::Adopted(_)));
            self.figures.incidents.add(Incident::TooManyOpen, 1);
            return;
        }
        self.figures[edge.path].is_detached |=
            edge.outermost && self.paths.parent(edge.path) != edge.caller;
        if self.paths.join_in_cycle(&self.cache.cycle_closed_by(caller, &placement)) {
            // The samples of these paths have to measure self time from now on.
            self.cache.entries_mut().iter().for_each(|entry| entry.node.set_sample(None));
        }
        let timing = cache::timing(caller, key, self.gauges.meters(edge.path));
        let sampled = (timing == Timing::Counted).then(|| self.sampling.id(edge));
        let node = self.cache.node(placement, key, timing, sampled, &self.cost_model);
        caller.children.insert(found_by, node);
        // Only a call that begins and ends on its own node can tell of that. A new node is not open.
        let is_whole = timing != Timing::Counted && key.extent().is_whole() && !key.is_continued();
        if let Some(node) = caller.children.find(found_by).filter(|node| node.calls.get() == 0) {
            self.cache.set_watched(node, is_whole && may_watch && self.watches_calls);
        }
    }

    fn evict(&mut self, stack: &Stack, lease: &mut Lease) {
        self.figures.make_room(self.paths.len());
        self.absorb();
        self.cache.evict(&stack.top, lease);
    }

    /// Where work for `route` goes.
    pub(super) fn adopted(&mut self, route: &Route) -> PathIndex {
        let steps = route.states.iter().map(|&state| Step::State(state)).chain([Step::Adopted]);
        let path = steps.fold(PathIndex::ROOT, |path, step| self.paths.child(path, step));
        self.figures.make_room(self.paths.len());
        path
    }

    /// Gives `counted` the node that times its chosen calls.
    pub(super) fn make_sample_node(&mut self, counted: &Node) {
        let in_cycle = self.paths.cycle(counted.path).is_some();
        let timing = if in_cycle { Timing::SelfSample } else { Timing::Sample };
        let placement = self.cache.placement_of(counted);
        let node = self.cache.node(placement, counted.key, timing, counted.edge, &self.cost_model);
        counted.set_sample(Some(node));
    }

    /// Charges `more` to the calls of `node`, and makes room there for the next amount of `metric`.
    pub(super) fn add_amount(&mut self, node: &Node, metric: MetricId, more: u64) {
        self.cache.entry_mut(node).node.grow_amounts((metric.index() + 1).next_multiple_of(8));
        self.figures[node.path].extra().counters.add(metric, more.into());
    }

    /// Replaces all that is attached to the thread with this number, apart from its watches.
    pub(super) fn equip(&mut self, slot: &Slot, thread: u32, equipment: Equipment) {
        self.set_outlet(equipment.events, thread);
        slot.sample_watcher.watch(equipment.samples.clone());
        self.after_batch = equipment.after_batch;
        self.watches_calls = equipment.part.is_some();
        self.claims = Claims::new(equipment.samples);
        self.gauges = Gauges::new(equipment.gauges);
        self.read_gauges(&slot.stack);
        self.figures.incidents.merge(&equipment.incidents);
    }

    /// For when a metered call is about to begin.
    pub(super) fn meter_entry(&mut self, stack: &Stack) {
        self.gauges.read_for_call(stack, self.cache.lease(), &mut self.figures);
    }

    /// For when a metered call is about to end.
    pub(super) fn meter_exit(&mut self, stack: &Stack, lease: &mut Lease) {
        if self.gauges.read_for_call(stack, self.cache.lease(), &mut self.figures) {
            self.evict(stack, lease);
            self.gauges.cut(&self.figures);
        }
    }

    pub(super) fn list_tally(&mut self, tally: TallyRef, state: StateId, is_on: bool) {
        self.tallies.list(tally, state, is_on);
    }

    pub(super) fn refill_tally(&mut self, tally: TallyRef, state: StateId) {
        self.tallies.refill(tally, state, &mut self.paths, &mut self.figures);
    }

    /// Reads the tallies for the last time.
    pub(super) fn release_tallies(&mut self) {
        self.absorb_tallies();
        self.tallies.release();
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
        let spilling = self
            .spiller
            .as_ref()
            .map(|spiller| spiller.outlet.spilling)
            .filter(|_| timeline.has_buffer());
        spilling.inspect(|&state| timeline.write(|events| events.enter(state, began.0)));
        self.spiller.take_if(|spiller| !spiller.spill_all(timeline));
        timeline.reset();
        self.spiller.as_ref().inspect(|spiller| spiller.outlet.sink.wait_for_room());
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
        self.release_tallies();
        stack.log.reset(&mut self.cursor);
        stack.forget_overhead();
        self.figures.restart();
        self.sampling.restart();
        self.moves.restart();
        (self.memos, self.latest) = Default::default();
        // The next call is then a first call, of which `fork` is told.
        stack.top.read(self.cache.lease()).for_each(|node| node.children.clear());
        for node in stack.top.read(self.cache.lease()).filter(|node| node.caller().is_some()) {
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

    pub(super) fn set_outlet(&mut self, outlet: Option<Outlet>, thread: u32) {
        self.spiller = outlet.map(|outlet| Spiller::new(outlet, thread));
    }

    /// Brings the counts of the open calls up to the present.
    pub(super) fn read_gauges(&mut self, stack: &Stack) {
        self.gauges.read(stack, self.cache.lease(), &mut self.figures);
    }

    /// Charges the new stack samples to the innermost open call.
    pub(super) fn claim_samples(&mut self, stack: &Stack) {
        self.claims.claim(|| {
            let innermost =
                stack.top.read(self.cache.lease()).next().map_or(PathIndex::ROOT, |node| node.path);
            self.paths.rows_to(innermost)
        });
    }

    /// Hands on the thread's events so far.
    pub(super) fn spill(&mut self, slot: &Slot) {
        self.spiller.take_if(|spiller| !spiller.spill_published(&slot.timeline));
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

    fn absorb_tallies(&mut self) {
        self.tallies.absorb(&mut self.paths, &mut self.figures);
    }

    /// From now on, the tallies count for just the states that `is_on` picks.
    pub(super) fn switch_tallies(&mut self, is_on: &dyn Fn(StateId) -> bool) {
        self.absorb_tallies();
        self.tallies.switch(is_on);
    }

    /// Brings all figures up to the present.
    pub(super) fn settle(&mut self, stack: &Stack) -> StackView {
        let view = stack.view(self.cache.lease(), clock::now);
        self.drain(stack);
        self.absorb();
        self.absorb_tallies();
        self.sampling.settle();
        view
    }

    /// As `settle`. It also times the counted-only calls that are long, and returns their paths.
    pub(super) fn catch_up(&mut self, stack: &Stack) -> (StackView, Vec<PathIndex>) {
        let view = self.settle(stack);
        let long = self.sampling.watch(&view, &self.cache);
        (view, long)
    }

    pub(super) fn ledger_view<'a>(&'a self, view: &'a StackView) -> LedgerView<'a> {
        let Self { paths, cache, figures, sampling, gauges, .. } = self;
        let (sample_cost, latest) = (self.cost_model.costs.sample, self.latest);
        LedgerView { paths, cache, figures, sampling, gauges, sample_cost, view, latest }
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
            self.moves.note_shown(view, &self.cache);
        }
        let span = (view.now - started).max(Ticks::ZERO);
        (self.ledger_view(view).read_out(span), span)
    }
}
