//! What the copy that records does for each request.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use timed_state_core::boundary;
use timed_state_core::clock::{self, Reading};
use timed_state_core::fork::{self, is_forked};
use timed_state_core::recorder::local::{self, Suspension};
use timed_state_core::recorder::notes::{self, Receipt};
use timed_state_core::recorder::threads::{self, Threads};
use timed_state_core::recorder::{Reader, timeline};
use timed_state_core::registry::Description;
use timed_state_core::tally::TallyRef;
use timed_state_profile::trace::{Anchor, CommId, Communicator, Events, Mark};
use timed_state_profile::{Ending, FileIo, Filter, Metric, MetricId, StateId, StateInfo, Summary};

use super::{Own, change, start};
use crate::background::{self, Ticker};
use crate::config::{Choices, Destination, Gather};
use crate::copies::interface::Runtime;
use crate::copies::{Address, GuestBackend, Mirror, Recorder, Requests};
use crate::services::report::{Scope, report_once};
use crate::services::{self, guests, meeting, saving, series, stacks, trace};
use crate::shared::service::Exit;
use crate::shared::{self, Audition, Shared};
use crate::snapshot::Snapshot;
use crate::storage::{self, stderr};
use crate::subscriber::Subscriber;
use crate::tick_profile::TickProfile;
use crate::warn::{warn, warn_of_loss};

/// For work that gives the services nothing to act on.
fn with<R>(work: impl FnOnce(&mut Shared) -> R) -> Option<R> {
    start();
    shared::with(work)
}

/// Whether no other thread has begun to end the process. Several may crash at once.
fn is_first_to_end() -> bool {
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
    thread_local!(static IS_FIRST: Cell<bool> = const { Cell::new(false) });
    IS_FIRST.set(IS_FIRST.get() || !HAS_BEGUN.swap(true, Relaxed));
    IS_FIRST.get()
}

fn can_report() -> bool {
    let can = shared::can_report();
    if !can && saving::has_output() {
        warn_of_loss("no memory is left");
    }
    can
}

#[inline(always)]
fn add_event(event: impl FnOnce(&mut Events)) {
    if timeline::are_kept() {
        notes::add_event(event);
    }
}

impl Requests for Own {
    fn catch_up(&self) {
        change(|_| ());
    }

    fn define_for_guest(&self, guest: Address<Runtime>, state: Description) -> Option<Mirror> {
        change(|shared| guests::define(&mut shared.registry, guest.runtime(), state))?
    }

    fn state(&self, id: StateId) -> Option<StateInfo> {
        with(|shared| shared.registry.states().get(id.index()).cloned())?
    }

    fn states(&self) -> Vec<StateInfo> {
        change(|shared| shared.registry.states().to_vec()).unwrap_or_default()
    }

    fn metric(&self, metric: Metric) -> Option<MetricId> {
        change(|shared| shared.metrics.insert(&metric))
    }

    fn set_filter(&self, filter: Filter) {
        change(|shared| shared.set_filter(filter));
    }

    fn pause(&self) {
        change(|shared| shared.set_paused(true));
    }

    fn resume(&self) {
        change(|shared| shared.set_paused(false));
    }

    fn step(&self) {
        start();
        series::step();
    }

    fn set_metadata(&self, key: String, value: String) {
        change(|shared| shared.run.metadata.insert(key, value));
    }

    fn measure(&self) -> Option<TickProfile> {
        self.catch_up();
        shared::measure(Reader::Program, &mut |_, _| ())
    }

    fn apply_for_guest(&self, choices: Choices, backends: Vec<GuestBackend>) {
        let stand_in = |backend| Subscriber::new(Box::new(backend));
        self.apply(choices, backends.into_iter().filter_map(stand_in).collect());
    }

    fn list_tallies(&self, of_functions: Vec<(StateId, TallyRef)>) {
        // The tallies go with the thread, so the ledger must hear of its end.
        let Some(slot) = local::attached().filter(|_| !threads::has_ended()) else { return };
        fork::note_call();
        shared::with(|shared| {
            let hears_of_ends = shared.hears_of_ends();
            for (state, tally) in of_functions.into_iter().take_while(|_| hears_of_ends) {
                shared.registry.note_tallied(state);
                slot.list_tally(tally, state, shared.registry.is_on(state));
            }
        });
    }

    fn refill_tally(&self, state: StateId, tally: TallyRef) {
        notes::refill_tally(tally, state);
    }

    fn release_tallies(&self) {
        notes::release_tallies();
    }

    fn begin_benchmarks(&self) {
        change(|shared| shared.run.is_benchmark = true);
    }

    fn speaks(&self) -> bool {
        with(|shared| shared.run.prints()).unwrap_or(false)
    }

    fn innermost_state(&self) -> Option<StateId> {
        notes::innermost_state()
    }

    fn end_own_calls(&self) {
        Threads::end_own_calls();
    }

    /// Each copy asks for this, and only the first call has an effect.
    fn finish(&self) {
        let slot = local::attached();
        static IS_FINISHED: AtomicBool = AtomicBool::new(false);
        if IS_FINISHED.swap(true, Relaxed) || shared::is_only_watched() {
            return;
        }
        is_first_to_end();
        self.end_own_calls();
        let ended = change(|shared| {
            shared.complaints.extend(shared.registry.filter_complaints(true));
            shared.run.end(shared.run.ending_at_exit, slot);
        });
        if ended.is_some() && !can_report() {
            return;
        }
        let mut exit = Exit::default();
        for service in services::ALL.iter().filter(|_| ended.is_some()) {
            // If one service fails, the others still write their output.
            boundary::enter(|| {
                if is_forked() { service.exit_child(&mut exit) } else { service.exit(&mut exit) }
            });
        }
    }

    fn set_exit_status(&self, status: u32) {
        shared::with(|shared| shared.run.exit_status = status);
    }

    fn make_haste(&self) -> Option<bool> {
        if !is_first_to_end() {
            // The first ends the process when it is done.
            std::thread::sleep(std::time::Duration::from_secs(4));
        }
        background::start_no_more();
        storage::hurry();
        stderr::abandon_worker();
        (saving::has_output() && !is_forked()).then(|| Suspension::begin().is_some())
    }

    fn give_up_signal(&self) {
        Suspension::shielded().inspect(|_| stacks::give_up_signal());
    }

    fn look_for_handlers(&self) {
        timed_state_os::signals::look_again();
    }

    fn offer_file_sums(&self, copy: Address<Runtime>) {
        with(|shared| services::files::take_sums_from(shared, copy.runtime()));
    }

    fn unload_code(&self, is_done: bool) {
        stacks::unload_code(is_done);
    }

    fn hold_threads(&self, is_held: bool) {
        match is_held {
            _ if is_forked() => {}
            true => background::hold_all(),
            false => Ticker::release_all(),
        }
    }

    fn warn(&self, message: String) {
        warn(message);
    }

    fn set_rank(&self, rank: u32, size: u32) {
        change(|shared| (shared.run.process.rank, shared.run.process.size) = (rank, Some(size)));
    }

    fn set_spawned(&self) {
        change(|shared| {
            shared.run.process.spawned = true;
            if let Some(Destination::File(path)) = &mut shared.settings.report_file {
                path.push(".%p");
            }
        });
    }

    fn may_gather(&self) -> bool {
        change(|shared| shared.settings.gather != Some(Gather::Off)).unwrap_or(false)
    }

    fn join_job(&self) {
        change(|shared| {
            shared.run.ending_at_exit = Ending::Aborted;
            shared.run.parallel.set_in_job(true);
        });
    }

    fn end_job(&self, ending: Ending) {
        let slot = local::attached();
        change(|shared| {
            shared.run.parallel.set_in_job(false);
            shared.run.end(ending, slot);
        });
    }

    fn unsend(&self, receipt: Receipt, bytes: u64, peer: Option<u32>) {
        receipt.unsend(bytes, peer);
    }

    fn charge_file(&self, name: String, io: FileIo) {
        with(|shared| shared.run.files.entry(name).or_default().merge(&io));
    }

    fn mark(&self, mark: Mark) {
        // A send and the start of a collective are known only after their call, but belong at its
        // entry. The trace raises a time of zero to that of the event before, which is the entry.
        let ticks =
            if matches!(mark, Mark::Send { .. } | Mark::Join(_)) { 0 } else { clock::now().0 };
        add_event(|events| events.mark(mark, ticks));
    }

    fn now(&self) -> Option<Reading> {
        Some(clock::now())
    }

    fn trace_entry(&self, state: StateId, began: Reading) {
        add_event(|events| events.enter(state, began.0));
    }

    fn trace_exit(&self) {
        add_event(|events| events.exit(clock::now().0));
    }

    fn describe_communicator(&self, communicator: Communicator) {
        with(|_| trace::describe_communicator(&communicator));
    }

    fn describe_world(&self, id: CommId, size: u32) {
        with(|_| trace::describe_world(id, size));
    }

    fn started_ns(&self) -> u64 {
        with(|shared| shared.time.clock.start.os_ns).unwrap_or(0)
    }

    fn wall_offset_ns(&self) -> i64 {
        with(|shared| shared.wall_clock_offset_ns() as i64).unwrap_or(0)
    }

    fn anchor(&self) -> Anchor {
        clock::anchor()
    }

    fn set_offset(&self, at: Anchor, offset_ns: i64) {
        with(|_| trace::note_offset(at, offset_ns as u64));
    }

    fn save(&self) {
        start();
        saving::save();
    }

    fn report_job(&self, summary: Summary) {
        start();
        meeting::report_job(&summary);
    }

    fn may_open_channel(&self) -> bool {
        meeting::may_open_channel()
    }

    fn end_roll_call(&self) {
        meeting::end_roll_call();
    }

    fn gathers_through_mpi(&self) -> bool {
        with(|shared| shared.settings.gather) == Some(Some(Gather::ThroughMpi))
    }

    fn come_to_meeting(&self, is_after: bool) {
        meeting::come(is_after);
    }

    fn watch(&self) {
        // A library's constructor may have used a state already.
        if !fork::has_begun() {
            change(|shared| shared.run.audition = Some(Audition::begin()));
            self.attach();
        }
    }

    fn report_rank(&self) {
        start();
        if !can_report() {
            return;
        }
        report_once(Scope::Rank, &mut |format, options| {
            Snapshot::of(self.measure()).render(format, options)
        });
    }
}
