//! Runs that a released version saved, in `tests/released`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use timed_state_profile::file::{Reader, encode};
use timed_state_profile::{Metric, PathId, Topic};
use timed_state_tests::Ran;

use crate::{Folder, cli, scenario};

fn of_version(version: u32, name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("released/version-{version}/{name}"))
}

fn released(name: &str) -> PathBuf {
    of_version(1, name)
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() { copy(&from, &to) } else { _ = fs::copy(from, to).unwrap() }
    }
}

/// Today's output may have more keys, and more states.
#[track_caller]
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => then.iter().for_each(|(key, then)| {
            assert_holds(now.get(key).unwrap_or(&Value::Null), then, &format!("{place}/{key}"));
        }),
        (Value::Array(now), Value::Array(then)) => {
            let now: Vec<_> = now.iter().filter(|item| item["calls"] != 0).collect();
            assert_eq!(now.len(), then.len(), "{place}");
            for (at, (now, then)) in now.into_iter().zip(then).enumerate() {
                assert_holds(now, then, &format!("{place}/{at}"));
            }
        }
        // These rest on today's estimate of how much of the time in MPI is waiting.
        (Value::Number(_), Value::Number(_))
            if ["/serialisation", "/transfer"].iter().any(|key| place.ends_with(key)) => {}
        // The waits are facts of the trace, but how their blame is shared out is up to today's analysis.
        (Value::Number(now), Value::Number(then))
            if place.contains("/causes/") && place.ends_with("_ns") =>
        {
            assert!(now.as_u64().unwrap().abs_diff(then.as_u64().unwrap()) < 200, "{place}");
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

/// The runs that each version has: a subcommand, the run, and the file of what that version printed.
const REPORTS: [(&str, &str, &str); 5] = [
    ("report", "mpi", "mpi.json"),
    ("waits", "mpi", "mpi-waits.json"),
    ("report", "sampled", "sampled.json"),
    ("report", "adopted", "adopted.json"),
    ("report", "benchmarks/one.scenario.on.workers", "benchmark.json"),
];

fn assert_as_released(version: u32, (command, run, expected): (&str, &str, &str)) {
    let (run, file) = (of_version(version, run), of_version(version, expected));
    let ran = Ran::of(cli().arg(command).arg(run).args(["--format", "json"])).ok();
    let then = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    assert_holds(&serde_json::from_str(&ran.stdout).unwrap(), &then, expected);
    assert_eq!(ran.stderr, "");
}

#[test]
fn every_figure_of_version_1_is_what_its_own_release_reported() {
    REPORTS.into_iter().for_each(|report| assert_as_released(1, report));
}

#[test]
fn every_figure_of_version_2_is_what_its_own_release_reported() {
    REPORTS.into_iter().for_each(|report| assert_as_released(2, report));
    assert_as_released(2, ("report", "heap", "heap.json"));
    let series = Ran::of(cli().arg("export").arg(of_version(2, "mpi")).arg("--format=series")).ok();
    assert_eq!(series.stdout, fs::read_to_string(of_version(2, "mpi-series.csv")).unwrap());
}

#[test]
fn a_trace_of_version_1_has_the_calls_of_its_profile() {
    let folder = Folder::new();
    copy(&released("sampled"), folder.0.path());
    assert_eq!(folder.traced("thinned"), (folder.report().get("thinned", "timed_calls"), 0));
    assert!(
        folder.cli("report").ok().stdout.replace('\n', " ").contains("An earlier release left")
    );
}

#[test]
fn a_baseline_of_version_1_is_compared_with_today_s_benchmarks() {
    let target = Folder::new();
    copy(&released("benchmarks"), &target.0.path().join("timed-state/released"));
    let variables =
        [("$CARGO_TARGET_DIR", target.path()), ("$CARGO_PKG_NAME", "one"), ("BENCH_TIME", "20ms")];
    let mut bench = scenario("two_benchmarks", &variables);
    let text = Ran::of(bench.args(["--bench", "--baseline=released"])).ok().stdout;
    assert_eq!(text.matches("Against the baseline \"released\"").count(), 2, "{text}");
    assert!(text.contains("One run is of an earlier release"), "{text}");
}

#[test]
fn ranks_of_version_1_and_of_today_merge_and_compare() {
    let (mixed, today) = (Folder::new(), Folder::new());
    copy(&released("mpi"), mixed.0.path());
    let (before, files) = (mixed.report(), mixed.files());
    assert!(before.0["counters"]["cpu_ns"].is_null());

    // Rank 1 is saved anew in today's format, with a metric that version 1 cannot hold.
    let mut profile = Reader::default().open(&files[1]).unwrap();
    let flops = profile.metrics.insert(&Metric::new("flops", "flops", Topic::Work));
    profile.threads[0].tree[PathId(0)].counters.add(flops, 77);
    profile.fill_in_counters();
    fs::write(&files[1], encode(&profile)).unwrap();
    let after = mixed.report();
    assert_eq!((after.paths(), &after.0["counters"]["flops"]), (before.paths(), &77.into()));
    assert_eq!(after.0["counters"]["bytes_sent"], before.0["counters"]["bytes_sent"]);

    today.run_ranks(&["works"]);
    let diff = Ran::of(cli().arg("diff").arg(released("sampled")).arg(today.path())).ok().stdout;
    assert!(diff.contains("1.00 MFLOP (new)") && !diff.contains("CPU time"), "{diff}");
}

#[test]
fn a_run_of_version_1_has_no_series_but_can_be_exported_and_scaled() {
    let folder = Folder::new();
    copy(&released("mpi"), folder.0.path());
    for line in ["export --format series", "report --steps 1-"] {
        assert!(folder.cli(line).stderr.contains("an earlier release saved it"));
    }
    for format in ["paths", "cali", "extrap"] {
        assert!(
            folder.cli(&format!("export --format {format}")).ok().stdout.contains("MPI_Allreduce")
        );
    }
    let mut alone = Reader::default().open(&folder.files()[0]).unwrap();
    alone.process.size = Some(1);
    fs::write(folder.0.path().join("alone.tsp"), encode(&alone)).unwrap();
    assert_eq!(folder.cli("scale --format json").ok().report().0["runs"][0]["ranks"], 1);
}
