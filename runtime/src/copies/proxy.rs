//! How a guest's calls reach the host.
//!
//! Each of a guest's threads has a *proxy*: a slot that records nothing. The code that is inlined in the program
//! jumps to functions that it finds in the thread's slot, and a proxy's functions go on to the host's. So a copy that
//! is alone makes no test for others.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::OnceLock;

use timed_state_profile::{MetricId, StateId};

use super::interface::{Calls, HostSite, HostThread, Runtime};
use super::known_host;
use crate::caller::Caller;
use crate::recorder::key::{Extent, Key};
use crate::recorder::local::{self, HotPath, Slot, Suspension};
use crate::recorder::node::Token;
use crate::recorder::threads;
use crate::registry::site::Site;
use crate::state::polls::Polls;
use crate::sys::hooks::ThreadExit;

const HOT_PATH: HotPath = HotPath {
    enter_function: enter_in_host::<true>,
    enter_guarded: enter_in_host::<false>,
    exit_function: |proxy, _, token| exit_in_host::<true>(proxy, token),
    exit_guarded: |proxy, _, token| exit_in_host::<false>(proxy, token),
};

#[inline(always)]
fn in_host(proxy: &Slot) -> &(HostThread, Calls) {
    // SAFETY: only a slot that has this has the functions that call here.
    unsafe { proxy.in_host.as_ref().unwrap_unchecked() }
}

fn enter_in_host<const FUNCTION: bool>(
    proxy: &'static Slot,
    key: Key,
    site: &'static Site,
) -> Token {
    let Some(hosted) = site.in_host() else { return enter_undeclared(proxy, key, site) };
    let (thread, calls) = in_host(proxy);
    let enter = if FUNCTION { calls.enter_function } else { calls.enter_guarded };
    // SAFETY: the host gave the site, and gave the thread on this thread.
    unsafe { enter(*thread, key.word(), hosted) }
}

#[inline(always)]
fn exit_in_host<const FUNCTION: bool>(proxy: &'static Slot, token: Token) {
    let (thread, calls) = in_host(proxy);
    let exit = if FUNCTION { calls.exit_function } else { calls.exit_guarded };
    // SAFETY: as above.
    unsafe { exit(*thread, MaybeUninit::uninit(), token) }
}

#[cold]
#[inline(never)]
fn enter_undeclared(proxy: &'static Slot, key: Key, site: &'static Site) -> Token {
    let hosted = known_host().and_then(|host| host.site_for(site));
    hosted.map_or(Token::NONE, |_| enter(proxy, key, site))
}

/// Enters a call on the thread whose proxy this is.
pub(crate) fn enter(proxy: &'static Slot, key: Key, site: &'static Site) -> Token {
    match key.extent() {
        Extent::Lexical => (proxy.hot_path.enter_function)(proxy, key, site),
        _ => (proxy.hot_path.enter_guarded)(proxy, key, site),
    }
}

extern "C" fn detach(_: *mut c_void) {
    let Some(mut suspension) = Suspension::begin() else { return };
    threads::note_end();
    if let Some(proxy) = suspension.slot() {
        suspension.set_slot(None);
        // SAFETY: `attach` leaked this box. Only this thread knew of it, and is in no call that uses it.
        drop(unsafe { Box::from_raw(std::ptr::from_ref(proxy).cast_mut()) });
    }
}

/// The calls that a guest makes often. They all concern the calling thread.
impl Runtime {
    /// Gives the thread a proxy, and a slot in the host, unless it is in the code of either copy.
    pub(crate) fn attach(&self) {
        static EXIT: OnceLock<Option<ThreadExit>> = OnceLock::new();
        let Some(mut suspension) = Suspension::begin() else { return };
        let thread = (self.attach)();
        if !thread.0.is_null() {
            let proxy = Box::leak(Box::new(Slot::with(HOT_PATH, Some((thread, self.calls)))));
            suspension.set_slot(Some(proxy));
            EXIT.get_or_init(|| ThreadExit::new(detach)).inspect(|exit| exit.arm());
        }
    }

    /// The host's site for `site`, if the thread can enter it now.
    fn ready_for(&self, site: &'static Site) -> Option<HostSite> {
        crate::probe::attach();
        local::attached().and_then(|_| self.site_for(site))
    }

    pub(crate) fn enter_from(&self, site: &'static Site, caller: Caller) -> Token {
        // SAFETY: the host gave the site.
        self.ready_for(site).map_or(Token::NONE, |site| unsafe { (self.enter_from)(site, &caller) })
    }

    pub(crate) fn begin_poll(&self, site: &'static Site, polls: &mut Polls) -> Token {
        // SAFETY: as above.
        self.ready_for(site).map_or(Token::NONE, |site| unsafe { (self.begin_poll)(site, polls) })
    }

    pub(crate) fn end_poll(&self, token: Token, polls: &mut Polls, is_last: bool) {
        (self.end_poll)(token, polls, is_last);
    }

    pub(crate) fn add(&self, metric: MetricId, amount: u64) {
        (self.add)(metric.0, amount);
    }

    pub(crate) fn state_id(&self, site: &'static Site) -> Option<StateId> {
        // SAFETY: as above.
        self.site_for(site).map(|site| StateId(unsafe { (self.state_id)(site) }))
    }
}
