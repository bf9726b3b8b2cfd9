//! Putting work on other threads below the state that started it.

#[cfg(feature = "rayon")]
pub mod rayon;

use std::fmt;

use crate::copies::PathHandle;
use crate::entry::{self, fast};
use crate::state::guard::Guard;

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
pub struct CallPath(PathHandle);

impl CallPath {
    /// The path that the calling thread is in.
    #[must_use]
    pub fn current() -> Self {
        entry::choose();
        Self(fast::current_path())
    }

    /// Until the guard drops, what this thread does appears below the path. Its time adds to the
    /// path's thread time, and not to its calls or its total.
    pub fn adopt(&self) -> Guard {
        Guard::leaving_by(fast::adopt(&self.0))
    }

    /// Runs `work` with the path adopted.
    pub fn run<R>(&self, work: impl FnOnce() -> R) -> R {
        let _adopted = self.adopt();
        work()
    }
}

impl fmt::Debug for CallPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallPath").field("depth", &self.0.depth()).finish_non_exhaustive()
    }
}
