//! Where a healthy run spends its time.

use timed_state_profile::{Arrange, MpiKind, Role, StateId};

use super::{Finding, FindingKind};
use crate::View;
use crate::code::{Scope, Verdict};
use crate::units::{counted, duration, percent};

const MAX_HOT_SPOTS: usize = 3;
/// After the largest, a hot spot needs this share of the thread time.
const LEAST_SHARE: f64 = 0.1;

pub(super) fn of(view: &View<'_>) -> Vec<Finding> {
    let states = view.all_entered().filter(|&(id, state)| {
        view.kind(id) != Some(MpiKind::SetUp) && view.caveat(&state.stats).is_none()
    });
    let mut spots: Vec<_> = states.map(|(id, state)| (Some(id), state.stats.own_ns())).collect();
    spots.push((None, view.summary.untimed_ns()));
    spots.arrange_by_key(|&(state, ns)| (std::cmp::Reverse(ns), view.tie_break(state)));
    let large = spots.into_iter().take(MAX_HOT_SPOTS).enumerate();
    let large =
        large.filter(|&(at, (_, ns))| ns > 0 && (at == 0 || view.share_of(ns) >= LEAST_SHARE));
    let finding = |(_, (state, ns)): (_, (Option<StateId>, _))| match state {
        Some(state) => hot_spot(view, state, view.share_of(ns)),
        None => untimed(view, view.share_of(ns)),
    };
    large.map(finding).collect()
}

fn hot_spot(view: &View<'_>, state: StateId, share: f64) -> Finding {
    let (info, stats) = (&view.summary.states[state], &view.states[state.index()].stats);
    let code = view.verdict_on_code(Scope::State(state)).filter(|_| view.kind(state).is_none());
    let text = format!(
        "Hot spot: {} itself takes {} of the thread time, in {}.{}{}",
        view.label(state),
        view.marked_self(stats, percent(share)),
        counted(stats.calls, "call"),
        counted_within(view, state).unwrap_or_default(),
        code.as_ref().map_or("", |code| &code.text),
    );
    let function = code.as_ref().and_then(|code| code.function.clone());
    let advice = match (info.role, code) {
        _ if view.kind(state).is_some() => "Try to call it less often.".to_owned(),
        (Role::Lock, _) => "Hold the lock for less long, or split what it guards.".to_owned(),
        _ if info.is_team_barrier() => {
            "Threads wait there for each other; share their work more evenly, or use `nowait`."
                .to_owned()
        }
        _ if share < LEAST_SHARE => {
            "No state stands out, so look at the large call paths.".to_owned()
        }
        (_, Some(code)) => code.advice,
        _ if info.file.is_empty() => "Tuning pays here.".to_owned(),
        _ => format!("Tuning pays at {}:{}.", info.file, info.line),
    };
    Finding::new(FindingKind::HotSpot, share, text, advice)
        .in_state(view, Some(state))
        .in_function(function)
}

/// Says so if the state's self time has that of calls which were only counted.
fn counted_within(view: &View<'_>, state: StateId) -> Option<String> {
    // Samples give such calls a time of their own.
    if view.has_samples() {
        return None;
    }
    let paths = view.summary.tree.nodes();
    let callees =
        paths.iter().filter(|path| path.parent.is_some_and(|it| paths[it.index()].state == state));
    let counted = callees.filter(|path| path.value.stats.calls_only.is_of_state);
    let largest =
        counted.max_by_key(|path| (path.value.stats.total_ns, view.tie_break(path.state)))?;
    Some(format!(
        " That includes the calls that were only counted, such as those of {}.",
        view.label(largest.state)
    ))
}

fn untimed(view: &View<'_>, share: f64) -> Finding {
    let (summary, code) = (view.summary, view.verdict_on_code(Scope::Untimed));
    let idle =
        if summary.threads > summary.ranks.len() { " Idle threads count here too." } else { "" };
    let of_no_state = format!("{} of the thread time is {}.", percent(share), crate::UNTIMED);
    let text = match &code {
        Some(Verdict { headline: Some(headline), .. }) => headline.clone(),
        Some(code) => format!("No state: {of_no_state}{}{idle}", code.text),
        None => format!("No state: {of_no_state}{idle}"),
    };
    let asked = summary.origin.process.settings.get("TIMED_STATE_STACKS");
    let was_sampled = asked.is_some_and(|asked| !asked.is_empty())
        && summary.incidents.get(timed_state_profile::Incident::ThreadUnsampled) == 0;
    let advice = match &code {
        Some(code) => &code.advice,
        None if view.has_samples() || was_sampled => {
            "To see what takes it, run for longer, so that it gets more stack samples."
        }
        None => {
            "To see what takes it, set TIMED_STATE_STACKS=1, or annotate the code that runs there."
        }
    };
    let finding = Finding::new(FindingKind::Untimed, share, text, advice).in_state(view, None);
    finding.in_function(code.and_then(|code| code.function))
}

/// Threads that enter no state are in no exact figure, so only samples can show that they do the work.
pub(super) fn other_threads(view: &View<'_>) -> Option<Finding> {
    let ns = view.code(Scope::OtherThreads).whole_ns;
    let share = ns as f64 / ns.saturating_add(view.summary.thread_ns).max(1) as f64;
    let code = view.verdict_on_code(Scope::OtherThreads).filter(|_| share >= LEAST_SHARE)?;
    let text = format!(
        "Other threads: those that enter no state take ~{} of CPU time, besides the thread time.{}",
        duration(ns),
        code.text,
    );
    let finding = Finding::new(FindingKind::Untimed, share, text, code.advice);
    Some(finding.in_state(view, None).in_function(code.function))
}
