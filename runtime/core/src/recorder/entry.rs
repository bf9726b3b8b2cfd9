//! From a site to the hot path: registering the site, and giving the thread a slot, where a call finds either missing.

use super::calls;
use super::local::{self, HotPath, Slot};
use crate::key::{Key, Token};
use crate::site::Site;
use crate::tally::TallyRef;

/// The hot path of every slot that records.
pub(super) const HOT_PATH: HotPath = HotPath {
    enter_function,
    enter_guarded,
    enter_prepared: |_, key, site| calls::enter_by_key(key, &site.gate),
    exit_function: calls::exit_uncounted,
    exit_guarded: calls::exit_uncounted,
};

/// Enters a function's call on the thread whose slot this is. The slot records, or is that of no thread.
#[inline(never)]
pub fn enter_function(slot: &'static Slot, key: Key, site: &'static Site) -> Token {
    enter_on::<true>(slot, key, site)
}

#[inline(never)]
fn enter_guarded(slot: &'static Slot, key: Key, site: &'static Site) -> Token {
    enter_on::<false>(slot, key, site)
}

/// As [`enter_function`], for any extent. The key may be any that a gate holds.
#[inline(always)]
pub fn enter_on<const FUNCTION: bool>(slot: &'static Slot, key: Key, site: &'static Site) -> Token {
    calls::enter(slot, key, &site.gate, FUNCTION, || enter_slowly(key, site))
}

#[inline(never)]
fn enter_slowly(missed: Key, site: &'static Site) -> Token {
    let in_gate = key(site);
    if in_gate.tally().is_some() {
        return tally(local::current(), in_gate, site);
    }
    let key = in_gate.within(missed.extent());
    enter_by_key(missed.site().map_or(key, |from| key.at(from)), site)
}

/// Counts a call whose gate has given `key`, which is that of a tally. The call needs no end.
#[inline(always)]
pub(crate) fn tally(slot: &'static Slot, key: Key, site: &'static Site) -> Token {
    if slot.tally(key).add() >= 0 {
        refill(slot, key, site);
    }
    Token::NONE
}

/// As a C function it cannot unwind, so the program's function needs no landing pad for it.
#[cold]
#[inline(never)]
extern "C" fn refill(counted_in: &'static Slot, key: Key, site: &'static Site) {
    if counted_in.if_attached().is_none() {
        (site.setup.attach)();
        local::attached().inspect(|slot| _ = slot.tally(key).add());
    }
    local::attached().inspect(|slot| (site.setup.refill)(site, TallyRef::in_slot(slot.tally(key))));
}

/// The key in the gate of `site`, which is registered first if need be. The first state starts the runtime here.
#[inline(always)]
pub fn key(site: &'static Site) -> Key {
    if site.gate.key() == Key::ASK {
        (site.setup.register)(site);
    }
    site.gate.key()
}

/// Enters a call of `site` with a key that its gate has had.
#[inline]
pub(crate) fn enter_by_key(key: Key, site: &'static Site) -> Token {
    if !key.is_on() {
        return Token::NONE;
    }
    if local::attached().is_none() {
        (site.setup.attach)();
    }
    local::attached().map_or(Token::NONE, |slot| (slot.hot_path.enter_prepared)(slot, key, site))
}
