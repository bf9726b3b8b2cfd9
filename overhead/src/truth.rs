//! Whether short calls are reported as long as they are without us.

use std::hint::black_box;
use std::time::Instant;

use timed_state::{snapshot, timed_state};

use crate::rounds::read_tsc;
use crate::scratch::median;
use crate::show;

/// About 70 ns, in which each step waits for the one before.
#[inline(always)]
fn work(x: u64) -> u64 {
    (0..60).fold(x, |x, _| black_box(x).wrapping_mul(0x2545_f491_4f6c_dd1d) ^ (x >> 31))
}

macro_rules! pair {
    ($module:ident $(, $attribute:meta)?) => {
        mod $module {
            $(#[$attribute])?
            #[inline(never)]
            fn first(x: u64) -> u64 {
                super::work(x)
            }

            $(#[$attribute])?
            #[inline(never)]
            fn second(x: u64) -> u64 {
                super::work(x)
            }

            $(#[$attribute])?
            #[inline(never)]
            pub fn both(x: u64) -> u64 {
                second(first(x))
            }
        }
    };
}
pair!(annotated, timed_state::timed_state);
pair!(twin);

#[timed_state]
#[inline(never)]
fn brief(x: u64) -> u64 {
    (0..20).fold(x, |x, _| black_box(x).wrapping_mul(0x2545_f491_4f6c_dd1d) ^ (x >> 31))
}

#[timed_state]
#[inline(never)]
fn four_brief(x: u64) -> u64 {
    (0..4).fold(x, |x, _| brief(x))
}

/// A caller that does nothing itself, in turns with its twin, which is timed in two ways: each call by two
/// bare readings, and a thousand calls in a row by one pair. The first misses the tail of each call.
/// Returns the caller's self time over its total, its median over each of the twin's, and that median.
fn beside_twin() -> [f64; 4] {
    let (before, began, first_tick) = (snapshot(), Instant::now(), read_tsc());
    let (mut ticks, mut rows, mut x) = (Vec::with_capacity(200_000), Vec::new(), 1);
    for _ in 0..200 {
        x = (0..1000).fold(x, |x, _| annotated::both(x));
        for _ in 0..1000 {
            let start = read_tsc();
            x = twin::both(x);
            ticks.push(read_tsc() - start);
        }
        let start = read_tsc();
        x = (0..1000).fold(x, |x, _| twin::both(x));
        rows.push((read_tsc() - start) as f64 / 1000.0);
    }
    let ns_per_tick = began.elapsed().as_nanos() as f64 / (read_tsc() - first_tick) as f64;
    let both = (snapshot() - before).find("both").expect("a declared state");
    let twins = [*ticks.select_nth_unstable(100_000).1 as f64, median(rows)];
    let [alone, in_a_row] =
        twins.map(|ticks| both.quantile(0.5).as_nanos() as f64 / (ticks * ns_per_tick));
    [
        both.self_time().div_duration_f64(both.total()),
        alone,
        in_a_row,
        both.quantile(0.5).as_nanos() as f64,
    ]
}

pub fn run() {
    let runs: Vec<_> = (0..21).map(|_| beside_twin()).collect();
    let report: serde_json::Value =
        serde_json::from_str(&snapshot().report(timed_state::Format::Json)).expect("JSON");
    let states = report["states"].as_array().expect("states");
    let both = states.iter().find(|state| state["name"] == "both").expect("a declared state");
    let error_ns = both["call_error_ns"].as_f64().expect("a number");
    let [own, alone, in_a_row, p50_ns] =
        [0, 1, 2, 3].map(|at| median(runs.iter().map(|run| run[at]).collect()));
    show("self time of a caller that does nothing, of its total", 100.0 * own, "%", Some(10.0));
    for (how, ratio) in [("call by call", alone), ("in a row", in_a_row)] {
        let what =
            format!("its p50 ({:+.1}%) is off its twin's, timed {how}, by", 100.0 * (ratio - 1.0));
        show(&what, 100.0 * (ratio - 1.0).abs(), "%", Some(7.0));
        show(
            "  that, over the error that the report gives",
            (p50_ns - p50_ns / ratio).abs() / error_ns,
            "×",
            Some(1.0),
        );
    }

    (0..200_000).for_each(|x| _ = black_box(four_brief(x)));
    let caller = snapshot().find("four_brief").expect("a declared state");
    let [median, tail] = [0.5, 0.99].map(|quantile| caller.quantile(quantile));
    show(
        &format!("a caller of four brief calls: p99 over p50 ({median:?})"),
        tail.div_duration_f64(median),
        "×",
        None,
    );
}
