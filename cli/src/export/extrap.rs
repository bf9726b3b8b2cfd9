//! Extra-P's JSON Lines: a line for each call path and metric. The lines of several runs make one file.

use std::io::Write;

use anyhow::Result;
use timed_state_profile::Summary;
use timed_state_report::text::printable;
use timed_state_report::{UNTIMED, View, ViewOptions, json};

use super::columns::metrics_of_paths;
use crate::metadata;

/// The value of each parameter that is asked for: `ranks`, or a key of the metadata.
pub(super) fn parameters(summary: &Summary, names: &[String]) -> Result<Vec<(String, f64)>> {
    let (metadata, mut parameters) = (metadata::of(summary), Vec::new());
    for name in names.iter().map(|name| name.trim()) {
        let value = if name == "ranks" {
            summary.size.into()
        } else {
            metadata::number(&metadata, name, "the run")?
        };
        if parameters.iter().all(|(known, _)| known != name) {
            parameters.push((name.to_owned(), value));
        }
    }
    Ok(parameters)
}

pub(super) fn write(
    summary: &Summary,
    parameters: &[(String, f64)],
    out: &mut dyn Write,
) -> Result<()> {
    let (options, ranks) = (ViewOptions::default(), summary.ranks.len().max(1) as f64);
    let (view, metrics) = (View::new(summary, &options), metrics_of_paths(summary));
    let mut line = |path: &str, metric: &str, value: f64| {
        let mut line = String::new();
        json::object(&mut line, |object| {
            object.object("params", |params| {
                parameters.iter().for_each(|(name, value)| _ = params.field(name, value))
            });
            object.field("callpath", path).field("metric", metric).field("value", value);
        });
        writeln!(out, "{line}")
    };
    let times =
        |self_ns: u64| [("time", self_ns as f64 / 1e9 / ranks), ("time_sum", self_ns as f64 / 1e9)];
    let mut stack = Vec::new();
    for (path, depth) in view.paths() {
        let node = &summary.tree.nodes()[path.index()];
        stack.truncate(depth);
        // `->` parts the path, and has no escape.
        stack.push(printable(&view.label(node.state)).replace("->", "→"));
        let (path, stats) = (stack.join("->"), &node.value.stats);
        let fixed = [&times(stats.own_ns())[..], &[("calls", stats.calls as f64 / ranks)]].concat();
        fixed.iter().try_for_each(|&(metric, value)| line(&path, metric, value))?;
        for &metric in &metrics {
            let name = &summary.metrics[metric].name;
            let mark = if fixed.iter().any(|(taken, _)| taken == name) { " [metric]" } else { "" };
            line(&path, &format!("{name}{mark}"), stats.counters.of(metric) as f64 / ranks)?;
        }
    }
    Ok(times(summary.untimed_ns())
        .into_iter()
        .try_for_each(|(metric, value)| line(UNTIMED, metric, value))?)
}
