//! One recorder for a process that holds several copies of this crate.
//!
//! The program, each Rust library, the C library and the preload library link a copy each, perhaps from different
//! releases and compilers. At the first call that any of them gets, they choose one as the *host*. It alone
//! records and writes output. The others are its *guests*, and pass their calls on.
//!
//! ```text
//! a guest                                              the host
//! a site's gate    <---- turns it on and off -------   the registry, with a site of its own for each of the guest's
//! a thread's proxy ---- entries and exits --------->   the thread's slot
//! all else         ---- `serve`, with a request --->   the function that the program would have called there
//! ```
//!
//! | Module | Job |
//! |---|---|
//! | `interface` | the C types that copies share |
//! | `choice` | choosing the host |
//! | `recorder` | all that a program can ask of the host, as a trait |
//! | `requests`, `passed` | the calls that may be slow, and the encoding of their arguments |
//! | `proxy`, `sites`, `mirror`, `routes` | how a guest's calls, states and call paths reach the host |
//! | `backends` | a guest's backends, which the host calls |
//! | `redirecting` | which copy times OpenMP's regions and the calls on files |

mod backends;
mod choice;
pub(crate) mod interface;
mod mirror;
mod passed;
mod proxy;
mod recorder;
mod redirecting;
mod requests;
mod routes;
mod sites;

pub(crate) use self::backends::GuestBackend;
#[cfg(all(feature = "interpose", target_os = "linux", target_pointer_width = "64"))]
pub(crate) use self::choice::has_host;
pub(crate) use self::choice::{
    begin_recording, choose, enrol, guests, has_mpi_wrappers, host, is_chosen,
};
pub(crate) use self::mirror::Mirror;
pub(crate) use self::passed::Address;
pub(crate) use self::recorder::{Definition, Recorder};
#[cfg(feature = "interpose")]
pub(crate) use self::redirecting::redirect_in_one_copy;
#[cfg(all(feature = "interpose", target_os = "linux", target_pointer_width = "64"))]
pub(crate) use self::redirecting::set_file_sums;
pub(crate) use self::requests::{GuestRequests, Requests, serve};
pub(crate) use self::routes::PathHandle;
