//! The tables that follow the main one, each only where the run has something for it.

use timed_state_profile::{Arrange, Merged, SharedFile, StateId, Topic};

use super::times::marked;
use super::{Row, Table, View, ranks};
use crate::units::{bytes, count, duration, percent, share};

impl View<'_> {
    /// The further tables that apply to this run, the most telling first.
    #[must_use]
    pub fn details(&self) -> Vec<Table> {
        // Every MPI job has a table of bytes, while the other metrics were asked for.
        let (usual, asked): (Vec<_>, Vec<_>) =
            Topic::ALL.into_iter().partition(|&topic| topic == Topic::Messages);
        let tables = [only_counted(self)].into_iter().chain(self.tables_of(asked)).chain([
            ranks::times(self),
            ranks::waiting(self),
            crate::code::table_of_sites(self),
            futures(self),
            threads(self),
            sampling(self),
            files(self),
            ranks::efficiencies(self),
        ]);
        tables.chain(self.tables_of(usual)).filter(|table| !table.is_empty()).collect()
    }

    /// The one among them that lists files.
    #[must_use]
    pub fn table_of_files(&self) -> Table {
        files(self)
    }

    /// A table of the entered states for which `cells` gives a weight and a row, heaviest first.
    pub(super) fn detail<W: Ord + Copy, C: Into<Vec<String>>>(
        &self,
        title: &str,
        headings: &[&str],
        cells: impl Fn(StateId, &Merged) -> Option<(W, C)>,
    ) -> Table {
        let mut rows: Vec<_> = self
            .entered()
            .into_iter()
            .filter_map(|(id, state)| {
                cells(id, state).map(|(weight, cells)| (weight, self.row(id, cells)))
            })
            .collect();
        if self.options.sort == super::Sort::Share {
            rows.arrange_by_key(|(weight, _)| std::cmp::Reverse(*weight));
        }
        Table {
            rows: rows.into_iter().map(|(_, row)| row).collect(),
            ..Table::new(title, headings)
        }
    }
}

fn only_counted(view: &View<'_>) -> Table {
    let has_times = view.states.iter().any(|state| state.stats.calls_only.sampled_ns > 0);
    let (title, headings): (_, &[_]) = match has_times {
        true => (
            "Stack samples estimate their time.",
            &["state", "calls", "not timed", "self", "error"],
        ),
        false => ("Their time is in their callers' self time.", &["state", "calls", "not timed"]),
    };
    let title = format!("Calls that were only counted, from all callers. {title}");
    view.detail(&title, headings, |_, Merged { stats, .. }| {
        let mut cells = vec![count(stats.calls), share(stats.calls_only.calls, stats.calls)];
        if stats.calls_only.sampled_ns > 0 {
            let error = format!("±{}", duration(stats.estimate.self_error_ns()));
            cells.extend([marked(duration(stats.own_ns()), true), error]);
        }
        let own_ns = if has_times { stats.own_ns() } else { 0 };
        (stats.calls_only.calls > 0).then_some(((own_ns, stats.calls), cells))
    })
}

fn threads(view: &View<'_>) -> Table {
    let title = "States on several threads. Thread time sums them; imbalance is busiest / mean within a rank.";
    view.detail(
        title,
        &["state", "threads", "wall", "thread time", "busiest thread", "imbalance"],
        |_, state| {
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
        |_, Merged { stats, .. }| {
            let elapsed = &stats.elapsed;
            // The first span of a function in `tracing` is recorded as a future, since it might have been one.
            let has_waited = elapsed.sum() / 3 > stats.busy_or_total_ns() / 2;
            (has_waited || elapsed.count() > stats.calls / 2 + 1).then(|| {
                (
                    elapsed.sum(),
                    [
                        count(elapsed.count()),
                        duration(stats.busy_or_total_ns()),
                        duration(elapsed.sum()),
                        duration(elapsed.quantile(0.5)),
                        duration(elapsed.quantile(0.99)),
                    ],
                )
            })
        },
    )
}

fn files(view: &View<'_>) -> Table {
    let has_ranks = view.summary.ranks.len() > 1;
    let mut files: Vec<_> =
        view.summary.files.iter().filter(|it| !view.folds(it.1.io.total_ns)).collect();
    files.arrange_by_key(|(_, file)| std::cmp::Reverse(file.io.total_ns));
    let rows = files.into_iter().map(|(name, SharedFile { io, ranks })| {
        let request = io.mean_request().map_or("-".to_owned(), bytes);
        let mut cells = vec![
            count(io.calls),
            duration(io.total_ns),
            bytes(io.bytes_read),
            bytes(io.bytes_written),
            request,
        ];
        cells.extend(has_ranks.then(|| match ranks.ranks {
            1 => format!("rank {}", ranks.slowest.rank),
            many => format!("{many}, most by {}", ranks.slowest.rank),
        }));
        Row::new(name, cells)
    });
    let headings = ["file", "calls", "time", "read", "written", "mean request", "ranks"];
    Table {
        rows: rows.collect(),
        ..Table::new("I/O by file.", &headings[..6 + usize::from(has_ranks)])
    }
}

fn sampling(view: &View<'_>) -> Table {
    let title =
        "Figures marked ~ are estimated from samples; counts are exact. Errors are 95% intervals.";
    view.detail(
        title,
        &["state", "calls timed", "total", "error", "self", "error"],
        |_, Merged { stats, .. }| {
            let estimate = &stats.estimate;
            // The error of a time that was not measured would only mislead.
            let is_measured = view.caveat(stats).is_none() && !stats.calls_only.is_of_state;
            (estimate.covers_self() && is_measured).then(|| {
                (
                    stats.total_ns,
                    [
                        percent(
                            1.0 - estimate.counted_only_calls as f64 / stats.calls.max(1) as f64,
                        ),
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
