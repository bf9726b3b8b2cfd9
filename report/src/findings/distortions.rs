//! What makes the report's other figures doubtful.

use timed_state_profile::{Merged, MpiKind, RankSet};

use super::{Finding, FindingKind};
use crate::advice::LEAST_NS;
use crate::units::percent;
use crate::{View, shortcomings};

/// If recording the calls takes less than this share of the thread time, the overhead is left to the report's notes.
const LEAST_OVERHEAD: f64 = 0.05;

pub(super) fn of(view: &View<'_>) -> Vec<Finding> {
    [incomplete(view), descheduled(view), overhead(view)].into_iter().flatten().collect()
}

fn each(ranks: &RankSet) -> impl Iterator<Item = u32> {
    ranks.ranges().iter().cloned().flatten()
}

fn incomplete(view: &View<'_>) -> Option<Finding> {
    let summary = view.summary;
    let (sentences, missing) = (shortcomings(summary), summary.missing());
    if sentences.is_empty() || view.options.quiet_about_ranks {
        return None;
    }
    let advice = match missing.is_empty() {
        true => "`timed-state top --once` on the run's folder shows where they were.",
        false => "See in the job's log why, and check that every rank gets TIMED_STATE_DIR.",
    };
    let share = (missing.len() + summary.unfinished.len()) as f64 / f64::from(summary.size.max(1));
    let finding = Finding::new(FindingKind::Incomplete, share, sentences.join(" "), advice);
    Some(finding.on_ranks(each(&missing).chain(each(&summary.unfinished))))
}

fn descheduled(view: &View<'_>) -> Option<Finding> {
    let (summary, scheduling) = (view.summary, &view.summary.scheduling);
    let (text, advice) = crate::scheduling::warning(scheduling, summary.size)?;
    let finding =
        Finding::new(FindingKind::Descheduled, view.share_of(scheduling.wait_ns), text, advice);
    Some(finding.on_ranks(each(&scheduling.descheduled).filter(|_| summary.size > 1)))
}

fn overhead(view: &View<'_>) -> Option<Finding> {
    let summary = view.summary;
    let cost_ns = |state: &Merged| summary.origin.clock.cost_ns(&state.stats);
    let (polls, states): (Vec<_>, Vec<_>) =
        view.all_entered().partition(|&(state, _)| view.kind(state) == Some(MpiKind::Poll));
    let [polls_ns, calls_ns] = [&polls, &states]
        .map(|states| states.iter().map(|(_, state)| cost_ns(state)).fold(0, u64::saturating_add));
    // A polling loop would go on as long without us, and starting up or saving distorts no state.
    if view.share_of(calls_ns) < LEAST_OVERHEAD || calls_ns < LEAST_NS {
        return None;
    }
    let share = view.share_of(view.all_overhead_ns().saturating_sub(polls_ns));
    let (costliest, _) =
        states.into_iter().max_by_key(|&(id, state)| (cost_ns(state), view.tie_break(id)))?;
    let text = format!(
        "Overhead: recording takes {} of the thread time, and {} costs the most.",
        percent(share),
        view.label(costliest)
    );
    let mut advice = view.advice();
    let cure = match advice.setting {
        Some(_) => advice.sentences.pop(),
        None => advice.sentences.into_iter().next(),
    };
    let cure = cure.unwrap_or_else(|| {
        "Call it less often, or turn it off with TIMED_STATE_FILTER.".to_owned()
    });
    let finding =
        Finding::new(FindingKind::Overhead, share, text, cure).in_state(view, Some(costliest));
    Some(Finding { setting: advice.setting, ..finding })
}
