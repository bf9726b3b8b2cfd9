//! Calls that are less kind to caches and predictors than one function in a loop.

use std::hint::black_box;
use std::time::Instant;

use timed_state::{State, timed, timed_state};

use crate::calls::siblings;
use crate::rounds::{CALLS, Call, Scale, bare, best_of, floor, round, work};

#[inline(never)]
fn descend<const TIMED: bool>(states: &[State], x: u64) -> u64 {
    let Some((state, below)) = states.split_first() else { return work(x) };
    black_box(if TIMED {
        timed!(state, descend::<TIMED>(below, x))
    } else {
        descend::<TIMED>(below, x)
    })
}

#[timed_state]
#[inline(never)]
fn recurse(depth: u64) -> u64 {
    if depth == 0 { 0 } else { black_box(recurse(depth - 1)) + 1 }
}

/// Nanoseconds for each level of a chain of 16 calls.
fn chain(call: impl Fn(u64) -> u64) -> f64 {
    let start = Instant::now();
    (0..CALLS as u64 / 16).for_each(|x| _ = black_box(call(x)));
    start.elapsed().as_nanos() as f64 / CALLS as f64
}

/// Nanoseconds for each of two logs' worth of calls, once the core's own caches hold other data.
fn cold(functions: &[Call], other: &mut [u64]) -> f64 {
    other.iter_mut().for_each(|word| *word = black_box(*word) + 1);
    let start = Instant::now();
    functions.iter().cycle().take(512).for_each(|function| _ = black_box(function(1)));
    start.elapsed().as_nanos() as f64 / 512.0
}

pub fn run() {
    let states: Vec<State> =
        (0..16).map(|level| State::new("deep", format!("level {level}"))).collect();
    let (plain, timed) = siblings();
    let mut rng = fastrand::Rng::with_seed(1);
    let order: Vec<usize> = (0..CALLS).map(|_| rng.usize(..plain.len())).collect();
    let [plain_order, timed_order] =
        [&plain, &timed].map(|calls| order.iter().map(|&at| calls[at]).collect::<Vec<_>>());
    let (mut first, mut second) = (vec![0; 1 << 20], vec![0; 1 << 20]);
    let [
        bare_ns,
        floor_ns,
        plain_chain,
        deep,
        recursive,
        plain_irregular,
        irregular,
        plain_cold,
        timed_cold,
    ] = timed!(
        "rounds",
        best_of([
            &mut || round(&[bare]),
            &mut || round(&[floor]),
            &mut || chain(|x| descend::<false>(&states, x)),
            &mut || chain(|x| descend::<true>(&states, x)),
            &mut || chain(|_| recurse(15)),
            &mut || round(&plain_order),
            &mut || round(&timed_order),
            &mut || cold(&plain, &mut first),
            &mut || cold(&timed, &mut second),
        ])
    );
    let scale = Scale { bare: bare_ns, floor: floor_ns };
    scale.show("a call in a chain of 16 states", deep - plain_chain, None);
    scale.show("a recursive call, 16 deep", recursive - plain_chain, None);
    scale.show("128 siblings in random order", irregular - plain_irregular, None);
    scale.show("128 siblings after 8 MB of other data", timed_cold - plain_cold, None);
}
