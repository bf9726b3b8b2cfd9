//! What a call asks for, in one word, so that one comparison finds its node.
//!
//! ```text
//!  63  62    61   60          59       58        57     4  3      0
//! | 0 | ask | on | continued | traced | sampled | state   | extent |
//! ```
//!
//! While a state is only counted, its gate has the top bit and the place of its tally, and nothing else.
//!
//! To adopt a call path, a thread uses the path's hash in place of a state.
//!
//! For a call from a known call site, the low 32 bits of the state's field hold the complement of
//! the site's number, and the state's id lies above them. Each site thus gets a node of its own,
//! and rarely collides with its siblings in their parent's table.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use timed_state_profile::StateId;

/// How a call is delimited, which decides what happens when calls do not nest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    /// By a function or a block.
    Lexical,
    /// By a `Guard`.
    Guard,
    /// By a `Span`.
    Span,
    /// By the guard of a lock.
    Hold,
    /// By one poll of a future.
    Poll,
    /// By the guard of an adopted call path.
    Adoption,
}

impl Extent {
    /// Whether a value delimits the call, so that it can end at any time.
    pub(crate) fn is_guard(self) -> bool {
        !matches!(self, Self::Lexical | Self::Poll)
    }

    /// Whether it delimits a whole call of a state, and not a part of one or another thread's.
    pub(crate) fn is_whole(self) -> bool {
        !matches!(self, Self::Poll | Self::Adoption)
    }

    /// Whether the call goes on when the function around it returns.
    pub(crate) fn outlives_function(self) -> bool {
        matches!(self, Self::Span | Self::Hold)
    }
}

/// The number of a place from which a wrapped library is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CallSite(pub u16);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Key(pub(crate) u64);

/// The state's id starts here, which makes it an offset in bytes into a table of children.
pub(crate) const STATE_SHIFT: u32 = 4;
const EXTENT: u64 = (1 << STATE_SHIFT) - 1;
const PLACE: u64 = (u32::MAX as u64) << STATE_SHIFT;
const SAMPLED: u64 = 1 << 58;
const TRACED: u64 = 1 << 59;
const CONTINUED: u64 = 1 << 60;
const ON: u64 = 1 << 61;
const TALLIED: u64 = 1 << 63;

impl Key {
    /// Of a state that is off.
    pub const OFF: Self = Self(0);
    /// Of a state that must ask the registry before it can record.
    pub(crate) const ASK: Self = Self(1 << 62);

    /// For lexical calls of `state`, all of them timed.
    pub const fn of(state: StateId) -> Self {
        Self(ON | ((state.0 as u64) << STATE_SHIFT))
    }

    /// For calls that are only counted, in the slot's tally at `place`.
    pub(crate) const fn tallied(place: u16) -> Self {
        Self(TALLIED | place as u64)
    }

    /// The place of the tally, for a key that a gate holds.
    #[inline(always)]
    pub const fn tally(self) -> Option<usize> {
        if self.has(TALLIED) { Some((self.0 & !TALLIED) as usize) } else { None }
    }

    pub(crate) const fn adopting(path_hash: u64) -> Self {
        Self(ON | ((path_hash << STATE_SHIFT) % SAMPLED)).within(Extent::Adoption)
    }

    /// What finds this call's node where it is made for the call path that `adoption` adopts. No gate has that.
    #[inline]
    pub(crate) const fn for_path(self, adoption: Self) -> Self {
        Self((self.0 ^ (adoption.0 % SAMPLED) & !EXTENT) | Self::ASK.0)
    }

    /// The key of a lexical call, for a call of another extent.
    #[inline(always)]
    pub const fn within(self, extent: Extent) -> Self {
        Self(self.0 | extent as u64)
    }

    /// The same with the extent of the key whose word is `other`.
    #[inline(always)]
    pub const fn within_that_of(self, other: u64) -> Self {
        Self(self.0 | (other & EXTENT))
    }

    /// The key of a state, for a call from `site`.
    #[inline(always)]
    pub const fn at(self, site: CallSite) -> Self {
        let place = (!(site.0 as u32) as u64) << STATE_SHIFT;
        Self((self.0 & !PLACE) | ((self.0 & PLACE) << 32) | place)
    }

    pub const fn sampled(self, sampled: bool) -> Self {
        Self(if sampled { self.0 | SAMPLED } else { self.0 & !SAMPLED })
    }

    pub const fn traced(self, traced: bool) -> Self {
        Self(if traced { self.0 | TRACED } else { self.0 & !TRACED })
    }

    /// For a later part of a call that has been counted: a further poll of a future, or the rest of
    /// a call whose caller has ended.
    pub(crate) const fn continued(self) -> Self {
        Self(self.0 | CONTINUED)
    }

    pub const fn word(self) -> u64 {
        self.0
    }

    /// Whether this enters a state that records, on a call path.
    #[inline(always)]
    pub const fn is_on(self) -> bool {
        self.has(ON)
    }

    pub(crate) const fn is_sampled(self) -> bool {
        self.has(SAMPLED)
    }

    pub(crate) const fn is_traced(self) -> bool {
        self.has(TRACED)
    }

    pub(crate) const fn is_continued(self) -> bool {
        self.has(CONTINUED)
    }

    #[inline(always)]
    const fn has(self, flag: u64) -> bool {
        self.0 & flag != 0
    }

    /// What chooses its slot among a node's children.
    pub(crate) const fn place(self) -> u32 {
        (self.0 >> STATE_SHIFT) as u32
    }

    pub fn site(self) -> Option<CallSite> {
        let site = u16::try_from(!self.place()).ok();
        site.filter(|_| self.extent() != Extent::Adoption).map(CallSite)
    }

    pub(crate) fn state(self) -> StateId {
        let above_site = ((self.0 % SAMPLED) >> (STATE_SHIFT + 32)) as u32;
        StateId(if self.site().is_some() { above_site } else { self.place() })
    }

    pub const fn extent(self) -> Extent {
        match self.0 & EXTENT {
            0 => Extent::Lexical,
            1 => Extent::Guard,
            2 => Extent::Span,
            3 => Extent::Hold,
            4 => Extent::Poll,
            _ => Extent::Adoption,
        }
    }
}

/// How one declaration of a state records now. The filter and the budget work by setting gates.
pub struct Gate {
    key: AtomicU64,
    rate: AtomicU32,
}

impl Gate {
    /// The most calls that one timed call can stand for.
    pub const MAX_RATE: u32 = 1 << 16;

    pub const fn new(key: Key) -> Self {
        Self { key: AtomicU64::new(key.0), rate: AtomicU32::new(1) }
    }

    /// Relaxed is enough: a thread finds no node for a key before it has taken the shared lock.
    #[inline(always)]
    pub fn key(&self) -> Key {
        Key(self.key.load(Ordering::Relaxed))
    }

    /// Where the key is kept.
    pub fn word(&self) -> &AtomicU64 {
        &self.key
    }

    /// The sampling period: about one call in this many is timed.
    pub fn rate(&self) -> u32 {
        self.rate.load(Ordering::Relaxed)
    }

    pub fn set(&self, key: Key, rate: u32) {
        self.rate.store(rate.clamp(1, Self::MAX_RATE), Ordering::Relaxed);
        self.key.store(key.sampled(key.is_on() && rate > 1).0, Ordering::Relaxed);
    }
}

/// What a call hands back to end.
///
/// For most calls this is an odd serial number of their node. The counted call of a function, which has
/// to be cheapest, holds its caller's address instead: ending it then need not wait for any load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Token(pub(crate) usize);

impl Token {
    /// Of a call that is not recorded.
    pub const NONE: Self = Self(0);

    pub(crate) fn serial(number: usize) -> Self {
        Self((number << 1) | 1)
    }
}
