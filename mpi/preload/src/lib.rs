//! `libtimed_state_preload.so`, which `timed-state run` puts in `LD_PRELOAD`.
//!
//! It needs only the C library, and exports no function of any other, so the loader gives the program the same
//! libraries and symbols as without it. It samples the program's stacks and times its OpenMP regions, its file I/O and the
//! annotations that it has for other tools. When the program loads an MPI, it loads the wrappers for that MPI.

#![cfg(all(target_os = "linux", target_pointer_width = "64"))]

mod wrappers;

use std::sync::Once;

use timed_state::__companion::{
    Member, RECORDS, behind_boundary, redirect_new_libraries, time_files,
};
use timed_state_interpose::objects;
use timed_state_standalone as _;

/// By this, a program that links `timed-state-mpi` sees that it has been preloaded.
#[unsafe(no_mangle)]
extern "C" fn timed_state_preloaded() {}

timed_state_os::on_load!(loaded);

extern "C" fn loaded() {
    catch_up();
    behind_boundary(timed_state_foreign::kokkos::name_library_to_old_versions);
    // A program with a copy of its own records more cheaply in that, which has yet to be loaded.
    if behind_boundary(|| objects::of_program(|program| program.has_runtime())) == Some(false) {
        Member::watch_program();
    }
}

/// Each library calls this before its constructors, which may use MPI or OpenMP. `timed-state-mpi` explains the name.
#[unsafe(no_mangle)]
extern "C" fn __gmon_start__() {
    catch_up();
}

fn catch_up() {
    static BEGIN: Once = Once::new();
    if RECORDS && timed_state_os::has_environment() {
        behind_boundary(|| {
            BEGIN.call_once(|| {
                Member::stay_dormant();
                Member::host_only_if_needed();
                time_files();
            });
            wrappers::catch_up();
            redirect_new_libraries();
            #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
            timed_state_foreign::petsc::catch_up();
        });
    }
}
