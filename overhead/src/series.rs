//! What the time series costs: the time of `step()`, and room in a file.

use std::time::{Duration, Instant};

use timed_state::__companion::Results;
use timed_state::{State, count};
use timed_state_profile::file::Reader;

use crate::scratch::fresh;
use crate::show;

/// Each state's call takes a time of its own, as in a real program.
fn one_step(states: &[State], declares_work: bool, rng: &mut fastrand::Rng) {
    for state in states {
        let _call = state.enter();
        let cells = rng.u64(1..40);
        (0..cells).for_each(|cell| _ = std::hint::black_box(cell));
        if declares_work {
            count!("cells", cells);
        }
    }
}

fn run(paths: usize, declares_work: bool, lengths: &[u64], limit_us: Option<f64>) {
    let folder = fresh("series");
    timed_state::builder().dir(&folder).no_report().init();
    let states: Vec<_> =
        (0..paths).map(|number| State::new("series", format!("state {number}"))).collect();
    let (mut rng, mut taken) = (fastrand::Rng::with_seed(1), Vec::<Duration>::new());
    for &steps in lengths {
        while (taken.len() as u64) < steps {
            one_step(&states, declares_work, &mut rng);
            let began = Instant::now();
            timed_state::step();
            taken.push(began.elapsed());
        }
        let what = |figure: &str| format!("{paths} paths, {steps} steps: {figure}");
        show(
            &what("step(), mean"),
            taken.iter().sum::<Duration>().as_secs_f64() * 1e6 / steps as f64,
            "µs",
            limit_us,
        );
        Results::save();
        let file =
            std::fs::read_dir(&folder).expect("the folder").flatten().map(|entry| entry.path());
        let series = file
            .filter_map(|path| Reader::default().open(&path).ok())
            .next()
            .expect("a profile")
            .series;
        let size = what(&format!("the series, with {} bins", series.grid.len()));
        show(&size, series.stored_bytes() as f64 / 1e3, "kB", Some(100.0));
    }
    let median_us = |times: &mut [Duration]| {
        times.sort_unstable();
        times[times.len() / 2].as_secs_f64() * 1e6
    };
    // Bins are one step wide at first.
    show("a step() that ends a bin, median", median_us(&mut taken[1..32]), "µs", limit_us);
    show(
        "any step(), median, with two readings of the clock",
        median_us(&mut taken),
        "µs",
        limit_us,
    );
}

const LENGTHS: [u64; 4] = [100, 1000, 10_000, 1_000_000];

pub fn usual() {
    run(200, false, &LENGTHS, Some(2.0));
}

pub fn with_work() {
    run(200, true, &LENGTHS, Some(2.0));
}

pub fn many_paths() {
    run(5000, false, &[100, 10_000], None);
}
