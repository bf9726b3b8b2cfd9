//! Entering and leaving the state of a site.
//!
//! Three things are inlined in the program's function: the test of the gate, the load of the
//! thread's slot, and the end of a counted-only call. In a shared library, loading a thread-local
//! value is a function call. That call costs least in the program's function, which saves its
//! registers for a call anyway.

use crate::caller::Caller;
use crate::copies::{self, proxy};
use crate::recorder::calls;
use crate::recorder::key::{Extent, Key};
use crate::recorder::local::{self, HotPath, Slot, Suspension};
use crate::recorder::node::Token;
use crate::registry::site::Site;
use crate::{ON, output, shared, stacks};

/// The hot path of every slot in which this copy records.
pub(crate) const HOT_PATH: HotPath = HotPath {
    enter_function: enter_when_on::<true>,
    enter_guarded: enter_when_on::<false>,
    exit_function: calls::exit_uncounted,
    exit_guarded: calls::exit_uncounted,
};

/// Enters the call of a function or a block, and returns the token that [`exit`] takes.
#[inline(always)]
pub(crate) fn enter(site: &'static Site) -> Token {
    let key = if ON { site.gate.key() } else { Key::OFF };
    if key == Key::OFF {
        return Token::NONE;
    }
    let slot = local::current();
    (slot.hot_path.enter_function)(slot, key, site)
}

/// Enters a call that some guard will leave, and returns the token that [`exit_guarded`] takes.
#[inline(always)]
pub(crate) fn enter_guarded(site: &'static Site, extent: Extent) -> Token {
    let key = if ON { site.gate.key() } else { Key::OFF };
    if key == Key::OFF {
        return Token::NONE;
    }
    let slot = local::current();
    (slot.hot_path.enter_guarded)(slot, key.within(extent), site)
}

/// As [`enter`], for the wrapper of a library's function, whose calls are kept apart by their sites.
#[inline(always)]
pub(crate) fn enter_from(site: &'static Site, caller: Caller) -> Token {
    enter_from_on(local::current, site, caller)
}

/// The same, where `slot` gives the thread's slot.
#[inline(always)]
pub(crate) fn enter_from_on(
    slot: impl FnOnce() -> &'static Slot,
    site: &'static Site,
    caller: Caller,
) -> Token {
    let key = if ON { site.gate.key() } else { Key::OFF };
    if key == Key::OFF {
        return Token::NONE;
    }
    // A guest has no table of call sites, so it always takes the second branch.
    match stacks::known_site(caller) {
        Some(from) => enter_when_on::<true>(slot(), key.at(from), site),
        None => enter_from_afar(site, caller),
    }
}

#[inline(never)]
fn enter_from_afar(site: &'static Site, caller: Caller) -> Token {
    if let Some(token) = copies::known_host().and_then(|host| host.enter_from(site, &caller)) {
        return token;
    }
    let key = key(site);
    if !key.is_on() {
        return Token::NONE;
    }
    if let Some(host) = copies::known_host() {
        host.prepare(site);
        return host.enter_from(site, &caller).unwrap_or(Token::NONE);
    }
    attach();
    let key = stacks::find_site(caller).map_or(key, |from| key.at(from));
    enter_when_on::<true>(local::current(), key, site)
}

#[inline(never)]
fn enter_when_on<const FUNCTION: bool>(
    slot: &'static Slot,
    key: Key,
    site: &'static Site,
) -> Token {
    enter_on::<FUNCTION>(slot, key, site)
}

/// Enters a call on the thread whose slot this is, which is no proxy. The key may be any that a gate holds.
#[inline(always)]
pub(crate) fn enter_on<const FUNCTION: bool>(
    slot: &'static Slot,
    key: Key,
    site: &'static Site,
) -> Token {
    calls::enter(slot, key, &site.gate, FUNCTION, || enter_slowly(key, site))
}

#[inline(never)]
fn enter_slowly(missed: Key, site: &'static Site) -> Token {
    let key = key(site).within(missed.extent());
    enter_by_key(missed.site().map_or(key, |from| key.at(from)), site)
}

/// The key in the gate of `site`. The first state that is entered starts the runtime here.
#[inline(always)]
pub(crate) fn key(site: &'static Site) -> Key {
    #[cold]
    #[inline(never)]
    fn register(site: &'static Site) {
        match copies::host() {
            Some(host) => _ = host.site_for(site),
            None => _ = output::change(|shared| shared.registry.id(site)),
        }
    }
    if site.gate.key() == Key::ASK {
        register(site);
    }
    site.gate.key()
}

/// Enters a call of `site` with a key that its gate has had.
#[inline]
pub(crate) fn enter_by_key(key: Key, site: &'static Site) -> Token {
    if !key.is_on() {
        return Token::NONE;
    }
    attach();
    match copies::known_host() {
        Some(_) => local::attached().map_or(Token::NONE, |proxy| proxy::enter(proxy, key, site)),
        None => calls::enter_by_key(key, &site.gate),
    }
}

/// Gives the thread a slot, unless it has one or is suspended.
#[inline]
pub(crate) fn attach() {
    #[cold]
    fn attach_now() {
        if let Some(host) = copies::host() {
            host.attach();
        } else if let Some(mut suspension) = Suspension::begin() {
            local::contain(|| shared::attach(&mut suspension));
        }
    }
    if local::attached().is_none() {
        attach_now();
    }
}

#[inline(always)]
pub(crate) fn exit(token: Token) {
    if ON && token != Token::NONE {
        calls::exit_function(token);
    }
}

#[inline(always)]
pub(crate) fn exit_guarded(token: Token) {
    if ON && token != Token::NONE {
        calls::exit_guarded(token);
    }
}
