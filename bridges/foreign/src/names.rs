//! From another tool's names to states, of which there is a bounded number.

use std::borrow::Cow;
use std::ffi::{CStr, c_char};
use std::hash::Hasher;
use std::sync::OnceLock;

use timed_state::__companion::{behind_boundary, define_foreign};
use timed_state::{Role, State};
use timed_state_names::Table;

use crate::mistake::Mistake;

pub(crate) const UNNAMED: &str = "(unnamed)";
/// A table has room for half as many names. Once half of that is taken, names that differ only in their numbers
/// become one, so that a name for each step leaves room for those that come later.
pub(crate) const PLACES: usize = 8192;
/// A longer name is cut.
const MAX_CHARACTERS: usize = 200;

struct Name {
    given: Box<[u8]>,
    /// A library may register hundreds of names that it never uses.
    state: OnceLock<State>,
}

/// The names of one tool.
pub(crate) struct Names {
    table: Table<Name, PLACES>,
    more: OnceLock<State>,
}

/// A tool whose names become states.
pub(crate) struct Tool {
    pub(crate) group: &'static str,
    pub(crate) readable: fn(&str) -> Cow<'_, str>,
    pub(crate) names: &'static Names,
}

/// A name, as a number that the tool can keep. It is never zero, and any number is safe to use.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Handle(pub(crate) usize);

/// The bytes of a text from C. They are empty for null.
///
/// # Safety
///
/// `text` is null, or ends in a NUL and outlives the result.
#[inline(always)]
pub(crate) unsafe fn bytes<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: the caller has promised that.
    if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text) }.to_bytes() }
}

#[inline(always)]
fn hash(name: &[u8]) -> u64 {
    let mut hasher = rustc_hash::FxHasher::default();
    hasher.write(name);
    hasher.finish()
}

/// `step 17 of 20` becomes `step # of #`.
fn without_numbers(name: &[u8]) -> Vec<u8> {
    let parts = name.chunk_by(|first, second| first.is_ascii_digit() && second.is_ascii_digit());
    parts.map(|part| if part[0].is_ascii_digit() { b'#' } else { part[0] }).collect()
}

impl Names {
    pub(crate) const fn new() -> Self {
        Self { table: Table::new(), more: OnceLock::new() }
    }

    /// Comparing the bytes would cost a tenth of a call. Among 4,096 names, two share a hash of 64 bits once in 10¹² runs.
    #[inline(always)]
    fn find(&self, name: &[u8]) -> Option<(usize, &Name)> {
        self.table.find(hash(name), |known| known.given.len() == name.len())
    }
}

impl Tool {
    /// The state for a name.
    #[inline(always)]
    pub(crate) fn state(&self, name: &[u8]) -> Option<State> {
        let known = self.names.find(name).and_then(|(_, name)| name.state.get().copied());
        known.or_else(|| self.define(self.handle(name)))
    }

    /// The same for a name that has been looked up before.
    #[inline(always)]
    pub(crate) fn state_of(&self, handle: Handle) -> Option<State> {
        let name = self.names.table.at(handle.0.wrapping_sub(1));
        name.and_then(|name| name.state.get().copied()).or_else(|| self.define(handle))
    }

    #[inline(never)]
    pub(crate) fn handle(&self, name: &[u8]) -> Handle {
        let names = self.names;
        let add = || {
            let is_crowded = names.table.count() >= PLACES / 4;
            let given = if is_crowded { without_numbers(name) } else { name.to_vec() };
            let new = || Name { given: given.as_slice().into(), state: OnceLock::new() };
            names.find(&given).or_else(|| names.table.add(hash(&given), new()))
        };
        let found = names.find(name).or_else(|| behind_boundary(add)?);
        Handle(found.map_or(usize::MAX, |(place, _)| place + 1))
    }

    #[cold]
    #[inline(never)]
    fn define(&self, handle: Handle) -> Option<State> {
        let (given, state) = match self.names.table.at(handle.0.wrapping_sub(1)) {
            Some(name) => (&*name.given, &name.state),
            None if handle.0 == usize::MAX => (&b"(more names)"[..], &self.names.more),
            None => return self.state(b""),
        };
        // Not inside the `OnceLock`, where a backend that hears of the state would keep other threads waiting.
        let define = || {
            let given = String::from_utf8_lossy(given);
            let name: String = (self.readable)(&given).chars().take(MAX_CHARACTERS).collect();
            if name.is_empty() {
                Mistake::NoName.tell(self.group);
            }
            define_foreign(self.group, if name.is_empty() { UNNAMED } else { &name }, Role::Code)
        };
        let defined = state.get().copied().or_else(|| behind_boundary(define))?;
        Some(*state.get_or_init(|| defined))
    }
}
