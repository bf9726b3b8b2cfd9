//! Time the states of an MPI or HPC program, at little more than the cost of reading the clock.
//!
//! ```
//! use timed_state::{timed, timed_state};
//!
//! #[timed_state]
//! fn sweep(grid: &mut [f64]) {
//!     grid.iter_mut().for_each(|cell| *cell *= 0.5);
//! }
//!
//! timed_state::init(); // report at exit
//! let mut grid = timed!("set-up", vec![1.0; 1000]);
//! for _ in 0..100 {
//!     sweep(&mut grid);
//!     timed_state::step(); // one time step has ended
//! }
//! assert_eq!(timed_state::snapshot().find("sweep").unwrap().calls(), 100);
//! ```
//!
//! A *state* is a function or a stretch of code with an identity, `(group, name)`. Declare states
//! with [`macro@timed_state`], [`timed!`] and [`declare_states!`], or name them at run time with
//! [`State::new`]. [`count!`] declares their work, such as flops.
//!
//! Recording is always on. Output happens only when it is asked for: by [`init`], by [`builder`],
//! or by a `TIMED_STATE_*` variable. [`snapshot()`] gives the figures to the program itself.

#![deny(unsafe_code)]
#![cfg_attr(not(unix), allow(dead_code))]

#[cfg(not(any(unix, feature = "off")))]
compile_error!(
    "timed-state records only on Unix systems; for this target, turn on its feature `off`"
);

extern crate self as timed_state;

mod allocator;
pub mod backend;
mod background;
mod builder;
mod config;
mod control;
mod copies;
mod count;
mod directory;
mod entry;
mod heap;
mod hosting;
mod macros;
#[cfg(all(feature = "openmp", not(feature = "off")))]
mod openmp_routines;
mod own;
mod pool;
mod services;
mod shared;
mod snapshot;
mod sources;
mod state;
mod storage;
mod subscriber;
pub mod sync;
mod tick_profile;
mod totals;
mod warn;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

#[doc(hidden)]
#[path = "companion/mod.rs"]
pub mod __companion;

pub use allocator::TimedAlloc;
pub use builder::{Builder, builder, init};
pub use control::{pause, resume, set_filter, set_metadata, snapshot, states, step};
pub use hdrhistogram;
pub use macros::timed_state;
pub use pool::CallPath;
#[cfg(feature = "rayon")]
#[doc(inline)]
pub use pool::rayon;
pub use snapshot::Snapshot;
pub use state::future::TimedFuture;
pub use state::guard::{Guard, Span};
pub use state::{State, StateBuilder};
pub use subscriber::Backend;
pub use timed_state_profile::{Color, FilterError, Role, StateInfo};
pub use timed_state_report::Format;
pub use totals::Totals;
