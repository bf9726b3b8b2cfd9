//! What is different when the library is in `LD_PRELOAD`.

use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering};

use timed_state::__companion::{Member, behind_boundary, warn};

use crate::ffi::query;
use crate::link;

static YIELDED: AtomicBool = AtomicBool::new(false);
static SAW_INIT: AtomicBool = AtomicBool::new(false);

/// The entries of `LD_PRELOAD` that name this library, and the others.
fn entries() -> (Vec<String>, Vec<String>) {
    let own = link::library_of(entries as *const c_void).map(CStr::to_string_lossy);
    let own = own.as_deref().and_then(|path| path.rsplit('/').next());
    let list = std::env::var("LD_PRELOAD").unwrap_or_default();
    let paths = list.split([':', ' ']).filter(|path| !path.is_empty()).map(str::to_owned);
    paths.partition(|path| path.rsplit('/').next() == own)
}

/// For the first wrapped call. False if the wrappers are to do nothing but pass calls on.
pub(crate) fn activate() -> bool {
    if has_yielded() {
        return false;
    }
    if let Some(other) = link::other_mpi() {
        link::warn_of(&other);
        return false;
    }
    // Preloading is a way of asking for the report.
    if is_preloaded() || take_over() {
        timed_state::builder().init();
    }
    true
}

fn is_preloaded() -> bool {
    !entries().0.is_empty()
}

/// Called by a copy of this crate that the program links, so that calls are not timed twice.
#[unsafe(no_mangle)]
extern "C" fn timed_state_mpi_yield() {
    YIELDED.store(true, Ordering::Relaxed);
}

fn has_yielded() -> bool {
    YIELDED.load(Ordering::Relaxed)
}

/// Silences a preloaded copy of this crate. False if there is none.
fn take_over() -> bool {
    let Some(found) = link::next_symbol(c"timed_state_mpi_yield") else { return false };
    // SAFETY: it is the function above.
    unsafe { std::mem::transmute::<*const c_void, extern "C" fn()>(found)() };
    true
}

pub(crate) fn saw_init() {
    SAW_INIT.store(true, Ordering::Relaxed);
}

extern "C" fn exiting() {
    behind_boundary(explain_missing_init);
}

/// Explains a report that is missing, or that covers one rank.
fn explain_missing_init() {
    // SAFETY: this query may be made at any time.
    let started = || unsafe { query::<c_int>(|flag| mpi_sys::PMPI_Initialized(flag)) } != 0;
    if !SAW_INIT.load(Ordering::Relaxed)
        && !has_yielded()
        && link::other_mpi().is_none()
        && started()
        && Member::launched_as().rank == 0
    {
        warn(
            "MPI_Init did not pass through this library, so calls are missing and ranks are not merged; a Fortran binding that is linked statically, or a tool earlier in LD_PRELOAD, may call PMPI_* directly",
        );
    }
}

#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(crate) fn loaded() {
    if is_preloaded() {
        Member::stay_dormant();
        #[cfg(target_os = "linux")]
        leave_if_in_the_way();
        // SAFETY: the hook is a safe function, and a preloaded library is never unloaded.
        unsafe { libc::atexit(exiting) };
    }
}

/// A Fortran program reaches its MPI only through a binding library. If that is another MPI than
/// ours, the loader finds ours first, and the program would crash. The only cure is to start the
/// program again without us, which is safe because its `main` has not begun.
#[cfg(target_os = "linux")]
fn leave_if_in_the_way() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::process::CommandExt;

    if link::next_symbol(link::OTHER_FAMILY.symbol).is_none() || link::other_mpi().is_some() {
        return;
    }
    link::warn_of(link::OTHER_FAMILY.name);
    if let (Ok(program), Ok(line)) = (std::env::current_exe(), std::fs::read("/proc/self/cmdline"))
    {
        let line = line.strip_suffix(&[0]).unwrap_or(&line);
        let mut words = line.split(|&byte| byte == 0).map(OsStr::from_bytes);
        let mut again = std::process::Command::new(program);
        again.arg0(words.next().unwrap_or_default()).args(words);
        let error = again.env("LD_PRELOAD", entries().1.join(":")).exec();
        warn(format_args!("cannot start the program without this library: {error}"));
    }
}
