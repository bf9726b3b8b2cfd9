//! A real criterion loop over sizes, with one name for all sizes or a name for each.

use std::process::Command;
use std::time::Duration;

use criterion::{Criterion, SamplingMode};
use timed_state_bench::CriterionExt;

fn sizes(reuses_name: bool, mode: SamplingMode) {
    let brief = Duration::from_millis(20);
    let mut criterion =
        Criterion::default().warm_up_time(brief).measurement_time(brief).nresamples(1001);
    let mut group = criterion.benchmark_group("sum");
    group.sampling_mode(mode).sample_size(10);
    for size in [100_u64, 1000, 10_000] {
        let name = if reuses_name { "sum".to_owned() } else { format!("sum of {size}") };
        let sum = || timed_state::timed!("sum", (0..size).map(std::hint::black_box).sum::<u64>());
        group.bench_function(size.to_string(), |bencher| bencher.iter_timed(&name, sum));
    }
}

fn main() {
    let arguments: Vec<_> = std::env::args().collect();
    if let [_, bench, names, mode] = &arguments[..]
        && bench == "--bench"
    {
        let mode = if mode == "flat" { SamplingMode::Flat } else { SamplingMode::Linear };
        return sizes(names == "one", mode);
    }
    for (names, profiles, warnings) in [("one", 1, 1), ("three", 3, 0)] {
        for mode in ["flat", "linear"] {
            let ran = Command::new(std::env::current_exe().unwrap())
                .args(["--bench", names, mode])
                .env("CARGO_TARGET_DIR", env!("CARGO_TARGET_TMPDIR"))
                .env("TIMED_STATE_BENCH_TIME", "20ms")
                .output()
                .unwrap();
            let [stdout, stderr] =
                [&ran.stdout, &ran.stderr].map(|text| String::from_utf8_lossy(text));
            assert!(ran.status.success(), "{stderr}");
            assert_eq!(stdout.matches("timed-state: sum").count(), profiles, "{stdout}");
            assert_eq!(stderr.matches("only the first is profiled").count(), warnings, "{stderr}");
        }
    }
}
