//! A benchmark says that something got slower. This says which state.
//!
//! ```
//! #[timed_state::timed_state]
//! fn sweep() {}
//!
//! // In a benchmark, under any harness:
//! timed_state_bench::profile("sweep", || sweep());
//! ```
//!
//! Under `cargo bench`, each named piece of work is warmed up and then profiled for a few
//! seconds. When the harness has finished, each one's tree of states is printed for one iteration, with
//! its change since the run before. Under `cargo test` and `--test` nothing is measured or saved.
//!
//! The features `criterion` and `divan` add adapters that also run the harness's own measurement,
//! with recording paused so that its figure is free of our overhead.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `TIMED_STATE_SAVE_BASELINE` | also save the results under this name |
//! | `TIMED_STATE_BASELINE` | compare with this baseline, not with the run before |
//! | `TIMED_STATE_BENCH_TIME` | how long to profile each benchmark; default `3s` |

#![forbid(unsafe_code)]

#[cfg(feature = "criterion")]
mod criterion;
#[cfg(feature = "divan")]
mod divan;
mod options;
mod report;
#[cfg(feature = "criterion")]
mod rounds;
mod sampling;
mod session;
mod store;

use std::fmt::Display;

#[cfg(feature = "criterion")]
pub use self::criterion::CriterionExt;
#[cfg(feature = "divan")]
pub use self::divan::DivanExt;

/// Profiles `routine` as the benchmark `name`.
///
/// Only the first call with a name does anything, so it can stand in code that a harness runs many
/// times. In test mode that call runs `routine` once.
#[track_caller]
pub fn profile<O>(name: impl Display, mut routine: impl FnMut() -> O) {
    profile_with(name, || (), move |()| routine());
}

/// As [`profile`], with a new input from `setup` for each iteration. Making inputs and dropping
/// results stay out of the profile.
///
/// ```
/// timed_state_bench::profile_with("sort", || vec![3, 1, 2], |mut cells| cells.sort());
/// ```
#[track_caller]
pub fn profile_with<I, O>(
    name: impl Display,
    setup: impl FnMut() -> I,
    routine: impl FnMut(I) -> O,
) {
    let held = sampling::most_held::<I, O>();
    session::run(&name.to_string(), session::Harness::Other, held, setup, routine);
}

/// Runs `work` with recording paused, for a harness's own measurement.
///
/// ```
/// let sum = timed_state_bench::unrecorded(|| timed_state::timed!("sum", 1 + 1));
/// assert_eq!(timed_state::snapshot().find("sum").unwrap().calls(), 0);
/// ```
pub fn unrecorded<R>(work: impl FnOnce() -> R) -> R {
    struct Resume;
    impl Drop for Resume {
        fn drop(&mut self) {
            timed_state::resume();
        }
    }
    timed_state::pause();
    let _resume = Resume;
    work()
}
