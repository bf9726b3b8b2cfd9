//! The code below the states: what stack samples say of each self time, and where MPI was called from.

mod json;
mod sites;
mod tables;
mod words;

use std::cmp::Reverse;

use timed_state_profile::{Arrange, Location, LocationId, SortedMap, StateId, Summary, Weight};

pub use self::sites::CallSite;
pub(crate) use self::tables::{call_sites as table_of_sites, functions as table_of_functions};
pub(crate) use self::words::{Verdict, gaps};
pub use self::words::{function_and_line, place};
use crate::View;
pub use crate::scopes::Scope;
use crate::scopes::Stack;

/// The name of the threads that never entered a state.
pub const OTHER_THREADS: &str = "(other threads)";

/// The name of the row, among a state's functions, for the time in which it waited for its workers.
pub const ASLEEP: &str = "(asleep while other threads work)";
/// A finding names a function only on this many samples.
const LEAST_SAMPLES: u64 = 5;

/// What tells a function from others. Those of C, and inlined ones of Rust, have no path in their names.
fn function_of(location: &Location) -> (&str, &str) {
    (&location.function, if location.function.contains("::") { "" } else { &location.file })
}

/// The time of a function or a line, as samples estimate it.
#[derive(Clone, Copy, Debug)]
pub struct Sampled<'a> {
    /// Which function. For a line, also which line.
    pub location: &'a Location,
    /// The number of samples.
    pub samples: u64,
    /// The estimate.
    pub ns: u64,
    /// Half the width of its 95% interval.
    pub error_ns: u64,
}

/// What some self time was spent in.
pub struct Code<'a> {
    summary: &'a Summary,
    stacks: Vec<Stack<'a>>,
    /// The time that the samples divide up. They leave out what was spent in the kernel, or not running.
    pub whole_ns: u64,
    /// The part of that in which a caller slept while other threads worked for it.
    pub(crate) waited_ns: u64,
}

impl Sampled<'_> {
    /// Whether it has enough samples for a finding to name it.
    pub(crate) fn is_certain(&self) -> bool {
        self.samples >= LEAST_SAMPLES
    }
}

impl<'a> Code<'a> {
    /// Whether no sample fell here.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.stacks.is_empty()
    }

    /// All its samples.
    #[must_use]
    pub fn weight(&self) -> Weight {
        let mut sum = Weight::default();
        self.stacks.iter().for_each(|stack| sum += stack.weight);
        sum
    }

    /// The time that has no samples, if that is a noticeable part and more than chance explains.
    #[must_use]
    pub(crate) fn unsampled_ns(&self) -> Option<u64> {
        let Weight { samples, ns } = self.weight();
        let by_chance_ns = 3.0 * ns as f64 / (samples.max(1) as f64).sqrt();
        let rest_ns = self.whole_ns.saturating_sub(ns).saturating_sub(self.waited_ns);
        (rest_ns as f64 > by_chance_ns && rest_ns > self.whole_ns / 20).then_some(rest_ns)
    }

    /// The caller's sleep, as far as the samples leave room for it.
    #[must_use]
    pub fn asleep_ns(&self) -> u64 {
        let has_others = self.summary.threads > self.summary.ranks.len();
        let room_ns = if has_others { self.whole_ns.saturating_sub(self.weight().ns) } else { 0 };
        self.waited_ns.min(room_ns)
    }

    /// Each stack's frames, outermost first, with its samples.
    pub fn stacks(&self) -> impl Iterator<Item = (Vec<&'a Location>, Weight)> {
        let location = |&frame: &LocationId| &self.summary.stacks.locations[frame];
        self.stacks
            .iter()
            .map(move |stack| (stack.frames.iter().map(location).collect(), stack.weight))
    }

    /// For an MPI call that is in no state: the functions that led to each stack, outermost first.
    pub fn callers(&self) -> impl Iterator<Item = (Vec<&'a str>, Weight)> {
        let function = |&frame: &LocationId| &*self.summary.stacks.locations[frame].function;
        self.stacks.iter().map(move |it| (it.callers.iter().map(function).collect(), it.weight))
    }

    /// Each of a run's samples falls here or not, so their number has a binomial error. The error of one sample
    /// stays, since the run does not end on one.
    fn estimate(&self, location: &'a Location, Weight { samples, ns }: Weight) -> Sampled<'a> {
        let elsewhere = 1.0 - ns as f64 / self.summary.thread_ns.max(self.whole_ns).max(1) as f64;
        let deviation = (samples as f64 * elsewhere).sqrt();
        let error_ns = ((1.96 * deviation).max(1.0) * ns as f64 / samples.max(1) as f64) as u64;
        Sampled { location, samples, ns, error_ns }
    }

    /// Sums the stacks by the `key` of the frame that `choose` picks, the largest sum first.
    fn sums<K: Ord>(
        &self,
        choose: impl Fn(&[&'a Location]) -> Option<&'a Location>,
        key: impl Fn(&'a Location) -> K,
    ) -> Vec<Sampled<'a>> {
        let mut sums = SortedMap::<K, (&Location, Weight)>::new();
        for (frames, weight) in self.stacks() {
            let Some(location) = choose(&frames) else { continue };
            let sum = sums.entry(key(location)).or_insert_with(|| (location, Weight::default()));
            // The choice among equals must not depend on the order in which ranks merged.
            sum.0 = sum.0.min(location);
            sum.1 += weight;
        }
        let mut sums: Vec<_> =
            sums.into_values().map(|(location, sum)| self.estimate(location, sum)).collect();
        sums.arrange_by_key(|sum| Reverse(sum.ns));
        sums
    }

    /// The lines that were running, the largest first.
    #[must_use]
    pub fn lines(&self) -> Vec<Sampled<'a>> {
        self.sums(|frames| frames.last().copied(), |at| (&at.function, &at.file, at.line))
    }

    /// The functions that were running, the largest first.
    #[must_use]
    pub fn functions(&self) -> Vec<Sampled<'a>> {
        self.sums(|frames| frames.last().copied(), function_of)
    }

    /// The functions that [answer for](Location::answering) the time, the largest first.
    pub(crate) fn answering_functions(&self) -> Vec<Sampled<'a>> {
        self.sums(|frames| Location::answering(frames.iter().copied()), function_of)
    }

    /// The part of this that `function` answers for.
    pub(crate) fn answered_by(&self, function: &Location) -> Self {
        self.filtered(|frames| {
            Location::answering(frames.iter().copied()).map(function_of)
                == Some(function_of(function))
        })
    }

    /// Those of its stacks whose frames, outermost first, are `wanted`.
    pub(crate) fn filtered(&self, wanted: impl Fn(&[&'a Location]) -> bool) -> Self {
        let kept = self.stacks.iter().zip(self.stacks()).filter(|(_, (frames, _))| wanted(frames));
        Self { stacks: kept.map(|(stack, _)| *stack).collect(), ..*self }
    }

    /// The source lines, the largest first, of one `function` or of all. The time of a function that has no
    /// lines, such as `memcpy`, or that is a dependency's, goes to the line that called it.
    #[must_use]
    pub fn source_lines(&self, function: Option<&Location>) -> Vec<Sampled<'a>> {
        let line = |frames: &[&'a Location]| {
            frames.last().filter(|innermost| {
                function.is_none_or(|own| function_of(own) == function_of(innermost))
            })?;
            let mut lines = frames.iter().copied().filter(|frame| frame.line > 0);
            lines.clone().rfind(|frame| !frame.is_of_dependency()).or(lines.next_back())
        };
        self.sums(line, |at| (&at.file, at.line))
    }
}

impl<'a> View<'a> {
    /// Whether the run has stack samples.
    #[must_use]
    pub(crate) fn has_samples(&self) -> bool {
        !self.stacks.is_empty()
    }

    /// What the time of `scope` was spent in.
    #[must_use]
    pub fn code(&self, scope: Scope) -> Code<'a> {
        let stacks = self.stacks.get(&scope).cloned().unwrap_or_default();
        let code = Code { summary: self.summary, stacks, whole_ns: 0, waited_ns: 0 };
        let whole_ns = match scope {
            Scope::Path(path) => self.summary.tree[path].stats.own_ns(),
            Scope::State(state) => self.states[state.index()].stats.own_ns(),
            Scope::Untimed => self.summary.untimed_ns(),
            Scope::OtherThreads => code.weight().ns,
        };
        let waited_ns = match scope {
            Scope::State(state) => self.summary.account.spent(Some(state)).waited_ns,
            Scope::Untimed => self.summary.account.spent(None).waited_ns,
            Scope::Path(path) => {
                // The account knows it by state, so the paths share it by their self times.
                let state = self.summary.tree.nodes()[path.index()].state;
                let part =
                    whole_ns as f64 / self.states[state.index()].stats.own_ns().max(1) as f64;
                (self.summary.account.spent(Some(state)).waited_ns as f64 * part) as u64
            }
            Scope::OtherThreads => 0,
        };
        Code { whole_ns, waited_ns: waited_ns.min(whole_ns), ..code }
    }

    /// The code that ran in no state, on any thread.
    #[must_use]
    pub fn code_in_no_state(&self) -> Code<'a> {
        let (mut code, others) = (self.code(Scope::Untimed), self.code(Scope::OtherThreads));
        code.whole_ns = code.whole_ns.saturating_add(others.whole_ns);
        code.stacks.extend(others.stacks);
        code
    }

    /// The shown states and the time outside them, where they have samples, the largest first.
    #[must_use]
    pub fn sampled_scopes(&self) -> Vec<(Scope, Code<'a>)> {
        let states = self.entered().into_iter().map(|(state, _)| Scope::State(state));
        let outside = [Scope::Untimed, Scope::OtherThreads].into_iter().filter(|_| self.is_whole());
        let scopes = states.chain(outside).filter(|scope| self.stacks.contains_key(scope));
        let mut scopes: Vec<_> = scopes.map(|scope| (scope, self.code(scope))).collect();
        scopes.arrange_by_cached_key(|(scope, code)| {
            (Reverse(code.whole_ns), self.scope_label(*scope))
        });
        scopes
    }

    /// What a report calls `scope`.
    #[must_use]
    pub fn scope_label(&self, scope: Scope) -> String {
        match scope {
            Scope::Path(path) => self.path_label(path),
            Scope::State(state) => self.label(state),
            Scope::Untimed => crate::UNTIMED.to_owned(),
            Scope::OtherThreads => OTHER_THREADS.to_owned(),
        }
    }

    /// Whether `function` is the one that `state` times.
    pub(crate) fn is_function_of(&self, state: Option<StateId>, function: &str) -> bool {
        let name = state.map(|state| &self.summary.states[state].name);
        name.is_some_and(|name| function.rsplit("::").next() == name.rsplit("::").next())
    }

    /// The functions of each stack in `scope`, outermost first, with its samples, as a flame graph shows them
    /// below the state. A state's own function is not repeated.
    #[must_use]
    pub fn flame(&self, scope: Scope) -> SortedMap<Vec<&'a str>, Weight> {
        let state = match scope {
            Scope::Path(path) => Some(self.summary.tree.nodes()[path.index()].state),
            Scope::State(state) => Some(state),
            Scope::Untimed | Scope::OtherThreads => None,
        };
        let mut stacks = SortedMap::<_, Weight>::new();
        for (frames, weight) in self.code(scope).stacks() {
            let skipped =
                usize::from(frames.len() > 1 && self.is_function_of(state, &frames[0].function));
            *stacks
                .entry(frames[skipped..].iter().map(|frame| &*frame.function).collect())
                .or_default() += weight;
        }
        stacks
    }
}
