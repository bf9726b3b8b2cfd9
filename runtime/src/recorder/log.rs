//! The buffer between a recording thread and whoever replays its events.
//!
//! It fills from the top down, so a log of all zeros is a full one. The owner writes an entry and
//! then publishes it by lowering `free`. Entries are overwritten only after a [`Log::reset`], which
//! takes the reader's cursor, and so the lock that guards it: a reader never waits for the owner.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

/// 8 KiB: small enough to stay in the first-level cache beside the program's data.
pub(super) const CAPACITY: usize = 512;

#[repr(align(16))]
pub(super) struct Entry {
    word: AtomicU64,
    value: AtomicU64,
}

impl Entry {
    #[inline(always)]
    pub(super) fn word(&self) -> u64 {
        self.word.load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub(super) fn value(&self) -> u64 {
        self.value.load(Ordering::Relaxed)
    }
}

#[repr(C)]
pub(super) struct Log {
    free: AtomicUsize,
    entries: [Entry; CAPACITY],
}

/// How far a log has been read.
#[derive(Default)]
pub(super) struct Cursor(usize);

/// Room for one entry.
pub(super) struct Vacancy<'a> {
    log: &'a Log,
    entry: &'a Entry,
    at: usize,
}

impl Log {
    pub(super) const fn full() -> Self {
        Self {
            free: AtomicUsize::new(0),
            entries: [const { Entry { word: AtomicU64::new(0), value: AtomicU64::new(0) } };
                CAPACITY],
        }
    }

    /// For the owner alone.
    #[inline(always)]
    pub(super) fn vacancy(&self) -> Option<Vacancy<'_>> {
        let at = self.free.load(Ordering::Relaxed).wrapping_sub(1);
        self.entries.get(at).map(|entry| Vacancy { log: self, entry, at })
    }

    /// The entries published since the last call, the oldest last.
    pub(super) fn unread(&self, cursor: &mut Cursor) -> &[Entry] {
        let free = self.free.load(Ordering::Acquire);
        self.entries.get(free..std::mem::replace(&mut cursor.0, free)).unwrap_or_default()
    }

    /// Empties the log. For the owner alone.
    pub(super) fn reset(&self, cursor: &mut Cursor) {
        cursor.0 = CAPACITY;
        self.free.store(CAPACITY, Ordering::Relaxed);
    }
}

impl Vacancy<'_> {
    #[inline(always)]
    pub(super) fn fill(self, word: u64, value: u64) {
        self.entry.word.store(word, Ordering::Relaxed);
        self.entry.value.store(value, Ordering::Relaxed);
        self.log.free.store(self.at, Ordering::Release);
    }
}
