//! The main table of a report: where the time went.

use std::cmp::Reverse;

use timed_state_profile::{Arrange, Merged, StateId, Stats};

use super::{Row, Table, UNTIMED, View};
use crate::certainty::is_doubtful;
use crate::outline::{self, Kept};
use crate::units::{count, counted, duration, share};

/// The most rows of states in a folded report.
const MAX_ROWS: usize = 16;

/// A row to be.
struct Entry<'a> {
    state: StateId,
    merged: &'a Merged,
    depth: usize,
    share_ns: u64,
    call_error_ns: u64,
    /// Whether it is a call path, which lacks the calls that were only counted.
    is_path: bool,
    /// Whether the row of its caller is folded.
    lacks_caller: bool,
}

pub(super) fn tree(view: &View<'_>) -> Table {
    let entries = view.paths().into_iter().map(|(path, depth)| {
        let node = &view.summary.tree.nodes()[path.index()];
        let (share_ns, call_error_ns) = (node.value.threads.sum_ns, view.call_error_of_path(path));
        Entry {
            state: node.state,
            merged: &node.value,
            depth,
            share_ns,
            call_error_ns,
            is_path: true,
            lacks_caller: false,
        }
    });
    // Calls that were only counted have no call path, and a table of their own.
    let is_on_path = |entry: &Entry<'_>| {
        let stats = &entry.merged.stats;
        stats.calls_only.calls == 0 || stats.calls_on_paths() > 0 || entry.share_ns > 0
    };
    let entries = entries.filter(is_on_path);
    table(view, "a path's time, with all below it,", "smaller path", entries.collect())
}

pub(super) fn flat(view: &View<'_>) -> Table {
    let entries = view.entered().into_iter().map(|(state, merged)| Entry {
        state,
        merged,
        depth: 0,
        share_ns: merged.stats.own_ns(),
        call_error_ns: view.call_error_of_state(state),
        is_path: false,
        lacks_caller: false,
    });
    table(view, "a state's self time", "smaller state", entries.collect())
}

/// Takes the entries that a folded report has no room for out of `entries`. A path is as large as any below
/// it, so the large ones have their callers. If they are too many, the states that findings name come first, and
/// then the largest self times.
fn fold<'a>(view: &View<'_>, entries: &mut Vec<Entry<'a>>) -> Vec<Entry<'a>> {
    let mut large: Vec<_> =
        (0..entries.len()).filter(|&at| !view.folds(entries[at].share_ns)).collect();
    // The line that tells of one folded row would take as much room as the row.
    if !view.is_folded() || entries.len() <= large.len().min(MAX_ROWS) + 1 {
        return Vec::new();
    }
    if large.len() > MAX_ROWS {
        large.arrange_by_key(|&at| Reverse(entries[at].merged.stats.own_ns()));
        let named = view.findings().iter().filter_map(|finding| finding.state.as_ref()?.id);
        let named = named.filter_map(|id| large.iter().find(|&&at| entries[at].state == id));
        let named: Vec<_> = named.copied().collect();
        large.arrange_by_key(|at| !named.contains(at));
        let depths: Vec<_> = entries.iter().map(|entry| entry.depth).collect();
        let kept = outline::choose(&depths, &large, MAX_ROWS);
        large = kept.iter().map(|row| row.at).collect();
        for Kept { at, depth, lacks_caller } in kept {
            (entries[at].depth, entries[at].lacks_caller) = (depth, lacks_caller);
        }
    }
    let mut places = 0..;
    entries.extract_if(.., |_| places.next().is_some_and(|at| !large.contains(&at))).collect()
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

fn table(view: &View<'_>, what: &str, noun: &str, mut entries: Vec<Entry<'_>>) -> Table {
    let (whole, untimed) = (view.summary.thread_ns, view.summary.untimed_ns());
    let mut title = format!("Share is {what} out of {} of summed thread time.", duration(whole));
    if view.is_pooled {
        title += " Wall is the longest that one thread spent in the calls; threads and self are sums. They include a caller's wait for its workers, and (untimed) has their idle time.";
    }
    let of_calls: &[_] = if view.has_histograms() { &["p50", "p99", "max"] } else { &[] };
    let headings = [&["state", "calls"], view.total_headings(), &["self", "share"], of_calls];
    let mut table = Table::new(title, &headings.concat());
    let folded = fold(view, &mut entries);
    if let Some(all) = view.options.unfolded_by.filter(|_| !folded.is_empty()) {
        let ns =
            folded.iter().map(|entry| entry.merged.stats.own_ns()).fold(0, u64::saturating_add);
        table.footer = format!(
            "{}, with {} of the time in all, are folded; {all} shows them.",
            counted(folded.len() as u64, noun),
            share(ns, whole)
        );
    }
    let is_rough = |entry: &Entry<'_>| {
        let lengths = &entry.merged.stats.durations;
        !lengths.is_empty() && is_doubtful(lengths.quantile(0.5), entry.call_error_ns)
    };
    if entries.iter().any(is_rough) {
        let rough = "Calls marked ~ may be off by more than a tenth, since timing is so large a part of them.";
        table.footer = [&table.footer, rough].join(" ").trim_start().to_owned();
    }
    table.rows.extend(entries.into_iter().map(|entry| row(view, &entry)));
    let mut outside = |label, ns| {
        let blanks = std::iter::repeat_n(String::new(), view.total_headings().len());
        let cells = blanks.chain([duration(ns), duration(ns), share(ns, whole)]);
        table.sums.push(Row::new(label, cells.collect::<Vec<_>>()));
    };
    outside(UNTIMED, untimed);
    if view.summary.overhead_ns > 0 {
        outside("(overhead)", view.summary.overhead_ns);
    }
    table
}

fn row(view: &View<'_>, entry: &Entry<'_>) -> Row {
    let &Entry { state, merged, depth, share_ns, call_error_ns, is_path, lacks_caller } = entry;
    let (stats, is_sampled) = (&merged.stats, merged.stats.estimate.counted_only_calls > 0);
    let of_call = |ns| match stats.durations.is_empty() {
        true => "-".to_owned(),
        false => marked(duration(ns), is_sampled || is_doubtful(ns, call_error_ns)),
    };
    let mean_ns = stats.total_ns / stats.calls_on_paths().max(1);
    let is_rough = !stats.durations.is_empty() && is_doubtful(mean_ns, call_error_ns);
    let of_total =
        |figure| view.marked_sum(stats, figure, is_rough || stats.estimate.covers_total());
    let mut cells = vec![match stats.calls_on_paths() {
        0 if is_path && stats.calls_only.is_of_state => "-".to_owned(),
        calls if is_path && stats.calls_only.is_of_state => format!("≥{}", count(calls)),
        _ => format!("{}{}", if stats.stopped { "≥" } else { "" }, count(stats.calls)),
    }];
    cells.extend(view.totals(merged).into_iter().map(|ns| of_total(duration(ns))));
    cells.extend([
        view.marked_sum(stats, duration(stats.own_ns()), is_rough || stats.estimate.covers_self()),
        of_total(share(share_ns, view.summary.thread_ns)),
    ]);
    let lengths =
        [stats.durations.quantile(0.5), stats.durations.quantile(0.99), stats.durations.max()];
    cells.extend(lengths.into_iter().filter(|_| view.has_histograms()).map(of_call));
    let mut row = Row { depth, ..view.row(state, cells) };
    row.label.insert_str(0, if lacks_caller { "… > " } else { "" });
    row.label += if stats.stopped { " (stopped)" } else { "" };
    row
}

/// Puts the mark of an estimate before a figure.
pub(super) fn marked(figure: String, estimated: bool) -> String {
    if estimated { format!("~{figure}") } else { figure }
}

impl View<'_> {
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

    /// For the main table of one rank, the time outside MPI. It overlaps the other rows, so it has no self time.
    #[must_use]
    pub fn outside_mpi_row(&self) -> Option<Row> {
        let (useful, blanks) =
            (&self.summary.useful, vec![String::new(); self.total_headings().len()]);
        let cells =
            [duration(useful.sum_ns), String::new(), share(useful.sum_ns, self.summary.thread_ns)];
        (useful.ranks > 0).then(|| Row::new(crate::OUTSIDE_MPI, [blanks, cells.into()].concat()))
    }

    /// A table's row for `state`.
    pub fn row(&self, state: StateId, cells: impl Into<Vec<String>>) -> Row {
        Row {
            state: Some(state),
            color: Some(self.summary.states[state].color),
            ..Row::new(self.label(state), cells)
        }
    }
}
