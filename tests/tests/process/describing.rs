use serde_json::{Value, json};

use crate::run;

fn described(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn states_of_every_crate_are_described_even_if_none_is_entered() {
    let states = described(&run("nothing", &[("DESCRIBE", "-")]).ok().stderr);
    let identities: Vec<_> =
        states.iter().map(|state| (state["group"].as_str(), state["name"].as_str())).collect();
    assert!(identities.is_sorted());
    assert!(states.iter().enumerate().all(|(id, state)| state["id"] == id));
    let other = states.iter().find(|state| state["name"] == "in_another_crate").unwrap();
    let line = include_str!("../../src/lib.rs")
        .lines()
        .position(|line| line.contains("fn in_another_crate"))
        .unwrap()
        + 1;
    let expected = json!({
        "id": other["id"], "name": "in_another_crate", "group": "timed_state_tests", "role": "file_io", "color": "#102030",
        "description": "Never called.", "file": "tests/src/lib.rs", "line": line, "end_line": line + 2,
    });
    assert_eq!(*other, expected);
}

#[test]
fn run_time_states_are_appended_to_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("new/states.jsonl");
    assert_eq!(run("refilter", &[("DESCRIBE", file.to_str().unwrap())]).ok().stderr, "");
    assert_eq!(
        described(&std::fs::read_to_string(file).unwrap()).last().unwrap()["name"],
        "M2L level 3"
    );
}

#[test]
fn a_backend_hears_of_each_state_once_and_a_panicking_one_costs_a_warning() {
    let ran = run("own_backend", &[]).ok();
    let lines: Vec<_> = ran.stdout.lines().collect();
    let declared = lines.iter().take_while(|line| line.starts_with("describe")).count();
    let expected = format!(
        "started with {declared}\ndescribe {declared} late\ndescribe {} from a backend\ndefined\nfinish 2",
        declared + 1
    );
    assert_eq!(lines[declared..].join("\n"), expected);
    assert_eq!(ran.warnings(), ["a backend panicked, and gets no further calls"]);
}

#[test]
fn log_and_tracing_get_descriptions_and_totals() {
    let log = run("to_log", &[]).ok().stdout;
    assert!(
        log.contains(
            "\"in_another_crate\": group=\"timed_state_tests\" role=file_io color=#102030"
        ),
        "{log}"
    );
    assert!(log.contains("timed_state profile \"leaf\": group=\"scenario\" calls=1 "), "{log}");
    let tracing = run("to_tracing", &[]).ok();
    assert!(
        tracing
            .stdout
            .contains("name=\"in_another_crate\" group=\"timed_state_tests\" role=\"file_io\"")
    );
    assert!(
        tracing.stdout.contains("profile name=\"leaf\" group=\"scenario\" calls=1 "),
        "{}",
        tracing.stdout
    );
    assert_eq!(tracing.stderr, "");
}

#[test]
fn under_a_launcher_only_rank_0_speaks() {
    let rank = |rank| {
        run("to_log", &[("$PMI_RANK", rank), ("$PMI_SIZE", "4"), ("DESCRIBE", "-"), ("TYPO", "1")])
            .ok()
    };
    assert!(rank("0").stderr.contains("This report covers rank 0 only"));
    let other = rank("2");
    assert_eq!((other.stdout.as_str(), other.stderr.as_str()), ("", ""));
}

#[test]
fn a_state_defined_under_the_logger_s_lock_is_described_afterwards() {
    let log = run("defines_in_the_logger", &[]).ok().stdout;
    assert!(log.contains(" late\n") && log.contains("\"late\": group=\"run\""), "{log}");
}

#[test]
fn the_exit_waits_for_a_slow_backend() {
    assert_eq!(run("slow_backend", &[]).ok().stdout, "finish\n");
}
