//! Time that the threads of a rank lose to each other.

use timed_state_profile::{Location, Role, Spent, StateId};

use super::{Finding, FindingKind, within};
use crate::View;
use crate::code::Scope;
use crate::units::{counted, duration, percent};

/// The state that has the most of `figure`, if any has some.
fn largest(view: &View<'_>, figure: impl Fn(&Spent) -> u64) -> Option<Option<StateId>> {
    let states = view.summary.account.states.iter().filter(|(_, spent)| figure(spent) > 0);
    states
        .max_by_key(|&(&state, spent)| (figure(spent), view.tie_break(state)))
        .map(|(&state, _)| state)
}

pub(super) fn serial(view: &View<'_>) -> Option<Finding> {
    let (state, share) = (largest(view, |spent| spent.serial_ns)?, view.account().serial.share);
    let account = &view.summary.account;
    let threads = account.lanes as f64 / f64::from(account.run.ranks.max(1));
    let of_wall = (share * threads / (threads - 1.0).max(f64::EPSILON)).min(1.0);
    let function = view.serial_function(state);
    let place = match (state, function) {
        (None, Some(function)) => format!("in {function}"),
        (Some(state), Some(function)) if !function.ends_with(&view.summary.states[state].name) => {
            format!("in {function}, below {}", view.label(state))
        }
        _ => within(view, state),
    };
    let all_ns: f64 = account.states.values().map(|spent| spent.serial_ns as f64).sum();
    let part = match account.spent(state).serial_ns as f64 / all_ns {
        part if state.is_some() && part < 0.9 => format!(", which has {} of that", percent(part)),
        _ => String::new(),
    };
    let text = format!(
        "Serial section: for {} of the wall time one thread runs while the others are idle, most of all {place}{part}. Running all of it on all threads would allow a speed-up of {:.2}, and more threads alone at most {:.2}.",
        percent(of_wall),
        1.0 / (1.0 - share).max(f64::EPSILON),
        1.0 / of_wall.max(f64::EPSILON),
    );
    let finding = Finding::new(
        FindingKind::Serial,
        share,
        text,
        "Share it among the threads, or shorten it.",
    );
    Some(finding.in_state(view, state).in_function(function.map(str::to_owned)))
}

pub(super) fn waiting(view: &View<'_>) -> Option<Finding> {
    let (summary, row) = (view.summary, view.account().thread_waiting);
    let state = largest(view, |spent| spent.thread_waiting_ns).flatten();
    let info = state.map(|state| &summary.states[state]);
    // A region's cause is the state that has opened it, if any has.
    let (nodes, is_region) = (summary.tree.nodes(), info.is_some_and(|info| info.is_region()));
    let paths = nodes.iter().filter(|node| is_region && Some(node.state) == state);
    let opener = paths.max_by_key(|node| node.value.stats.total_ns).and_then(|node| node.parent);
    let opener = opener.map(|parent| nodes[parent.index()].state);

    let mut text = format!(
        "Thread imbalance: {} of the run is threads that wait for each other",
        percent(row.share)
    );
    if let Some(state) = state {
        text += &format!(" in {}", view.label(state));
        text += &opener.map(|state| format!(", below {}", view.label(state))).unwrap_or_default();
    }
    // Short regions are a cause of their own, while a function may hold any number of parallel loops.
    if let Some(stats) = state.filter(|_| is_region).map(|it| &view.states[it.index()].stats) {
        let mean = duration(stats.total_ns / stats.calls.max(1));
        text += &format!(", which has {} of {mean} on average", counted(stats.calls, "call"));
    }
    text += ".";
    let code =
        state.map_or_else(|| view.code_in_no_state(), |state| view.code(Scope::State(state)));
    let spinning = code.filtered(Location::is_spinning);
    let spinner = spinning
        .answering_functions()
        .first()
        .filter(|it| it.is_certain() && !is_region)
        .map(|it| it.location);
    if let Some(spinner) =
        spinner.filter(|it| !Location::is_system_library(&it.binary) && !it.binary.is_empty())
    {
        text += &format!(" Stack samples show them spinning in {}.", spinner.function);
    }
    if row.share - row.low >= crate::account::LARGE {
        text += &format!(
            " In up to {} of the run, all may be blocked instead.",
            percent(row.share - row.low)
        );
    }
    let advice = match info {
        _ if is_region => {
            "Share the work more evenly, for example with `schedule(dynamic)`, or give each region more of it."
        }
        Some(info) if info.is_wait_for_threads() && info.role != Role::Barrier => {
            "Hold the lock for less long, or split what it guards."
        }
        _ => "Divide the work into more and smaller pieces, or share them more evenly.",
    };
    let finding = Finding::new(FindingKind::LoadImbalance, row.share, text, advice);
    Some(finding.in_state(view, opener.or(state)))
}
