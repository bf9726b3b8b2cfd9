//! The formats for the user's own analysis, read back by pandas, Hatchet, Thicket and Extra-P.

use serde_json::{Value, json};
use timed_state_tests::simulated::{Job, MS};
use timed_state_tests::{Ran, command, python};

use crate::Run;

const AWKWARD: &str = "a,b=\"c\"\\ -> é";

/// Four steps. `sweep` takes a rank one millisecond more than the one before, and only rank 0 writes.
fn uneven() -> Run {
    let job = Job::new(3, 4)
        .with("sweep", |rank, _| f64::from(rank + 1) * MS)
        .with(AWKWARD, |rank, step| if (rank, step) == (0, 3) { MS } else { 0.0 });
    let metadata = [("cells", "4096"), ("cfl", "0.5"), ("region", "north, =east"), ("empty", "")];
    saved(
        &job.changed(|job| {
            job.metadata = metadata.map(|(key, value)| (key, value.to_owned())).into()
        }),
    )
}

fn saved(job: &Job) -> Run {
    let run = Run::new();
    job.save(&run.folder());
    run
}

/// A real process, with nested states and declared work.
fn real() -> Run {
    let run = Run::new();
    Ran::of(
        command(env!("CARGO_BIN_EXE_scenario")).arg("steps").env("TIMED_STATE_DIR", run.folder()),
    )
    .ok();
    run
}

fn file(run: &Run, format: &str) -> String {
    let path = run.0.path().join(format!("run.{format}"));
    Ran::of(run.command(format).arg("-o").arg(&path)).ok();
    path.display().to_string()
}

fn read(tool: &str, files: &[String]) -> Value {
    let arguments: Vec<_> = [tool].into_iter().chain(files.iter().map(String::as_str)).collect();
    serde_json::from_str(&python("read_analysis.py", &arguments)).unwrap()
}

#[test]
#[ignore = "needs the Python packages in tests/readers/requirements.txt"]
fn pandas_reads_the_paths_and_the_series_and_their_sums_agree() {
    let [uneven, real] = [uneven(), real()]
        .map(|run| read("pandas", &["paths", "series"].map(|format| file(&run, format))));
    assert_eq!(uneven["paths"]["sweep"], json!([4e6, 8e6, 12e6]));
    assert_eq!(uneven["paths"][AWKWARD], json!([1e6, 0.0, 0.0]));
    assert_eq!(uneven["series"]["sweep"], json!([6_000_000, 6_000_000, 6_000_000, 6_000_000, 0]));
    assert_eq!(real["sums"][0]["calls"]["leaf"], 999);
    assert!(real["paths"]["outer > advance > leaf"].is_array());
    for found in [uneven, real] {
        assert_eq!(found["sums"][0], found["sums"][1]);
    }
}

#[test]
#[ignore = "needs the Python packages in tests/readers/requirements.txt"]
fn hatchet_reads_the_tree_each_rank_and_the_metadata() {
    let found = read("hatchet", &[file(&uneven(), "cali")]);
    assert_eq!(
        found["paths"]["sweep"]["2"],
        json!({"time": 0.012, "time (inc)": 0.012, "count": 4})
    );
    assert_eq!(
        ["0", "1"].map(|rank| found["paths"][AWKWARD][rank]["time"].as_f64()),
        [Some(0.001), Some(0.0)]
    );
    let metadata = ["mpi.world.size", "program", "cells", "cfl", "user.region"]
        .map(|key| found["metadata"][key].clone());
    assert_eq!(json!(metadata), json!([3, "ocean", 4096, 0.5, "north, =east"]));

    let found = read("hatchet", &[file(&real(), "cali")]);
    let figure = |path: &str, key: &str| found["paths"][path]["0"][key].as_f64().unwrap();
    assert_eq!(
        [figure("outer > advance", "cells"), figure("outer > advance > leaf", "count")],
        [499_500.0, 999.0]
    );
    let below: f64 = ["outer", "outer > advance", "outer > advance > leaf"]
        .iter()
        .map(|path| figure(path, "time"))
        .sum();
    assert!((figure("outer", "time (inc)") - below).abs() < 1e-12);
}

#[test]
#[ignore = "needs the Python packages in tests/readers/requirements.txt"]
fn the_manual_s_notebook_runs() {
    let (_, rest) =
        include_str!("../../../docs/guides/analysis.md").split_once("```python").unwrap();
    let (run, notebook) = (real(), rest.split_once("```").unwrap().0);
    _ = ["series", "paths", "cali"].map(|format| file(&run, format));
    let mut python = command(std::env::var("PYTHON").unwrap_or("python3".into()));
    let printed =
        Ran::of(python.args(["-c", notebook]).current_dir(run.0.path()).env("MPLBACKEND", "agg"))
            .ok()
            .stdout;
    assert!(printed.contains("outer > advance > leaf") && printed.contains("└─"), "{printed}");
}

/// `sweep` scales ideally, and `gather` grows with the ranks.
fn study() -> [Run; 5] {
    [2, 4, 8, 16, 32].map(|ranks| {
        let size = f64::from(ranks);
        saved(
            &Job::new(ranks, 1)
                .with("sweep", move |_, _| 64e3 * MS / size)
                .with("gather", move |_, _| size * MS),
        )
    })
}

#[test]
#[ignore = "needs the Python packages in tests/readers/requirements.txt"]
fn thicket_reads_a_study() {
    let runs = study();
    let found = read("thicket", &runs.each_ref().map(|run| file(run, "cali")));
    assert_eq!(found["sweep"], json!({"2": 32.0, "4": 16.0, "8": 8.0, "16": 4.0, "32": 2.0}));
}

#[test]
#[ignore = "needs the Python packages in tests/readers/requirements.txt"]
fn extra_p_finds_the_planted_laws() {
    let lines = study().map(|run| Ran::of(&mut run.command("extrap")).ok().stdout).concat();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("study.jsonl");
    std::fs::write(&path, lines).unwrap();
    let found = read("extrap", &[path.display().to_string()]);
    assert_eq!(found["parameters"], json!(["ranks"]));
    for (path, metric, wanted) in
        [("gather", "time", 4.096), ("sweep", "time_sum", 64.0), ("sweep", "calls", 1.0)]
    {
        let predicted = found["at_4096"][path][metric].as_f64().unwrap();
        assert!((predicted - wanted).abs() < 1e-6, "{metric} of {path}: {predicted}");
    }
}

#[test]
fn extra_p_s_parameters_can_come_from_the_metadata() {
    let run = uneven();
    let lines = Ran::of(run.command("extrap").args(["--param", "ranks,cells"])).ok().stdout;
    let lines: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let wanted = json!({"params": {"ranks": 3, "cells": 4096}, "callpath": "sweep", "metric": "time", "value": 0.008});
    assert!(lines.contains(&wanted), "{lines:?}");
    assert!(lines.iter().all(|line| !line["callpath"].as_str().unwrap().contains("->")));
    assert!(run.export("extrap", "--param region").stderr.contains("no positive number"));
    assert!(run.export("cali", "--param ranks").stderr.contains("only for --format extrap"));
}

#[test]
fn a_path_has_one_number_on_all_ranks() {
    let text = Ran::of(uneven().command("paths").args(["--ranks", "0,2"])).ok().stdout;
    let rows: Vec<_> =
        csv::Reader::from_reader(text.as_bytes()).records().map(Result::unwrap).collect();
    let reductions = rows.iter().filter(|row| &row[5] == "MPI_Allreduce");
    let reductions: Vec<_> =
        reductions.map(|row| [0, 2, 8, 10].map(|column| &row[column])).collect();
    assert_eq!(reductions, [["0", "2", "4", "7004000"], ["2", "2", "4", "4000"]]);
}
