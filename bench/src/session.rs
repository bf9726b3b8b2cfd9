//! The benchmarks of this process. Their reports wait until it exits, so that they do not break into
//! the harness's own output.

use std::collections::HashMap;
use std::io::Write;
use std::panic::Location;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use timed_state::__companion::{Results, warn};
use timed_state::{Backend, Snapshot, StateInfo};
use timed_state_report::text::printable;

use crate::options::Options;
use crate::store::Store;
use crate::{report, sampling};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Harness {
    /// Calls a benchmark's code many times.
    #[cfg_attr(not(feature = "criterion"), allow(dead_code))]
    Criterion,
    /// Calls it once.
    Divan,
    Other,
}

#[derive(Default)]
struct Session {
    /// Where each name was first used; `None` once its second use has been warned of.
    seen: HashMap<String, Option<&'static Location<'static>>>,
    #[cfg(feature = "criterion")]
    rounds: HashMap<String, crate::rounds::Rounds>,
    reports: String,
}

static SESSION: LazyLock<Mutex<Session>> = LazyLock::new(Mutex::default);

fn session() -> MutexGuard<'static, Session> {
    SESSION.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A comparison that cannot be made must not look like a pass.
fn fail(message: &str) -> ! {
    _ = writeln!(std::io::stderr(), "timed-state: error: {}", printable(message));
    std::process::exit(2)
}

static SET_UP: LazyLock<(Options, Store)> = LazyLock::new(|| {
    let (options, store) =
        (Options::read().unwrap_or_else(|message| fail(&message)), Store::locate());
    if options.measures {
        if let Some(missing) = options
            .compare_with
            .as_ref()
            .filter(|name| !options.lenient && !store.baseline(name).is_dir())
        {
            fail(&format!(
                "there is no baseline {missing:?} at {}; save one with TIMED_STATE_SAVE_BASELINE",
                store.baseline(missing).display()
            ));
        }
        Results::begin_benchmarks();
        Results::add_backend(Printer);
    }
    (options, store)
});

struct Printer;

impl Backend for Printer {
    fn describe(&mut self, _: &StateInfo) {}

    fn finish(&mut self, _: &Snapshot) {
        _ = std::io::stdout().write_all(session().reports.as_bytes());
    }
}

#[track_caller]
pub(crate) fn run<I, O>(
    name: &str,
    harness: Harness,
    most_held: usize,
    mut setup: impl FnMut() -> I,
    mut routine: impl FnMut(I) -> O,
) {
    let (options, store) = &*SET_UP;
    if !is_new(name, harness) {
        return;
    }
    if !options.measures {
        if harness == Harness::Other {
            routine(setup());
        }
        return;
    }
    let profile = sampling::measure(name, options.time, most_held, setup, routine);
    let before = store.read(options.compare_with.as_deref(), name);
    let saved = store
        .save(options.save_as.as_deref(), name, &profile)
        .inspect_err(|error| warn(format_args!("cannot save the benchmark {name:?}: {error}")));
    session().reports +=
        &report::render(&profile, options.compare_with.as_deref(), before, saved.ok().as_deref());
}

#[track_caller]
fn is_new(name: &str, harness: Harness) -> bool {
    let (mut session, here) = (session(), Location::caller());
    let Some(first) = session.seen.get_mut(name) else {
        return session.seen.insert(name.to_owned(), Some(here)).is_none();
    };
    if first.take_if(|first| *first != here || harness == Harness::Divan).is_some() {
        warn_of_twin(name);
    }
    false
}

/// Notes one of criterion's rounds. A loop over sizes that reuses a name comes from one place, so only this can
/// tell its benchmarks apart.
#[cfg(feature = "criterion")]
pub(crate) fn note_round(name: &str, iterations: impl FnOnce() -> u64) {
    if SET_UP.0.measures {
        let (iterations, mut session) = (iterations(), session());
        let is_another =
            session.rounds.entry(name.to_owned()).or_default().begins_another(iterations);
        if is_another && session.seen.get_mut(name).and_then(Option::take).is_some() {
            warn_of_twin(name);
        }
    }
}

fn warn_of_twin(name: &str) {
    warn(format_args!(
        "two benchmarks are named {name:?}; only the first is profiled. Put the parameters in the name"
    ));
}
