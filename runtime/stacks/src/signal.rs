//! Sampling where the kernel refuses `perf_event_open`: a timer on the thread's CPU clock, and a handler that only
//! copies. That clock stands still while the thread sleeps, so the signal interrupts no wait.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::io;
use std::time::Duration;

use timed_state_core::mix::hash;
use timed_state_os::signals::{OF_SAMPLES as SIGNAL, action_of};

use super::registers::Registers;
use super::ring::Ring;

/// What a timer's signal points to.
struct Target {
    ring: Ring,
    period_ns: u64,
}

extern "C" fn handle(_: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes these two, and a timer's value is the target of a `Timer`, which is only dropped
    // after its thread has ended. No other timer has this signal, since it had no handler before ours.
    unsafe {
        if (*info).si_code != libc::SI_TIMER {
            return;
        }
        let errno = *libc::__errno_location();
        let target = &*(*info).si_value().sival_ptr.cast::<Target>();
        // The kernel looks at CPU timers only at its ticks, and counts the periods that have passed unseen. A
        // timer's `si_overrun` lies where other signals have `si_uid`.
        let periods = 1 + u64::from((*info).si_uid());
        let registers = Registers::of(&(*context.cast::<libc::ucontext_t>()).uc_mcontext);
        target.ring.write(periods.saturating_mul(target.period_ns), registers);
        *libc::__errno_location() = errno;
    }
}

fn our_handler() -> libc::sighandler_t {
    handle as *const () as libc::sighandler_t
}

fn present_handler() -> libc::sighandler_t {
    action_of(SIGNAL).sa_sigaction
}

/// Installs the handler, unless the program has one of its own.
pub(super) fn install() -> io::Result<()> {
    if ![libc::SIG_DFL, libc::SIG_IGN].contains(&present_handler()) {
        return Err(io::ErrorKind::ResourceBusy.into());
    }
    // SAFETY: `sigaction` is plain data, and the handler does only what is safe in one.
    let result = unsafe {
        let mut action = std::mem::zeroed::<libc::sigaction>();
        action.sa_sigaction = our_handler();
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        libc::sigaction(SIGNAL, &action, std::ptr::null_mut())
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

pub(super) fn is_installed() -> bool {
    present_handler() == our_handler()
}

/// Samples one thread. It must not be dropped while that thread lives, since a signal may still be on its way.
pub(super) struct Timer {
    /// A `timer_t`, which is no pointer that anyone follows.
    id: usize,
    target: Box<Target>,
}

impl Timer {
    pub(super) fn start(thread: libc::pid_t, period_ns: u64, ring: Ring) -> io::Result<Self> {
        // This is how the kernel numbers the CPU clock of a thread.
        let clock = (!thread << 3) | 6;
        let (mut target, mut id) = (Box::new(Target { ring, period_ns }), std::ptr::null_mut());
        // SAFETY: `sigevent` is plain data, and the pointers are to live values.
        let result = unsafe {
            let mut event = std::mem::zeroed::<libc::sigevent>();
            (event.sigev_notify, event.sigev_notify_thread_id) = (libc::SIGEV_THREAD_ID, thread);
            (event.sigev_signo, event.sigev_value.sival_ptr) = (SIGNAL, (&raw mut *target).cast());
            libc::timer_create(clock, &mut event, &mut id)
        };
        if result != 0 {
            return Err(io::Error::last_os_error());
        }
        let timer = Self { id: id as usize, target };
        // A thread that lives for less than a period then has its fair chance of a sample.
        let first_ns = 1 + hash(thread) % period_ns;
        timer.set(Duration::from_nanos(first_ns), Duration::from_nanos(period_ns));
        Ok(timer)
    }

    fn set(&self, first: Duration, period: Duration) {
        let [it_value, it_interval] = [first, period].map(|time| libc::timespec {
            tv_sec: time.as_secs() as _,
            tv_nsec: time.subsec_nanos().into(),
        });
        let times = libc::itimerspec { it_interval, it_value };
        // SAFETY: the timer exists, and the pointers are to a live value or null.
        unsafe { libc::timer_settime(self.id as _, 0, &times, std::ptr::null_mut()) };
    }

    pub(super) fn stop(&self) {
        self.set(Duration::ZERO, Duration::ZERO);
    }

    pub(super) fn ring(&self) -> &Ring {
        &self.target.ring
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer exists, and is not used again.
        unsafe { libc::timer_delete(self.id as _) };
    }
}
