//! The times that a future's call carries from one poll to the next.

use crate::clock::{Reading, Ticks};
use crate::recorder::key::{Extent, Key};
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
    pub(crate) fn begin(&mut self, site: &'static Site) -> Token {
        let is_first = self.key == Key::OFF;
        // The call's length is the sum of its polls, so they are never sampled.
        let key = match is_first {
            true => probe::key(site).sampled(false).within(Extent::Poll),
            false => self.key.continued(),
        };
        if let Some(host) = copies::known_host().filter(|_| !is_first || key.is_on()) {
            return host.begin_poll(site, self);
        }
        self.key = key;
        let token = probe::enter_by_key(key, site);
        if is_first && token != Token::NONE {
            self.began = calls::latest_start();
        }
        token
    }

    /// Ends the poll that was given `token`, and after the last one the call.
    pub(crate) fn end(&mut self, token: Token, is_last: bool) {
        if let Some(host) = copies::known_host() {
            return host.end_poll(token, self, is_last);
        }
        let Some(poll) = calls::end(token) else { return };
        self.busy += poll.length;
        if is_last {
            notes::future_done(poll, self.busy, self.began);
        }
    }
}
