//! How a guest's calls reach the host.
//!
//! Each of a guest's threads has a *proxy*: a slot that records nothing. The code that is inlined in the program
//! jumps to functions that it finds in the thread's slot, and a proxy's functions go on to the host's. So a copy that
//! is alone makes no test for others.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::OnceLock;

use timed_state_core::caller::Caller;
use timed_state_core::key::{Extent, Key, Token};
use timed_state_core::polls::Polls;
use timed_state_core::recorder::local::{self, HotPath, Slot, Suspension};
use timed_state_core::recorder::notes::{Moved, Receipt};
use timed_state_core::recorder::threads;
use timed_state_core::registry::Description;
use timed_state_core::site::{Setup, Site};
use timed_state_core::{boundary, tally};
use timed_state_os::hooks::ThreadExit;
use timed_state_profile::{MetricId, StateId};

use super::interface::{Calls, HostThread, Runtime};
use super::routes::HostedRoute;
use super::sites::in_host;
use super::{Address, Definition, GuestBackend, PathHandle, Recorder, Requests, host};
use crate::config::Choices;
use crate::subscriber::Subscriber;

/// For the sites that the host has had this guest make.
pub(super) static SETUP: Setup = Setup {
    register: |site| _ = host().map(|host| host.site_for(site)),
    attach: || _ = host().map(Runtime::attach),
    refill: |site, tally| {
        if let (Some(host), Some(_)) = (host(), Suspension::outside_handler().map(drop)) {
            host.register(site).inspect(|&state| host.refill_tally(state, tally));
        }
    },
};

const HOT_PATH: HotPath = HotPath {
    enter_function: enter_in_host::<true>,
    enter_guarded: enter_in_host::<false>,
    enter_prepared: enter,
    exit_function: |proxy, _, token| exit_in_host::<true>(proxy, token),
    exit_guarded: |proxy, _, token| exit_in_host::<false>(proxy, token),
};

#[repr(C)]
struct Proxy {
    slot: Slot,
    /// The thread as the host knows it.
    thread: HostThread,
    calls: Calls,
}

impl Proxy {
    /// `slot` is one that a guest's thread has been given.
    #[inline(always)]
    fn of(slot: &Slot) -> *mut Self {
        ptr::with_exposed_provenance_mut(ptr::from_ref(slot).addr())
    }

    #[inline(always)]
    fn around(slot: &Slot) -> &Self {
        // SAFETY: a guest gives its threads no other slots than those that begin a proxy, whose address it exposes.
        unsafe { &*Self::of(slot) }
    }
}

fn enter_in_host<const FUNCTION: bool>(
    slot: &'static Slot,
    key: Key,
    site: &'static Site,
) -> Token {
    let Some(hosted) = in_host(site) else { return enter_undeclared(slot, key, site) };
    let Proxy { thread, calls, .. } = Proxy::around(slot);
    let enter = if FUNCTION { calls.enter_function } else { calls.enter_guarded };
    // SAFETY: the host gave the site, and gave the thread on this thread.
    unsafe { enter(*thread, key.word(), hosted) }
}

#[inline(always)]
fn exit_in_host<const FUNCTION: bool>(slot: &'static Slot, token: Token) {
    let Proxy { thread, calls, .. } = Proxy::around(slot);
    let exit = if FUNCTION { calls.exit_function } else { calls.exit_guarded };
    // SAFETY: as above.
    unsafe { exit(*thread, MaybeUninit::uninit(), token) }
}

#[cold]
#[inline(never)]
fn enter_undeclared(slot: &'static Slot, key: Key, site: &'static Site) -> Token {
    let hosted = host().and_then(|host| host.site_for(site));
    hosted.map_or(Token::NONE, |_| enter(slot, key, site))
}

fn enter(slot: &'static Slot, key: Key, site: &'static Site) -> Token {
    match key.extent() {
        Extent::Lexical => enter_in_host::<true>(slot, key, site),
        _ => enter_in_host::<false>(slot, key, site),
    }
}

extern "C" fn detach(_: *mut c_void) {
    let Some(mut suspension) = Suspension::begin() else { return };
    threads::note_end();
    if let Some(slot) = suspension.slot() {
        suspension.set_slot(None);
        if slot.has_tallied() || tally::is_listed() {
            host().inspect(|host| host.release_tallies());
            tally::set_listed(false);
        }
        // SAFETY: `attach` leaked this box. Only this thread knew of it, and is in no call that uses it.
        drop(unsafe { Box::from_raw(Proxy::of(slot)) });
    }
}

impl Runtime {
    /// The calling thread as the host knows it, if the thread has a proxy.
    #[inline(always)]
    fn thread(&self) -> Option<HostThread> {
        local::attached().map(|slot| Proxy::around(slot).thread)
    }

    /// The same for any thread. Even one that has no proxy may be in states that it entered through another copy.
    #[inline(always)]
    fn any_thread(&self) -> HostThread {
        self.thread().unwrap_or_else(|| (self.this_thread)())
    }

    /// The same for a thread that is to begin a call, and needs a proxy to end it.
    #[inline(always)]
    fn attached_thread(&self) -> Option<HostThread> {
        self.thread().or_else(|| {
            self.attach();
            self.thread()
        })
    }
}

/// A guest's calls of its host.
impl Recorder for Runtime {
    fn register(&self, site: &'static Site) -> Option<StateId> {
        // SAFETY: the host gave the site.
        self.site_for(site).map(|site| StateId(unsafe { (self.state_id)(site) }))
    }

    fn define(&self, state: &Definition<'_>) -> Option<&'static Site> {
        let info = state.details.info_as(state.group, state.name, state.description);
        let description = Description::new(info, &state.details);
        Some(self.define_for_guest(Address::of(Runtime::own()), description)?.site())
    }

    fn apply(&self, choices: Choices, backends: Vec<Subscriber>) {
        self.apply_for_guest(choices, backends.into_iter().map(GuestBackend::keep).collect());
    }

    /// The thread gets a proxy here, and a slot in the host.
    #[cold]
    fn attach(&self) {
        static EXIT: OnceLock<Option<ThreadExit>> = OnceLock::new();
        let unattached = Suspension::begin().filter(|suspension| suspension.slot().is_none());
        let Some(mut suspension) = unattached else { return };
        boundary::enter(|| {
            let thread = (self.attach)();
            if !thread.0.is_null() {
                let proxy = Box::leak(Box::new(Proxy {
                    slot: Slot::with(HOT_PATH),
                    thread,
                    calls: self.calls,
                }));
                _ = ptr::from_mut(proxy).expose_provenance();
                suspension.set_slot(Some(&proxy.slot));
                EXIT.get_or_init(|| ThreadExit::new(detach)).inspect(|exit| exit.arm());
            }
        });
    }

    #[inline(always)]
    fn enter_from(&self, site: &'static Site, caller: &Caller) -> Token {
        let Some((thread, site)) = self.attached_thread().zip(in_host(site)) else {
            return Token::NONE;
        };
        // SAFETY: the host gave the site, and gave the thread on this thread.
        unsafe { (self.enter_from)(thread, site, caller) }
    }

    #[inline(always)]
    fn begin_poll(&self, site: &'static Site, polls: &mut Polls) -> Token {
        let prepare =
            || polls.is_on(site).then(|| self.attached_thread().zip(self.site_for(site)))?;
        let Some((thread, site)) = self.thread().zip(in_host(site)).or_else(prepare) else {
            return Token::NONE;
        };
        // SAFETY: as above.
        unsafe { (self.begin_poll)(polls, site, thread) }
    }

    #[inline(always)]
    fn end_poll(&self, token: Token, polls: &mut Polls, is_last: bool) {
        if let Some(thread) = self.thread() {
            // SAFETY: as above.
            unsafe { (self.end_poll)(polls, token, is_last, thread) };
        }
    }

    #[inline(always)]
    fn add(&self, metric: MetricId, amount: u64, slot: &'static Slot) {
        let thread = slot
            .if_attached()
            .map_or_else(|| (self.this_thread)(), |slot| Proxy::around(slot).thread);
        // SAFETY: as above.
        unsafe { (self.calls.add)(metric.0, amount, thread) };
    }

    #[inline(always)]
    fn charge(&self, moved: &Moved) {
        // SAFETY: as above.
        unsafe { (self.charge)(self.any_thread(), moved) };
    }

    fn receipt(&self) -> Option<Receipt> {
        let mut receipt = MaybeUninit::uninit();
        // SAFETY: as above, and the host says whether it has written the receipt.
        unsafe { (self.receipt)(self.any_thread(), &mut receipt).then(|| receipt.assume_init()) }
    }

    #[inline(always)]
    fn current_path(&self) -> PathHandle {
        // SAFETY: as above.
        let route = unsafe { (self.current_route)(self.any_thread()) };
        route.map_or(PathHandle::Root, |route| PathHandle::Hosted(HostedRoute(route)))
    }

    #[inline(always)]
    fn adopt(&self, path: &PathHandle) -> Token {
        // A thread that is in no state is at the root already, and needs no slot to work there.
        if self.thread().is_none() && path.depth() == 0 && self.current_path().depth() == 0 {
            return Token::NONE;
        }
        let route = if let PathHandle::Hosted(route) = path { Some(route.0) } else { None };
        // SAFETY: as above, and the handle keeps the route alive.
        self.attached_thread().map_or(Token::NONE, |thread| unsafe { (self.adopt)(thread, route) })
    }
}
