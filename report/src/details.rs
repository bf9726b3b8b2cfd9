//! The tables that follow the main one, each only where the run has something for it.

use super::times::marked;
use super::{Row, Table, View};
use crate::units::{bytes, count, duration, percent, share};
use timed_state_profile::{Merged, Summary};

/// The ranks' table is always whole; the others stop here unless a filter chose their rows.
const MAX_ROWS: usize = 20;

impl View<'_> {
    /// The further tables that apply to this run, in full.
    #[must_use]
    pub fn details(&self) -> Vec<Table> {
        self.details_within(usize::MAX)
    }

    /// The same, for a terminal.
    pub(super) fn short_details(&self) -> Vec<Table> {
        self.details_within(if self.options.filter.rules().is_empty() {
            MAX_ROWS
        } else {
            usize::MAX
        })
    }

    fn details_within(&self, rows: usize) -> Vec<Table> {
        let others = [threads(self), futures(self)].into_iter().chain(self.metric_tables());
        let others = others.chain([files(self.summary), sampling(self)]);
        let tables = std::iter::once(ranks(self)).chain(others.map(|table| table.limited_to(rows)));
        tables.filter(|table| !table.rows.is_empty()).collect()
    }

    /// A table of the entered states for which `cells` gives a weight and a row, heaviest first.
    pub(super) fn detail<W: Ord + Copy, C: Into<Vec<String>>>(
        &self,
        title: &str,
        headings: &[&str],
        cells: impl Fn(&Merged) -> Option<(W, C)>,
    ) -> Table {
        let mut rows: Vec<_> = self
            .entered()
            .into_iter()
            .filter_map(|(id, state)| {
                cells(state).map(|(weight, cells)| (weight, self.row(id, cells)))
            })
            .collect();
        if self.options.sort == super::Sort::Share {
            rows.sort_by_key(|(weight, _)| std::cmp::Reverse(*weight));
        }
        Table {
            rows: rows.into_iter().map(|(_, row)| row).collect(),
            ..Table::new(title, headings)
        }
    }
}

fn ranks(view: &View<'_>) -> Table {
    let ranks = view.summary.ranks.len();
    let title =
        "Total time on each rank. Imbalance is max / mean; a rank that never entered counts as 0.";
    view.detail(
        title,
        &["state", "ranks", "min", "mean", "max", "imbalance", "slowest rank"],
        |state| {
            let spread = &state.ranks;
            let time = |ns| view.marked_total(&state.stats, duration(ns));
            (ranks > 1).then(|| {
                (
                    spread.max_ns,
                    [
                        format!("{}/{ranks}", spread.ranks),
                        time(spread.min_ns(ranks)),
                        time(spread.mean_ns(ranks)),
                        time(spread.max_ns),
                        format!("{:.2}", spread.imbalance(ranks)),
                        format!("{} on {}", spread.slowest.rank, spread.slowest.host),
                    ],
                )
            })
        },
    )
}

fn threads(view: &View<'_>) -> Table {
    let title = "States on several threads. Thread time sums them; imbalance is busiest / mean within a rank.";
    view.detail(
        title,
        &["state", "threads", "wall", "thread time", "busiest thread", "imbalance"],
        |state| {
            let spread = &state.threads;
            let time = |ns| view.marked_total(&state.stats, duration(ns));
            (spread.threads > state.ranks.ranks.into()).then(|| {
                (
                    spread.sum_ns,
                    [
                        count(spread.threads),
                        time(spread.wall_ns),
                        time(spread.sum_ns),
                        time(spread.max_ns),
                        format!("{:.2}", spread.imbalance()),
                    ],
                )
            })
        },
    )
}

fn futures(view: &View<'_>) -> Table {
    let title = "Async states. Busy is time in polls; elapsed runs from the first poll to the end.";
    view.detail(
        title,
        &["state", "ended", "busy", "elapsed", "elapsed p50", "elapsed p99"],
        |Merged { stats, .. }| {
            let elapsed = &stats.elapsed;
            (!elapsed.is_empty()).then(|| {
                (
                    elapsed.sum(),
                    [
                        count(elapsed.count()),
                        duration(stats.total_ns),
                        duration(elapsed.sum()),
                        duration(elapsed.quantile(0.5)),
                        duration(elapsed.quantile(0.99)),
                    ],
                )
            })
        },
    )
}

fn files(summary: &Summary) -> Table {
    let mut files: Vec<_> = summary.files.iter().collect();
    files.sort_by_key(|(_, io)| std::cmp::Reverse(io.total_ns));
    let rows = files.into_iter().map(|(name, io)| {
        Row::new(
            name,
            [count(io.calls), duration(io.total_ns), bytes(io.bytes_read), bytes(io.bytes_written)],
        )
    });
    Table {
        rows: rows.collect(),
        ..Table::new("MPI-IO by file.", &["file", "calls", "time", "read", "written"])
    }
}

fn sampling(view: &View<'_>) -> Table {
    let title = "Figures marked ~ are estimated from sampled calls; counts are exact. Errors are 95% intervals.";
    view.detail(
        title,
        &["state", "calls timed", "total", "error", "self", "error"],
        |Merged { stats, .. }| {
            let estimate = &stats.estimate;
            // The error of a time that was not measured would only mislead.
            (estimate.covers_self() && view.caveat(stats).is_none()).then(|| {
                (
                    stats.total_ns,
                    [
                        percent(1.0 - estimate.untimed_calls as f64 / stats.calls.max(1) as f64),
                        marked(duration(stats.total_ns), estimate.covers_total()),
                        match estimate.total_error_ns() {
                            error if error > stats.total_ns => format!("±{}", duration(error)),
                            error => format!("±{}", share(error, stats.total_ns)),
                        },
                        marked(duration(stats.own_ns()), true),
                        format!("±{}", duration(estimate.self_error_ns())),
                    ],
                )
            })
        },
    )
}
