//! Listing and steering the recording from the program.

use std::fmt::Display;

use timed_state_profile::{Filter, FilterError, StateInfo};

use crate::copies::forward;
use crate::output::change;
use crate::recorder::ledger::Reader;
use crate::tick_profile::TickProfile;
use crate::{ON, Snapshot, heap, series, shared};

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
    forward!(states());
    change(|shared| shared.registry.states().to_vec()).unwrap_or_default()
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
    heap::uncounted(|| filter.parse().map(replace_filter))
}

pub(crate) fn replace_filter(filter: Filter) {
    forward!(set_filter(filter));
    change(|shared| {
        shared.registry.set_filter(filter);
        shared.complaints.extend(shared.registry.filter_complaints(false));
    });
}

/// Turns every state off, on all threads, until [`resume`]. Open calls go on being timed.
pub fn pause() {
    forward!(pause());
    change(|shared| shared.set_paused(true));
}

/// Undoes [`pause`].
pub fn resume() {
    forward!(resume());
    change(|shared| shared.set_paused(false));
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
        forward!(step());
        series::step();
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
        let value = heap::uncounted(|| value.to_string());
        forward!(set_metadata(key.to_owned(), value));
        change(|shared| shared.run.metadata.insert(key.to_owned(), value));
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
    Snapshot::of(measure())
}

pub(crate) fn measure() -> Option<TickProfile> {
    forward!(measure());
    change(|_| ());
    shared::measure(Reader::Program, |_, _| ())
}
