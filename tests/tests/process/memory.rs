use timed_state_tests::{Ran, Report, command};

use crate::{Folder, json};

fn allocating(variables: &[(&str, &str)]) -> Ran {
    Ran::of(
        command(env!("CARGO_BIN_EXE_allocating"))
            .env("TIMED_STATE_REPORT", "json")
            .envs(variables.iter().copied()),
    )
    .ok()
}

fn heap(report: &Report, name: &str) -> [u64; 4] {
    ["allocs", "alloc_bytes", "reallocs", "frees"]
        .map(|key| report.state(name)[key].as_u64().unwrap_or(0))
}

#[test]
fn allocations_are_charged_exactly_whether_or_not_they_are_timed() {
    for filter in ["", "+group:MEM"] {
        let report = allocating(&[("TIMED_STATE_FILTER", filter)]).report();
        assert_eq!(heap(&report, "outer"), [2, 1000 + 3000 + 4242, 2, 2]);
        assert_eq!(heap(&report, "boxes"), [300_310, 300_310 * 24, 0, 300_310]);
        assert_eq!(heap(&report, "only ours")[..3], [0, 0, 0]);
        assert_eq!(heap(&report, "snapshots"), [0; 4]);
        assert_eq!(report.0["peak_heap_state"], "peak");
        assert!((50_000_000..51_000_000).contains(&report.0["peak_heap_bytes"].as_u64().unwrap()));
        assert_eq!(
            (&report.state("malloc")["group"], &report.state("free")["role"]),
            (&"MEM".into(), &"deallocate".into())
        );
        if filter.is_empty() {
            assert_eq!(report.get("malloc", "calls"), 0);
        } else {
            assert_eq!(
                ["malloc", "realloc", "free"]
                    .map(|name| report.path(&format!("outer > {name}"))["calls"].as_u64().unwrap()),
                [2, 2, 2]
            );
        }
    }
}

#[test]
fn heap_use_reaches_every_output_and_the_merge() {
    let folder = Folder::new();
    for rank in ["0", "1"] {
        allocating(&[
            ("TIMED_STATE_DIR", folder.path()),
            ("TIMED_STATE_TRACE", "1"),
            ("TIMED_STATE_FILTER", "+realloc"),
            ("PMI_RANK", rank),
            ("PMI_SIZE", "2"),
        ]);
    }
    assert_eq!(heap(&folder.report(), "outer"), [4, 16_484, 4, 4]);
    for (line, expected) in [
        ("report", "Peak heap: 50."),
        ("report", "600,620"),
        ("report --format csv", ",4,16484,4,4,"),
        ("report --format html", "600,620"),
    ] {
        assert!(folder.cli(line).ok().stdout.contains(expected), "{line}");
    }
    let diff = folder.cli(&format!("diff {}", folder.path())).ok().stdout;
    assert!(diff.contains("600,620") && diff.contains("Peak heap: 50."), "{diff}");
    let peak = &folder.report().0["peak_heap_bytes"];
    let csv = folder.cli("report --format csv").ok().stdout;
    assert!(csv.contains(&format!(",{peak},0,0,4,16484,4,4,")), "{csv}");
    let diff = folder.cli(&format!("diff {} --format json", folder.path())).ok().report();
    assert_eq!(&diff.0["comparisons"][0]["peak_heap_bytes"]["new"], peak);
}

#[test]
fn a_program_without_the_allocator_has_no_trace_of_it() {
    let report = json("plain").0.to_string();
    assert!(
        !report.contains("malloc")
            && !report.contains("peak_heap")
            && !report.contains("\"allocs\"")
    );
}

#[test]
fn the_peak_belongs_to_those_that_held_it_and_not_to_those_that_allocated_most() {
    let folder = Folder::new();
    let mut program = command(env!("CARGO_BIN_EXE_allocating"));
    Ran::of(program.arg("hold-and-churn").env("TIMED_STATE_DIR", folder.path())).ok();
    let report = folder.report();
    assert_eq!(report.0["peak_heap_state"], "particles");
    let near = |held: &serde_json::Value, megabytes: f64| {
        (held.as_f64().unwrap() / 1e6 - megabytes).abs() <= 0.25 * megabytes
    };
    for (name, megabytes) in
        [("particles", 32.4), ("mesh", 20.0), ("churn", 1.0), ("earlier", 0.0), ("draft", 0.0)]
    {
        assert!(
            near(&report.state(name)["counters"]["held_at_peak_bytes"], megabytes),
            "{}",
            report.state(name)
        );
    }
    assert!(near(&report.0["counters"]["held_by_no_state_bytes"], 5.2), "{}", report.0["counters"]);
    let text = folder.cli("report").ok().stdout;
    let table = text.split_once("Heap use").unwrap().1.lines().skip(2);
    let order: Vec<_> = table.take(3).filter_map(|row| row.split(' ').next()).collect();
    assert_eq!(order, ["particles", "mesh", "churn"]);
}
