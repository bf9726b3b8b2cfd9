//! The times that a future's call carries from one poll to the next.

use crate::clock::{Reading, Ticks};
use crate::recorder::key::{Extent, Key};
use crate::recorder::local::{self, Slot};
use crate::recorder::node::Token;
use crate::recorder::{calls, notes};
use crate::registry::site::Site;
use crate::{copies, probe};

/// Three words that begin as zero. A guest leaves their meaning to the host.
#[derive(Debug)]
#[repr(C)]
pub(crate) struct Polls {
    /// As of the first poll, so that a call ends as it began, whatever the filter does meanwhile.
    key: Key,
    began: Reading,
    busy: Ticks,
}

impl Polls {
    pub(super) const NONE: Self = Self { key: Key::OFF, began: Reading(0), busy: Ticks::ZERO };

    /// Begins the next poll of a call of `site`.
    #[inline]
    pub(crate) fn begin(&mut self, site: &'static Site) -> Token {
        if self.is_first() && site.gate.key() == Key::OFF {
            return Token::NONE;
        }
        let in_host = copies::known_host().and_then(|host| host.begin_poll(site, self));
        in_host.unwrap_or_else(|| self.begin_on(site, local::current()))
    }

    /// The same on the thread whose slot this is.
    #[inline(never)]
    pub(crate) fn begin_on(&mut self, site: &'static Site, slot: &'static Slot) -> Token {
        let key = self.next_key(site.gate.key());
        match calls::enter(slot, key, &site.gate, false, || Token::NONE) {
            Token::NONE => self.begin_slowly(site),
            token => self.note_begin(key, slot, token),
        }
    }

    /// The state may be new, the thread may lack a slot, or the poll's node may not be at hand.
    #[inline(never)]
    fn begin_slowly(&mut self, site: &'static Site) -> Token {
        let key = self.next_key(probe::key(site));
        if let Some(host) = copies::known_host().filter(|_| key.is_on()) {
            host.prepare(site);
            return host.begin_poll(site, self).unwrap_or(Token::NONE);
        }
        let token = probe::enter_by_key(key, site);
        self.note_begin(key, local::current(), token)
    }

    fn is_first(&self) -> bool {
        self.key == Key::OFF
    }

    fn next_key(&self, in_gate: Key) -> Key {
        // The call's length is the sum of its polls, so they are never sampled.
        if self.is_first() {
            in_gate.sampled(false).within(Extent::Poll)
        } else {
            self.key.continued()
        }
    }

    fn note_begin(&mut self, key: Key, slot: &Slot, token: Token) -> Token {
        if self.is_first() && token != Token::NONE {
            (self.key, self.began) = (key, calls::latest_start(slot));
        }
        token
    }

    /// Ends the poll that was given `token`, and after the last one the call.
    #[inline]
    pub(crate) fn end(&mut self, token: Token, is_last: bool) {
        match copies::known_host() {
            Some(host) => host.end_poll(token, self, is_last),
            None => self.end_on(token, is_last, local::current()),
        }
    }

    /// The same on the thread whose slot this is.
    #[inline(never)]
    pub(crate) fn end_on(&mut self, token: Token, is_last: bool, slot: &'static Slot) {
        let Some(poll) = calls::end(slot, token) else { return };
        self.busy += poll.length;
        if is_last {
            notes::future_done(slot, poll, self.busy, self.began);
        }
    }
}
