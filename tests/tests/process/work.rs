//! `count!`, from the program to every output.

use serde_json::{Value, json};

use crate::{Folder, run};

fn flops(figures: &Value) -> [u64; 2] {
    ["counters", "counters_total"].map(|key| figures[key]["flops"].as_u64().unwrap())
}

#[test]
fn work_is_exact_in_sampled_states_on_adopted_paths_and_in_no_state() {
    for variables in [[("BUDGET", "")], [("BUDGET", "0.01%")], [("COUNTERS", "cpu_ns")]] {
        let report = run("works", &[("REPORT", "json"), variables[0]]).ok().report();
        assert_eq!(flops(report.path("outer > thin_kernel")), [300_000; 2]);
        assert_eq!(flops(report.state("kernel")), [1_000_000; 2]);
        assert_eq!(flops(report.state("outer")), [50, 1_300_050]);
        assert_eq!(flops(report.path("outer")), [50, 1_300_050]);
        assert_eq!(report.0["counters"]["flops"], 1_300_157);
    }
}

#[test]
fn the_work_of_a_state_that_is_off_is_its_caller_s() {
    let report = run("works", &[("REPORT", "json"), ("FILTER", "-kernel")]).ok().report();
    assert_eq!(flops(report.state("outer")), [1_000_050, 1_300_050]);
}

#[test]
fn amounts_rates_and_their_spread_reach_every_output() {
    let folder = Folder::new();
    folder.run_ranks(&["works", "works"]);
    let report = folder.report();
    let (kernel, rates) = (report.state("kernel"), &report.state("kernel")["rates"]["flops"]);
    assert_eq!(kernel["counters"], json!({"flops": 3_000_000, "traffic": 16_000_000}));
    let spread = ["min", "mean", "max"].map(|key| rates["by_rank"][key].as_f64().unwrap());
    assert_eq!(spread, [1e6, 1.5e6, 2e6]);
    let seconds = kernel["by_rank"]["max_ns"].as_f64().unwrap() / 1e9;
    assert!((rates["per_second"].as_f64().unwrap() * seconds / 3e6 - 1.0).abs() < 1e-6, "{kernel}");

    let diff = format!("diff {}", folder.path());
    for (line, expected) in [
        ("report", &["3.00 MFLOP", "16.0 MB", "FLOP/s", "B/s", "1.33"][..]),
        ("report --by group", &["3.60 MFLOP"]),
        ("report --format html", &["3.00 MFLOP", "FLOP/s"]),
        (&diff, &["3.00 MFLOP (=)"]),
    ] {
        let text = folder.cli(line).ok().stdout;
        assert!(expected.iter().all(|part| text.contains(part)), "{line}: {text}");
    }
    let diff = folder.cli(&format!("{diff} --format json")).ok().report().0;
    assert_eq!(diff["comparisons"][0]["all_states"]["new"]["counters"]["flops"], 3_600_100);
    assert_eq!(column(&folder, "report --format csv", "kernel", "flops"), ["3000000"]);
    assert_eq!(
        column(&folder, "report --format csv --by rank", "kernel", "flops"),
        ["1000000", "2000000"]
    );
}

/// The fields below `heading` in the rows of `state`.
fn column(folder: &Folder, line: &str, state: &str, heading: &str) -> Vec<String> {
    let text = folder.cli(line).ok().stdout;
    let rows = csv::Reader::from_reader(text.as_bytes()).into_deserialize();
    let rows = rows.map(|row: csv::Result<std::collections::HashMap<String, String>>| row.unwrap());
    rows.filter(|row| row["name"] == state).map(|row| row[heading].clone()).collect()
}

#[test]
fn odd_names_and_vast_amounts_stay_apart_whole_and_text() {
    let folder = Folder::new();
    folder.run_ranks(&["declares_oddly"]);
    let report = folder.report();
    let counters = &report.state("outer")["counters"];
    assert_eq!(
        ["cpu_ns [work]", "calls", "cells", "cells [B]"].map(|name| &counters[name]),
        [1, 2, 3, 4]
    );
    let of_outer = |heading| column(&folder, "report --format csv", "outer", heading);
    assert_eq!([of_outer("calls"), of_outer("calls [metric]")], [["1"], ["2"]]);
    assert_eq!(of_outer("vast"), [(3 * u128::from(u64::MAX)).to_string()]);
    let diff = format!("diff {}", folder.path());
    for line in
        ["report", "report --by thread", "report --format csv", "report --format html", &diff]
    {
        let text = folder.cli(line).ok().stdout;
        assert!(!text.contains('\u{1b}'), "{line}");
        assert!(!line.ends_with("html") || text.matches("</script>").count() == 2);
    }
}
