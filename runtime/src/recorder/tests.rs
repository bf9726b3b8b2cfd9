//! The recorder against a plain reference, on a scripted clock.

use std::collections::BTreeMap;

use timed_state_profile::{Incident, PathId, StateId, Stats, Tree};

use super::event::{Extent, Note, Word};
use super::frames::MAX_GUARDS;
use super::harvest::{Context, Means};
use super::local::{self, Slot};
use super::paths::MAX_PATHS;

const FOLDED_ROW: u32 = 999_999;

/// Feeds events through a real log, so that batches end at arbitrary places.
struct Script(&'static Slot);

impl Script {
    fn new() -> Self {
        let slot = Box::leak(Box::new(Slot::new()));
        slot.flush(|_| ());
        Self(slot)
    }

    fn log(&self, word: Word, time: u64) {
        local::with_slot(self.0, || match (word.is_untimed(), word.is_exit()) {
            (true, inside) if local::try_step(word.entry(), inside) => {}
            (true, false) => local::append(word, 1),
            _ => local::append(word, time),
        });
    }

    fn tree(&self, now: u64) -> Tree<Stats> {
        self.0.read(|recorder| {
            recorder.advance(now, None);
            recorder.harvest(&mut Context {
                means: &Means::default(),
                empty_call: 0.0,
                span: u64::MAX,
                folded: &mut || StateId(FOLDED_ROW),
            })
        })
    }

    /// Calls, total and self time, by path.
    fn figures(&self, now: u64) -> BTreeMap<Vec<u32>, [u64; 3]> {
        let tree = self.tree(now);
        let path = |at| tree.states_to(PathId(at)).iter().map(|state| state.0).collect();
        (0..)
            .zip(tree.nodes())
            .map(|(at, node)| {
                (path(at), [node.value.calls, node.value.total_ns, node.value.self_ns])
            })
            .collect()
    }

    fn incidents(&self, incident: Incident) -> u64 {
        self.0.read(|recorder| recorder.incidents.get(incident))
    }
}

fn call(state: u32) -> Word {
    Word::call(StateId(state), 1)
}

fn guard(state: u32, serial: u32) -> Word {
    call(state).within(Extent::Guard, serial)
}

fn expect<const N: usize>(rows: [(&[u32], [u64; 3]); N]) -> BTreeMap<Vec<u32>, [u64; 3]> {
    rows.into_iter().map(|(path, figures)| (path.to_vec(), figures)).collect()
}

/// Charges each interval as it passes: to every open path once, and to the innermost as self time.
#[derive(Default)]
struct Reference {
    stack: Vec<Vec<u32>>,
    figures: BTreeMap<Vec<u32>, [u64; 3]>,
}

impl Reference {
    fn enter(&mut self, state: u32) {
        let open = self.stack.iter().find(|path| path.last() == Some(&state)).cloned();
        let path = open.unwrap_or_else(|| {
            [self.stack.last().cloned().unwrap_or_default(), vec![state]].concat()
        });
        self.figures.entry(path.clone()).or_default()[0] += 1;
        self.stack.push(path);
    }

    fn pass(&mut self, ticks: u64) {
        for (path, figures) in &mut self.figures {
            figures[1] += ticks * u64::from(self.stack.contains(path));
            figures[2] += ticks * u64::from(self.stack.last() == Some(path));
        }
    }
}

#[test]
fn random_nesting_and_recursion_match_the_reference_at_every_snapshot() {
    for seed in 0..40 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (script, mut reference, mut open, mut now) =
            (Script::new(), Reference::default(), Vec::new(), 1);
        for serial in 0..1500 {
            if open.is_empty() || (open.len() < 9 && rng.bool()) {
                let state = rng.u32(0..2 + seed as u32 % 4);
                let word = if rng.bool() { call(state) } else { guard(state, serial) };
                script.log(word, now);
                reference.enter(state);
                open.push(word);
            } else {
                script.log(open.pop().unwrap().exit(), now);
                reference.stack.pop();
            }
            let ticks = rng.u64(0..50);
            reference.pass(ticks);
            now += ticks;
            if rng.u32(0..400) == 0 {
                assert_eq!(script.figures(now), reference.figures, "seed {seed}");
            }
        }
        assert_eq!(script.figures(now), reference.figures, "seed {seed}");
    }
}

#[test]
fn guards_in_any_order_keep_every_call_and_every_tick() {
    for seed in 0..40 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (script, mut open, mut now) = (Script::new(), Vec::<Word>::new(), 1);
        let (mut calls, mut totals, mut timed) = ([0; 4], [0; 4], 0);
        for serial in 0..600 {
            if open.is_empty() || (open.len() < 6 && rng.bool()) {
                open.push(guard(rng.u32(0..4), serial));
                script.log(open[open.len() - 1], now);
                calls[open[open.len() - 1].state().index()] += 1;
            } else {
                script.log(open.remove(rng.usize(0..open.len())).exit(), now);
            }
            now += 10;
            timed += if open.is_empty() { 0 } else { 10 };
            (0..4)
                .filter(|&state| open.iter().any(|word| word.state().index() == state))
                .for_each(|state| totals[state] += 10);
            if rng.u32(0..100) == 0 {
                script.tree(now);
            }
        }
        let tree = script.tree(now);
        let sum = |figure: fn(&Stats) -> u64| {
            [0, 1, 2, 3].map(|state| {
                tree.nodes()
                    .iter()
                    .filter(|node| node.state.0 == state)
                    .map(|node| figure(&node.value))
                    .sum::<u64>()
            })
        };
        assert_eq!(
            (sum(|stats| stats.calls), sum(|stats| stats.total_ns), tree.timed_ns()),
            (calls, totals, timed),
            "seed {seed}"
        );
    }
}

/// Calls of state 1 inside one of state 0, each `length(call)` long and sampled at `rate(call)`.
/// Returns the true total, and the stats of both paths.
fn sampled(
    seed: u64,
    calls: u64,
    length: fn(u64) -> u64,
    rate: fn(u64) -> u32,
) -> (u64, [Stats; 2]) {
    let (script, mut rng, mut now) = (Script::new(), fastrand::Rng::with_seed(seed), 1);
    script.log(call(0), now);
    for at in 0..calls {
        let word = Word::call(StateId(1), rate(at));
        let word = if rng.u32(..rate(at)) == 0 { word } else { word.untimed() };
        script.log(word, now);
        now += length(at);
        script.log(word.exit(), now);
    }
    script.log(call(0).exit(), now + calls * 50);
    let tree = script.tree(now);
    (now - 1, [0, 1].map(|path| tree[PathId(path)].clone()))
}

#[test]
fn estimates_are_unbiased_and_their_errors_honest_also_when_the_rate_changes() {
    type Case = (fn(u64) -> u64, fn(u64) -> u32);
    let periodic: Case = (|at| if at % 16 == 0 { 1000 } else { 100 }, |_| 16);
    let phases: Case = (
        |at| if at < 10_000 { 100 + at % 50 } else { 900 + at % 7 * 90 },
        |at| if at < 10_000 { 4 } else { 64 },
    );
    for (length, rate) in [periodic, phases] {
        let (mut bias, mut covered) = (0.0, 0);
        for seed in 0..40 {
            let (truth, [caller, stats]) = sampled(seed, 20_000, length, rate);
            assert_eq!((stats.calls, caller.self_ns + stats.total_ns), (20_000, caller.total_ns));
            assert_eq!(caller.estimate.self_variance, stats.estimate.total_variance);
            bias += (stats.total_ns as f64 / truth as f64 - 1.0) / 40.0;
            covered += u32::from(stats.total_ns.abs_diff(truth) <= stats.estimate.total_error_ns());
        }
        assert!(
            bias.abs() < 0.015 && covered >= 34,
            "bias {bias}, {covered} of 40 within their errors"
        );
    }
}

#[test]
fn runs_of_untimed_calls_are_counted_exactly_whenever_they_are_read() {
    for seed in 0..40 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (script, mut reference, mut open) =
            (Script::new(), Reference::default(), Vec::<Word>::new());
        for now in 1..3000 {
            if open.is_empty() || (open.len() < 4 && rng.u32(..4) == 0) {
                let word = Word::call(StateId(rng.u32(..12) / 10), 8);
                open.push(if rng.u32(..8) == 0 { word } else { word.untimed() });
                script.log(open[open.len() - 1], now);
                reference.enter(word.state().0);
            } else {
                script.log(open.pop().unwrap().exit(), now);
                reference.stack.pop();
            }
            if rng.u32(..30) == 0 {
                let calls = |figures: &BTreeMap<Vec<u32>, [u64; 3]>| {
                    figures
                        .iter()
                        .map(|(path, figures)| (path.clone(), figures[0]))
                        .collect::<Vec<_>>()
                };
                assert_eq!(calls(&script.figures(now)), calls(&reference.figures), "seed {seed}");
                assert_eq!(script.0.read(|recorder| recorder.stack.len()), open.len());
            }
        }
    }
}

#[test]
fn an_estimate_never_exceeds_its_caller() {
    let (script, sample) = (Script::new(), Word::call(StateId(1), 64));
    for (word, time) in [(call(0), 0), (sample, 0), (sample.exit(), 900)] {
        script.log(word, time);
    }
    [sample.untimed(), sample.untimed().exit()]
        .repeat(50)
        .into_iter()
        .for_each(|word| script.log(word, 0));
    script.log(call(0).exit(), 1000);
    assert_eq!(script.figures(1000), expect([(&[0], [1, 1000, 0]), (&[0, 1], [51, 1000, 1000])]));
}

#[test]
fn an_outlier_among_one_state_s_samples_leaves_its_sibling_alone() {
    let (script, mut now) = (Script::new(), 0);
    script.log(call(0), now);
    for (at, state) in (0..1280).flat_map(|at| [(at, 1), (at, 2)]) {
        let word = Word::call(StateId(state), 64);
        let word = if at % 64 == 0 { word } else { word.untimed() };
        script.log(word, now);
        now += if (at, state) == (640, 2) { 50_000 } else { 100 };
        script.log(word.exit(), now);
    }
    script.log(call(0).exit(), now);
    assert_eq!(
        script.figures(now),
        expect([
            (&[0], [1, now, 0]),
            (&[0, 1], [1280, 128_000, 128_000]),
            (&[0, 2], [1280, 177_900, 177_900])
        ])
    );
}

#[test]
fn a_long_call_that_was_only_counted_is_timed_from_outside() {
    let (script, word) = (Script::new(), Word::call(StateId(0), 64).untimed());
    script.log(word, 0);
    (1..=9).for_each(|look| script.0.read(|recorder| recorder.advance(look * 100, Some(100))));
    script.log(word.exit(), 0);
    let stats = script.tree(1000)[PathId(0)].clone();
    assert_eq!((stats.calls, stats.total_ns, stats.estimate.total_error_ns()), (1, 900, 98));
}

#[test]
fn a_guard_ends_with_its_function_and_a_span_goes_on() {
    let script = Script::new();
    let span = call(2).within(Extent::Span, 1);
    for (word, time) in [
        (call(0), 10),
        (guard(1, 0), 20),
        (span, 30),
        (call(0).exit(), 40),
        (guard(1, 0).exit(), 50),
        (span.exit(), 10_000),
    ] {
        script.log(word, time);
    }
    assert_eq!(
        script.figures(20_000),
        expect([
            (&[0], [1, 30, 10]),
            (&[0, 1], [1, 20, 10]),
            (&[0, 1, 2], [0, 10, 10]),
            (&[2], [1, 9960, 9960])
        ])
    );
    assert_eq!(script.tree(20_000).nodes()[3].value.durations.max(), 9970);
    assert_eq!(script.incidents(Incident::GuardCut), 1);
}

#[test]
fn a_span_that_ends_a_moment_after_its_function_stays_below_it() {
    let span = call(1).within(Extent::Span, 1);
    let calls = |after: u64| {
        let script = Script::new();
        for start in (0..1000).map(|call| call * 100_000) {
            for (word, time) in
                [(call(0), 0), (span, 10), (call(0).exit(), 30), (span.exit(), 30 + after)]
            {
                script.log(word, start + time);
            }
        }
        script.figures(u64::MAX)
    };
    assert_eq!(
        calls(5),
        expect([(&[0], [1000, 35_000, 10_000]), (&[0, 1], [1000, 25_000, 25_000])])
    );
    assert_eq!(calls(5000)[&vec![1]], [1000, 5_000_000, 5_000_000]);
}

#[test]
fn guards_dropped_oldest_first_keep_their_lengths_and_all_end() {
    for count in [100, 3 * MAX_GUARDS] {
        let (script, half) = (Script::new(), u64::from(count));
        (0..count).for_each(|serial| script.log(guard(0, serial), serial.into()));
        (0..count).for_each(|serial| script.log(guard(0, serial).exit(), half + u64::from(serial)));
        let (stats, timed) =
            (script.tree(10 * half)[PathId(0)].clone(), half.min(MAX_GUARDS.into()));
        assert_eq!((stats.calls, stats.total_ns), (half, half + timed - 1));
        assert_eq!(
            [stats.durations.min(), stats.durations.max(), stats.durations.count()],
            [half, half, timed]
        );
        assert!(script.0.read(|recorder| recorder.stack.is_empty()));
    }
}

#[test]
fn a_sampled_caller_lasts_as_long_as_its_timed_callees() {
    let (script, mut now) = (Script::new(), 0);
    script.log(call(0), now);
    for at in 0..640 {
        let word = Word::call(StateId(1), 64);
        let word = if at % 64 == 0 { word } else { word.untimed() };
        script.log(word, now);
        if at == 100 {
            script.log(call(2), now);
            now += 1_000_000;
            script.log(call(2).exit(), now);
        }
        now += 10;
        script.log(word.exit(), now);
    }
    script.log(call(0).exit(), now);
    let tree = script.tree(now);
    let sampled = &tree[PathId(1)];
    assert_eq!(tree.timed_ns(), now);
    assert!(now - sampled.total_ns <= sampled.estimate.total_error_ns(), "{sampled:?}");
}

#[test]
fn callees_that_overlap_in_a_recursion_do_not_add_up() {
    let (script, untimed) = (Script::new(), Word::call(StateId(0), 64).untimed());
    let nest = [untimed, call(1), untimed, call(2)];
    nest.into_iter().for_each(|word| script.log(word, 0));
    nest.into_iter().rev().for_each(|word| script.log(word.exit(), 1000));
    assert_eq!(script.tree(1000)[PathId(0)].total_ns, 1000);
}

#[test]
fn a_recursion_is_estimated_from_its_outermost_calls() {
    let (script, mut now) = (Script::new(), 0);
    let word = Word::call(StateId(0), 64);
    for outermost in [call(0)].into_iter().chain([word.untimed(); 19]) {
        script.log(outermost, now);
        for inner in (0..640).map(|at| if at % 64 == 0 { word } else { word.untimed() }) {
            script.log(inner, now);
            now += 10;
            script.log(inner.exit(), now);
        }
        script.log(outermost.exit(), now);
    }
    assert_eq!(script.tree(now)[PathId(0)].total_ns, now);
}

#[test]
fn messages_count_alike_in_and_beside_replay_s_inner_loop() {
    let script = Script::new();
    for at in 0..1000 {
        script.log(call(0), at * 100);
        script.log(Word::note(Note::Sent, 3), 8);
        script.log(call(0).exit(), at * 100 + 10);
    }
    let stats = script.tree(0)[PathId(0)].clone();
    let figures = [stats.calls, stats.durations.count(), stats.total_ns, stats.counters.bytes_sent];
    assert_eq!(figures, [1000, 1000, 10_000, 8000]);
    assert_eq!(script.0.read(|recorder| recorder.peers[&2].count), 1000);
}

#[test]
fn time_that_goes_backwards_is_clamped_and_counted() {
    let script = Script::new();
    for (start, end) in [(100, 150), (200, 199), (300, 5), (400, 450)] {
        script.log(call(0), start);
        script.log(call(0).exit(), end);
    }
    assert_eq!(script.figures(500), expect([(&[0], [4, 100, 100])]));
    assert_eq!(script.incidents(Incident::ClockWentBack), 2);
}

#[test]
fn a_snapshot_that_races_with_an_exit_leaves_the_total_exact() {
    let script = Script::new();
    script.log(call(0), 100);
    assert_eq!(script.figures(160), expect([(&[0], [1, 60, 60])]));
    script.log(call(0).exit(), 150);
    assert_eq!(script.figures(170), expect([(&[0], [1, 50, 50])]));
    assert_eq!(script.incidents(Incident::ClockWentBack), 0);
}

#[test]
fn paths_past_the_limit_fold_and_keep_their_counts() {
    let (script, mut now) = (Script::new(), 0);
    for (outer, inner) in (0..300).flat_map(|outer| (300..600).map(move |inner| (outer, inner))) {
        for word in [call(outer), call(inner), call(inner).exit(), call(outer).exit()] {
            now += 1;
            script.log(word, now);
        }
    }
    let tree = script.tree(now);
    assert!(tree.nodes().len() <= MAX_PATHS + 601);
    assert_eq!(
        tree.nodes()
            .iter()
            .filter(|node| node.state.0 == 599)
            .map(|node| node.value.calls)
            .sum::<u64>(),
        300
    );
    assert_eq!(tree.nodes().iter().map(|node| node.value.calls).sum::<u64>(), 180_000);
    assert_eq!(tree.timed_ns(), 270_000);
    assert!(script.incidents(Incident::PathFolded) > 20_000);
}

#[test]
fn a_chain_of_distinct_states_is_no_deeper_than_the_limit() {
    let script = Script::new();
    (0..1000).for_each(|state| script.log(call(state), state.into()));
    let figures = script.figures(1000);
    assert!(figures.keys().all(|path| path.len() <= Tree::<Stats>::MAX_DEPTH));
    assert_eq!(figures.values().map(|figures| figures[0]).sum::<u64>(), 1000);
    assert_eq!(figures.values().map(|figures| figures[2]).sum::<u64>(), 1000);
}

#[test]
fn guards_forgotten_in_a_loop_are_counted_in_bounded_memory() {
    let script = Script::new();
    (0..50_000).for_each(|serial| script.log(guard(0, serial), serial.into()));
    assert_eq!(script.figures(50_000), expect([(&[0], [50_000, 50_000, 50_000])]));
    assert_eq!(script.0.read(|recorder| recorder.stack.len()), MAX_GUARDS as usize);
    assert_eq!(script.incidents(Incident::TooManyOpen), 50_000 - u64::from(MAX_GUARDS));
}
