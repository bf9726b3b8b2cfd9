//! The plain spans that have been made and not yet entered. They may be entered on any thread.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use tracing_core::span::Id;

const SLOTS: usize = 1024;

/// Each has a cache line to itself, since threads write to them all the time.
#[derive(Default)]
#[repr(align(64))]
struct Slot {
    /// A span's, or 0.
    id: AtomicU64,
    /// The place of its site.
    place: AtomicUsize,
}

/// Whatever hands a span to another thread also orders these accesses.
pub(crate) struct Fresh(Box<[Slot]>);

impl Fresh {
    pub(crate) fn new() -> Self {
        Self((0..SLOTS).map(|_| Slot::default()).collect())
    }

    #[inline(always)]
    fn slot(&self, id: &Id) -> &Slot {
        &self.0
            [(id.into_u64().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOTS.ilog2())) as usize]
    }

    /// False if another span has its slot.
    #[inline(always)]
    pub(crate) fn add(&self, id: &Id, place: usize) -> bool {
        let slot = self.slot(id);
        let is_free = slot.id.compare_exchange(0, id.into_u64(), Acquire, Relaxed).is_ok();
        if is_free {
            slot.place.store(place, Relaxed);
        }
        is_free
    }

    /// The place of the span's site, the first time that it is asked for.
    #[inline(always)]
    pub(crate) fn take(&self, id: &Id) -> Option<usize> {
        let slot = Some(self.slot(id)).filter(|slot| slot.id.load(Relaxed) == id.into_u64())?;
        let place = slot.place.load(Relaxed);
        slot.id.compare_exchange(id.into_u64(), 0, Release, Relaxed).ok().map(|_| place)
    }
}
