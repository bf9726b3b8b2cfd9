//! What the operating system and the processor count, for the process, for each thread and around calls.

use timed_state_core::fork::is_forked;
use timed_state_core::recorder::equipment::{Equipment, Gauge};
use timed_state_core::recorder::thread_list::ThreadList;
use timed_state_profile::Incident;

use crate::shared::Shared;
use crate::shared::service::{Contribution, Service};
use crate::sources::{self, Opened};

pub(super) struct Sources;

/// What the sources have refused so far. Each refusal makes one complaint.
#[derive(Default)]
struct Refusals(Vec<String>);

/// The gauges of the thread that started the runtime, until it enters its first state.
#[derive(Default)]
struct OfStarter(Vec<Box<dyn Gauge>>);

/// Gauges for the calling thread, whose counts begin when its thread time does.
fn watch_thread(shared: &mut Shared) -> Vec<Box<dyn Gauge>> {
    match Shared::was_started_here() {
        true if is_forked() => sources::watch_thread(),
        true => std::mem::take(&mut shared.memos.get::<OfStarter>().0),
        false => sources::watch_thread_from_now(),
    }
}

/// The gauges for `TIMED_STATE_COUNTERS`, on the calling thread.
fn open(shared: &mut Shared) -> Opened {
    let opened = sources::open(&shared.settings.counters);
    let known = &mut shared.memos.get::<Refusals>().0;
    for refusal in &opened.refusals {
        if !known.contains(refusal) {
            known.push(refusal.clone());
            shared.complaints.push(refusal.clone());
        }
    }
    opened
}

impl Service for Sources {
    fn start(&self, shared: &mut Shared) {
        shared.metrics = sources::table().clone();
        // A trial, so that a long job tells of a refusal at its start.
        open(shared);
        sources::begin();
        shared.memos.get::<OfStarter>().0 = sources::watch_thread_from_now();
    }

    fn thread_starts(&self, shared: &mut Shared, equipment: &mut Equipment) {
        let Opened { gauges, refusals } = open(shared);
        equipment.gauges.extend(gauges);
        equipment.watches.extend(watch_thread(shared));
        equipment.incidents.add(Incident::CountersMissing, (!refusals.is_empty()).into());
    }

    fn snapshot(&self, _: &ThreadList) -> Option<Box<dyn Contribution>> {
        Some(Box::new(sources::read_process))
    }

    fn after_fork(&self, equipment: &mut Equipment) {
        equipment.watches.extend(sources::watch_thread());
    }
}
