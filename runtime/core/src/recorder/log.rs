//! The log, in which call lengths and message sizes wait to be added to histograms. Work that
//! depends on a reading of the clock delays the next reading, so that work is cheaper in batches.
//!
//! The log fills from the top down. The owner writes a record and then publishes it by lowering
//! `free`. Records are overwritten only after a [`Log::reset`], which takes the reader's cursor,
//! and so the lock that guards it: a reader never waits for the owner.

use super::shared_word::SharedWord;
use crate::clock::Ticks;
use crate::times::PathIndex;

/// 8 KiB: small enough to stay in the first-level cache beside the program's data.
pub(super) const CAPACITY: usize = if cfg!(loom) { 2 } else { 512 };

/// Names the sampled calls from one path to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct EdgeId(pub(super) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Record {
    /// A call that stands only for itself.
    Call {
        path: PathIndex,
        length: Ticks,
    },
    /// A call that was chosen with a chance of one in `rate`.
    Sample {
        edge: EdgeId,
        length: Ticks,
        rate: u32,
    },
    /// The self time of such a call.
    SelfSample {
        path: PathIndex,
        length: Ticks,
        rate: u32,
    },
    /// A call has ended that belongs in no histogram, such as one poll of a future.
    Unlisted,
    /// A future has ended, this long after its first poll.
    Elapsed {
        path: PathIndex,
        length: Ticks,
    },
    /// A message, to the world rank `peer` if that is known.
    Sent {
        path: PathIndex,
        bytes: u64,
        peer: Option<u32>,
    },
    Received {
        path: PathIndex,
        bytes: u64,
    },
    /// The call completes a transfer whose bytes have been charged to another.
    Completed {
        path: PathIndex,
        bytes: u64,
    },
    /// The clock went backwards during a call.
    ClockWentBack,
}

/// All of a record but its length or size.
///
/// ```text
///  63        32  31  28  27          0
/// | rate, peer | kind  | path or edge |
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Head(u64);

const KIND_SHIFT: u32 = 28;

impl Head {
    pub(super) const UNLISTED: Self = Self(7 << KIND_SHIFT);

    /// The path if this is of a `Record::Call`. For any other record it is beyond all paths, so that
    /// the test of a bound also tells the kind.
    #[inline(always)]
    pub(super) fn path_of_call(self) -> usize {
        usize::try_from(self.0).unwrap_or(usize::MAX)
    }

    #[inline(always)]
    pub(super) fn is_of_call(self) -> bool {
        self.0 < 1 << KIND_SHIFT
    }

    /// The record that has this head. `value` is its length or size.
    #[inline(always)]
    pub(super) fn with(self, value: Ticks) -> Record {
        let (target, detail) = (self.0 as u32 % (1 << KIND_SHIFT), (self.0 >> 32) as u32);
        let (path, length, bytes) = (PathIndex(target), value, value.0 as u64);
        match self.0 as u32 >> KIND_SHIFT {
            0 => Record::Call { path, length },
            1 => Record::Sample { edge: EdgeId(target), length, rate: detail },
            2 => Record::SelfSample { path, length, rate: detail },
            3 => Record::Elapsed { path, length },
            4 => Record::Sent { path, bytes, peer: detail.checked_sub(1) },
            5 => Record::Received { path, bytes },
            6 => Record::ClockWentBack,
            8 => Record::Completed { path, bytes },
            _ => Record::Unlisted,
        }
    }
}

impl Record {
    /// The inverse of [`Head::with`].
    #[inline(always)]
    pub(super) fn split(self) -> (Head, Ticks) {
        let (kind, target, detail, value) = match self {
            Self::Call { path, length } => (0, path.0, 0, length),
            Self::Sample { edge, length, rate } => (1, edge.0, rate, length),
            Self::SelfSample { path, length, rate } => (2, path.0, rate, length),
            Self::Elapsed { path, length } => (3, path.0, 0, length),
            Self::Sent { path, bytes, peer } => {
                (4, path.0, peer.map_or(0, |peer| peer.wrapping_add(1)), Ticks(bytes as i64))
            }
            Self::Received { path, bytes } => (5, path.0, 0, Ticks(bytes as i64)),
            Self::Completed { path, bytes } => (8, path.0, 0, Ticks(bytes as i64)),
            Self::ClockWentBack => (6, 0, 0, Ticks::ZERO),
            Self::Unlisted => (7, 0, 0, Ticks::ZERO),
        };
        (Head((u64::from(detail) << 32) | (kind << KIND_SHIFT) | u64::from(target)), value)
    }
}

/// A record as the log holds it.
#[repr(align(16))]
#[derive(Default)]
pub(super) struct Entry([SharedWord; 2]);

impl Entry {
    #[inline(always)]
    pub(super) fn head(&self) -> Head {
        Head(self.0[0].get())
    }

    #[inline(always)]
    pub(super) fn record(&self) -> Record {
        self.head().with(self.value())
    }

    #[inline(always)]
    pub(super) fn value(&self) -> Ticks {
        Ticks(self.0[1].get() as i64)
    }
}

#[repr(C)]
pub(super) struct Log {
    entries: [Entry; CAPACITY],
    /// The size in bytes of the entries that are not in use. The hot path then needs no shift.
    free: SharedWord,
}

const ENTRY: usize = size_of::<Entry>();

/// How many of a log's records have been read.
#[derive(Default)]
pub(super) struct Cursor(usize);

/// Whether the log has room for another record. If not, the owner must reset it at once.
#[derive(Clone, Copy, PartialEq, Eq)]
#[must_use]
pub(super) enum Room {
    Left,
    Full,
}

impl Log {
    #[cfg(not(loom))]
    pub(super) const fn empty() -> Self {
        let entries = [const { Entry([SharedWord::zero(), SharedWord::zero()]) }; CAPACITY];
        Self { entries, free: SharedWord::zero() }
    }

    /// For the owner alone, and not before the first reset.
    #[inline(always)]
    pub(super) fn append(&self, head: Head, value: Ticks) -> Room {
        let at = (self.free.get() as usize).wrapping_sub(ENTRY) & ((CAPACITY - 1) * ENTRY);
        self.entries[at / ENTRY].0[0].set(head.0);
        self.entries[at / ENTRY].0[1].set(value.0 as u64);
        self.free.set(at as u64);
        if at == 0 { Room::Full } else { Room::Left }
    }

    /// For an owner that cannot reset its full log now: gives up the latest record, so that the next fills it again.
    pub(super) fn take_back(&self) {
        self.free.set(ENTRY as u64);
    }

    /// It grows by one with each record that is published.
    pub(super) fn len(&self) -> usize {
        CAPACITY - self.free.read() as usize / ENTRY
    }

    /// What was published since the last call, the oldest last.
    pub(super) fn news(&self, cursor: &mut Cursor) -> &[Entry] {
        let len = self.len();
        self.entries
            .get(CAPACITY - len..CAPACITY - std::mem::replace(&mut cursor.0, len))
            .unwrap_or_default()
    }

    /// Empties the log. For the owner alone.
    pub(super) fn reset(&self, cursor: &mut Cursor) {
        self.reset_without(0, cursor);
    }

    /// The same, but it will be full `unused` records sooner.
    pub(super) fn reset_without(&self, unused: usize, cursor: &mut Cursor) {
        *cursor = Cursor(unused);
        self.free.set(((CAPACITY - unused) * ENTRY) as u64);
    }
}

#[cfg(loom)]
impl Default for Log {
    fn default() -> Self {
        Self { entries: std::array::from_fn(|_| Entry::default()), free: SharedWord::default() }
    }
}
