//! Where a healthy run spends its time.

use timed_state_profile::{MpiKind, Role, StateId};

use super::{Finding, FindingKind};
use crate::View;
use crate::units::{counted, percent};

const MAX_HOT_SPOTS: usize = 3;
/// After the largest, a hot spot needs this share of the thread time.
const LEAST_SHARE: f64 = 0.1;

pub(super) fn of(view: &View<'_>) -> Vec<Finding> {
    let states = view.all_entered().filter(|&(id, state)| {
        view.kind(id) != Some(MpiKind::SetUp) && view.caveat(&state.stats).is_none()
    });
    let mut spots: Vec<_> = states.map(|(id, state)| (Some(id), state.stats.own_ns())).collect();
    spots.push((None, view.summary.untimed_ns()));
    spots.sort_by_key(|&(state, ns)| (std::cmp::Reverse(ns), view.tie_break(state)));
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
    let text = format!(
        "Hot spot: {} itself takes {} of the thread time, in {}.",
        view.label(state),
        view.marked_self(stats, percent(share)),
        counted(stats.calls, "call"),
    );
    let advice = match info.role {
        _ if view.kind(state).is_some() => "Try to call it less often.".to_owned(),
        Role::Lock => "Hold the lock for less long, or split what it guards.".to_owned(),
        _ if share < LEAST_SHARE => {
            "No state stands out, so look at the large call paths.".to_owned()
        }
        _ if info.file.is_empty() => "Tuning pays here.".to_owned(),
        _ => format!("Tuning pays at {}:{}.", info.file, info.line),
    };
    Finding::new(FindingKind::HotSpot, share, text, advice).in_state(view, Some(state))
}

fn untimed(view: &View<'_>, share: f64) -> Finding {
    let summary = view.summary;
    let idle =
        if summary.threads > summary.ranks.len() { " Idle threads count here too." } else { "" };
    let text =
        format!("No state: {} of the thread time is {}.{idle}", percent(share), crate::UNTIMED);
    let advice =
        "To see what takes it, annotate the code that runs there, or sample the program with perf.";
    Finding::new(FindingKind::Untimed, share, text, advice).in_state(view, None)
}
