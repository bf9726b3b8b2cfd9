//! Every thread that has entered a state, live or ended.

use std::cell::Cell;
use std::collections::BTreeMap;

use timed_state_profile::{
    Amounts, Incident, Incidents, Messages, Profile, StateId, Thread, ThreadStatus,
};

use super::costs::Costs;
use super::ledger::{Ledger, Reader};
use super::load::Load;
use super::local::{self, Slot};
use super::timeline::Tracer;
use super::{calibration, disorder};
use crate::clock::{self, Reading, Ticks};
use crate::sources::{self, Gauge, Opened};
use crate::sys::task::Task;
use crate::{sys, trace};

/// Ended threads are listed one by one until they are this many, or have this many paths between
/// them. Later ones are summed in one entry, so that memory stays flat.
const MAX_ENDED: usize = 256;
const MAX_ENDED_PATHS: usize = 32_768;

thread_local! {
    /// Outlasts the thread's slot: a destructor that runs after ours may enter a state again.
    static NUMBER: Cell<Option<u32>> = const { Cell::new(None) };
    static ENDED: Cell<bool> = const { Cell::new(false) };
}

/// Whether the calling thread is in its last destructors, and its figures have been taken.
pub(crate) fn has_ended() -> bool {
    ENDED.get()
}

/// Gives the state that names the rows of calls past the limit on paths.
pub(crate) type Folded<'a> = &'a mut dyn FnMut() -> StateId;

struct Live {
    slot: &'static Slot,
    number: u32,
    name: String,
    started: Reading,
    task: Task,
    /// They count for the whole thread.
    watches: Vec<Box<dyn Gauge>>,
}

/// What is summed over threads, apart from their trees.
#[derive(Clone, Default)]
struct Sums {
    incidents: Incidents,
    peers: BTreeMap<u32, Messages>,
}

/// Its methods are for a thread that is suspended.
#[derive(Default)]
pub(crate) struct Threads {
    live: Vec<Live>,
    spare: Vec<&'static Slot>,
    next_number: u32,
    /// What new threads start with, once one has needed it.
    costs: Option<Costs>,
    /// Once tracing has started, the state in which threads hand on their events.
    trace_state: Option<StateId>,
    ended: Vec<Thread>,
    ended_paths: usize,
    folded: Option<Thread>,
    of_ended: Sums,
    /// What has ended since the budget last looked, and for how long it lived.
    load: (Load, Ticks),
}

impl Threads {
    /// What calls cost now, on the oldest live thread.
    pub(crate) fn costs(&mut self) -> Costs {
        let of_live = self.live.first().and_then(|live| live.slot.read(|ledger| ledger.costs()));
        of_live.unwrap_or_else(|| *self.costs.get_or_insert_with(calibration::measure))
    }

    /// Gives the calling thread a number and a slot. Its time counts from `started`, or else from now.
    /// The `opened` gauges are read around its calls.
    pub(crate) fn attach(&mut self, started: Option<Reading>, opened: Opened) -> &'static Slot {
        let slot = self.spare.pop().unwrap_or_else(|| Box::leak(Box::new(Slot::new())));
        let number = NUMBER.get().unwrap_or(self.next_number);
        if NUMBER.replace(Some(number)).is_none() {
            self.next_number = (number + 1).min(Thread::FOLDED - 1);
        }
        let costs = *self.costs.get_or_insert_with(calibration::measure);
        // A thread that comes back after its end has had its totals taken already.
        let watches = if has_ended() { Vec::new() } else { sources::watch_thread() };
        let (task, name, now) = (Task::current(), sys::thread_name(), clock::now());
        slot.open(costs, now.0);
        let tracer = self
            .trace_state
            .filter(|_| trace::wants_this_thread())
            .map(|state| Tracer::new(state, number));
        slot.read(|ledger| {
            ledger.set_tracer(tracer);
            ledger.open_gauges(&slot.stack, opened.gauges);
            ledger
                .figures
                .incidents
                .add(Incident::CountersMissing, (!opened.refusals.is_empty()).into());
        });
        self.live.push(Live { slot, number, name, started: started.unwrap_or(now), task, watches });
        slot
    }

    /// Takes the figures of the calling thread, which is ending, and frees its slot for another.
    pub(crate) fn detach(&mut self, slot: &'static Slot, folded: Folded<'_>) {
        let Some(at) = self.live.iter().position(|live| std::ptr::eq(live.slot, slot)) else {
            return;
        };
        let live = self.live.remove(at);
        ENDED.set(true);
        let thread = slot.read(|ledger| {
            disorder::end_all(ledger, slot, slot.stack.own_work_began().unwrap_or_else(clock::now));
            ledger.spill(slot);
            self.load.0.add(ledger.take_load(&slot.stack));
            self.costs = Some(ledger.costs());
            harvest(&live, ledger, Reader::Checkpoint, &mut self.of_ended, folded)
        });
        slot.close();
        self.spare.push(slot);
        let Some(thread) = thread.map(|thread| Thread { status: ThreadStatus::Ended, ..thread })
        else {
            return;
        };
        self.load.1 += clock::now() - live.started;
        let paths = thread.tree.nodes().len();
        if let Some(earlier) = self.ended.iter_mut().find(|earlier| earlier.number == thread.number)
        {
            earlier.extend(&thread);
        } else if self.ended.len() < MAX_ENDED && self.ended_paths + paths <= MAX_ENDED_PATHS {
            self.ended_paths += paths;
            self.ended.push(thread);
        } else {
            self.folded.get_or_insert_default().fold(&thread);
        }
    }

    /// Ends the open calls of the calling thread, which will not return from them.
    pub(crate) fn end_own_calls() {
        if let Some(slot) = local::attached() {
            let now = clock::now();
            slot.with_ledger(|ledger| disorder::end_all(ledger, slot, now));
        }
    }

    /// What each live thread has done since the last call.
    pub(crate) fn take_loads(&self) -> impl Iterator<Item = Load> {
        self.live
            .iter()
            .filter_map(|live| live.slot.read(|ledger| ledger.take_load(&live.slot.stack)))
    }

    /// What the threads did that have ended since the last call, and for how long they lived together.
    pub(crate) fn take_ended_load(&mut self) -> (Load, Ticks) {
        std::mem::take(&mut self.load)
    }

    pub(crate) fn is_tracing(&self) -> bool {
        self.trace_state.is_some()
    }

    /// Has all threads keep their events from now on. `spilling` is the state in which they hand them on.
    pub(crate) fn start_tracing(&mut self, spilling: StateId) {
        (self.trace_state, self.costs) = (Some(spilling), None);
        for live in &self.live {
            live.slot.read(|ledger| ledger.set_tracer(Some(Tracer::new(spilling, live.number))));
        }
    }

    /// Hands on every thread's events so far.
    pub(crate) fn spill_traces(&self) {
        self.live.iter().for_each(|live| _ = live.slot.read(|ledger| ledger.spill(live.slot)));
    }

    /// Adds every thread to `profile`, in ticks.
    pub(crate) fn harvest(&self, profile: &mut Profile, reader: Reader, folded: Folded<'_>) {
        let mut sums = self.of_ended.clone();
        profile.threads = self.ended.iter().chain(&self.folded).cloned().collect();
        for live in &self.live {
            let thread = live.slot.read(|ledger| harvest(live, ledger, reader, &mut sums, folded));
            let Some(thread) = thread else { continue };
            match profile.threads.iter_mut().find(|earlier| earlier.number == thread.number) {
                Some(earlier) => earlier.extend(&thread),
                None => profile.threads.push(thread),
            }
        }
        profile.threads.sort_by_key(|thread| thread.number);
        profile.incidents.merge(&sums.incidents);
        profile.peers = sums.peers;
    }

    /// In a forked child: forgets all but the calling thread's open calls. The other threads do not
    /// exist here, and their locks may be held for good.
    pub(crate) fn restart(&mut self, own: Option<&'static Slot>, now: Reading) {
        let old = std::mem::take(self);
        (self.next_number, self.costs) = (old.next_number, old.costs);
        for live in
            old.live.into_iter().filter(|live| own.is_some_and(|own| std::ptr::eq(own, live.slot)))
        {
            live.slot.read(|ledger| ledger.restart(&live.slot.stack, now));
            self.live.push(Live {
                started: now,
                task: Task::current(),
                watches: sources::watch_thread(),
                ..live
            });
        }
    }
}

fn harvest(
    live: &Live,
    ledger: &mut Ledger,
    reader: Reader,
    sums: &mut Sums,
    folded: Folded<'_>,
) -> Thread {
    let (harvest, span) = ledger.harvest(&live.slot.stack, live.started, reader, folded);
    sums.incidents.merge(&harvest.incidents);
    for (peer, messages) in &ledger.figures.peers {
        sums.peers.entry(*peer).or_default().merge(messages);
    }
    let mut counters = Amounts::default();
    for watch in &live.watches {
        _ = watch.read(&mut |metric, count| counters.set(metric, count.into()));
    }
    let in_states = harvest.tree.nodes().iter().flat_map(|node| node.value.counters.iter());
    counters.fill_from(&in_states.chain(harvest.outside.iter()).collect());
    Thread {
        counters,
        cores: live.task.cores(),
        number: live.number,
        name: live.name.clone(),
        status: ThreadStatus::Live,
        started_ns: live.started.0,
        span_ns: span.or_zero(),
        overhead_ns: harvest.overhead.or_zero(),
        tree: harvest.tree,
        open: harvest.open,
    }
}
