//! Recording a timeline.
//!
//! The hot path encodes each event into its thread's timeline. A full one is *spilled*: to the trace's
//! file, and to the backends that subscribe to events.

pub(super) mod queue;
mod sink;

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use timed_state_core::clock::anchor;
use timed_state_core::fork::is_forked;
use timed_state_core::recorder::equipment::{Equipment, EventSink, Outlet};
use timed_state_core::recorder::thread_list::ThreadList;
use timed_state_core::recorder::timeline;
use timed_state_profile::file::folder_of;
use timed_state_profile::trace::{Anchor, ClockOffset, CommId, Communicator, Encoded, file_name};
use timed_state_profile::{Incidents, Profile};

use self::queue::Queue;
use self::sink::Sink;
pub(super) use self::sink::{catch_up, finish, size};
use crate::shared::service::{Contribution, Errand, Exit, Service};
use crate::shared::{self, Shared, Standing};

const DEFAULT_LIMIT: u64 = 1_000_000_000;

thread_local! {
    /// Set on the thread that gives events to backends, whose own calls would make more events.
    static EXEMPT: Cell<bool> = const { Cell::new(false) };
}

/// The two places to which events go.
struct Destinations {
    file: Sink,
    backends: Queue,
}

fn destinations() -> MutexGuard<'static, Destinations> {
    static DESTINATIONS: Mutex<Destinations> =
        Mutex::new(Destinations { file: Sink::CLOSED, backends: Queue::EMPTY });
    DESTINATIONS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) struct Tracing;

#[derive(Default)]
struct Progress {
    has_tried_file: bool,
    has_asked_for_folder: bool,
    /// Set once threads keep their events.
    outlet: Option<Outlet>,
}

impl Service for Tracing {
    fn after_change(&self, shared: &mut Shared) -> Option<Errand> {
        static HAS_WAITED: AtomicBool = AtomicBool::new(false);
        start_if_wanted(shared);
        let lacks_folder = shared.settings.trace == Some(true) && !shared.settings.is_saved();
        let progress = shared.memos.get::<Progress>();
        if lacks_folder && !std::mem::replace(&mut progress.has_asked_for_folder, true) {
            let complaint = "a trace needs a folder: set TIMED_STATE_DIR beside TIMED_STATE_TRACE";
            shared.complaints.push(complaint.to_owned());
        }
        // A program may begin by closing all descriptors, and must not do that while the file is being opened.
        let must_wait = progress.has_tried_file && !HAS_WAITED.swap(true, Relaxed);
        must_wait.then(|| Box::new(|| _ = catch_up()) as _)
    }

    fn thread_starts(&self, shared: &mut Shared, equipment: &mut Equipment) {
        let is_wanted = timeline::are_kept() && !EXEMPT.get();
        equipment.events = shared.memos.get::<Progress>().outlet.filter(|_| is_wanted);
    }

    fn snapshot(&self, _: &ThreadList) -> Option<Box<dyn Contribution>> {
        let add = |profile: &mut Profile| {
            profile.incidents.merge(&incidents());
            profile.trace_bytes = size();
        };
        (!is_forked()).then(|| Box::new(add) as _)
    }

    /// The child must not touch its parent's trace.
    fn after_fork(&self, _: &mut Equipment) {
        timeline::set_kept(false);
    }

    fn exit(&self, _: &mut Exit) {
        queue::close();
        spill_all();
    }
}

/// Starts tracing if the settings or a backend ask for it. It may be called again.
fn start_if_wanted(shared: &mut Shared) {
    let to_file = open_if_wanted(shared);
    if (to_file || queue::is_wanted()) && shared.memos.get::<Progress>().outlet.is_none() {
        let site = shared.registry.own("trace flush");
        let outlet = Outlet { sink: &Tracing, spilling: shared.registry.id(site) };
        shared.memos.get::<Progress>().outlet = Some(outlet);
        timeline::set_kept(true);
        shared.threads.set_outlet(outlet);
        shared.registry.start_tracing();
        // This tells the guests too.
        shared.catch_up();
    }
}

/// Begins the trace's file if that is due. True if it has room for events.
fn open_if_wanted(shared: &mut Shared) -> bool {
    if shared.settings.trace != Some(true)
        || shared.run.standing != Standing::Own
        || shared.memos.get::<Progress>().has_tried_file
    {
        return false;
    }
    let (Some(run), process) = (shared.folder(), &shared.run.process) else { return false };
    let path = folder_of(run, process.rank).join(file_name(process));
    shared.memos.get::<Progress>().has_tried_file = true;
    let (at, offset_ns) = (shared.time.clock.start, shared.wall_clock_offset_ns());
    let file = &mut destinations().file;
    file.open(path, shared.settings.trace_limit.unwrap_or(DEFAULT_LIMIT));
    file.write(|writer| writer.offset(ClockOffset { at, offset_ns, measured: false }))
}

impl EventSink for Tracing {
    fn take(&self, thread: u32, events: Encoded<'_>) -> bool {
        let Destinations { file, backends } = &mut *destinations();
        let saved = file.write(|writer| writer.events(thread, anchor(), events));
        backends.offer(thread, events) || saved
    }

    fn wait_for_room(&self) {
        sink::wait_for_room();
    }
}

/// Keeps the calling thread out of the trace, if it has yet to enter a state.
pub(super) fn exempt_this_thread() {
    EXEMPT.set(true);
}

/// Hands on every thread's events so far.
pub(super) fn spill_all() {
    if timeline::are_kept() {
        shared::with_thread_list(|threads| threads.spill_events());
    }
}

/// Why the trace or the backends' events ended early, if they did.
pub(super) fn incidents() -> Incidents {
    sink::incident().into_iter().chain(queue::incident()).map(|incident| (incident, 1)).collect()
}

/// The caller is suspended, as for all that writes the trace.
pub(crate) fn describe_communicator(communicator: &Communicator) {
    if timeline::are_kept() {
        destinations().file.write(|writer| writer.communicator(communicator));
    }
}

pub(crate) fn describe_world(id: CommId, size: u32) {
    if timeline::are_kept() {
        destinations().file.write(|writer| writer.world(id, size));
    }
}

/// Notes that adding `offset_ns` to the OS's clock gave rank 0's time `at` that moment.
pub(crate) fn note_offset(at: Anchor, offset_ns: u64) {
    if timeline::are_kept() {
        let offset = ClockOffset { at, offset_ns, measured: true };
        destinations().file.write_past_limit(|writer| writer.offset(offset));
    }
}
