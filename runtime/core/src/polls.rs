//! The times that a future's call carries from one poll to the next.

use crate::clock::{Reading, Ticks};
use crate::key::Token;
use crate::key::{Extent, Key};
use crate::recorder::calls::FutureId;
use crate::recorder::local::{self, Slot};
use crate::recorder::{calls, entry, notes};
use crate::site::Site;

/// Three words that begin as [`Polls::NONE`] or [`Polls::COUNTED`]. Only the copy of this crate that records the call gives them a meaning.
#[derive(Debug)]
#[repr(C)]
pub struct Polls {
    /// As of the first poll, so that a call ends as it began, whatever the filter does meanwhile.
    /// It is marked as continued once the future has been suspended with a guard open.
    key: Key,
    began: Reading,
    busy: Ticks,
}

impl Polls {
    pub const NONE: Self = Self { key: Key::OFF, began: Reading(0), busy: Ticks::ZERO };
    /// For the rest of a call that has been counted already.
    pub const COUNTED: Self = Self { began: Reading(1), ..Self::NONE };

    /// Whether a poll of a call of `site` is to be recorded. The site is registered first if need be.
    pub fn is_on(&self, site: &'static Site) -> bool {
        let in_gate = entry::key(site);
        self.next_key(in_gate).is_on() || in_gate.tally().is_some()
    }

    /// Whether the call has yet to begin, and will not be recorded.
    #[inline]
    pub fn is_off(&self, site: &Site) -> bool {
        self.is_first() && site.gate.key() == Key::OFF
    }

    /// Begins the next poll of a call of `site`, on the thread whose slot this is.
    #[inline(never)]
    pub fn begin_on(&mut self, site: &'static Site, slot: &'static Slot) -> Token {
        let key = self.next_key(site.gate.key());
        match calls::enter(slot, key, &site.gate, false, || Token::NONE) {
            Token::NONE => self.begin_slowly(site),
            token => self.note_begin(key, slot, token),
        }
    }

    /// The state may be new, the thread may lack a slot, or the poll's node may not be at hand.
    #[inline(never)]
    fn begin_slowly(&mut self, site: &'static Site) -> Token {
        let in_gate = entry::key(site);
        if self.is_first() && in_gate.tally().is_some() {
            return match self.is_counted() {
                true => Token::NONE,
                false => entry::tally(local::current(), in_gate, site),
            };
        }
        let key = self.next_key(in_gate);
        let token = entry::enter_by_key(key, site);
        self.note_begin(key, local::current(), token)
    }

    #[inline]
    fn is_first(&self) -> bool {
        self.key == Key::OFF
    }

    #[inline]
    fn is_counted(&self) -> bool {
        self.began != Self::NONE.began
    }

    #[inline]
    fn next_key(&self, in_gate: Key) -> Key {
        // The call's length is the sum of its polls, so they are never sampled.
        let key =
            if self.is_first() { in_gate.sampled(false).within(Extent::Poll) } else { self.key };
        if self.is_counted() { key.continued() } else { key }
    }

    fn note_begin(&mut self, key: Key, slot: &'static Slot, token: Token) -> Token {
        if self.is_first() && token != Token::NONE {
            (self.key, self.began) = (key, calls::latest_start(slot));
        } else if self.key.is_continued() && token != Token::NONE {
            calls::unpark(slot, self.id());
        }
        token
    }

    fn id(&self) -> FutureId {
        FutureId(self.key.continued().word(), self.began.0)
    }

    /// Ends the poll that was given `token`, and after the last one the call.
    #[inline(never)]
    pub fn end_on(&mut self, token: Token, is_last: bool, slot: &'static Slot) {
        let may_hold_guards = !is_last && !calls::is_innermost(slot, token);
        if may_hold_guards {
            self.key = self.key.continued();
        }
        let Some(poll) = calls::end(slot, token, may_hold_guards.then(|| self.id())) else {
            return;
        };
        self.busy += poll.length;
        if is_last {
            notes::future_done(slot, poll, self.busy, self.began);
        }
    }
}
