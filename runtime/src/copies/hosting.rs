//! This copy's side of the interface.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, AtomicU32};

use timed_state_profile::MetricId;

use super::interface::{Calls, Entry, HostSite, HostThread, Runtime, VERSION};
use super::requests;
use crate::caller::Caller;
use crate::probe;
use crate::recorder::local::{self, Slot};
use crate::recorder::node::Token;
use crate::recorder::{calls, notes};
use crate::registry::site::Site;
use crate::state::polls::Polls;

pub(super) static OWN: Runtime = Runtime {
    entry: Entry { version: VERSION, release: release(), next: AtomicPtr::new(ptr::null_mut()) },
    priority: AtomicU32::new(0),
    host: AtomicPtr::new(ptr::null_mut()),
    of_openmp: AtomicPtr::new(ptr::null_mut()),
    calls: Calls { enter_function, enter_guarded, exit_function, exit_guarded },
    attach,
    enter_from,
    begin_poll,
    end_poll,
    add,
    state_id,
    serve: requests::serve,
};

const fn release() -> [u8; 28] {
    let (mut padded, text) = ([0; 28], env!("CARGO_PKG_VERSION").as_bytes());
    padded.split_at_mut(text.len()).0.copy_from_slice(text);
    padded
}

impl HostSite {
    pub(super) fn of(site: &'static Site) -> Self {
        Self(NonNull::from(site).cast())
    }

    /// # Safety
    ///
    /// This copy has made it.
    #[inline(always)]
    unsafe fn site(self) -> &'static Site {
        // SAFETY: `of` made it from such a reference.
        unsafe { self.0.cast().as_ref() }
    }
}

impl HostThread {
    /// # Safety
    ///
    /// This copy's `attach` has returned it, on the calling thread, and it is not null.
    #[inline(always)]
    unsafe fn slot(self) -> &'static Slot {
        // SAFETY: it is the address of a thread-local value that has no destructor.
        unsafe { local::current_at(self.0) }
    }
}

extern "C" fn attach() -> HostThread {
    probe::attach();
    HostThread(local::attached().map_or(ptr::null(), |_| local::address_of_current()))
}

unsafe extern "C-unwind" fn enter_function(thread: HostThread, _: u64, site: HostSite) -> Token {
    // SAFETY: a guest hands back only what it was given.
    let (slot, site) = unsafe { (thread.slot(), site.site()) };
    probe::enter_on::<true>(slot, site.gate.key(), site)
}

unsafe extern "C-unwind" fn enter_guarded(thread: HostThread, word: u64, site: HostSite) -> Token {
    // SAFETY: as above.
    let (slot, site) = unsafe { (thread.slot(), site.site()) };
    probe::enter_on::<false>(slot, site.gate.key().within_that_of(word), site)
}

unsafe extern "C" fn enter_from(site: HostSite, caller: &Caller) -> Token {
    // SAFETY: as above.
    probe::enter_from(unsafe { site.site() }, *caller)
}

unsafe extern "C-unwind" fn exit_function(thread: HostThread, _: MaybeUninit<usize>, token: Token) {
    // SAFETY: as above.
    calls::exit_function_on(unsafe { thread.slot() }, token, calls::exit_uncounted);
}

unsafe extern "C-unwind" fn exit_guarded(thread: HostThread, _: MaybeUninit<usize>, token: Token) {
    // SAFETY: as above.
    calls::exit_guarded_on(unsafe { thread.slot() }, token, calls::exit_uncounted);
}

unsafe extern "C" fn begin_poll(site: HostSite, polls: &mut Polls) -> Token {
    // SAFETY: as above.
    polls.begin(unsafe { site.site() })
}

extern "C" fn end_poll(token: Token, polls: &mut Polls, is_last: bool) {
    polls.end(token, is_last);
}

extern "C" fn add(metric: u32, amount: u64) {
    notes::add(MetricId(metric), amount);
}

unsafe extern "C" fn state_id(site: HostSite) -> u32 {
    // SAFETY: as above.
    unsafe { site.site() }.id().unwrap_or_default().0
}
