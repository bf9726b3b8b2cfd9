//! All that a program can ask of the copy that records.

use timed_state_core::caller::Caller;
use timed_state_core::key::Token;
use timed_state_core::polls::Polls;
use timed_state_core::recorder::local::Slot;
use timed_state_core::recorder::notes::{Moved, Receipt};
use timed_state_core::site::{Declaration, Name, Site};
use timed_state_profile::{MetricId, StateId};

use super::{PathHandle, Requests};
use crate::config::Choices;
use crate::subscriber::Subscriber;

/// A state that is named at run time.
pub(crate) struct Definition<'a> {
    pub(crate) group: &'a str,
    pub(crate) name: &'a str,
    pub(crate) description: &'a str,
    /// All but those three texts.
    pub(crate) details: Declaration,
}

impl Definition<'_> {
    /// Its declaration, given lasting copies of its group and its name.
    pub(crate) fn declare(&self, group: &'static str, name: &'static str) -> Declaration {
        let description = String::leak(self.description.to_owned());
        Declaration { name: Name::Given(name), group, description, ..self.details }
    }
}

/// The copy that records: this one, or else the host of which this one is a guest.
///
/// Whatever can travel as bytes is a row of [`Requests`]. These methods cannot, because they must be fast or take
/// what only their own copy understands. A guest's side of them is in `proxy`.
pub(crate) trait Recorder: Requests {
    /// Sets the gate of `site`, and returns its state.
    fn register(&self, site: &'static Site) -> Option<StateId>;

    /// The site of a state, which is defined now if it is new.
    fn define(&self, state: &Definition<'_>) -> Option<&'static Site>;

    /// Applies a builder.
    fn apply(&self, choices: Choices, backends: Vec<Subscriber>);

    /// Gives the calling thread a slot, unless it is in our code.
    fn attach(&self);

    /// Enters the wrapper of a library's function, whose site is registered and whose state is on.
    fn enter_from(&self, site: &'static Site, caller: &Caller) -> Token;

    /// Begins the next poll of a future.
    fn begin_poll(&self, site: &'static Site, polls: &mut Polls) -> Token;

    /// Ends the poll that was given `token`, and after the last one the call.
    fn end_poll(&self, token: Token, polls: &mut Polls, is_last: bool);

    /// Charges the innermost call with an amount for which `slot`, the thread's current one, has no room.
    fn add(&self, metric: MetricId, amount: u64, slot: &'static Slot);

    /// Charges the innermost call with bytes, where the thread's slot has no such call.
    fn charge(&self, moved: &Moved);

    /// Where the innermost call's bytes go.
    fn receipt(&self) -> Option<Receipt>;

    /// The call path that the calling thread is in.
    fn current_path(&self) -> PathHandle;

    /// Begins work for a call path.
    fn adopt(&self, path: &PathHandle) -> Token;
}
