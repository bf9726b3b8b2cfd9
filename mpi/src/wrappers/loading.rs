//! What happens when this crate is loaded, and then each further library.

use std::ffi::c_int;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use timed_state::__companion::{Member, RECORDS, behind_boundary, redirect_new_libraries, warn};
use timed_state_interpose::objects;

use super::binding;
use crate::ffi::query;
use crate::{pmpi, session};

static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
/// A forked child may have inherited a lock of the loader's, so only this process looks at its libraries at exit.
static FIRST_PROCESS: AtomicU32 = AtomicU32::new(0);
static IS_PRELOADED: AtomicBool = AtomicBool::new(false);

timed_state_os::on_load!(loaded);

extern "C" fn loaded() {
    HAS_BEGUN.store(true, Relaxed);
    catch_up();
}

/// The code that GCC and Clang link into every library calls a function of this name, if the process has one, before
/// that library's constructors. It is meant for `gprof`, and is the only notice of a `dlopen` that does not change how
/// the loader searches.
#[unsafe(no_mangle)]
extern "C" fn __gmon_start__() {
    // Another library's constructor may call MPI before ours has run.
    if HAS_BEGUN.load(Relaxed)
        || (timed_state_os::has_environment() && binding::is_shared_library())
    {
        catch_up();
    }
}

/// Looks at the libraries that are new. The preload library calls this, since the notices go to that.
#[unsafe(no_mangle)]
extern "C" fn timed_state_mpi_catch_up() {
    catch_up();
}

fn catch_up() {
    static BEGIN: Once = Once::new();
    if RECORDS {
        behind_boundary(|| {
            BEGIN.call_once(begin);
            binding::catch_up();
            redirect_new_libraries();
        });
    }
}

fn begin() {
    let is_shared = binding::is_shared_library();
    let has_preload_library = objects::global_symbol(c"timed_state_preloaded").is_some();
    IS_PRELOADED.store(is_shared || has_preload_library, Relaxed);
    if is_shared {
        Member::stay_dormant();
        FIRST_PROCESS.store(std::process::id(), Relaxed);
        timed_state_os::hooks::on_exit(exiting);
    } else {
        Member::offer_to_host();
    }
}

/// Whether the user has preloaded us, which is a way of asking for the report.
pub(super) fn is_preloaded() -> bool {
    IS_PRELOADED.load(Relaxed)
}

/// Explains a report that is missing, or that covers one rank.
extern "C" fn exiting() {
    // SAFETY: this query may be made at any time.
    let started = || unsafe { query::<c_int>(|flag| pmpi::PMPI_Initialized(flag)) } != 0;
    behind_boundary(|| {
        if !session::has_seen_init()
            && std::process::id() == FIRST_PROCESS.load(Relaxed)
            && binding::is_bound()
            && started()
            && Member::launched_as().rank == 0
        {
            warn(
                "MPI_Init did not pass through the wrappers, so calls are missing and ranks are not merged; the program may call PMPI_* directly, as a Fortran binding that is linked statically does, or find MPI's functions by dlsym",
            );
        }
    });
}
