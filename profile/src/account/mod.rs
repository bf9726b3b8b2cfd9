//! Where the time of a job's cores went.
//!
//! A rank has a *lane* for each thread that it keeps at work at once, and each lane lasts as long as the rank's run. The
//! account divides that area, once, into rows. This is a rank of three lanes:
//!
//! ```text
//! the lead     | compute | compute                  | MPI | file I/O | blocked |
//! a worker     | serial  | compute | thread waiting | MPI | file I/O | blocked |
//! a worker     | serial  | compute                  | MPI | file I/O | blocked |
//! ```
//!
//! So a row's share of the area is also the share of the wall time that the run would save without it.
//!
//! | Module | Job |
//! |---|---|
//! | `usage` | what kind of time a call path has |
//! | `lanes` | what each thread did, and how many lanes they make |
//! | `sampled` | what stack samples add: spinning, and code that only the lead runs |
//! | `rank` | giving the lanes' idle time its causes |

mod lanes;
mod rank;
mod sampled;
mod usage;

use std::sync::Arc;

pub(crate) use self::lanes::Lanes;
use self::rank::Rank;
use crate::{Place, Profile, RankSet, RankSpread, SortedMap, StateId};

/// A thread, or a rank, that does less than this share of another's work is taken to do none.
const NEGLIGIBLE: f64 = 0.05;

/// The time of all lanes, by what it was spent on. The report divides `mpi_ns` into transfer and waiting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "`docs/reference/findings.md` defines each")]
pub struct Rows {
    pub compute_ns: u64,
    pub file_io_ns: u64,
    pub mpi_ns: u64,
    pub serial_ns: u64,
    pub thread_waiting_ns: u64,
    pub blocked_ns: u64,
    pub descheduled_ns: u64,
    pub overhead_ns: u64,
    pub paused_ns: u64,
    /// The part of `compute_ns` that may be spinning, since no samples show what those threads ran.
    pub maybe_spinning_ns: u64,
    /// The part of `thread_waiting_ns` in which all threads may have been blocked.
    pub maybe_blocked_ns: u64,
}

impl Rows {
    fn all_mut(&mut self) -> [&mut u64; 11] {
        [
            &mut self.compute_ns,
            &mut self.file_io_ns,
            &mut self.mpi_ns,
            &mut self.serial_ns,
            &mut self.thread_waiting_ns,
            &mut self.blocked_ns,
            &mut self.descheduled_ns,
            &mut self.overhead_ns,
            &mut self.paused_ns,
            &mut self.maybe_spinning_ns,
            &mut self.maybe_blocked_ns,
        ]
    }

    fn merge(&mut self, mut other: Self) {
        for (own, more) in self.all_mut().into_iter().zip(other.all_mut()) {
            *own = own.saturating_add(*more);
        }
    }
}

/// What the account says of one state, or of the time in no state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spent {
    /// The lanes' time that its own code took, running or blocked. Waiting for other threads is no part of it.
    pub work_ns: u64,
    /// The part of that in which it was blocked.
    pub blocked_ns: u64,
    /// The part of its self time in which it slept while other threads worked for it.
    pub waited_ns: u64,
    /// The time for which other lanes were idle while it ran alone.
    pub serial_ns: u64,
    /// The time for which threads waited for each other in it.
    pub thread_waiting_ns: u64,
}

impl Spent {
    fn merge(&mut self, other: &Self) {
        self.work_ns = self.work_ns.saturating_add(other.work_ns);
        self.blocked_ns = self.blocked_ns.saturating_add(other.blocked_ns);
        self.waited_ns = self.waited_ns.saturating_add(other.waited_ns);
        self.serial_ns = self.serial_ns.saturating_add(other.serial_ns);
        self.thread_waiting_ns = self.thread_waiting_ns.saturating_add(other.thread_waiting_ns);
    }
}

/// The code in which a rank spends most time.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct MainCode {
    /// `None` for time in no state.
    pub state: Option<StateId>,
    /// For time in no state, the function that samples name. Otherwise it is empty.
    pub function: Arc<str>,
}

/// The ranks that have the same [`MainCode`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RankGroup {
    /// Which.
    pub ranks: RankSet,
    /// Their summed time outside MPI.
    pub useful_ns: u64,
}

/// The account of any number of ranks. Its size does not depend on their number.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Account {
    /// Each rank's run: its wall time, without MPI's start and end and the taking of the last profile.
    pub run: RankSpread,
    /// The lanes of all ranks.
    pub lanes: u64,
    /// Their time.
    pub rows: Rows,
    /// The wall time that each rank spent in file I/O.
    pub file_io: RankSpread,
    /// By state.
    pub states: SortedMap<Option<StateId>, Spent>,
    /// The ranks that did next to nothing outside MPI.
    pub idle_ranks: RankSet,
    /// The others, by what they ran.
    pub groups: SortedMap<MainCode, RankGroup>,
}

impl Profile {
    /// The most threads that were at work at once. A caller that sleeps meanwhile is none of them.
    #[must_use]
    pub fn threads_at_work(&self) -> u64 {
        Lanes::of(self).all.iter().map(|lane| lane.at_work).fold(0, u64::saturating_add).max(1)
    }
}

impl Account {
    /// Adds a rank whose states have the `ids` here.
    pub(crate) fn add(
        &mut self,
        profile: &Profile,
        lanes: &Lanes<'_>,
        place: &Place,
        ids: &[StateId],
    ) {
        let Rank { rows, file_io_ns, states, main_code } = Rank::of(profile, lanes);
        let mut own = Self { lanes: lanes.count, rows, states, ..Self::default() };
        own.run.add(lanes.run_ns, place);
        own.file_io.add(file_io_ns, place);
        if let Some(useful_ns) = profile.useful_ns() {
            let ranks = RankSet::from_iter([place.rank]);
            if (useful_ns as f64) < NEGLIGIBLE * profile.parallel_ns as f64 {
                own.idle_ranks = ranks;
            } else {
                own.groups.insert(main_code, RankGroup { ranks, useful_ns });
            }
        }
        self.merge(&own, ids);
    }

    /// The same for the ranks of another account.
    pub(crate) fn merge(&mut self, other: &Self, ids: &[StateId]) {
        let renamed = |state: Option<StateId>| state.map(|state| ids[state.index()]);
        self.run.merge(&other.run);
        self.lanes = self.lanes.saturating_add(other.lanes);
        self.rows.merge(other.rows);
        self.file_io.merge(&other.file_io);
        self.idle_ranks.merge(&other.idle_ranks);
        for (&state, spent) in &other.states {
            self.states.entry(renamed(state)).or_default().merge(spent);
        }
        for (code, group) in &other.groups {
            let code = MainCode { state: renamed(code.state), ..code.clone() };
            let own = self.groups.entry(code).or_default();
            own.ranks.merge(&group.ranks);
            own.useful_ns = own.useful_ns.saturating_add(group.useful_ns);
        }
    }

    /// What it says of `state`.
    #[must_use]
    pub fn spent(&self, state: Option<StateId>) -> Spent {
        self.states.get(&state).copied().unwrap_or_default()
    }
}
