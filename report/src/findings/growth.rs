//! What gets worse as the run goes on: a state that grows, a sudden change, and imbalance that builds up.

use std::ops::Range;

use timed_state_profile::{
    Arrange, Axis, IO_GROUP, MpiKind, RankSet, Series, SortedMap, StateId, Track, Tracks, Workload,
    can_wait,
};

use super::{Finding, FindingKind};
use crate::trend::{Rise, points, rise, without_split_calls};
use crate::units::{amount, count, duration, fine_duration, percent};
use crate::{Label, View};

const MAX_FINDINGS: usize = 2;
/// The rise must have cost this share of the run, and this much time on each rank.
const LEAST_SHARE: f64 = 0.03;
const LEAST_NS: f64 = 5e6;
/// Waiting is a difference of times, so a small change in one core's speed multiplies it.
const LEAST_SHARE_OF_WAITING: f64 = 0.15;

/// By how much a time must rise, and the busiest rank's work over the mean.
#[derive(Clone, Copy)]
struct Factors {
    time: f64,
    imbalance: f64,
}

impl Factors {
    /// A core that shares its resources can run 40% slower for seconds at a time. In a long run that shows as
    /// scatter, but in a short one it can last to the end.
    fn of(series: &Series) -> Self {
        match series.wall_ns.sum() / u64::from(series.ranks.max(1)) {
            ..30_000_000_000 => Self { time: 1.5, imbalance: 1.25 },
            _ => Self { time: 1.25, imbalance: 1.15 },
        }
    }
}

/// The series of a view, with what several of its findings need.
struct SeriesView<'a> {
    view: &'a View<'a>,
    series: &'a Series,
    states: SortedMap<StateId, Tracks>,
    /// Those that are judged.
    bins: Range<usize>,
    thread_ns: f64,
    least: Factors,
}

pub(super) fn of(view: &View<'_>) -> Vec<Finding> {
    let series = &view.summary.series;
    let thread_ns = series.thread_ns().sum() as f64;
    let (states, bins) = (series.by_state(), series.unswitched_bins());
    let series_view =
        SeriesView { view, series, states, bins, thread_ns, least: Factors::of(series) };
    let imbalance = series_view.imbalance();
    let told = imbalance.as_ref().and_then(|finding| finding.state.as_ref()).map(|cause| cause.id);
    // Idle threads are in no state, and are idle for longer whenever anything else grows.
    let untimed = (view.summary.threads <= view.summary.ranks.len()).then_some(None);
    let states = series_view.states.keys().map(|&state| Some(state)).chain(untimed);
    let (waits, work): (Vec<_>, Vec<_>) =
        states.filter(|&state| told != Some(state)).partition(|&state| series_view.can_wait(state));
    let of_states = |states: Vec<_>| {
        let mut findings: Vec<_> =
            states.into_iter().filter_map(|state| series_view.of_state(state)).collect();
        findings.arrange_by(|first, second| second.share.total_cmp(&first.share));
        findings
    };
    let mut findings: Vec<_> = imbalance.into_iter().chain(of_states(work)).collect();
    // Whoever waits for work that grows is its victim.
    if findings.is_empty() {
        findings = of_states(waits);
    }
    if findings.is_empty() {
        findings.extend(series_view.of_whole_steps());
    }
    findings.truncate(MAX_FINDINGS);
    findings
}

fn quotient(amount: &Track, per: &Track, bins: &Range<usize>) -> f64 {
    amount.sum_of(bins.clone()) as f64 / per.sum_of(bins.clone()).max(1) as f64
}

impl SeriesView<'_> {
    fn has_steps(&self) -> bool {
        self.series.grid.axis == Axis::Steps
    }

    fn can_wait(&self, state: Option<StateId>) -> bool {
        state.is_some_and(|state| can_wait(&self.view.summary.states[state]))
    }

    /// The rise of `time` for each of `per`, and the share of `whole_ns` that it has cost, if that matters.
    fn rise_of(&self, time: &Track, per: &Track, whole_ns: f64) -> Option<(Rise, f64)> {
        if !self.matters(time.sum() as f64, whole_ns) {
            return None;
        }
        let points =
            points(self.bins.clone(), |bin| time.get(bin) as f64, |bin| per.get(bin) as f64);
        let points = if self.has_steps() { points } else { without_split_calls(&points) };
        let rise =
            rise(&points, self.least.time).filter(|rise| self.matters(rise.excess, whole_ns))?;
        let share = rise.excess.min(time.sum() as f64) / whole_ns;
        Some((rise, share))
    }

    fn matters(&self, ns: f64, whole_ns: f64) -> bool {
        ns >= LEAST_SHARE * whole_ns && ns >= LEAST_NS * f64::from(self.series.ranks)
    }

    /// The step at which a rise began, or else the time.
    fn moment(&self, rise: &Rise) -> String {
        let (series, onset) =
            (self.series, rise.onset.unwrap_or(self.bins.start.saturating_sub(1) as f64));
        let (bin, within) = (onset as usize, |range: Range<u64>| {
            range.start
                + (range.end.saturating_sub(range.start) as f64 * onset.fract()).round() as u64
        });
        if self.has_steps() {
            format!("step {}", count(series.grid.bins().nth(bin).map_or(0, within)))
        } else if onset == 0.0 {
            "the start".to_owned()
        } else {
            format!(
                "{} into the run",
                duration(within(series.start_ns(bin)..series.start_ns(bin + 1)))
            )
        }
    }

    /// The finding that `what` has risen from one time to another. `unit` follows the times.
    fn finding(&self, rise: &Rise, share: f64, what: &str, unit: &str, detail: &str) -> Finding {
        let (moment, cost) = (self.moment(rise), percent(share));
        let [before, after] = [rise.before, rise.after].map(fine_duration);
        let (text, advice) = match rise.is_sudden {
            true => (
                format!("Sudden change: at {moment}, {what} jumps from {before} to {after}{unit}"),
                "See what changed then, in the program or on the machine.",
            ),
            false => (
                format!("Growing: from {moment} on, {what} rises from {before} to {after}{unit}"),
                "Look for data that pile up, or that lose their order in memory.",
            ),
        };
        let text = format!("{text}, which has cost {cost} of the run.{detail}");
        Finding::new(FindingKind::Growing, share, text, advice)
    }

    fn own_ns(&self, state: Option<StateId>) -> Track {
        match state {
            Some(state) => self.states.get(&state).map(Tracks::own_ns).unwrap_or_default(),
            None => self.series.untimed_ns.clone(),
        }
    }

    /// The calls that `state` makes itself. The number of polls, and of calls on files, says nothing of progress.
    fn calls_from(&self, state: Option<StateId>) -> Track {
        let (nodes, mut calls) = (self.series.paths.nodes(), Track::default());
        let shows_progress = |state: StateId| {
            self.view.kind(state) != Some(MpiKind::Poll)
                && self.view.summary.states[state].group != IO_GROUP
        };
        for node in nodes.iter().filter(|node| shows_progress(node.state)) {
            if node.parent.map(|parent| nodes[parent.index()].state) == state {
                calls.add(&node.value.calls);
            }
        }
        calls
    }

    fn of_state(&self, state: Option<StateId>) -> Option<Finding> {
        let (view, own_ns) = (self.view, self.own_ns(state));
        if !self.matters(own_ns.sum() as f64, self.thread_ns) {
            return None;
        }
        let calls = state.map(|state| self.states[&state].calls.clone()).unwrap_or_default();
        let (steps, between) = (&self.series.steps, self.calls_from(state));
        let rise_for = |per, unit| Some((self.rise_of(&own_ns, per, self.thread_ns)?, per, unit));
        let ((rise, share), per, unit) = if self.has_steps() {
            // What is called only every few steps falls unevenly into the bins, which hides its trend. Longer calls
            // are no growth if they are fewer, though.
            let slows_steps = |((rise, _), ..): &((Rise, f64), &Track, &str)| {
                quotient(&own_ns, steps, &rise.late)
                    > self.least.time * quotient(&own_ns, steps, &rise.early)
            };
            rise_for(steps, " a step")
                .or_else(|| rise_for(&calls, " a call").filter(slows_steps))?
        } else if state.is_some_and(|state| view.summary.states[state].is_wrapped_call()) {
            // The calls of a function of MPI or of the C library come from all over the program, so they are no measure of progress.
            return None;
        } else if calls.sum_of(self.bins.clone()) > 0 {
            // Without steps, a state's own calls measure the progress.
            // The mean call also gets longer if threads with short ones end.
            let thread_ns = self.series.thread_ns();
            let threads = |bins: &Range<usize>| quotient(&thread_ns, &self.series.wall_ns, bins);
            rise_for(&calls, " a call")
                .filter(|((rise, _), ..)| threads(&rise.late) > 0.8 * threads(&rise.early))?
        } else {
            // One that stays open has only the calls that it makes.
            rise_for(&between, " between one call and the next")?
        };
        if self.can_wait(state) && share < LEAST_SHARE_OF_WAITING {
            return None;
        }
        let [early, late] = [&rise.early, &rise.late].map(|bins| quotient(&calls, per, bins));
        let are_calls_more = late > self.least.time * early;
        let detail = match are_calls_more {
            true => format!(" Its calls go from {} to {} a step.", amount(early), amount(late)),
            false => String::new(),
        };
        let what = match state {
            Some(state) => format!("the self time of {}", view.label(state)),
            None => format!("the time in no state, {},", crate::UNTIMED),
        };
        let mut finding = self.finding(&rise, share, &what, unit, &detail).in_state(view, state);
        if are_calls_more {
            "See why it is called more often, as when a solver converges more slowly."
                .clone_into(&mut finding.advice);
        } else if self.can_wait(state) {
            "Ranks or threads wait longer for each other, or send more; a trace can tell which."
                .clone_into(&mut finding.advice);
        }
        Some(finding)
    }

    /// For when steps get slower, though no one state grows enough to be named.
    fn of_whole_steps(&self) -> Option<Finding> {
        let Series { wall_ns, steps, .. } = self.series;
        let (rise, share) = self.rise_of(wall_ns, steps, wall_ns.sum() as f64)?;
        Some(self.finding(&rise, share, "the time of a step", "", " No one state accounts for it."))
    }

    /// Bins of wall time may all lie between two meetings of the ranks. Any imbalance then seems to begin at the moment
    /// when the first rank has finished its share.
    fn ranks_meet_repeatedly(&self, bins: &Range<usize>) -> bool {
        let meetings = self.states.iter().filter(|&(&state, _)| self.can_wait(Some(state)));
        let calls: u64 = meetings.map(|(_, tracks)| tracks.calls.sum_of(bins.clone())).sum();
        calls > 2 * u64::from(self.series.ranks)
    }

    /// Whether the ranks had yet to begin their loop before `rise`. The call in which they wait most afterwards was then
    /// far rarer, whereas imbalance can only make it rarer afterwards.
    fn ends_set_up(&self, rise: &Rise) -> bool {
        let waits = self.series.paths.nodes().iter().filter(|node| {
            self.can_wait(Some(node.state)) && self.view.kind(node.state) != Some(MpiKind::Poll)
        });
        waits.max_by_key(|node| node.value.self_ns.sum_of(rise.late.clone())).is_some_and(|node| {
            let rate = |bins| quotient(&node.value.calls, &self.series.wall_ns, bins);
            rate(&rise.early) < rate(&rise.late) / 2.0
        })
    }

    fn imbalance(&self) -> Option<Finding> {
        let (view, series) = (self.view, self.series);
        let (useful_ns, ranks) =
            (series.useful_ns(view.summary.states.as_slice()), f64::from(series.ranks));
        let most =
            |bin| series.busiest.iter().map(|rank| rank.useful_ns.get(bin)).max().unwrap_or(0);
        let points = points(
            self.bins.clone(),
            |bin| most(bin) as f64,
            |bin| useful_ns.get(bin) as f64 / ranks,
        );
        let whole_ns = series.wall_ns.sum() as f64;
        let rise = rise(&points, self.least.imbalance)
            .filter(|rise| self.matters(rise.excess * ranks, whole_ns))
            .filter(|rise| self.has_steps() || self.ranks_meet_repeatedly(&rise.late))
            .filter(|rise| self.has_steps() || !self.ends_set_up(rise))?;

        // Ranks that take turns at being late are no imbalance, so the same one has to stay ahead of the mean.
        let ahead = |rank: &Workload, bins| quotient(&rank.useful_ns, &useful_ns, bins) * ranks;
        let mut late: Vec<_> =
            series.busiest.iter().map(|rank| (rank, ahead(rank, &rise.late))).collect();
        late.arrange_by(|first, second| second.1.total_cmp(&first.1));
        let &(worst, factor) =
            late.first().filter(|(_, factor)| *factor > rise.before.midpoint(rise.after))?;
        late.retain(|&(_, own)| own > factor.midpoint(1.0));

        let states = worst.states.iter().map(|(state, own)| (Some(*state), own));
        let gain = |&(state, own): &(Option<StateId>, &Track)| {
            let all = self.own_ns(state);
            let lead =
                |bins| quotient(own, &useful_ns, bins) * ranks - quotient(&all, &useful_ns, bins);
            lead(&rise.late) - lead(&rise.early)
        };
        let (state, _) =
            states.chain([(None, &worst.untimed_ns)]).max_by(|a, b| gain(a).total_cmp(&gain(b)))?;

        let share = rise.excess * ranks / whole_ns;
        let text = format!(
            "{}, the busiest rank's work goes from {:.2} to {:.2} times the mean, which has cost {} of the run. It gathers on {}{}, {}.",
            match rise.is_sudden {
                true => format!("Sudden imbalance: at {}", self.moment(&rise)),
                false => format!("Imbalance builds up: from {} on", self.moment(&rise)),
            },
            rise.before,
            rise.after,
            percent(share),
            RankSet::from_iter(late.iter().map(|(rank, _)| rank.rank)).label(),
            if late.len() == Finding::MAX_RANKS { " and others" } else { "" },
            super::within(view, state),
        );
        let advice = "Share the work out again as the run goes on.";
        let finding = Finding::new(FindingKind::Growing, share, text, advice).in_state(view, state);
        Some(finding.on_ranks(late.iter().map(|(rank, _)| rank.rank)))
    }
}
