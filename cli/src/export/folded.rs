//! Folded stacks: `outer;inner nanoseconds`, a line for each call path.

use std::io::Write;

use anyhow::Result;
use timed_state_profile::Summary;
use timed_state_report::text::printable;
use timed_state_report::units::share;
use timed_state_report::{UNTIMED, View, ViewOptions};

pub(super) fn write(summary: &Summary, out: &mut dyn Write) -> Result<()> {
    let options = ViewOptions::default();
    let view = View::new(summary, &options);
    let mut stack = Vec::new();
    for (path, depth) in view.paths() {
        let node = &summary.tree.nodes()[path.index()];
        let stats = &node.value.stats;
        // The format has no escapes. `;` parts frames, and a line that starts with `# ` is a comment.
        let mut frame =
            printable(view.label(node.state).trim()).replace(';', ":").replace("# ", "#_");
        // A name that ends in a number would pass for the first of a differential graph's two counts.
        if let Some(at) = frame.rfind(' ').filter(|&at| frame[at + 1..].parse::<f64>().is_ok()) {
            frame.replace_range(at..=at, "_");
        }
        if stats.stopped {
            frame += " (stopped)";
        } else if stats.estimate.covers_total() {
            frame += &format!(" (~, ±{})", share(stats.estimate.total_error_ns(), stats.total_ns));
        }
        stack.truncate(depth);
        stack.push(frame);
        if stats.own_ns() > 0 {
            writeln!(out, "{} {}", stack.join(";"), stats.own_ns())?;
        }
    }
    if let ns @ 1.. = summary.untimed_ns() {
        writeln!(out, "{UNTIMED} {ns}")?;
    }
    if summary.overhead_ns > 0 {
        writeln!(out, "(overhead) {}", summary.overhead_ns)?;
    }
    Ok(())
}
