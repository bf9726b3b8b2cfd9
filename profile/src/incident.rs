/// Something that made a profile less exact than usual.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Incident {
    /// A call ended before it began, by the clock.
    ClockWentBack,
    /// A call was past the limit on call paths.
    PathFolded,
    /// A run-time state was past the limit on those.
    StateFolded,
    /// A guard was still open when the function around it returned.
    GuardCut,
    /// A call was past the limit on open calls.
    TooManyOpen,
    /// A trace ended at its size limit.
    TraceAtLimit,
    /// A trace ended because it could not be written.
    TraceUnwritable,
    /// Sampling could not bring the overhead below the budget.
    BudgetMissed,
    /// A backend fell too far behind the events.
    BackendOverrun,
    /// A thread could not read all of `TIMED_STATE_COUNTERS`, or not to its end.
    CountersMissing,
    /// A trace ended because its storage was too slow.
    TraceTooSlow,
    /// A stack sample was taken, and there was no room to keep it.
    SampleLost,
    /// A thread's stack could not be sampled.
    ThreadUnsampled,
    /// A process recorded less, for lack of memory or address space.
    MemoryShort,
    /// A worker process had entered a state, and had not handed its figures to its parent.
    WorkerMissing,
    /// A rank was still running when its job's report was made, so its figures end at `MPI_Finalize`.
    RankLate,
    /// A forked child computed without entering a state, and so is in no figure.
    WorkerUnsampled,
    /// A thread of a pool began some work while several threads that may have given it were in states.
    PoolShared,
}

impl Incident {
    /// Every kind.
    pub const ALL: [Incident; 18] = [
        Incident::ClockWentBack,
        Incident::PathFolded,
        Incident::StateFolded,
        Incident::GuardCut,
        Incident::TooManyOpen,
        Incident::TraceAtLimit,
        Incident::TraceUnwritable,
        Incident::BudgetMissed,
        Incident::BackendOverrun,
        Incident::CountersMissing,
        Incident::TraceTooSlow,
        Incident::SampleLost,
        Incident::ThreadUnsampled,
        Incident::MemoryShort,
        Incident::WorkerMissing,
        Incident::RankLate,
        Incident::WorkerUnsampled,
        Incident::PoolShared,
    ];

    /// The key in JSON and in files.
    #[must_use]
    pub fn key(self) -> &'static str {
        match self {
            Incident::ClockWentBack => "clock_went_back",
            Incident::PathFolded => "calls_past_path_limit",
            Incident::StateFolded => "states_past_limit",
            Incident::GuardCut => "guards_cut",
            Incident::TooManyOpen => "calls_past_open_limit",
            Incident::TraceAtLimit => "traces_at_limit",
            Incident::TraceUnwritable => "traces_unwritable",
            Incident::TraceTooSlow => "traces_too_slow",
            Incident::BudgetMissed => "budgets_missed",
            Incident::BackendOverrun => "backends_overrun",
            Incident::CountersMissing => "threads_missing_counters",
            Incident::SampleLost => "stack_samples_lost",
            Incident::ThreadUnsampled => "threads_without_stack_samples",
            Incident::MemoryShort => "ranks_short_of_memory",
            Incident::WorkerMissing => "workers_missing",
            Incident::RankLate => "ranks_cut_at_finalize",
            Incident::WorkerUnsampled => "workers_without_states",
            Incident::PoolShared => "ranks_with_shared_pool",
        }
    }
}

/// How often each [`Incident`] happened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Incidents(pub(crate) [u64; Incident::ALL.len()]);

impl FromIterator<(Incident, u64)> for Incidents {
    fn from_iter<I: IntoIterator<Item = (Incident, u64)>>(counts: I) -> Self {
        let mut incidents = Self::default();
        counts.into_iter().for_each(|(incident, times)| incidents.add(incident, times));
        incidents
    }
}

impl Incidents {
    /// Counts `incident` `times` more.
    pub fn add(&mut self, incident: Incident, times: u64) {
        let count = &mut self.0[incident as usize];
        *count = count.saturating_add(times);
    }

    /// How often `incident` happened.
    #[must_use]
    pub fn get(&self, incident: Incident) -> u64 {
        self.0[incident as usize]
    }

    /// The incidents that happened, with their counts.
    pub fn iter(&self) -> impl Iterator<Item = (Incident, u64)> + use<> {
        Incident::ALL.into_iter().zip(self.0).filter(|&(_, times)| times > 0)
    }

    /// Adds `other`.
    pub fn merge(&mut self, other: &Self) {
        other.iter().for_each(|(incident, times)| self.add(incident, times));
    }

    pub(crate) fn subtract(&mut self, earlier: &Self) {
        for (own, earlier) in self.0.iter_mut().zip(earlier.0) {
            *own = own.saturating_sub(earlier);
        }
    }
}
