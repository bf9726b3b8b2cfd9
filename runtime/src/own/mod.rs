//! This copy as the one that records.

mod requests;

use timed_state_core::caller::Caller;
use timed_state_core::key::{Key, Token};
use timed_state_core::polls::Polls;
use timed_state_core::recorder::local::{self, Slot, Suspension};
use timed_state_core::recorder::notes::{self, Moved, Receipt};
use timed_state_core::recorder::route::Route;
use timed_state_core::recorder::{calls, entry};
use timed_state_core::site::{Setup, Site};
use timed_state_core::{ON, boundary, fork};
use timed_state_profile::{IO_GROUP, MetricId, StateId};

use crate::config::Choices;
use crate::copies::{Definition, PathHandle, Recorder};
use crate::services::{self, backends, stacks};
use crate::shared::{self, Parts, Shared};
use crate::subscriber::Subscriber;

static PARTS: Parts = Parts {
    services: services::ALL,
    setup: Setup {
        register: |site| _ = Own.register(site),
        attach: || Own.attach(),
        refill: |site, tally| site.id().into_iter().for_each(|id| notes::refill_tally(tally, id)),
    },
};

pub(crate) struct Own;

/// The way in for all that may start the runtime, define a state or change a setting.
fn change<R>(work: impl FnOnce(&mut Shared) -> R) -> Option<R> {
    let (mut work, mut result) = (Some(work), None);
    change_by(&mut |shared| result = work.take().map(|work| work(shared)));
    result
}

/// It is not generic, so that a program holds it once.
#[inline(never)]
fn change_by(work: &mut dyn FnMut(&mut Shared)) {
    boundary::enter(|| shared::change(&PARTS, work));
}

/// Starts the runtime, unless that has been done.
#[inline]
fn start() {
    if !fork::has_begun() {
        change(|_| ());
    }
}

/// Enters the wrapper of a library's function, on the thread whose slot `slot` gives. Where the call's site is
/// not at hand, which in a guest it never is, that is left to `otherwise`.
#[inline(always)]
pub(crate) fn enter_from_known_site(
    slot: impl FnOnce() -> &'static Slot,
    site: &'static Site,
    caller: Caller,
    otherwise: fn(&'static Site, Caller) -> Token,
) -> Token {
    let key = if ON { site.gate.key() } else { Key::OFF };
    if key == Key::OFF {
        return Token::NONE;
    }
    match stacks::known_site(caller) {
        Some(from) => entry::enter_function(slot(), key.at(from), site),
        None => otherwise(site, caller),
    }
}

impl Recorder for Own {
    fn register(&self, site: &'static Site) -> Option<StateId> {
        let register = |shared: &mut Shared| shared.registry.id(site);
        // Any script or tool uses files, so that is no reason to report on a process.
        let is_of_files = || site.declaration().group == IO_GROUP;
        let quietly =
            || is_of_files().then(|| boundary::enter(|| shared::with(register))).flatten()?;
        site.id().or_else(quietly).or_else(|| change(register))
    }

    fn define(&self, state: &Definition<'_>) -> Option<&'static Site> {
        let declare = |group, name| state.declare(group, name);
        change(|shared| shared.registry.intern(state.group, state.name, declare))
    }

    fn apply(&self, choices: Choices, subscribers: Vec<Subscriber>) {
        if subscribers.iter().any(Subscriber::wants_events) {
            backends::want_events();
        }
        change(|shared| {
            if let (None, Some(filter)) = (&shared.settings.filter, &choices.settings.filter) {
                shared.set_filter(filter.clone());
            }
            if let Some((rank, size)) = choices.rank {
                (shared.run.process.rank, shared.run.process.size) = (rank, Some(size));
            }
            if let Some(job) = choices.job {
                shared.run.process.job = job;
            }
            shared.settings.fill_from(choices.settings);
            shared.complaints.extend(choices.complaints);
            backends::add(shared, subscribers);
        });
    }

    #[inline]
    fn attach(&self) {
        #[cold]
        fn attach_now() {
            // This allocates, so a signal's handler leaves it to a later call.
            if Suspension::outside_handler().is_some() {
                start();
                boundary::enter(shared::threads::attach);
            }
        }
        if local::attached().is_none() {
            attach_now();
        }
    }

    #[inline(never)]
    fn enter_from(&self, site: &'static Site, caller: &Caller) -> Token {
        let key = site.gate.key();
        if !key.is_on() {
            return Token::NONE;
        }
        self.attach();
        let key = stacks::find_site(*caller).map_or(key, |from| key.at(from));
        entry::enter_function(local::current(), key, site)
    }

    #[inline(always)]
    fn begin_poll(&self, site: &'static Site, polls: &mut Polls) -> Token {
        polls.begin_on(site, local::current())
    }

    #[inline(always)]
    fn end_poll(&self, token: Token, polls: &mut Polls, is_last: bool) {
        polls.end_on(token, is_last, local::current());
    }

    #[inline(always)]
    fn add(&self, metric: MetricId, amount: u64, _: &'static local::Slot) {
        notes::add_to_ledger(metric, amount);
    }

    /// The slot is all that this copy has, so the bytes belong to no call.
    #[inline(always)]
    fn charge(&self, _: &Moved) {}

    #[inline(always)]
    fn receipt(&self) -> Option<Receipt> {
        Receipt::on(local::current())
    }

    #[inline(always)]
    fn current_path(&self) -> PathHandle {
        calls::route(local::current()).map_or(PathHandle::Root, PathHandle::Own)
    }

    #[inline(always)]
    fn adopt(&self, path: &PathHandle) -> Token {
        let route = if let PathHandle::Own(route) = path { route } else { Route::root() };
        // A thread that has no slot is at the root already.
        if !route.states.is_empty() {
            self.attach();
        }
        calls::adopt(local::current(), route)
    }
}
