//! Time that is lost to other ranks, to the network and to files.

use timed_state_profile::{MpiKind, PathId, RankLoad, RankSet, RankSpread, Role, StateId};

use super::{Finding, FindingKind};
use crate::causes::{Suspects, excess_ns};
use crate::units::{bytes, counted, duration, percent};
use crate::{Label, View};

/// A smaller loss is no finding.
const LEAST_SHARE: f64 = 0.1;
/// Unless it is the largest of an MPI job's, and those add up to this.
const LEAST_SUM: f64 = 0.2;

/// The shares of the run, which lasts as long as its longest rank, in which ranks do no work of their own.
struct Losses {
    imbalance: f64,
    waiting: f64,
    transfer: f64,
    /// The part of the transfer that could be waiting.
    doubtful: f64,
}

impl Losses {
    fn of(view: &View<'_>) -> Option<Self> {
        let (parallel, useful, time) =
            (&view.summary.parallel, &view.summary.useful, view.mpi_times().job);
        let ranks = Some(u64::from(useful.ranks)).filter(|&ranks| ranks > 1)?;
        let of_run = |ns: u64| ns as f64 / (parallel.max_ns.max(1) as f64 * ranks as f64);
        let mpi = of_run(parallel.sum_ns.saturating_sub(useful.sum_ns));
        // A rank that ends early waits in `MPI_Finalize`.
        let (imbalance, ended) =
            (of_run(excess_ns(useful, ranks)), of_run(excess_ns(parallel, ranks)));
        let waited = |ns| (ended + mpi * time.share(ns)).max(imbalance);
        let (least, most) = (waited(time.least_wait_ns), waited(time.most_wait_ns));
        let transfer = ended + mpi * (1.0 - time.share(time.file_ns)) - least;
        Some(Self { imbalance, waiting: least - imbalance, transfer, doubtful: most - least })
    }
}

pub(super) fn of(view: &View<'_>) -> Vec<Finding> {
    let mut findings = Vec::from_iter(file_io(view));
    if let Some(Losses { imbalance, waiting, transfer, doubtful }) = Losses::of(view) {
        let largest = imbalance.max(waiting).max(transfer);
        let least = if imbalance + waiting + transfer >= LEAST_SUM {
            largest.min(LEAST_SHARE)
        } else {
            LEAST_SHARE
        };
        let large = |share: f64| (share >= least).then_some(share);
        findings.extend(large(imbalance).map(|share| load_imbalance(view, share)));
        findings.extend(large(waiting).and_then(|share| late_in_turn(view, share)));
        findings.extend(large(transfer).and_then(|share| moving_data(view, share, doubtful)));
    }
    findings
}

/// How a sentence says where time was spent.
pub(super) fn within(view: &View<'_>, state: Option<StateId>) -> String {
    state.map_or(format!("in no state, {}", crate::UNTIMED), |state| {
        format!("in {}", view.label(state))
    })
}

fn load_imbalance(view: &View<'_>, share: f64) -> Finding {
    let (summary, balance) = (view.summary, &view.summary.balance);
    let ranks = u64::from(summary.useful.ranks);
    let (mean_ns, max_ns) = (summary.useful.mean_ns(ranks), summary.useful.max_ns);
    let is_overloaded = |load: &&RankLoad| load.useful_ns > mean_ns.midpoint(max_ns);
    let overloaded: Vec<_> =
        balance.busiest.iter().filter(is_overloaded).map(|load| load.place.rank).collect();

    let states = view.all_entered().filter(|&(state, _)| view.kind(state).is_none());
    let spreads = states.map(|(state, _)| (Some(state), &balance.states[state.index()].own));
    // A state that is longest on another rank may be what the others do to pass the time.
    let weight = |spread: &RankSpread| {
        excess_ns(spread, ranks) / if overloaded.contains(&spread.slowest.rank) { 1 } else { 4 }
    };
    let state = spreads
        .chain([(None, &balance.untimed)])
        .max_by_key(|&(state, spread)| (weight(spread), view.tie_break(state)));
    let state = state.and_then(|(state, _)| state);

    let uneven = view.uneven_function(state);
    let of_samples = uneven.map(|(function, part)| {
        format!(" Stack samples put ~{} of it in {function}.", percent(part))
    });
    let others = if overloaded.len() == Finding::MAX_RANKS { " and others" } else { "" };
    let text = format!(
        "Load imbalance: {} of the run is waiting for {}{others}. Rank {} works for {} and the mean rank for {}; most of the difference is {}.{}",
        percent(share),
        RankSet::from_iter(overloaded.iter().copied()).label(),
        summary.useful.slowest.rank,
        duration(max_ns),
        duration(mean_ns),
        within(view, state),
        of_samples.unwrap_or_default(),
    );
    let advice = "Share that work more evenly among the ranks.";
    Finding::new(FindingKind::LoadImbalance, share, text, advice)
        .in_state(view, state)
        .in_function(uneven.map(|(function, _)| function.to_owned()))
        .on_ranks(overloaded)
}

/// The MPI call path that has the most of `weight`, and how much that is.
fn heaviest(view: &View<'_>, weight: impl Fn(PathId, MpiKind) -> u64) -> Option<(PathId, u64)> {
    let tree = &view.summary.tree;
    let names =
        |path| tree.upward(path).map(|path| view.tie_break(tree.nodes()[path.index()].state));
    let paths = (0..).map(PathId).zip(tree.nodes());
    paths.filter_map(|(path, node)| Some((path, weight(path, view.kind(node.state)?)))).max_by(
        |first, second| first.1.cmp(&second.1).then_with(|| names(first.0).cmp(names(second.0))),
    )
}

fn late_in_turn(view: &View<'_>, share: f64) -> Option<Finding> {
    let (path, wait_ns) = heaviest(view, |path, _| view.waits[path.index()].least_ns)?;
    let cause = Suspects::new(view).cause(path, wait_ns);
    let text = format!(
        "Waiting: in {} of the run, ranks wait for whichever is late, most of all in {}.{}",
        percent(share),
        view.call_label(path),
        cause
            .map(|cause| format!(" The likely cause is the time {}.", within(view, cause.state)))
            .unwrap_or_default(),
    );
    let advice = "Even out each step, or synchronise less often. With TIMED_STATE_TRACE=1, `timed-state waits` shows who waited for whom.";
    // In a large job, the few ranks that a summary knows are no more to blame than the others.
    let busiest = &view.summary.balance.busiest;
    let in_turn = busiest
        .iter()
        .map(|load| load.place.rank)
        .filter(|_| busiest.len() as u64 == view.summary.ranks.len());
    let ranks: Vec<_> =
        cause.and_then(|cause| cause.rank).map_or_else(|| in_turn.collect(), |rank| vec![rank]);
    let finding =
        Finding::new(FindingKind::Waiting, share, text, advice).at_call(path).on_ranks(ranks);
    Some(match cause {
        Some(cause) => finding.in_state(view, cause.state),
        None => finding,
    })
}

fn moving_data(view: &View<'_>, share: f64, doubtful: f64) -> Option<Finding> {
    let tree = &view.summary.tree;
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
    if doubtful >= LEAST_SHARE {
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

fn file_io(view: &View<'_>) -> Option<Finding> {
    let summary = view.summary;
    let states =
        || view.all_entered().filter(|&(state, _)| summary.states[state].role == Role::FileIo);
    let share =
        view.share_of(states().map(|(_, state)| state.stats.own_ns()).fold(0, u64::saturating_add));
    let (state, _) = states()
        .max_by_key(|&(id, state)| (state.stats.own_ns(), view.tie_break(id)))
        .filter(|_| share >= LEAST_SHARE)?;
    let file = summary
        .files
        .iter()
        .max_by_key(|(_, io)| io.total_ns)
        .filter(|_| view.kind(state).is_some());
    let text = format!(
        "File I/O: {} of the thread time is reading and writing, most of all in {}{}.",
        percent(share),
        view.label(state),
        file.map(|(name, _)| format!(", and on {name}")).unwrap_or_default(),
    );
    let advice = "Read and write less often, in larger pieces, or while the ranks compute.";
    Some(Finding::new(FindingKind::FileIo, share, text, advice).in_state(view, Some(state)))
}
