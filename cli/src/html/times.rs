//! The page's data about states and call paths.

use timed_state_profile::{Histogram, Merged, StateId, StateInfo};
use timed_state_report::View;
use timed_state_report::json::Object;
use timed_state_report::text::printable;

/// The bars of a latency plot.
const BARS: usize = 60;

pub(super) fn write(page: &mut Object<'_>, view: &View<'_>) {
    let summary = view.summary;
    // A filtered tree keeps the paths that lead to shown states, so hidden ones need names too.
    let entered = (0..).map(StateId).zip(&view.states).filter(|(_, state)| state.was_entered());
    page.objects("states", entered, |out, (id, state)| {
        let info = view.info(id);
        out.field("id", id.0)
            .field("label", &*printable(&view.label(id)))
            .field("shown", view.shows(id))
            .field("isMpi", view.kind(id).is_some())
            .field("group", &*printable(&info.group))
            .field("role", info.role.name())
            .field("color", info.color.to_string())
            .field("hasOwnColor", info.color != StateInfo::new(&info.group, &info.name).color)
            .field("description", &*printable(&info.description.replace('\n', " ")))
            .field("file", &*printable(&info.file))
            .field("line", info.line);
        figures(out, view, state);
        latency(out, &state.stats.durations);
    });
    page.objects("paths", view.paths(), |out, (path, depth)| {
        let node = &summary.tree.nodes()[path.index()];
        let has_others = node.value.stats.calls < view.states[node.state.index()].stats.calls;
        out.field("id", path.0).field("state", node.state.0).field("depth", depth);
        out.field("width", node.value.threads.sum_ns).field("wall", node.value.threads.wall_ns);
        let counted = &node.value.stats.calls_only;
        if counted.is_of_state && counted.calls == 0 {
            out.field("lacksCalls", true);
        }
        figures(out, view, &node.value);
        if has_others {
            latency(out, &node.value.stats.durations);
        }
    });
}

/// An error is present exactly where its figure is an estimate.
fn figures(out: &mut Object<'_>, view: &View<'_>, merged: &Merged) {
    let (stats, ranks) = (&merged.stats, view.summary.ranks.len());
    if let Some(mark) = view.caveat(stats) {
        out.field("caveat", mark.to_string()).field("stopped", stats.stopped);
    }
    if !merged.work.is_empty() {
        out.field("rates", &*printable(&view.rates(merged).join(", ")));
    }
    if stats.calls_only.calls > 0 {
        out.field("counted", true);
    }
    out.field("calls", stats.calls).field("total", stats.total_ns).field("self", stats.own_ns());
    out.field("imbalance", (merged.ranks.imbalance(ranks) * 1e3).round() / 1e3);
    if !stats.durations.is_empty() {
        out.field("p50", stats.durations.quantile(0.5))
            .field("p99", stats.durations.quantile(0.99))
            .field("max", stats.durations.max());
    }
    if stats.estimate.covers_total() {
        out.field("totalError", stats.estimate.total_error_ns());
    }
    if stats.estimate.covers_self() {
        out.field("selfError", stats.estimate.self_error_ns());
    }
}

/// Bars of equal width on a log axis from `low` to `high`.
fn latency(out: &mut Object<'_>, durations: &Histogram) {
    if durations.is_empty() {
        return;
    }
    // The margins keep a bar wider than a bucket of the histogram, even if all calls are alike.
    let low = durations.min().max(1) as f64 / 1.3;
    let high = durations.max().max(1) as f64 * 1.3;
    let mut bars = [0_u64; BARS];
    for (ns, calls) in durations.iter() {
        let position = (ns.max(1) as f64 / low).ln() / (high / low).ln();
        let bar = &mut bars[((position * BARS as f64) as usize).min(BARS - 1)];
        *bar = bar.saturating_add(calls);
    }
    out.field("min", durations.min()).field("p90", durations.quantile(0.9));
    out.field("low", low).field("high", high).field("bars", bars);
}
