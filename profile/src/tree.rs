use std::collections::HashMap;
use std::ops::{Index, IndexMut};

use crate::{Amounts, StateId};

/// A call path's position in a [`Tree`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PathId(pub u32);

impl PathId {
    /// The id as an index into [`Tree::nodes`].
    #[must_use]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// One call path: a state, entered from the path `parent`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node<T> {
    /// `None` for a root.
    pub parent: Option<PathId>,
    /// The innermost state of the path.
    pub state: StateId,
    /// What is known about the path.
    pub value: T,
}

/// Call paths in a flat list in which a parent stands before its children.
#[derive(Clone, Debug)]
pub struct Tree<T> {
    nodes: Vec<Node<T>>,
    /// Covers `nodes[..indexed]`. Most trees are only ever read, so it is filled on first use.
    index: HashMap<(Option<PathId>, StateId), PathId>,
    indexed: usize,
}

impl<T> Tree<T> {
    /// No tree is deeper than this, so code that walks one may recurse.
    pub const MAX_DEPTH: usize = 256;

    /// The paths, parents first.
    #[must_use]
    pub fn nodes(&self) -> &[Node<T>] {
        &self.nodes
    }

    /// Each path's value, to change.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.nodes.iter_mut().map(|node| &mut node.value)
    }

    /// Each path's value and its innermost state, to change. Paths must stay distinct.
    pub fn states_and_values_mut(&mut self) -> impl Iterator<Item = (&mut StateId, &mut T)> {
        (self.index, self.indexed) = Default::default();
        self.nodes.iter_mut().map(|node| (&mut node.state, &mut node.value))
    }

    /// Appends a path that is not here yet, below one that is.
    pub fn push(&mut self, node: Node<T>) -> PathId {
        self.nodes.push(node);
        PathId(self.nodes.len() as u32 - 1)
    }

    /// The path for `state` below `parent`, added if it is new.
    pub fn child(&mut self, parent: Option<PathId>, state: StateId) -> PathId
    where
        T: Default,
    {
        for (at, node) in self.nodes.iter().enumerate().skip(self.indexed) {
            self.index.insert((node.parent, node.state), PathId(at as u32));
        }
        self.indexed = self.nodes.len();
        match self.index.get(&(parent, state)) {
            Some(&path) => path,
            None => self.push(Node { parent, state, value: T::default() }),
        }
    }

    /// Finds or adds each path of `other`, and returns where they are here.
    pub fn graft<U>(&mut self, other: &Tree<U>, state: impl Fn(StateId) -> StateId) -> Vec<PathId>
    where
        T: Default,
    {
        let mut places: Vec<PathId> = Vec::with_capacity(other.nodes.len());
        for (at, node) in other.nodes.iter().enumerate() {
            let parent = node.parent.map(|parent| places[parent.index()]);
            let state = state(node.state);
            places.push(match self.nodes.get(at) {
                // Ranks and threads that run the same code grow the same tree.
                Some(own) if own.parent == parent && own.state == state => PathId(at as u32),
                _ => self.child(parent, state),
            });
        }
        places
    }

    /// For each path, the sum of `own` over it and all paths below.
    #[must_use]
    pub fn inclusive(&self, own: impl Fn(&Node<T>) -> u64) -> Vec<u64> {
        self.inclusive_of(self.nodes.iter().map(own).collect())
    }

    /// The same, given each path's own figure.
    #[must_use]
    pub fn inclusive_of(&self, mut sums: Vec<u64>) -> Vec<u64> {
        for (at, node) in self.nodes.iter().enumerate().rev() {
            if let Some(parent) = node.parent {
                sums[parent.index()] = sums[parent.index()].saturating_add(sums[at]);
            }
        }
        sums
    }

    /// For each path, the sum of `own` amounts over it and all paths below.
    #[must_use]
    pub fn inclusive_amounts(&self, own: impl Fn(&T) -> &Amounts) -> Vec<Amounts> {
        let mut sums: Vec<Amounts> =
            self.nodes.iter().map(|node| own(&node.value).clone()).collect();
        for (at, node) in self.nodes.iter().enumerate().rev() {
            if let Some(parent) = node.parent {
                let (above, below) = sums.split_at_mut(at);
                above[parent.index()].extend(below[0].iter());
            }
        }
        sums
    }

    /// `path`, and then those above it.
    pub fn upward(&self, path: PathId) -> impl Iterator<Item = PathId> {
        std::iter::successors(Some(path), |path| self.nodes[path.index()].parent)
    }

    /// The states of a path, outermost first.
    #[must_use]
    pub fn states_to(&self, path: PathId) -> Vec<StateId> {
        let mut states: Vec<_> =
            self.upward(path).map(|path| self.nodes[path.index()].state).collect();
        states.reverse();
        states
    }

    /// Drops each path for which `keep` holds neither there nor anywhere below.
    pub fn prune(&mut self, keep: impl Fn(&T) -> bool) {
        let wanted = self.inclusive(|node| u64::from(keep(&node.value)));
        let mut places = Vec::with_capacity(wanted.len());
        for (mut node, wanted) in std::mem::take(self).nodes.into_iter().zip(wanted) {
            node.parent = node.parent.and_then(|parent| places[parent.index()]);
            places.push((wanted > 0).then(|| self.push(node)));
        }
    }
}

impl Tree<crate::Stats> {
    /// Adds the paths of `other`, which has the same state ids.
    pub fn merge(&mut self, other: &Self) {
        for (place, node) in self.graft(other, |state| state).into_iter().zip(&other.nodes) {
            self[place].merge(&node.value);
        }
    }

    /// The thread time that lies in some state.
    #[must_use]
    pub fn timed_ns(&self) -> u64 {
        self.nodes.iter().fold(0, |sum, node| sum.saturating_add(node.value.own_ns()))
    }
}

impl<T> Default for Tree<T> {
    fn default() -> Self {
        Self { nodes: Vec::new(), index: HashMap::new(), indexed: 0 }
    }
}

impl<T: PartialEq> PartialEq for Tree<T> {
    fn eq(&self, other: &Self) -> bool {
        self.nodes == other.nodes
    }
}

impl<T> Index<PathId> for Tree<T> {
    type Output = T;

    fn index(&self, path: PathId) -> &T {
        &self.nodes[path.index()].value
    }
}

impl<T> IndexMut<PathId> for Tree<T> {
    fn index_mut(&mut self, path: PathId) -> &mut T {
        &mut self.nodes[path.index()].value
    }
}
