//! The calling thread's slot, and keeping our own work out of the program's times.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use timed_state_os::signals::Deferral;

use super::claims::SampleWatcher;
use super::costs::Costs;
use super::ledger::Ledger;
use super::node::{Innermost, Lease};
use super::seat::Seat;
use super::stack::Stack;
use super::timeline::Timeline;
use crate::boundary;
use crate::clock::{self, Reading, Ticks};
use crate::key::Key;
use crate::key::Token;
use crate::site::Site;
use crate::tally::{self, Tally};

/// The functions that the program's code calls to begin and end a call. A slot that passes its calls
/// on has others than one that records. Through the slot, they take no more instructions than a call by name.
pub struct HotPath {
    pub enter_function: fn(&'static Slot, Key, &'static Site) -> Token,
    pub enter_guarded: fn(&'static Slot, Key, &'static Site) -> Token,
    /// For a call that has missed those two, once its site is registered and its thread has this slot.
    pub enter_prepared: fn(&'static Slot, Key, &'static Site) -> Token,
    pub exit_function: fn(&'static Slot, Innermost, Token),
    pub exit_guarded: fn(&'static Slot, Innermost, Token),
}

/// All that one thread records. Slots are reused and never freed.
#[repr(C, align(128))]
pub struct Slot {
    pub(super) timeline: Timeline,
    /// The state of the random numbers that choose samples.
    pub(super) dice: Cell<u64>,
    pub(super) sample_watcher: SampleWatcher,
    pub hot_path: HotPath,
    pub(super) stack: Stack,
    /// What our own work takes outside the two readings that time it.
    unseen: Cell<Ticks>,
    /// How often the slot has been opened. The number tells apart the threads that have used it.
    tenancy: AtomicU64,
    pub(super) seat: Seat,
    ledger: Mutex<Option<Box<Ledger>>>,
    tallies: [Tally; tally::IN_A_SLOT],
}

// SAFETY: the cells are used only by the thread that owns the slot, and ownership passes under a lock.
// Other threads use the shared words, and what `Spiller` and `Node` allow under the
// ledger's lock. `NOWHERE` has no owner, and no call ever begins there. Its tallies only
// grow from zero, and only their sign is looked at, so threads that meet there do no harm.
unsafe impl Sync for Slot {}

/// The slot of a thread that has none or is suspended. Its top has no children and no call's token,
/// so the hot path needs no test for it.
static NOWHERE: Slot = Slot::new();

thread_local! {
    // Neither has a destructor, so they work before `main`, in other destructors and in allocators.
    static CURRENT: Cell<*const Slot> = const { Cell::new(&raw const NOWHERE) };
    static SUSPENDED: Cell<bool> = const { Cell::new(false) };
}

/// `CURRENT` holds a pointer because Rust 1.88 lets no constant refer to memory that can change.
#[inline(always)]
pub fn current() -> &'static Slot {
    // SAFETY: `CURRENT` is only ever set from a `&'static Slot`.
    unsafe { &*CURRENT.get() }
}

/// What [`current_at`] takes.
#[inline]
pub fn address_of_current() -> *const c_void {
    CURRENT.with(|current| std::ptr::from_ref(current).cast())
}

/// As [`current`], without the look-up of a thread-local value.
///
/// # Safety
///
/// `address` came from [`address_of_current`] on the calling thread.
#[inline(always)]
pub unsafe fn current_at(address: *const c_void) -> &'static Slot {
    // SAFETY: `CURRENT` lasts as long as its thread, and is only ever set from a `&'static Slot`.
    unsafe { &*(*address.cast::<Cell<*const Slot>>()).get() }
}

/// The thread's slot, if it has one and is not suspended.
#[inline]
pub fn attached() -> Option<&'static Slot> {
    current().if_attached()
}

impl Slot {
    /// `None` for what [`current`] gives on a thread that has no slot or is suspended.
    #[inline(always)]
    pub fn if_attached(&'static self) -> Option<&'static Self> {
        Some(self).filter(|&slot| !std::ptr::eq(slot, &NOWHERE))
    }

    pub(super) const fn new() -> Self {
        Self::with(super::entry::HOT_PATH)
    }

    pub const fn with(hot_path: HotPath) -> Self {
        Self {
            hot_path,
            timeline: Timeline::new(),
            dice: Cell::new(0),
            unseen: Cell::new(Ticks::ZERO),
            sample_watcher: SampleWatcher::new(),
            stack: Stack::nowhere(),
            tenancy: AtomicU64::new(0),
            seat: Seat::new(),
            ledger: Mutex::new(None),
            tallies: [const { Tally::new() }; tally::IN_A_SLOT],
        }
    }

    /// The tally of a key that a gate has given.
    #[inline(always)]
    pub(super) fn tally(&self, key: Key) -> &Tally {
        // SAFETY: a registry hands out no place beyond the tallies, in any copy of this interface.
        unsafe { self.tallies.get_unchecked(key.tally().unwrap_or(0)) }
    }

    /// For the owner: whether a ledger may list one of its tallies.
    pub fn has_tallied(&self) -> bool {
        self.tallies.iter().any(|tally| !tally.is_zero())
    }

    /// The owner's lease of the nodes.
    ///
    /// Each function by which a call enters the recorder takes it once, and hands it on. A call that such a function
    /// causes, as of a timed allocator, finds the thread suspended and so gets the slot of no thread.
    #[inline(always)]
    pub(super) fn lease(&self) -> Lease {
        // SAFETY: the callers are those functions, which run on the slot's own thread.
        unsafe { Lease::new() }
    }

    #[inline(never)]
    fn lock(&self) -> MutexGuard<'_, Option<Box<Ledger>>> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For the owner, and under the lock.
    #[inline]
    pub(super) fn tenancy(&self) -> u64 {
        self.tenancy.load(Ordering::Relaxed)
    }

    /// The time that recording has taken on its thread.
    pub fn overhead(&self) -> Ticks {
        self.stack.overhead_so_far()
    }

    /// Keeps all other threads from the ledger.
    pub fn hold(&'static self) -> Held {
        Held { _ledger: self.lock() }
    }

    /// Makes the calling thread the owner, with nothing recorded. It is suspended.
    pub(super) fn open(&self, costs: Costs, seed: u64) {
        let (mut place, mut ledger) = (self.lock(), Box::new(Ledger::new(costs)));
        self.stack.top.reset(Some(ledger.cache.root()));
        ledger.restart(&self.stack, clock::Reading(0));
        self.timeline.restart();
        self.tenancy.fetch_add(1, Ordering::Relaxed);
        self.dice.set(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        self.unseen.set(Ticks::rounded(costs.timed.inner));
        *place = Some(ledger);
    }

    /// Frees what was recorded. For the owner, which is suspended and will not come back to the slot.
    pub(super) fn close(&self) {
        let mut ledger = self.lock();
        self.stack.top.reset(None);
        self.sample_watcher.watch(None);
        *ledger = None;
    }

    /// Gives `work` the ledger of an open slot. The calling thread, which may be any, is suspended.
    pub(super) fn read<R>(&self, work: impl FnOnce(&mut Ledger) -> R) -> Option<R> {
        self.lock().as_deref_mut().map(work)
    }

    /// Gives `work` the ledger, for the owning thread in the middle of a call. The thread is suspended meanwhile, and
    /// its signals wait.
    ///
    /// A signal's handler gets `None`. The code that it has interrupted may be in `malloc`, or on the hot path with
    /// a node that `work` would drop.
    pub(super) fn with_ledger<R>(&self, work: impl FnOnce(&mut Ledger) -> R) -> Option<R> {
        let _suspension = Suspension::outside_handler()?;
        boundary::enter(|| self.read(work)).flatten()
    }

    /// The same without the system calls for signals, for work that may be due at every call.
    pub(super) fn with_ledger_often<R>(&self, work: impl FnOnce(&mut Ledger) -> R) -> Option<R> {
        let _suspension = Suspension::begin()?;
        boundary::enter(|| self.read(work)).flatten()
    }
}

/// A slot's lock, until this drops.
pub struct Held {
    _ledger: MutexGuard<'static, Option<Box<Ledger>>>,
}

/// While this lives, the thread runs our code. Its time goes to the thread's overhead, and its calls
/// are ignored. That keeps a timed allocator, or a backend that calls timed code, from coming back into
/// a lock that the thread holds.
pub struct Suspension {
    slot: Option<&'static Slot>,
}

/// A suspension during which signals wait. A handler that ends the process then finds none of our locks held.
pub struct Shielded {
    pub suspension: Suspension,
    deferral: Deferral,
}

impl Suspension {
    /// `None` if the thread is suspended already. It is for short work.
    #[inline(never)]
    pub fn shielded() -> Option<Shielded> {
        if SUSPENDED.get() {
            return None;
        }
        let (began, deferral) = (attached().map(|_| clock::now()), Deferral::begin());
        Some(Shielded { suspension: Self::since(|| began.unwrap_or_else(clock::now)), deferral })
    }

    /// The same, but also `None` in a signal's handler.
    #[inline(never)]
    pub fn outside_handler() -> Option<Shielded> {
        Self::shielded().filter(|shielded| !shielded.deferral.began_in_handler())
    }

    /// `None` if the thread is suspended already.
    pub fn begin() -> Option<Self> {
        (!SUSPENDED.get()).then(|| Self::since(clock::now))
    }

    fn since(began: impl FnOnce() -> Reading) -> Self {
        let slot = attached();
        slot.inspect(|slot| slot.stack.begin_own_work(began()));
        SUSPENDED.set(true);
        CURRENT.set(&raw const NOWHERE);
        Self { slot }
    }

    /// The thread's slot, if it has one.
    pub fn slot(&self) -> Option<&'static Slot> {
        self.slot
    }

    /// Sets the slot in which the thread goes on.
    pub fn set_slot(&mut self, slot: Option<&'static Slot>) {
        self.slot = slot;
    }
}

impl Drop for Suspension {
    fn drop(&mut self) {
        SUSPENDED.set(false);
        tally::forget_failure();
        CURRENT.set(self.slot.unwrap_or(&NOWHERE));
        self.slot.inspect(|slot| slot.stack.end_own_work(clock::now(), slot.unseen.get()));
    }
}

/// Runs `work` with the thread suspended, whether or not it was before.
pub fn unrecorded<R>(work: impl FnOnce() -> R) -> R {
    let _suspension = Suspension::begin();
    work()
}

/// Restores the thread's slot, and whether it is suspended, when it drops.
pub struct Diversion(*const Slot, bool);

impl Diversion {
    /// Has the thread's calls ignored, while its time stays with the open one.
    #[inline]
    pub fn ignoring_calls() -> Self {
        Self(CURRENT.replace(&raw const NOWHERE), SUSPENDED.replace(true))
    }
}

impl Drop for Diversion {
    #[inline]
    fn drop(&mut self) {
        CURRENT.set(self.0);
        SUSPENDED.set(self.1);
        tally::forget_failure();
    }
}

/// Runs `work` with the thread's calls going to `slot`, which it owns meanwhile.
pub(super) fn with_slot<R>(slot: &'static Slot, work: impl FnOnce() -> R) -> R {
    let _diversion = Diversion(CURRENT.replace(slot), SUSPENDED.replace(false));
    work()
}
