//! The C functions by which the other copies in the process call this one.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, AtomicU32};

use timed_state_core::caller::Caller;
use timed_state_core::key::Token;
use timed_state_core::polls::Polls;
use timed_state_core::recorder::local::{self, Slot};
use timed_state_core::recorder::notes::{self, Moved, Receipt};
use timed_state_core::recorder::route::Route;
use timed_state_core::recorder::{calls, entry};
use timed_state_core::site::Site;
use timed_state_profile::MetricId;

use crate::copies::interface::{
    Answer, Bytes, Calls, HostRoute, HostSite, HostThread, Runtime, VERSION,
};
use crate::copies::{self, Recorder};
use crate::directory::Entry;
use crate::own::{self, Own};

pub(crate) static OWN: Runtime = Runtime {
    entry: Entry { version: VERSION, release: release(), next: AtomicPtr::new(ptr::null_mut()) },
    priority: AtomicU32::new(0),
    host: AtomicPtr::new(ptr::null_mut()),
    of_openmp: AtomicPtr::new(ptr::null_mut()),
    calls: Calls { enter_function, enter_guarded, exit_function, exit_guarded, add },
    attach,
    this_thread,
    enter_from,
    begin_poll,
    end_poll,
    charge,
    receipt,
    current_route,
    adopt,
    clone_route,
    drop_route,
    depth_of_route,
    state_id,
    serve,
};

const fn release() -> [u8; 28] {
    let (mut padded, text) = ([0; 28], env!("CARGO_PKG_VERSION").as_bytes());
    padded.split_at_mut(text.len()).0.copy_from_slice(text);
    padded
}

impl HostSite {
    /// # Safety
    ///
    /// This copy has made it.
    #[inline(always)]
    unsafe fn site(self) -> &'static Site {
        // SAFETY: a mirror was linked to such a reference.
        unsafe { self.0.cast().as_ref() }
    }
}

impl HostThread {
    /// # Safety
    ///
    /// This copy's `attach` or `this_thread` has returned it, on the calling thread, and it is not null.
    #[inline(always)]
    unsafe fn slot(self) -> &'static Slot {
        // SAFETY: it is the address of a thread-local value that has no destructor.
        unsafe { local::current_at(self.0) }
    }
}

impl HostRoute {
    fn pointer(self) -> *const Route {
        self.0.as_ptr().cast()
    }
}

extern "C" fn this_thread() -> HostThread {
    HostThread(local::address_of_current())
}

extern "C" fn attach() -> HostThread {
    Own.attach();
    HostThread(local::attached().map_or(ptr::null(), |_| local::address_of_current()))
}

unsafe extern "C-unwind" fn enter_function(thread: HostThread, _: u64, site: HostSite) -> Token {
    // SAFETY: a guest hands back only what it was given.
    let (slot, site) = unsafe { (thread.slot(), site.site()) };
    entry::enter_on::<true>(slot, site.gate.key(), site)
}

unsafe extern "C-unwind" fn enter_guarded(thread: HostThread, word: u64, site: HostSite) -> Token {
    // SAFETY: as above.
    let (slot, site) = unsafe { (thread.slot(), site.site()) };
    entry::enter_on::<false>(slot, site.gate.key().within_that_of(word), site)
}

unsafe extern "C-unwind" fn enter_from(
    thread: HostThread,
    site: HostSite,
    caller: &Caller,
) -> Token {
    // SAFETY: as above.
    let (slot, site) = unsafe { (thread.slot(), site.site()) };
    own::enter_from_known_site(|| slot, site, *caller, |site, caller| Own.enter_from(site, &caller))
}

unsafe extern "C-unwind" fn exit_function(thread: HostThread, _: MaybeUninit<usize>, token: Token) {
    // SAFETY: as above.
    calls::exit_function_on(unsafe { thread.slot() }, token, calls::exit_uncounted);
}

unsafe extern "C-unwind" fn exit_guarded(thread: HostThread, _: MaybeUninit<usize>, token: Token) {
    // SAFETY: as above.
    calls::exit_guarded_on(unsafe { thread.slot() }, token, calls::exit_uncounted);
}

unsafe extern "C-unwind" fn begin_poll(
    polls: &mut Polls,
    site: HostSite,
    thread: HostThread,
) -> Token {
    // SAFETY: as above.
    let (slot, site) = unsafe { (thread.slot(), site.site()) };
    polls.begin_on(site, slot)
}

unsafe extern "C-unwind" fn end_poll(
    polls: &mut Polls,
    token: Token,
    is_last: bool,
    thread: HostThread,
) {
    // SAFETY: as above.
    polls.end_on(token, is_last, unsafe { thread.slot() });
}

unsafe extern "C-unwind" fn add(metric: u32, amount: u64, thread: HostThread) {
    // SAFETY: as above.
    notes::add(unsafe { thread.slot() }, MetricId(metric), amount);
}

unsafe extern "C-unwind" fn charge(thread: HostThread, moved: &Moved) {
    // SAFETY: as above.
    moved.charge_on(unsafe { thread.slot() });
}

unsafe extern "C-unwind" fn receipt(thread: HostThread, out: &mut MaybeUninit<Receipt>) -> bool {
    // SAFETY: as above.
    Receipt::on(unsafe { thread.slot() }).map(|receipt| out.write(receipt)).is_some()
}

unsafe extern "C-unwind" fn current_route(thread: HostThread) -> Option<HostRoute> {
    // SAFETY: as above.
    let route = calls::route(unsafe { thread.slot() })?;
    NonNull::new(Arc::into_raw(route).cast_mut().cast()).map(HostRoute)
}

unsafe extern "C-unwind" fn adopt(thread: HostThread, route: Option<HostRoute>) -> Token {
    // SAFETY: as above, and the guest holds a count of the route.
    let (slot, route) = unsafe { (thread.slot(), route.map(|route| &*route.pointer())) };
    calls::adopt(slot, route.unwrap_or(Route::root()))
}

unsafe extern "C-unwind" fn clone_route(route: HostRoute) {
    // SAFETY: `current_route` made it with `into_raw`, and the guest holds a count.
    unsafe { Arc::increment_strong_count(route.pointer()) };
}

unsafe extern "C-unwind" fn drop_route(route: HostRoute) {
    // SAFETY: as above, and the guest gives that count up.
    unsafe { Arc::decrement_strong_count(route.pointer()) };
}

unsafe extern "C" fn depth_of_route(route: HostRoute) -> usize {
    // SAFETY: the guest holds a count.
    unsafe { &*route.pointer() }.states.len()
}

unsafe extern "C" fn state_id(site: HostSite) -> u32 {
    // SAFETY: a guest hands back only what it was given.
    unsafe { site.site() }.id().unwrap_or_default().0
}

unsafe extern "C" fn serve(request: u32, arguments: Bytes, asker: *mut c_void, answer: Answer) {
    // SAFETY: this is `Runtime::serve`.
    unsafe { copies::serve(&Own, request, arguments, asker, answer) };
}
