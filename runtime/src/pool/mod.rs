//! Putting work on other threads below the state that started it.

#[cfg(feature = "rayon")]
pub mod rayon;

use std::fmt;
use std::sync::Arc;

use timed_state_profile::StateId;

use crate::recorder::calls;
use crate::recorder::node::Token;
use crate::recorder::route::Route;
use crate::state::guard::Guard;
use crate::{ON, copies, heap, probe};

/// A handle to a call path, which any thread can adopt. It is cheap to take and to clone.
///
/// ```
/// use timed_state::{CallPath, timed};
///
/// timed!("solve", {
///     let path = CallPath::current();
///     std::thread::scope(|scope| {
///         scope.spawn(|| path.run(|| timed!("sweep", ()))); // appears as solve > sweep
///     });
/// });
/// ```
#[derive(Clone)]
pub struct CallPath(Option<Arc<Route>>);

impl CallPath {
    /// The path that the calling thread is in.
    #[must_use]
    pub fn current() -> Self {
        Self(match copies::host() {
            Some(host) => heap::uncounted(|| Some(Arc::new(Route::new(host.call_path()?)))),
            None => ON.then(|| calls::with_route(Arc::clone)).flatten(),
        })
    }

    /// Until the guard drops, what this thread does appears below the path. Its time adds to the
    /// path's thread time, and not to its calls or its total.
    pub fn adopt(&self) -> Guard {
        if !ON {
            return Guard::leaving_by(Token::NONE);
        }
        static ROOT: Route = Route::root();
        Guard::leaving_by(adopt(self.0.as_deref().unwrap_or(&ROOT)))
    }

    /// Runs `work` with the path adopted.
    pub fn run<R>(&self, work: impl FnOnce() -> R) -> R {
        let _adopted = self.adopt();
        work()
    }
}

fn adopt(route: &Route) -> Token {
    if let Some(host) = copies::known_host() {
        // The guard needs a proxy to end the call.
        probe::attach();
        return heap::uncounted(|| host.adopt(route.states.clone())).unwrap_or(Token::NONE);
    }
    // A thread that has no slot is at the root already.
    if !route.states.is_empty() {
        probe::attach();
    }
    calls::adopt(route)
}

/// For a guest: the states of the path that the calling thread is in.
pub(crate) fn current_states() -> Option<Vec<StateId>> {
    calls::with_route(|route| route.states.clone())
}

/// For a guest.
pub(crate) fn adopt_states(states: Vec<StateId>) -> Token {
    adopt(&Route::new(states))
}

impl fmt::Debug for CallPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallPath")
            .field("depth", &self.0.as_ref().map_or(0, |route| route.states.len()))
            .finish_non_exhaustive()
    }
}
