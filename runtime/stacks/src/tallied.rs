//! The time of calls that were only counted.
//!
//! Such a call opens no call path, so its samples are claimed for its caller's. Their frames tell which of them lie
//! in the lines of a counted function, inlined or not. That part of the caller's self time moves to a row below it:
//!
//! ```text
//! frames    gravity > walk > is_far_from > sqrt       claimed for   gravity
//! counted             walk   is_far_from              moved to      gravity > walk > is_far_from
//! ```

use timed_state_core::mix::Map;
use timed_state_profile::{PathId, SortedMap, StateId, StateInfo, Thread, Weight};

use super::folding::{Frame, Kind};

/// Whose time a sample of a call path is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    /// That of the path itself.
    Own,
    /// That of counted calls of these states, outermost first.
    Below(Vec<StateId>),
    /// Ours, in such a call.
    Overhead,
}

impl Part {
    /// For a sample with `frames`, outermost first, in the `open` states. `None` for other work of ours, which is in
    /// no state's time.
    pub(super) fn of(
        frames: &[Frame],
        open: &[&StateInfo],
        tallied: &[&StateInfo],
    ) -> Option<Self> {
        let is_ours = frames.iter().any(|frame| frame.kind == Kind::Recording);
        let of_open =
            open.iter().rev().find_map(|state| frames.iter().rposition(|it| it.is_of(state)));
        // A state without a source is a library's, and the program's frames are outside it.
        let is_foreign = open.last().is_some_and(|state| state.file.is_empty());
        let inside = if is_foreign { &[] } else { &frames[of_open.map_or(0, |at| at + 1)..] };
        let mut below = Vec::new();
        for frame in inside.iter().filter(|frame| frame.kind == Kind::Program) {
            let around = tallied.iter().filter(|state| frame.is_of(state));
            let innermost = around.min_by_key(|state| state.end_line.saturating_sub(state.line));
            let Some(id) = innermost.map(|state| StateId(state.id)) else { continue };
            // A state is on a call path only once.
            if open.iter().all(|state| state.id != id.0) {
                below.truncate(below.iter().position(|&own| own == id).unwrap_or(below.len()));
                below.push(id);
            }
        }
        let is_of_timed_call =
            frames.iter().any(|frame| frame.kind == Kind::Recording && !frame.is_inlined);
        match (is_ours, below.is_empty()) {
            (true, false) if !is_of_timed_call => Some(Self::Overhead),
            (true, _) => None,
            (false, true) => Some(Self::Own),
            (false, false) => Some(Self::Below(below)),
        }
    }
}

/// How the samples of each call path divide up.
#[derive(Clone, Default)]
pub struct Division(Map<Vec<StateId>, OfPath>);

#[derive(Clone, Default)]
struct OfPath {
    parts: SortedMap<Part, Weight>,
    /// The path's self time on all threads, in the unit of their figures.
    own: u64,
}

/// Each path of `thread` with its states, and the time in no state first.
fn paths_of(thread: &Thread) -> Vec<(Option<PathId>, Vec<StateId>)> {
    let paths = (0..thread.tree.nodes().len() as u32).map(PathId);
    let paths = paths.map(|path| (Some(path), thread.tree.states_to(path)));
    [(None, Vec::new())].into_iter().chain(paths).collect()
}

fn own_time(thread: &Thread, path: Option<PathId>) -> u64 {
    let untimed = || thread.time_ns() - thread.overhead_ns - thread.tree.timed_ns();
    path.map_or_else(untimed, |path| thread.tree[path].own_ns())
}

impl Division {
    pub(super) fn add(&mut self, path: &[StateId], part: Part, weight: Weight) {
        *self.0.entry(path.to_vec()).or_default().parts.entry(part).or_default() += weight;
    }

    /// Only the paths from which any time moves. `None` if there are none.
    pub(super) fn to_apply(&self) -> Option<Self> {
        let moves = |of_path: &OfPath| of_path.parts.keys().any(|part| *part != Part::Own);
        let paths = self.0.iter().filter(|(_, of_path)| moves(of_path));
        let paths: Map<_, _> =
            paths.map(|(path, of_path)| (path.clone(), of_path.clone())).collect();
        (!paths.is_empty()).then_some(Self(paths))
    }

    /// Every thread comes here before any goes to [`Self::apply`], because a path's samples are those of all.
    pub fn note(&mut self, thread: &Thread) {
        for (path, states) in paths_of(thread) {
            self.0.entry(states).and_modify(|of_path| of_path.own += own_time(thread, path));
        }
    }

    /// Moves the time of the counted calls on `thread`, whose figures are in ticks.
    pub fn apply(&self, thread: &mut Thread, ns_per_tick: f64) {
        let divided = paths_of(thread).into_iter().filter_map(|(path, states)| {
            Some((path, own_time(thread, path) as f64, self.0.get(&states)?))
        });
        for (path, own, OfPath { parts, own: on_all }) in divided.collect::<Vec<_>>() {
            let mut all = Weight::default();
            parts.values().for_each(|&weight| all += weight);
            // Samples are of CPU time. If the path has had more time than chance explains, it has also waited.
            let (sampled, on_all) = (all.ns as f64 / ns_per_tick, (*on_all as f64).max(1.0));
            let has_waited = on_all > sampled * (1.0 + 3.0 / (all.samples as f64).sqrt());
            // A few samples cannot show that the path has no time of its own, so it keeps that of one more.
            let whole =
                if has_waited { on_all } else { sampled * (1.0 + 1.0 / all.samples as f64) };
            let per_ns = own / whole / ns_per_tick;
            for (part, weight) in parts.iter() {
                let time = weight.ns as f64 * per_ns;
                // The threads' variances add up to that of the sum.
                let variance = time * time / weight.samples as f64 * on_all / own.max(1.0);
                match part {
                    Part::Own => {}
                    Part::Below(states) => {
                        thread.move_down(path, states, time as u64, variance as u128)
                    }
                    Part::Overhead => thread.move_to_overhead(path, time as u64),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use timed_state_profile::Location;

    use super::*;

    fn state(id: u32, lines: [u32; 2]) -> StateInfo {
        let mut state = StateInfo::new("app", &format!("f{id}"));
        (state.id, state.file, [state.line, state.end_line]) = (id, "src/main.rs".into(), lines);
        state
    }

    fn at(file: &str, line: u32) -> Frame {
        Frame::new(Location { file: file.into(), line, ..Location::named("f") }, true)
    }

    #[test]
    fn a_sample_belongs_to_the_counted_functions_inside_the_open_state() {
        let (open, walk, dot, nested) =
            (state(0, [1, 9]), state(1, [10, 29]), state(2, [30, 39]), state(3, [12, 14]));
        let part = |lines: &[u32], more: Option<Frame>| {
            let frames: Vec<_> =
                lines.iter().map(|&line| at("/app/src/main.rs", line)).chain(more).collect();
            Part::of(&frames, &[&open], &[&walk, &dot, &nested])
        };
        let below = |ids: &[u32]| Some(Part::Below(ids.iter().copied().map(StateId).collect()));
        assert_eq!(part(&[31, 5], None), Some(Part::Own));
        assert_eq!(part(&[5, 20, 31, 20, 50], None), below(&[1]));
        assert_eq!(part(&[5, 20, 13, 31], None), below(&[1, 3, 2]));
        let ours = || Some(at(&format!("{}tally.rs", timed_state_core::SOURCE), 1));
        assert_eq!([part(&[5, 20], ours()), part(&[5], ours())], [Some(Part::Overhead), None]);
    }

    #[test]
    fn time_moves_by_the_share_of_the_samples_and_a_wait_stays() {
        for (own_ns, moved_ns) in [(4010, 3000), (8020, 3000), (2005, 1500)] {
            let mut thread = Thread { span_ns: own_ns, ..Thread::default() };
            let caller = thread.tree.child(None, StateId(0));
            (thread.tree[caller].total_ns, thread.tree[caller].self_ns) = (own_ns, own_ns);
            let mut division = Division::default();
            division.add(&[StateId(0)], Part::Own, Weight { samples: 100, ns: 1000 });
            division.add(
                &[StateId(0)],
                Part::Below(vec![StateId(1)]),
                Weight { samples: 300, ns: 3000 },
            );
            division.note(&thread);
            division.apply(&mut thread, 1.0);
            let times =
                thread.tree.nodes().iter().map(|node| [node.value.total_ns, node.value.self_ns]);
            assert_eq!(times.collect::<Vec<_>>(), [[own_ns, own_ns - moved_ns], [moved_ns; 2]]);
        }
    }
}
