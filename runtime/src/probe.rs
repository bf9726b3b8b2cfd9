//! Entering and leaving the state of a site.
//!
//! The program's function inlines the test of the gate, the end of a call that is just counted, and the
//! load of the thread's slot. In a library that load counts as a call, which costs least where the
//! program's values are saved for a call anyway.

use crate::caller::Caller;
use crate::recorder::calls;
use crate::recorder::key::{Extent, Key};
use crate::recorder::local::{self, Slot, Suspension};
use crate::recorder::node::Token;
use crate::registry::site::Site;
use crate::{ON, shared, stacks};

/// Where to turn when a site's gate says to ask. Asking may start the runtime and its outputs, which
/// are built on this module.
pub(crate) trait Ask {
    /// Sets the gate.
    fn ask(site: &'static Site);
}

/// For callers that must not start anything: such a call is not recorded.
pub(crate) struct Unasked;

impl Ask for Unasked {
    fn ask(_: &'static Site) {}
}

/// Enters the call of a function or a block, and returns the token that [`exit`] takes.
#[inline(always)]
pub(crate) fn enter<A: Ask>(site: &'static Site) -> Token {
    enter_if_on::<A, true>(site, Extent::Lexical)
}

/// The same for the wrapper of a library's function, whose calls are kept apart by their sites.
#[inline(always)]
pub(crate) fn enter_from<A: Ask>(site: &'static Site, caller: Caller) -> Token {
    let key = if ON { site.gate.key() } else { Key::OFF };
    if key == Key::OFF {
        return Token::NONE;
    }
    match stacks::known_site(caller) {
        Some(from) => enter_when_on::<A, true>(local::current(), key.at(from), site),
        None => enter_from_afar::<A>(site, caller),
    }
}

#[inline(never)]
fn enter_from_afar<A: Ask>(site: &'static Site, caller: Caller) -> Token {
    let key = key::<A>(site);
    if !key.is_on() {
        return Token::NONE;
    }
    attach();
    let key = stacks::find_site(caller).map_or(key, |from| key.at(from));
    enter_when_on::<A, true>(local::current(), key, site)
}

/// Enters a call that some guard will leave, and returns the token that [`exit_guarded`] takes.
#[inline(always)]
pub(crate) fn enter_guarded<A: Ask>(site: &'static Site, extent: Extent) -> Token {
    enter_if_on::<A, false>(site, extent)
}

#[inline(always)]
fn enter_if_on<A: Ask, const FUNCTION: bool>(site: &'static Site, extent: Extent) -> Token {
    let key = if ON { site.gate.key() } else { Key::OFF };
    if key == Key::OFF {
        return Token::NONE;
    }
    enter_when_on::<A, FUNCTION>(local::current(), key.within(extent), site)
}

#[inline(never)]
fn enter_when_on<A: Ask, const FUNCTION: bool>(
    slot: &'static Slot,
    key: Key,
    site: &'static Site,
) -> Token {
    calls::enter(slot, key, &site.gate, FUNCTION, || enter_slowly::<A>(key, site))
}

#[inline(never)]
fn enter_slowly<A: Ask>(missed: Key, site: &'static Site) -> Token {
    let key = key::<A>(site).within(missed.extent());
    enter_by_key(missed.site().map_or(key, |from| key.at(from)), site)
}

/// The key in the gate of `site`, after asking if it says to.
#[inline(always)]
pub(crate) fn key<A: Ask>(site: &'static Site) -> Key {
    if site.gate.key() == Key::ASK {
        A::ask(site);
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
    calls::enter_by_key(key, &site.gate)
}

/// Gives the thread a slot, unless it has one or is suspended.
#[inline]
pub(crate) fn attach() {
    #[cold]
    fn attach_now() {
        if let Some(mut suspension) = Suspension::begin() {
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
