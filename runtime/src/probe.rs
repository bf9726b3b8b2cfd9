//! The hot path: what runs when a state is entered and left.
//!
//! The caller inlines only the test of the gate. Each function here handles its common case, and
//! hands everything else on in a tail call.

use crate::recorder::event::{Extent, Word};
use crate::recorder::local::{self, Suspension};
use crate::recorder::replay::Recorder;
use crate::registry::site::{ASK, Site};
use crate::{ON, clock, shared};

/// Where to turn when a site's gate says to ask. Asking may start the runtime and its outputs, which
/// are built on this module.
pub(crate) trait Ask {
    fn ask(site: &'static Site) -> Word;
}

/// For callers that must not start anything: such a call is not recorded.
pub(crate) struct Unasked;

impl Ask for Unasked {
    fn ask(_: &'static Site) -> Word {
        Word::NONE
    }
}

/// Enters a lexical call, and returns the word that leaves it.
#[inline(always)]
pub(crate) fn enter<A: Ask>(site: &'static Site) -> Word {
    let gate = if ON { site.gate() } else { Word::NONE };
    if gate == Word::NONE { gate } else { enter_open::<A>(site, gate) }
}

#[inline(never)]
fn enter_open<A: Ask>(site: &'static Site, gate: Word) -> Word {
    if gate.is_exact_entry() {
        if clock::uses_tsc() && local::try_append(gate, clock::read_tsc) {
            return gate.exit();
        }
    } else if !gate.is_call() {
        return enter_asking::<A>(site);
    } else if !local::is_chosen(gate) {
        let word = gate.untimed();
        return if local::try_step(word, false) { word.exit() } else { begin_run(word) };
    }
    enter_slowly(gate)
}

/// Begins a run of untimed calls. Inlined, it would make its caller save registers for every call.
#[inline(never)]
fn begin_run(word: Word) -> Word {
    if local::try_append(word, || 1) { word.exit() } else { enter_slowly(word) }
}

#[cold]
#[inline(never)]
fn enter_asking<A: Ask>(site: &'static Site) -> Word {
    enter_slowly(choose(resolve::<A>(site)))
}

/// Enters a call that a `Guard` or a `Span` will leave.
#[inline(always)]
pub(crate) fn enter_guarded<A: Ask>(site: &'static Site, extent: Extent) -> Word {
    if !ON || site.gate() == Word::NONE {
        Word::NONE
    } else {
        enter_guarded_open::<A>(site, extent)
    }
}

#[inline(never)]
fn enter_guarded_open<A: Ask>(site: &'static Site, extent: Extent) -> Word {
    let word = choose(resolve::<A>(site));
    if word == Word::NONE {
        return word;
    }
    let word = word.within(extent, local::next_serial());
    if !word.is_untimed() && clock::uses_tsc() && local::try_append(word, clock::read_tsc) {
        word.exit()
    } else {
        enter_slowly(word)
    }
}

/// Enters a span like the one that `exit` has left.
pub(crate) fn enter_again(exit: Word) -> Word {
    if exit == Word::NONE {
        exit
    } else {
        enter_slowly(
            choose(Word::call(exit.state(), exit.weight()))
                .within(Extent::Span, local::next_serial()),
        )
    }
}

/// The gate of `site`, from the registry if it says to ask there.
#[inline(always)]
pub(crate) fn resolve<A: Ask>(site: &'static Site) -> Word {
    match site.gate() {
        ASK => A::ask(site),
        gate => gate,
    }
}

/// Decides whether a call of a sampled state is timed.
#[inline(always)]
fn choose(gate: Word) -> Word {
    if gate.weight() == 1 || local::is_chosen(gate) { gate } else { gate.untimed() }
}

#[inline(never)]
fn enter_slowly(word: Word) -> Word {
    if word == Word::NONE || append_entry(word).is_none() { Word::NONE } else { word.exit() }
}

/// Appends an entry, and returns its time. Room is made first, so that the call does not pay for it.
#[inline(always)]
pub(crate) fn append_entry(word: Word) -> Option<u64> {
    let mut ticks = 0;
    let mut append = || {
        local::try_append(word, || {
            ticks = if word.is_untimed() { 1 } else { clock::now() };
            ticks
        })
    };
    (append() || (make_room() && append())).then_some(ticks)
}

/// Empties the thread's log, after giving it one if need be. False if it is suspended.
#[cold]
pub(crate) fn make_room() -> bool {
    let Some(mut suspension) = Suspension::begin() else { return false };
    let slot = suspension.slot().unwrap_or_else(|| shared::attach(&mut suspension));
    slot.flush(Recorder::spill_if_full);
    true
}

/// Leaves the call that `word` came from.
#[inline(always)]
pub(crate) fn exit(word: Word) {
    if ON && word != Word::NONE {
        exit_open(word);
    }
}

#[inline(never)]
fn exit_open(word: Word) {
    let done = if word.is_untimed() {
        local::try_step(word.entry(), true)
    } else {
        clock::uses_tsc() && local::try_append(word, clock::read_tsc)
    };
    if !done {
        exit_slowly(word);
    }
}

#[inline(never)]
fn exit_slowly(word: Word) {
    local::append(word, if word.is_untimed() { 0 } else { clock::now() });
}
