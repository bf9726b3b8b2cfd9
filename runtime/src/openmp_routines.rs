//! OpenMP's library routines, timed by standing in front of them. The linker gives the program's
//! calls to these definitions, and each passes its call on to the next library that has the name.

#![allow(unsafe_code, non_camel_case_types)]

use std::ffi::{CStr, c_int, c_void};
use std::sync::OnceLock;

use timed_state_core::boundary;
use timed_state_interpose::openmp::next_routine;

use crate::state::guard::Scope;
use crate::warn::warn;

fn find(name: &CStr) -> usize {
    boundary::enter(|| next_routine(name)).flatten().unwrap_or_else(|| {
        warn(format_args!(
            "the program calls {}, and no shared OpenMP library has it",
            name.to_string_lossy()
        ));
        std::process::abort()
    })
}

macro_rules! interpose {
    ($state:ident, $symbol:expr, ($($argument:ty)?) $(-> $output:ty)?) => {
        const _: () = {
            #[unsafe(export_name = $symbol)]
            unsafe extern "C" fn routine($(argument: $argument)?) $(-> $output)? {
                static NEXT: OnceLock<usize> = OnceLock::new();
                const NAME: &CStr = match CStr::from_bytes_with_nul(concat!($symbol, "\0").as_bytes()) {
                    Ok(name) => name,
                    Err(_) => panic!("a name has no NUL inside"),
                };
                let next = std::ptr::with_exposed_provenance::<c_void>(*NEXT.get_or_init(|| find(NAME)));
                let _scope = Scope::enter(Omp::$state.state());
                // SAFETY: the routine of this name has this type, and gets the caller's argument.
                unsafe { std::mem::transmute::<*const c_void, unsafe extern "C" fn($($argument)?) $(-> $output)?>(next)($(argument as $argument)?) }
            }
        };
    };
    (@reference $argument:ty) => { *mut c_void };
}

/// Fortran's names end in `_`, and take their arguments by reference.
macro_rules! routines {
    ($($role:ident $name:ident ($($argument:ty)?) $(-> $output:ty)?;)*) => {
        crate::__private::declare_states! {
            crate;
            #[states(group = "OMP")]
            enum Omp { $(#[state(role = $role)] $name,)* }
        }
        $(
            interpose!($name, stringify!($name), ($($argument)?) $(-> $output)?);
            interpose!($name, concat!(stringify!($name), "_"), ($(interpose!(@reference $argument))?) $(-> $output)?);
        )*
    };
}

routines! {
    lock omp_init_lock(*mut c_void);
    lock omp_destroy_lock(*mut c_void);
    lock omp_set_lock(*mut c_void);
    lock omp_unset_lock(*mut c_void);
    lock omp_test_lock(*mut c_void) -> c_int;
    lock omp_init_nest_lock(*mut c_void);
    lock omp_destroy_nest_lock(*mut c_void);
    lock omp_set_nest_lock(*mut c_void);
    lock omp_unset_nest_lock(*mut c_void);
    lock omp_test_nest_lock(*mut c_void) -> c_int;
    function omp_get_dynamic() -> c_int;
    function omp_get_max_threads() -> c_int;
    function omp_get_nested() -> c_int;
    function omp_get_num_procs() -> c_int;
    function omp_get_num_threads() -> c_int;
    function omp_get_thread_num() -> c_int;
    function omp_in_parallel() -> c_int;
    function omp_set_dynamic(c_int);
    function omp_set_nested(c_int);
    function omp_set_num_threads(c_int);
}
