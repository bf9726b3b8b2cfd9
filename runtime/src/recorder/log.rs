//! The buffer between a recording thread and whoever replays its events.
//!
//! It fills from the top down, so a log of all zeros is a full one. The owner writes an entry and
//! then publishes it by lowering `free`. Entries are overwritten only after a [`Log::reset`], which
//! takes the reader's cursor, and so the lock that guards it: a reader never waits for the owner.

#[cfg(not(loom))]
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

// `tests/loom` includes this file.
#[cfg(loom)]
use loom::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

/// 8 KiB: small enough to stay in the first-level cache beside the program's data.
pub(super) const CAPACITY: usize = if cfg!(loom) { 2 } else { 512 };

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

    #[inline(always)]
    pub(super) fn set_value(&self, value: u64) {
        self.value.store(value, Ordering::Relaxed);
    }

    #[inline(always)]
    pub(super) fn set(&self, word: u64, value: u64) {
        self.word.store(word, Ordering::Relaxed);
        self.value.store(value, Ordering::Relaxed);
    }
}

#[repr(C)]
pub(super) struct Log {
    free: AtomicUsize,
    entries: [Entry; CAPACITY],
}

/// How far a log has been read.
#[derive(Default)]
pub(super) struct Cursor {
    at: usize,
    /// The entry at `at` as it was read, if it is one that may have grown since.
    growing: Option<[u64; 2]>,
}

/// What is new in a log, in the order in which it happened.
pub(super) struct News<'a> {
    /// The entry that was the newest last time, as it was then and as it is now.
    pub(super) grown: Option<[[u64; 2]; 2]>,
    /// Entries that will not change, the oldest last.
    pub(super) entries: &'a [Entry],
    /// A new entry that may yet grow, as it is now.
    pub(super) growing: Option<[u64; 2]>,
}

/// Room for one entry.
pub(super) struct Vacancy<'a> {
    log: &'a Log,
    entry: &'a Entry,
    at: usize,
}

impl Log {
    /// Loom's atomics cannot be made in a constant.
    #[cfg(loom)]
    pub(super) fn full() -> Self {
        let entry = |_| Entry { word: AtomicU64::new(0), value: AtomicU64::new(0) };
        Self { free: AtomicUsize::new(0), entries: std::array::from_fn(entry) }
    }

    #[cfg(not(loom))]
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

    /// The entry that was appended last. For the owner alone, who may make it grow.
    #[inline(always)]
    pub(super) fn newest(&self) -> Option<&Entry> {
        self.entries.get(self.free.load(Ordering::Relaxed))
    }

    /// What was published since the last call. `grows` tells by a word whether its entry may grow.
    pub(super) fn news(&self, cursor: &mut Cursor, grows: impl Fn(u64) -> bool) -> News<'_> {
        let free = self.free.load(Ordering::Acquire);
        let before = std::mem::replace(&mut cursor.at, free);
        let grown =
            cursor.growing.as_mut().zip(self.entries.get(before)).map(|(seen, entry)| {
                [std::mem::replace(seen, [entry.word(), entry.value()]), *seen]
            });
        let entries = self.entries.get(free..before).unwrap_or_default();
        let Some((newest, older)) = entries.split_first() else {
            return News { grown, entries, growing: None };
        };
        cursor.growing = Some([newest.word(), newest.value()]).filter(|&[word, _]| grows(word));
        News {
            grown,
            entries: if cursor.growing.is_some() { older } else { entries },
            growing: cursor.growing,
        }
    }

    /// Empties the log. For the owner alone.
    pub(super) fn reset(&self, cursor: &mut Cursor) {
        *cursor = Cursor { at: CAPACITY, growing: None };
        self.free.store(CAPACITY, Ordering::Relaxed);
    }
}

impl Vacancy<'_> {
    #[inline(always)]
    pub(super) fn fill(self, word: u64, value: u64) {
        self.entry.set(word, value);
        self.log.free.store(self.at, Ordering::Release);
    }
}
