//! The shape of one thread's call tree. Paths are only ever added, and a parent stands before its
//! children.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use timed_state_os::memory;
use timed_state_profile::{StateId, Stats, Tree};

use crate::mix::Map;
use crate::times::PathIndex;

/// The most call paths on one thread. Past it, each state has one row below "(more call paths)".
pub(super) const MAX_PATHS: usize = 65_536;
/// Leaves room for the two levels of the folded rows.
const MAX_DEPTH: usize = Tree::<Stats>::MAX_DEPTH - 2;

const BATCH: usize = 512;
/// About what a path takes in a profile, its summary and its report together.
const BYTES_TO_REPORT: usize = 8192;

/// The sum of `Paths::batches` over all threads.
static BATCHES: AtomicUsize = AtomicUsize::new(0);

/// Stands for the state "(more call paths)", which only the registry can define.
pub const FOLDED_ROW: StateId = StateId(u32::MAX);

/// What a path adds to its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    State(StateId),
    /// Below this, the thread works for a call of the parent path that another thread made.
    Adopted,
    /// The parent of the rows for calls past the limits.
    Folded,
}

struct Path {
    parent: PathIndex,
    step: Step,
    /// Leads to the first path of its cycle, if it is in one.
    cycle: Option<PathIndex>,
}

pub(super) struct Paths {
    all: Vec<Path>,
    children: Map<(PathIndex, Step), PathIndex>,
    /// For how many batches after the first there has been memory.
    batches: usize,
}

impl Drop for Paths {
    fn drop(&mut self) {
        BATCHES.fetch_sub(self.batches, Relaxed);
    }
}

/// About how much memory it takes to make a profile and its report.
pub fn size_of_report() -> usize {
    (BATCHES.load(Relaxed) + 1) * BATCH * BYTES_TO_REPORT
}

impl Default for Paths {
    fn default() -> Self {
        // Nothing looks at the root's step.
        let root = Path { parent: PathIndex::ROOT, step: Step::Adopted, cycle: None };
        Self { all: vec![root], children: Map::default(), batches: 0 }
    }
}

impl Paths {
    /// The number of paths, with the root.
    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    /// All but the root, parents first.
    pub(super) fn iter(&self) -> impl DoubleEndedIterator<Item = PathIndex> + use<> {
        (1..self.all.len() as u32).map(PathIndex)
    }

    pub(super) fn parent(&self, path: PathIndex) -> PathIndex {
        self.all[path.index()].parent
    }

    pub(super) fn step(&self, path: PathIndex) -> Step {
        self.all[path.index()].step
    }

    pub(super) fn state(&self, path: PathIndex) -> Option<StateId> {
        match self.step(path) {
            Step::State(state) => Some(state),
            Step::Adopted | Step::Folded => None,
        }
    }

    /// `path` and those above it, short of the root.
    pub(super) fn upward(&self, path: PathIndex) -> impl Iterator<Item = PathIndex> {
        std::iter::successors(Some(path), |&path| Some(self.parent(path)))
            .take_while(|&path| path != PathIndex::ROOT)
    }

    /// The states that lead to `path`, outermost first.
    pub(super) fn states_to(&self, path: PathIndex) -> Vec<StateId> {
        let mut states: Vec<_> = self.upward(path).filter_map(|path| self.state(path)).collect();
        states.reverse();
        states
    }

    /// The same as a profile lists them, which is with `FOLDED_ROW` for a path past the limits.
    pub(super) fn rows_to(&self, path: PathIndex) -> Vec<StateId> {
        let folded = self.is_folded(path).then_some(FOLDED_ROW);
        folded.into_iter().chain(self.states_to(path)).collect()
    }

    pub(super) fn is_folded(&self, path: PathIndex) -> bool {
        self.step(self.parent(path)) == Step::Folded
    }

    pub(super) fn find(&self, parent: PathIndex, step: Step) -> Option<PathIndex> {
        self.children.get(&(parent, step)).copied()
    }

    /// The path for `step` below `parent`, added if it is new. Past the limits, it is a folded row.
    pub(super) fn child(&mut self, parent: PathIndex, step: Step) -> PathIndex {
        if let Some(known) = self.find(parent, step) {
            return known;
        }
        // Past each further batch of paths, there must be room for that and for a report of all.
        let batches = self.all.len() / BATCH;
        if batches > self.batches && memory::has_room(self.all.len() * BYTES_TO_REPORT) {
            self.batches += 1;
            BATCHES.fetch_add(1, Relaxed);
        }
        let fits = self.all.len() <= MAX_PATHS
            && batches <= self.batches
            && self.upward(parent).count() < MAX_DEPTH
            && !self.is_folded(parent);
        let parent = if fits { parent } else { self.find_or_add(PathIndex::ROOT, Step::Folded) };
        self.find_or_add(parent, step)
    }

    fn find_or_add(&mut self, parent: PathIndex, step: Step) -> PathIndex {
        *self.children.entry((parent, step)).or_insert_with(|| {
            self.all.push(Path { parent, step, cycle: None });
            PathIndex(self.all.len() as u32 - 1)
        })
    }

    /// Paths that call each other in an indirect recursion form a *cycle*. This is its first path.
    pub(super) fn cycle(&self, path: PathIndex) -> Option<PathIndex> {
        let mut path = self.all[path.index()].cycle?;
        while let Some(earlier) = self.all[path.index()].cycle.filter(|&earlier| earlier != path) {
            path = earlier;
        }
        Some(path)
    }

    /// Puts `members`, and all that shares a cycle with one of them, in one cycle. True if any of
    /// them was in none.
    pub(super) fn join_in_cycle(&mut self, members: &[PathIndex]) -> bool {
        let is_new = members.iter().any(|&path| self.cycle(path).is_none());
        let firsts: Vec<_> = members.iter().map(|&path| self.cycle(path).unwrap_or(path)).collect();
        let first = firsts.iter().copied().min();
        firsts.iter().chain(members).for_each(|path| self.all[path.index()].cycle = first);
        is_new
    }
}
