//! Telling the copy that records of the calling thread's [tallies](timed_state_core::tally).

use timed_state_core::ON;
use timed_state_core::recorder::local::Suspension;
use timed_state_core::site::Site;
use timed_state_core::tally::{self, TallyRef};

use super::{fast, request};

/// A function that is compiled as `calls_only`, with what gives the calling thread's tally of it.
pub struct Counted(pub &'static Site, pub fn() -> TallyRef);

inventory::collect!(Counted);

/// Has the calling thread's ledger read the tallies of this copy's functions. That allocates, so a signal's handler
/// leaves it to a later call. The tallies count meanwhile.
#[cold]
#[inline(never)]
pub(crate) extern "C" fn list() {
    if Suspension::outside_handler().is_none() {
        return;
    }
    // The program's allocator may be such a function.
    tally::set_listed(true);
    request(|recorder| {
        fast::attach();
        let functions = inventory::iter::<Counted>.into_iter();
        let all =
            functions.filter_map(|Counted(site, tally)| Some((recorder.register(site)?, tally())));
        recorder.list_tallies(all.collect());
    });
}

/// A constructor may have called such a function before `inventory` had listed all. This adds the others.
pub(crate) fn list_again() {
    if ON && tally::is_listed() {
        list();
    }
}

pub(super) fn refill(site: &'static Site, tally: TallyRef) {
    if ON && Suspension::outside_handler().is_some() {
        request(|recorder| {
            recorder.register(site).map(|state| recorder.refill_tally(state, tally))
        });
    }
}
