//! Everything that leaves the process: warnings, descriptions and the report.

mod batches;
mod descriptions;
pub(crate) mod events;
mod report;
mod samples;
pub(crate) mod saving;
mod subscribers;

use std::cell::LazyCell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use timed_state_profile::Process;

pub(crate) use self::report::{Scope, report_once};
pub(crate) use self::subscribers::Subscriber;
use crate::config::{Budget, Destination};
use crate::copies::forward;
use crate::recorder::ledger::Reader;
use crate::recorder::threads::Threads;
use crate::shared::{self, Shared};
use crate::warn::warn;
use crate::{Snapshot, heap, stacks, storage, trace};

static DORMANT: AtomicBool = AtomicBool::new(false);

/// From now on, variables alone are no reason for output at exit.
pub(crate) fn stay_dormant() {
    DORMANT.store(true, Relaxed);
}

pub(crate) fn is_dormant() -> bool {
    DORMANT.load(Relaxed)
}

/// Runs `work` under the shared lock, and then tells the backends and the user of whatever is new. This is
/// the way in for all that may start the runtime, define a state or change a setting.
pub(crate) fn change<R>(work: impl FnOnce(&mut Shared) -> R) -> Option<R> {
    if !crate::ON {
        return None;
    }
    let (result, deferred) = shared::with(|shared| (work(shared), DeferredWork::take(shared)))?;
    heap::uncounted(|| deferred.into_iter().for_each(DeferredWork::carry_out));
    Some(result)
}

/// Adds backends, and tells them of the states.
pub(crate) fn subscribe(backends: Vec<Subscriber>) {
    change(|_| subscribers::add(backends));
}

/// Work that is found under the shared lock but must be done after releasing it, because it prints,
/// waits or calls backends.
struct DeferredWork {
    complaints: Vec<String>,
    describe: Option<(Destination, Process)>,
    states: usize,
    saves: bool,
    size: Option<u32>,
    budget: Option<Budget>,
}

impl DeferredWork {
    /// `None` in a forked child.
    fn take(shared: &mut Shared) -> Option<Self> {
        static DESCRIBING: AtomicBool = AtomicBool::new(false);
        static TOLD_OF_FOLDER: AtomicBool = AtomicBool::new(false);
        let (settings, prints) = (&shared.settings, shared.run.prints());
        storage::set_timeout(settings.save_timeout, shared.run.process.size.unwrap_or(1));
        let mut complaints = std::mem::take(&mut shared.complaints);
        complaints.extend(stacks::take_complaint());
        if settings.trace == Some(true)
            && settings.dir().is_none()
            && !TOLD_OF_FOLDER.swap(true, Relaxed)
        {
            complaints.push(
                "a trace needs a folder: set TIMED_STATE_DIR beside TIMED_STATE_TRACE".to_owned(),
            );
        }
        complaints.retain(|_| prints);
        let describe =
            settings.describe.as_ref().filter(|_| prints && !DESCRIBING.swap(true, Relaxed));
        (!shared.run.forked).then(|| Self {
            complaints,
            describe: describe.map(|destination| (destination.clone(), shared.run.process.clone())),
            states: shared.registry.states().len(),
            saves: settings.dir().is_some(),
            size: shared.run.process.size,
            budget: settings.budget.flatten(),
        })
    }

    fn carry_out(self) {
        self.complaints.into_iter().for_each(warn);
        self.budget.into_iter().for_each(crate::budget::start);
        samples::start();
        if self.saves {
            saving::start(self.size);
            trace::wait_until_open();
        }
        let describing = self.describe.and_then(|(destination, process)| match destination {
            Destination::Nowhere => None,
            Destination::Stderr => descriptions::subscriber(None),
            Destination::File(path) => descriptions::subscriber(Some(path.expand(&process))),
        });
        describing.into_iter().for_each(|subscriber| subscribers::add(vec![subscriber]));
        subscribers::catch_up(self.states);
    }
}

/// Writes all output at exit. Each copy of this crate calls this, and only the first call has an
/// effect.
pub(crate) fn finish() {
    static IS_FINISHED: AtomicBool = AtomicBool::new(false);
    forward!(finish());
    if IS_FINISHED.swap(true, Relaxed) {
        return;
    }
    Threads::end_own_calls();
    let is_own = change(|shared| {
        shared.complaints.extend(shared.registry.filter_complaints(true));
        shared.run.end(shared.run.ending_at_exit);
        !shared.run.forked
    });
    if is_own != Some(true) {
        return;
    }
    events::close();
    saving::spill_traces();
    // The figures end here, before any wait for the storage.
    let has_folder = shared::with(|shared| shared.folder().is_some()) == Some(true);
    let mut early = has_folder.then(|| shared::measure(Reader::Program, |_, _| ())).flatten();
    early.iter_mut().for_each(saving::save_last);
    let snapshot = LazyCell::new(|| {
        Snapshot::of(early.or_else(|| shared::measure(Reader::Program, |_, _| ())))
    });
    report_once(Scope::Rank, |format, options| snapshot.render(format, options));
    #[cfg(all(target_os = "linux", target_pointer_width = "64"))]
    if shared::with(|shared| shared.run.prints() && shared.settings.has_output()) == Some(true) {
        crate::copies::first_release::complaint().into_iter().for_each(warn);
        storage::stderr::finish();
    }
    if subscribers::any() {
        subscribers::finish(&snapshot);
        storage::stderr::finish();
    }
}
