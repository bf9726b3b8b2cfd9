//! Dividing a call path's self time by its samples: some of it may be that of calls which were only counted, or ours.
//!
//! A counted call opens no call path, so its samples are claimed for its caller's. Their frames tell which of them lie
//! in the lines of a counted function, inlined or not. That part of the caller's self time moves to a row below it:
//!
//! ```text
//! frames    gravity > walk > is_far_from > sqrt       claimed for   gravity
//! counted             walk   is_far_from              moved to      gravity > walk > is_far_from
//! ```

use timed_state_core::mix::Map;
use timed_state_profile::{PathId, SortedMap, StateId, StateInfo, Thread, Weight};

use super::folding::{self, Frame, Kind};

/// Whose time a sample of a call path is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    /// That of the path itself.
    Own,
    /// That of counted calls of these states, outermost first.
    Below(Vec<StateId>),
    /// Ours, in such a call.
    Counting,
    /// Ours otherwise. The recorder has taken out what it knows of, which lacks the work of wrappers and the cost of
    /// cold caches.
    Recording,
}

impl Part {
    /// For a sample with `frames`, outermost first, in the `open` states.
    pub(super) fn of(frames: &[Frame], open: &[&StateInfo], tallied: &[&StateInfo]) -> Self {
        let is_ours = folding::is_ours(frames);
        let of_open =
            open.iter().rev().find_map(|state| frames.iter().rposition(|it| it.is_of(state)));
        // A state without a source is a library's, and the program's frames are outside it.
        let is_foreign = open.last().is_some_and(|state| state.file.is_empty());
        let inside = if is_foreign { &[] } else { &frames[of_open.map_or(0, |at| at + 1)..] };
        let states = || open.iter().chain(tallied);
        let root =
            frames.iter().find_map(|frame| states().find_map(|state| root_shown_by(frame, state)));
        let mut below = Vec::new();
        for frame in inside.iter().filter(|frame| frame.kind == Kind::Program) {
            let is_in = |state: &&&StateInfo| frame.is_of(state) && is_from(root, frame, state);
            let around = tallied.iter().filter(is_in);
            let innermost = around.min_by_key(|state| state.end_line.saturating_sub(state.line));
            let Some(id) = innermost.map(|state| StateId(state.id)) else { continue };
            // A state is on a call path only once.
            if open.iter().all(|state| state.id != id.0) {
                below.truncate(below.iter().position(|&own| own == id).unwrap_or(below.len()));
                below.push(id);
            }
        }
        let first_of_ours = frames.iter().find(|frame| frame.kind == Kind::Recording);
        let is_inlined = first_of_ours
            .is_some_and(|_| frames.iter().all(|it| it.kind != Kind::Recording || it.is_inlined));
        match (is_ours, below.is_empty()) {
            (true, false) if is_inlined => Self::Counting,
            (true, _) => Self::Recording,
            (false, true) => Self::Own,
            (false, false) => Self::Below(below),
        }
    }
}

/// The workspace's folder, if `frame` has both the lines and the name of `state`. A state has its file's path from
/// there, such as `src/lib.rs`, in which the paths of many other crates' files end too.
fn root_shown_by<'a>(frame: &'a Frame, state: &StateInfo) -> Option<&'a str> {
    let has_name = || frame.location.function.rsplit("::").next() == state.name.rsplit("::").next();
    let is_it = !state.file.starts_with('/') && frame.is_of(state) && has_name();
    frame.location.file.strip_suffix(&state.file).filter(|_| is_it)
}

/// Whether the file of a `frame` that has the lines of `state` is that state's. Without a `root`, it only tells Cargo's
/// downloads from the rest.
fn is_from(root: Option<&str>, frame: &Frame, state: &StateInfo) -> bool {
    match (frame.location.file.strip_suffix(&state.file), root) {
        (None | Some(""), _) => true,
        (Some(own), Some(root)) => own == root,
        (Some(own), None) => !own.contains("/registry/src/") && !own.contains("/git/checkouts/"),
    }
}

/// How the samples of each call path divide up.
#[derive(Clone, Default)]
pub struct Division {
    paths: Map<Vec<StateId>, OfPath>,
    /// All samples of `Part::Recording`.
    recording: Weight,
    /// The overhead that the threads know of, in the unit of their figures.
    known: u64,
}

/// Fewer samples of our own work than this say too little about it.
const ENOUGH_SAMPLES: u64 = 10;

#[derive(Clone, Default)]
struct OfPath {
    parts: SortedMap<Part, Weight>,
    /// The path's self time on all threads, in the unit of their figures.
    own: u64,
    /// For each part, the sum over the threads of their self time times their [`Rates::of`] that part.
    claims: SortedMap<Part, f64>,
}

/// How often a thread has made counted calls, by state. A thread that only waits on a path has made none.
struct Rates(Map<StateId, f64>);

impl Rates {
    fn on(thread: &Thread) -> Self {
        let roots = thread.tree.nodes().iter().filter(|path| path.value.calls_only.calls > 0);
        let rate = |calls: u64| calls as f64 / thread.span_ns.max(1) as f64;
        Self(roots.map(|path| (path.state, rate(path.value.calls_only.calls))).collect())
    }

    /// How much of the thread's time is likely to be of `part`, in any unit.
    fn of(&self, part: &Part) -> f64 {
        match part {
            Part::Below(states) => {
                states.first().and_then(|it| self.0.get(it)).copied().unwrap_or(0.0)
            }
            Part::Counting => self.0.values().sum(),
            Part::Own | Part::Recording => 1.0,
        }
    }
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
        self.recording += if part == Part::Recording { weight } else { Weight::default() };
        *self.paths.entry(path.to_vec()).or_default().parts.entry(part).or_default() += weight;
    }

    /// Only the paths from which any time moves. `None` if there are none.
    pub(super) fn to_apply(&self) -> Option<Self> {
        let moves = |part: &Part| match part {
            Part::Own => false,
            Part::Recording => self.recording.samples >= ENOUGH_SAMPLES,
            Part::Below(_) | Part::Counting => true,
        };
        let paths = self.paths.iter().filter(|(_, of_path)| of_path.parts.keys().any(moves));
        let paths: Map<_, _> =
            paths.map(|(path, of_path)| (path.clone(), of_path.clone())).collect();
        (!paths.is_empty()).then_some(Self { paths, ..*self })
    }

    /// How much of the samples of `Part::Recording` is still in the paths' times. It is none unless the samples have
    /// more than the threads know of, by more than chance explains.
    fn unknown_share(&self, ns_per_tick: f64) -> f64 {
        let Weight { samples, ns } = self.recording;
        let share = 1.0 - self.known as f64 * ns_per_tick / ns.max(1) as f64;
        if samples >= ENOUGH_SAMPLES && share > 2.0 / (samples as f64).sqrt() { share } else { 0.0 }
    }

    /// Every thread comes here before any goes to [`Self::apply`], because a path's samples are those of all.
    pub fn note(&mut self, thread: &Thread) {
        self.known += thread.overhead_ns;
        let rates = Rates::on(thread);
        for (path, states) in paths_of(thread) {
            let Some(OfPath { parts, own, claims }) = self.paths.get_mut(&states) else { continue };
            *own += own_time(thread, path);
            for part in parts.keys() {
                *claims.entry(part.clone()).or_default() +=
                    own_time(thread, path) as f64 * rates.of(part);
            }
        }
    }

    /// Moves the time of the counted calls on `thread`, whose figures are in ticks.
    pub fn apply(&self, thread: &mut Thread, ns_per_tick: f64) {
        let (unknown, rates) = (self.unknown_share(ns_per_tick), Rates::on(thread));
        let divided = paths_of(thread).into_iter().filter_map(|(path, states)| {
            Some((path, own_time(thread, path) as f64, self.paths.get(&states)?))
        });
        for (path, own, OfPath { parts, own: on_all, claims }) in divided.collect::<Vec<_>>() {
            let in_time = |(part, &Weight { samples, ns }): (&Part, &Weight)| {
                let share = if *part == Part::Recording { unknown } else { 1.0 };
                Weight { samples: (samples as f64 * share) as u64, ns: (ns as f64 * share) as u64 }
            };
            let mut all = Weight::default();
            parts.iter().map(in_time).for_each(|weight| all += weight);
            all.samples = all.samples.max(1);
            // Samples are of CPU time. If the path has had more time than chance explains, it has also waited.
            let (sampled, on_all) = (all.ns as f64 / ns_per_tick, (*on_all as f64).max(1.0));
            let has_waited = on_all > sampled * (1.0 + 3.0 / (all.samples as f64).sqrt());
            // A few samples cannot show that the path has no time of its own, so it keeps that of one more.
            let whole =
                if has_waited { on_all } else { sampled * (1.0 + 1.0 / all.samples as f64) };
            let (per_ns, mut left) = (on_all / whole.max(1.0) / ns_per_tick, own);
            for (part, weight) in parts.iter().filter(|&(part, _)| *part != Part::Own) {
                let Some(&all_claims) = claims.get(part).filter(|&&sum| sum > 0.0) else {
                    continue;
                };
                let of_all = in_time((part, weight)).ns as f64 * per_ns;
                let time = (of_all * own * rates.of(part) / all_claims).round().min(left);
                left -= time;
                // The threads' variances add up to that of the sum.
                let variance = time * of_all / weight.samples as f64;
                match part {
                    Part::Own => {}
                    Part::Below(states) => {
                        thread.move_down(path, states, time as u64, variance as u128)
                    }
                    Part::Counting | Part::Recording => thread.move_to_overhead(path, time as u64),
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
        let below = |ids: &[u32]| Part::Below(ids.iter().copied().map(StateId).collect());
        assert_eq!(part(&[31, 5], None), Part::Own);
        assert_eq!(part(&[5, 20, 31, 20, 50], None), below(&[1]));
        assert_eq!(part(&[5, 20, 13, 31], None), below(&[1, 3, 2]));
        assert_eq!(
            part(&[5], Some(at("/home/.cargo/registry/src/x/other-1.0/src/main.rs", 20))),
            Part::Own
        );
        let named =
            Location { file: "/app/src/main.rs".into(), line: 5, ..Location::named("app::f0") };
        let frames = [Frame::new(named, false), at("/app/member/src/main.rs", 20)];
        assert_eq!(Part::of(&frames, &[&open], &[&walk]), Part::Own);
        let ours = || Some(at(&format!("{}tally.rs", timed_state_core::SOURCE), 1));
        assert_eq!([part(&[5, 20], ours()), part(&[5], ours())], [Part::Counting, Part::Recording]);
    }

    #[test]
    fn our_own_work_moves_to_the_overhead_only_as_far_as_that_lacks_it() {
        for (known_ns, overhead_ns) in [(200, 1000), (900, 900), (2000, 2000)] {
            let mut thread =
                Thread { span_ns: 100_000, overhead_ns: known_ns, ..Thread::default() };
            let mut division = Division::default();
            division.add(&[], Part::Own, Weight { samples: 500, ns: 5000 });
            division.add(&[], Part::Recording, Weight { samples: 100, ns: 1000 });
            division.note(&thread);
            division.apply(&mut thread, 1.0);
            assert!(thread.overhead_ns.abs_diff(overhead_ns) <= 1, "{}", thread.overhead_ns);
        }
    }

    #[test]
    fn time_moves_by_the_share_of_the_samples_and_a_wait_stays() {
        for (own_ns, moved_ns) in [(4010, 3000), (8020, 3000), (2005, 1500)] {
            let mut thread = Thread { span_ns: own_ns, ..Thread::default() };
            let caller = thread.tree.child(None, StateId(0));
            (thread.tree[caller].total_ns, thread.tree[caller].self_ns) = (own_ns, own_ns);
            let counted = thread.tree.child(None, StateId(1));
            let mut idle = thread.clone();
            thread.tree[counted].calls_only.calls = 5;
            let mut division = Division::default();
            division.add(&[StateId(0)], Part::Own, Weight { samples: 100, ns: 1000 });
            division.add(
                &[StateId(0)],
                Part::Below(vec![StateId(1)]),
                Weight { samples: 300, ns: 3000 },
            );
            division.note(&thread);
            let (mut alone, mut both) = (thread.clone(), division.clone());
            division.apply(&mut alone, 1.0);
            let times = |thread: &Thread| {
                Vec::from_iter(
                    thread
                        .tree
                        .nodes()
                        .iter()
                        .map(|node| [node.value.total_ns, node.value.self_ns]),
                )
            };
            assert_eq!(times(&alone), [[own_ns, own_ns - moved_ns], [0; 2], [moved_ns; 2]]);
            both.note(&idle);
            both.apply(&mut idle, 1.0);
            assert_eq!(times(&idle), [[own_ns; 2], [0; 2]]);
        }
    }
}
