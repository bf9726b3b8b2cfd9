//! Moving time within a thread's figures, where stack samples show that it is not the call path's own.

use crate::{PathId, StateId, Thread};

impl Thread {
    /// Takes at most `ns` from the self time of `path`, or else from its time as a helper. Returns how much of each.
    fn take_own(&mut self, path: Option<PathId>, ns: u64) -> [u64; 2] {
        let Some(stats) = path.map(|path| &mut self.tree[path]) else { return [ns, 0] };
        let of_self = ns.min(stats.self_ns);
        let of_helper = (ns - of_self).min(stats.helper_ns);
        (stats.self_ns, stats.helper_ns) = (stats.self_ns - of_self, stats.helper_ns - of_helper);
        [of_self, of_helper]
    }

    /// Moves `ns`, an estimate with this `variance`, from `path` to the path that `states` lead to from there. Without
    /// a path, it is taken from the time in no state.
    pub fn move_down(&mut self, path: Option<PathId>, states: &[StateId], ns: u64, variance: u128) {
        let room =
            crate::Tree::<()>::MAX_DEPTH - path.map_or(0, |path| self.tree.upward(path).count());
        let states = &states[..states.len().min(room)];
        if ns == 0 || states.is_empty() {
            return;
        }
        let [of_self, of_helper] = self.take_own(path, ns);
        let mut below = path;
        for &state in states {
            let child = self.tree.child(below, state);
            below = Some(child);
            let stats = &mut self.tree[child];
            stats.total_ns += of_self;
            stats.calls_only.sampled_ns += of_self + of_helper;
            stats.estimate.total_variance += variance.max(1);
        }
        for path in path.into_iter().chain(below) {
            self.tree[path].estimate.self_variance += variance.max(1);
        }
        if let Some(stats) = below.map(|path| &mut self.tree[path]) {
            (stats.self_ns, stats.helper_ns) =
                (stats.self_ns + of_self, stats.helper_ns + of_helper);
        }
    }

    /// Counts `ns` of its time in no state as work for another thread's call of the path with `states`.
    pub fn help(&mut self, states: &[StateId], ns: u64) {
        let path = states.iter().fold(None, |parent, &state| Some(self.tree.child(parent, state)));
        path.into_iter().for_each(|path| self.tree[path].helper_ns += ns);
    }

    /// Counts `ns` of the self time of `path` as the cost of recording.
    pub fn move_to_overhead(&mut self, path: Option<PathId>, ns: u64) {
        let [of_self, of_helper] = self.take_own(path, ns);
        self.overhead_ns += of_self + of_helper;
        let Some(path) = path else { return };
        self.tree[path].overhead_ns += of_self + of_helper;
        for above in self.tree.upward(path).collect::<Vec<_>>() {
            let stats = &mut self.tree[above];
            let before_ns = stats.total_ns;
            stats.total_ns = before_ns.saturating_sub(of_self).max(stats.self_ns);
            stats.fit_lengths(before_ns);
        }
    }
}
