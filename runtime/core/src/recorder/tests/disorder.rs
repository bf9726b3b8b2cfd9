//! Calls that do not nest.

use timed_state_profile::{Incident, Stats};

use super::{Call, Script, expect};
use crate::key::Extent;
use crate::recorder::cache::MAX_GUARDS;
use crate::recorder::ledger::Reader;

#[test]
fn guards_in_any_order_keep_every_call_and_every_tick() {
    for seed in 0..40 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (script, mut open) = (Script::with_cost(0, seed), Vec::<(usize, Call)>::new());
        let (mut calls, mut totals, mut timed) = ([0; 4], [0; 4], 0);
        for _ in 0..600 {
            if open.is_empty() || (open.len() < 6 && rng.bool()) {
                let state = rng.usize(0..4);
                open.push((state, script.guard(state as u32)));
                calls[state] += 1;
            } else {
                script.end(open.remove(rng.usize(0..open.len())).1);
            }
            script.work(10);
            timed += if open.is_empty() { 0 } else { 10 };
            (0..4)
                .filter(|&state| open.iter().any(|call| call.0 == state))
                .for_each(|state| totals[state] += 10);
            if rng.u32(0..100) == 0 {
                script.tree();
            }
        }
        let tree = script.tree();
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

#[test]
fn sampled_functions_and_guards_in_any_order_keep_every_call_and_leave_nothing_open() {
    for seed in 0..40 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (script, mut functions, mut guards, mut calls) =
            (Script::with_cost(0, seed), Vec::new(), Vec::new(), 0);
        for _ in 0..4000 {
            match rng.u8(..4) {
                0 if functions.len() < 3 => {
                    functions.push(script.begin(rng.u32(..2), Extent::Lexical, 4))
                }
                1 if guards.len() < 3 => {
                    let extent = *rng.choice(&[Extent::Guard, Extent::Span, Extent::Hold]).unwrap();
                    guards.push(script.begin(rng.u32(1..3), extent, 4));
                }
                2 if !guards.is_empty() => {
                    script.end(guards.remove(rng.usize(..guards.len())));
                    continue;
                }
                _ => {
                    functions.pop().inspect(|&call| script.end(call));
                    continue;
                }
            }
            calls += 1;
            script.work(10);
            assert!(
                (functions.len()..=functions.len() + guards.len()).contains(&script.depth()),
                "seed {seed}"
            );
        }
        functions.into_iter().rev().chain(guards).for_each(|call| script.end(call));
        let tree = script.tree();
        assert_eq!(
            (tree.nodes().iter().map(|node| node.value.calls).sum::<u64>(), script.depth()),
            (calls, 0)
        );
        assert!(tree.timed_ns() <= script.elapsed() + tree.nodes().len() as u64, "seed {seed}");
    }
}

#[test]
fn a_guard_ends_with_its_function_and_a_span_goes_on() {
    let script = Script::new();
    let (function, guard) = (script.at(10).function(0), script.at(20).guard(1));
    let span = script.at(30).begin(2, Extent::Span, 1);
    for (time, call) in [(40, function), (50, guard), (10_000, span)] {
        script.at(time).end(call);
    }
    assert_eq!(
        script.at(20_000).figures(),
        expect([
            (&[0], [1, 30, 10]),
            (&[0, 1], [1, 20, 10]),
            (&[0, 1, 2], [0, 10, 10]),
            (&[2], [1, 9960, 9960])
        ])
    );
    assert_eq!(script.stats()[&vec![2]].durations.max(), 9970);
    assert_eq!(script.incidents(Incident::GuardCut), 1);
}

#[test]
fn a_guard_that_was_cut_does_not_end_a_later_call_of_its_state() {
    let script = Script::new();
    let function = script.function(0);
    let stale = script.guard(1);
    script.end(function);
    script.call(0, 1, || {
        let guard = script.guard(1);
        script.end(stale);
        script.work(7);
        script.end(guard);
    });
    assert_eq!(script.figures(), expect([(&[0], [2, 7, 0]), (&[0, 1], [2, 7, 7])]));
}

#[test]
fn a_lock_that_outlives_its_function_gives_the_same_tree_however_long_it_does() {
    for after in [0, 5, 5000] {
        let script = Script::new();
        for _ in 0..1000 {
            let function = script.function(0);
            script.work(10);
            let hold = script.begin(1, Extent::Hold, 1);
            script.work(20);
            script.end(function);
            script.work(after);
            script.end(hold);
        }
        assert_eq!(
            script.figures(),
            expect([
                (&[0], [1000, 30_000, 10_000]),
                (&[0, 1], [1000, 20_000, 20_000]),
                (&[1], [0, 1000 * after, 1000 * after])
            ])
        );
        assert_eq!(script.stats()[&vec![0, 1]].durations.min(), 20 + after);
    }
}

#[test]
fn a_count_moves_with_its_guard_unless_the_program_has_seen_it() {
    for (reader, counts) in [(Reader::Checkpoint, [0, 1]), (Reader::Program, [1, 0])] {
        let script = Script::new();
        let (first, second) = (script.guard(0), script.guard(1));
        script.read_out(reader);
        [first, second].into_iter().for_each(|call| script.end(call));
        let figures = script.figures();
        assert_eq!([figures[&vec![0, 1]][0], figures[&vec![1]][0]], counts);
    }
}

#[test]
fn a_counted_function_moves_when_a_guard_ends_beneath_it() {
    let script = Script::new();
    let guard = script.guard(0);
    let function = script.counted(1, Extent::Lexical);
    script.end(guard);
    script.call(2, 1, || script.work(30));
    script.end(function);
    let figures = script.figures();
    assert_eq!(
        (figures[&vec![1]], figures[&vec![1, 2]], script.depth()),
        ([1, 30, 0], [1, 30, 30], 0)
    );
}

#[test]
fn guards_dropped_oldest_first_keep_their_lengths_and_all_end() {
    for count in [100, u64::from(MAX_GUARDS) + 50] {
        let script = Script::new();
        let guards: Vec<_> = (0..count).map(|time| script.at(time).guard(0)).collect();
        (count..).zip(guards).for_each(|(time, guard)| script.at(time).end(guard));
        let (stats, timed) =
            (&script.at(10 * count).stats()[&vec![0]], count.min(MAX_GUARDS.into()));
        assert_eq!((stats.calls, stats.total_ns), (count, count + timed - 1));
        assert_eq!(
            [stats.durations.min(), stats.durations.max(), stats.durations.count()],
            [count, count, timed]
        );
        assert_eq!(script.depth(), 0);
    }
}
