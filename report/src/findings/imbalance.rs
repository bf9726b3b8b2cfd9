//! Ranks that wait for others which always have more to do.

use timed_state_profile::{MainCode, MpiKind, RankGroup, RankLoad, RankSet, RankSpread, StateId};

use super::messages::heaviest;
use super::{Finding, FindingKind, within};
use crate::account::LARGE;
use crate::units::{counted, duration, percent};
use crate::{Label, View};

/// What the busiest ranks do that the others do less.
struct Excess<'a> {
    ranks: Vec<u32>,
    state: Option<StateId>,
    /// The function that has most of it, and its part.
    function: Option<(&'a str, f64)>,
}

impl<'a> Excess<'a> {
    fn of(view: &'a View<'_>) -> Self {
        let (summary, balance) = (view.summary, &view.summary.balance);
        let ranks = u64::from(summary.useful.ranks);
        let middle_ns = summary.useful.mean_ns(ranks).midpoint(summary.useful.max_ns);
        let is_overloaded = |load: &&RankLoad| load.useful_ns > middle_ns;
        let overloaded: Vec<_> =
            balance.busiest.iter().filter(is_overloaded).map(|load| load.place.rank).collect();

        let states =
            view.all_entered().filter(|&(state, _)| !summary.states[state].is_wrapped_call());
        let spreads = states.map(|(state, _)| (Some(state), &balance.states[state.index()].own));
        // A state that is longest on another rank may be what the others do to pass the time.
        let weight = |spread: &RankSpread| {
            spread.excess_ns(ranks) / if overloaded.contains(&spread.slowest.rank) { 1 } else { 4 }
        };
        let state = spreads
            .chain([(None, &balance.untimed)])
            .max_by_key(|&(state, spread)| (weight(spread), view.tie_break(state)));
        let state = state.and_then(|(state, _)| state);
        Self { ranks: overloaded, state, function: view.uneven_function(state) }
    }

    /// Whether most of it is code that no other rank runs.
    fn is_serial(&self, view: &View<'_>) -> bool {
        let function = self.function.filter(|&(_, part)| part > 0.5).map(|(name, _)| name);
        let of_state = MainCode { state: self.state, function: "".into() };
        let of_function = function.map(|name| MainCode { function: name.into(), ..of_state });
        [Some(of_state), of_function].iter().flatten().any(|code| ranks_that_run(view, code) == 1)
    }
}

fn ranks_that_run(view: &View<'_>, MainCode { state, function }: &MainCode) -> u32 {
    let summary = view.summary;
    let of_function = summary.functions.of(*state).find(|&(name, _)| name == &**function);
    let of_state = state.map(|state| &summary.balance.states[state.index()].own);
    of_function.map(|(_, spread)| spread).or(of_state).map_or(summary.useful.ranks, |it| it.ranks)
}

/// `share` is the part of the run in which ranks wait for them.
pub(super) fn of(view: &View<'_>, share: f64) -> Option<Finding> {
    let excess = (share >= LARGE).then(|| Excess::of(view))?;
    let (useful, others) = (
        &view.summary.useful,
        if excess.ranks.len() == Finding::MAX_RANKS { " and others" } else { "" },
    );
    let busiest = RankSet::from_iter(excess.ranks.iter().copied()).label() + others;
    let waiting = format!("{} of the run is waiting for {busiest}", percent(share));
    let place = within(view, excess.state);
    let of_samples = excess
        .function
        .filter(|(name, _)| !view.is_function_of(excess.state, name))
        .map(|(name, part)| format!(" Stack samples put ~{} of it in {name}.", percent(part)));
    let of_samples = of_samples.unwrap_or_default();

    let (kind, text, advice) = if let Some((text, advice)) = masters(view).or_else(|| teams(view)) {
        (FindingKind::LoadImbalance, format!("Different code: {waiting}. {text}"), advice)
    } else if excess.is_serial(view) {
        let text = format!(
            "Serial section: {waiting}, which alone spends time {place}.{of_samples} Shared among all ranks, it would allow a speed-up of {:.2}.",
            1.0 / (1.0 - share).max(f64::EPSILON),
        );
        (
            FindingKind::Serial,
            text,
            "Let all ranks take part in it, or overlap it with their work.".to_owned(),
        )
    } else {
        let text = format!(
            "Load imbalance: {waiting}. Rank {} works for {} and the mean rank for {}; most of the difference is {place}.{of_samples}",
            useful.slowest.rank,
            duration(useful.max_ns),
            duration(useful.mean_ns(useful.ranks.into())),
        );
        (
            FindingKind::LoadImbalance,
            text,
            "Share that work more evenly among the ranks.".to_owned(),
        )
    };
    let finding = Finding::new(kind, share, text, advice).in_state(view, excess.state);
    Some(
        finding
            .in_function(excess.function.map(|(name, _)| name.to_owned()))
            .on_ranks(excess.ranks),
    )
}

/// The sentence and the advice for a job in which some ranks only hand out work. They wait for single messages, while
/// a rank that merely has no share of the work waits in the same calls as the others.
fn masters(view: &View<'_>) -> Option<(String, String)> {
    let (summary, idle) = (view.summary, &view.summary.account.idle_ranks);
    let (path, _) = heaviest(view, |path, _| view.waits[path.index()].most_ns)?;
    let call = &summary.tree.nodes()[path.index()];
    let are_few = !idle.is_empty() && 2 * idle.len() <= summary.ranks.len();
    (are_few && view.kind(call.state) != Some(MpiKind::Collective)).then(|| {
        let text = format!(
            "Next to no work is done by {}, which waits in {} as a master does for its workers.",
            idle.label(),
            view.call_label(path)
        );
        (
            text,
            "If that is by design, add workers so that it counts for less, or let it work too."
                .to_owned(),
        )
    })
}

/// The same for a job in which the busiest ranks run code that others never do, and the other way round.
fn teams(view: &View<'_>) -> Option<(String, String)> {
    let summary = view.summary;
    let mean_ns = |group: &RankGroup| group.useful_ns / group.ranks.len().max(1);
    let groups = || summary.account.groups.iter();
    let busy = groups().find(|(_, group)| group.ranks.contains(summary.useful.slowest.rank))?;
    let is_apart = |code: &MainCode| {
        ranks_that_run(view, code) + ranks_that_run(view, busy.0) <= summary.useful.ranks
    };
    let others = groups().filter(|&(code, group)| is_apart(code) && group != busy.1);
    let other = others.max_by_key(|(_, group)| (group.ranks.len(), group.useful_ns))?;
    let describe = |(code, group): (&MainCode, &RankGroup)| {
        let name = code.state.map_or(code.function.to_string(), |state| view.label(state));
        format!("{name} takes {} on {}", duration(mean_ns(group)), group.ranks.label())
    };
    let (ranks, all_ns) = (
        busy.1.ranks.len() + other.1.ranks.len(),
        busy.1.useful_ns as f64 + other.1.useful_ns as f64,
    );
    let fitting = (ranks as f64 * busy.1.useful_ns as f64 / all_ns.max(1.0)).round() as u64;
    let advice = match fitting.min(ranks - 1) {
        more if more > busy.1.ranks.len() => {
            format!("Give the first {} of those {ranks}.", counted(more, "rank"))
        }
        _ => "Move work from the first to the second, or give the first more ranks.".to_owned(),
    };
    Some((format!("{}, and {}.", describe(busy), describe(other)), advice))
}
