//! What annotations cost before the first call: compile time, code size and start-up.

use std::process::Command;
use std::time::Instant;

use crate::scratch::{Crate, dependency, stdout};
use crate::show;

/// A program of `count` functions, which times `start` and then calls them all.
fn source(count: usize, attribute: &str, start: &str) -> String {
    let functions: String = (0..count).map(|n| format!("{attribute} #[inline(never)] fn f{n}(x: u64) -> u64 {{ std::hint::black_box(x) + {n} }}\n")).collect();
    let names: String = (0..count).map(|n| format!("f{n},")).collect();
    format!(
        "{functions} fn main() {{ let began = std::time::Instant::now(); {start}; println!(\"{{}}\", began.elapsed().as_secs_f64());
            for f in std::hint::black_box([{names}] as [fn(u64) -> u64; {count}]) {{ f(1); }} }}"
    )
}

pub fn run() {
    let attribute = "#[timed_state::timed_state]";
    let ours = Crate::new("ours", &dependency(&[]), source(1000, attribute, ""));
    let tracing = Crate::new(
        "with-tracing",
        "tracing = \"0.1\"",
        source(1000, "#[tracing::instrument(skip_all)]", ""),
    );
    for (release, profile) in [(false, "debug"), (true, "release")] {
        // The first build of each also compiles its dependencies, and is not the best.
        let mut best = [f64::INFINITY; 2];
        for (at, program) in [&ours, &tracing].into_iter().enumerate().cycle().take(6) {
            let start = Instant::now();
            program.build(release);
            best[at] = best[at].min(start.elapsed().as_secs_f64());
        }
        show(
            &format!("1,000 functions, {profile} ({:.1} s) over tracing::instrument", best[0]),
            best[0] / best[1],
            "×",
            Some(1.0),
        );
    }

    let size = |program: &Crate| {
        let sizes = stdout(Command::new("size").arg(program.build(true)));
        let columns: Vec<f64> =
            sizes.split_whitespace().filter_map(|word| word.parse().ok()).collect();
        columns[0] + columns[1]
    };
    let [plain, plain_more, timed, timed_more] =
        [(500, ""), (1000, ""), (500, attribute), (1000, attribute)].map(|(count, attribute)| {
            size(&Crate::new("sized", &dependency(&[]), source(count, attribute, "")))
        });
    show(
        "code and data that one annotation adds",
        (timed_more - timed - (plain_more - plain)) / 500.0,
        "bytes",
        None,
    );

    let program = Crate::new(
        "start-up",
        &dependency(&[]),
        source(2000, attribute, "timed_state::init(); f0(1)"),
    )
    .build(true);
    let mut times: Vec<f64> = (0..21)
        .map(|_| stdout(&mut Command::new(&program)).trim().parse().expect("seconds"))
        .collect();
    times.sort_by(f64::total_cmp);
    show("start-up with 2,000 states, median", times[10] * 1e3, "ms", Some(5.0));
}
