//! Standing between the program and the few functions of the C library of which we must hear first.

use std::ffi::{CStr, c_int, c_void};
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::objects::{self, Watch};

/// What the runtime does at such calls.
pub trait Listener: Sync {
    /// The process is about to end without its exit hooks.
    fn ending(&self, status: c_int);

    /// The program is about to install a handler.
    fn taking(&self, signal: c_int);

    /// It has installed one.
    fn has_taken(&self);

    /// Runs `work` while we have no threads, as far as that is possible.
    fn alone(&self, work: &mut dyn FnMut());
}

static LISTENER: OnceLock<&dyn Listener> = OnceLock::new();

const NAMES: [&CStr; 8] = [
    c"_exit",
    c"_Exit",
    c"sigaction",
    c"signal",
    c"__sysv_signal",
    c"unshare",
    c"setns",
    c"quick_exit",
];
/// Where the loader sends the calls of each. That may be to a sanitizer or another tool.
static NEXT: [AtomicUsize; NAMES.len()] = [const { AtomicUsize::new(0) }; NAMES.len()];

fn stand_ins() -> [*const (); NAMES.len()] {
    [
        exit::<0> as _,
        exit::<1> as _,
        handle::<2> as _,
        handle::<3> as _,
        handle::<4> as _,
        isolate::<5> as _,
        isolate::<6> as _,
        exit::<7> as _,
    ]
}

/// Calls the function at `index`. All take at most three words, and ignore any after their own.
unsafe fn pass_on(index: usize, first: c_int, second: usize, third: *mut c_void) -> usize {
    type Function = unsafe extern "C" fn(c_int, usize, *mut c_void) -> usize;
    let next = std::ptr::with_exposed_provenance::<()>(NEXT[index].load(Relaxed));
    // SAFETY: the address was set before any call was redirected, and the caller has the program's own arguments.
    unsafe { std::mem::transmute::<*const (), Function>(next)(first, second, third) }
}

unsafe extern "C" fn exit<const INDEX: usize>(status: c_int) {
    LISTENER.wait().ending(status);
    // SAFETY: it is the program's argument.
    unsafe { pass_on(INDEX, status, 0, std::ptr::null_mut()) };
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
    let result = unsafe { pass_on(INDEX, signal, action, old) };
    if action != 0 {
        LISTENER.wait().has_taken();
    }
    result
}

/// Linux lets only a process with one thread change some of its namespaces, as a container's runtime does.
unsafe extern "C" fn isolate<const INDEX: usize>(first: c_int, second: usize) -> c_int {
    let attempt = || {
        // SAFETY: they are the program's arguments.
        let result = unsafe { pass_on(INDEX, first, second, std::ptr::null_mut()) } as c_int;
        (result, io::Error::last_os_error().raw_os_error().unwrap_or(0))
    };
    let mut outcome = attempt();
    if matches!(outcome, (-1, libc::EINVAL | libc::EUSERS)) {
        LISTENER.wait().alone(&mut || outcome = attempt());
    }
    timed_state_os::set_errno(outcome.1);
    outcome.0
}

/// Redirects the imports of the objects that have been loaded since the last time, so that `listener` hears of their calls.
pub fn redirect(listener: &'static dyn Listener) {
    static LOADED: Watch = Watch::new();
    LISTENER.get_or_init(|| {
        objects::each(|object| {
            for (name, next) in NAMES.iter().zip(&NEXT) {
                _ = next.compare_exchange(0, object.export(name).unwrap_or(0), Relaxed, Relaxed);
            }
        });
        listener
    });
    let is_own = |object: &objects::Object<'_>| object.has_runtime() && !object.path().is_empty();
    LOADED.catch_up(
        || Some(stand_ins()),
        |stand_ins, object| {
            // Those that define such a function reach it, or the one that it hides, in their own way.
            if is_own(object) || NAMES.iter().any(|name| object.export(name).is_some()) {
                return;
            }
            for import in object.imports() {
                let Some(index) = NAMES.iter().position(|&name| name == import.name) else {
                    continue;
                };
                let next = NEXT[index].load(Relaxed);
                if next != 0 && import.target().is_none_or(|target| target == next) {
                    // SAFETY: the stand-in passes each call on to where it would have gone.
                    _ = unsafe { import.redirect(stand_ins[index].expose_provenance()) };
                }
            }
        },
    );
}
