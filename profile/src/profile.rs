use std::sync::Arc;

use crate::benchmark::Benchmark;
use crate::histogram::scale;
use crate::{
    Amounts, BySite, ClockInfo, CoreSet, Crew, Ending, FileIo, Incidents, LocationId, Locations,
    Messages, MetricId, MetricTable, Process, Series, SortedMap, Stacks, StateId, StateInfo, Stats,
    Tree,
};

/// Everything measured in one process up to one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    /// Which process.
    pub process: Process,
    /// Its clock.
    pub clock: ClockInfo,
    /// Whether it had finished.
    pub ending: Ending,
    /// When the profile was taken, in nanoseconds since 1970.
    pub taken_unix_ns: u64,
    /// How much later the next checkpoint was due, or 0 if none was.
    pub next_checkpoint_ns: u64,
    /// The wall time covered.
    pub wall_ns: u64,
    /// The part of it between `MPI_Init` and `MPI_Finalize` in which recording was not paused.
    pub parallel_ns: u64,
    /// How long the process's trace was by then.
    pub trace_bytes: u64,
    /// The estimated cost of recording that was left in the states' times. Only files of version 1
    /// have any; see [`Thread::overhead_ns`].
    pub overhead_in_times_ns: u64,
    /// The metrics of all amounts in the profile.
    pub metrics: MetricTable,
    /// The amounts of the whole process, in states or not.
    pub counters: Amounts,
    /// Amounts that are known for a state, and not for its threads or call paths.
    pub state_counters: SortedMap<StateId, Amounts>,
    /// Every registered state, by id.
    pub states: Arc<Vec<StateInfo>>,
    /// Every thread that entered a state.
    pub threads: Vec<Thread>,
    /// How the threads worked together, those without states included.
    pub crew: Crew,
    /// The user's keys and values.
    pub metadata: SortedMap<String, String>,
    /// Messages sent, by the receiver's world rank.
    pub peers: SortedMap<u32, Messages>,
    /// File I/O, by file name.
    pub files: SortedMap<String, FileIo>,
    /// The places from which MPI was called.
    pub call_sites: Locations,
    /// The stack samples of all threads.
    pub stacks: Stacks,
    /// How the run went over time. Its times are always in nanoseconds.
    pub series: Series,
    /// What made the profile less exact.
    pub incidents: Incidents,
    /// Its samples, if this is the profile of one benchmark.
    pub benchmark: Option<Benchmark>,
}

/// What one thread measured.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Thread {
    /// From 0, in the order in which threads first entered a state.
    pub number: u32,
    /// The thread's name, or empty.
    pub name: String,
    /// Whether it still runs.
    pub status: ThreadStatus,
    /// When it entered its first state, from the start of recording.
    pub started_ns: u64,
    /// Time from its first state to its end, or to the profile's.
    pub span_ns: u64,
    /// The part of that time which recording took. It is in no state's time.
    pub overhead_ns: u64,
    /// The amounts of the whole thread, in states or not.
    pub counters: Amounts,
    /// The cores that it was allowed to run on, or none if that is unknown.
    pub cores: CoreSet,
    /// Its call paths.
    pub tree: Tree<Stats>,
    /// The states that it is in, outermost first.
    pub open: Vec<OpenState>,
    /// The latest timed call that has ended within the innermost of those, or outside all states.
    pub latest: Option<EndedCall>,
}

/// Whether a [`Thread`] still runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ThreadStatus {
    /// It does.
    #[default]
    Live,
    /// It has ended.
    Ended,
    /// The entry is the sum of this many ended threads.
    Folded(u64),
}

/// A state that a thread has entered and not left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OpenState {
    /// Which state.
    pub state: StateId,
    /// For how long.
    pub open_ns: u64,
    /// The place that made the call, if it is an MPI call.
    pub site: Option<LocationId>,
}

/// A call from which a thread has returned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EndedCall {
    /// Its state.
    pub state: StateId,
    /// How long ago it ended.
    pub ago_ns: u64,
    /// The place that made it, if it is an MPI call.
    pub site: Option<LocationId>,
}

impl Thread {
    /// The number of the entry that sums ended threads.
    pub const FOLDED: u32 = u32::MAX;
    /// The number of the entry for threads that have entered no state. It has only the work for which a state waited.
    pub const POOL: u32 = u32::MAX - 1;

    /// How many threads this entry stands for.
    #[must_use]
    pub fn count(&self) -> u64 {
        match self.status {
            ThreadStatus::Folded(count) => count.max(1),
            ThreadStatus::Live | ThreadStatus::Ended => 1,
        }
    }

    /// Its whole time. Rounding, and differences of estimates, can add up to a little more than its life.
    #[must_use]
    pub fn time_ns(&self) -> u64 {
        self.span_ns.max(self.tree.timed_ns().saturating_add(self.overhead_ns))
    }

    /// Adds an ended thread to this entry, which becomes a sum.
    pub fn fold(&mut self, ended: &Thread) {
        let before = if self.number == Self::FOLDED { self.count() } else { 0 };
        self.number = Self::FOLDED;
        self.status = ThreadStatus::Folded(before + ended.count());
        self.extend(ended);
    }

    /// Adds the times and the call paths of `other`.
    pub fn extend(&mut self, other: &Thread) {
        self.span_ns = self.span_ns.saturating_add(other.span_ns);
        self.overhead_ns = self.overhead_ns.saturating_add(other.overhead_ns);
        self.counters.extend(other.counters.iter());
        self.cores.merge(&other.cores);
        self.tree.merge(&other.tree);
    }

    /// The same thread for the profile of another process, whose ids `state` and `metric` give. It has no open calls
    /// and no call sites there.
    #[must_use]
    pub fn renamed(
        mut self,
        state: impl Fn(StateId) -> StateId,
        metric: &impl Fn(MetricId) -> MetricId,
    ) -> Self {
        for (id, stats) in self.tree.states_and_values_mut() {
            (*id, stats.by_site) = (state(*id), BySite::default());
            stats.counters = stats.counters.renamed(metric).collect();
        }
        let counters = self.counters.renamed(metric).collect();
        Self { counters, open: Vec::new(), latest: None, ..self }
    }

    /// Takes back one call of a path, because another thread has made and counted it. If it was the only one,
    /// its time becomes that of a helper.
    pub fn disown_call(&mut self, path: &[StateId]) {
        let found = path.iter().fold(None, |parent, &state| Some(self.tree.child(parent, state)));
        let Some(stats) = found.map(|path| &mut self.tree[path]) else { return };
        stats.calls = stats.calls.saturating_sub(1);
        if stats.calls == 0 {
            let (helper_ns, counters) = (stats.own_ns(), std::mem::take(&mut stats.counters));
            *stats =
                Stats { helper_ns, overhead_ns: stats.overhead_ns, counters, ..Stats::default() };
        }
    }

    /// Multiplies every measured time by `factor`.
    pub fn scale(&mut self, factor: f64) {
        for time in [&mut self.started_ns, &mut self.span_ns, &mut self.overhead_ns] {
            *time = scale(*time, factor);
        }
        self.tree.values_mut().for_each(|stats| stats.scale(factor));
        self.open.iter_mut().for_each(|open| open.open_ns = scale(open.open_ns, factor));
        self.latest.iter_mut().for_each(|call| call.ago_ns = scale(call.ago_ns, factor));
    }

    fn subtract(&mut self, earlier: &Thread) {
        self.span_ns = self.span_ns.saturating_sub(earlier.span_ns);
        self.overhead_ns = self.overhead_ns.saturating_sub(earlier.overhead_ns);
        self.counters.subtract(&earlier.counters);
        for (place, node) in
            self.tree.graft(&earlier.tree, |state| state).into_iter().zip(earlier.tree.nodes())
        {
            self.tree[place].subtract(&node.value);
        }
        if let (ThreadStatus::Folded(count), ThreadStatus::Folded(before)) =
            (&mut self.status, earlier.status)
        {
            *count = count.saturating_sub(before);
        }
    }
}

impl Profile {
    /// Leaves only what happened since `earlier`, a profile of the same process.
    pub fn subtract(&mut self, earlier: &Profile) {
        self.wall_ns = self.wall_ns.saturating_sub(earlier.wall_ns);
        self.parallel_ns = self.parallel_ns.saturating_sub(earlier.parallel_ns);
        self.incidents.subtract(&earlier.incidents);
        // With the arguments swapped, `earlier` knows states that this profile does not.
        if earlier.states.len() > self.states.len() {
            self.states = Arc::clone(&earlier.states);
        }
        if earlier.call_sites.as_slice().len() > self.call_sites.as_slice().len() {
            self.call_sites = earlier.call_sites.clone();
        }
        self.stacks.subtract(&earlier.stacks);
        self.crew.subtract(&earlier.crew);
        self.series = Series::default();
        _ = self.metrics.absorb(&earlier.metrics);
        self.metrics.subtract(&mut self.counters, &earlier.counters);
        for before in &earlier.threads {
            // A thread that is no longer listed has since been folded.
            let place = |number| self.threads.iter().position(|thread| thread.number == number);
            if let Some(at) = place(before.number).or_else(|| place(Thread::FOLDED)) {
                self.threads[at].subtract(before);
            }
        }
        self.threads.retain_mut(|thread| {
            thread.tree.prune(|stats| !stats.is_empty());
            !thread.tree.nodes().is_empty()
        });
        self.peers.retain(|peer, messages| {
            messages.subtract(&earlier.peers.get(peer).copied().unwrap_or_default());
            messages.count > 0
        });
        self.files.retain(|name, io| {
            io.combine(&earlier.files.get(name).copied().unwrap_or_default(), u64::saturating_sub);
            io.calls > 0
        });
    }

    /// Gives each thread the sums of its call paths' amounts, and the process the sums of its threads'.
    /// An amount that was measured for the whole thread or process stays as it is.
    pub fn fill_in_counters(&mut self) {
        for thread in &mut self.threads {
            let paths = thread.tree.nodes().iter().flat_map(|node| node.value.counters.iter());
            thread.counters.fill_from(&paths.collect());
        }
        self.counters
            .fill_from(&self.threads.iter().flat_map(|thread| thread.counters.iter()).collect());
    }

    /// Multiplies every measured time by `factor`, to turn clock ticks into nanoseconds.
    pub fn scale(&mut self, factor: f64) {
        self.wall_ns = scale(self.wall_ns, factor);
        self.parallel_ns = scale(self.parallel_ns, factor);
        for io in self.files.values_mut() {
            io.total_ns = scale(io.total_ns, factor);
        }
        self.threads.iter_mut().for_each(|thread| thread.scale(factor));
    }

    /// The program's own time that lies in no state, summed over threads.
    #[must_use]
    pub fn untimed_ns(&self) -> u64 {
        let untimed = |thread: &Thread| {
            thread.span_ns.saturating_sub(thread.overhead_ns).saturating_sub(thread.tree.timed_ns())
        };
        self.threads.iter().map(untimed).fold(0, u64::saturating_add)
    }

    /// The sum over all threads and call paths of the states that `wanted` picks.
    #[must_use]
    pub fn sum(&self, wanted: impl Fn(&StateInfo) -> bool) -> Stats {
        let mut sum = Stats::default();
        for node in self.threads.iter().flat_map(|thread| thread.tree.nodes()) {
            if self.states.get(node.state.index()).is_some_and(&wanted) {
                sum.merge(&node.value);
            }
        }
        sum
    }
}
