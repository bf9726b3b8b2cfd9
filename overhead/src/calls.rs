//! What one call costs.

use std::hint::black_box;
use std::sync::Barrier;
use std::time::Instant;

use timed_state::{timed, timed_state};

use crate::programs::{self, SHAPES, Step};
use crate::rounds::{
    CALLS, Call, Scale, best_of, best_of_rounds, processor_time, round, round_of_steps, work,
};
use crate::{peers, show};

/// One function for the benchmarks of other things than calls.
#[timed_state]
#[inline(never)]
pub fn timed_call(x: u64) -> u64 {
    work(x)
}

/// The limits for a program's mix. Other shapes may cost a quarter more.
pub fn limit(shape: usize, of_mix: f64) -> Option<f64> {
    Some(if shape == 0 { of_mix } else { 1.25 * of_mix })
}

pub fn run() {
    let kinds = [
        programs::bare::STEPS,
        programs::floor::STEPS,
        programs::timed::STEPS,
        programs::sampled::STEPS,
        programs::off::STEPS,
    ];
    let mut cases: [_; 5 * SHAPES.len()] = std::array::from_fn(|case| {
        move || round_of_steps(kinds[case % 5][case / 5], SHAPES[case / 5].calls)
    });
    let best = best_of_rounds(2000, cases.each_mut().map(|case| case as &mut dyn FnMut() -> f64));
    // All shapes are held against the floor of the first: in others, mispredictions hide part of it.
    let scale = Scale { bare: best[0], floor: best[1] };
    for ((at, shape), &[bare, floor, timed, sampled, off]) in
        SHAPES.iter().enumerate().zip(best.as_chunks().0)
    {
        println!("{}:", shape.name);
        scale.show("  two TSC reads", floor - bare, None);
        scale.show("  timed", timed - bare, limit(at, 1.5));
        scale.show("  sampled, one call in 64 timed", sampled - bare, limit(at, 0.3));
        scale.show("  off", off - bare, Some(0.1));
    }
    let snapshot = timed_state::snapshot();
    let calls = |(_, totals): (_, timed_state::Totals)| totals.calls();
    let mixes: Vec<_> =
        snapshot.states().filter(|(state, _)| state.name == "mix").map(calls).collect();
    let made = 2000 * (CALLS / 40) as u64;
    assert_eq!(mixes, [0, made, made], "every call was counted");

    let [bare, floor, timed] = on_two_threads(
        300,
        [programs::bare::STEPS[0], programs::floor::STEPS[0], programs::timed::STEPS[0]],
    )
    .map(|ns| ns / 40.0);
    Scale { bare, floor }.show("the mix on two threads at once, timed", timed - bare, Some(1.5));

    let (mut first, mut second) = (vec![0; 1 << 20], vec![0; 1 << 20]);
    let [bare, timed] = best_of([&mut || cold(programs::bare::STEPS[0], &mut first), &mut || {
        cold(programs::timed::STEPS[0], &mut second)
    }]);
    scale.show("the mix after 8 MB of other data, timed", timed - bare, None);
}

/// Nanoseconds for each of a log's worth of calls, once the core's own caches hold other data.
fn cold(mix: Step, other: &mut [u64]) -> f64 {
    other.iter_mut().for_each(|word| *word = black_box(*word) + 1);
    let start = Instant::now();
    (0..13).for_each(|x| _ = black_box(mix(x)));
    start.elapsed().as_nanos() as f64 / (13.0 * 40.0)
}

/// The mix under other profilers.
pub fn beside_peers() {
    peers::start();
    let own = |steps: [Step; SHAPES.len()]| move || round_of_steps(steps[0], 40);
    let [mut bare, mut floor, mut timed] =
        [programs::bare::STEPS, programs::floor::STEPS, programs::timed::STEPS].map(own);
    let [mut fastrace, mut hotpath, mut puffin] = peers::ALL.map(|(_, round)| round);
    println!("On the calling thread:");
    compare(best_of([&mut bare, &mut floor, &mut timed, &mut fastrace, &mut hotpath, &mut puffin]));
    println!("In processor time, background threads included:");
    compare(processor_time([
        &mut bare,
        &mut floor,
        &mut timed,
        &mut fastrace,
        &mut hotpath,
        &mut puffin,
    ]));
}

fn compare([bare, floor, timed, of_peers @ ..]: [f64; 6]) {
    let scale = Scale { bare, floor };
    scale.show("  timed-state", timed - bare, None);
    for ((name, _), ns) in peers::ALL.into_iter().zip(of_peers) {
        scale.show(&format!("  {name}"), ns - bare, None);
    }
    let fastest = of_peers.into_iter().fold(f64::INFINITY, f64::min);
    show("  timed-state over the fastest peer", (timed - bare) / (fastest - bare), "×", None);
}

/// Both threads run each round at once. The slower thread's best round counts.
pub fn on_two_threads<const N: usize>(rounds: usize, calls: [Call; N]) -> [f64; N] {
    let barrier = Barrier::new(2);
    let measure = || {
        let mut cases = calls.map(|call| {
            let barrier = &barrier;
            move || {
                barrier.wait();
                // The first round covers the other thread's waking, and the last its lag.
                [round(&[call]), round(&[call]), round(&[call])][1]
            }
        });
        timed!(
            "rounds",
            best_of_rounds(rounds, cases.each_mut().map(|case| case as &mut dyn FnMut() -> f64))
        )
    };
    let (first, second) = std::thread::scope(|scope| {
        let other = scope.spawn(measure);
        (measure(), other.join().expect("no panic"))
    });
    std::array::from_fn(|at| first[at].max(second[at]))
}
