//! Putting work on other threads below the state that started it.

#[cfg(feature = "rayon")]
pub mod rayon;

use std::fmt;
use std::sync::Arc;

use timed_state_profile::StateId;

use crate::recorder::event::{Extent, Word};
use crate::recorder::local;
use crate::state::guard::Guard;
use crate::{ON, clock, probe};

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
pub struct CallPath(Option<Arc<[StateId]>>);

impl CallPath {
    /// The path that the calling thread is in.
    #[must_use]
    pub fn current() -> Self {
        Self(
            ON.then(|| local::with_recorder(|recorder| recorder.call_path()))
                .flatten()
                .filter(|states| !states.is_empty()),
        )
    }

    /// Until the guard drops, what this thread does appears below the path. Its time adds to the
    /// path's thread time, and not to its calls or its total.
    pub fn adopt(&self) -> Guard {
        if !ON {
            return Guard::leaving_by(Word::NONE);
        }
        let (states, word) = (
            self.0.as_deref().unwrap_or_default(),
            Word::ADOPTION.within(Extent::Guard, local::next_serial()),
        );
        let adopt = || local::with_recorder(|recorder| recorder.adopt(states, word, clock::now));
        // A thread that has no recorder is at the empty path already.
        let adopted =
            adopt().or_else(|| (!states.is_empty() && probe::make_room()).then(adopt).flatten());
        Guard::leaving_by(if adopted == Some(true) { word.exit() } else { Word::NONE })
    }

    /// Runs `work` with the path adopted.
    pub fn run<R>(&self, work: impl FnOnce() -> R) -> R {
        let _adopted = self.adopt();
        work()
    }
}

impl fmt::Debug for CallPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallPath")
            .field("depth", &self.0.as_ref().map_or(0, |states| states.len()))
            .finish_non_exhaustive()
    }
}
