//! Every thread that has entered a state, live or ended.

use std::cell::Cell;
use std::sync::Arc;

use timed_state_profile::{StateId, Thread, ThreadStatus};

use super::costs::Costs;
use super::equipment::{Equipment, Outlet};
use super::local::{self, Slot};
use super::thread_list::{RecordedThread, ThreadList};
use super::{calibration, disorder};
use crate::clock::{self, Reading};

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
pub fn has_ended() -> bool {
    ENDED.get()
}

pub fn note_end() {
    ENDED.set(true);
}

/// All threads. The caller of any method but `end_own_calls` is suspended.
#[derive(Default)]
pub struct Threads {
    list: ThreadList,
    spare: Vec<&'static Slot>,
    next_number: u32,
    /// The costs that new threads start with. They are measured when the first thread needs them.
    costs: Option<Costs>,
    ended_paths: usize,
    /// In a forked child, the number of the thread that has forked, and the paths of the calls that were open on it.
    pub inherited: (u32, Vec<Vec<StateId>>),
}

impl Threads {
    /// The threads as they are now, to be read without the shared lock.
    pub fn list(&self) -> ThreadList {
        self.list.clone()
    }

    /// What calls cost on a new thread.
    pub fn costs(&mut self) -> Costs {
        *self.costs.get_or_insert_with(calibration::measure)
    }

    /// Gives the calling thread a number and a slot. Its time counts from `started`, or else from now.
    pub fn attach(&mut self, started: Option<Reading>, mut equipment: Equipment) -> &'static Slot {
        let slot = self.spare.pop().unwrap_or_else(|| Box::leak(Box::new(Slot::new())));
        let number = NUMBER.get().unwrap_or_else(|| self.take_number());
        NUMBER.set(Some(number));
        let (costs, name, now) = (self.costs(), timed_state_os::thread_name(), clock::now());
        slot.open(costs, now.0);
        if has_ended() {
            // Its totals have been taken already.
            equipment.watches.clear();
        }
        let recorded = RecordedThread::new(slot, number, name, started.unwrap_or(now), equipment);
        self.list.live.push(Arc::new(recorded));
        slot
    }

    /// The entry of the calling thread, which is ending. After `RecordedThread::end`, it goes to
    /// [`Self::retire`].
    pub fn ending(&self, slot: &'static Slot) -> Option<Arc<RecordedThread>> {
        note_end();
        self.list.live.iter().find(|recorded| std::ptr::eq(recorded.slot, slot)).cloned()
    }

    /// Lists a thread as ended, and frees its slot for another.
    pub fn retire(&mut self, recorded: &Arc<RecordedThread>, costs: Option<Costs>) {
        self.list.live.retain(|other| !Arc::ptr_eq(other, recorded));
        self.spare.push(recorded.slot);
        let Some((thread, sums)) = recorded.last.get().filter(|_| costs.is_some()) else { return };
        self.costs = costs;
        Arc::make_mut(&mut self.list.of_ended).add(&sums.incidents, &sums.peers);
        self.list_as_ended(thread);
    }

    /// Lists a thread of another process, whose figures are in ticks.
    pub fn add_foreign(&mut self, thread: Thread) {
        let number = self.take_number();
        self.list_as_ended(&Arc::new(Thread { number, status: ThreadStatus::Ended, ..thread }));
    }

    fn take_number(&mut self) -> u32 {
        let next = (self.next_number + 1).min(Thread::POOL - 1);
        std::mem::replace(&mut self.next_number, next)
    }

    fn list_as_ended(&mut self, thread: &Arc<Thread>) {
        let (ended, paths) = (&mut self.list.ended, self.ended_paths + thread.tree.nodes().len());
        if let Some(earlier) = ended.get_mut(&thread.number) {
            Arc::make_mut(earlier).extend(thread);
        } else if ended.keys().filter(|&&number| number < Thread::FOLDED).count() < MAX_ENDED
            && paths <= MAX_ENDED_PATHS
        {
            self.ended_paths = paths;
            ended.insert(thread.number, Arc::clone(thread));
        } else {
            Arc::make_mut(ended.entry(Thread::FOLDED).or_default()).fold(thread);
        }
    }

    /// Ends the open calls of the calling thread, which will not return from them.
    pub fn end_own_calls() {
        if let Some(slot) = local::attached() {
            let now = clock::now();
            slot.with_ledger(|ledger| disorder::end_all(ledger, slot, &slot.lease(), now));
        }
    }

    /// Has the live threads' events go to `outlet` from now on. Calls then cost more, so that is measured anew.
    pub fn set_outlet(&mut self, outlet: Outlet) {
        self.costs = None;
        for recorded in &self.list.live {
            recorded.read(|ledger| ledger.set_outlet(Some(outlet), recorded.number));
        }
    }

    /// In a forked child: forgets all but the calling thread's open calls. The other threads do not
    /// exist here, and their locks may be held for good. The thread keeps none of its old equipment.
    pub fn restart(&mut self, own: Option<&'static Slot>, now: Reading, equipment: Equipment) {
        let old = std::mem::take(self);
        (self.next_number, self.costs) = (old.next_number, old.costs);
        let is_own = |recorded: &&Arc<RecordedThread>| {
            own.is_some_and(|own| std::ptr::eq(own, recorded.slot))
        };
        if let Some(recorded) = old.list.live.iter().find(is_own) {
            let RecordedThread { slot, number, ref name, .. } = **recorded;
            recorded.read(|ledger| {
                ledger.restart(&slot.stack, now);
                let open = slot
                    .stack
                    .top
                    .read(ledger.cache.lease())
                    .filter(|node| node.caller().is_some());
                self.inherited =
                    (number, open.map(|node| ledger.paths.rows_to(node.path)).collect());
            });
            self.list.live.push(Arc::new(RecordedThread::new(
                slot,
                number,
                name.clone(),
                now,
                equipment,
            )));
        }
    }
}
