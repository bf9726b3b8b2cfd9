//! A copy of the list of threads, through which they are read without the shared lock. Reading a
//! large profile then holds up only one thread at a time.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use timed_state_profile::{Amounts, Incidents, Messages, Thread, ThreadStatus};

use super::costs::Costs;
use super::disorder;
use super::ledger::{Ledger, Reader};
use super::load::Load;
use super::local::Slot;
use super::tally::{Rows, Tally};
use crate::clock::{self, Reading, Ticks};
use crate::sources::{self, Gauge};
use crate::sys::task::Task;

/// What is summed over threads, apart from their trees.
#[derive(Clone, Default)]
pub(crate) struct Sums {
    pub(crate) incidents: Incidents,
    pub(crate) peers: BTreeMap<u32, Messages>,
}

impl Sums {
    pub(super) fn add(&mut self, incidents: &Incidents, peers: &BTreeMap<u32, Messages>) {
        self.incidents.merge(incidents);
        peers
            .iter()
            .for_each(|(&peer, messages)| self.peers.entry(peer).or_default().merge(messages));
    }
}

/// A thread from its first state until its end.
pub(crate) struct RecordedThread {
    pub(super) slot: &'static Slot,
    pub(super) number: u32,
    pub(super) name: String,
    pub(super) started: Reading,
    task: Task,
    /// Gauges that count for the whole thread, and not for its calls.
    watches: Vec<Box<dyn Gauge>>,
    /// Its last figures. They are set under the ledger's lock, before the slot can pass to another thread.
    pub(super) last: OnceLock<(Arc<Thread>, Sums)>,
}

/// What an ending thread hands to the budget and to later threads, besides its figures.
pub(crate) struct Handover {
    pub(super) load: Load,
    pub(super) lived: Ticks,
    pub(super) costs: Costs,
}

impl RecordedThread {
    /// Describes the calling thread. If it `has_ended` once before, its totals have been taken
    /// already, so it gets no gauges.
    pub(super) fn new(
        slot: &'static Slot,
        number: u32,
        name: String,
        started: Reading,
        has_ended: bool,
    ) -> Self {
        let watches = if has_ended { Vec::new() } else { sources::watch_thread() };
        Self { slot, number, name, started, task: Task::current(), watches, last: OnceLock::new() }
    }

    /// Gives `work` the thread's ledger, unless it has ended.
    pub(super) fn read<R>(&self, work: impl FnOnce(&mut Ledger) -> R) -> Option<R> {
        self.slot.read(|ledger| self.last.get().is_none().then(|| work(ledger)))?
    }

    /// Takes the last figures of the calling thread, and empties its slot.
    pub(crate) fn end(&self) -> Option<Handover> {
        let slot = self.slot;
        let handover = self.read(|ledger| {
            disorder::end_all(ledger, slot, slot.stack.own_work_began().unwrap_or_else(clock::now));
            ledger.spill(slot);
            let (load, mut sums) = (ledger.take_load(&slot.stack), Sums::default());
            let thread = self.read_out(ledger, Reader::Checkpoint, &mut sums)();
            _ = self.last.set((Arc::new(Thread { status: ThreadStatus::Ended, ..thread }), sums));
            Handover { load, lived: clock::now() - self.started, costs: ledger.costs() }
        });
        slot.close();
        handover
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
        let (mut counters, cores) = (Amounts::default(), self.task.cores());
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
pub(crate) struct ThreadList {
    /// Oldest first. They may have ended since.
    pub(super) live: Vec<Arc<RecordedThread>>,
    /// By number.
    pub(super) ended: BTreeMap<u32, Arc<Thread>>,
    pub(super) of_ended: Arc<Sums>,
}

impl ThreadList {
    /// What calls cost now, on the oldest live thread.
    pub(crate) fn costs(&self) -> Option<Costs> {
        self.live.iter().find_map(|recorded| recorded.read(|ledger| ledger.costs()))
    }

    /// What each live thread has done since the last call.
    pub(crate) fn take_loads(&self) -> Vec<Load> {
        self.live
            .iter()
            .filter_map(|recorded| recorded.read(|ledger| ledger.take_load(&recorded.slot.stack)))
            .collect()
    }

    /// The running sums of all threads, live or ended.
    pub(crate) fn tally(&self, rows: &mut Rows) -> Tally {
        let mut tally = Tally::default();
        for recorded in &self.live {
            let read = recorded.read(|ledger| {
                ledger.tally(&recorded.slot.stack, recorded.started, rows, &mut tally)
            });
            if let (None, Some((thread, _))) = (read, recorded.last.get()) {
                tally.add_readout(rows, thread);
            }
        }
        self.ended.values().for_each(|thread| tally.add_readout(rows, thread));
        tally.settle();
        tally
    }

    /// Charges every thread's new stack samples to the call that it is in.
    #[allow(dead_code, reason = "only some builds sample stacks")]
    pub(crate) fn claim_samples(&self) {
        self.live.iter().for_each(|recorded| {
            _ = recorded.read(|ledger| ledger.claim_samples(&recorded.slot.stack))
        });
    }

    /// Hands on every thread's events so far.
    pub(crate) fn spill_traces(&self) {
        self.live
            .iter()
            .for_each(|recorded| _ = recorded.read(|ledger| ledger.spill(recorded.slot)));
    }

    /// Gives `take` each thread's figures, in ticks and by ascending number.
    pub(crate) fn read_out(&self, reader: Reader, mut take: impl FnMut(Thread)) -> Sums {
        let (mut sums, mut by_number) =
            (Sums::clone(&self.of_ended), BTreeMap::<u32, Vec<&RecordedThread>>::new());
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
            whole.into_iter().for_each(&mut take);
        }
        sums
    }
}
