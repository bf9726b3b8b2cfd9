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
//! | `directory` | finding the other copies, and choosing the host |
//! | `requests`, `passed` | the calls that may be slow, and the encoding of their arguments |
//! | `hosting`, `mirror` | what the host does for its guests |
//! | `proxy`, `sites`, `routes` | how a guest's calls, states and call paths reach the host |
//! | `backends` | a guest's backends, which the host calls |
//! | `first_release` | naming the copies that are too old for any of this |

pub(crate) mod backends;
pub(crate) mod directory;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
pub(crate) mod first_release;
mod hosting;
pub(crate) mod interface;
pub(crate) mod mirror;
mod passed;
pub(crate) mod proxy;
mod requests;
pub(crate) mod routes;
pub(crate) mod sites;

pub(crate) use self::directory::{guests, host, known_host};
pub(crate) use self::passed::{Address, Passed};

/// In a guest, makes this request of the host, and returns its answer from the enclosing function.
macro_rules! forward {
    ($request:ident($($argument:expr),*)) => {
        if let Some(host) = $crate::copies::host() {
            return $crate::heap::uncounted(|| host.$request($($argument),*));
        }
    };
}
pub(crate) use forward;
