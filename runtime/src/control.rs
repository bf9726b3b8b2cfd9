//! Listing and steering the recording from the program.

use std::fmt::Display;

use timed_state_core::ON;
use timed_state_core::boundary::uncounted;
use timed_state_profile::{FilterError, StateInfo};

use crate::Snapshot;
use crate::entry::{self, fast, request};

/// Every state of every linked crate, entered or not, by id.
///
/// A crate that the program never names is not linked; `use the_crate as _;` is enough.
///
/// ```
/// #[timed_state::timed_state(group = "solver")]
/// fn never_called() {}
///
/// assert!(timed_state::states().iter().any(|state| state.name == "never_called"));
/// ```
#[must_use]
pub fn states() -> Vec<StateInfo> {
    request(|recorder| recorder.states())
}

/// Replaces the filter, which has the form of `TIMED_STATE_FILTER`. Open calls end as they began.
///
/// ```
/// timed_state::set_filter("-*,+Grid::*")?;
/// timed_state::set_filter("")?; // every state as it was declared
/// # Ok::<(), timed_state::FilterError>(())
/// ```
///
/// # Errors
///
/// If a sign or `group:` lacks its pattern. The filter then stays as it was.
pub fn set_filter(filter: &str) -> Result<(), FilterError> {
    uncounted(|| filter.parse().map(|filter| request(|recorder| recorder.set_filter(filter))))
}

/// Turns every state off, on all threads, until [`resume`]. Open calls go on being timed.
pub fn pause() {
    request(|recorder| recorder.pause());
}

/// Undoes [`pause`].
pub fn resume() {
    request(|recorder| recorder.resume());
}

/// Says that one time step has ended. Reports can then show how the time of a step changes as the run goes on.
///
/// ```
/// # fn sweep() {}
/// for _ in 0..100 {
///     sweep();
///     timed_state::step();
/// }
/// ```
///
/// Call it once a step on each rank, from any one thread. It is not collective, and it waits for no other rank.
/// Steps are numbered from 0, and step 0 includes all that the program did before its loop.
#[inline]
pub fn step() {
    if ON {
        entry::choose();
        fast::step();
    }
}

/// Attaches a fact to the profile, replacing an earlier one with the same key.
///
/// ```
/// timed_state::set_metadata("cells", 1e6);
/// assert_eq!(timed_state::snapshot().metadata("cells"), Some("1000000"));
/// ```
pub fn set_metadata(key: &str, value: impl Display) {
    if ON {
        let value = uncounted(|| value.to_string());
        request(|recorder| recorder.set_metadata(key.to_owned(), value));
    }
}

/// What all threads have measured so far, with the time until now of states still open.
///
/// Any thread may call it at any time. It waits for no thread's next call.
///
/// ```
/// #[timed_state::timed_state]
/// fn step() {}
///
/// step();
/// let before = timed_state::snapshot();
/// (0..10).for_each(|_| step());
/// let phase = timed_state::snapshot() - before;
/// assert_eq!(phase.find("step").unwrap().calls(), 10);
/// println!("{phase}");
/// ```
#[must_use]
pub fn snapshot() -> Snapshot {
    entry::tallies::list_again();
    Snapshot::of(request(|recorder| recorder.measure()))
}
