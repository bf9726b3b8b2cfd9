//! A call path in the form that passes between threads.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use timed_state_profile::StateId;

use crate::key::Key;

/// In an `Arc`, the alignment keeps the counts, which one thread changes, off the cache line that the others read.
#[repr(align(64))]
pub struct Route {
    /// Equal for equal paths, on all threads.
    pub(super) key: Key,
    /// Outermost first.
    pub states: Vec<StateId>,
}

impl Route {
    const EMPTY: Self = Self { key: Key::adopting(0), states: Vec::new() };

    pub fn root() -> &'static Self {
        static ROOT: Route = Route::EMPTY;
        &ROOT
    }

    pub fn new(states: Vec<StateId>) -> Self {
        if states.is_empty() {
            return Self::EMPTY;
        }
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(&states);
        Self { key: Key::adopting(hash), states }
    }
}
