//! Sentences about code: for the findings, and on what the binaries lack.

use timed_state_profile::{
    Gap, Incident, Location, MpiKind, PathId, Role, SortedMap, StateId, StateInfo,
};

use super::{Code, LEAST_SAMPLES, Sampled, Scope, function_of};
use crate::View;
use crate::units::percent;

/// A binary's lack is told of if it hides this share of the thread time.
const LEAST_SHARE: f64 = 0.02;

/// A line as a table has it, such as `pair.cpp:120`.
#[must_use]
pub fn place(location: &Location) -> String {
    // A crate has many files of this name, so its folder tells which.
    let folders = usize::from(location.file.ends_with("/mod.rs"));
    let start = location.file.rmatch_indices('/').nth(folders).map_or(0, |(at, _)| at + 1);
    format!("{}:{}", &location.file[start..], location.line)
}

/// Such as `exchange (halo.c:12)`.
#[must_use]
pub fn function_and_line(location: &Location) -> String {
    match location.line {
        0 => location.function.to_string(),
        _ => format!("{} ({})", location.function, place(location)),
    }
}

/// What a finding gains from samples.
pub(crate) struct Verdict {
    /// Further sentences, with the space before them.
    pub(crate) text: String,
    pub(crate) advice: String,
    /// The function to look at, if most of the time has samples.
    pub(crate) function: Option<String>,
    /// Then also that function's share of the run, and a sentence with such shares that can stand first.
    pub(crate) headline: Option<(f64, String)>,
}

/// The largest callee of a function that answers for some of `code`, if it does little of that work itself.
fn main_callee<'a>(code: &Code<'a>, own: &Sampled<'_>) -> Option<&'a str> {
    let running = code.answered_by(own.location).functions();
    let mut callees =
        running.iter().filter(|it| function_of(it.location) != function_of(own.location));
    let is_mostly_below = callees.clone().map(|it| it.ns).sum::<u64>() > own.ns / 2;
    callees.next().filter(|_| is_mostly_below).map(|callee| &*callee.location.function)
}

fn label(code: &Code<'_>, own: &Sampled<'_>) -> String {
    let remark = main_callee(code, own).map(|name| format!(" (mostly in callees such as {name})"));
    format!("{}{}", own.location.function, remark.unwrap_or_default())
}

/// Where to tune the code that one function answers for. That may be the function of a `state`.
fn advice_on(code: &Code<'_>, state: Option<&StateInfo>) -> String {
    match (code.source_lines(None).first(), state.filter(|state| state.line > 0)) {
        (Some(line), _) => format!("Tuning pays at {}.", place(line.location)),
        (None, Some(state)) => format!("Tuning pays at {}:{}.", state.file, state.line),
        (None, None) => "Tuning pays there.".to_owned(),
    }
}

impl View<'_> {
    /// The time that one sample stands for.
    fn period_ns(&self) -> Option<u64> {
        self.summary.stacks.iter().map(|(_, _, weight)| weight.ns / weight.samples.max(1)).max()
    }

    /// Whether the samples in `state` may have the name of a function that it was inlined into, for lack of line tables.
    fn may_be_misnamed(&self, state: Option<StateId>) -> bool {
        let Some(own) = state.filter(|&it| self.summary.states[it].role == Role::Function) else {
            return false;
        };
        let stacks: Vec<_> = self.code(Scope::State(own)).stacks().collect();
        let mut frames = stacks.iter().flat_map(|(frames, _)| frames);
        self.summary.states[own].line > 0
            && frames.clone().any(|frame| frame.gap == Gap::NoRustLines)
            && !frames.any(|frame| self.is_function_of(state, &frame.function))
    }

    /// What samples say of the work in `state`, or in no state, if they are enough to say anything.
    pub(crate) fn verdict_on_code(&self, state: Option<StateId>) -> Option<Verdict> {
        let (period_ns, account) = (self.period_ns()?, self.account());
        let working = |scope| self.code(scope).filtered(|frames| !Location::is_spinning(frames));
        let (scope, ranks) = (state.map_or(Scope::Untimed, Scope::State), self.summary.ranks.len());
        let mut code =
            if self.summary.account.lanes > ranks { working(scope) } else { self.code(scope) };
        code.stacks.extend(
            state.is_none().then(|| working(Scope::OtherThreads).stacks).into_iter().flatten(),
        );
        let whole_ns = self.summary.account.spent(state).work_ns.max(code.weight().ns);
        let code = Code { whole_ns, waited_ns: 0, ..code };
        let (paused, functions): (Vec<_>, Vec<_>) = code
            .answering_functions()
            .into_iter()
            .partition(|it| &*it.location.function == Location::PAUSED);
        let part = |ns: u64| percent(ns as f64 / code.whole_ns.max(1) as f64);
        let largest = functions.first().filter(|largest| largest.is_certain());
        if let Some(ns) = code
            .unsampled_ns()
            .filter(|&ns| ns > code.whole_ns / 2 && ns / LEAST_SAMPLES > period_ns)
        {
            let rest = largest
                .map(|own| format!(", and ~{} is in {}", part(own.ns), own.location.function));
            let has_failed = [Incident::SampleLost, Incident::ThreadUnsampled]
                .iter()
                .any(|&kind| self.summary.incidents.get(kind) > 0);
            let advice = match has_failed {
                true => "Sampling has failed in part, as the notes below say.",
                false => "Look for sleeps, locks, I/O, page faults and very short threads there.",
            };
            let text = format!(
                " Of that, ~{} has no stack samples{}.",
                part(ns),
                rest.unwrap_or_default()
            );
            return Some(Verdict {
                text,
                advice: advice.to_owned(),
                function: None,
                headline: None,
            });
        }
        let largest = largest.filter(|_| !self.may_be_misnamed(state))?;
        let second = functions.get(1);
        let second = second.filter(|second| second.ns > largest.ns / 4);
        let sentences = |whole: &str, part: &dyn Fn(u64) -> String| {
            let second =
                second.map(|own| format!(", and ~{} in {}", part(own.ns), label(&code, own)));
            let paused =
                paused.first().map(|it| format!(" Recording was paused for ~{}.", part(it.ns)));
            format!(
                "samples put ~{} of {whole} in {}{}.{}",
                part(largest.ns),
                label(&code, largest),
                second.unwrap_or_default(),
                paused.unwrap_or_default()
            )
        };
        let of_run = sentences("the run", &|ns| percent(account.share_of(ns)));
        let is_all_its_own =
            second.is_none() && self.is_function_of(state, &largest.location.function);
        let text = match main_callee(&code, largest) {
            _ if !is_all_its_own => format!(" Stack {}", sentences("that", &part)),
            Some(callee) => format!(" Stack samples put most of that in callees such as {callee}."),
            None => String::new(),
        };
        let own = state.filter(|_| is_all_its_own).map(|state| &self.summary.states[state]);
        Some(Verdict {
            text,
            advice: match largest.location.function.starts_with('[') {
                true => "That binary is stripped. To see its functions, install its debug package, or build it with symbols.".to_owned(),
                false => advice_on(&code.answered_by(largest.location), own),
            },
            function: Some(largest.location.function.to_string()),
            headline: Some((account.share_of(largest.ns), format!("Hot spot: stack {of_run}"))),
        })
    }

    /// The function with the most time in `state` among those that no thread without states runs.
    pub(crate) fn serial_function(&self, state: Option<StateId>) -> Option<&str> {
        let working = |scope| {
            self.code(scope).filtered(|it| !Location::is_spinning(it)).answering_functions()
        };
        let (own, shared) =
            (working(state.map_or(Scope::Untimed, Scope::State)), working(Scope::OtherThreads));
        let is_alone = |it: &&Sampled<'_>| {
            &*it.location.function != Location::PAUSED
                && shared
                    .iter()
                    .all(|other| function_of(other.location) != function_of(it.location))
        };
        own.iter().find(is_alone).filter(|it| it.is_certain()).map(|it| &*it.location.function)
    }

    /// The function in `state` that makes the busiest rank late, or else the one with most of the state's time.
    #[must_use]
    pub fn late_function(&self, state: Option<StateId>) -> Option<String> {
        let uneven = self.uneven_function(state).map(|(function, _)| function.to_owned());
        uneven.or_else(|| self.verdict_on_code(state)?.function)
    }

    /// The program's function that has made most calls of `state`, which is one of a library's on files.
    pub(crate) fn caller_of_files(&self, state: StateId) -> Option<&str> {
        let sites = self.call_sites(&self.states[state.index()].stats);
        let sampled = self.code(Scope::State(state)).answering_functions();
        let sampled = sampled.first().filter(|_| self.summary.states[state].is_wrapped_call());
        let caller = sites.first().map(|site| site.location).or(sampled.map(|it| it.location))?;
        let has_name = !caller.function.starts_with(['[', '('])
            && !Location::is_system_library(&caller.binary);
        has_name.then_some(&caller.function)
    }

    /// The function that accounts for most of the imbalance in `state`, if one does, and its part of that.
    pub(crate) fn uneven_function(&self, state: Option<StateId>) -> Option<(&str, f64)> {
        let (summary, ranks) = (self.summary, self.summary.ranks.len());
        let whole = state
            .map_or(&summary.balance.untimed, |state| &summary.balance.states[state.index()].own);
        let on_that_rank =
            summary.functions.of(state).filter(|(_, own)| own.slowest.rank == whole.slowest.rank);
        let on_that_rank = on_that_rank.filter(|&(function, _)| function != Location::PAUSED);
        let (function, spread) = on_that_rank.max_by_key(|&(_, own)| own.excess_ns(ranks))?;
        let by_chance_ns = 3.0 * (spread.max_ns as f64 * self.period_ns()? as f64).sqrt();
        let is_clear = spread.max_ns.saturating_sub(spread.mean_ns(ranks)) as f64 > by_chance_ns;
        let part = spread.excess_ns(ranks) as f64 / whole.excess_ns(ranks).max(1) as f64;
        (is_clear && part >= 1.0 / 3.0 && !self.may_be_misnamed(state))
            .then_some((function, part.min(1.0)))
    }

    /// An MPI path's label, with the place that made most of its time.
    pub(crate) fn call_label(&self, path: PathId) -> String {
        let (stats, label) = (&self.summary.tree[path].stats, self.path_label(path));
        match &self.call_sites(stats)[..] {
            [only] => format!("{label} from {}", function_and_line(only.location)),
            [largest, ..] if largest.total_ns > stats.total_ns / 2 => {
                format!("{label}, mostly from {}", function_and_line(largest.location))
            }
            _ => label,
        }
    }
}

/// A sentence for each lack of a binary that hides a noticeable time.
pub(crate) fn gaps(view: &View<'_>) -> Vec<String> {
    let mut hidden = SortedMap::<(Gap, &str), u64>::new();
    let is_own = |scope| !matches!(scope, Scope::State(state) if view.kind(state).is_some());
    let sampled = view.sampled_scopes().into_iter().filter(|&(scope, _)| is_own(scope));
    let sampled = sampled.flat_map(|(_, code)| code.lines()).map(|line| (line.location, line.ns));
    let calls = view.all_entered().filter(|&(state, _)| view.kind(state) != Some(MpiKind::SetUp));
    let sites = calls.flat_map(|(_, state)| view.call_sites(&state.stats));
    for (location, ns) in sampled.chain(sites.map(|site| (site.location, site.total_ns))) {
        let sum = hidden.entry((location.gap, &location.binary)).or_default();
        *sum = sum.saturating_add(ns);
    }
    let mut binaries = SortedMap::<Gap, Vec<&str>>::new();
    for ((gap, binary), _) in hidden.into_iter().filter(|&(_, ns)| view.share_of(ns) >= LEAST_SHARE)
    {
        binaries.entry(gap).or_default().push(binary);
    }
    let sentence = |gap, names: Vec<&str>| {
        let mut locations = view.summary.stacks.locations.as_slice().iter();
        let has_some = locations.any(|it| it.line > 0 && names.contains(&&*it.binary));
        let (parts, names) = (if has_some { "parts of " } else { "" }, names.join(", "));
        Some(match gap {
            Gap::None => return None,
            Gap::NoLines => format!(
                "No line table in {parts}{names}. For source lines, compile with -g, or install the debug package."
            ),
            Gap::NoRustLines => format!(
                "No line table in {parts}{names}. For source lines and inlined functions, add to [profile.release] in Cargo.toml:"
            ),
            Gap::Stripped => format!(
                "Some functions of {names} have no names, because it is stripped. Build it without stripping, or install its debug package."
            ),
            Gap::Replaced => format!(
                "The functions of {names} have no names, because its file was rebuilt or removed while the program ran, or cannot be read."
            ),
        })
    };
    // The setting is for pasting, so it gets a line of its own.
    let setting =
        |gap| (gap == Gap::NoRustLines).then(|| "debug = \"line-tables-only\"".to_owned());
    binaries
        .into_iter()
        .flat_map(|(gap, names)| [sentence(gap, names), setting(gap)])
        .flatten()
        .collect()
}
