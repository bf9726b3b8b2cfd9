//! Living with the program's handlers of signals.

use std::cell::Cell;
use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// The signal of the timers that sample stacks. Unlike `SIGPROF`, it is ignored by default, so a program that resets
/// its handlers is not killed by it. `SIGURG` is ignored too, but PETSc takes it for a crash.
pub const OF_SAMPLES: c_int = libc::SIGWINCH;

/// The thread's own faults raise these, so they cannot wait.
const FAULTS: [c_int; 6] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGSYS];

/// What the process does on `signal`.
pub fn action_of(signal: c_int) -> libc::sigaction {
    // SAFETY: `sigaction` is plain data, and the call only fills it.
    unsafe {
        let mut action = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action
    }
}

/// Looking at all handlers takes 60 system calls, so the answer is kept this long.
const BETWEEN_LOOKS_NS: u64 = 100_000_000;

static NEXT_LOOK_NS: AtomicU64 = AtomicU64::new(0);
/// Both stay set, since a handler may be reset just as it begins to run.
static HAS_HANDLERS: AtomicBool = AtomicBool::new(false);
static HAS_HANDLERS_THAT_BLOCK_NOTHING: AtomicBool = AtomicBool::new(false);

/// Whether the program handles a signal that can come at any moment. Few programs do.
#[inline]
fn has_handlers() -> bool {
    let now = crate::monotonic_ns();
    if now >= NEXT_LOOK_NS.load(Relaxed) {
        look_for_handlers(now);
    }
    HAS_HANDLERS.load(Relaxed)
}

#[cold]
fn look_for_handlers(now: u64) {
    NEXT_LOOK_NS.store(now + BETWEEN_LOOKS_NS, Relaxed);
    // The C library refuses some of these numbers.
    let errno = std::io::Error::last_os_error().raw_os_error();
    let comes_unasked =
        |signal: &c_int| !FAULTS.contains(signal) && ![libc::SIGABRT, OF_SAMPLES].contains(signal);
    for signal in (1..=64).filter(comes_unasked) {
        let action = action_of(signal);
        if ![libc::SIG_DFL, libc::SIG_IGN].contains(&action.sa_sigaction) {
            HAS_HANDLERS.store(true, Relaxed);
            HAS_HANDLERS_THAT_BLOCK_NOTHING
                .fetch_or(action.sa_flags & libc::SA_NODEFER != 0, Relaxed);
        }
    }
    crate::set_errno(errno.unwrap_or(0));
}

/// For when the program has installed a handler.
pub fn look_again() {
    NEXT_LOOK_NS.store(0, Relaxed);
}

/// While this lives, signals wait. No handler then finds our data half changed, or one of our locks held by its own
/// thread. That takes two system calls, which would add a tenth to the cost of timed calls. So it does nothing in a
/// program that has no handlers.
pub struct Deferral {
    /// `None` if it does nothing, as inside another.
    before: Option<libc::sigset_t>,
}

thread_local!(static IS_DEFERRING: Cell<bool> = const { Cell::new(false) });

impl Deferral {
    pub fn begin() -> Self {
        if IS_DEFERRING.get() || !has_handlers() {
            return Self { before: None };
        }
        // SAFETY: a signal set is plain data, and the pointers are to live ones.
        unsafe {
            let (mut deferred, mut before) = std::mem::zeroed();
            libc::sigfillset(&mut deferred);
            FAULTS.iter().for_each(|&fault| _ = libc::sigdelset(&mut deferred, fault));
            libc::pthread_sigmask(libc::SIG_BLOCK, &deferred, &mut before);
            IS_DEFERRING.set(true);
            Self { before: Some(before) }
        }
    }

    /// As [`is_in_handler`], but cheap. Most handlers block their own signal, and the stack is then walked only if
    /// other signals were blocked than the last time.
    pub fn began_in_handler(&self) -> bool {
        thread_local!(static USUAL: Cell<u64> = const { Cell::new(0) });
        let Some(before) = self.before.as_ref().map(std::ptr::from_ref) else { return false };
        // SAFETY: a signal set begins with a bit for each signal.
        let blocked = unsafe {
            match size_of::<libc::sigset_t>() {
                ..8 => before.cast::<u32>().read().into(),
                8.. => before.cast::<u64>().read_unaligned(),
            }
        };
        let may_be = blocked != USUAL.get() || HAS_HANDLERS_THAT_BLOCK_NOTHING.load(Relaxed);
        let is_in_one = may_be && is_in_handler();
        if !is_in_one {
            USUAL.set(blocked);
        }
        is_in_one
    }
}

impl Drop for Deferral {
    fn drop(&mut self) {
        if let Some(before) = &self.before {
            IS_DEFERRING.set(false);
            // SAFETY: the pointer is to a live set.
            unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before, null_mut()) };
        }
    }
}

/// Interrupts the calling thread after a while, unless this has dropped by then. No [`Deferral`] holds it back.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(dead_code, reason = "only some processors switch stacks")]
pub(crate) struct Alarm {
    timer: libc::timer_t,
    action_before: libc::sigaction,
    mask_before: libc::sigset_t,
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(dead_code, reason = "only some processors switch stacks")]
impl Alarm {
    const SIGNAL: c_int = libc::SIGSYS;

    pub(crate) fn set(after: std::time::Duration, handler: extern "C" fn(c_int)) -> Option<Self> {
        // SAFETY: the C types are plain data, and each pointer is to a live value or null.
        unsafe {
            let (mut event, mut timer): (libc::sigevent, _) = std::mem::zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, Self::SIGNAL);
            event.sigev_notify_thread_id = crate::task::Task::current().id();
            (libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut timer) == 0)
                .then_some(())?;
            let (mut action, mut times): (libc::sigaction, libc::itimerspec) = std::mem::zeroed();
            let (mut own, mut action_before, mut mask_before) = std::mem::zeroed();
            action.sa_sigaction = handler as usize;
            libc::sigaction(Self::SIGNAL, &action, &mut action_before);
            libc::sigaddset(&mut own, Self::SIGNAL);
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &own, &mut mask_before);
            times.it_value.tv_sec = after.as_secs() as _;
            times.it_value.tv_nsec = after.subsec_nanos() as _;
            libc::timer_settime(timer, 0, &times, null_mut());
            Some(Self { timer, action_before, mask_before })
        }
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
impl Drop for Alarm {
    fn drop(&mut self) {
        // SAFETY: the timer exists, and the other values are those that `set` has found.
        unsafe {
            libc::timer_delete(self.timer);
            libc::sigaction(Self::SIGNAL, &self.action_before, null_mut());
            libc::pthread_sigmask(libc::SIG_SETMASK, &self.mask_before, null_mut());
        }
    }
}

/// Whether a signal's handler is among the callers. It takes no lock that the interrupted code could hold.
pub fn is_in_handler() -> bool {
    crate::frames::find(&mut |frame| frame.was_interrupted)
}
