//! The running sums of all threads at one moment, which the time series is made of.

use timed_state_core::clock::Ticks;
use timed_state_core::mix::Map;
use timed_state_core::recorder::running::LiveThread;
use timed_state_core::recorder::thread_list::ThreadList;
use timed_state_core::recorder::{FOLDED_ROW, Step};
use timed_state_core::times::PathIndex;
use timed_state_profile::{Arrange, MetricId, StateId, Thread};

/// The most call paths that the series tells apart. Past it, each state has one row below "(more call paths)".
const MAX_ROWS: usize = 1024;

/// A call path's number in [`Rows`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct RowId(u32);

impl RowId {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A state, entered from the path `parent`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Row {
    pub(super) parent: Option<RowId>,
    pub(super) state: StateId,
}

/// The call paths of all threads. They are only ever added, and a parent stands before its children.
#[derive(Clone, Default)]
pub(super) struct Rows {
    all: Vec<Row>,
    ids: Map<Row, RowId>,
}

impl Rows {
    pub(super) fn iter(&self) -> impl Iterator<Item = (RowId, Row)> {
        (0..).map(RowId).zip(self.all.iter().copied())
    }

    fn child(&mut self, parent: Option<RowId>, state: StateId) -> RowId {
        let row = Row { parent, state };
        if let Some(&known) = self.ids.get(&row) {
            return known;
        }
        if self.all.len() < MAX_ROWS || state == FOLDED_ROW {
            return self.find_or_add(row);
        }
        let folded = self.find_or_add(Row { parent: None, state: FOLDED_ROW });
        self.find_or_add(Row { parent: Some(folded), state })
    }

    fn find_or_add(&mut self, row: Row) -> RowId {
        *self.ids.entry(row).or_insert_with(|| {
            self.all.push(row);
            RowId(self.all.len() as u32 - 1)
        })
    }
}

/// The running sums of one call path.
#[derive(Clone, Copy, Default)]
pub(super) struct RowSums {
    pub(super) calls: u64,
    pub(super) own: Ticks,
    pub(super) helper: Ticks,
}

#[derive(Default)]
pub(super) struct Tally {
    rows: Vec<RowSums>,
    /// In order and distinct, once `settle` has been called.
    amounts: Vec<((RowId, MetricId), u128)>,
    pub(super) untimed: Ticks,
    pub(super) overhead: Ticks,
    /// How many call paths were read to make it, over all threads.
    pub(super) paths_read: usize,
}

impl Tally {
    /// How many sums it holds.
    pub(super) fn len(&self) -> usize {
        self.rows.len() + self.amounts.len()
    }

    pub(super) fn row(&self, row: RowId) -> RowSums {
        self.rows.get(row.index()).copied().unwrap_or_default()
    }

    pub(super) fn amount(&self, row: RowId, metric: MetricId) -> u128 {
        let found = self.amounts.binary_search_by_key(&(row, metric), |&(key, _)| key);
        found.map_or(0, |at| self.amounts[at].1)
    }

    /// The running sums of all threads, live or ended.
    pub(super) fn of(threads: &ThreadList, rows: &mut Rows) -> Self {
        let mut tally = Self::default();
        for thread in threads.live() {
            let read = thread.inspect(|live, memos| tally.add_live(rows, memos.get(), live));
            if let (None, Some(figures)) = (read, thread.last_figures()) {
                tally.add_readout(rows, figures);
            }
        }
        threads.ended().for_each(|thread| tally.add_readout(rows, thread));
        tally.settle();
        tally
    }

    fn add_live(&mut self, rows: &mut Rows, places: &mut Places, mut thread: LiveThread<'_>) {
        let times = thread.times();
        places.update(&thread, rows);
        self.rows.resize(rows.all.len(), RowSums::default());
        self.paths_read += times.own.len();
        self.overhead += times.overhead;
        for ((path, place), own) in (0..).map(PathIndex).zip(&places.0).zip(times.own) {
            let path = thread.counts(path);
            let Some(row) = place.row else {
                self.untimed += own;
                continue;
            };
            let sums = &mut self.rows[row.index()];
            if place.is_adopted {
                sums.helper += own;
            } else {
                sums.calls = sums.calls.wrapping_add(path.calls);
                sums.own += own;
            }
            if let Some(amounts) = path.amounts {
                self.amounts.extend(amounts.iter().map(|(id, amount)| ((row, id), amount)));
            }
        }
    }

    /// Adds a thread whose figures have been read out, and are in ticks.
    fn add_readout(&mut self, rows: &mut Rows, thread: &Thread) {
        let places = rows.of(thread);
        self.rows.resize(rows.all.len(), RowSums::default());
        self.paths_read += places.len();
        let ticks = |time: u64| Ticks(time as i64);
        for (row, node) in places.into_iter().zip(thread.tree.nodes()) {
            let (sums, stats) = (&mut self.rows[row.index()], &node.value);
            sums.calls = sums.calls.wrapping_add(stats.calls);
            sums.own += ticks(stats.self_ns);
            sums.helper += ticks(stats.helper_ns);
            self.amounts.extend(stats.counters.iter().map(|(id, amount)| ((row, id), amount)));
        }
        self.overhead += ticks(thread.overhead_ns);
        self.untimed +=
            ticks(thread.time_ns()) - ticks(thread.tree.timed_ns()) - ticks(thread.overhead_ns);
    }

    /// For when all threads have been added.
    fn settle(&mut self) {
        self.amounts.arrange_by_key(|&(key, _)| key);
        self.amounts.dedup_by(|(key, more), (kept, sum)| {
            *sum = sum.saturating_add(if key == kept { *more } else { 0 });
            key == kept
        });
        self.amounts.shrink_to_fit();
    }
}

impl Rows {
    /// The row of each call path of a thread that has been read out.
    pub(super) fn of(&mut self, thread: &Thread) -> Vec<RowId> {
        let mut places: Vec<RowId> = Vec::with_capacity(thread.tree.nodes().len());
        for node in thread.tree.nodes() {
            places.push(self.child(node.parent.map(|parent| places[parent.index()]), node.state));
        }
        places
    }
}

/// Where the sums of a live thread's path go.
#[derive(Clone, Copy, Default)]
struct Place {
    /// `None` for time in no state.
    row: Option<RowId>,
    /// Whether the thread works there for another thread's call.
    is_adopted: bool,
}

/// By path.
#[derive(Default)]
struct Places(Vec<Place>);

impl Places {
    /// Gives the paths that are new their rows.
    fn update(&mut self, thread: &LiveThread<'_>, rows: &mut Rows) {
        if self.0.is_empty() {
            self.0.push(Place::default());
        }
        for path in (self.0.len()..thread.paths()).map(|path| thread.counts(PathIndex(path as u32)))
        {
            let (parent, step) = (self.0[path.parent.index()].row, path.step);
            let row = match step {
                Step::Adopted => parent,
                Step::Folded => Some(rows.child(parent, FOLDED_ROW)),
                Step::State(state) => Some(rows.child(parent, state)),
            };
            self.0.push(Place { row, is_adopted: step == Step::Adopted });
        }
    }
}
