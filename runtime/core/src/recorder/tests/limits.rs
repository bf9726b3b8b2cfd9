//! Programs that outgrow the tree, the cache or the limit on guards, and a recorder that fails.

use timed_state_profile::MetricId;
use timed_state_profile::{Incident, Stats, Tree};

use super::{Script, expect};
use crate::clock::script;
use crate::recorder::cache::{MAX_GUARDS, MIN_LINKS};
use crate::recorder::notes;
use crate::recorder::paths::MAX_PATHS;

#[test]
fn paths_past_the_limit_fold_and_keep_their_counts() {
    let script = Script::new();
    for (outer, inner) in (0..300).flat_map(|outer| (300..600).map(move |inner| (outer, inner))) {
        script.call(outer, 1, || {
            script.work(2);
            script.call(inner, 1, || script.work(1));
        });
    }
    let tree = script.tree();
    let calls = |wanted: fn(u32) -> bool| {
        tree.nodes()
            .iter()
            .filter(|node| wanted(node.state.0))
            .map(|node| node.value.calls)
            .sum::<u64>()
    };
    assert!(tree.nodes().len() <= MAX_PATHS + 601);
    assert_eq!(
        (calls(|state| state == 599), calls(|_| true), tree.timed_ns()),
        (300, 180_000, 270_000)
    );
    assert!(script.incidents(Incident::PathFolded) > 20_000);
}

#[test]
fn a_chain_of_distinct_states_is_no_deeper_than_the_limit() {
    let script = Script::new();
    (0..1000).for_each(|state| _ = script.at(state.into()).function(state));
    let figures = script.at(1000).figures();
    assert!(figures.keys().all(|path| path.len() <= Tree::<Stats>::MAX_DEPTH));
    assert_eq!(figures.values().map(|figures| figures[0]).sum::<u64>(), 1000);
    assert_eq!(figures.values().map(|figures| figures[2]).sum::<u64>(), 1000);
}

#[test]
fn guards_forgotten_in_a_loop_are_counted_in_bounded_memory() {
    let script = Script::new();
    (0..50_000).for_each(|time| _ = script.at(time).guard(0));
    assert_eq!(script.at(50_000).figures(), expect([(&[0], [50_000, 50_000, 50_000])]));
    assert_eq!(script.depth(), usize::from(MAX_GUARDS));
    assert_eq!(script.incidents(Incident::TooManyOpen), 50_000 - u64::from(MAX_GUARDS));
}

#[test]
fn a_recursion_far_deeper_than_the_cache_is_one_path() {
    let (script, depth) = (Script::new(), 20 * MIN_LINKS as u64);
    let open: Vec<_> = (0..depth).map(|time| script.at(time).function(0)).collect();
    open.into_iter().rev().for_each(|call| script.at(depth).end(call));
    assert_eq!(script.figures(), expect([(&[0], [depth, depth, depth])]));
}

#[test]
fn a_tangle_of_recursion_keeps_the_cache_bounded_and_the_counts_exact() {
    fn descend(script: &Script, rng: &mut fastrand::Rng, depth: u32, calls: &mut u64) {
        *calls += 1;
        script.call(rng.u32(..4), if depth.is_multiple_of(2) { 1 } else { 4 }, || {
            script.work(1);
            (0..rng.u32(1..3).min(depth)).for_each(|_| descend(script, rng, depth - 1, calls));
        });
    }
    let (script, mut rng, mut calls) = (Script::new(), fastrand::Rng::with_seed(1), 0);
    (0..60).for_each(|_| descend(&script, &mut rng, 14, &mut calls));
    assert_eq!(script.figures().values().map(|figures| figures[0]).sum::<u64>(), calls);
    assert!(calls > 20 * MIN_LINKS as u64);
    assert!(script.slot.with_ledger(|ledger| ledger.cache.len()).unwrap() <= MIN_LINKS + 2);
}

#[test]
fn the_functions_that_a_recursion_calls_have_one_node_for_all_its_levels() {
    fn descend(script: &Script, depth: u32) {
        script.call(0, 1, || {
            (1..10).for_each(|state| script.call(state, 1, || script.call(10, 1, || ())));
            depth.checked_sub(1).inspect(|&depth| descend(script, depth));
        });
    }
    let script = Script::new();
    descend(&script, 49);
    assert_eq!(script.figures()[&vec![0, 9, 10]][0], 50);
    assert_eq!(script.slot.with_ledger(|ledger| ledger.cache.len()), Some(1 + 50 + 2 * 9));
}

/// The allocator's hooks are these functions, and no panic may leave an allocator.
#[test]
fn a_panic_in_our_own_work_does_not_reach_the_program() {
    let script = Script::new();
    let outer = script.function(0);
    for call in 0..2000 {
        let inner = script.function(1);
        notes::add(script.slot, MetricId::ALLOCS, 1);
        // The end of the call reads the clock, then our suspension does, and then the emptying of the log.
        if call == 511 {
            script::break_after(2);
        }
        script.end(inner);
    }
    script.end(outer);
    let stats = &script.stats()[&vec![0, 1]];
    assert_eq!(
        (stats.calls, stats.counters.narrow(MetricId::ALLOCS), script::is_broken()),
        (2000, 2000, false)
    );
}
