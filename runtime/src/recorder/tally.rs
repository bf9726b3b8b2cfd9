//! The running sums of all threads at one moment, which the time series is made of.

use timed_state_profile::{MetricId, StateId, Thread};

use super::figures::{Figures, Times};
use super::mix::Map;
use super::paths::{FOLDED_ROW, Paths, Step};
use crate::clock::Ticks;

/// The most call paths that the series tells apart. Past it, each state has one row below "(more call paths)".
const MAX_ROWS: usize = 1024;

/// A call path's number in [`Rows`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct RowId(u32);

impl RowId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A state, entered from the path `parent`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Row {
    pub(crate) parent: Option<RowId>,
    pub(crate) state: StateId,
}

/// The call paths of all threads. They are only ever added, and a parent stands before its children.
#[derive(Clone, Default)]
pub(crate) struct Rows {
    all: Vec<Row>,
    ids: Map<Row, RowId>,
}

impl Rows {
    pub(crate) fn iter(&self) -> impl Iterator<Item = (RowId, Row)> {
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
pub(crate) struct RowSums {
    pub(crate) calls: u64,
    pub(crate) own: Ticks,
    pub(crate) helper: Ticks,
}

#[derive(Default)]
pub(crate) struct Tally {
    rows: Vec<RowSums>,
    /// In order and distinct, once `settle` has been called.
    amounts: Vec<((RowId, MetricId), u128)>,
    pub(crate) untimed: Ticks,
    pub(crate) overhead: Ticks,
    /// How many call paths were read to make it, over all threads.
    pub(crate) paths_read: usize,
}

impl Tally {
    /// How many sums it holds.
    pub(crate) fn len(&self) -> usize {
        self.rows.len() + self.amounts.len()
    }

    pub(crate) fn row(&self, row: RowId) -> RowSums {
        self.rows.get(row.index()).copied().unwrap_or_default()
    }

    pub(crate) fn amount(&self, row: RowId, metric: MetricId) -> u128 {
        let found = self.amounts.binary_search_by_key(&(row, metric), |&(key, _)| key);
        found.map_or(0, |at| self.amounts[at].1)
    }

    /// Adds a live thread whose paths have the `places` that [`Places::update`] gave them, and these `times`.
    pub(super) fn add_live(
        &mut self,
        rows: &Rows,
        places: &Places,
        figures: &Figures,
        times: &[Times],
    ) {
        self.rows.resize(rows.all.len(), RowSums::default());
        self.paths_read += times.len();
        for ((place, path), times) in places.0.iter().zip(&figures.paths).zip(times) {
            let Some(row) = place.row else {
                self.untimed += times.own;
                continue;
            };
            let sums = &mut self.rows[row.index()];
            if place.is_adopted {
                sums.helper += times.own;
            } else {
                sums.calls = sums.calls.wrapping_add(path.calls);
                sums.own += times.own;
            }
            if let Some(extra) = &path.extra {
                self.amounts.extend(extra.counters.iter().map(|(id, amount)| ((row, id), amount)));
            }
        }
    }

    /// Adds a thread whose figures have been read out, and are in ticks.
    pub(crate) fn add_readout(&mut self, rows: &mut Rows, thread: &Thread) {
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
    pub(super) fn settle(&mut self) {
        self.amounts.sort_unstable_by_key(|&(key, _)| key);
        self.amounts.dedup_by(|(key, more), (kept, sum)| {
            *sum = sum.saturating_add(if key == kept { *more } else { 0 });
            key == kept
        });
        self.amounts.shrink_to_fit();
    }
}

impl Rows {
    /// The row of each call path of a thread that has been read out.
    pub(crate) fn of(&mut self, thread: &Thread) -> Vec<RowId> {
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
pub(super) struct Places(Vec<Place>);

impl Places {
    /// Gives the paths that are new their rows.
    pub(super) fn update(&mut self, paths: &Paths, rows: &mut Rows) {
        if self.0.is_empty() {
            self.0.push(Place::default());
        }
        for path in paths.iter().skip(self.0.len() - 1) {
            let (parent, step) = (self.0[paths.parent(path).index()].row, paths.step(path));
            let row = match step {
                Step::Adopted => parent,
                Step::Folded => Some(rows.child(parent, FOLDED_ROW)),
                Step::State(state) => Some(rows.child(parent, state)),
            };
            self.0.push(Place { row, is_adopted: step == Step::Adopted });
        }
    }
}
