//! What has been measured on each call path of a thread. Nothing here is an estimate from samples.
//!
//! A call's length is added to its own path's self time and taken from its caller's. That is right
//! wherever the call goes, also back up the tree in a recursion. Only the outermost call adds to the total:
//!
//! ```text
//! calls    a [--------------------------]     a.total += 28,  a.own += 28,  root.own -= 28
//!          b    [--------------------]        b.total += 22,  b.own += 22,     a.own -= 22
//!          a        [----------]                              a.own += 12,     b.own -= 12
//! self     a = 28 - 22 + 12 = 18,  b = 22 - 12 = 10
//! ```

use std::ops::{Index, IndexMut};

use timed_state_profile::{
    Amounts, BySize, CallsOnly, Incidents, Messages, MetricId, SizeClass, SizedCalls,
};

use super::cache::Entry;
use super::durations::Durations;
use super::log;
use super::node::Timing;
use super::sites::Sites;
use crate::clock::Ticks;
use crate::key::Extent;
use crate::mix::Map;
use crate::times::PathIndex;
use crate::times::{Times, charge};

#[derive(Default)]
pub(super) struct PathFigures {
    pub(super) calls: u64,
    /// Those of the calls that were only counted.
    pub(super) counted_only: u64,
    /// Those of the calls that were counted in a tally.
    pub(super) calls_only: CallsOnly,
    /// How many calls, or parts of calls, were timed.
    pub(super) timings: u64,
    /// Those of the timings that were polls.
    pub(super) polls: u64,
    /// Those of the timings around which the gauges were read.
    pub(super) metered: u64,
    pub(super) times: Times,
    /// What was taken out of its self time.
    pub(super) overhead: Ticks,
    /// Whether it was ever open while its parent was not.
    pub(super) is_detached: bool,
    pub(super) extra: Option<Box<Extra>>,
}

/// Figures that few paths have. They are boxed to keep the other paths small.
#[derive(Default)]
pub(super) struct Extra {
    pub(super) counters: Amounts,
    pub(super) message_sizes: Durations,
    pub(super) by_size: BySize,
    pub(super) sites: Sites,
    /// The part of the total that was polls.
    pub(super) polled: Ticks,
    pub(super) elapsed: Durations,
    pub(super) elapsed_sum: u64,
}

impl PathFigures {
    pub(super) fn extra(&mut self) -> &mut Extra {
        self.extra.get_or_insert_default()
    }

    pub(super) fn was_visited(&self) -> bool {
        self.calls | self.counted_only | self.timings != 0
            || self.extra.as_ref().is_some_and(|extra| !extra.counters.is_zero())
    }

    pub(super) fn add_tallied(&mut self, calls: u64, is_in_slot: bool) {
        self.calls = self.calls.wrapping_add(calls);
        self.calls_only.calls += calls;
        self.calls_only.at_run_time += if is_in_slot { calls } else { 0 };
    }

    pub(super) fn add_elapsed(&mut self, length: Ticks) {
        let extra = self.extra();
        extra.elapsed.record(length.0, 1);
        extra.elapsed_sum = extra.elapsed_sum.saturating_add(length.or_zero());
    }
}

#[derive(Default)]
pub(super) struct Figures {
    /// By path.
    pub(super) paths: Vec<PathFigures>,
    /// By path too, and apart from the rest so that a batch touches less memory.
    pub(super) durations: Vec<Durations>,
    /// The part of the thread's overhead that has a row of its own.
    pub(super) listed_overhead: Ticks,
    pub(super) incidents: Incidents,
    /// Messages sent, by the receiver's world rank.
    pub(super) peers: Map<u32, Messages>,
    /// The path and the bytes of the latest call that has transferred data. They wait here until
    /// the call ends and its length is known.
    moving: Option<(PathIndex, u64)>,
}

impl Figures {
    pub(super) fn make_room(&mut self, paths: usize) {
        self.paths.resize_with(paths, PathFigures::default);
        self.durations.resize_with(paths, Durations::default);
    }

    /// Forgets all but how the paths nest.
    pub(super) fn restart(&mut self) {
        let forget = |path: &PathFigures| PathFigures {
            is_detached: path.is_detached,
            ..PathFigures::default()
        };
        *self = Self { paths: self.paths.iter().map(forget).collect(), ..Self::default() };
        self.make_room(self.paths.len());
    }

    /// Adds the records that are calls to their histograms. True if there are others.
    #[inline(never)]
    pub(super) fn add_calls(&mut self, records: &[log::Entry]) -> bool {
        #[cold]
        #[inline(never)]
        fn finish(all: &mut [Durations], record: &log::Entry, has_others: &mut bool) {
            match all.get_mut(record.head().path_of_call()) {
                Some(durations) => durations.finish_recording(record.value().0, 1),
                None => *has_others = true,
            }
        }
        let (all, mut has_others) = (self.durations.as_mut_slice(), false);
        let mut add = |record: &log::Entry| {
            let durations = all.get_mut(record.head().path_of_call());
            if !durations.is_some_and(|durations| durations.try_record(record.value().0, 1)) {
                finish(all, record, &mut has_others);
            }
        };
        // Eight at a time, so that the compiler unrolls the loop.
        let (eights, rest) = records.as_chunks::<8>();
        eights.iter().for_each(|eight| eight.iter().for_each(&mut add));
        rest.iter().for_each(add);
        has_others
    }

    /// Counts a call of `path` `times` times in its histogram.
    #[inline]
    pub(super) fn add_duration(&mut self, path: PathIndex, length: Ticks, times: u32) {
        self.durations[path.index()].record(length.0, times);
    }

    /// Adds what is new in a node's sums, and returns the number of new calls.
    pub(super) fn absorb(&mut self, entry: &mut Entry) -> u64 {
        let (edge, node, absorbed) = (entry.edge(), &entry.node, &mut entry.absorbed);
        let (calls, time) = (node.calls.read(), node.time.read());
        let new_calls = calls - std::mem::replace(&mut absorbed.calls, calls);
        let new_time = time - std::mem::replace(&mut absorbed.time, time);
        charge(&mut self.paths, |path| &mut path.times, edge, new_time);
        self[edge.caller].overhead += node.outer_cost.get() * new_calls;
        let path = &mut self[edge.path];
        path.overhead += (node.cost.get() - node.outer_cost.get()) * new_calls;
        if !node.key.is_continued() {
            // A call that moves takes its count along, perhaps before that has been absorbed.
            path.calls = path.calls.wrapping_add(new_calls);
        }
        *if node.timing == Timing::Counted { &mut path.counted_only } else { &mut path.timings } +=
            new_calls;
        path.polls += if node.key.extent() == Extent::Poll { new_calls } else { 0 };
        if node.key.extent() == Extent::Poll && edge.outermost {
            path.extra().polled += new_time;
        }
        path.metered += if node.timing == Timing::Metered { new_calls } else { 0 };

        if node.key.site().is_some() {
            path.extra().sites.add(node, new_calls, new_time);
        }
        absorbed.amounts.resize(node.amounts().len(), 0);
        for (metric, (sum, before)) in
            (0..).map(MetricId).zip(node.amounts().iter().zip(&mut absorbed.amounts))
        {
            let now = sum.read();
            if let new @ 1.. = now - std::mem::replace(before, now) {
                path.extra().counters.add(metric, new.into());
            }
        }
        new_calls
    }

    /// The open call of `path` has moved `bytes` more.
    #[inline]
    pub(super) fn add_moved(&mut self, path: PathIndex, bytes: u64) {
        let before = self.moving.filter(|&(own, _)| own == path).map_or(0, |(_, bytes)| bytes);
        self.moving = Some((path, before.saturating_add(bytes)));
    }

    pub(super) fn is_moving(&self) -> bool {
        self.moving.is_some()
    }

    /// A call of `path` has ended. If it moved bytes, its length is noted under their size.
    #[inline(always)]
    pub(super) fn end_moving(&mut self, path: PathIndex, length: Ticks) {
        if let Some((_, bytes)) = self.moving.take_if(|&mut (own, _)| own == path) {
            let (class, length) = (SizeClass::of(bytes), length.or_zero());
            self[path].extra().by_size.add(SizedCalls {
                class,
                calls: 1,
                total_ns: length,
                min_ns: length,
            });
        }
    }

    pub(super) fn add_received(&mut self, path: PathIndex, bytes: u64) {
        self.add_moved(path, bytes);
        let extra = self[path].extra();
        extra.message_sizes.record(bytes.try_into().unwrap_or(i64::MAX), 1);
        extra.counters.add(MetricId::BYTES_RECEIVED, bytes.into());
    }

    pub(super) fn add_sent(&mut self, path: PathIndex, bytes: u64, peer: Option<u32>) {
        self.add_moved(path, bytes);
        let extra = self[path].extra();
        extra.message_sizes.record(bytes.try_into().unwrap_or(i64::MAX), 1);
        extra.counters.add(MetricId::BYTES_SENT, bytes.into());
        if let Some(peer) = peer {
            self.peers.entry(peer).or_default().merge(&Messages { count: 1, bytes });
        }
    }

    /// Takes a cancelled message out of the sums of `sender`. Its size stays in the histogram.
    pub(super) fn remove_sent(&mut self, sender: PathIndex, bytes: u64, peer: Option<u32>) {
        let sent = Amounts::from_iter([(MetricId::BYTES_SENT, bytes.into())]);
        self[sender].extra().counters.subtract(&sent);
        if let Some(messages) = peer.and_then(|peer| self.peers.get_mut(&peer)) {
            *messages = Messages {
                count: messages.count.saturating_sub(1),
                bytes: messages.bytes.saturating_sub(bytes),
            };
        }
    }
}

impl Index<PathIndex> for Figures {
    type Output = PathFigures;

    fn index(&self, path: PathIndex) -> &PathFigures {
        &self.paths[path.index()]
    }
}

impl IndexMut<PathIndex> for Figures {
    fn index_mut(&mut self, path: PathIndex) -> &mut PathFigures {
        &mut self.paths[path.index()]
    }
}
