//! Everything that leaves the process: warnings, descriptions and the report.

mod batches;
pub(crate) mod events;
mod report;
pub(crate) mod saving;
mod subscribers;

use std::cell::LazyCell;
use std::sync::atomic::{AtomicBool, Ordering};

use timed_state_report::{Format, ViewOptions};

use crate::backend::{Backend, JsonLines};
use crate::config::Destination;
use crate::recorder::ledger::Reader;
use crate::shared::{self, Shared};
use crate::warn::warn;
use crate::{Snapshot, files, heap, sys};

/// Runs `work` under the shared lock, and then tells the backends and the user of whatever is new. This is
/// the way in for all that may start the runtime, define a state or change a setting.
pub(crate) fn change<R>(work: impl FnOnce(&mut Shared) -> R) -> Option<R> {
    let result = shared::with(work);
    heap::uncounted(announce);
    result
}

/// Adds backends, and tells them of the states.
pub(crate) fn subscribe(backends: impl IntoIterator<Item = Box<dyn Backend>>) {
    change(|_| subscribers::add(backends.into_iter().collect()));
}

/// Does what has become due under the shared lock and could not be done there.
fn announce() {
    static DESCRIBING: AtomicBool = AtomicBool::new(false);
    static TOLD_OF_FOLDER: AtomicBool = AtomicBool::new(false);
    let Some(Some((complaints, describe, states, saves, budget))) = shared::with(|shared| {
        if shared.settings.trace == Some(true)
            && shared.settings.dir.is_none()
            && !TOLD_OF_FOLDER.swap(true, Ordering::Relaxed)
        {
            shared.complaints.push(
                "a trace needs a folder: set TIMED_STATE_DIR beside TIMED_STATE_TRACE".to_owned(),
            );
        }
        let (prints, complaints) = (shared.run.prints(), std::mem::take(&mut shared.complaints));
        let describe = shared
            .settings
            .describe
            .as_ref()
            .filter(|_| prints && !DESCRIBING.swap(true, Ordering::Relaxed))
            .cloned();
        (!shared.run.forked).then(|| {
            (
                if prints { complaints } else { Vec::new() },
                describe,
                shared.registry.states().len(),
                shared.settings.dir.is_some(),
                shared.settings.budget,
            )
        })
    }) else {
        return;
    };
    complaints.into_iter().for_each(warn);
    budget.into_iter().for_each(crate::budget::start);
    if saves {
        saving::start();
    }
    match describe {
        None => {}
        Some(Destination::Stderr) => subscribers::add(vec![Box::new(JsonLines::new(sys::Stderr))]),
        Some(Destination::File(path)) => match files::create(&path) {
            Ok(file) => subscribers::add(vec![Box::new(JsonLines::new(file))]),
            Err(error) => {
                warn(format_args!("cannot describe the states in {}: {error}", path.display()))
            }
        },
    }
    subscribers::catch_up(states);
}

/// Delivers what `render` makes, if a report is wanted from this process and it has made none.
pub(crate) fn report_once(render: impl Fn(Format, ViewOptions) -> String) {
    static DONE: AtomicBool = AtomicBool::new(false);
    let wanted = shared::with(|shared| {
        Some((
            shared.settings.report_format().filter(|_| shared.run.prints())?,
            shared.settings.report_file.clone(),
        ))
    });
    if let Some((format, destination)) = wanted.flatten()
        && !DONE.swap(true, Ordering::Relaxed)
    {
        report::deliver(destination.as_ref(), |options| render(format, options));
    }
}

/// The process is exiting.
pub(crate) fn finish() {
    let ending = change(|shared| {
        shared.complaints.extend(shared.registry.filter_complaints(true));
        (!shared.run.forked).then_some(shared.run.ending_at_exit)
    });
    let Some(Some(ending)) = ending else { return };
    events::close();
    saving::spill_traces();
    let snapshot = LazyCell::new(|| {
        Snapshot::of(shared::with(|shared| shared.measure(ending, Reader::Program)))
    });
    saving::save_last(|| snapshot.profile());
    report_once(|format, options| snapshot.render(format, report::with_rank_remark(options)));
    if subscribers::any() {
        subscribers::finish(&snapshot);
    }
}
