//! The calling thread's end of its log.

use std::cell::Cell;
use std::sync::{Mutex, PoisonError};

use super::event::{HeapUse, Word};
use super::log::{Cursor, Log};
use super::replay::Recorder;

/// A thread's log, and the recorder that reads it. Slots are reused and never freed.
#[repr(C, align(128))]
pub(crate) struct Slot {
    log: Log,
    reader: Mutex<Option<Box<Reader>>>,
}

#[derive(Default)]
struct Reader {
    cursor: Cursor,
    recorder: Recorder,
}

/// Always full, so that the one test for room also catches a thread that has no log yet.
static DETACHED: Slot = Slot::new();
/// The same for a thread that is running our own code, which must not record itself.
static SUSPENDED: Slot = Slot::new();

thread_local! {
    // None of these has a destructor, so they work before `main`, in other destructors and in allocators.
    static CURRENT: Cell<*const Slot> = const { Cell::new(&raw const DETACHED) };
    static SERIAL: Cell<u32> = const { Cell::new(0) };
    static DICE: Cell<u64> = const { Cell::new(0) };
}

/// `CURRENT` holds a pointer because Rust 1.88 lets no constant refer to memory that can change.
#[inline(always)]
#[allow(unsafe_code)]
fn current() -> &'static Slot {
    // SAFETY: `CURRENT` is only ever set from a `&'static Slot`.
    unsafe { &*CURRENT.get() }
}

fn replace_current(slot: &'static Slot) -> &'static Slot {
    let before = current();
    CURRENT.set(slot);
    before
}

impl Slot {
    pub(crate) const fn new() -> Self {
        Self { log: Log::full(), reader: Mutex::new(None) }
    }

    /// Gives `work` the recorder, with every event so far replayed. Any thread may call it.
    pub(crate) fn read<R>(&self, work: impl FnOnce(&mut Recorder) -> R) -> R {
        self.with_reader(|reader| work(&mut reader.recorder))
    }

    /// As `read`, and makes room in the log. For the owner alone.
    pub(crate) fn flush<R>(&self, work: impl FnOnce(&mut Recorder) -> R) -> R {
        self.with_reader(|reader| {
            self.log.reset(&mut reader.cursor);
            work(&mut reader.recorder)
        })
    }

    fn with_reader<R>(&self, work: impl FnOnce(&mut Reader) -> R) -> R {
        let mut reader = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        let reader = reader.get_or_insert_default();
        let (news, recorder) =
            (self.log.news(&mut reader.cursor, |word| Word(word).grows()), &mut reader.recorder);
        news.grown.inspect(|&[before, now]| recorder.grow(before, now));
        recorder.replay(news.entries);
        news.growing.inspect(|&now| recorder.grow([0, 0], now));
        work(reader)
    }
}

/// While this lives, the thread's events are ignored. It keeps a timed allocator, or a backend that
/// calls timed code, from coming back into a lock that the thread holds.
pub(crate) struct Suspension {
    slot: &'static Slot,
}

impl Suspension {
    /// `None` if the thread is suspended already.
    pub(crate) fn begin() -> Option<Self> {
        let slot = replace_current(&SUSPENDED);
        (!std::ptr::eq(slot, &SUSPENDED)).then(|| Self { slot })
    }

    /// The thread's slot, if it has one.
    pub(crate) fn slot(&self) -> Option<&'static Slot> {
        (!std::ptr::eq(self.slot, &DETACHED)).then_some(self.slot)
    }

    /// Sets the slot in which the thread goes on.
    pub(crate) fn set_slot(&mut self, slot: Option<&'static Slot>) {
        self.slot = slot.unwrap_or(&DETACHED);
    }
}

impl Drop for Suspension {
    fn drop(&mut self) {
        CURRENT.set(self.slot);
    }
}

/// Appends an event if there is room, and only then calls `value`.
#[inline(always)]
pub(crate) fn try_append(word: Word, value: impl FnOnce() -> u64) -> bool {
    current().log.vacancy().map(|vacancy| vacancy.fill(word.0, value())).is_some()
}

/// Appends an event, unless the thread is suspended or has never entered a state.
#[inline(always)]
pub(crate) fn append(word: Word, value: u64) {
    if !try_append(word, || value) {
        append_after_flush(word, value);
    }
}

/// Counts a use of the heap in the innermost state.
#[inline(always)]
pub(crate) fn tally(what: HeapUse, bytes: u64) {
    #[inline(never)]
    fn begin(what: HeapUse, bytes: u64) {
        if let Some(word) =
            Word::TALLY.counting(what).filter(|_| !std::ptr::eq(current(), &DETACHED))
        {
            append(word, bytes);
        }
    }
    match current().log.newest().and_then(|entry| Some((entry, Word(entry.word()).counting(what)?)))
    {
        Some((entry, word)) => entry.set(word.0, entry.value().wrapping_add(bytes)),
        None => begin(what, bytes),
    }
}

#[cold]
#[inline(never)]
fn append_after_flush(word: Word, value: u64) {
    let Some(suspension) = Suspension::begin() else { return };
    let Some(slot) = suspension.slot() else { return };
    let spill =
        slot.flush(|recorder| recorder.tracer.as_ref().is_some_and(|tracer| tracer.is_full()));
    if let Some(vacancy) = slot.log.vacancy() {
        vacancy.fill(word.0, value);
    }
    // After a note, a mark may follow that takes the time of the event before it.
    if spill && word.is_call() {
        slot.flush(Recorder::spill_if_full);
    }
}

/// Gives `work` the thread's own recorder, up to date, if the thread has one and is not suspended.
pub(crate) fn with_recorder<R>(work: impl FnOnce(&mut Recorder) -> R) -> Option<R> {
    let suspension = Suspension::begin()?;
    Some(suspension.slot()?.flush(work))
}

#[inline(always)]
pub(crate) fn next_serial() -> u32 {
    SERIAL.replace(SERIAL.get().wrapping_add(1))
}

/// Whether to time a call of the sampled state with this gate. It is chosen at random, so that no
/// period in the program can fall in step with it.
#[inline(always)]
pub(crate) fn is_chosen(gate: Word) -> bool {
    // A linear congruential generator with Knuth's multiplier; only its high bits matter.
    let roll = DICE.get().wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
    DICE.set(roll);
    roll < gate.0
}

/// Takes one more step in the run of untimed calls of `entry`, if that is the newest entry and is
/// `inside` a call just when the caller is.
#[inline(always)]
pub(crate) fn try_step(entry: Word, inside: bool) -> bool {
    let run = current().log.newest().map(|run| (run, run.value()));
    run.filter(|&(run, steps)| (run.word() ^ entry.0) | ((steps & 1) ^ u64::from(inside)) == 0)
        .map(|(run, steps)| run.set_value(steps + 1))
        .is_some()
}

pub(crate) fn seed_dice(seed: u64) {
    DICE.set(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
}

/// Runs `work` with the thread's events going to `slot`.
pub(crate) fn with_slot<R>(slot: &'static Slot, work: impl FnOnce() -> R) -> R {
    let _restore = Suspension { slot: replace_current(slot) };
    work()
}
