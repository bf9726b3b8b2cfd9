//! The columns that a CSV has for the metrics of a run.

use timed_state_profile::{Merging, MetricId, Summary};
use timed_state_report::text::csv_field;

/// The metrics of which any call path has an amount, by name.
pub(super) fn metrics_of_paths(summary: &Summary) -> Vec<MetricId> {
    let is_used =
        |metric| summary.tree.nodes().iter().any(|node| node.value.stats.counters.of(metric) > 0);
    let sums = summary
        .metrics
        .iter()
        .filter(|&(id, metric)| metric.merging == Merging::Sum && is_used(id));
    let mut metrics: Vec<_> = sums.map(|(id, _)| id).collect();
    metrics.sort_by_key(|&id| &summary.metrics[id].name);
    metrics
}

/// The heading that has the `fixed` columns, and then one for each of `metrics`.
pub(super) fn heading(fixed: &str, summary: &Summary, metrics: &[MetricId]) -> String {
    let column = |&id: &MetricId| crate::report::metric_column(fixed, &summary.metrics[id].name);
    metrics.iter().map(column).fold(fixed.to_owned(), |heading, column| heading + "," + &column)
}

/// The fields of the columns `group` and `name`.
pub(super) fn identity(group: &str, name: &str) -> String {
    format!("{},{}", csv_field(group), csv_field(name))
}
