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
use crate::heap::Ours;
use crate::warn::warn;
use crate::{Snapshot, files, shared, sys};

/// Adds backends, and tells them of the states.
pub(crate) fn subscribe(backends: Vec<Box<dyn Backend>>) {
    let _ours = Ours::begin();

    subscribers::add(backends);
    announce();
}

/// Does what has become due under the shared lock and could not be done there. Whatever may start
/// the runtime, define a state or change a setting calls this afterwards.
pub(crate) fn announce() {
    static DESCRIBING: AtomicBool = AtomicBool::new(false);
    static TOLD_OF_FOLDER: AtomicBool = AtomicBool::new(false);
    let _ours = Ours::begin();

    let Some(Some((complaints, describe, states, saves, budget))) = shared::with(|shared| {
        if shared.settings.trace == Some(true)
            && shared.settings.dir.is_none()
            && !TOLD_OF_FOLDER.swap(true, Ordering::Relaxed)
        {
            shared.complaints.push(
                "a trace needs a folder: set TIMED_STATE_DIR beside TIMED_STATE_TRACE".to_owned(),
            );
        }
        let (prints, complaints) = (shared.prints(), std::mem::take(&mut shared.complaints));
        let describe = shared
            .settings
            .describe
            .as_ref()
            .filter(|_| prints && !DESCRIBING.swap(true, Ordering::Relaxed))
            .cloned();
        (!shared.forked).then(|| {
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
            shared.settings.report_format().filter(|_| shared.prints())?,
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
    let _ours = Ours::begin();

    let ending = shared::with(|shared| {
        shared.complaints.extend(shared.registry.filter_complaints(true));
        (!shared.forked).then_some(shared.ending_at_exit)
    });
    announce();
    let Some(Some(ending)) = ending else { return };
    events::close();
    saving::spill_traces();
    let snapshot = LazyCell::new(|| Snapshot::take(ending));
    saving::save_last(|| snapshot.profile());
    report_once(|format, options| snapshot.render(format, report::with_rank_remark(options)));
    if subscribers::any() {
        subscribers::finish(&snapshot);
    }
}
