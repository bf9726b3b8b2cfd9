//! States as values, and the ways to be in one.

pub(crate) mod future;
pub(crate) mod guard;
mod range;

use std::borrow::Cow;
use std::fmt;
use std::panic::Location;

use timed_state_core::ON;
use timed_state_core::key::Gate;
use timed_state_core::registry::unrecorded;
use timed_state_core::site::{Declaration, Site};
use timed_state_profile::{Color, Role, StateId, StateInfo};

use self::future::TimedFuture;
use self::guard::{Guard, Span};
use crate::copies::Definition;
use crate::entry::{self, NOWHERE, request};
use crate::{Snapshot, Totals};

/// A handle to a state. Equal identities give equal handles.
///
/// ```
/// use timed_state::State;
///
/// for level in 0..3 {
///     let _level = State::new("fmm", format!("M2L level {level}")).enter();
/// }
/// assert_eq!(State::new("fmm", "M2L level 2"), State::new("fmm", "M2L level 2"));
/// ```
#[derive(Clone, Copy)]
pub struct State(pub(crate) &'static Site);

impl State {
    /// The state with this identity, defined now if it is new.
    ///
    /// This takes a lock and a look-up, so keep the handle where a state is entered often. Past
    /// 65,536 such states, further names share the state "(more states)".
    #[must_use]
    #[track_caller]
    pub fn new(group: impl AsRef<str>, name: impl AsRef<str>) -> Self {
        Self::builder(group.as_ref(), name.as_ref()).build()
    }

    /// As [`State::new`], with more to say about the state.
    ///
    /// ```
    /// use timed_state::{Role, State};
    ///
    /// let file = State::builder("files", "mesh.h5").role(Role::FileIo).build();
    /// assert_eq!(file.info().role, Role::FileIo);
    /// ```
    #[track_caller]
    pub fn builder<'a>(group: &'a str, name: &'a str) -> StateBuilder<'a> {
        StateBuilder { group, name, description: "", details: Declaration::plain("", "") }
            .declared_at(Location::caller())
    }

    /// Enters the state until the guard drops.
    #[inline]
    pub fn enter(self) -> Guard {
        Guard::enter(self)
    }

    /// Starts a span, which may stop in another function.
    #[inline]
    pub fn start(self) -> Span {
        Span::start(self)
    }

    /// Times `future` in this state, as `#[timed_state]` does an `async fn`.
    #[inline]
    pub fn time<F: IntoFuture>(self, future: F) -> TimedFuture<F::IntoFuture> {
        future::timed(self, future.into_future())
    }

    /// The state's description.
    #[must_use]
    pub fn info(self) -> StateInfo {
        self.id()
            .and_then(|id| request(|recorder| recorder.state(id)))
            .unwrap_or_else(|| self.0.declaration().info())
    }

    pub(crate) fn id(self) -> Option<StateId> {
        request(|recorder| recorder.register(self.0))
    }

    fn key(self) -> Key {
        self.id().map_or_else(
            || Key::Identity(self.0.declaration().group, self.0.declaration().name()),
            Key::Id,
        )
    }
}

/// What tells states apart. With the feature `off` they have no ids.
#[derive(PartialEq, Hash)]
enum Key {
    Id(StateId),
    Identity(&'static str, Cow<'static, str>),
}

impl Snapshot {
    /// The figures of a state, over all threads and call paths.
    #[must_use]
    pub fn get(&self, state: impl Into<State>) -> Totals {
        let id = state.into().id();
        self.totals(|state| Some(StateId(state.id)) == id)
    }
}

impl PartialEq for State {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for State {}

impl std::hash::Hash for State {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        self.key().hash(hasher);
    }
}

impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let info = self.info();
        f.debug_struct("State").field("group", &info.group).field("name", &info.name).finish()
    }
}

impl From<&State> for State {
    fn from(state: &State) -> Self {
        *state
    }
}

/// The details of a state that is named at run time. Those of an identity's first definition stand.
#[must_use = "call `build` to define the state"]
pub struct StateBuilder<'a> {
    group: &'a str,
    name: &'a str,
    description: &'a str,
    details: Declaration,
}

impl<'a> StateBuilder<'a> {
    /// The kind of work. The default is [`Role::Code`].
    pub fn role(mut self, role: Role) -> Self {
        self.details.role = role;
        self
    }

    /// The colour. The default is derived from the identity.
    pub fn color(mut self, color: Color) -> Self {
        self.details.color = Some(color);
        self
    }

    /// A description.
    pub fn description(mut self, description: &'a str) -> Self {
        self.description = description;
        self
    }

    /// Counts every call and times about one in `rate`, which is kept within 1 to 65,536.
    pub fn sample(mut self, rate: u32) -> Self {
        self.details.sample = rate.min(Gate::MAX_RATE);
        self
    }

    /// With `false`, the state is off unless the filter turns it on.
    pub fn enabled(mut self, enabled: bool) -> Self {
        self.details.enabled = enabled;
        self
    }

    pub(crate) fn declared_at(self, at: &'static Location<'static>) -> Self {
        self.in_source(at.file(), at.line())
    }

    /// For a state that stands for code in another language.
    pub(crate) fn in_source(mut self, file: &'static str, line: u32) -> Self {
        (self.details.file, self.details.line, self.details.end_line) = (file, line, line);
        self
    }

    /// The state, defined now if it is new.
    #[must_use]
    pub fn build(self) -> State {
        let Self { group, name, description, details } = self;
        let state = Definition { group, name, description, details };
        let site = match ON {
            true => request(|recorder| recorder.define(&state)),
            false => unrecorded::intern(group, name, &entry::SETUP, |group, name| {
                state.declare(group, name)
            }),
        };
        State(site.unwrap_or(&NOWHERE))
    }
}

impl fmt::Debug for StateBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StateBuilder")
            .field("group", &self.group)
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}
