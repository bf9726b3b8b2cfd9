//! Sampled calls against an exact truth.

use std::collections::BTreeMap;

use fastrand::Rng;
use timed_state_profile::Stats;

use super::{Script, expect};
use crate::key::Extent;
use crate::recorder::ledger::Reader;

/// How long one stretch of a function's own work takes.
#[derive(Clone, Copy)]
enum Length {
    Fixed,
    Uniform,
    Exponential,
    /// One in twenty is ten times as long.
    TwoPeaks,
    /// It grows with the depth that is left, as in a sort.
    ByDepth,
}

struct Function {
    ticks: u64,
    length: Length,
    /// The states that it calls, each up to that many times.
    callees: Vec<(usize, u32)>,
    rate: u32,
}

/// A random call graph with cycles, run in phases that change its lengths and its sampling periods.
struct Program<'a> {
    script: &'a Script,
    rng: Rng,
    functions: Vec<Function>,
    open: Vec<u32>,
    /// Each state's true total and self time.
    truth: Vec<[u64; 2]>,
    calls: u64,
}

impl<'a> Program<'a> {
    fn new(script: &'a Script, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let states = rng.usize(1..6);
        let function = |state: usize| {
            let lengths = [
                Length::Fixed,
                Length::Uniform,
                Length::Exponential,
                Length::TwoPeaks,
                Length::ByDepth,
            ];
            let callee = |rng: &mut Rng| {
                let lowest = if rng.u8(..3) == 0 { 0 } else { state + 1 };
                (lowest < states).then(|| (rng.usize(lowest..states), rng.u32(1..4)))
            };
            Function {
                ticks: 50 << rng.u32(..6),
                length: *rng.choice(&lengths).unwrap(),
                callees: (0..2).filter_map(|_| callee(&mut rng)).collect(),
                rate: *rng.choice(&[1, 8, 16, 64, 64]).unwrap(),
            }
        };
        let functions = (0..states).map(function).collect();
        Self {
            script,
            rng,
            functions,
            open: vec![0; states],
            truth: vec![[0; 2]; states],
            calls: 0,
        }
    }

    fn work(&mut self, state: usize, depth: u32) {
        let Function { ticks, length, .. } = self.functions[state];
        let ticks = match length {
            Length::Fixed => ticks,
            Length::Uniform => self.rng.u64(..2 * ticks),
            Length::Exponential => (-(1.0 - self.rng.f64()).ln() * ticks as f64) as u64,
            Length::TwoPeaks => ticks * if self.rng.u8(..20) == 0 { 10 } else { 1 },
            Length::ByDepth => ticks * u64::from(depth + 1),
        };
        self.script.work(ticks);
        self.truth[state][1] += ticks;
    }

    fn call(&mut self, state: usize, depth: u32) {
        let (call, began) = (
            self.script.begin(state as u32, Extent::Lexical, self.functions[state].rate),
            self.script.worked.get(),
        );
        (self.calls, self.open[state]) = (self.calls + 1, self.open[state] + 1);
        self.work(state, depth);
        for callee in 0..self.functions[state].callees.len() * usize::from(depth > 0) {
            let (callee, most) = self.functions[state].callees[callee];
            (0..self.rng.u32(..=most)).for_each(|_| self.call(callee, depth - 1));
        }
        self.work(state, depth);
        self.open[state] -= 1;
        self.truth[state][0] +=
            if self.open[state] == 0 { self.script.worked.get() - began } else { 0 };
        self.script.end(call);
    }

    fn run(&mut self, calls: u64) {
        let (phases, depth) = (self.rng.u64(1..4), self.rng.u32(2..9));
        for phase in 1..=phases {
            while self.calls < calls * phase / phases {
                self.call(0, depth);
            }
            if self.rng.bool() {
                self.script.tree();
            }
            let function = self.rng.usize(..self.functions.len());
            self.functions[function].ticks = 50 << self.rng.u32(..7);
            self.functions[self.rng.usize(..self.open.len())].rate = 1 << self.rng.u32(..8);
        }
    }
}

/// Checks that no time exceeds its parent's or the thread's.
fn assert_possible(script: &Script, seed: u64) {
    let read_out = script.read_out(Reader::Program);
    let (tree, program_time) = (&read_out.tree, script.elapsed() - read_out.overhead.or_zero());
    assert!(tree.timed_ns() <= program_time, "seed {seed}");
    for node in tree.nodes() {
        let most = node.parent.map_or(program_time, |parent| tree[parent].total_ns);
        assert!(
            node.value.self_ns <= node.value.total_ns && node.value.total_ns <= most,
            "seed {seed}"
        );
    }
}

#[test]
fn the_truth_lies_within_the_interval_nine_times_in_ten() {
    let programs = std::env::var("SEEDS").map_or(250, |seeds| seeds.parse().unwrap());
    // For totals and for self times: how far off each estimate is, and its error, both over the truth.
    let mut estimates: [Vec<[f64; 2]>; 2] = Default::default();
    for seed in 0..programs {
        let script = Script::with_cost(if seed % 4 < 2 { 0 } else { 10 }, seed);
        let mut program = Program::new(&script, seed);
        program.run(12_000);
        assert_possible(&script, seed);
        let mut states = BTreeMap::<usize, Stats>::new();
        script
            .tree()
            .nodes()
            .iter()
            .for_each(|node| states.entry(node.state.index()).or_default().merge(&node.value));
        assert_eq!(states.values().map(|stats| stats.calls).sum::<u64>(), program.calls);
        for (state, Stats { total_ns, self_ns, estimate, .. }) in states {
            let figures =
                [(total_ns, estimate.total_error_ns()), (self_ns, estimate.self_error_ns())];
            for (kind, ((found, error), truth)) in
                figures.into_iter().zip(program.truth[state]).enumerate()
            {
                if error > 0 || found != truth {
                    estimates[kind].push(
                        [found as f64 - truth as f64, error as f64]
                            .map(|ticks| ticks / truth as f64),
                    );
                }
            }
        }
    }
    for (name, mut estimates) in ["totals", "self times"].into_iter().zip(estimates) {
        let (count, covered) =
            (estimates.len(), estimates.iter().filter(|[off, error]| off.abs() <= *error).count());
        let [bias, width] = [0, 1].map(|figure| {
            estimates.sort_by(|first, second| first[figure].total_cmp(&second[figure]));
            estimates[count / 2][figure]
        });
        println!(
            "{name}: {covered} of {count} covered; the median is off by {bias:+.3} and has an error of {width:.3}"
        );
        assert!(count > programs as usize && covered * 10 >= count * 9);
        // Intervals that cover everything would say nothing.
        assert!(width < 0.3 && bias.abs() < 0.02);
    }
}

#[test]
fn a_deep_mutual_recursion_is_split_by_its_true_self_times() {
    fn descend(script: &Script, depth: u32) {
        script.call(depth % 2, 64, || {
            script.work([1200, 400][depth as usize % 2]);
            (0..2 * u32::from(depth > 0)).for_each(|_| descend(script, depth - 1));
        });
    }
    for (depth, times) in [(12, 4), (4, 1000)] {
        let script = Script::with_cost(10, depth.into());
        (0..times).for_each(|_| descend(&script, depth));
        assert_possible(&script, 0);
        let stats = script.stats();
        for (stats, each) in [(&stats[&vec![0]], 1200), (&stats[&vec![0, 1]], 400)] {
            assert!(stats.estimate.counted_only_calls > stats.calls / 2);
            assert!(
                stats.self_ns.abs_diff(stats.calls * each) <= stats.calls * each / 100,
                "{stats:?}"
            );
        }
    }
}

/// Calls of state 1 inside one of state 0, each `length(call)` long and sampled at `rate(call)`.
fn sampled(
    seed: u64,
    calls: u64,
    length: fn(u64) -> u64,
    rate: fn(u64) -> u32,
) -> (u64, Vec<Stats>) {
    let script = Script::with_cost(0, seed);
    script.call(0, 1, || {
        (0..calls).for_each(|at| script.call(1, rate(at), || script.work(length(at))));
        script.at(script.worked.get() + calls * 50);
    });
    (script.worked.get(), script.stats().into_values().collect())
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
            let (truth, stats) = sampled(seed, 20_000, length, rate);
            let [caller, stats] = &stats[..] else { panic!("{stats:?}") };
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
fn one_call_in_the_period_is_timed() {
    for rate in [2, 3, 16, 100] {
        let script = Script::new();
        (0..2000 * rate + 50_000).for_each(|_| script.call(0, rate, || ()));
        let timed = |stats: &Stats| stats.calls - stats.estimate.counted_only_calls;
        let before = timed(&script.stats()[&vec![0]]);
        (0..2000 * rate).for_each(|_| script.call(0, rate, || ()));
        assert!((timed(&script.stats()[&vec![0]]) - before).abs_diff(2000) < 160, "{rate}");
    }
}

/// Whether the call that has just begun is timed.
fn is_timed(script: &Script) -> bool {
    script.slot.stack.top.get(&script.slot.lease()).timing != crate::recorder::node::Timing::Counted
}

#[test]
fn an_estimate_never_exceeds_its_caller() {
    let script = Script::new();
    script.call(0, 1, || {
        (0..5000).for_each(|_| {
            script.call(1, 64, || script.work(if is_timed(&script) { 900 } else { 1 }))
        })
    });
    let all = script.worked.get();
    assert_eq!(script.figures(), expect([(&[0], [1, all, 0]), (&[0, 1], [5000, all, all])]));
}

#[test]
fn an_outlier_among_one_state_s_samples_leaves_its_sibling_alone() {
    let (script, mut outliers) = (Script::new(), 1);
    script.call(0, 1, || {
        for (at, state) in (0..20_000).flat_map(|at| [(at, 1), (at, 2)]) {
            script.call(state, 64, || {
                let is_outlier = state == 2
                    && at > 10_000
                    && is_timed(&script)
                    && std::mem::take(&mut outliers) > 0;
                script.work(if is_outlier { 50_100 } else { 100 });
            });
        }
    });
    let figures = script.figures();
    assert!(
        figures[&vec![0, 1]][1].abs_diff(2_000_000) < 1000
            && figures[&vec![0, 2]][1].abs_diff(2_050_000) < 1000,
        "{figures:?}"
    );
}

#[test]
fn a_long_call_that_was_only_counted_is_timed_from_outside() {
    let script = Script::new();
    let call = script.counted(0, Extent::Lexical);
    (1..=9).for_each(|view| _ = script.at(view * 100).tree());
    script.at(950).end(call);
    let stats = &script.at(1000).stats()[&vec![0]];
    assert_eq!((stats.total_ns, stats.estimate.total_error_ns()), (800, 196));
}

#[test]
fn long_calls_that_are_sampled_and_watched_too_count_once() {
    let script = Script::new();
    for _ in 0..300 {
        script.call(0, 8, || {
            for _ in 0..5 {
                script.work(100);
                script.tree();
            }
            script.work(100);
        });
        script.work(2000);
    }
    assert!(script.figures()[&vec![0]][1].abs_diff(300 * 600) <= 1);
}

#[test]
fn a_sampled_caller_lasts_as_long_as_its_timed_callees() {
    let script = Script::new();
    script.call(0, 1, || {
        (0..640).for_each(|_| script.call(1, 64, || script.work(10)));
        let call = script.counted(1, Extent::Lexical);
        script.call(2, 1, || script.work(1_000_000));
        script.end(call);
    });
    let (sampled, all) = (&script.stats()[&vec![0, 1]], script.worked.get());
    assert_eq!(script.tree().timed_ns(), all);
    assert!(all - sampled.total_ns <= sampled.estimate.total_error_ns(), "{sampled:?}");
    assert!(sampled.self_ns.abs_diff(6400) <= sampled.estimate.self_error_ns(), "{sampled:?}");
}

#[test]
fn callees_that_overlap_in_a_recursion_do_not_add_up() {
    let script = Script::new();
    let nest = [
        script.counted(0, Extent::Lexical),
        script.function(1),
        script.counted(0, Extent::Lexical),
        script.function(2),
    ];
    script.work(1000);
    nest.into_iter().rev().for_each(|call| script.end(call));
    assert_eq!(script.figures()[&vec![0]][1], 1000);
}

#[test]
fn a_recursion_is_estimated_from_its_outermost_calls() {
    let script = Script::new();
    (0..100).for_each(|_| {
        script.call(0, 64, || (0..640).for_each(|_| script.call(0, 64, || script.work(10))))
    });
    assert_eq!(script.figures(), expect([(&[0], [64_100, 640_000, 640_000])]));
}
