//! Time in MPI that no one rank's excess of work explains.

use timed_state_profile::{MpiKind, PathId, RankLoad};

use super::{Finding, FindingKind, within};
use crate::View;
use crate::account::LARGE;
use crate::causes::Suspects;
use crate::units::{bytes, counted, duration, percent};

/// The MPI call path that has the most of `weight`, and how much that is.
pub(super) fn heaviest(
    view: &View<'_>,
    weight: impl Fn(PathId, MpiKind) -> u64,
) -> Option<(PathId, u64)> {
    let tree = &view.summary.tree;
    let names =
        |path| tree.upward(path).map(|path| view.tie_break(tree.nodes()[path.index()].state));
    let paths = (0..).map(PathId).zip(tree.nodes());
    paths.filter_map(|(path, node)| Some((path, weight(path, view.kind(node.state)?)))).max_by(
        |first, second| first.1.cmp(&second.1).then_with(|| names(first.0).cmp(names(second.0))),
    )
}

/// The busiest rank and its lead, if that is several times the whole spread of the next ones. Noise adds up to
/// nearly the same on every rank, so such a lead comes from being late again and again.
fn outlier(busiest: &[RankLoad]) -> Option<(u32, u64)> {
    let [first, second, _, _, _, _, .., last] = busiest else { return None };
    let lead_ns = first.useful_ns - second.useful_ns;
    (lead_ns / 3 > second.useful_ns - last.useful_ns).then_some((first.place.rank, lead_ns))
}

pub(super) fn late_in_turn(view: &View<'_>, share: f64) -> Option<Finding> {
    let heaviest = heaviest(view, |path, _| view.waits[path.index()].least_ns);
    let (path, wait_ns) = heaviest.filter(|_| share >= LARGE && view.summary.useful.ranks > 1)?;
    let always_late = outlier(&view.summary.balance.busiest);
    let cause = Suspects::new(view).cause(path, wait_ns);
    let text = format!(
        "Waiting: in {} of the run, ranks wait for whichever is late, most of all in {}.{}{}",
        percent(share),
        view.call_label(path),
        cause
            .map(|cause| format!(" The likely cause is the time {}.", within(view, cause.state)))
            .unwrap_or_default(),
        always_late
            .map(|(rank, ns)| format!(
                " Rank {rank} is late throughout: it works {} longer than any other.",
                duration(ns)
            ))
            .unwrap_or_default(),
    );
    let advice = "Even out each step, or synchronise less often. With TIMED_STATE_TRACE=1, `timed-state waits` shows who waited for whom.";
    // In a large job, the few ranks that a summary knows are no more to blame than the others.
    let busiest = &view.summary.balance.busiest;
    let in_turn = busiest
        .iter()
        .map(|load| load.place.rank)
        .filter(|_| busiest.len() as u64 == view.summary.ranks.len());
    let named = always_late.map(|(rank, _)| rank).or(cause.and_then(|cause| cause.rank));
    let ranks: Vec<_> = named.map_or_else(|| in_turn.collect(), |rank| vec![rank]);
    let finding =
        Finding::new(FindingKind::Waiting, share, text, advice).at_call(path).on_ranks(ranks);
    Some(match cause {
        Some(cause) => finding.in_state(view, cause.state),
        None => finding,
    })
}

pub(super) fn transfer(view: &View<'_>) -> Option<Finding> {
    let (tree, account) = (&view.summary.tree, view.account());
    // One rank alone cannot tell whom it has waited for.
    let unexplained = if view.summary.useful.ranks > 1 { 0.0 } else { account.mpi_waiting.share };
    let share = account.mpi_transfer.share + unexplained;
    let doubtful = share - account.mpi_transfer.low;
    let (path, _) = heaviest(view, |path, kind| match kind {
        MpiKind::SetUp | MpiKind::File => 0,
        _ => tree[path].stats.self_ns.saturating_sub(view.waits[path.index()].least_ns),
    })?;
    let (node, stats) = (&tree.nodes()[path.index()], &tree[path].stats);
    let largest = stats.by_size.as_slice().iter().max_by_key(|calls| calls.total_ns);
    let size = largest.map_or(stats.message_sizes.max(), |calls| calls.class.most_bytes());
    let mut text = format!(
        "Transfer: {} of the run is communication, most of all in {}, which has {}",
        percent(share),
        view.call_label(path),
        counted(stats.calls, "call"),
    );
    if stats.message_sizes.max() > 0 {
        text += &format!(" with messages of up to {}", bytes(stats.message_sizes.max()));
    }
    text += ".";
    if doubtful >= LARGE {
        text += &format!(
            " Up to {} of the run may be waiting instead; a trace can tell.",
            percent(doubtful)
        );
    }
    let advice = match size {
        ..=0x4000 => "Send fewer and larger messages, or give each rank more work.",
        _ => "Send less data, or overlap the transfer with work.",
    };
    Some(
        Finding::new(FindingKind::Transfer, share, text, advice)
            .in_state(view, Some(node.state))
            .at_call(path),
    )
}
