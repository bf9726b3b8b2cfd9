//! A thread's events that have yet to be handed on, encoded as the file holds them.
//!
//! The owner writes an event and then publishes it by moving `end`. Published bytes are overwritten
//! only after a `Timeline::reset`, under the ledger's lock, which readers hold.

#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

use timed_state_profile::trace::{Encoded, Events, SHORT_GAP, ShortState, short_exit};

use super::equipment::Outlet;
use crate::clock::Reading;

static ARE_KEPT: AtomicBool = AtomicBool::new(false);

/// Says whether calls write events from now on.
pub fn set_kept(are_kept: bool) {
    ARE_KEPT.store(are_kept, Relaxed);
}

#[inline]
pub fn are_kept() -> bool {
    ARE_KEPT.load(Relaxed)
}

/// A thread hands its events on when they take this many bytes.
const FULL_AT: usize = 64 << 10;
/// Room for the events that are written between finding the buffer full and emptying it.
const SLACK: usize = 512;

pub(super) struct Timeline {
    /// Where the next event goes. It is null until `reset` has made the buffer.
    end: AtomicPtr<u8>,
    /// `FULL_AT` bytes into the buffer, which has `SLACK` more. Like its slot, it is never freed.
    full_at: AtomicPtr<u8>,
    /// The time of the latest event.
    last: Cell<Reading>,
    /// Where an event without a short form is encoded.
    scratch: RefCell<Option<Events>>,
}

impl Timeline {
    pub(super) const fn new() -> Self {
        Self {
            end: AtomicPtr::new(ptr::null_mut()),
            full_at: AtomicPtr::new(ptr::null_mut()),
            last: Cell::new(Reading(0)),
            scratch: RefCell::new(None),
        }
    }

    /// Whether the owner must hand the events on, and reset this, before it writes more.
    #[inline(always)]
    pub(super) fn is_full(&self) -> bool {
        self.end.load(Relaxed) >= self.full_at.load(Relaxed)
    }

    pub(super) fn has_buffer(&self) -> bool {
        !self.full_at.load(Relaxed).is_null()
    }

    /// Null while there is no buffer.
    fn start(&self) -> *mut u8 {
        self.full_at.load(Relaxed).map_addr(|address| address.saturating_sub(FULL_AT))
    }

    /// False, and nothing is written, if the event has no short form or the buffer is full.
    #[inline(always)]
    fn try_short<const N: usize>(&self, now: Reading, encode: impl Fn(u64) -> [u8; N]) -> bool {
        let gap = (now - self.last.get()).0 as u64;
        if gap >= SHORT_GAP {
            return false;
        }
        let end = self.end.load(Relaxed);
        if end >= self.full_at.load(Relaxed) {
            return false;
        }
        // SAFETY: there is a buffer, and at least `SLACK` bytes of it lie beyond `end`. Readers keep
        // below `end`.
        unsafe { end.cast::<[u8; N]>().write(encode(gap)) };
        self.last.set(now);
        self.end.store(end.wrapping_add(N), Release);
        true
    }

    #[inline(always)]
    pub(super) fn try_enter(&self, state: ShortState, now: Reading) -> bool {
        self.try_short(now, |gap| state.entry(gap))
    }

    #[inline(always)]
    pub(super) fn try_exit(&self, now: Reading) -> bool {
        self.try_short(now, short_exit)
    }

    /// Writes the one event that `event` appends, even if the buffer is full. It allocates nothing.
    pub(super) fn write(&self, event: impl FnOnce(&mut Events)) {
        // A signal's handler may have interrupted this.
        let Ok(mut scratch) = self.scratch.try_borrow_mut() else { return };
        let Some(scratch) = &mut *scratch else { return };
        scratch.restart_at(self.last.get().0);
        event(scratch);
        let (bytes, end) = (scratch.encoded().bytes, self.end.load(Relaxed));
        if end.addr() + bytes.len() <= self.full_at.load(Relaxed).addr() + SLACK {
            // SAFETY: `reset` made the buffer with the scratch, and these bytes of it are unpublished.
            unsafe { end.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
            self.last.set(Reading(scratch.last()));
            self.end.store(end.wrapping_add(bytes.len()), Release);
        }
    }

    /// The published bytes after the first `skip`. The caller holds the ledger's lock while it uses them.
    fn published(&self, skip: usize) -> &[u8] {
        let from = self.start().wrapping_add(skip);
        match self.end.load(Acquire).addr().saturating_sub(from.addr()) {
            0 => &[],
            // SAFETY: these bytes are published, and nothing resets them while the lock is held.
            len => unsafe { std::slice::from_raw_parts(from, len) },
        }
    }

    /// Empties the buffer, after making it if need be. For the owner, under the ledger's lock.
    pub(super) fn reset(&self) {
        if !self.has_buffer() {
            let buffer = vec![0; FULL_AT + SLACK].leak().as_mut_ptr();
            self.full_at.store(buffer.wrapping_add(FULL_AT), Relaxed);
            self.scratch.borrow_mut().insert(Events::default()).reserve(SLACK / 4);
        }
        self.end.store(self.start(), Relaxed);
    }

    /// Drops the events, and has the next one count from the tick 0. For the owner, under the ledger's lock.
    pub(super) fn restart(&self) {
        self.end.store(self.start(), Relaxed);
        self.last.set(Reading(0));
    }
}

/// The reading end of a timeline. It lives in the ledger, so its user holds that lock.
pub(super) struct Spiller {
    thread: u32,
    pub(super) outlet: Outlet,
    /// How many of the timeline's bytes have been spilled, and the time of the last event in them.
    spilled: usize,
    last: Reading,
}

impl Spiller {
    /// For a timeline that has no events yet.
    pub(super) fn new(outlet: Outlet, thread: u32) -> Self {
        Self { thread, outlet, spilled: 0, last: Reading(0) }
    }

    fn take<'a>(&mut self, timeline: &'a Timeline) -> Encoded<'a> {
        let bytes = timeline.published(self.spilled);
        self.spilled += bytes.len();
        Encoded { base: self.last.0, bytes }
    }

    /// Spills for the owner, which resets the timeline next. False if nobody wants more.
    pub(super) fn spill_all(&mut self, timeline: &Timeline) -> bool {
        let events = self.take(timeline);
        (self.spilled, self.last) = (0, timeline.last.get());
        events.bytes.is_empty() || self.outlet.sink.take(self.thread, events)
    }

    /// Spills while the owner may go on writing. False if nobody wants more.
    pub(super) fn spill_published(&mut self, timeline: &Timeline) -> bool {
        let events = self.take(timeline);
        let mut decoder = events.decoder();
        while let Ok(Some((ticks, _))) = decoder.read() {
            self.last = Reading(ticks);
        }
        self.outlet.sink.take(self.thread, events)
    }
}
