//! The main table of a report: where the time went.

use super::{Row, Table, View};
use crate::units::{count, duration, share};
use timed_state_profile::{Merged, StateId, Stats};

pub(super) fn tree(view: &View<'_>) -> Table {
    let rows = view.paths().into_iter().map(|(path, depth)| {
        let node = &view.summary.tree.nodes()[path.index()];
        Row { depth, ..row(view, node.state, &node.value, node.value.threads.sum_ns) }
    });
    table(view, "a path's time, with all below it,", rows)
}

pub(super) fn flat(view: &View<'_>) -> Table {
    let rows =
        view.entered().into_iter().map(|(id, state)| row(view, id, state, state.stats.own_ns()));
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
    let mut title = format!("Share is {what} out of {} of summed thread time.", duration(whole));
    if view.is_pooled {
        title +=
            " Wall is the longest that one thread spent in the calls; threads and self are sums.";
    }
    let headings =
        [&["state", "calls"], view.total_headings(), &["self", "share", "p50", "p99", "max"]];
    let mut table = Table::new(title, &headings.concat());
    table.rows.extend(rows);
    let mut outside = |label, ns| {
        let blanks = std::iter::repeat_n(String::new(), view.total_headings().len());
        let cells = blanks.chain([duration(ns), duration(ns), share(ns, whole)]);
        table.rows.push(Row::new(label, cells.collect::<Vec<_>>()));
    };
    outside("(untimed)", untimed);
    if view.summary.overhead_ns > 0 {
        outside("(overhead)", view.summary.overhead_ns);
    }
    table
}

fn row(view: &View<'_>, state: StateId, merged: &Merged, share_ns: u64) -> Row {
    let (stats, estimate) = (&merged.stats, &merged.stats.estimate);
    let of_call = |ns| {
        if stats.durations.is_empty() {
            "-".to_owned()
        } else {
            marked(duration(ns), estimate.covers_total())
        }
    };
    let mut cells = vec![format!("{}{}", if stats.stopped { "≥" } else { "" }, count(stats.calls))];
    cells.extend(view.totals(merged).into_iter().map(|ns| view.marked_total(stats, duration(ns))));
    cells.extend([
        view.marked_self(stats, duration(stats.own_ns())),
        view.marked_total(stats, share(share_ns, view.summary.thread_ns)),
    ]);
    cells.extend(
        [stats.durations.quantile(0.5), stats.durations.quantile(0.99), stats.durations.max()]
            .map(of_call),
    );
    let mut row = view.row(state, cells);
    row.label += if stats.stopped { " (stopped)" } else { "" };
    row
}

/// Puts the mark of an estimate before a figure.
pub(super) fn marked(figure: String, estimated: bool) -> String {
    if estimated { format!("~{figure}") } else { figure }
}

impl View<'_> {
    /// The mark of times that say less than an estimate does: `≥` if the budget stopped the state, and
    /// `?` if its calls are too short to measure.
    #[must_use]
    pub fn caveat(&self, stats: &Stats) -> Option<char> {
        if stats.stopped { Some('≥') } else { self.is_too_short(stats).then_some('?') }
    }

    /// A figure that comes from the total of `stats`, with the mark that says how far to trust it.
    #[must_use]
    pub fn marked_total(&self, stats: &Stats, figure: String) -> String {
        self.marked_sum(stats, figure, stats.estimate.covers_total())
    }

    /// The same for its self time.
    #[must_use]
    pub fn marked_self(&self, stats: &Stats, figure: String) -> String {
        self.marked_sum(stats, figure, stats.estimate.covers_self())
    }

    fn marked_sum(&self, stats: &Stats, figure: String, estimated: bool) -> String {
        match self.caveat(stats) {
            Some(mark) => format!("{mark}{figure}"),
            None => marked(figure, estimated),
        }
    }

    /// The columns that give totals. Where threads work for each other's calls, a single one would
    /// mix wall time and summed time.
    #[must_use]
    pub fn total_headings(&self) -> &'static [&'static str] {
        if self.is_pooled { &["wall", "threads"] } else { &["total"] }
    }

    /// The figures below [`Self::total_headings`].
    #[must_use]
    pub fn totals(&self, Merged { stats, threads, .. }: &Merged) -> Vec<u64> {
        if self.is_pooled { vec![threads.wall_ns, threads.sum_ns] } else { vec![stats.total_ns] }
    }

    /// A table's row for `state`.
    pub fn row(&self, state: StateId, cells: impl Into<Vec<String>>) -> Row {
        Row { color: Some(self.summary.states[state].color), ..Row::new(self.label(state), cells) }
    }
}
