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

use super::interface::{Calls, HostThread, Runtime};
use super::known_host;
use crate::caller::Caller;
use crate::recorder::key::{Extent, Key};
use crate::recorder::local::{self, HotPath, Slot, Suspension};
use crate::recorder::node::Token;
use crate::recorder::notes::{Moved, Receipt};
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

/// Charges an amount in the host. `slot` is the calling thread's, and the result is `None` unless it is a proxy.
///
/// [`Runtime::add`] also serves a thread that has no proxy, but takes more instructions than `count!` can spare.
#[inline(always)]
pub(crate) fn add(slot: &Slot, metric: MetricId, amount: u64) -> Option<()> {
    let (thread, calls) = slot.in_host.as_ref()?;
    // SAFETY: the host gave the thread on this thread.
    unsafe { (calls.add)(metric.0, amount, *thread) };
    Some(())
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

/// The calling thread as the host knows it, if the thread has a proxy.
#[inline(always)]
pub(super) fn thread() -> Option<HostThread> {
    local::current().in_host.as_ref().map(|&(thread, _)| thread)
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

    /// The calling thread. Even one that has no proxy may be in states that it entered through another copy.
    #[inline(always)]
    pub(super) fn any_thread(&self) -> HostThread {
        thread().unwrap_or_else(|| (self.this_thread)())
    }

    /// Gives the thread a proxy, and tells the host of `site`, if that has yet to be done.
    pub(crate) fn prepare(&self, site: &'static Site) {
        crate::probe::attach();
        thread().inspect(|_| _ = self.site_for(site));
    }

    /// `None` if the host is not [prepared](Self::prepare) for it.
    #[inline(always)]
    pub(crate) fn enter_from(&self, site: &'static Site, caller: &Caller) -> Option<Token> {
        // SAFETY: the host gave the site, and gave the thread on this thread.
        Some(unsafe { (self.enter_from)(thread()?, site.in_host()?, caller) })
    }

    /// `None` if the host is not [prepared](Self::prepare) for it.
    #[inline(always)]
    pub(crate) fn begin_poll(&self, site: &'static Site, polls: &mut Polls) -> Option<Token> {
        // SAFETY: as above.
        Some(unsafe { (self.begin_poll)(polls, site.in_host()?, thread()?) })
    }

    #[inline(always)]
    pub(crate) fn end_poll(&self, token: Token, polls: &mut Polls, is_last: bool) {
        if let Some(thread) = thread() {
            // SAFETY: as above.
            unsafe { (self.end_poll)(polls, token, is_last, thread) };
        }
    }

    #[inline(always)]
    pub(crate) fn add(&self, metric: MetricId, amount: u64) {
        // SAFETY: as above.
        unsafe { (self.calls.add)(metric.0, amount, self.any_thread()) };
    }

    #[inline(always)]
    pub(crate) fn charge(&self, moved: &Moved) {
        // SAFETY: as above.
        unsafe { (self.charge)(self.any_thread(), moved) };
    }

    pub(crate) fn receipt(&self) -> Option<Receipt> {
        let mut receipt = MaybeUninit::uninit();
        // SAFETY: as above, and the host says whether it has written the receipt.
        unsafe { (self.receipt)(self.any_thread(), &mut receipt).then(|| receipt.assume_init()) }
    }

    pub(crate) fn state_id(&self, site: &'static Site) -> Option<StateId> {
        // SAFETY: as above.
        self.site_for(site).map(|site| StateId(unsafe { (self.state_id)(site) }))
    }
}
