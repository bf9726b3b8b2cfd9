//! `timed-state top`: where each rank is, or was when it last saved.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::ops::RangeInclusive;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use timed_state_profile::{
    EndedCall, Ending, LocationId, MpiKind, Profile, RankSet, StateId, ThreadStatus,
};
use timed_state_report::code::function_and_line;
use timed_state_report::text::wrap;
use timed_state_report::units::{self, counted};
use timed_state_report::{COLUMNS, FindingKind, Label, Pace, View};

use crate::load::load;
use crate::output::print;
use crate::runs::Source;

/// Show which state each rank and thread is in, for a running or a dead job
///
/// Ranks in the same place share a line, so the odd one out in a hang is plain to see. The places
/// are those of each rank's latest checkpoint. If the program calls step(), the current step and the recent rate
/// come first.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    source: Source,
    /// Print once, as plain text, and exit. This is also what happens without a terminal
    #[arg(long)]
    once: bool,
    /// How often to look again, such as 500ms
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = crate::duration)]
    every: Duration,
}

/// Allows for a slow file system, and for hosts whose clocks differ.
const GRACE_NS: u64 = 10_000_000_000;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    In(String),
    AbortedIn(String),
    Finished,
}

struct Rank {
    rank: u32,
    host: String,
    taken_unix_ns: u64,
    /// When a further checkpoint should long have come, if one was due.
    overdue_unix_ns: Option<u64>,
    pace: Option<Pace>,
    threads: Vec<ThreadPosition>,
}

/// Where a thread is, or a whole rank that is in no state.
struct ThreadPosition {
    place: Place,
    /// For how long the innermost state has been open.
    open_ns: Option<u64>,
    /// The thread's label, if its rank has others.
    thread: Option<String>,
    /// The call from which it last returned, if that says more than the place does.
    after: Option<Returned>,
}

struct Returned {
    call: String,
    ago_ns: u64,
}

/// A state's name, with the place from which it was called if that is known.
fn call_name(profile: &Profile, state: StateId, site: Option<LocationId>) -> String {
    let from = site.map(|site| format!(" from {}", function_and_line(&profile.call_sites[site])));
    profile.states[state.index()].name.clone() + &from.unwrap_or_default()
}

impl Returned {
    fn of(profile: &Profile, call: EndedCall) -> Self {
        Self { call: call_name(profile, call.state, call.site), ago_ns: call.ago_ns }
    }
}

impl Rank {
    fn of(profile: &Profile) -> Self {
        let place = |path| {
            if profile.ending == Ending::Aborted { Place::AbortedIn(path) } else { Place::In(path) }
        };
        let live = || profile.threads.iter().filter(|thread| thread.status == ThreadStatus::Live);
        let is_mpi = |call: &EndedCall| MpiKind::of(&profile.states[call.state.index()]).is_some();
        let mut threads: Vec<_> = live()
            .filter(|thread| !thread.open.is_empty())
            .map(|thread| {
                let names: Vec<_> = thread
                    .open
                    .iter()
                    .map(|open| call_name(profile, open.state, open.site))
                    .collect();
                ThreadPosition {
                    place: place(names.join(" > ")),
                    open_ns: thread.open.last().map(|open| open.open_ns),
                    thread: (profile.threads.len() > 1).then(|| thread.label()),
                    after: thread.latest.filter(is_mpi).map(|call| Returned::of(profile, call)),
                }
            })
            .collect();
        let whole_rank = |place| ThreadPosition { place, open_ns: None, thread: None, after: None };
        // A rank counts as finished from the start of `MPI_Finalize`, in which it can still hang.
        let goes_on = profile.ending != Ending::Aborted && profile.next_checkpoint_ns > 0;
        if profile.ending == Ending::Finished && !goes_on {
            threads = vec![whole_rank(Place::Finished)];
        } else if threads.is_empty() {
            let latest = live().filter_map(|thread| thread.latest).min_by_key(|call| call.ago_ns);
            let after = latest.map(|call| Returned::of(profile, call));
            threads.push(ThreadPosition { after, ..whole_rank(place("no state".to_owned())) });
        }

        let patience_ns = profile.next_checkpoint_ns.saturating_mul(2).saturating_add(GRACE_NS);
        Self {
            overdue_unix_ns: goes_on.then(|| profile.taken_unix_ns.saturating_add(patience_ns)),
            rank: profile.process.rank,
            host: profile.process.host.clone(),
            taken_unix_ns: profile.taken_unix_ns,
            pace: Pace::of(&profile.series),
            threads,
        }
    }
}

/// Ranks whose checkpoints have stopped stand apart from those that go on in the same place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Situation<'a> {
    place: &'a Place,
    after: Option<&'a str>,
    overdue: bool,
}

/// The threads that are in one situation.
#[derive(Default)]
struct ThreadSet<'a> {
    ranks: RankSet,
    host: &'a str,
    threads: u64,
    /// The label of one of them.
    thread: Option<&'a str>,
    open_ns: Option<RangeInclusive<u64>>,
    returned_ns: Option<RangeInclusive<u64>>,
    age_ns: Option<RangeInclusive<u64>>,
    /// The steps that they are in.
    steps: Option<RangeInclusive<u64>>,
}

fn widen(range: &mut Option<RangeInclusive<u64>>, value: u64) {
    *range = Some(
        range
            .take()
            .map_or(value..=value, |range| value.min(*range.start())..=value.max(*range.end())),
    );
}

fn span(range: &RangeInclusive<u64>) -> String {
    match [range.start(), range.end()].map(|&ns| units::duration(ns)) {
        [least, most] if least == most => most,
        [least, most] => format!("{least} to {most}"),
    }
}

/// The view, and whether every rank has ended.
fn view(source: &Source) -> Result<(String, bool)> {
    let loaded = load(source, Rank::of)?;
    let now =
        SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as u64);
    let mut sets: BTreeMap<Situation<'_>, ThreadSet<'_>> = BTreeMap::new();
    for rank in &loaded.ranks {
        let overdue = rank.overdue_unix_ns.is_some_and(|since| now > since);
        for ThreadPosition { place, open_ns, thread, after } in &rank.threads {
            let call = after.as_ref().map(|after| after.call.as_str());
            let set = sets.entry(Situation { place, after: call, overdue }).or_default();
            after.iter().for_each(|after| widen(&mut set.returned_ns, after.ago_ns));
            set.ranks.insert(rank.rank..=rank.rank);
            (set.host, set.threads) = (&rank.host, set.threads + 1);
            set.thread = thread.as_deref();
            open_ns.iter().for_each(|&ns| widen(&mut set.open_ns, ns));
            let pace = rank.pace.filter(|_| *place != Place::Finished);
            pace.iter().for_each(|pace| widen(&mut set.steps, pace.steps));
            widen(&mut set.age_ns, now.saturating_sub(rank.taken_unix_ns));
        }
    }
    let mut sets: Vec<_> = sets.into_iter().collect();
    sets.sort_by_key(|(_, set)| std::cmp::Reverse(set.ranks.len()));

    let (summary, mut out) = (&loaded.summary, String::new());
    let title = format!(
        "timed-state: {}, {}, {} of wall time",
        summary.origin.process.program(),
        counted(summary.size.into(), "rank"),
        units::duration(summary.wall.max_ns)
    );
    std::iter::once(&title)
        .chain(&loaded.options.remarks)
        .for_each(|line| wrap(&mut out, line, COLUMNS));
    let running = sets.iter().any(|(situation, _)| matches!(situation.place, Place::In(_)));
    let whole = View::new(summary, &loaded.options);
    let growing = whole.findings().iter().filter(|finding| finding.kind == FindingKind::Growing);
    progress(&loaded.ranks, running)
        .iter()
        .chain(growing.map(|finding| &finding.text))
        .for_each(|line| wrap(&mut out, line, COLUMNS));
    out.push('\n');
    for (situation, set) in &sets {
        describe(&mut out, *situation, set);
    }
    let missing = summary.missing();
    if !missing.is_empty() {
        wrap(&mut out, &format!("no checkpoint from {}", missing.label()), COLUMNS);
    }
    Ok((out, missing.is_empty() && !running))
}

/// The step and the rate of the rank that is furthest behind, which the others will have to wait for.
fn progress(ranks: &[Rank], is_running: bool) -> Option<String> {
    let pace = ranks.iter().filter_map(|rank| rank.pace).min_by_key(|pace| pace.steps)?;
    let mut line = match is_running {
        true => format!(
            "In step {} for {}.",
            units::count(pace.steps),
            units::duration(pace.since_step_ns)
        ),
        false => format!("Ended after {}.", counted(pace.steps, "step")),
    };
    if let Some(recent_ns) = pace.recent_ns.filter(|&ns| ns > 0.0) {
        let rate = match 1e9 / recent_ns {
            rate if rate >= 1.0 => format!("{} steps/s", units::amount(rate)),
            rate => format!("{} steps/h", units::amount(rate * 3600.0)),
        };
        let early = pace
            .early_ns
            .map(|early_ns| format!(", against {} early on", units::fine_duration(early_ns)));
        line += &format!(
            " Recent rate: {rate}, or {} a step{}.",
            units::fine_duration(recent_ns),
            early.unwrap_or_default()
        );
    }
    Some(line)
}

fn describe(
    out: &mut String,
    Situation { place, after, overdue }: Situation<'_>,
    set: &ThreadSet<'_>,
) {
    let (who, mut details) = match set.ranks.len() {
        1 => (set.ranks.label(), format!("on {}", set.host)),
        ranks => (counted(ranks, "rank"), set.ranks.label()),
    };
    let place = match place {
        Place::In(path) => format!("in {path}"),
        Place::AbortedIn(path) => format!("aborted in {path}"),
        Place::Finished => "finished".to_owned(),
    };
    let time = set.open_ns.as_ref().map(|open| format!(" for {}", span(open))).unwrap_or_default();
    let after = after.zip(set.returned_ns.as_ref());
    let after = after.map(|(call, ago)| format!(", {} after {call} returned", span(ago)));
    wrap(out, &format!("{who} {place}{time}{}", after.unwrap_or_default()), COLUMNS);
    if set.threads > set.ranks.len() {
        details += &format!("; {} threads", set.threads);
    } else if let (1, Some(thread)) = (set.threads, set.thread) {
        details += &format!("; {thread}");
    }
    match set
        .steps
        .as_ref()
        .map(|steps| [steps.start(), steps.end()].map(|&step| units::count(step)))
    {
        Some([first, last]) if first == last => details += &format!("; step {first}"),
        Some([first, last]) => details += &format!("; steps {first} to {last}"),
        None => {}
    }
    let age = set.age_ns.as_ref().map(span).unwrap_or_default();
    let verdict = if overdue { ", and overdue: killed, stopped or unable to write" } else { "" };
    let mut lines = String::new();
    wrap(&mut lines, &format!("{details}; checkpoint {age} old{verdict}"), COLUMNS - 4);
    out.extend(lines.lines().map(|line| format!("    {line}\n")));
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    if arguments.once || !std::io::stdout().is_terminal() {
        return print(&view(&arguments.source)?.0);
    }
    // Drawing over the last view needs no terminal mode that Ctrl-C would leave behind.
    loop {
        let (text, ended) = view(&arguments.source).unwrap_or_else(|error| {
            let mut text = String::new();
            wrap(&mut text, &format!("Waiting for a checkpoint: {error:#}"), COLUMNS);
            (text, false)
        });
        let height = console::Term::stdout().size().0.saturating_sub(3).max(1).into();
        let mut screen: String =
            text.lines().take(height).map(|line| format!("{line}\x1b[K\n")).collect();
        if text.lines().count() > height {
            screen += "(more with --once)\x1b[K\n";
        }
        print(&format!("\x1b[H{screen}\x1b[J{}", if ended { "" } else { "\nCtrl-C quits. " }))?;
        if ended {
            return Ok(());
        }
        std::thread::sleep(arguments.every.max(Duration::from_millis(50)));
    }
}
