//! What a service can attach to a thread. The recorder knows services only by these traits.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use timed_state_profile::trace::Encoded;
use timed_state_profile::{Incidents, MetricId, StateId};

/// All that is attached to one thread.
#[derive(Default)]
pub struct Equipment {
    /// These are read around its calls.
    pub gauges: Vec<Box<dyn Gauge>>,
    /// These count for the whole thread, and are read at snapshots and at its end.
    pub watches: Vec<Box<dyn Gauge>>,
    /// Each of these samples is given the call path that was open when it was taken.
    pub samples: Option<Arc<dyn SampleQueue>>,
    pub events: Option<Outlet>,
    /// The thread calls this after each batch of timed calls, and holds no lock then.
    pub after_batch: Option<fn()>,
    /// With this, its long calls are [watched](super::watching).
    pub part: Option<Part>,
    /// What went wrong in equipping it.
    pub incidents: Incidents,
}

/// What a thread is to the others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// It runs the jobs of a [pool](super::pool).
    Worker,
    Other,
}

/// Counts that only grow, of the thread that opened the gauge. Any thread may read it.
pub trait Gauge: Send + Sync {
    /// Gives `take` each count so far.
    fn read(&self, take: &mut dyn FnMut(MetricId, u64)) -> Result<(), Lost>;
}

/// A gauge has stopped counting for good. The text gives the cause and the cure.
pub struct Lost(pub &'static str);

/// One thread's samples, as the recorder knows them.
pub trait SampleQueue: Send + Sync {
    /// Grows with each sample. It stays at one address.
    fn end(&self) -> &AtomicU64;

    /// The samples before `end` that are not yet claimed belong to the path with `states`.
    fn claim(&self, end: u64, states: Vec<StateId>);
}

/// Takes the events of threads. Both methods are called under the thread's ledger's lock.
pub trait EventSink: Sync {
    /// Takes the next events of `thread`. False if it wants no more.
    fn take(&self, thread: u32, events: Encoded<'_>) -> bool;

    /// Holds up the calling thread, if that makes events faster than they can be taken.
    fn wait_for_room(&self);
}

/// Where a thread's events go.
#[derive(Clone, Copy)]
pub struct Outlet {
    pub sink: &'static dyn EventSink,
    /// The state that shows the time for which the thread hands them on.
    pub spilling: StateId,
}
