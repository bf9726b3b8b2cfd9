//! Entering and leaving the state of a site.
//!
//! Four things are inlined in the program's function: the test of the gate, the load of the
//! thread's slot, a tally, and the end of a counted-only call. In a shared library, loading a thread-local
//! value is a function call. That call costs least in the program's function, which saves its
//! registers for a call anyway.

use std::marker::PhantomData;

use crate::ON;
use crate::key::{Extent, Key, Token};
use crate::recorder::{calls, entry, local};
use crate::site::Site;

/// Enters the call of a function or a block, and returns the token that [`exit`] takes.
#[inline(always)]
pub fn enter(site: &'static Site) -> Token {
    let key = if ON { site.gate.key() } else { Key::OFF };
    if key == Key::OFF {
        return Token::NONE;
    }
    let slot = local::current();
    if key.tally().is_some() {
        return entry::tally(slot, key, site);
    }
    (slot.hot_path.enter_function)(slot, key, site)
}

/// Enters a call that some guard will leave, and returns the token that [`exit_guarded`] takes.
#[inline(always)]
pub fn enter_guarded(site: &'static Site, extent: Extent) -> Token {
    let key = if ON { site.gate.key() } else { Key::OFF };
    if key == Key::OFF {
        return Token::NONE;
    }
    let slot = local::current();
    if key.tally().is_some() {
        return entry::tally(slot, key, site);
    }
    (slot.hot_path.enter_guarded)(slot, key.within(extent), site)
}

#[inline(always)]
pub fn exit(token: Token) {
    if ON && token != Token::NONE {
        calls::exit_function(token);
    }
}

#[inline(always)]
pub fn exit_guarded(token: Token) {
    if ON && token != Token::NONE {
        calls::exit_guarded(token);
    }
}

/// Not `Send`, but `Sync`: a call ends on the thread where it began.
type OnItsThread = PhantomData<std::sync::MutexGuard<'static, ()>>;

/// The call of a function or a block, which ends when this drops.
pub struct Lexical(Token, OnItsThread);

impl Lexical {
    #[inline(always)]
    pub fn enter(site: &'static Site) -> Self {
        Self::leaving_by(enter(site))
    }

    #[inline(always)]
    pub fn leaving_by(token: Token) -> Self {
        Self(token, PhantomData)
    }

    /// False if its state was off.
    #[inline(always)]
    pub fn is_recorded(&self) -> bool {
        self.0 != Token::NONE
    }
}

impl Drop for Lexical {
    #[inline(always)]
    fn drop(&mut self) {
        exit(self.0);
    }
}

/// Any other call, which ends when this drops.
#[derive(Debug)]
pub struct Guarded(Token, OnItsThread);

impl Guarded {
    #[inline(always)]
    pub fn enter(site: &'static Site, extent: Extent) -> Self {
        Self::leaving_by(enter_guarded(site, extent))
    }

    #[inline(always)]
    pub fn leaving_by(token: Token) -> Self {
        Self(token, PhantomData)
    }

    /// False if its state was off.
    #[inline(always)]
    pub fn is_recorded(&self) -> bool {
        self.0 != Token::NONE
    }
}

impl Drop for Guarded {
    #[inline(always)]
    fn drop(&mut self) {
        exit_guarded(self.0);
    }
}
