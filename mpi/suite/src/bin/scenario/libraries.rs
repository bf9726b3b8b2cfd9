//! C libraries that call MPI inside a Rust program.

use std::ffi::{CString, c_int, c_void};

use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use timed_state::timed;

#[link(name = "static_sum", kind = "static")]
unsafe extern "C" {
    safe fn static_sum(own: c_int) -> c_int;
}

#[link(name = "shared_sum")]
unsafe extern "C" {
    safe fn shared_sum(own: c_int) -> c_int;
}

/// The second argument is the path of a library to load.
pub fn call_each(world: &SimpleCommunicator) {
    let path = CString::new(std::env::args().nth(2).expect("a library")).unwrap();
    // SAFETY: both names end in a NUL, and `library.c` gives the function this type.
    let loaded_sum = unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        let function = libc::dlsym(library, c"loaded_sum".as_ptr());
        assert!(!function.is_null());
        std::mem::transmute::<*mut c_void, extern "C" fn(c_int) -> c_int>(function)
    };
    assert_eq!(timed!("static", static_sum(1)), world.size());
    assert_eq!(timed!("shared", shared_sum(1)), world.size());
    assert_eq!(timed!("loaded", loaded_sum(1)), world.size());
}
