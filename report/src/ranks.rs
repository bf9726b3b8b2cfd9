//! The tables that compare the ranks of a job.

use std::cmp::Reverse;

use timed_state_profile::{Arrange, PathId, RankSpread};

use crate::causes::{Cause, Suspects};
use crate::units::{duration, percent, share};
use crate::{OUTSIDE_MPI, Row, Table, UNTIMED, View};

/// States with less of the thread time get no efficiencies in a table.
const LARGE_SHARE: f64 = 0.05;

/// `last` says which rank has the most.
fn cells(
    spread: &RankSpread,
    ranks: u64,
    time: impl Fn(u64) -> String,
    last: String,
) -> [String; 6] {
    [
        format!("{}/{ranks}", spread.ranks),
        time(spread.min_ns(ranks)),
        time(spread.mean_ns(ranks)),
        time(spread.max_ns),
        format!("{:.2}", spread.imbalance(ranks)),
        last,
    ]
}

fn busiest(spread: &RankSpread) -> String {
    format!("{} on {}", spread.slowest.rank, spread.slowest.host)
}

/// A rank that is long in an MPI call is the victim of another, so it is never named as the busiest.
pub(crate) fn times(view: &View<'_>) -> Table {
    let (summary, ranks) = (view.summary, view.summary.ranks.len());
    let has_mpi = summary.useful.ranks > 0 && !view.options.of_groups;
    let title = match has_mpi {
        true => "Time on each rank, without the MPI calls below a state. Imbalance is max / mean.",
        false => {
            "Total time on each rank. Imbalance is max / mean; a rank that never entered counts as 0."
        }
    };
    let mut table =
        Table::new(title, &["state", "ranks", "min", "mean", "max", "imbalance", "busiest rank"]);
    if ranks < 2 {
        return table;
    }
    let mut rows = Vec::new();
    for (id, state) in
        view.entered().into_iter().filter(|(_, state)| !view.folds(state.threads.sum_ns))
    {
        let (spread, last) = match view.kind(id) {
            None => {
                let spread = &summary.balance.states[id.index()].outside_mpi;
                (spread, busiest(spread))
            }
            Some(_) if view.is_work(id) => (&state.ranks, busiest(&state.ranks)),
            // The table of waiting has these.
            Some(_) if view.is_folded() => continue,
            Some(_) => (&state.ranks, format!("({} waits most)", state.ranks.slowest.rank)),
        };
        let time = |ns| view.marked_total(&state.stats, duration(ns));
        rows.push((spread.max_ns, view.row(id, cells(spread, ranks, time, last))));
    }
    if view.options.sort == crate::Sort::Share {
        rows.arrange_by_key(|&(ns, _)| Reverse(ns));
    }
    table.rows.extend(rows.into_iter().map(|(_, row)| row));
    let sums = [(UNTIMED, &summary.balance.untimed), (OUTSIDE_MPI, &summary.useful)];
    let sums = sums.into_iter().filter(|(_, spread)| spread.ranks > 0);
    table.sums.extend(
        sums.map(|(name, spread)| Row::new(name, cells(spread, ranks, duration, busiest(spread)))),
    );
    table
}

pub(crate) fn waiting(view: &View<'_>) -> Table {
    let summary = view.summary;
    let title = "Waiting in MPI: the time by which calls exceeded the quickest of their size. A range may be transfer.";
    let mut table = Table::new(title, &["call", "time", "waiting", "of the run", "likely cause"]);
    if summary.useful.ranks < 2 {
        return table;
    }
    let run_ns = summary.parallel.max_ns.saturating_mul(summary.useful.ranks.into());
    let paths = (0..).map(PathId).zip(summary.tree.nodes()).zip(&view.waits);
    let mut paths: Vec<_> = paths
        .filter(|((_, node), wait)| {
            wait.most_ns > 0 && view.shows(node.state) && !view.folds(wait.most_ns)
        })
        .map(|((path, node), wait)| (path, node, *wait))
        .collect();
    paths.arrange_by_key(|(_, _, wait)| Reverse(wait.most_ns));
    let suspects = Suspects::new(view);
    table.rows.extend(paths.into_iter().map(|(path, node, wait)| {
        // An imbalance proves waiting that the calls' lengths alone leave in doubt.
        let sure_ns =
            wait.least_ns.max((wait.most_ns as f64 * view.account().proven_waiting()) as u64);
        let cause = match suspects.cause(path, sure_ns) {
            _ if sure_ns < wait.most_ns / 4 => "uneven transfer".to_owned(),
            Some(Cause { state, rank: Some(rank) }) => {
                format!("{} on rank {rank}", view.label_or_untimed(state))
            }
            Some(Cause { state, rank: None }) => view.label_or_untimed(state),
            None => "-".to_owned(),
        };
        let range = |show: &dyn Fn(u64) -> String| match wait.least_ns < wait.most_ns / 4 * 3 {
            true => format!("{} to {}", show(wait.least_ns), show(wait.most_ns)),
            false => show(wait.most_ns),
        };
        let cells = [
            duration(node.value.stats.self_ns),
            range(&duration),
            range(&|ns| share(ns, run_ns)),
            cause,
        ];
        Row { label: view.path_label(path), ..view.row(node.state, cells) }
    }));
    table
}

pub(crate) fn efficiencies(view: &View<'_>) -> Table {
    let title =
        "POP's efficiencies, for each large state as if it were the whole run. 100% is best.";
    let headings = ["state", "in MPI", "load balance", "serialisation", "transfer"];
    view.detail(title, &headings, |id, state| {
        let pop = view
            .efficiency_of(id)
            .filter(|_| view.share_of(state.threads.sum_ns) >= LARGE_SHARE)?;
        Some((
            state.threads.sum_ns,
            [pop.mpi_share, pop.load_balance, pop.serialisation, pop.transfer].map(percent),
        ))
    })
}
