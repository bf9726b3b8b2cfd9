//! `timed-state` for C, C++ and Fortran. `include/timed_state.h` declares and describes the functions.
//!
//! The crate builds `libtimed_state_capi.so` and `.a`. A Rust program with C or Fortran parts needs neither, but this
//! one line:
//!
//! ```
//! use timed_state_capi as _;
//! ```
//!
//! Its build script finds the header's folder in `DEP_TIMED_STATE_CAPI_INCLUDE`, and the source of the Fortran module
//! in `DEP_TIMED_STATE_CAPI_FORTRAN`.

mod functions;
mod handles;
mod mistake;
mod open_calls;

use timed_state_standalone as _;
