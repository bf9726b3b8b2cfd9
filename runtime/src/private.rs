//! Everything that generated code names. None of it is a stable interface.

pub use core::any::type_name;
pub use core::clone::Clone;
pub use core::cmp::{Eq, PartialEq};
pub use core::convert::{From, identity};
pub use core::fmt::Debug;
pub use core::hash::Hash;
pub use core::marker::Copy;
pub use core::option::Option::{None, Some};
pub use core::pin::pin;
pub use core::prelude::v1::derive;
pub use core::{cfg, compile_error, concat, file, include_bytes, line, module_path};
use std::marker::PhantomData;
use std::thread::LocalKey;
pub use std::thread_local;

pub use inventory;
pub use timed_state_macros::{
    declare_states, timed as timed_expression, timed_state as __timed_state_inherited,
};
pub use timed_state_profile::{Color, Role};

use crate::State;
pub use crate::config::whole_program::WholeProgram;
pub use crate::count::CountSite;
pub use crate::entry::tallies::Counted;
pub use crate::state::future::{AsyncCall, Wait, timed};
pub use crate::state::guard::Scope;
pub use crate::{
    __timed_state_count as count, __timed_state_pass as pass, __timed_state_register as register,
};
pub use timed_state_core::site::{Declaration, Name, Site, Sites};
pub use timed_state_core::tally::{Tally, TallyRef};

pub mod attribute {
    pub use timed_state_macros::timed_state;
}

/// For `cargo timed-state`. An item's own `#[timed_state]` takes an attribute of this name over.
pub mod everywhere {
    pub use timed_state_core::recorder::local::Diversion;
    pub use timed_state_macros::everywhere as __timed_state_inherited;

    pub use crate::__timed_state_whole_program as whole_program;
}

pub const fn site(declare: fn() -> Declaration) -> Site {
    Site::new(declare, &crate::entry::SETUP)
}

#[inline(always)]
pub fn count_call(tally: &'static LocalKey<Tally>) {
    timed_state_core::tally::count(tally, crate::entry::tallies::list);
}

#[inline(always)]
pub fn only(sites: &'static [Site; 1]) -> State {
    State(&sites[0])
}

#[inline(always)]
pub fn nth(sites: &'static [Site], position: usize) -> State {
    State(&sites[position])
}

/// `Into<State>`, with an error that says what to write.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a state",
    label = "write a `State`, or a variant from `declare_states!`",
    note = "to name a state at run time, write `State::new(group, name)`"
)]
pub trait IntoState {
    fn into_state(self) -> State;
}

#[diagnostic::do_not_recommend]
impl<T: Into<State>> IntoState for T {
    #[inline(always)]
    fn into_state(self) -> State {
        self.into()
    }
}

#[inline(always)]
pub fn state(state: impl IntoState) -> State {
    state.into_state()
}

/// Makes an `async move` block capture all of a variable.
#[inline(always)]
pub fn capture<T>(_: T) {}

#[inline(always)]
pub fn unreachable() -> ! {
    unreachable!("only the `else` of an `if true` calls this")
}

/// Carries a function's return type into an `async` block without spelling it.
pub struct Output<T>(PhantomData<fn() -> T>);

impl<T> Output<T> {
    #[allow(clippy::new_without_default)]
    #[inline(always)]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    #[inline(always)]
    pub fn none(self) -> Option<T> {
        None
    }
}

impl<T> Clone for Output<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Output<T> {}
