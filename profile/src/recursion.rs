//! The one rule by which recursion is folded, so that it does not grow a call tree.
//!
//! A call of a state that is open goes to the path where that state is open. Any other call goes to a
//! child of its caller's path:
//!
//! ```text
//! calls   a  >  b    >  c      >  a  >  c      >  d
//! path    a     a.b     a.b.c     a     a.b.c     a.b.c.d
//! ```

use crate::{PathId, StateId, Tree};

/// The path to which a call of `state` is recursive, if it is. `open` are the paths of the open calls,
/// innermost first, and `state_of` gives the last state of a path.
pub fn target<P: Copy>(
    state: StateId,
    mut open: impl Iterator<Item = P>,
    state_of: impl Fn(P) -> Option<StateId>,
) -> Option<P> {
    open.find(|&path| state_of(path) == Some(state))
}

impl<T: Default> Tree<T> {
    /// The path of a call of `state`, added if it is new. `open` are the paths of the open calls,
    /// innermost first. A call that would be too deep stays on its caller's path.
    pub fn enter(&mut self, open: impl Iterator<Item = PathId>, state: StateId) -> PathId {
        let mut open = open.peekable();
        let caller = open.peek().copied();
        let recursive = target(state, open, |path| Some(self.nodes()[path.index()].state));
        let too_deep = || caller.filter(|&path| self.upward(path).count() >= Self::MAX_DEPTH);
        recursive.or_else(too_deep).unwrap_or_else(|| self.child(caller, state))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_that_is_open_on_another_branch_is_still_recursive() {
        let (mut tree, mut open) = (Tree::<()>::default(), Vec::new());
        for state in [0, 1, 2, 0, 2, 3] {
            open.push(tree.enter(open.iter().rev().copied(), StateId(state)));
        }
        assert_eq!(open, [0, 1, 2, 0, 2, 3].map(PathId));
        assert_eq!(tree.states_to(PathId(3)), [0, 1, 2, 3].map(StateId));
    }
}
