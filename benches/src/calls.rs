//! What one call costs.

use std::sync::Barrier;

use timed_state::{State, declare_states, timed, timed_state};

use crate::rounds::{
    CALLS, Call, Scale, bare, best_of, best_of_rounds, floor, processor_time, round, work,
};
use crate::{peers, show};

#[timed_state]
#[inline(never)]
pub fn timed_call(x: u64) -> u64 {
    work(x)
}

#[timed_state(enabled = false)]
#[inline(never)]
fn filtered(x: u64) -> u64 {
    work(x)
}

declare_states! {
    enum Guarded { Call }
}

#[inline(never)]
fn guarded(x: u64) -> u64 {
    let _guard = Guarded::Call.enter();
    work(x)
}

/// 128 functions, each with a state of its own, and as many without.
macro_rules! siblings {
    ($($row:literal)*) => {
        const SIBLINGS: [[(Call, Call); 8]; 16] = [$(siblings!(@row $row: 0 1 2 3 4 5 6 7)),*];
    };
    (@row $row:literal: $($column:literal)*) => {[$({
        #[inline(never)]
        fn plain(x: u64) -> u64 {
            work(x) + $row * 8 + $column
        }
        #[timed_state(state = Sibling::ALL[$row * 8 + $column])]
        #[inline(never)]
        fn timed(x: u64) -> u64 {
            work(x) + $row * 8 + $column
        }
        (plain, timed)
    }),*]};
}
siblings!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);

declare_states! {
    enum Sibling {
        S0, S1, S2, S3, S4, S5, S6, S7, S8, S9, S10, S11, S12, S13, S14, S15,
        S16, S17, S18, S19, S20, S21, S22, S23, S24, S25, S26, S27, S28, S29, S30, S31,
        S32, S33, S34, S35, S36, S37, S38, S39, S40, S41, S42, S43, S44, S45, S46, S47,
        S48, S49, S50, S51, S52, S53, S54, S55, S56, S57, S58, S59, S60, S61, S62, S63,
        S64, S65, S66, S67, S68, S69, S70, S71, S72, S73, S74, S75, S76, S77, S78, S79,
        S80, S81, S82, S83, S84, S85, S86, S87, S88, S89, S90, S91, S92, S93, S94, S95,
        S96, S97, S98, S99, S100, S101, S102, S103, S104, S105, S106, S107, S108, S109, S110, S111,
        S112, S113, S114, S115, S116, S117, S118, S119, S120, S121, S122, S123, S124, S125, S126, S127,
    }
}

pub fn siblings() -> (Vec<Call>, Vec<Call>) {
    SIBLINGS.into_iter().flatten().unzip()
}

pub fn run() {
    peers::start();
    let (plain, siblings) = siblings();
    let [
        bare_ns,
        floor_ns,
        timed,
        off,
        guarded,
        plain,
        siblings,
        hotpath,
        fastrace,
        puffin,
        tracing,
    ] = timed!(
        "rounds",
        best_of([
            &mut || round(&[bare]),
            &mut || round(&[floor]),
            &mut || round(&[timed_call]),
            &mut || round(&[filtered]),
            &mut || round(&[guarded]),
            &mut || round(&plain),
            &mut || round(&siblings),
            &mut peers::hotpath,
            &mut peers::fastrace,
            &mut peers::puffin,
            &mut peers::tracing_timing,
        ])
    );
    let scale = Scale { bare: bare_ns, floor: floor_ns };
    scale.show("floor: two TSC reads", floor_ns - bare_ns, None);
    scale.show("a timed call", timed - bare_ns, Some(1.3));
    scale.show("a guard", guarded - bare_ns, None);
    scale.show("128 siblings in rotation", siblings - plain, Some(1.4));
    scale.show("a state that is off", off - bare_ns, Some(0.1));
    println!("On the calling thread:");
    compare(&scale, timed, [hotpath, fastrace, puffin, tracing]);
    println!("In processor time, background threads included:");
    let [bare_ns, floor_ns, timed, of_peers @ ..] = processor_time([
        &mut || round(&[bare]),
        &mut || round(&[floor]),
        &mut || round(&[timed_call]),
        &mut peers::hotpath,
        &mut peers::fastrace,
        &mut peers::puffin,
        &mut peers::tracing_timing,
    ]);
    compare(&Scale { bare: bare_ns, floor: floor_ns }, timed, of_peers);
    let counted = timed_state::snapshot().get(State::new(module_path!(), "timed_call")).calls();
    assert!(counted > 0 && counted.is_multiple_of(CALLS as u64), "every call was recorded");

    let [bare_ns, floor_ns, timed] = on_two_threads([bare, floor, timed_call]);
    Scale { bare: bare_ns, floor: floor_ns }.show(
        "two threads on one state",
        timed - bare_ns,
        Some(1.4),
    );
}

fn compare(scale: &Scale, timed: f64, peers: [f64; 4]) {
    scale.show("  timed-state", timed - scale.bare, None);
    for (name, ns) in
        ["  hotpath", "  fastrace", "  puffin", "  tracing-timing"].into_iter().zip(peers)
    {
        scale.show(name, ns - scale.bare, None);
    }
    let fastest = peers.into_iter().fold(f64::INFINITY, f64::min);
    show(
        "  timed-state over the fastest peer",
        (timed - scale.bare) / (fastest - scale.bare),
        "×",
        Some(0.5),
    );
}

/// Both threads run each round at once. The slower thread's best round counts.
pub fn on_two_threads<const N: usize>(calls: [Call; N]) -> [f64; N] {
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
            best_of_rounds(3000, cases.each_mut().map(|case| case as &mut dyn FnMut() -> f64))
        )
    };
    let (first, second) = std::thread::scope(|scope| {
        let other = scope.spawn(measure);
        (measure(), other.join().expect("no panic"))
    });
    std::array::from_fn(|at| first[at].max(second[at]))
}
