//! Turning a thread's events into its call tree.

use std::collections::BTreeMap;

use timed_state_profile::{Incidents, Messages, StateId};

use super::event::{HeapUse, Note, Word};
use super::frames::Frame;
use super::load::Used;
use super::log::Entry;
use super::paths::{Path, Paths, ROOT};
use crate::trace::Tracer;

/// All that is known about one thread, in ticks.
#[derive(Default)]
pub(crate) struct Recorder {
    pub(super) paths: Paths,
    /// The open calls, outermost first.
    pub(super) stack: Vec<Frame>,
    /// The places of the guards and spans among them.
    pub(super) guards: Vec<usize>,
    /// The path of the call that ended last.
    pub(super) last_ended: u32,
    /// If the innermost call has just outlived its caller: the path that it had below that one.
    pub(super) outlived: Option<u32>,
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
            entries = self.replay_ordinary::<TRACED>(entries);
            let Some((entry, rest)) = entries.split_last() else { return };
            self.apply(Word(entry.word()), entry.value());
            entries = rest;
        }
    }

    /// Replays an entry that grows in place, from how it was `before`.
    #[inline]
    pub(super) fn grow(&mut self, [word_before, before]: [u64; 2], [word, value]: [u64; 2]) {
        if Word(word).is_tally() {
            self.tally(Word(word.wrapping_sub(word_before)), value.wrapping_sub(before));
        } else {
            self.count(Word(word), before, value);
        }
    }

    /// Replays the steps `from..to` of a run of untimed calls, in which even steps are entries.
    fn count(&mut self, word: Word, mut from: u64, to: u64) {
        if from < to && from % 2 == 1 {
            self.exit(word.exit(), 0);
            from += 1;
        }
        let steps = to.saturating_sub(from);
        if steps >= 2 {
            self.enter(word, 0);
            let at = self.current();
            self.exit(word.exit(), 0);
            let (path, more) = (&mut self.paths.all[at as usize], steps / 2 - 1);
            path.calls += more;
            *if path.open_at == 0 { &mut path.untimed } else { &mut path.extra().untimed_inner } +=
                more;
        }
        if steps % 2 == 1 {
            self.enter(word, 0);
        }
    }

    #[inline(always)]
    fn apply(&mut self, word: Word, value: u64) {
        match (word.is_call(), word.is_exit()) {
            _ if word.grows() => self.grow([0, 0], [word.0, value]),
            (true, false) => self.enter(word, value),
            (true, true) => self.exit(word, value),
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
        self.paths.all[at as usize].note(note, payload, value, &mut self.peers);
    }

    #[inline]
    fn tally(&mut self, counts: Word, bytes: u64) {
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

impl Path {
    #[inline(always)]
    pub(super) fn note(
        &mut self,
        note: Note,
        payload: u32,
        value: u64,
        peers: &mut BTreeMap<u32, Messages>,
    ) {
        let add = |sum: &mut u64| *sum = sum.saturating_add(value);
        match note {
            Note::Busy => self.durations.record(value),
            Note::Elapsed => {
                let extra = self.extra();
                extra.elapsed.record(value);
                add(&mut extra.elapsed_sum);
            }
            Note::Sent => {
                let extra = self.extra();
                extra.message_sizes.record(value);
                add(&mut extra.counters.bytes_sent);
                if let Some(peer) = payload.checked_sub(1) {
                    peers.entry(peer).or_default().merge(&Messages { count: 1, bytes: value });
                }
            }
            Note::Received => {
                let extra = self.extra();
                extra.message_sizes.record(value);
                add(&mut extra.counters.bytes_received);
            }
        }
    }
}
