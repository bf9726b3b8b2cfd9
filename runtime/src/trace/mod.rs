//! Recording a timeline.
//!
//! Replay, which sees each event anyway, also encodes it into the thread's [`Tracer`]. A full one
//! is spilled: to the trace's file, and to the backends that subscribe to events.

mod sink;
pub(crate) mod subscription;

use std::cell::Cell;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use timed_state_profile::StateId;
use timed_state_profile::trace::{ClockOffset, Communicator, Events, Mark, file_name};

pub(crate) use self::sink::incidents;
use crate::clock::{self, anchor};
use crate::recorder::local;
use crate::shared::{self, Shared};

/// A thread spills its events when they take this many bytes.
const SPILL_AT: usize = 64 << 10;
const DEFAULT_LIMIT: u64 = 1_000_000_000;

/// Whether events have anywhere to go.
static ACTIVE: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Set on the thread that gives events to backends, whose own calls would make more events.
    static EXEMPT: Cell<bool> = const { Cell::new(false) };
}

#[inline]
pub(crate) fn is_active() -> bool {
    ACTIVE.load(Ordering::Relaxed)
}

/// For a forked child, which must not touch its parent's trace.
pub(crate) fn abandon() {
    ACTIVE.store(false, Ordering::Relaxed);
}

/// One thread's events since it last spilled them.
pub(crate) struct Tracer {
    pub(crate) events: Events,
    thread: u32,
    /// The state in which the thread spills.
    pub(crate) spilling: StateId,
}

impl Tracer {
    /// `None` if the calling thread is not to be traced.
    pub(crate) fn for_this_thread(shared: &Shared, thread: u32) -> Option<Box<Self>> {
        Self::new(shared.trace_state.filter(|_| !EXEMPT.get())?, thread)
    }

    fn new(spilling: StateId, thread: u32) -> Option<Box<Self>> {
        is_active()
            .then(|| Box::new(Self { events: Events::starting_at(clock::now()), thread, spilling }))
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.events.size() >= SPILL_AT
    }

    /// Hands the events on. False if nobody wants more.
    pub(crate) fn spill(&mut self) -> bool {
        let (saved, delivered) = (
            sink::write(|writer| writer.events(self.thread, anchor(), &self.events)),
            subscription::offer(self.thread, &self.events),
        );
        self.events.clear();
        saved || delivered
    }
}

/// Starts tracing if the settings or a backend ask for it. It may be called again.
pub(crate) fn start(shared: &mut Shared) {
    if shared.forked {
        return;
    }
    let to_file = match (shared.settings.trace, &shared.settings.dir) {
        (Some(true), Some(folder)) if !shared.trace_opened => {
            shared.trace_opened = true;
            open_file(shared, &folder.clone())
        }
        _ => false,
    };
    if (to_file || subscription::is_wanted()) && shared.trace_state.is_none() {
        let site = shared.registry.own("trace flush");
        let spilling = shared.registry.id(site);
        shared.trace_state = Some(spilling);
        ACTIVE.store(true, Ordering::Relaxed);
        for (thread, slot) in shared.threads.numbered_slots() {
            slot.read(|recorder| recorder.tracer = Tracer::new(spilling, thread));
        }
    }
}

fn open_file(shared: &Shared, folder: &Path) -> bool {
    sink::open(
        &folder.join(file_name(&shared.process)),
        shared.settings.trace_limit.unwrap_or(DEFAULT_LIMIT),
    );
    let offset = ClockOffset {
        at: shared.clock.start,
        offset_ns: shared.wall_clock_offset_ns(),
        measured: false,
    };
    sink::write(|writer| writer.offset(offset))
}

/// Spills every thread's events, so that the trace reaches as far as a checkpoint does.
pub(crate) fn spill_all() {
    if is_active() {
        shared::with(|shared| {
            shared.threads.slots().for_each(|slot| slot.read(|recorder| recorder.spill()))
        });
    }
}

pub(crate) fn mark(mark: Mark) {
    // These are known only after their call, and belong to its entry. Zero is raised to that time.
    let ticks = if matches!(mark, Mark::Send { .. } | Mark::Join(_)) { 0 } else { clock::now() };
    local::with_recorder(|recorder| {
        if let Some(tracer) = &mut recorder.tracer {
            tracer.events.mark(mark, ticks);
        }
        recorder.spill_if_full();
    });
}

pub(crate) fn describe_communicator(communicator: &Communicator) {
    shared::with(|_| sink::write(|writer| writer.communicator(communicator)));
}

/// Notes that adding `offset_ns` to the OS's clock now gives rank 0's time.
pub(crate) fn note_offset(offset_ns: u64) {
    if is_active() {
        shared::with(|_| {
            sink::write_past_limit(|writer| {
                writer.offset(ClockOffset { at: anchor(), offset_ns, measured: true })
            })
        });
    }
}
