use std::hint::black_box;
use std::time::{Duration, Instant};

use timed_state::{State, declare_states, snapshot, timed, timed_state};

use crate::{leaf, nap, outer};

crate::scenarios![declared_rates, changes_phase, too_hot, until_stopped, recurses_until_sampled];

declare_states! {
    #[states(sample = 16)]
    enum Sampled { Guarded, Rare }
}

#[timed_state(sample = 64)]
fn thinned(call: u32) {
    if call.is_multiple_of(1000) {
        leaf();
    }
}

fn declared_rates() {
    let work = || {
        outer(|| (0..64_000).for_each(thinned));
        (0..16_000).for_each(|_| drop(Sampled::Guarded.enter()));
    };
    std::thread::scope(|scope| {
        scope.spawn(work);
        work();
    });
    (0..3).for_each(|_| timed!(Sampled::Rare, nap(5)));
}

/// One state is first hot and short, then rare and long.
fn changes_phase() {
    let (state, began) = (State::new("app", "changing"), Instant::now());
    let mut calls = 0_u64;
    let mut until = |work: &dyn Fn(), estimated: bool| loop {
        let before = snapshot();
        for _ in 0..if estimated { 20_000 } else { 3 } {
            timed!(state, work());
            calls += 1;
        }
        assert!(began.elapsed().as_secs() < 60, "the budget never followed");
        if (snapshot() - before).get(state).total_error().is_some() == estimated {
            break;
        }
    };
    until(&|| (0..500).for_each(|round| _ = black_box(round)), true);
    until(&|| std::thread::sleep(Duration::from_millis(5)), false);
    nap(1);
    println!("{calls}");
}

/// Goes on until its input closes.
fn too_hot() {
    let more = std::thread::spawn(|| std::io::stdin().read_line(&mut String::new()));
    for _ in (0..).take_while(|&round| round < 20 || !more.is_finished()) {
        (0..10_000).for_each(|_| leaf());
    }
}

/// Calls `leaf` until a strict budget has stopped it, and then some more. Prints all its calls.
fn until_stopped() {
    let (began, mut calls) = (Instant::now(), 0_u64);
    let mut burst = || {
        (0..100_000).for_each(|_| leaf());
        calls += 100_000;
    };
    outer(|| {
        while !snapshot().find("leaf").is_some_and(|leaf| leaf.is_stopped()) {
            assert!(began.elapsed().as_secs() < 60, "the budget never stopped it");
            burst();
        }
        burst();
        nap(1);
    });
    println!("{calls}");
}

#[timed_state]
fn descend(depth: u32) {
    if depth > 0 {
        (0..2).for_each(|_| descend(black_box(depth - 1)));
    }
}

/// Prints the calls of `descend`.
fn recurses_until_sampled() {
    let (began, mut calls) = (Instant::now(), 0_u64);
    while snapshot().find("descend").and_then(|state| state.total_error()).is_none() {
        assert!(began.elapsed().as_secs() < 60, "the budget never sampled it");
        descend(13);
        calls += (1 << 14) - 1;
    }
    println!("{calls}");
}
