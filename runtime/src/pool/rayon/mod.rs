//! Rayon's `join`, `scope` and parallel iterators, with their work below the state that started it,
//! whichever thread steals it. Needs the feature `rayon`.
//!
//! ```
//! use rayon::prelude::*;
//! use timed_state::rayon::InCallPath;
//! use timed_state::timed;
//!
//! let sum: u64 = timed!("solve", {
//!     (0..100_u64).into_par_iter().map(|x| timed!("square", x * x)).in_call_path().sum()
//! });
//! ```

mod iter;

pub use self::iter::{Adopting, InCallPath};
use crate::CallPath;

/// As `rayon::join`.
///
/// ```
/// assert_eq!(timed_state::rayon::join(|| 1, || 2), (1, 2));
/// ```
pub fn join<A: Send, B: Send>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    let path = CallPath::current();
    rayon::join(|| path.run(first), || path.run(second))
}

/// As `rayon::scope`.
///
/// ```
/// let mut halves = [0; 2];
/// timed_state::rayon::scope(|scope| {
///     for half in &mut halves {
///         scope.spawn(move |_| *half = 1);
///     }
/// });
/// assert_eq!(halves, [1, 1]);
/// ```
pub fn scope<'scope, R: Send>(work: impl FnOnce(&Scope<'_, 'scope>) -> R + Send) -> R {
    let path = CallPath::current();
    rayon::scope(|scope| path.run(|| work(&Scope(scope))))
}

/// As `rayon::Scope`. Made by [`scope`].
#[derive(Debug)]
pub struct Scope<'a, 'scope>(&'a rayon::Scope<'scope>);

impl<'scope> Scope<'_, 'scope> {
    /// Spawns a job, which appears below the state that calls this.
    pub fn spawn(&self, job: impl FnOnce(&Scope<'_, 'scope>) + Send + 'scope) {
        let path = CallPath::current();
        self.0.spawn(move |scope| path.run(|| job(&Scope(scope))));
    }
}
