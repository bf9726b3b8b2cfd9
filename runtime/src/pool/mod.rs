//! Putting work on other threads below the state that started it.

#[cfg(feature = "rayon")]
pub mod rayon;

use std::fmt;
use std::sync::Arc;

use crate::copies::routes::HostedRoute;
use crate::recorder::node::Token;
use crate::recorder::route::Route;
use crate::recorder::{calls, local};
use crate::state::guard::Guard;
use crate::{ON, copies, probe};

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
pub struct CallPath(Handle);

#[derive(Clone)]
enum Handle {
    /// Of a thread that had no slot.
    Root,
    Own(Arc<Route>),
    Hosted(HostedRoute),
}

impl CallPath {
    /// The path that the calling thread is in.
    #[must_use]
    pub fn current() -> Self {
        let handle = match copies::host() {
            Some(host) => host.current_route().map(Handle::Hosted),
            None if ON => calls::with_route(local::current(), Arc::clone).map(Handle::Own),
            None => None,
        };
        Self(handle.unwrap_or(Handle::Root))
    }

    /// Until the guard drops, what this thread does appears below the path. Its time adds to the
    /// path's thread time, and not to its calls or its total.
    pub fn adopt(&self) -> Guard {
        if !ON {
            return Guard::leaving_by(Token::NONE);
        }
        Guard::leaving_by(match (&self.0, copies::known_host()) {
            (Handle::Hosted(route), Some(host)) => host.adopt(Some(route)),
            (_, Some(host)) => host.adopt(None),
            (Handle::Own(route), None) => adopt(route),
            (_, None) => adopt(Route::root()),
        })
    }

    /// Runs `work` with the path adopted.
    pub fn run<R>(&self, work: impl FnOnce() -> R) -> R {
        let _adopted = self.adopt();
        work()
    }
}

fn adopt(route: &Route) -> Token {
    // A thread that has no slot is at the root already.
    if !route.states.is_empty() {
        probe::attach();
    }
    calls::adopt(local::current(), route)
}

impl fmt::Debug for CallPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let depth = match &self.0 {
            Handle::Root => 0,
            Handle::Own(route) => route.states.len(),
            Handle::Hosted(route) => route.depth(),
        };
        f.debug_struct("CallPath").field("depth", &depth).finish_non_exhaustive()
    }
}
