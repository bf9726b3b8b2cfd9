use crate::account::Lanes;
use crate::spread::ThreadTime;
use crate::{
    Account, Amounts, Balance, ClockInfo, Ending, FileIo, FunctionSpreads, Incidents, LocationId,
    Locations, MetricId, MetricTable, Node, Place, Process, Profile, RankSet, RankSettings,
    RankSpread, Scheduling, Series, SharedFile, SortedMap, Stacks, StateId, StateInfo, StateTable,
    Stats, Thread, ThreadSpread, Tree, Work, work,
};

/// A call path or a state, over all threads and ranks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Merged {
    /// The sum.
    pub stats: Stats,
    /// The total on each rank.
    pub ranks: RankSpread,
    /// The time of each thread here and below, its work for other threads' calls included.
    pub threads: ThreadSpread,
    /// For a state, each kind of work that was declared in it or below it.
    pub work: SortedMap<MetricId, Work>,
}

/// What the lowest rank of a [`Summary`] said about itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// The process.
    pub process: Process,
    /// Its clock.
    pub clock: ClockInfo,
}

/// The profiles of any number of ranks, merged by identity. Merging is associative, and the size
/// depends on the number of distinct call paths, not on the number of ranks.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// The lowest rank.
    pub origin: Origin,
    /// The number of ranks that the job had, as far as they knew.
    pub size: u32,
    /// The ranks merged here.
    pub ranks: RankSet,
    /// Those of them that had not finished.
    pub unfinished: RankSet,
    /// Ranks that the reader chose to leave out, and so are not missing.
    pub left_out: RankSet,
    /// Each rank's wall time.
    pub wall: RankSpread,
    /// Each rank's time between MPI's start and end.
    pub parallel: RankSpread,
    /// The part of that outside MPI calls.
    pub useful: RankSpread,
    /// Which ranks had the most work, and in which states.
    pub balance: Balance,
    /// Where the time of the cores went.
    pub account: Account,
    /// The number of threads that have entered a state.
    pub threads: u64,
    /// Their summed time, timed or not. Shares are of this.
    pub thread_ns: u64,
    /// The part of that time which recording took. It is in no state's time.
    pub overhead_ns: u64,
    /// The estimated cost of recording that files of version 1 left in their states' times.
    pub overhead_in_times_ns: u64,
    /// Every metric of every rank.
    pub metrics: MetricTable,
    /// The amounts of the whole job, in states or not.
    pub counters: Amounts,
    /// The ranks that had to wait for cores.
    pub scheduling: Scheduling,
    /// Which ranks had which settings.
    pub settings: RankSettings,
    /// Every state of every rank.
    pub states: StateTable,
    /// Every call path.
    pub tree: Tree<Merged>,
    /// For each key, the lowest rank that set it, and its value there.
    pub metadata: SortedMap<String, (u32, String)>,
    /// File I/O, by file name.
    pub files: SortedMap<String, SharedFile>,
    /// The places from which MPI was called.
    pub call_sites: Locations,
    /// The stack samples of all ranks. Past 32,768 distinct stacks, the order of merging decides which of
    /// the rarest are kept.
    pub stacks: Stacks,
    /// The sampled time of each function on each rank.
    pub functions: FunctionSpreads,
    /// How the run went over time.
    pub series: Series,
    /// What made the profiles less exact.
    pub incidents: Incidents,
    /// By state id. The stats have only the amounts that no call path has; the rest is summed from the
    /// tree when asked for.
    pub(crate) spreads: Vec<Merged>,
}

impl Summary {
    /// The summary of one rank.
    #[must_use]
    pub fn of(profile: &Profile) -> Self {
        let mut summary = Self::default();
        summary.add(profile);
        summary
    }

    /// Adds a rank that is not here yet.
    pub fn add(&mut self, profile: &Profile) {
        let process = &profile.process;
        let place = Place { rank: process.rank, host: process.host.as_str().into() };
        if self.ranks.is_empty() || process.rank < self.origin.process.rank {
            self.origin = Origin { process: process.clone(), clock: profile.clock.clone() };
        }
        self.size = self.size.max(process.size.unwrap_or(0)).max(process.rank.saturating_add(1));
        self.ranks.insert(process.rank..=process.rank);
        if profile.ending != Ending::Finished {
            self.unfinished.insert(process.rank..=process.rank);
        }
        self.wall.add(profile.wall_ns, &place);
        self.add_mpi_time(profile, &place);
        self.overhead_in_times_ns =
            self.overhead_in_times_ns.saturating_add(profile.overhead_in_times_ns);
        let lanes = Lanes::of(profile);
        self.scheduling.add(profile, &lanes);
        self.settings.add(process);
        self.incidents.merge(&profile.incidents);
        for (name, &io) in &profile.files {
            self.add_file(name, &SharedFile::of(io, &place));
        }
        for (key, value) in &profile.metadata {
            self.add_metadata(key, process.rank, value);
        }

        let ids = self.absorb_states(&profile.states);
        self.balance.add(profile, &place, &ids);
        self.account.add(profile, &lanes, &place, &ids);
        self.add_stacks(&profile.stacks, &ids);
        self.functions.add(&profile.stacks, &place, &ids);
        let site = self.call_sites.absorb(&profile.call_sites);
        let metric = self.metrics.absorb(&profile.metrics);
        self.metrics.merge(&mut self.counters, profile.counters.renamed(&metric));
        self.series.add_rank(process.rank, &profile.series, &profile.states, &ids, &metric);
        for (state, amounts) in &profile.state_counters {
            let own = &mut self.spreads[ids[state.index()].index()].stats.counters;
            self.metrics.merge(own, amounts.renamed(&metric));
        }
        for (state, id, work) in work::of(profile) {
            self.spreads[ids[state.index()].index()]
                .work
                .entry(metric(id))
                .or_default()
                .merge(&work);
        }
        let (mut by_path, mut by_state) = (Vec::new(), vec![OnRank::default(); self.spreads.len()]);
        for thread in &profile.threads {
            self.add_thread(thread, &ids, &metric, &site, &mut by_path, &mut by_state);
        }
        let paths = self.tree.values_mut().zip(by_path);
        for (merged, own) in paths.chain(self.spreads.iter_mut().zip(by_state)) {
            if own.threads.threads > 0 {
                merged.ranks.add(own.total_ns, &place);
                merged.threads.merge(&own.threads);
            }
        }
    }

    fn add_thread(
        &mut self,
        thread: &Thread,
        ids: &[StateId],
        metric: &impl Fn(MetricId) -> MetricId,
        site: &impl Fn(LocationId) -> LocationId,
        by_path: &mut Vec<OnRank>,
        by_state: &mut [OnRank],
    ) {
        let with_states = if thread.number == Thread::POOL { 0 } else { thread.count() };
        self.threads = self.threads.saturating_add(with_states);
        self.thread_ns = self.thread_ns.saturating_add(thread.time_ns());
        self.overhead_ns = self.overhead_ns.saturating_add(thread.overhead_ns);
        let places = self.tree.graft(&thread.tree, |state| ids[state.index()]);
        by_path.resize(self.tree.nodes().len(), OnRank::default());
        let below = thread.tree.inclusive(|node| node.value.own_ns());
        let waiting = |node: &Node<Stats>| {
            let state = &self.states[ids[node.state.index()]];
            if state.is_team_barrier() { node.value.own_ns() } else { 0 }
        };
        let waits = thread.tree.inclusive(waiting);
        let mut times: Vec<Option<ThreadTime>> = vec![None; by_state.len()];
        for (at, node) in thread.tree.nodes().iter().enumerate() {
            let time = ThreadTime {
                thread_ns: below[at],
                waited_ns: waits[at].saturating_sub(waiting(node)),
                total_ns: node.value.total_ns,
            };
            by_path[places[at].index()].add(thread, time);
            times[ids[node.state.index()].index()].get_or_insert_default().add(time);
        }
        for (path, node) in places.into_iter().zip(thread.tree.nodes()) {
            self.tree[path].stats.merge_renamed(&node.value, metric, site);
        }
        for (own, time) in by_state.iter_mut().zip(times) {
            time.into_iter().for_each(|time| own.add(thread, time));
        }
    }

    fn add_stacks(&mut self, stacks: &Stacks, ids: &[StateId]) {
        self.stacks.merge(stacks, |owner| owner.renamed(|state| ids[state.index()]));
        self.stacks.limit_to(Stacks::MAX_OF_JOB);
    }

    fn add_mpi_time(&mut self, profile: &Profile, place: &Place) {
        if let Some(useful_ns) = profile.useful_ns() {
            self.parallel.add(profile.parallel_ns, place);
            self.useful.add(useful_ns, place);
        }
    }

    /// Adds those of `states` that are new, and returns the ids of all.
    fn absorb_states(&mut self, states: &[StateInfo]) -> Vec<StateId> {
        let ids = self.states.absorb(states);
        self.spreads.resize_with(self.states.as_slice().len(), Merged::default);
        self.balance.states.resize_with(self.spreads.len(), Default::default);
        ids
    }

    fn add_file(&mut self, name: &str, file: &SharedFile) {
        // With a file for each rank, the names would otherwise grow with the job.
        const MAX_FILES: usize = 1024;
        let listed = self.files.len() < MAX_FILES || self.files.contains_key(name);
        let name = if listed { name } else { FileIo::MORE_FILES };
        self.files.entry(name.to_owned()).or_default().merge(file);
    }

    fn add_metadata(&mut self, key: &str, rank: u32, value: &str) {
        if self.metadata.get(key).is_none_or(|(setter, _)| rank < *setter) {
            self.metadata.insert(key.to_owned(), (rank, value.to_owned()));
        }
    }

    /// Adds the summary of other ranks.
    pub fn merge(&mut self, other: &Summary) {
        if self.ranks.is_empty()
            || (!other.ranks.is_empty() && other.origin.process.rank < self.origin.process.rank)
        {
            self.origin = other.origin.clone();
        }
        self.size = self.size.max(other.size);
        self.ranks.merge(&other.ranks);
        self.unfinished.merge(&other.unfinished);
        self.wall.merge(&other.wall);
        self.parallel.merge(&other.parallel);
        self.useful.merge(&other.useful);
        self.threads = self.threads.saturating_add(other.threads);
        self.thread_ns = self.thread_ns.saturating_add(other.thread_ns);
        self.overhead_ns = self.overhead_ns.saturating_add(other.overhead_ns);
        self.overhead_in_times_ns =
            self.overhead_in_times_ns.saturating_add(other.overhead_in_times_ns);
        self.scheduling.merge(&other.scheduling);
        self.settings.merge(&other.settings);
        let metric = self.metrics.absorb(&other.metrics);
        self.metrics.merge(&mut self.counters, other.counters.renamed(&metric));
        self.incidents.merge(&other.incidents);
        other.files.iter().for_each(|(name, file)| self.add_file(name, file));
        for (key, (rank, value)) in &other.metadata {
            self.add_metadata(key, *rank, value);
        }
        let ids = self.absorb_states(other.states.as_slice());
        self.balance.merge(&other.balance, &ids);
        self.account.merge(&other.account, &ids);
        self.add_stacks(&other.stacks, &ids);
        self.functions.merge(&other.functions, &ids);
        self.series.merge(&other.series, |state| ids[state.index()], &metric);
        let site = self.call_sites.absorb(&other.call_sites);
        for (id, spread) in ids.iter().zip(&other.spreads) {
            let own = &mut self.spreads[id.index()];
            self.metrics.merge(&mut own.stats.counters, spread.stats.counters.renamed(&metric));
            own.merge_spreads(spread, &metric);
        }
        let places = self.tree.graft(&other.tree, |state| ids[state.index()]);
        for (path, node) in places.into_iter().zip(other.tree.nodes()) {
            self.tree[path].stats.merge_renamed(&node.value.stats, &metric, &site);
            self.tree[path].merge_spreads(&node.value, &metric);
        }
    }

    /// Each state's figures over all its call paths, by state id.
    #[must_use]
    pub fn by_state(&self) -> Vec<Merged> {
        let mut states = self.spreads.clone();
        for node in self.tree.nodes() {
            states[node.state.index()].stats.merge(&node.value.stats);
        }
        states
    }

    /// The ranks of the job that are not merged here.
    #[must_use]
    pub fn missing(&self) -> RankSet {
        let mut known = self.ranks.clone();
        known.merge(&self.left_out);
        known.complement(self.size)
    }

    /// Whether every rank is here and finished.
    #[must_use]
    pub fn is_complete(&self) -> bool {
        self.unfinished.is_empty() && self.missing().is_empty()
    }

    /// The whole cost of recording, whether or not it was taken out of the states' times.
    #[must_use]
    pub fn all_overhead_ns(&self) -> u64 {
        self.overhead_ns.saturating_add(self.overhead_in_times_ns)
    }

    /// The program's own time that lies in no state.
    #[must_use]
    pub fn untimed_ns(&self) -> u64 {
        let own = self.tree.nodes().iter().map(|node| node.value.stats.own_ns());
        own.fold(self.thread_ns.saturating_sub(self.overhead_ns), u64::saturating_sub)
    }
}

impl Merged {
    /// Whether any thread was ever here.
    #[must_use]
    pub fn was_entered(&self) -> bool {
        self.ranks.ranks > 0
    }

    fn merge_spreads(&mut self, other: &Self, metric: impl Fn(MetricId) -> MetricId) {
        for (&id, work) in &other.work {
            self.work.entry(metric(id)).or_default().merge(work);
        }
        self.ranks.merge(&other.ranks);
        self.threads.merge(&other.threads);
    }
}

/// A call path or a state on the rank that is being added.
#[derive(Clone, Copy, Default)]
struct OnRank {
    total_ns: u64,
    threads: ThreadSpread,
}

impl OnRank {
    fn add(&mut self, thread: &Thread, time: ThreadTime) {
        self.total_ns = self.total_ns.saturating_add(time.total_ns);
        self.threads.add(thread.count(), time);
    }
}
