use timed_state_tests::Ran;

use crate::{Folder, cli, scenario};

fn bench(target: &Folder, arguments: &[&str], variables: &[(&str, &str)]) -> Ran {
    Ran::of(
        scenario(
            "two_benchmarks",
            &[
                &[
                    ("$CARGO_TARGET_DIR", target.path()),
                    ("$CARGO_PKG_NAME", "one"),
                    ("BENCH_TIME", "20ms"),
                ],
                variables,
            ]
            .concat(),
        )
        .args(arguments),
    )
}

fn diff(target: &Folder, old: &str, new: &str) -> Ran {
    // A folder of the project that has a baseline's name.
    std::fs::create_dir_all(target.0.path().join("latest")).unwrap();
    Ran::of(
        cli()
            .args(["diff", old, new])
            .env("CARGO_TARGET_DIR", target.path())
            .current_dir(target.path()),
    )
}

/// The rows of the first table after `title`: each state with its calls.
fn calls(output: &str, title: &str) -> Vec<String> {
    let rows = output
        .lines()
        .skip_while(|line| !line.starts_with(title))
        .skip(2)
        .take_while(|line| !line.starts_with("Estimated overhead"));
    rows.map(|row| row.split_whitespace().take(2).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn each_benchmark_has_its_own_states_for_one_iteration() {
    let target = Folder::new();
    let ran = bench(&target, &["--bench"], &[]).ok();
    assert_eq!(calls(&ran.stdout, "timed-state: with set-up,"), ["outer 1", "leaf 3"]);
    assert_eq!(calls(&ran.stdout, "timed-state: on/workers,"), ["leaf 2"]);
    assert_eq!(
        (
            ran.stderr.as_str(),
            ran.stdout.matches("timed-state: ").count(),
            ran.stdout.contains("Against")
        ),
        ("", 2, false)
    );

    let saved = format!("{}/timed-state/latest/one.scenario.on.workers", target.path());
    let report = Ran::of(cli().args(["report", &saved, "--format", "json"])).ok().report();
    assert!(
        report.0["complete"] == true
            && report.get("leaf", "calls") >= 20
            && report.get("outer", "calls") == 0
    );
}

#[test]
fn runs_are_compared_with_the_one_before_or_a_named_baseline() {
    let target = Folder::new();
    bench(&target, &["--bench"], &[("SAVE_BASELINE", "feature/x")]).ok();
    assert_eq!(
        bench(&target, &["--bench"], &[]).ok().stdout.matches("Against the run before").count(),
        2
    );
    assert_eq!(
        bench(&target, &["--bench", "--baseline=feature/x"], &[])
            .ok()
            .stdout
            .matches("Against the baseline \"feature/x\"")
            .count(),
        2
    );
    for old in ["previous", "feature/x"] {
        let text = diff(&target, old, "latest").ok().stdout;
        assert!(text.contains("with set-up: ") && text.contains("on/workers: "), "{text}");
    }
}

#[test]
fn packages_keep_benchmarks_of_one_name_apart_and_a_baseline_lists_them() {
    let target = Folder::new();
    bench(&target, &["--bench"], &[]).ok();
    let other = bench(&target, &["--bench"], &[("$CARGO_PKG_NAME", "two")]).ok();
    assert!(!other.stdout.contains("Against"), "{}", other.stdout);
    let ran = Ran::of(cli().args(["report", &format!("{}/timed-state/latest", target.path())]));
    let names = ["one.scenario.on.workers", "two.scenario.on.workers"];
    assert!(
        ran.code == Some(2) && names.iter().all(|name| ran.stderr.contains(name)),
        "{}",
        ran.stderr
    );
}

#[test]
fn a_missing_baseline_is_an_error() {
    let target = Folder::new();
    for (variable, value, cause) in [
        ("BASELINE", "main", "no baseline \"main\""),
        ("SAVE_BASELINE", "../up", "cannot name a baseline"),
    ] {
        let ran = bench(&target, &["--bench"], &[(variable, value)]);
        assert!(ran.code == Some(2) && ran.stderr.contains(cause), "{}", ran.stderr);
    }
    bench(&target, &["--bench"], &[]).ok();
    assert_eq!(diff(&target, "no-such-baseline", "latest").code, Some(2));
}

#[test]
fn test_mode_runs_the_code_and_saves_nothing() {
    let target = Folder::new();
    for arguments in [&[][..], &["--bench", "--test"]] {
        let ran = bench(&target, arguments, &[("REPORT", "json")]).ok();
        assert_eq!((ran.stdout.as_str(), ran.report().get("leaf", "calls")), ("", 5));
    }
    assert_eq!(std::fs::read_dir(target.path()).unwrap().count(), 0);
}
