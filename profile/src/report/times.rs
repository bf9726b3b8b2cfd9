//! The main table of a report: where the time went.

use super::{Row, Table, View};
use crate::units::{count, duration, share};
use crate::{StateId, Stats};

const HEADINGS: [&str; 8] = ["state", "calls", "total", "self", "share", "p50", "p99", "max"];

pub(super) fn tree(view: &View<'_>) -> Table {
    let rows = view.paths().into_iter().map(|(path, depth)| {
        let node = &view.summary.tree.nodes()[path.index()];
        Row { depth, ..row(view, node.state, &node.value.stats, node.value.threads.sum_ns) }
    });
    table(view, "a path's time, with all below it,", rows)
}

pub(super) fn flat(view: &View<'_>) -> Table {
    let rows = view
        .entered()
        .into_iter()
        .map(|(id, state)| row(view, id, &state.stats, state.stats.own_ns()));
    table(view, "a state's self time", rows)
}

pub(super) fn never_entered(view: &View<'_>) -> Table {
    let rows = view.listed().map(|(id, _)| {
        let info = &view.summary.states[id];
        view.row(id, [info.group.clone(), format!("{}:{}", info.file, info.line)])
    });
    Table {
        rows: rows.collect(),
        ..Table::new("States that no rank entered.", &["state", "group", "declared at"])
    }
}

fn table(view: &View<'_>, what: &str, rows: impl Iterator<Item = Row>) -> Table {
    let (whole, untimed) = (view.summary.thread_ns, view.summary.untimed_ns());
    let mut table = Table::new(
        format!("Share is {what} out of {} of summed thread time.", duration(whole)),
        &HEADINGS,
    );
    table.rows.extend(rows);
    table.rows.push(Row::new(
        "(untimed)",
        [String::new(), duration(untimed), duration(untimed), share(untimed, whole)],
    ));
    table
}

fn row(view: &View<'_>, state: StateId, stats: &Stats, share_ns: u64) -> Row {
    let sampled = stats.estimate.covers_total();
    let of_call = |ns| {
        if stats.durations.is_empty() { "-".to_owned() } else { marked(duration(ns), sampled) }
    };
    view.row(
        state,
        [
            count(stats.calls),
            marked(duration(stats.total_ns), sampled),
            marked(duration(stats.self_ns), stats.estimate.covers_self()),
            marked(share(share_ns, view.summary.thread_ns), sampled),
            of_call(stats.durations.quantile(0.5)),
            of_call(stats.durations.quantile(0.99)),
            of_call(stats.durations.max()),
        ],
    )
}

/// Puts the mark of an estimate before a figure.
pub(super) fn marked(figure: String, estimated: bool) -> String {
    if estimated { format!("~{figure}") } else { figure }
}

impl View<'_> {
    /// A table's row for `state`.
    pub fn row(&self, state: StateId, cells: impl Into<Vec<String>>) -> Row {
        Row { color: Some(self.summary.states[state].color), ..Row::new(self.label(state), cells) }
    }
}
