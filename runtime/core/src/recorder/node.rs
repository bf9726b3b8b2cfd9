//! One way of making a call, with the sums of all such calls.
//!
//! A node is never open twice at once, because each level of recursion has nodes of its own. So it
//! is also the stack frame of its open call, and the open calls form a list through `caller`.
//!
//! | Fields | Written by | Read by |
//! |---|---|---|
//! | shared words, callers | the owning thread | any thread that holds the ledger's lock |
//! | tokens, `is_watched`, `cost`, `outer_cost`, `index`, `amounts` | the owning thread, under that lock | the same |
//! | other cells | the owning thread | the owning thread |

#![allow(unsafe_code)]

use std::cell::{Cell, OnceCell, UnsafeCell};
use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use timed_state_profile::trace::ShortState;

use super::children::Children;
use super::log::{EdgeId, Head};
use super::route::Route;
use super::shared_word::{AtomicPtr, Ordering, SharedTicks, SharedWord};
use crate::clock::Ticks;
use crate::key::{Key, Token};
use crate::times::PathIndex;

/// How a node's calls are measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Timing {
    /// They are only counted. Now and then one is handed to the node's `sample` instead.
    Counted,
    /// Each is timed by the TSC, and nothing else is done.
    Plain,
    /// The same, and each is written to the trace.
    Traced,
    /// Each is timed, by any clock, with whatever else its key asks for.
    Exact,
    /// The same, and the thread's gauges are read around each.
    Metered,
    /// Each is timed, and stands for calls that were only counted.
    Sample,
    /// The same, and so are all calls that it makes itself, which gives its self time.
    SelfSample,
}

/// What a counted call touches comes first.
#[repr(C)]
pub(super) struct Node {
    pub(super) children: Children,
    /// The calls that remain before the next timed one. It is always negative if every call is
    /// timed.
    pub(super) countdown: Cell<i64>,
    /// Entries so far.
    pub(super) calls: SharedWord,
    /// What each call adds to the thread's overhead.
    pub(super) cost: Cell<Ticks>,
    /// The address of the caller of a function's counted call. It is zero in all other nodes, so that comparing it
    /// with a token also tells the kind of call.
    counted_caller: SharedWord,
    /// The caller of any other call.
    caller: AtomicPtr<Node>,
    token: Cell<Token>,
    /// Equal to `token` if the calls need nothing but the TSC and a record in the log, and
    /// otherwise `NONE`.
    plain_token: Cell<Token>,
    /// Equal to `token` if the calls are `Traced`, and otherwise `NONE`.
    traced_token: Cell<Token>,
    /// Equal to `token` if the calls need only be counted, and otherwise `NONE`.
    counted_token: Cell<Token>,
    /// The part of `cost` that lies outside the call's two readings of the clock.
    pub(super) outer_cost: Cell<Ticks>,
    /// The reading of the clock at which the open call began.
    pub(super) start: SharedWord,
    /// The thread's overhead just before the open call began, plus `outer_cost`.
    pub(super) overhead_at_start: SharedTicks,
    /// The summed length of the timed calls that have ended.
    pub(super) time: SharedTicks,
    /// How the log lists the open call.
    pub(super) head: Cell<Head>,
    pub(super) path: PathIndex,
    /// Its place in the cache.
    pub(super) index: Cell<u32>,
    pub(super) key: Key,
    pub(super) timing: Timing,
    /// Whether gauges, clocks or stack samples must be looked at when its calls begin and end. It then has none of the
    /// three special tokens, so the hot path hands its calls on.
    pub(super) is_observed: Cell<bool>,
    /// Whether its calls are long enough to be [watched](super::watching), which makes them observed too.
    pub(super) is_watched: Cell<bool>,
    /// Takes the place of `countdown` for counted calls that are observed.
    pub(super) observed_countdown: Cell<i64>,
    /// The state as a trace names it, if the calls are `Traced`.
    pub(super) short_state: Cell<ShortState>,
    /// Where sampling keeps what it knows of these calls, if they are sampled.
    pub(super) edge: Option<EdgeId>,
    /// The sampling period under which the countdown was drawn, or the open sample chosen.
    pub(super) rate: Cell<u32>,
    /// For counted calls, the node that times the chosen ones.
    sample: Cell<Option<NonNull<Node>>>,
    /// The time so far of the calls that the open call has made, if it is a `SelfSample`.
    pub(super) callee_time: Cell<Ticks>,
    /// The path as other threads can adopt it, once it has been asked for.
    pub(super) route: OnceCell<Arc<Route>>,
    amounts: UnsafeCell<Vec<SharedWord>>,
}

/// A constant, except under loom, whose atomics cannot be made in one.
macro_rules! new_node {
    ($word:expr, $ticks:expr, $key:expr, $timing:expr, $path:expr, $edge:expr) => {
        Node {
            children: Children::new(),
            token: Cell::new(Token::NONE),
            countdown: Cell::new(0),
            calls: $word,
            counted_caller: $word,
            caller: AtomicPtr::new(ptr::null_mut()),
            plain_token: Cell::new(Token::NONE),
            traced_token: Cell::new(Token::NONE),
            counted_token: Cell::new(Token::NONE),
            is_observed: Cell::new(false),
            is_watched: Cell::new(false),
            observed_countdown: Cell::new(0),
            cost: Cell::new(Ticks::ZERO),
            outer_cost: Cell::new(Ticks::ZERO),
            start: $word,
            overhead_at_start: $ticks,
            time: $ticks,
            head: Cell::new(Head::UNLISTED),
            path: $path,
            index: Cell::new(0),
            key: $key,
            timing: $timing,
            short_state: Cell::new(ShortState::FIRST),
            edge: $edge,
            rate: Cell::new(1),
            sample: Cell::new(None),
            callee_time: Cell::new(Ticks::ZERO),
            route: OnceCell::new(),
            amounts: UnsafeCell::new(Vec::new()),
        }
    };
}

impl Node {
    /// The node below it on the stack, while it is open. The root has none.
    pub(super) fn caller(&self) -> Option<&Node> {
        let counted = ptr::with_exposed_provenance_mut(self.counted_caller.read() as usize);
        self.follow(
            NonNull::new(counted).or_else(|| NonNull::new(self.caller.load(Ordering::Acquire))),
        )
    }

    #[inline(always)]
    pub(super) fn sample(&self) -> Option<&Node> {
        self.follow(self.sample.get())
    }

    pub(super) fn set_sample(&self, sample: Option<&Node>) {
        self.sample.set(sample.map(NonNull::from));
    }

    #[inline(always)]
    fn follow(&self, link: Option<NonNull<Node>>) -> Option<&Node> {
        // SAFETY: a link leads to a node of the same cache, and none of those is freed while one is borrowed.
        link.map(|node| unsafe { node.as_ref() })
    }

    #[inline(always)]
    fn address(&self) -> *mut Node {
        ptr::from_ref(self).cast_mut()
    }

    /// A number that no other node has. The root's is `NONE`.
    #[inline(always)]
    pub(super) fn serial(&self) -> Token {
        self.token.get()
    }

    #[inline(always)]
    pub(super) fn plain_token(&self) -> Token {
        self.plain_token.get()
    }

    #[inline(always)]
    pub(super) fn traced_token(&self) -> Token {
        self.traced_token.get()
    }

    #[inline(always)]
    pub(super) fn counted_token(&self) -> Token {
        self.counted_token.get()
    }

    pub(super) fn set_serial(&self, token: Token, is_plain: bool) {
        let given_if =
            |applies| if applies && !self.is_observed.get() { token } else { Token::NONE };
        self.token.set(token);
        self.plain_token.set(given_if(is_plain));
        self.traced_token.set(given_if(self.timing == Timing::Traced));
        self.counted_token.set(given_if(self.timing == Timing::Counted));
    }

    /// The token that its open call was given.
    pub(super) fn token(&self) -> Token {
        match self.counted_caller.get() {
            0 => self.serial(),
            caller => Token(caller as usize),
        }
    }

    /// Sums of other things than time that were charged to its calls, such as allocations, by metric id.
    #[inline(always)]
    pub(super) fn amounts(&self) -> &[SharedWord] {
        // SAFETY: only `OwnedNode::grow_amounts` writes to the vector, and excludes all borrows of it.
        unsafe { &*self.amounts.get() }
    }
}

/// While this is borrowed, no node of its thread is freed.
///
/// A thread's nodes are freed only by that thread, under the ledger's lock, and after every link to them has been
/// cleared. Freeing them takes `&mut Cache` and the owner's `&mut Lease`. So the owner borrows nodes from its lease,
/// which needs no lock, and any thread that holds the lock borrows them from the cache's.
pub(super) struct Lease(());

impl Lease {
    /// # Safety
    ///
    /// Either it is the cache's, or the calling thread owns the slot with which it is used. The owner makes no
    /// other lease while a node is borrowed from this one.
    #[inline(always)]
    pub(super) const unsafe fn new() -> Self {
        Self(())
    }
}

/// The owner's lease, with the node that was innermost when that was made. It fits in one register, so the hot path
/// can hand both on in a tail call.
pub struct Innermost {
    node: NonNull<Node>,
    lease: Lease,
}

impl Innermost {
    #[inline(always)]
    pub(super) fn node(&self) -> &Node {
        // SAFETY: the node was alive when `self` took the lease, which nobody else can borrow.
        unsafe { self.node.as_ref() }
    }

    #[inline(always)]
    pub(super) fn into_lease(self) -> Lease {
        self.lease
    }
}

/// The innermost open node of a thread, from which the others can be reached.
pub(super) struct Top(AtomicPtr<Node>);

/// The top of a thread that does not record. It has no children and a token of no call, so the hot
/// path hands every call on, and nothing ever writes to it.
#[cfg(not(loom))]
static NOWHERE: Nowhere = Nowhere(new_node!(
    SharedWord::zero(),
    SharedTicks::zero(),
    Key::OFF,
    Timing::Exact,
    PathIndex::ROOT,
    None
));

#[cfg(not(loom))]
struct Nowhere(Node);

// SAFETY: it is only read.
#[cfg(not(loom))]
unsafe impl Sync for Nowhere {}

impl Top {
    #[cfg(not(loom))]
    pub(super) const fn nowhere() -> Self {
        Self(AtomicPtr::new(ptr::from_ref(&NOWHERE.0).cast_mut()))
    }

    #[cfg(loom)]
    pub(super) fn at(root: &Node) -> Self {
        Self(AtomicPtr::new(root.address()))
    }

    /// Leaves only `root` open, or nothing.
    #[cfg(not(loom))]
    pub(super) fn reset(&self, root: Option<&Node>) {
        let top = root.map_or(Self::nowhere().0.into_inner(), Node::address);
        self.0.store(top, Ordering::Release);
    }

    /// For the owning thread.
    #[inline(always)]
    pub(super) fn get<'a>(&self, _: &'a Lease) -> &'a Node {
        // SAFETY: it starts as a node, only nodes are stored in it, and the lease keeps them alive.
        unsafe { &*self.0.load(Ordering::Relaxed) }
    }

    /// The same for as long as another of the thread's nodes is borrowed, which takes a lease too.
    #[inline(always)]
    pub(super) fn beside<'a>(&self, _: &'a Node) -> &'a Node {
        self.get(&Lease(()))
    }

    /// The same, to be handed on with the lease.
    #[inline(always)]
    pub(super) fn innermost(&self, lease: Lease) -> Innermost {
        Innermost { node: NonNull::from(self.get(&lease)), lease }
    }

    /// The open nodes, innermost first and the root last.
    pub(super) fn read<'a>(&self, _: &'a Lease) -> impl Iterator<Item = &'a Node> + use<'a> {
        // SAFETY: as in `get`.
        let top = unsafe { &*self.0.load(Ordering::Acquire) };
        std::iter::successors(Some(top), |node| node.caller())
    }

    /// Opens any call but a function's counted one, and lets others see it after `prepare`. `top` is
    /// what `get` gives.
    #[inline(always)]
    pub(super) fn push<R>(&self, top: &Node, node: &Node, prepare: impl FnOnce() -> R) -> R {
        node.caller.store(top.address(), Ordering::Release);
        let prepared = prepare();
        self.0.store(node.address(), Ordering::Release);
        prepared
    }

    /// Undoes `push`. `top` is what `get` gives.
    #[inline(always)]
    pub(super) fn pop(&self, top: &Node) {
        debug_assert!(!top.caller.load(Ordering::Relaxed).is_null());
        self.0.store(top.caller.load(Ordering::Relaxed), Ordering::Release);
    }

    /// Opens a function's counted call, and returns its token. `top` is what `get` gives.
    #[inline(always)]
    pub(super) fn push_counted_function(&self, top: &Node, node: &Node) -> Token {
        let caller = top.address().expose_provenance();
        node.counted_caller.set(caller as u64);
        self.0.store(node.address(), Ordering::Release);
        Token(caller)
    }

    /// Ends the innermost call, `top`, if it is a function's counted one and has `token`, which is not `NONE`.
    #[inline(always)]
    pub(super) fn pop_counted_function(&self, top: &Node, token: Token) -> bool {
        let is_it = top.counted_caller.get() == token.0 as u64;
        if is_it {
            self.0.store(ptr::with_exposed_provenance_mut(token.0), Ordering::Release);
        }
        is_it
    }

    /// Ends the innermost call, `top`, whatever its kind, without recording anything.
    pub(super) fn pop_any(&self, top: &Node) {
        top.caller().inspect(|caller| self.0.store(caller.address(), Ordering::Release));
    }
}

/// A node, which is freed when this drops.
pub(super) struct OwnedNode(NonNull<Node>);

// SAFETY: other threads use a node only as the table at the top of this file allows.
unsafe impl Send for OwnedNode {}

impl OwnedNode {
    pub(super) fn new(key: Key, timing: Timing, path: PathIndex, edge: Option<EdgeId>) -> Self {
        let node =
            new_node!(SharedWord::default(), SharedTicks::default(), key, timing, path, edge);
        Self(NonNull::from(Box::leak(Box::new(node))))
    }

    /// For the owning thread.
    pub(super) fn grow_amounts(&mut self, len: usize) {
        // SAFETY: other threads borrow the amounts only under the lock, which `&mut self` shows to be
        // ours, and this thread keeps no borrow of them across a call.
        let amounts = unsafe { &mut *self.amounts.get() };
        amounts.resize_with(len.max(amounts.len()), SharedWord::default);
    }
}

impl Deref for OwnedNode {
    type Target = Node;

    #[inline(always)]
    fn deref(&self) -> &Node {
        // SAFETY: the node lives until `self` drops.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for OwnedNode {
    fn drop(&mut self) {
        // SAFETY: `new` leaked this box, and the cache drops a node only while none is borrowed.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}
