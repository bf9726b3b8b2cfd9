//! Turning a thread's events into its call tree.

use std::collections::BTreeMap;

use timed_state_profile::{Incidents, Messages, StateId};

use super::event::{Extent, HeapUse, Note, Word};
use super::frames::Frame;
use super::load::Used;
use super::log::Entry;
use super::paths::{Paths, ROOT};
use crate::trace::Tracer;

/// All that is known about one thread, in ticks.
#[derive(Default)]
pub(crate) struct Recorder {
    pub(super) paths: Paths,
    /// The open calls, outermost first.
    pub(super) stack: Vec<Frame>,
    /// The number of guards and spans on the stack.
    pub(super) guards: u32,
    /// The path of the call that ended last.
    pub(super) last_ended: u32,
    pub(crate) tracer: Option<Box<Tracer>>,
    /// Each path's sums when the budget last looked.
    pub(super) taken: Vec<Used>,
    pub(crate) incidents: Incidents,
    pub(crate) peers: BTreeMap<u32, Messages>,
}

impl Recorder {
    /// `entries` holds the oldest last.
    pub(super) fn replay(&mut self, entries: &[Entry]) {
        if self.tracer.is_some() {
            self.replay_with::<true>(entries)
        } else {
            self.replay_with::<false>(entries)
        }
    }

    fn replay_with<const TRACED: bool>(&mut self, mut entries: &[Entry]) {
        loop {
            entries = self.replay_leaves::<TRACED>(entries);
            let Some((entry, rest)) = entries.split_last() else { return };
            self.apply(Word(entry.word()), entry.value());
            entries = rest;
        }
    }

    /// Takes calls that end before anything else happens, for as long as they are ordinary. Nearly
    /// every call short enough for our cost to matter is of this kind, and it needs no frame.
    #[inline(always)]
    fn replay_leaves<'a, const TRACED: bool>(&mut self, mut entries: &'a [Entry]) -> &'a [Entry] {
        let from = match self.stack.last() {
            Some(frame) if frame.detour.is_some() => return entries,
            Some(frame) => frame.path,
            None => ROOT,
        };
        let Paths { all, edges, .. } = &mut self.paths;
        let all = all.as_mut_slice();
        while let [rest @ .., exit, entry] = entries {
            let word = Word(entry.word());
            if exit.word() != word.exit().0 || word.extent() == Extent::Poll {
                break;
            }
            let Some(path) = edges
                .get(from, word.state())
                .filter(|to| to.is_child)
                .and_then(|to| all.get_mut(to.path as usize))
            else {
                break;
            };
            let ticks = exit.value().wrapping_sub(entry.value());
            if word.is_exact_entry() && path.durations.try_record(ticks) {
                path.total = path.total.wrapping_add(ticks as i64);
                if TRACED && let Some(tracer) = &mut self.tracer {
                    tracer.events.call(word.state(), entry.value(), exit.value());
                }
            } else if word.is_untimed_entry() {
                path.untimed += 1;
            } else {
                break;
            }
            path.calls += 1;
            entries = rest;
        }
        entries
    }

    #[inline(always)]
    pub(super) fn apply(&mut self, word: Word, value: u64) {
        match (word.is_call(), word.is_exit()) {
            (true, false) => self.enter(word, value),
            (true, true) => self.exit(word, value),
            (false, _) if word.is_tally() => self.tally(word, value),
            (false, _) => self.note(word, value),
        }
    }

    #[inline(always)]
    fn note(&mut self, word: Word, value: u64) {
        let Some((note, payload)) = word.as_note() else { return };
        let at = if matches!(note, Note::Busy | Note::Elapsed) {
            self.last_ended
        } else {
            self.current()
        };
        let path = &mut self.paths.all[at as usize];
        let add = |sum: &mut u64| *sum = sum.saturating_add(value);
        match note {
            Note::Busy => path.durations.record(value),
            Note::Elapsed => {
                let extra = path.extra();
                extra.elapsed.record(value);
                add(&mut extra.elapsed_sum);
            }
            Note::Sent => {
                let extra = path.extra();
                extra.message_sizes.record(value);
                add(&mut extra.counters.bytes_sent);
                if let Some(peer) = payload.checked_sub(1) {
                    self.peers.entry(peer).or_default().merge(&Messages { count: 1, bytes: value });
                }
            }
            Note::Received => {
                let extra = path.extra();
                extra.message_sizes.record(value);
                add(&mut extra.counters.bytes_received);
            }
        }
    }

    #[inline]
    pub(super) fn tally(&mut self, counts: Word, bytes: u64) {
        let at = self.current();
        let counters = &mut self.paths.all[at as usize].extra().counters;
        counters.allocs += counts.count_of(HeapUse::Alloc);
        counters.reallocs += counts.count_of(HeapUse::Realloc);
        counters.frees += counts.count_of(HeapUse::Free);
        counters.alloc_bytes = counters.alloc_bytes.wrapping_add(bytes);
    }

    /// Takes a cancelled message out of the sums. Its size stays in the histogram.
    pub(crate) fn unsend(&mut self, state: StateId, bytes: u64, peer: Option<u32>) {
        let mut senders = self
            .paths
            .all
            .iter_mut()
            .rev()
            .filter(|path| path.state == state)
            .filter_map(|path| path.extra.as_mut());
        let Some(sender) = senders.find(|extra| extra.counters.bytes_sent >= bytes) else { return };
        sender.counters.bytes_sent -= bytes;
        if let Some(messages) = peer.and_then(|peer| self.peers.get_mut(&peer)) {
            *messages = Messages {
                count: messages.count.saturating_sub(1),
                bytes: messages.bytes.saturating_sub(bytes),
            };
        }
    }

    /// The path of the innermost open call.
    #[inline(always)]
    pub(super) fn current(&self) -> u32 {
        self.stack.last().map_or(ROOT, |frame| frame.path)
    }
}
