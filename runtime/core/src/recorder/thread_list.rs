//! A copy of the list of threads, through which they are read without the shared lock. Reading a
//! large profile then holds up only one thread at a time.

use std::sync::{Arc, OnceLock};

use timed_state_os::task::Task;
use timed_state_profile::{
    Amounts, Incidents, Messages, MetricId, SortedMap, StateId, Thread, ThreadStatus,
};

use super::costs::Costs;
use super::equipment::{Equipment, Gauge, Part};
use super::ledger::{Ledger, Reader};
use super::local::Slot;
use super::running::LiveThread;
use super::{disorder, pool};
use crate::clock::{self, Reading, Ticks};
use crate::memos::Memos;
use crate::mix::Map;

/// What is summed over threads, apart from their trees.
#[derive(Clone, Default)]
pub struct Sums {
    pub incidents: Incidents,
    pub peers: Map<u32, Messages>,
}

impl Sums {
    pub(super) fn add(&mut self, incidents: &Incidents, peers: &Map<u32, Messages>) {
        self.incidents.merge(incidents);
        peers
            .iter()
            .for_each(|(&peer, messages)| self.peers.entry(peer).or_default().merge(messages));
    }
}

/// A thread from its first state until its end.
pub struct RecordedThread {
    pub(super) slot: &'static Slot,
    pub(super) number: u32,
    pub(super) name: String,
    pub(super) started: Reading,
    task: Task,
    /// Its CPU time before its start.
    cpu_before_ns: u64,
    /// Gauges that count for the whole thread, and not for its calls.
    watches: Vec<Box<dyn Gauge>>,
    /// Its last figures. They are set under the ledger's lock, before the slot can pass to another thread.
    pub(super) last: OnceLock<(Arc<Thread>, Sums)>,
}

impl RecordedThread {
    /// Describes the calling thread, and attaches `equipment` to its slot.
    pub(super) fn new(
        slot: &'static Slot,
        number: u32,
        name: String,
        started: Reading,
        mut equipment: Equipment,
    ) -> Self {
        let (watches, part) = (std::mem::take(&mut equipment.watches), equipment.part);
        slot.read(|ledger| ledger.equip(slot, number, equipment));
        match part {
            Some(part) => pool::join(slot, part == Part::Worker),
            None => pool::leave(slot),
        }
        let (task, mut since_start_ns) = (Task::current(), 0);
        for watch in &watches {
            _ = watch.read(&mut |metric, ns| {
                since_start_ns += if metric == MetricId::CPU_TIME { ns } else { 0 }
            });
        }
        let cpu_before_ns = task.cpu_ns().unwrap_or(0).saturating_sub(since_start_ns);
        Self { slot, number, name, started, task, cpu_before_ns, watches, last: OnceLock::new() }
    }

    pub fn number(&self) -> u32 {
        self.number
    }

    /// Its CPU time since its start, unless it has ended.
    pub fn cpu_ns(&self) -> Option<u64> {
        let now_ns = self.task.cpu_ns().filter(|_| self.last.get().is_none())?;
        Some(now_ns.saturating_sub(self.cpu_before_ns))
    }

    pub fn task(&self) -> Task {
        self.task
    }

    /// The time since its start.
    pub fn age(&self) -> Ticks {
        clock::now() - self.started
    }

    /// Gives `work` the thread's running sums and what services remember of it, unless it has ended.
    pub fn inspect<R>(&self, work: impl FnOnce(LiveThread<'_>, &mut Memos) -> R) -> Option<R> {
        self.read(|ledger| {
            let mut memos = std::mem::take(&mut ledger.memos);
            let (stack, started) = (&self.slot.stack, self.started);
            let result = work(LiveThread { ledger, stack, started }, &mut memos);
            ledger.memos = memos;
            result
        })
    }

    /// Its figures in ticks, if it has ended.
    pub fn last_figures(&self) -> Option<&Thread> {
        self.last.get().map(|(thread, _)| &**thread)
    }

    /// Gives `work` the thread's ledger, unless it has ended.
    pub(super) fn read<R>(&self, work: impl FnOnce(&mut Ledger) -> R) -> Option<R> {
        self.slot.read(|ledger| self.last.get().is_none().then(|| work(ledger)))?
    }

    /// Takes the last figures of the calling thread, and empties its slot. Returns what calls cost there.
    pub fn end(&self) -> Option<Costs> {
        let slot = self.slot;
        pool::leave(slot);
        let costs = self.read(|ledger| {
            disorder::end_all(
                ledger,
                slot,
                &slot.lease(),
                slot.stack.own_work_began().unwrap_or_else(clock::now),
            );
            ledger.spill(slot);
            ledger.release_tallies();
            let mut sums = Sums::default();
            let thread = self.read_out(ledger, Reader::Checkpoint, &mut sums)();
            _ = self.last.set((Arc::new(Thread { status: ThreadStatus::Ended, ..thread }), sums));
            ledger.costs()
        });
        slot.close();
        costs
    }

    /// Takes what needs the ledger. The function that it returns does the rest, and needs no lock.
    fn read_out<'a>(
        &'a self,
        ledger: &mut Ledger,
        reader: Reader,
        sums: &mut Sums,
    ) -> impl FnOnce() -> Thread + use<'a> {
        let (readout, span) = ledger.read_out(&self.slot.stack, self.started, reader);
        sums.add(&readout.incidents, &ledger.figures.peers);
        // The thread cannot end meanwhile.
        let (mut counters, cores) = (Amounts::default(), self.task.cores().into_iter().collect());
        for watch in &self.watches {
            _ = watch.read(&mut |metric, count| counters.set(metric, count.into()));
        }
        move || {
            let in_states = readout.tree.nodes().iter().flat_map(|node| node.value.counters.iter());
            counters.fill_from(&in_states.chain(readout.outside.iter()).collect());
            Thread {
                number: self.number,
                name: self.name.clone(),
                status: ThreadStatus::Live,
                started_ns: self.started.0,
                span_ns: span.or_zero(),
                overhead_ns: readout.overhead.or_zero(),
                counters,
                cores,
                tree: readout.tree,
                open: readout.open,
                latest: readout.latest,
            }
        }
    }

    fn figures(&self, reader: Reader, sums: &mut Sums) -> Option<Thread> {
        self.read(|ledger| self.read_out(ledger, reader, sums)).map(|finish| finish()).or_else(
            || {
                let (thread, last) = self.last.get()?;
                sums.add(&last.incidents, &last.peers);
                Some(Thread::clone(thread))
            },
        )
    }
}

/// The threads as of one moment. Its methods are for a thread that is suspended.
#[derive(Clone, Default)]
pub struct ThreadList {
    /// Oldest first. They may have ended since.
    pub(super) live: Vec<Arc<RecordedThread>>,
    /// By number.
    pub(super) ended: SortedMap<u32, Arc<Thread>>,
    pub(super) of_ended: Arc<Sums>,
}

impl ThreadList {
    /// What calls cost now, on the oldest live thread.
    pub fn costs(&self) -> Option<Costs> {
        self.live.iter().find_map(|recorded| recorded.read(|ledger| ledger.costs()))
    }

    /// The threads that had not ended when the list was copied, oldest first.
    pub fn live(&self) -> &[Arc<RecordedThread>] {
        &self.live
    }

    /// The figures of the others, in ticks.
    pub fn ended(&self) -> impl Iterator<Item = &Thread> {
        self.ended.values().map(|thread| &**thread)
    }

    /// Charges every thread's new stack samples to the call that it is in.
    pub fn claim_samples(&self) {
        self.live.iter().for_each(|recorded| {
            _ = recorded.read(|ledger| ledger.claim_samples(&recorded.slot.stack))
        });
    }

    /// For when states have been turned on or off, which the tallies of functions do not notice.
    pub fn switch_tallies(&self, is_on: &dyn Fn(StateId) -> bool) {
        self.live
            .iter()
            .for_each(|recorded| _ = recorded.read(|ledger| ledger.switch_tallies(is_on)));
    }

    /// Hands on every thread's events so far.
    pub fn spill_events(&self) {
        self.live
            .iter()
            .for_each(|recorded| _ = recorded.read(|ledger| ledger.spill(recorded.slot)));
    }

    /// Gives `take` each thread's figures, in ticks and by ascending number.
    pub fn read_out(&self, reader: Reader, take: &mut dyn FnMut(Thread)) -> Sums {
        let (mut sums, mut by_number) =
            (Sums::clone(&self.of_ended), SortedMap::<u32, Vec<&RecordedThread>>::new());
        by_number.extend(self.ended.keys().map(|&number| (number, Vec::new())));
        self.live
            .iter()
            .for_each(|recorded| by_number.entry(recorded.number).or_default().push(recorded));
        for (number, live) in by_number {
            // A thread that enters a state after its end comes back under the same number.
            let ended = self.ended.get(&number).map(|thread| Thread::clone(thread));
            let parts = ended
                .into_iter()
                .chain(live.iter().filter_map(|recorded| recorded.figures(reader, &mut sums)));
            let whole = parts.reduce(|mut whole, part| {
                whole.extend(&part);
                whole
            });
            whole.into_iter().for_each(&mut *take);
        }
        sums
    }
}
