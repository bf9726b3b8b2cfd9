//! Every thread that has entered a state, live or ended.

use std::cell::Cell;
use std::sync::Arc;

use timed_state_profile::{Incident, StateId, Thread};

use super::claims::SampleQueue;
use super::costs::Costs;
use super::load::Load;
use super::local::{self, Slot};
use super::thread_list::{Handover, RecordedThread, ThreadList};
use super::timeline::Tracer;
use super::{calibration, disorder};
use crate::clock::{self, Reading, Ticks};
use crate::sources::Opened;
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

pub(crate) fn note_end() {
    ENDED.set(true);
}

/// All threads. The caller of any method but `end_own_calls` is suspended.
#[derive(Default)]
pub(crate) struct Threads {
    list: ThreadList,
    spare: Vec<&'static Slot>,
    next_number: u32,
    /// The costs that new threads start with. They are measured when the first thread needs them.
    costs: Option<Costs>,
    /// Once tracing has started, the state in which threads hand on their events.
    trace_state: Option<StateId>,
    ended_paths: usize,
    /// The load of the threads that have ended since the budget's last check, and their summed
    /// lifetime.
    load: (Load, Ticks),
}

impl Threads {
    /// The threads as they are now, to be read without the shared lock.
    pub(crate) fn list(&self) -> ThreadList {
        self.list.clone()
    }

    /// What calls cost on a new thread.
    pub(crate) fn costs(&mut self) -> Costs {
        *self.costs.get_or_insert_with(calibration::measure)
    }

    /// Gives the calling thread a number and a slot. Its time counts from `started`, or else from now.
    /// The `opened` gauges are read around its calls, and its `samples` are charged to them.
    pub(crate) fn attach(
        &mut self,
        started: Option<Reading>,
        opened: Opened,
        samples: Option<Arc<dyn SampleQueue>>,
    ) -> &'static Slot {
        let slot = self.spare.pop().unwrap_or_else(|| Box::leak(Box::new(Slot::new())));
        let number = NUMBER.get().unwrap_or(self.next_number);
        if NUMBER.replace(Some(number)).is_none() {
            self.next_number = (number + 1).min(Thread::FOLDED - 1);
        }
        let (costs, name, now) = (self.costs(), sys::thread_name(), clock::now());
        slot.open(costs, now.0);
        let tracer = self
            .trace_state
            .filter(|_| trace::wants_this_thread())
            .map(|state| Tracer::new(state, number));
        slot.read(|ledger| {
            ledger.set_tracer(tracer);
            ledger.watch_samples(slot, samples);
            ledger.open_gauges(&slot.stack, opened.gauges);
            ledger
                .figures
                .incidents
                .add(Incident::CountersMissing, (!opened.refusals.is_empty()).into());
        });
        self.list.live.push(Arc::new(RecordedThread::new(
            slot,
            number,
            name,
            started.unwrap_or(now),
            has_ended(),
        )));
        slot
    }

    /// The entry of the calling thread, which is ending. After `RecordedThread::end`, it goes to
    /// [`Self::retire`].
    pub(crate) fn ending(&self, slot: &'static Slot) -> Option<Arc<RecordedThread>> {
        note_end();
        self.list.live.iter().find(|recorded| std::ptr::eq(recorded.slot, slot)).cloned()
    }

    /// Lists a thread as ended, and frees its slot for another.
    pub(crate) fn retire(&mut self, recorded: &Arc<RecordedThread>, handover: Option<Handover>) {
        self.list.live.retain(|other| !Arc::ptr_eq(other, recorded));
        self.spare.push(recorded.slot);
        let Some(((thread, sums), handover)) = recorded.last.get().zip(handover) else { return };
        self.load.0.add(handover.load);
        (self.load.1, self.costs) = (self.load.1 + handover.lived, Some(handover.costs));
        Arc::make_mut(&mut self.list.of_ended).add(&sums.incidents, &sums.peers);
        let (ended, paths) = (&mut self.list.ended, self.ended_paths + thread.tree.nodes().len());
        if let Some(earlier) = ended.get_mut(&thread.number) {
            Arc::make_mut(earlier).extend(thread);
        } else if ended.range(..Thread::FOLDED).count() < MAX_ENDED && paths <= MAX_ENDED_PATHS {
            self.ended_paths = paths;
            ended.insert(thread.number, Arc::clone(thread));
        } else {
            Arc::make_mut(ended.entry(Thread::FOLDED).or_default()).fold(thread);
        }
    }

    /// Ends the open calls of the calling thread, which will not return from them.
    pub(crate) fn end_own_calls() {
        if let Some(slot) = local::attached() {
            let now = clock::now();
            slot.with_ledger(|ledger| disorder::end_all(ledger, slot, now));
        }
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
        for recorded in &self.list.live {
            recorded.read(|ledger| ledger.set_tracer(Some(Tracer::new(spilling, recorded.number))));
        }
    }

    /// In a forked child: forgets all but the calling thread's open calls. The other threads do not
    /// exist here, and their locks may be held for good.
    pub(crate) fn restart(&mut self, own: Option<&'static Slot>, now: Reading) {
        let old = std::mem::take(self);
        (self.next_number, self.costs) = (old.next_number, old.costs);
        let is_own = |recorded: &&Arc<RecordedThread>| {
            own.is_some_and(|own| std::ptr::eq(own, recorded.slot))
        };
        if let Some(recorded) = old.list.live.iter().find(is_own) {
            recorded.read(|ledger| {
                // The kernel does not hand down the memory that holds the samples.
                ledger.watch_samples(recorded.slot, None);
                ledger.restart(&recorded.slot.stack, now);
            });
            self.list.live.push(Arc::new(RecordedThread::new(
                recorded.slot,
                recorded.number,
                recorded.name.clone(),
                now,
                false,
            )));
        }
    }
}
