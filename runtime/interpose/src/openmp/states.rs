//! The states of regions, and of the ways in which a thread waits for its team.

use std::cell::RefCell;
use std::sync::OnceLock;

use timed_state_core::boundary::{self, uncounted};
use timed_state_core::caller::FunctionAt;
use timed_state_core::mix::Map;
use timed_state_core::recorder::local;
use timed_state_core::site::Site;
use timed_state_os::per_thread::PerThread;
use timed_state_profile::Role;

use super::timer::Timer;
use crate::c_library::unloads;

static TIMER: OnceLock<&dyn Timer> = OnceLock::new();

/// The state of each region that this thread has opened, by its address. They hold until a library is unloaded.
static REGIONS: PerThread<RefCell<(u64, Map<usize, &'static Site>)>> = PerThread::new();

/// What a thread waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wait {
    Barrier,
    Tasks,
    Critical,
    Ordered,
}

/// This must come before any call is redirected here.
pub(super) fn set_timer(timer: &'static dyn Timer) {
    _ = TIMER.set(timer);
}

pub(super) fn timer() -> &'static dyn Timer {
    *TIMER.wait()
}

/// `address` is that of GCC's body, which is called `FUNCTION._omp_fn.NUMBER`, or lies in the function with the directive.
fn name_at(address: usize) -> String {
    match timer().function_at(address) {
        Some(FunctionAt::Named { symbol, name, offset }) => match symbol.split_once("._omp_fn.") {
            Some((_, rest)) => {
                format!("omp parallel {} in {name}", rest.split('.').next().unwrap_or(rest))
            }
            None if offset == 0 => format!("omp parallel {symbol}"),
            None => format!("omp parallel +{offset:#x} in {name}"),
        },
        Some(FunctionAt::Unnamed(place)) => format!("omp parallel {place}"),
        None => "omp parallel".to_owned(),
    }
}

pub(super) fn of_region(address: usize) -> &'static Site {
    let known = REGIONS.with(|regions| {
        let (since, states) = &*regions.try_borrow().ok()?;
        states.get(&address).copied().filter(|_| *since == unloads())
    });
    known.flatten().unwrap_or_else(|| {
        uncounted(|| {
            let now = unloads();
            let name =
                local::unrecorded(|| boundary::enter(|| name_at(address))).unwrap_or_default();
            let state = timer().define(&name, Role::Code, "A parallel region of OpenMP.");
            REGIONS.with(|regions| {
                let (since, states) = &mut *regions.borrow_mut();
                if std::mem::replace(since, now) != now {
                    states.clear();
                }
                states.insert(address, state)
            });
            state
        })
    })
}

pub(super) fn of_wait(wait: Wait) -> &'static Site {
    static STATES: [OnceLock<&Site>; 4] = [const { OnceLock::new() }; 4];
    let (name, role, description) = match wait {
        Wait::Barrier => {
            ("omp barrier", Role::Barrier, "Waiting for the other threads of an OpenMP team.")
        }
        Wait::Tasks => ("omp taskwait", Role::Barrier, "Waiting for tasks that other threads run."),
        Wait::Critical => {
            ("omp critical (wait)", Role::Lock, "Waiting to enter a critical section.")
        }
        Wait::Ordered => (
            "omp ordered (wait)",
            Role::Lock,
            "Waiting for the earlier iterations of an ordered loop.",
        ),
    };
    // Not inside the `OnceLock`, where a backend that hears of the state would keep the other threads waiting.
    STATES[wait as usize].get().copied().unwrap_or_else(|| {
        let state = uncounted(|| timer().define(name, role, description));
        *STATES[wait as usize].get_or_init(|| state)
    })
}
