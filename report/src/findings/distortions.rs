//! What makes the report's other figures doubtful.

use timed_state_profile::{Merged, MpiKind, RankSet};

use super::{Finding, FindingKind};
use crate::advice::LEAST_NS;
use crate::units::percent;
use crate::{View, shortcomings};

/// The variable that limits the threads of each library whose name has the first word.
const THREAD_VARIABLES: [(&str, &str); 3] = [
    ("openblas", "OPENBLAS_NUM_THREADS"),
    ("mkl", "MKL_NUM_THREADS"),
    ("blis", "BLIS_NUM_THREADS"),
];

fn each(ranks: &RankSet) -> impl Iterator<Item = u32> {
    ranks.ranges().iter().cloned().flatten()
}

pub(super) fn incomplete(view: &View<'_>) -> Option<Finding> {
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

pub(super) fn descheduled(view: &View<'_>) -> Option<Finding> {
    let (summary, scheduling) = (view.summary, &view.summary.scheduling);
    let (text, are_too_many) = crate::scheduling::warning(scheduling, summary.size)?;
    let advice = match are_too_many {
        true => fewer_threads(view),
        false => "Look for other processes on the same cores, or for a CPU quota.".to_owned(),
    };
    let account = view.account();
    let caused =
        if are_too_many { account.thread_waiting.share + account.serial.share } else { 0.0 };
    let finding =
        Finding::new(FindingKind::Descheduled, account.descheduled.share + caused, text, advice);
    Some(finding.on_ranks(each(&scheduling.descheduled).filter(|_| summary.size > 1)))
}

/// How to have no more threads than cores.
fn fewer_threads(view: &View<'_>) -> String {
    let summary = view.summary;
    let mut crowded =
        summary.scheduling.placements.iter().filter(|placement| placement.is_shared());
    let place =
        crowded.next().filter(|it| it.threads > it.ranks.len() && it.ranks.len() <= it.cores.len());
    let Some(each) = place.map(|it| it.cores.len() / it.ranks.len().max(1)) else {
        return "Run fewer ranks or threads, or bind them to cores of their own.".to_owned();
    };
    let binaries = || summary.stacks.locations.as_slice().iter().map(|location| &location.binary);
    let of_library =
        THREAD_VARIABLES.iter().filter(|(word, _)| binaries().any(|it| it.contains(word)));
    let of_openmp = view.all_entered().any(|(state, _)| summary.states[state].is_region());
    let variables =
        of_library.map(|&(_, variable)| variable).chain(of_openmp.then_some("OMP_NUM_THREADS"));
    match Vec::from_iter(variables.map(|variable| format!("{variable}={each}"))).join(" and ") {
        known if !known.is_empty() => format!("Set {known}, or give the job more cores."),
        _ => format!(
            "Start fewer threads, as with RAYON_NUM_THREADS={each} for rayon, or give the job more cores."
        ),
    }
}

pub(super) fn overhead(view: &View<'_>) -> Option<Finding> {
    let summary = view.summary;
    let cost_ns = |state: &Merged| summary.origin.clock.cost_ns(&state.stats);
    // A polling loop would go on as long without us, and starting up or saving distorts no state.
    let states: Vec<_> =
        view.all_entered().filter(|&(state, _)| view.kind(state) != Some(MpiKind::Poll)).collect();
    let (share, calls_ns) =
        (view.account().overhead.share, states.iter().map(|(_, it)| cost_ns(it)));
    if calls_ns.fold(0, u64::saturating_add) < LEAST_NS {
        return None;
    }
    let (costliest, _) =
        states.into_iter().max_by_key(|&(id, state)| (cost_ns(state), view.tie_break(id)))?;
    let text = format!(
        "Overhead: recording takes {} of the run, and {} costs the most.",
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
