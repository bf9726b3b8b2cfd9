//! The ways by which a program gets into the runtime, and the one place that decides which copy records.
//!
//! | Way | For |
//! |---|---|
//! | [`request`] | all that may be slow. It runs behind the boundary. |
//! | the functions of [`fast`] | what happens for each call, message or poll |
//! | [`SETUP`] | a site's first call, and a thread's |
//! | [`tallies`] | calls that are only counted |
//! | `lifecycle`, `openmp`, `c_library`, `files` | the hooks for loading, `fork` and exit, and redirected calls |
//! | [`haste`] | a process that ends in a signal's handler, or by `_exit` |

#[cfg(all(feature = "interpose", target_os = "linux", target_pointer_width = "64"))]
mod c_library;
#[cfg(all(feature = "interpose", target_os = "linux", target_pointer_width = "64"))]
pub(crate) mod files;
pub(crate) mod haste;
#[cfg(unix)]
mod lifecycle;
#[cfg(feature = "interpose")]
pub(crate) mod openmp;
pub(crate) mod tallies;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use timed_state_core::recorder::local::{self, Slot, Suspension};
use timed_state_core::recorder::notes;
use timed_state_core::site::{Declaration, Setup, Site};
use timed_state_core::{ON, boundary};
use timed_state_profile::{MetricId, OWN_GROUP};

use crate::config::environment;
use crate::config::whole_program::WholeProgram;
use crate::copies::interface::HostPriority;
use crate::copies::{self, Recorder};
use crate::hosting::OWN;
use crate::own::Own;
use crate::services::stacks;
use crate::warn::warn_of_panics;

/// For the sites that are compiled into the program. Registering allocates, so a signal's handler leaves it to a
/// later call.
pub(crate) static SETUP: Setup = Setup {
    register: |site| {
        if ON && Suspension::outside_handler().is_some() {
            request(|recorder| recorder.register(site));
        }
    },
    attach: || {
        choose();
        fast::attach();
    },
    refill: tallies::refill,
};

/// Stands in where nothing is recorded.
pub(crate) static NOWHERE: Site = Site::new(
    || Declaration { enabled: false, ..Declaration::plain(OWN_GROUP, "(not recorded)") },
    &SETUP,
);

static IS_DORMANT: AtomicBool = AtomicBool::new(false);

/// Gives `work` the copy that records. The result is the default one with the feature `off`, and if `work` panics.
#[inline]
pub(crate) fn request<R: Default>(work: impl FnOnce(&dyn Recorder) -> R) -> R {
    if !ON {
        return R::default();
    }
    let result = boundary::enter(|| work(chosen()));
    warn_of_panics();
    result.unwrap_or_default()
}

fn chosen() -> &'static dyn Recorder {
    choose();
    copies::host().map_or(&Own, |host| host)
}

/// Chooses the copy that records, unless that has been done.
#[inline(always)]
pub(crate) fn choose() {
    #[cold]
    fn choose_now() {
        // Enrolling calls `malloc`, which may be the program's and be timed.
        if let Some(_suspension) = Suspension::begin() {
            boundary::enter(|| {
                enrol();
                copies::choose();
            });
        }
    }
    if ON && !copies::is_chosen() {
        choose_now();
    }
}

/// Charges an amount to the calling thread's innermost call, if it has a slot.
#[inline(always)]
pub(crate) fn add(metric: MetricId, amount: u64) {
    /// In a guest, which has no sums of its own, every amount comes here.
    #[inline(never)]
    fn add_elsewhere(metric: MetricId, amount: u64, slot: &'static Slot) {
        fast::add(metric, amount, slot);
    }
    let slot = local::current();
    notes::try_add(slot, metric.index(), amount)
        .unwrap_or_else(|| add_elsewhere(metric, amount, slot));
}

/// Lists this copy among those of the process, unless it is there.
fn enrol() {
    // From a static library, a C program's linker takes only the parts that something refers to.
    #[cfg(unix)]
    std::hint::black_box(&lifecycle::ON_LOAD);
    if stacks::IS_BUILT_IN && !crate::directory::is_listed() && !environment::has_stacks_off() {
        OWN.add_priority(HostPriority::HasStacks);
    }
    if !crate::directory::is_listed() && WholeProgram::of_this_process().is_some() {
        OWN.add_priority(HostPriority::TimesWholeProgram);
    }
    copies::enrol(&OWN);
}

/// Says that this copy has the MPI wrappers, and so had better be the one that records.
pub(crate) fn offer_to_host() {
    OWN.add_priority(HostPriority::WrapsMpi);
}

pub(crate) fn host_only_if_needed() {
    OWN.add_priority(HostPriority::OnlyIfNeeded);
}

/// From now on, variables alone are no reason for output at exit.
pub(crate) fn stay_dormant() {
    IS_DORMANT.store(true, Relaxed);
}

/// The methods of [`Recorder`] that cannot afford the boundary or a virtual call. They choose no host, so they
/// start nothing, and whatever is slow below them enters the boundary itself.
pub(crate) mod fast {
    use timed_state_core::caller::Caller;
    use timed_state_core::key::Token;
    use timed_state_core::polls::Polls;
    use timed_state_core::recorder::local::Slot;
    use timed_state_core::recorder::notes::{Moved, Receipt};
    use timed_state_core::site::Site;
    use timed_state_profile::trace::Mark;
    use timed_state_profile::{MetricId, StateId};

    use crate::copies::{self, PathHandle, Recorder, Requests};
    use crate::own::Own;

    /// A result is followed by its value with the feature `off`.
    macro_rules! on_the_recorder {
        ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty = $when_off:expr)?;)*) => {$(
            #[inline(always)]
            pub(crate) fn $name($($argument: $type),*) $(-> $result)? {
                if !super::ON {
                    return $($when_off)?;
                }
                match copies::host() {
                    Some(host) => host.$name($($argument),*),
                    None => Own.$name($($argument),*),
                }
            }
        )*};
    }

    on_the_recorder! {
        fn attach();
        fn enter_from(site: &'static Site, caller: &Caller) -> Token = Token::NONE;
        fn begin_poll(site: &'static Site, polls: &mut Polls) -> Token = Token::NONE;
        fn end_poll(token: Token, polls: &mut Polls, is_last: bool);
        fn add(metric: MetricId, amount: u64, slot: &'static Slot);
        fn charge(moved: &Moved);
        fn receipt() -> Option<Receipt> = None;
        fn current_path() -> PathHandle = PathHandle::Root;
        fn adopt(path: &PathHandle) -> Token = Token::NONE;
        fn mark(mark: Mark);
        fn step();
        fn innermost_state() -> Option<StateId> = None;
        fn end_own_calls();
        fn warn(message: String);
    }
}
