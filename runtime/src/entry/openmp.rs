//! Timing OpenMP's regions, whose calls the crate `timed-state-interpose` redirects.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use timed_state_core::caller::FunctionAt;
use timed_state_core::fork::is_forked;
use timed_state_core::probe::Guarded;
use timed_state_core::site::{Declaration, Site};
use timed_state_core::{ON, boundary};
use timed_state_interpose::openmp::{self, Adopt, Timer};
use timed_state_profile::{Metric, MetricId, OPENMP_GROUP, Role};

use super::{NOWHERE, fast, request};
use crate::copies::{self, Definition};
use crate::services::stacks;
use crate::warn::warn;

/// As [`redirect_new_libraries`], for a call of the program's. It does nothing on other threads than the main one,
/// since a constructor may be waiting for such a thread.
pub fn redirect_new_libraries_if_main() {
    #[cfg(target_os = "linux")]
    if timed_state_os::task::main_thread::is_current() {
        redirect_new_libraries();
    }
}

/// Redirects the calls of OpenMP and of the C library in all code that is loaded now. It waits for the loader's lock, so it is for a
/// constructor, which has that.
pub fn redirect_new_libraries() {
    // A forked child may have inherited the lock on the loader's list from a thread that it lacks.
    if ON && !is_forked() {
        boundary::enter(|| {
            super::enrol();
            copies::redirect_in_one_copy(redirect);
        });
    }
}

fn redirect() {
    static WARNED: AtomicBool = AtomicBool::new(false);
    #[cfg(all(target_os = "linux", target_pointer_width = "64"))]
    {
        super::c_library::redirect();
        super::files::redirect();
    }
    if let Err(error) = openmp::redirect(&States)
        && !WARNED.swap(true, Relaxed)
    {
        warn(format_args!("OpenMP's regions are not timed: cannot redirect a call: {error}"));
    }
}

struct States;

impl Timer for States {
    fn define(&self, name: &str, role: Role, description: &str) -> &'static Site {
        let details = Declaration { role, ..Declaration::plain("", "") };
        let state = Definition { group: OPENMP_GROUP, name, description, details };
        request(|recorder| recorder.define(&state)).unwrap_or(&NOWHERE)
    }

    fn current_path(&self) -> Adopt {
        let path = fast::current_path();
        Box::new(move || Guarded::leaving_by(fast::adopt(&path)))
    }

    fn add_idle(&self, idle_ns: u64) {
        static METRIC: OnceLock<MetricId> = OnceLock::new();
        let register = || request(|recorder| recorder.metric(Metric::WORKERS_IDLE));
        if let Some(metric) = METRIC.get().copied().or_else(register).filter(|_| idle_ns > 0) {
            super::add(*METRIC.get_or_init(|| metric), idle_ns);
        }
    }

    fn function_at(&self, address: usize) -> Option<FunctionAt> {
        stacks::function_at(address)
    }
}
