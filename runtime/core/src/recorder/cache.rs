//! Making nodes, and so deciding where each call goes.
//!
//! By the rule of [`recursion`], a call of a state that is already open goes to the path where that
//! state is open. Any other call goes to a child of its caller's path. Where a call goes thus
//! depends on the *set* of open paths. Two calls share a node if they agree in that set, in their
//! paths and in their level of recursion, however they got there:
//!
//! ```text
//! calls            a  >  b  >  a  >  c  >  b
//! path             a     a.b   a     a.c   a.b
//! outermost        yes   yes   no    yes   no
//! level            0     0     1     1     2
//! ```
//!
//! A recursive-descent parser has millions of such sets, but most of its calls are to small functions
//! for which the set does not matter. It matters only for a *sensitive* state: one that has been open
//! during a call that left the tree's plain order, or during a call of another sensitive state. Any
//! other state cannot be open unless it is on the caller's own path, so its calls have one *plain* node
//! for each path. Plain nodes lead only to plain nodes.
//!
//! The nodes are only a cache of those answers. When there are too many, or a state turns out to be
//! sensitive, all that are not open are dropped, and made again as they are needed.

use std::cell::Cell;

use timed_state_os::memory;
use timed_state_profile::trace::ShortState;
use timed_state_profile::{StateId, recursion};

use super::claims;
use super::costs::CostModel;
use super::log::{EdgeId, Record};
use super::node::Top;
use super::node::{Lease, Node, OwnedNode, Timing};
use super::paths::{Paths, Step};
use super::stack::OpenCall;
use crate::clock::{self, Ticks};
use crate::key::Token;
use crate::key::{Extent, Key};
use crate::mix::{Map, Set, hash};
use crate::times::Edge;
use crate::times::PathIndex;

/// The most guards and spans open on one thread. It bounds the memory of forgetting them in a loop,
/// and the work for one that ends out of order.
pub(super) const MAX_GUARDS: u16 = 1024;
/// The cache may grow to this many links between nodes, or more on a thread with many paths or open calls.
pub(super) const MIN_LINKS: usize = if cfg!(test) { 1 << 10 } else { 1 << 16 };
/// Its limit once memory is short, which it checks this often.
const FEW_LINKS: usize = 512;

/// All that decides where the calls go that a call makes.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Context {
    edge: Edge,
    /// A hash of the set of open paths, and of those among them that recursion can return to. An
    /// adopted path hides what was open before it.
    open: u64,
    visible: u64,
    /// How many of the open calls did not come from their parent path. No node can lead back to
    /// itself without raising this, so none is ever open twice.
    level: u32,
    guards: u16,
    /// Whether it stands for all sets of open paths. Only `edge` is then set.
    is_plain: bool,
}

impl Context {
    /// The context of a call that this one makes along `edge`. `shows` is true if the callee's path
    /// was not visible before.
    fn then(self, edge: Edge, shows: bool, key: Key) -> Self {
        Self {
            edge,
            open: self.open ^ if edge.outermost { hash(edge.path) } else { 0 },
            visible: self.visible ^ if shows { hash(edge.path) } else { 0 },
            guards: self.guards + u16::from(key.extent().is_guard()),
            ..self
        }
    }
}

/// A node, with what only the ledger needs of it.
pub(super) struct Entry {
    pub(super) node: OwnedNode,
    context: Context,
    /// Whether its calls add to the set of open or of visible paths.
    opens: bool,
    /// The nearest entry below this one on the stack that has `opens` set. Plain nodes do not use
    /// it.
    opener_below: Option<u32>,
    /// How much of the node's sums the figures have absorbed.
    pub(super) absorbed: Sums,
}

#[derive(Default)]
pub(super) struct Sums {
    pub(super) calls: u64,
    pub(super) time: Ticks,
    pub(super) amounts: Vec<u64>,
}

impl Entry {
    pub(super) fn edge(&self) -> Edge {
        self.context.edge
    }
}

/// What a call leads to.
#[derive(Clone, Copy)]
pub(super) enum Target {
    /// The state that its key names.
    State,
    /// A path whose last step is `Step::Adopted`.
    Adopted(PathIndex),
    /// The state that its key names, as if such a path had been adopted first.
    Below(PathIndex),
}

/// Where a call goes, before it has a node.
#[derive(Clone, Copy)]
pub(super) struct Placement {
    context: Context,
    opens: bool,
    opener_below: Option<u32>,
}

impl Placement {
    pub(super) fn edge(&self) -> Edge {
        self.context.edge
    }

    pub(super) fn has_too_many_guards(&self) -> bool {
        self.context.guards > MAX_GUARDS
    }
}

pub(super) struct Cache {
    /// The root comes first.
    entries: Vec<Entry>,
    /// By a hash of their context, key and timing.
    known: Map<u64, u32>,
    sensitive: Set<StateId>,
    links: usize,
    /// How many nodes the latest eviction had to keep.
    kept: usize,
    /// The number of links at which the cache is full, and the number of paths when it last was.
    limit: usize,
    paths_before: usize,
    tokens: Cell<usize>,
    lease: Lease,
}

impl Default for Cache {
    #[allow(unsafe_code)]
    fn default() -> Self {
        let root = Entry {
            node: OwnedNode::new(Key::OFF, Timing::Exact, PathIndex::ROOT, None),
            context: Context::default(),
            opens: false,
            opener_below: None,
            absorbed: Sums::default(),
        };
        let (known, sensitive) = Default::default();
        Self {
            entries: vec![root],
            known,
            sensitive,
            links: 0,
            kept: 0,
            limit: MIN_LINKS / 8,
            paths_before: 0,
            tokens: Cell::new(0),
            // SAFETY: it is the cache's.
            lease: unsafe { Lease::new() },
        }
    }
}

impl Cache {
    pub(super) fn root(&self) -> &Node {
        &self.entries[0].node
    }

    /// Lends nodes to a thread that holds the ledger's lock.
    pub(super) fn lease(&self) -> &Lease {
        &self.lease
    }

    /// The entry of a call that a view shows.
    pub(super) fn entry_of(&self, call: &OpenCall) -> &Entry {
        &self.entries[call.index as usize]
    }

    #[cfg(test)]
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn entry(&self, node: &Node) -> &Entry {
        &self.entries[node.index.get() as usize]
    }

    pub(super) fn entry_mut(&mut self, node: &Node) -> &mut Entry {
        &mut self.entries[node.index.get() as usize]
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.entries.iter().map(|entry| &*entry.node)
    }

    pub(super) fn entries_mut(&mut self) -> &mut [Entry] {
        &mut self.entries
    }

    /// The entries that opened the paths which are open in the open call of `node`, the latest first.
    fn openers(&self, node: &Node) -> impl Iterator<Item = &Entry> {
        let below = |entry: &Entry| match entry.context.is_plain {
            true => Some(self.entry(entry.node.caller()?)),
            false => Some(&self.entries[entry.opener_below? as usize]),
        };
        std::iter::successors(Some(self.entry(node)), move |entry| below(entry))
            .filter(|entry| entry.opens)
    }

    fn is_sensitive(&self, state: StateId) -> bool {
        self.sensitive.contains(&state)
    }

    /// The path to which a call of `key`'s state is recursive, if it is.
    fn visible(&self, paths: &Paths, caller: &Node, key: Key) -> Option<PathIndex> {
        let opened = || self.openers(caller).map(|entry| entry.node.path);
        let is_own = |path: &PathIndex| paths.step(*path) != Step::Adopted;
        // An adopted path hides what was open before it, and shows the states that lead to it.
        // So does the outermost call of a pool's worker.
        let adopted = opened().find(|path| !is_own(path)).or_else(|| opened().last());
        let adopted = adopted.into_iter().flat_map(|path| paths.upward(path));
        recursion::target(key.state(), opened().take_while(is_own).chain(adopted), |path| {
            paths.state(path)
        })
    }

    /// Decides where a call from `caller`, the innermost open call, goes. Adds its path if that is new.
    ///
    /// Returns `None` if the call makes a state sensitive. The caller must then `evict`, and ask
    /// again.
    pub(super) fn place(
        &mut self,
        paths: &mut Paths,
        caller: &Node,
        key: Key,
        target: Target,
    ) -> Option<Placement> {
        let (path, shows) = match target {
            Target::Adopted(path) => (path, true),
            Target::Below(adopted) => {
                let known =
                    recursion::target(key.state(), paths.upward(adopted), |it| paths.state(it));
                (known.unwrap_or_else(|| paths.child(adopted, Step::State(key.state()))), true)
            }
            Target::State => match self.visible(paths, caller, key) {
                Some(path) => (path, false),
                None => (paths.child(caller.path, Step::State(key.state())), true),
            },
        };
        let is_in_order = paths.parent(path) == caller.path;
        let is_plain = is_in_order && shows && matches!(target, Target::State);
        if is_plain && !self.is_sensitive(key.state()) && !paths.is_folded(path) {
            let edge = Edge { caller: caller.path, path, outermost: true };
            let context = Context { edge, is_plain, ..Context::default() };
            return Some(Placement { context, opens: true, opener_below: None });
        }
        if self.make_sensitive(paths, caller, path, target) {
            return None;
        }
        let below = self.entry(caller);
        let outermost = self.openers(caller).all(|entry| entry.node.path != path);
        let mut context = below.context;
        context.visible = if matches!(target, Target::Adopted(_)) { 0 } else { context.visible };
        context.level += u32::from(!is_in_order);
        let context = context.then(Edge { caller: caller.path, path, outermost }, shows, key);
        let opener_below = if below.opens { Some(caller.index.get()) } else { below.opener_below };
        Some(Placement { context, opens: outermost || shows, opener_below })
    }

    /// Marks the states that are open at a call from `caller` to `path`, and those that the path makes
    /// visible. True if any of them is new.
    fn make_sensitive(
        &mut self,
        paths: &Paths,
        caller: &Node,
        path: PathIndex,
        target: Target,
    ) -> bool {
        let plain = self.openers(caller).take_while(|entry| entry.context.is_plain);
        let visible = paths.upward(path).take(
            if matches!(target, Target::State) && paths.state(path).is_some() {
                1
            } else {
                usize::MAX
            },
        );
        let states =
            plain.map(|entry| entry.node.path).chain(visible).filter_map(|path| paths.state(path));
        let new: Vec<_> = states.filter(|&state| !self.is_sensitive(state)).collect();
        self.sensitive.extend(&new);
        !new.is_empty()
    }

    /// If a call from `caller` that has this placement is indirectly recursive, the paths of its cycle.
    pub(super) fn cycle_closed_by(&self, caller: &Node, placement: &Placement) -> Vec<PathIndex> {
        let path = placement.edge().path;
        if placement.opens || path == caller.path {
            return Vec::new();
        }
        let above = self.openers(caller).map(|entry| entry.node.path);
        above.take_while(|&open| open != path).chain([path, caller.path]).collect()
    }

    /// The placement that `node` was made for.
    pub(super) fn placement_of(&self, node: &Node) -> Placement {
        let &Entry { context, opens, opener_below, .. } = self.entry(node);
        Placement { context, opens, opener_below }
    }

    /// The node for calls of this kind, made if it is new. The caller is about to store a pointer
    /// to the node, so this counts one more link.
    pub(super) fn node(
        &mut self,
        Placement { context, opens, opener_below }: Placement,
        key: Key,
        timing: Timing,
        edge: Option<EdgeId>,
        cost_model: &CostModel,
    ) -> &Node {
        self.links += 1;
        let next = self.entries.len() as u32;
        let index = *self.known.entry(hash((context, key.0, timing))).or_insert(next);
        if index == next {
            let node = OwnedNode::new(key, timing, context.edge.path, edge);
            node.index.set(index);
            node.is_observed.set(is_observed(&node));
            node.short_state.set(ShortState::of(key.state()).unwrap_or(ShortState::FIRST));
            // A future tells its length itself, when it is done, and an adopted path has no calls.
            if !matches!(key.extent(), Extent::Poll | Extent::Adoption) {
                node.head.set(Record::Call { path: node.path, length: Ticks::ZERO }.split().0);
            }
            cost_model.set_costs(&node);
            self.renew_token(&node);
            let absorbed = Sums::default();
            self.entries.push(Entry { node, context, opens, opener_below, absorbed });
        }
        &self.entries[index as usize].node
    }

    /// Makes the token that the node's latest call was given match no node.
    pub(super) fn renew_token(&self, node: &Node) {
        self.tokens.set(self.tokens.get().wrapping_add(1));
        node.set_serial(Token::serial(self.tokens.get()), is_plain(node));
    }

    /// For a node that is not open.
    pub(super) fn set_watched(&self, node: &Node, is_watched: bool) {
        node.is_watched.set(is_watched);
        node.is_observed.set(is_observed(node));
        node.set_serial(node.serial(), is_plain(node));
    }

    /// Whether to evict now. If most of the nodes were for paths that were known before, the program keeps
    /// coming back to more of them than fit, and the cache grows instead.
    pub(super) fn is_full(&mut self, paths: &Paths) -> bool {
        if (self.links + 1).is_multiple_of(FEW_LINKS)
            && !memory::has_room(self.links * size_of::<Node>())
        {
            self.limit = FEW_LINKS;
        }
        if self.links < self.limit.max(2 * self.kept) {
            return false;
        }
        let new_paths = paths.len() - std::mem::replace(&mut self.paths_before, paths.len());
        if 2 * new_paths < self.links && memory::has_room(0) {
            self.limit = (2 * self.limit).min(MIN_LINKS.max(4 * paths.len()));
        }
        self.links >= self.limit
    }

    /// Drops all nodes but the open ones. The figures must have absorbed their sums.
    pub(super) fn evict(&mut self, top: &Top, owner: &mut Lease) {
        let open: Vec<u32> = top.read(owner).map(|node| node.index.get()).collect();
        let mut old: Vec<_> = self.entries.drain(..).map(Some).collect();
        self.known.clear();
        let mut opener_below = None;
        for mut entry in open.into_iter().rev().filter_map(|index| old[index as usize].take()) {
            if let Some(below) = self.entries.last()
                && entry.context.is_plain
                && self.is_sensitive(entry.node.key.state())
            {
                entry.context = below.context.then(entry.edge(), true, entry.node.key);
            }
            let (node, index) = (&entry.node, self.entries.len() as u32);
            node.children.clear();
            node.set_sample(None);
            node.index.set(index);
            self.known.insert(hash((entry.context, node.key.0, node.timing)), index);
            let opener = if entry.opens { Some(index) } else { opener_below };
            self.entries.push(Entry { opener_below, ..entry });
            opener_below = opener;
        }
        (self.links, self.kept) = (self.entries.len(), self.entries.len());
    }
}

fn is_observed(node: &Node) -> bool {
    node.timing == Timing::Metered || node.is_watched.get() || claims::are_wanted()
}

/// Whether its calls need nothing but the TSC and a record in the log, unless they are observed.
fn is_plain(node: &Node) -> bool {
    match node.timing {
        Timing::Sample => clock::uses_tsc() && !node.key.is_traced(),
        timing => timing == Timing::Plain,
    }
}

/// How a call with `key` is measured, when `caller` makes it. Sampling goes before metering.
pub(super) fn timing(caller: &Node, key: Key, is_metered: bool) -> Timing {
    let is_special = matches!(key.extent(), Extent::Poll | Extent::Adoption) || key.is_continued();
    let must_be_timed = is_special || caller.timing == Timing::SelfSample;
    if key.is_sampled() && !must_be_timed {
        Timing::Counted
    } else if is_metered && !key.is_sampled() {
        Timing::Metered
    } else if must_be_timed {
        Timing::Exact
    } else if clock::uses_tsc() && !key.is_traced() {
        Timing::Plain
    } else if clock::uses_tsc() && ShortState::of(key.state()).is_some() {
        Timing::Traced
    } else {
        Timing::Exact
    }
}
