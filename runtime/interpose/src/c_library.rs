//! Standing between the program and the few functions of the C library of which we must hear first.

use std::ffi::{c_int, c_void};
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::stand_in_list::StandInList;

/// What the runtime does at such calls.
pub trait Listener: Sync {
    /// The process is about to end without its exit hooks.
    fn ending(&self, status: c_int);

    /// The program is about to install a handler.
    fn taking(&self, signal: c_int);

    /// It has installed one.
    fn has_taken(&self);

    /// Runs `work`, which may unload a library.
    fn unloading(&self, work: &mut dyn FnMut());

    /// Runs `work` while we have no threads, as far as that is possible.
    fn alone(&self, work: &mut dyn FnMut());
}

static LISTENER: OnceLock<&dyn Listener> = OnceLock::new();

static UNLOADS: AtomicU64 = AtomicU64::new(0);

static LIST: StandInList<9> = StandInList::new([
    c"_exit",
    c"_Exit",
    c"sigaction",
    c"signal",
    c"__sysv_signal",
    c"unshare",
    c"setns",
    c"quick_exit",
    c"dlclose",
]);

fn stand_ins() -> [*const (); 9] {
    [
        exit::<0> as _,
        exit::<1> as _,
        handle::<2> as _,
        handle::<3> as _,
        handle::<4> as _,
        isolate::<5> as _,
        isolate::<6> as _,
        exit::<7> as _,
        unload::<8> as _,
    ]
}

/// Calls the function at `index`. All take at most three words, and ignore any after their own.
unsafe fn pass_on(index: usize, first: usize, second: usize, third: *mut c_void) -> usize {
    type Function = unsafe extern "C" fn(usize, usize, *mut c_void) -> usize;
    let next = LIST.next(index);
    // SAFETY: the address was set before any call was redirected, and the caller has the program's own arguments.
    unsafe { std::mem::transmute::<*const (), Function>(next)(first, second, third) }
}

unsafe extern "C" fn exit<const INDEX: usize>(status: c_int) {
    LISTENER.wait().ending(status);
    // SAFETY: it is the program's argument.
    unsafe { pass_on(INDEX, status as usize, 0, std::ptr::null_mut()) };
}

/// `action` is 0 in a call that only asks, and in one that sets the default.
unsafe extern "C" fn handle<const INDEX: usize>(
    signal: c_int,
    action: usize,
    old: *mut c_void,
) -> usize {
    if action != 0 {
        LISTENER.wait().taking(signal);
    }
    // SAFETY: they are the program's arguments.
    let result = unsafe { pass_on(INDEX, signal as usize, action, old) };
    if action != 0 {
        LISTENER.wait().has_taken();
    }
    result
}

/// Linux lets only a process with one thread change some of its namespaces, as a container's runtime does.
unsafe extern "C" fn isolate<const INDEX: usize>(first: c_int, second: usize) -> c_int {
    let attempt = || {
        // SAFETY: they are the program's arguments.
        let result =
            unsafe { pass_on(INDEX, first as usize, second, std::ptr::null_mut()) } as c_int;
        (result, io::Error::last_os_error().raw_os_error().unwrap_or(0))
    };
    let mut outcome = attempt();
    if matches!(outcome, (-1, libc::EINVAL | libc::EUSERS)) {
        LISTENER.wait().alone(&mut || outcome = attempt());
    }
    timed_state_os::set_errno(outcome.1);
    outcome.0
}

/// The next library may be loaded at the same addresses.
unsafe extern "C" fn unload<const INDEX: usize>(library: usize) -> c_int {
    let mut result = 0;
    // SAFETY: it is the program's argument.
    let close = &mut || result = unsafe { pass_on(INDEX, library, 0, std::ptr::null_mut()) };
    LISTENER.wait().unloading(close);
    UNLOADS.fetch_add(1, Relaxed);
    result as c_int
}

/// While this stays the same, so does the code at each address.
pub(crate) fn unloads() -> u64 {
    UNLOADS.load(Relaxed)
}

/// Redirects the imports of the objects that have been loaded since the last time, so that `listener` hears of their calls.
pub fn redirect(listener: &'static dyn Listener) {
    _ = LISTENER.set(listener);
    // SAFETY: the stand-ins are in the order of the list, and each passes its call on.
    unsafe { LIST.redirect(stand_ins, |_| false) };
}
