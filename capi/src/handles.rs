//! The handles that C holds.
//!
//! A handle is the address of a table plus an index, and is never read through. So any value is safe to check, and one
//! that is null, was never set, or comes from another process is very unlikely to be in range.

use std::ffi::c_void;
use std::ptr;
use std::sync::OnceLock;

use timed_state::__private::CountSite;
use timed_state::State;

use crate::mistake::Mistake;

const BLOCK: usize = 1024;

/// By their ids, in blocks that are made when they are first needed.
static STATES: [OnceLock<Box<[OnceLock<State>; BLOCK]>>; BLOCK] =
    [const { OnceLock::new() }; BLOCK];

/// In the order of their definition.
static COUNTERS: [OnceLock<&Counter>; BLOCK] = [const { OnceLock::new() }; BLOCK];

struct Counter {
    name: &'static str,
    site: CountSite,
}

#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct StateHandle(*const c_void);

#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct CounterHandle(*const c_void);

fn handle<T>(table: &[T], index: usize) -> *const c_void {
    ptr::without_provenance(table.as_ptr().addr() + index)
}

#[inline(always)]
fn index<T>(table: &[T], handle: *const c_void) -> usize {
    handle.addr().wrapping_sub(table.as_ptr().addr())
}

impl StateHandle {
    pub(crate) const NULL: Self = Self(ptr::null());

    pub(crate) fn of(state: State) -> Self {
        let id = state.info().id as usize;
        let Some(block) = STATES.get(id / BLOCK) else { return Self::NULL };
        let block = block.get_or_init(|| Box::new([const { OnceLock::new() }; BLOCK]));
        block[id % BLOCK].get_or_init(|| state);
        Self(handle(&STATES, id))
    }

    #[inline(always)]
    pub(crate) fn state(self) -> Option<State> {
        let id = index(&STATES, self.0);
        STATES.get(id / BLOCK)?.get()?[id % BLOCK].get().copied()
    }
}

impl CounterHandle {
    pub(crate) const NULL: Self = Self(ptr::null());

    /// As for `count!`, the unit of a name's first definition stands.
    pub(crate) fn of(name: &str, unit: &str) -> Self {
        let define = || {
            let [name, unit] = [name, unit].map(|text| &*String::leak(text.to_owned()));
            &*Box::leak(Box::new(Counter { name, site: CountSite::new(name, unit) }))
        };
        match COUNTERS.iter().position(|counter| counter.get_or_init(define).name == name) {
            Some(at) => Self(handle(&COUNTERS, at)),
            None => {
                Mistake::TooManyCounters(BLOCK).tell();
                Self::NULL
            }
        }
    }

    #[inline(always)]
    pub(crate) fn site(self) -> Option<&'static CountSite> {
        Some(&COUNTERS.get(index(&COUNTERS, self.0))?.get()?.site)
    }
}
