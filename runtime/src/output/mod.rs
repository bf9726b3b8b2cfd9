//! Everything that leaves the process: warnings, descriptions and the report.

mod files;
mod report;
pub(crate) mod saving;
mod subscribers;

use std::sync::atomic::{AtomicBool, Ordering};

use timed_state_profile::Ending;

use crate::backend::{Backend, JsonLines};
use crate::config::Destination;
use crate::warn::warn;
use crate::{Snapshot, shared, sys};

/// Adds backends, and tells them of the states.
pub(crate) fn subscribe(backends: Vec<Box<dyn Backend>>) {
    subscribers::add(backends);
    announce();
}

/// Does what has become due under the shared lock and could not be done there. Whatever may start
/// the runtime, define a state or change a setting calls this afterwards.
pub(crate) fn announce() {
    static DESCRIBING: AtomicBool = AtomicBool::new(false);
    let Some(Some((complaints, describe, states, saves))) = shared::with(|shared| {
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
            )
        })
    }) else {
        return;
    };
    complaints.into_iter().for_each(warn);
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

/// The process is exiting.
pub(crate) fn finish() {
    let wanted = shared::with(|shared| {
        shared.complaints.extend(shared.registry.filter_complaints(true));
        (!shared.forked).then(|| (shared.settings.clone(), shared.prints()))
    });
    announce();
    let Some(Some((settings, prints))) = wanted else { return };
    saving::save_last();
    let format = settings.report_format().filter(|_| prints);
    if format.is_none() && !subscribers::any() {
        return;
    }
    let snapshot = Snapshot::take(Ending::Finished);
    if let Some(format) = format {
        report::deliver(settings.report_file.as_ref(), |options| {
            snapshot.render(format, report::with_rank_remark(options))
        });
    }
    subscribers::finish(&snapshot);
}
