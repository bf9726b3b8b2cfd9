//! Where the program does its own work.

use timed_state_profile::{Arrange, Incident, Role, Spent, StateId};

use super::{Finding, FindingKind};
use crate::View;
use crate::account::LARGE;
use crate::code::Verdict;
use crate::units::{counted, percent};

const MAX_HOT_SPOTS: usize = 3;
const ADVICE_ON_SLEEP: &str = "Look for sleeps, locks, pipes and other processes there.";

/// The largest comes first.
pub(super) fn of(view: &View<'_>) -> Vec<Finding> {
    let is_measured = |state: StateId| view.caveat(&view.states[state.index()].stats).is_none();
    let states = view.summary.account.states.iter();
    let mut spots: Vec<_> =
        states.filter(|(state, it)| it.work_ns > 0 && state.is_none_or(is_measured)).collect();
    spots.arrange_by_key(|&(&state, spent)| {
        (std::cmp::Reverse(spent.work_ns), view.tie_break(state))
    });
    let finding = |(state, spent): (&Option<StateId>, &Spent)| match *state {
        Some(state) => hot_spot(view, state, spent),
        None => untimed(view, spent),
    };
    spots.into_iter().take(MAX_HOT_SPOTS).map(finding).collect()
}

/// Says so if most of the time was not spent on a core.
fn asleep(spent: &Spent) -> Option<String> {
    let part = spent.blocked_ns as f64 / spent.work_ns.max(1) as f64;
    (part > 0.5).then(|| format!(" The thread is blocked for {} of that.", percent(part.min(1.0))))
}

fn hot_spot(view: &View<'_>, state: StateId, spent: &Spent) -> Finding {
    let (info, stats) = (&view.summary.states[state], &view.states[state.index()].stats);
    let (share, asleep) = (view.account().share_of(spent.work_ns), asleep(spent));
    let code = view.verdict_on_code(Some(state)).filter(|_| asleep.is_none());
    let text = format!(
        "Hot spot: {} itself takes {} of the run, in {}.{}{}",
        view.label(state),
        view.marked_self(stats, percent(share)),
        counted(stats.calls, "call"),
        counted_within(view, state).unwrap_or_default(),
        asleep.as_ref().or(code.as_ref().map(|code| &code.text)).map_or("", String::as_str),
    );
    let function = code.as_ref().and_then(|code| code.function.clone());
    let advice = match code {
        _ if info.role == Role::Lock => {
            "Hold the lock for less long, or split what it guards.".to_owned()
        }
        _ if share < LARGE => "No state stands out, so look at the large call paths.".to_owned(),
        _ if asleep.is_some() => ADVICE_ON_SLEEP.to_owned(),
        Some(code) => code.advice,
        None if info.file.is_empty() => "Tuning pays here.".to_owned(),
        None => format!("Tuning pays at {}:{}.", info.file, info.line),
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

fn untimed(view: &View<'_>, spent: &Spent) -> Finding {
    let (summary, asleep) = (view.summary, asleep(spent));
    let code = view.verdict_on_code(None).filter(|_| asleep.is_none());
    let share = view.account().share_of(spent.work_ns);
    let of_no_state = format!("No state: {} of the run is {}.", percent(share), crate::UNTIMED);
    let (share, text) = match &code {
        Some(Verdict { headline: Some((share, headline)), .. }) => (*share, headline.clone()),
        Some(code) => (share, of_no_state + &code.text),
        None => (share, of_no_state + asleep.as_deref().unwrap_or_default()),
    };
    let asked = summary.origin.process.settings.get("TIMED_STATE_STACKS");
    let was_sampled = asked.is_some_and(|asked| !asked.is_empty())
        && summary.incidents.get(Incident::ThreadUnsampled) == 0;
    let advice = match &code {
        Some(code) => &code.advice,
        None if asleep.is_some() => ADVICE_ON_SLEEP,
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
