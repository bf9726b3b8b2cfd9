//! Calls that nest: functions, guards, polls and adopted paths, with recursion and allocations.

use std::collections::BTreeMap;

use timed_state_profile::MetricId;
use timed_state_profile::{Incident, StateId};

use super::{Call, Script, expect};
use crate::key::{Extent, Token};
use crate::recorder::route::Route;
use crate::recorder::{calls, local, notes};

/// Stands for the step into an adopted path, in the reference's own paths.
const ADOPTED: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Row {
    calls: u64,
    total: u64,
    own: u64,
    helper: u64,
    allocs: u64,
}

/// Charges each interval as it passes: to every open path once, and to the innermost as self time.
#[derive(Default)]
struct Reference {
    stack: Vec<Vec<u32>>,
    rows: Rows,
}

impl Reference {
    fn enter(&mut self, state: u32) {
        // Recursion returns to the calls since the latest adoption, and to the adopted path's own steps.
        let floor = self.stack.iter().rposition(|path| path.last() == Some(&ADOPTED));
        let adopted = floor.map_or(&[][..], |floor| &self.stack[floor]);
        let steps = (1..adopted.len()).map(|length| &adopted[..length]);
        let mut visible = self.stack[floor.unwrap_or(0)..].iter().map(Vec::as_slice).chain(steps);
        let below = || [self.stack.last().map_or(&[][..], Vec::as_slice), &[state]].concat();
        let path =
            visible.find(|path| path.last() == Some(&state)).map_or_else(below, <[u32]>::to_vec);
        self.rows.entry(path.clone()).or_default().calls += 1;
        self.stack.push(path);
    }

    fn adopt(&mut self, states: &[u32]) {
        self.stack.push([states, &[ADOPTED]].concat());
        self.rows.entry([states, &[ADOPTED]].concat()).or_default();
    }

    fn pass(&mut self, ticks: u64, allocs: u64) {
        let mut open = self.stack.clone();
        open.sort();
        open.dedup();
        open.into_iter().for_each(|path| self.rows.entry(path).or_default().total += ticks);
        if let Some(row) = self.stack.last().and_then(|path| self.rows.get_mut(path)) {
            (row.own, row.allocs) = (row.own + ticks, row.allocs + allocs);
        }
    }

    /// As a profile has them: an adopted step is its parent's helper time.
    fn expected(&self) -> Rows {
        let mut rows = BTreeMap::<Vec<u32>, Row>::new();
        for (path, row) in &self.rows {
            let states: Vec<u32> = path.iter().copied().filter(|&state| state != ADOPTED).collect();
            (1..=states.len())
                .for_each(|length| _ = rows.entry(states[..length].to_vec()).or_default());
            let Some(sum) = rows.get_mut(&states) else { continue };
            sum.allocs += row.allocs;
            if path.last() == Some(&ADOPTED) {
                sum.helper += row.own;
            } else {
                (sum.calls, sum.total, sum.own) =
                    (sum.calls + row.calls, sum.total + row.total, sum.own + row.own);
            }
        }
        rows
    }
}

/// By the states of their paths.
type Rows = BTreeMap<Vec<u32>, Row>;

fn rows(script: &Script) -> Rows {
    let row = |stats: timed_state_profile::Stats| Row {
        calls: stats.calls,
        total: stats.total_ns,
        own: stats.self_ns,
        helper: stats.helper_ns,
        allocs: stats.counters.narrow(MetricId::ALLOCS),
    };
    script.stats().into_iter().map(|(path, stats)| (path, row(stats))).collect()
}

/// Runs a random program, and gives `check` the recorder's rows and the reference's at each snapshot.
fn random_program(seed: u64, reading: u64, rate: u32, check: fn(Rows, Rows, u64)) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let (script, mut reference, mut open) =
        (Script::with_cost(reading, seed), Reference::default(), Vec::new());
    let states = 2 + seed as u32 % 5;
    for _ in 0..2500 {
        if !open.is_empty() && (open.len() > 9 || rng.bool()) {
            script.end(open.pop().unwrap());
            reference.stack.pop();
        } else if seed.is_multiple_of(3) && rng.u8(..8) == 0 {
            let mut route: Vec<u32> = (0..states).collect();
            rng.shuffle(&mut route);
            route.truncate(rng.usize(..3));
            let token = calls::adopt(
                local::current(),
                &Route::new(route.iter().copied().map(StateId).collect()),
            );
            let here = reference
                .stack
                .last()
                .map_or(&[][..], Vec::as_slice)
                .iter()
                .filter(|&&state| state != ADOPTED);
            assert_eq!(token == Token::NONE, here.eq(&route));
            if token != Token::NONE {
                open.push(Call { token, extent: Extent::Adoption });
                reference.adopt(&route);
            }
        } else {
            let (state, extent) = (
                rng.u32(..states),
                *rng.choice(&[Extent::Lexical, Extent::Guard, Extent::Span, Extent::Poll]).unwrap(),
            );
            open.push(script.begin(state, extent, if extent == Extent::Poll { 1 } else { rate }));
            reference.enter(state);
        }
        let (ticks, allocs) = (rng.u64(0..50), rng.u64(..3));
        script.work(ticks);
        (0..allocs).for_each(|_| notes::add(local::current(), MetricId::ALLOCS, 1));
        reference.pass(ticks, allocs);
        if rng.u32(0..600) == 0 {
            // An open call has been charged for a second reading of the clock that has yet to come.
            let found = rows(&script);
            if reading == 0 {
                check(found, reference.expected(), seed);
            }
            assert_eq!(script.depth(), open.len());
        }
    }
    open.into_iter().rev().for_each(|call| script.end(call));
    check(rows(&script), reference.expected(), seed);
}

#[test]
fn random_programs_match_the_reference_at_every_snapshot() {
    for seed in 0..60 {
        random_program(seed, 0, 1, |found, expected, seed| {
            assert_eq!(found, expected, "seed {seed}")
        });
    }
}

#[test]
fn they_still_match_when_reading_the_clock_takes_time() {
    for seed in 0..30 {
        random_program(seed, 10, 1, |found, expected, seed| {
            assert_eq!(found, expected, "seed {seed}")
        });
    }
}

#[test]
fn sampled_calls_and_their_allocations_are_counted_exactly_whenever_they_are_read() {
    for seed in 0..30 {
        random_program(seed, 0, 8, |found, expected, seed| {
            let counts = |rows: Rows| {
                Vec::from_iter(rows.into_iter().map(|(path, row)| (path, row.calls, row.allocs)))
            };
            assert_eq!(counts(found), counts(expected), "seed {seed}");
        });
    }
}

#[test]
fn a_state_that_is_open_off_the_current_path_is_still_recursive() {
    let script = Script::new();
    script.call(0, 1, || script.call(2, 1, || script.work(1)));
    let open = [0, 1, 2, 0, 2].map(|state| script.function(state));
    script.work(10);
    open.into_iter().rev().for_each(|call| script.end(call));
    assert_eq!(
        script.figures(),
        expect([
            (&[0], [3, 11, 0]),
            (&[0, 1], [1, 10, 0]),
            (&[0, 1, 2], [2, 10, 10]),
            (&[0, 2], [1, 1, 1])
        ])
    );
}

#[test]
fn messages_are_charged_to_the_innermost_call_across_batches() {
    let script = Script::new();
    for _ in 0..1000 {
        script.call(0, 1, || {
            notes::Moved::SentTo { bytes: 8, peer: 2 }.charge_on(local::current());
            script.work(10);
        });
    }
    notes::Moved::SentTo { bytes: 8, peer: 2 }.charge_on(local::current());
    let stats = &script.stats()[&vec![0]];
    let figures = [
        stats.calls,
        stats.durations.count(),
        stats.total_ns,
        stats.counters.narrow(MetricId::BYTES_SENT),
    ];
    assert_eq!(figures, [1000, 1000, 10_000, 8000]);
    assert_eq!(script.slot.with_ledger(|ledger| ledger.figures.peers[&2].count), Some(1000));
}

#[test]
fn time_that_goes_backwards_is_clamped_and_counted() {
    for seed in 0..2 {
        let script = Script::with_cost(0, seed);
        for (start, end) in [(100, 150), (200, 199), (300, 5), (400, 450)] {
            let call = script.at(start).function(0);
            script.at(end).end(call);
        }
        assert_eq!(script.at(500).figures(), expect([(&[0], [4, 100, 100])]));
        assert_eq!(script.incidents(Incident::ClockWentBack), 2);
    }
}

#[test]
fn a_snapshot_that_races_with_an_exit_leaves_the_total_exact() {
    let script = Script::new();
    let call = script.at(100).function(0);
    assert_eq!(script.at(160).figures(), expect([(&[0], [1, 60, 60])]));
    script.at(150).end(call);
    assert_eq!(script.at(170).figures(), expect([(&[0], [1, 50, 50])]));
    assert_eq!(script.incidents(Incident::ClockWentBack), 0);
}
