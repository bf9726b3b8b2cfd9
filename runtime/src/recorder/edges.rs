//! From a path and a state to the path that entering the state leads to. Each call looks here once,
//! so this is a bare open-addressed table, kept a quarter full so that first probes hit.

use timed_state_profile::StateId;

/// No real key has all bits set.
const VACANT: u64 = u64::MAX;

#[derive(Clone, Copy)]
struct Edge {
    key: u64,
    to: Target,
}

/// Where an edge leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Target {
    pub(super) path: u32,
    /// Whether `path` is a child of the edge's origin. Recursion leads back up instead.
    pub(super) is_child: bool,
}

pub(super) struct Edges {
    table: Vec<Edge>,
    shift: u32,
    len: usize,
}

/// What a look-up needs, by value, so that a loop keeps it in registers.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    table: &'a [Edge],
    shift: u32,
}

impl View<'_> {
    /// The slot that holds `key`, or else the vacant one where it belongs.
    #[inline(always)]
    fn slot(self, key: u64) -> usize {
        let mut at = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift) as usize;
        while self.table[at].key != key && self.table[at].key != VACANT {
            at = (at + 1) & (self.table.len() - 1);
        }
        at
    }

    #[inline(always)]
    pub(super) fn get(self, from: u32, state: StateId) -> Option<Target> {
        let key = Edges::key(from, state);
        let edge = self.table[self.slot(key)];
        (edge.key == key).then_some(edge.to)
    }
}

impl Default for Edges {
    fn default() -> Self {
        Self::with_slots(16)
    }
}

impl Edges {
    fn with_slots(slots: usize) -> Self {
        let vacant = Edge { key: VACANT, to: Target { path: 0, is_child: false } };
        Self { table: vec![vacant; slots], shift: 64 - slots.ilog2(), len: 0 }
    }

    #[inline(always)]
    fn key(from: u32, state: StateId) -> u64 {
        (u64::from(from) << 32) | u64::from(state.0)
    }

    #[inline(always)]
    pub(super) fn view(&self) -> View<'_> {
        View { table: &self.table, shift: self.shift }
    }

    #[inline(always)]
    pub(super) fn get(&self, from: u32, state: StateId) -> Option<Target> {
        self.view().get(from, state)
    }

    pub(super) fn set(&mut self, from: u32, state: StateId, to: Target) {
        if self.len * 4 >= self.table.len() {
            let old = std::mem::replace(self, Self::with_slots(self.table.len() * 2));
            old.table.into_iter().filter(|edge| edge.key != VACANT).for_each(|edge| self.put(edge));
        }
        self.put(Edge { key: Self::key(from, state), to });
    }

    fn put(&mut self, edge: Edge) {
        let at = self.view().slot(edge.key);
        self.len += usize::from(self.table[at].key == VACANT);
        self.table[at] = edge;
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }
}
