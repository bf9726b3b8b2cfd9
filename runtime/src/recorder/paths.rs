//! One thread's call tree.

use std::sync::Arc;

use timed_state_profile::{Counters, StateId, Stats, Tree};

use super::durations::Durations;
use super::edges::{Edges, Target};
use super::samples::Samples;

/// The most call paths on one thread. Past it, each state has one row below "(more call paths)".
pub(super) const MAX_PATHS: usize = 65_536;
/// Leaves room for the two levels of the folded rows.
const MAX_DEPTH: usize = Tree::<Stats>::MAX_DEPTH - 2;

/// The path of a thread that is in no state.
pub(super) const ROOT: u32 = 0;
/// The origin of edges that lead to each state's latest path, from which `twin` leads to the others.
const ANYWHERE: u32 = u32::MAX - 1;

/// Marks the parent of the folded rows.
pub(super) const FOLDED: StateId = StateId(u32::MAX - 1);
/// Marks a path below which the thread works for a call that another thread made.
pub(super) const ADOPTED: StateId = StateId(u32::MAX - 2);

/// The fields that each call touches come first, and share a cache line.
#[derive(Default)]
#[repr(C, align(64))]
pub(super) struct Path {
    pub(super) calls: u64,
    /// Ticks measured in outermost calls.
    pub(super) total: i64,
    pub(super) durations: Durations,
    /// Outermost calls that were not timed.
    pub(super) untimed: u64,
    /// Self time is `total + adjustment`, less the children's totals. Only calls that do not come
    /// from the parent path need to adjust it.
    pub(super) adjustment: i64,
    pub(super) parent: u32,
    pub(super) state: StateId,
    /// The height of the stack with this path's outermost open call on top, or 0.
    pub(super) open_at: u32,
    /// An earlier path of the same state, or `ROOT`.
    twin: u32,
    pub(super) extra: Option<Box<Extra>>,
}

/// What few paths need.
#[derive(Default)]
pub(super) struct Extra {
    pub(super) counters: Counters,
    pub(super) message_sizes: Durations,
    pub(super) elapsed: Durations,
    pub(super) elapsed_sum: u64,
    pub(super) samples: Samples,
    /// Calls not timed that need no estimate: recursive ones, and long ones seen from outside.
    pub(super) untimed_inner: u64,
    /// Whether any of those was recursive.
    pub(super) recursed: bool,
    /// The states that lead here, once a `CallPath` has asked.
    pub(super) states: Option<Arc<[StateId]>>,
}

impl Path {
    #[inline]
    pub(super) fn extra(&mut self) -> &mut Extra {
        self.extra.get_or_insert_default()
    }
}

pub(super) struct Paths {
    /// Parents stand before their children.
    pub(super) all: Vec<Path>,
    pub(super) edges: Edges,
    /// The parent of the folded rows, or `ROOT` while there is none.
    folded: u32,
}

impl Default for Paths {
    fn default() -> Self {
        Self { all: vec![Path::default()], edges: Edges::default(), folded: ROOT }
    }
}

impl Paths {
    /// Where entering `state` from `from` leads. `detour` is the height of the stack above which
    /// open paths may not be ancestors of `from`, if there can be such paths.
    #[inline]
    pub(super) fn step(&mut self, from: u32, state: StateId, detour: Option<u32>) -> Target {
        if let Some(path) = detour.and_then(|floor| self.open_above(state, floor)) {
            return Target { path, is_child: false };
        }
        self.edges.get(from, state).unwrap_or_else(|| self.explore(from, state))
    }

    /// After `a > b > c > a`, the current path is `a`, and yet a further `c` is a recursive call.
    fn open_above(&self, state: StateId, floor: u32) -> Option<u32> {
        let latest = self.edges.get(ANYWHERE, state)?.path;
        self.chain(latest, |path| path.twin).find(|&path| self.all[path as usize].open_at > floor)
    }

    /// `first`, and what `next` leads to from there, short of `ROOT`.
    pub(super) fn chain(&self, first: u32, next: fn(&Path) -> u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(first), move |&path| Some(next(&self.all[path as usize])))
            .take_while(|&path| path != ROOT)
    }

    #[cold]
    fn explore(&mut self, from: u32, state: StateId) -> Target {
        let ancestors = || self.chain(from, |path| path.parent);
        let recursion =
            ancestors().find(|&path| self.all[path as usize].state == state && state != ADOPTED);
        let to = match recursion {
            Some(path) => Target { path, is_child: false },
            None if self.all.len() <= MAX_PATHS
                && ancestors().count() < MAX_DEPTH
                && !self.is_folded(from) =>
            {
                return Target { path: self.add(from, state), is_child: true };
            }
            None => Target { path: self.folded_row(state), is_child: false },
        };
        if self.edges.len() < 4 * MAX_PATHS {
            self.edges.set(from, state, to);
        }
        to
    }

    fn add(&mut self, parent: u32, state: StateId) -> u32 {
        let path = self.all.len() as u32;
        let twin = self.edges.get(ANYWHERE, state).map_or(ROOT, |latest| latest.path);
        self.all.push(Path { parent, state, twin, ..Path::default() });
        self.edges.set(parent, state, Target { path, is_child: true });
        self.edges.set(ANYWHERE, state, Target { path, is_child: false });
        path
    }

    fn folded_row(&mut self, state: StateId) -> u32 {
        if self.folded == ROOT {
            self.folded = self.add(ROOT, FOLDED);
        }
        self.edges
            .get(self.folded, state)
            .map_or_else(|| self.add(self.folded, state), |row| row.path)
    }

    pub(super) fn is_folded(&self, path: u32) -> bool {
        self.folded != ROOT && self.all[path as usize].parent == self.folded
    }
}
