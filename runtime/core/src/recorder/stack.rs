//! One thread's open calls and its overhead: the part of recording that takes no lock.
//!
//! Another thread may take a [`StackView`] at any time. The owner keeps to this order, and the
//! reader to the reverse:
//!
//! ```text
//! a call begins   calls += 1, start = now   -->  push
//! a call ends     pop  -->  a record in the log  -->  time += length
//! a reader        the log's length, the open nodes, the log's length again; anew if that has changed
//! ```
//!
//! So counts are always exact, and no time is seen twice. A view can miss the time of a call that
//! ends meanwhile, if the owner is between two of these steps.

use super::log::Log;
use super::node::{Lease, Node, Timing, Top};
use super::shared_word::{SharedTicks, SharedWord};
use crate::clock::{Reading, Ticks};
use crate::key::Token;

#[repr(C)]
pub(super) struct Stack {
    pub(super) top: Top,
    /// The time that recording has taken on this thread.
    overhead: SharedTicks,
    /// The reading at which work of ours began that is not yet in `overhead`, or zero.
    busy_since: SharedWord,
    pub(super) log: Log,
}

/// A thread's open calls and overhead at one moment. Any thread may take one. It is good until the cache next evicts.
pub(super) struct StackView {
    pub(super) now: Reading,
    pub(super) overhead: Ticks,
    /// Outermost first.
    pub(super) open: Vec<OpenCall>,
}

pub(super) struct OpenCall {
    /// The node's place in the cache.
    pub(super) index: u32,
    /// The node's calls, of which this is the latest.
    pub(super) calls: u64,
    /// The node's time before this call.
    pub(super) time_before: Ticks,
    /// The call's length so far, or zero if it is only counted.
    pub(super) length: Ticks,
    /// The same with our overhead left in.
    pub(super) wall: Ticks,
}

impl Stack {
    #[cfg(not(loom))]
    pub(super) const fn nowhere() -> Self {
        Self {
            top: Top::nowhere(),
            overhead: SharedTicks::zero(),
            busy_since: SharedWord::zero(),
            log: Log::empty(),
        }
    }

    #[cfg(loom)]
    pub(super) fn new(root: &Node) -> Self {
        Self {
            top: Top::at(root),
            overhead: SharedTicks::default(),
            busy_since: SharedWord::default(),
            log: Log::default(),
        }
    }

    /// For the owner.
    pub(super) fn overhead(&self) -> Ticks {
        self.overhead.get()
    }

    /// The same for any thread, with the work of ours that is under way.
    #[cfg(not(loom))]
    pub(super) fn overhead_so_far(&self) -> Ticks {
        let busy = self.busy_since.read();
        self.overhead.read()
            + if busy == 0 { Ticks::ZERO } else { crate::clock::now() - Reading(busy) }
    }

    /// Starts again with no overhead.
    pub(super) fn forget_overhead(&self) {
        self.overhead.set(Ticks::ZERO);
        self.busy_since.set(0);
    }

    /// Opens a call that is only counted, above `top`, and returns its token.
    #[inline(always)]
    pub(super) fn begin_counted(&self, top: &Node, node: &Node, is_function: bool) -> Token {
        node.calls.add(1);
        self.overhead.add(node.cost.get());
        if is_function {
            return self.top.push_counted_function(top, node);
        }
        self.top.push(top, node, || node.serial())
    }

    /// Opens a timed call above `top`, and returns its start. The clock is read as late as it can be.
    #[inline(always)]
    pub(super) fn begin_timed(
        &self,
        top: &Node,
        node: &Node,
        now: impl FnOnce() -> Reading,
    ) -> Reading {
        node.calls.add(1);
        node.overhead_at_start.set(self.overhead.get() + node.outer_cost.get());
        self.overhead.add(node.cost.get());
        self.top.push(top, node, || {
            let now = now();
            node.start.set(now.0);
            now
        })
    }

    /// The same as part of our own work, which is timed, so that the call costs nothing more.
    pub(super) fn begin_uncharged(&self, top: &Node, node: &Node, now: Reading) {
        node.calls.add(1);
        node.overhead_at_start.set(self.overhead.get());
        self.top.push(top, node, || node.start.set(now.0));
    }

    /// Takes the timed call of `top` off the stack, and returns its length. `wall` is the time since its
    /// start. The caller then appends a record to the log, and after that adds the length to the node.
    #[inline(always)]
    pub(super) fn end_timed(&self, top: &Node, wall: Ticks) -> Ticks {
        self.top.pop(top);
        wall + top.overhead_at_start.get() - self.overhead.get()
    }

    /// The time from `now` until `end_own_work` is ours, and not that of the open calls.
    pub(super) fn begin_own_work(&self, now: Reading) {
        self.busy_since.set(now.0);
    }

    /// For the owner.
    pub(super) fn own_work_began(&self) -> Option<Reading> {
        Some(Reading(self.busy_since.get())).filter(|&since| since != Reading(0))
    }

    /// `unseen` is what the work took outside its two readings of the clock.
    pub(super) fn end_own_work(&self, now: Reading, unseen: Ticks) {
        if let Some(since) = self.own_work_began() {
            self.busy_since.set(0);
            self.overhead.add((now - since).max(Ticks::ZERO) + unseen);
        }
    }

    /// For a thread that holds the ledger's lock. The owner cannot reset its log meanwhile, so it
    /// comes to a stop after a bounded number of timed calls, and so does the loop here.
    pub(super) fn view(&self, lease: &Lease, clock: impl Fn() -> Reading) -> StackView {
        loop {
            let records = self.log.len();
            let nodes = self.top.read(lease).filter(|node| node.caller().is_some());
            let seen = nodes.map(|node| {
                let began = (Reading(node.start.read()), node.overhead_at_start.read());
                (node, node.calls.read(), node.time.read(), began)
            });
            let seen: Vec<_> = seen.collect();
            let (overhead, busy_since, now) =
                (self.overhead.read(), self.busy_since.read(), clock());
            if self.log.len() != records {
                continue;
            }
            let busy = if busy_since == 0 { Ticks::ZERO } else { now - Reading(busy_since) };
            let overhead = overhead + busy.max(Ticks::ZERO);
            let open = seen.into_iter().rev().map(|(node, calls, time_before, began)| {
                let (start, overhead_at_start) = began;
                let (wall, ours) = match node.timing {
                    Timing::Counted => (Ticks::ZERO, Ticks::ZERO),
                    // `now` may come from another core.
                    _ => ((now - start).max(Ticks::ZERO), overhead - overhead_at_start),
                };
                OpenCall {
                    index: node.index.get(),
                    calls,
                    time_before,
                    length: wall - ours.max(Ticks::ZERO),
                    wall,
                }
            });
            return StackView { now, overhead, open: open.collect() };
        }
    }
}
