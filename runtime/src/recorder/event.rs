//! What a log holds: a word that says what happened, and a value.
//!
//! ```text
//! 63       44 43         28 27     8  7  6  5  4        3   2  1        0
//! | serial   | weight - 1  | state  | 0 | 1 | adoption | resumed | scope | untimed | exit |   a call
//! | payload                         | 0 | 0 | which note                          |   a note
//! | frees | reallocations | allocations | 1 | 0 |                                 |   a tally
//! ```
//!
//! A call's value is the time in ticks. Its exit is its entry with the lowest bit set. A tally's
//! value is bytes allocated. An untimed entry stands for a run of calls, and its value counts their
//! entries and exits. Both grow in place for as long as they are the log's newest entry.

use timed_state_profile::StateId;

/// How a call is delimited, which decides what happens when calls do not nest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    /// By a function or a block.
    Lexical,
    /// By a `Guard`.
    Guard,
    /// By a `Span`.
    Span,
    /// By one poll of a future.
    Poll,
}

/// A fact that belongs to the call around it, or to the one that has just ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Note {
    /// The future whose poll has just ended is done, after this many ticks in polls.
    Busy = 1,
    /// And after this many ticks in all.
    Elapsed,
    /// Bytes sent. The payload is the receiver's rank plus one, or zero.
    Sent,
    /// Bytes received.
    Received,
}

impl Note {
    const ALL: [Note; 4] = [Note::Busy, Note::Elapsed, Note::Sent, Note::Received];
}

/// What a tally counts. Each has 18 bits of the word, of which the highest is never set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HeapUse {
    Alloc = 8,
    Realloc = 26,
    Free = 44,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Word(pub(crate) u64);

const EXIT: u64 = 1;
const UNTIMED: u64 = 1 << 1;
const EXTENT_SHIFT: u32 = 2;
const RESUMED: u64 = 1 << 4;
const ADOPTION: u64 = 1 << 5;
const CALL: u64 = 1 << 6;
const TALLY: u64 = 1 << 7;
const STATE_SHIFT: u32 = 8;
const STATE: u64 = (Word::STATES as u64 - 1) << STATE_SHIFT;
const WEIGHT_SHIFT: u32 = 28;
const WEIGHT: u64 = (Word::MAX_WEIGHT as u64 - 1) << WEIGHT_SHIFT;
const SERIAL_SHIFT: u32 = 44;

impl Word {
    /// No event: what a state that is off yields.
    pub(crate) const NONE: Word = Word(0);
    /// Begins work for another thread. It is never in a log; only its exit is.
    pub(crate) const ADOPTION: Word = Word(CALL | ADOPTION);
    /// A tally of nothing.
    pub(crate) const TALLY: Word = Word(TALLY);
    /// How many state ids fit.
    pub(crate) const STATES: u32 = 1 << 20;
    /// The most calls that one timed call can stand for.
    pub(crate) const MAX_WEIGHT: u32 = 1 << 16;

    /// The entry to a lexical call of `state`, of which one in `weight` is timed.
    pub(crate) const fn call(state: StateId, weight: u32) -> Word {
        // Where no serial number is needed, its place holds the chance of being timed.
        let chance = if weight > 1 { (u64::MAX / weight as u64) >> SERIAL_SHIFT } else { 0 };
        Word(
            CALL | ((state.0 as u64) << STATE_SHIFT)
                | ((weight as u64 - 1) << WEIGHT_SHIFT)
                | (chance << SERIAL_SHIFT),
        )
    }

    #[inline(always)]
    pub(crate) const fn note(note: Note, payload: u32) -> Word {
        Word(note as u64 | ((payload as u64) << STATE_SHIFT))
    }

    #[inline(always)]
    pub(crate) const fn is_tally(self) -> bool {
        self.0 & TALLY != 0
    }

    /// Whether an entry with this word may grow in place.
    #[inline(always)]
    pub(crate) const fn grows(self) -> bool {
        self.is_tally() || self.is_untimed_entry()
    }

    /// The tally with one more of `what`. `None` if this is no tally, or a full one.
    #[inline(always)]
    pub(crate) const fn counting(self, what: HeapUse) -> Option<Word> {
        let more = self.0.wrapping_add(1 << what as u32);
        if more & (TALLY | (1 << (what as u32 + 17))) == TALLY { Some(Word(more)) } else { None }
    }

    #[inline(always)]
    pub(crate) const fn count_of(self, what: HeapUse) -> u64 {
        (self.0 >> what as u32) & ((1 << 18) - 1)
    }

    /// The serial number tells apart open guards of one state. It may wrap.
    #[inline(always)]
    pub(crate) const fn within(self, extent: Extent, serial: u32) -> Word {
        Word(
            (self.0 & !(u64::MAX << SERIAL_SHIFT))
                | ((extent as u64) << EXTENT_SHIFT)
                | ((serial as u64) << SERIAL_SHIFT),
        )
    }

    #[inline(always)]
    pub(crate) const fn exit(self) -> Word {
        Word(self.0 | EXIT)
    }

    /// The entry that this exit ends.
    #[inline(always)]
    pub(crate) const fn entry(self) -> Word {
        Word(self.0 & !EXIT)
    }

    #[inline(always)]
    pub(crate) const fn untimed(self) -> Word {
        Word(self.0 | UNTIMED)
    }

    #[inline(always)]
    pub(crate) const fn unweighted(self) -> Word {
        Word(self.0 & !WEIGHT)
    }

    /// A poll other than the first.
    #[inline(always)]
    pub(crate) const fn resumed(self) -> Word {
        Word(self.0 | RESUMED)
    }

    #[inline(always)]
    pub(crate) const fn is_call(self) -> bool {
        self.0 & CALL != 0
    }

    #[inline(always)]
    pub(crate) const fn is_exit(self) -> bool {
        self.0 & EXIT != 0
    }

    #[inline(always)]
    pub(crate) const fn is_untimed(self) -> bool {
        self.0 & UNTIMED != 0
    }

    #[inline(always)]
    pub(crate) const fn is_resumed(self) -> bool {
        self.0 & RESUMED != 0
    }

    /// Whether this is the entry to a call that is timed and stands only for itself.
    #[inline(always)]
    pub(crate) const fn is_exact_entry(self) -> bool {
        self.0 & (CALL | EXIT | UNTIMED | WEIGHT) == CALL
    }

    /// Whether this is the entry to a call that is only counted.
    #[inline(always)]
    pub(crate) const fn is_untimed_entry(self) -> bool {
        self.0 & (CALL | EXIT | UNTIMED) == CALL | UNTIMED
    }

    #[inline(always)]
    pub(crate) const fn extent(self) -> Extent {
        match (self.0 >> EXTENT_SHIFT) & 3 {
            0 => Extent::Lexical,
            1 => Extent::Guard,
            2 => Extent::Span,
            _ => Extent::Poll,
        }
    }

    #[inline(always)]
    pub(crate) const fn state(self) -> StateId {
        StateId(((self.0 & STATE) >> STATE_SHIFT) as u32)
    }

    #[inline(always)]
    pub(crate) const fn weight(self) -> u32 {
        ((self.0 & WEIGHT) >> WEIGHT_SHIFT) as u32 + 1
    }

    #[inline(always)]
    pub(crate) fn as_note(self) -> Option<(Note, u32)> {
        let note = Note::ALL.get(usize::from(self.0 as u8).wrapping_sub(1))?;
        Some((*note, (self.0 >> STATE_SHIFT) as u32))
    }
}
