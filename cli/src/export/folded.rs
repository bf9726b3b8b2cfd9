//! Folded stacks: `outer;inner nanoseconds`, a line for each call path, and one for each sampled stack below it.

use std::io::Write;

use anyhow::Result;
use timed_state_profile::Summary;
use timed_state_report::code::Scope;
use timed_state_report::text::printable;
use timed_state_report::units::share;
use timed_state_report::{View, ViewOptions};

pub(super) fn write(summary: &Summary, out: &mut dyn Write) -> Result<()> {
    let options = ViewOptions::default();
    let view = View::new(summary, &options);
    let mut stack = Vec::new();
    for (path, depth) in view.paths() {
        let node = &summary.tree.nodes()[path.index()];
        let (stats, mut frame) = (&node.value.stats, frame(&view.label(node.state)));
        if stats.stopped {
            frame += " (stopped)";
        } else if stats.estimate.covers_total() {
            frame += &format!(" (~, ±{})", share(stats.estimate.total_error_ns(), stats.total_ns));
        }
        stack.truncate(depth);
        stack.push(frame);
        write_self_time(&view, Scope::Path(path), &stack.join(";"), out)?;
    }
    for scope in [Scope::Untimed, Scope::OtherThreads] {
        write_self_time(&view, scope, &view.scope_label(scope), out)?;
    }
    if summary.overhead_ns > 0 {
        writeln!(out, "(overhead) {}", summary.overhead_ns)?;
    }
    Ok(())
}

fn frame(name: &str) -> String {
    // The format has no escapes. `;` parts frames, and a line that starts with `# ` is a comment.
    let mut frame = printable(name.trim()).replace(';', ":").replace("# ", "#_");
    // A name that ends in a number would pass for the first of a differential graph's two counts.
    if let Some(at) = frame.rfind(' ').filter(|&at| frame[at + 1..].parse::<f64>().is_ok()) {
        frame.replace_range(at..=at, "_");
    }
    frame
}

/// The lines add up to the exact self time. A sampled function's name begins with `~`.
fn write_self_time(view: &View<'_>, scope: Scope, states: &str, out: &mut dyn Write) -> Result<()> {
    let mut rest_ns = view.code(scope).whole_ns;
    for (functions, weight) in view.flame(scope).into_iter().filter(|(_, weight)| weight.ns > 0) {
        let frames: String =
            functions.into_iter().map(|name| format!(";~{}", frame(name))).collect();
        writeln!(out, "{states}{frames} {}", weight.ns)?;
        rest_ns = rest_ns.saturating_sub(weight.ns);
    }
    if rest_ns > 0 {
        writeln!(out, "{states} {rest_ns}")?;
    }
    Ok(())
}
