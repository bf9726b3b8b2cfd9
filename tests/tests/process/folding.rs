//! The default report fits one screen, and says how to see the rest.

use std::sync::Arc;

use crate::MS;
use crate::diff::saved;

fn has_row(report: &str, state: &str) -> bool {
    report.lines().any(|line| line.split_whitespace().next() == Some(state))
}

#[test]
fn hundreds_of_small_states_become_one_line() {
    let names: Vec<_> = (0..300).map(|number| format!("small{number}")).collect();
    let mut states: Vec<_> = names.iter().map(|name| (name.as_str(), vec![MS])).collect();
    states.push(("large", vec![700 * MS]));
    let folder = saved(&states, |profile| profile.threads[0].span_ns = 1001 * MS);
    let folded = folder.cli("report").ok().stdout;
    assert!(has_row(&folded, "large") && !has_row(&folded, "small7"), "{folded}");
    assert!(folded.contains("300 smaller paths") && folded.lines().count() < 50, "{folded}");
    assert!(has_row(&folder.cli("report --all").ok().stdout, "small7"));
}

#[test]
fn the_start_of_mpi_hides_no_state_of_a_short_job() {
    let states = [("MPI_Init", vec![900 * MS]), ("a", vec![2 * MS]), ("b", vec![2 * MS])];
    let folder = saved(&states, |profile| {
        Arc::make_mut(&mut profile.states)[1].group = "MPI".to_owned();
        profile.threads[0].span_ns = 905 * MS;
    });
    let folded = folder.cli("report").ok().stdout;
    assert!(has_row(&folded, "a") && has_row(&folded, "b"), "{folded}");
}

#[test]
fn a_few_states_that_are_all_small_are_shown() {
    let states = [("a", vec![MS]), ("b", vec![MS])];
    let folder = saved(&states, |profile| profile.threads[0].span_ns = 1000 * MS);
    let report = folder.cli("report").ok().stdout;
    assert!(has_row(&report, "a") && has_row(&report, "b"), "{report}");
}
