//! The call tree of a program without annotations: its sampled functions, with the calls of MPI and on files below
//! those that made them.

use std::collections::BTreeMap;

use timed_state_profile::{IO_GROUP, Location, PathId, SortedMap, Weight};
use timed_state_report::View;
use timed_state_report::code::Scope;

/// The functions that lead to a frame, outermost first.
pub(super) type Functions<'a> = Vec<&'a str>;

/// The part of a wrapped function's calls that was made below one stack.
#[derive(Clone, Copy, Default)]
pub(super) struct Part {
    pub(super) weight: Weight,
    /// Unless samples have divided the calls of one function among several stacks.
    pub(super) calls: Option<u64>,
}

/// Some calls, and the stacks that lead to them, with the samples of each.
struct Callers<'a> {
    ways: BTreeMap<Functions<'a>, u64>,
    calls: u64,
    ns: u64,
}

/// Where each path of such calls goes. It is empty if the program's own states have most of its work.
pub(super) fn calls_by_caller<'a>(view: &View<'a>) -> BTreeMap<(Functions<'a>, PathId), Part> {
    let tree = &view.summary.tree;
    let paths = view.paths();
    let state = |path: PathId| &view.summary.states[tree.nodes()[path.index()].state];
    let in_states = paths.iter().filter(|(path, _)| !state(*path).is_wrapped_call());
    let in_states_ns: u128 =
        in_states.map(|&(path, _)| u128::from(tree[path].stats.own_ns())).sum();
    let untimed = view.flame(Scope::Untimed);
    let mut parts = BTreeMap::<_, Part>::new();
    if untimed.is_empty() || !view.is_whole() || in_states_ns > view.summary.untimed_ns().into() {
        return parts;
    }
    for (at, &(path, depth)) in paths.iter().enumerate() {
        let has_callees = paths.get(at + 1).is_some_and(|&(_, next)| next > depth);
        if depth > 0 || has_callees || !state(path).is_wrapped_call() {
            continue;
        }
        let callers = match state(path).group == IO_GROUP {
            true => vec![callers_on_files(view, path)],
            false => callers_of_mpi(view, path, &untimed),
        };
        for Callers { ways, calls, ns } in callers {
            let (all, calls) = (ways.values().sum::<u64>(), (ways.len() == 1).then_some(calls));
            for (way, samples) in ways {
                let ns = (ns as f64 * samples as f64 / all as f64) as u64;
                let part =
                    parts.entry((way, path)).or_insert(Part { calls: Some(0), ..Part::default() });
                part.weight += Weight { ns, samples };
                part.calls =
                    part.calls.zip(calls).map(|(before, more)| before.saturating_add(more));
            }
        }
    }
    parts
}

/// One entry for each function that has called.
fn callers_of_mpi<'a>(
    view: &View<'a>,
    path: PathId,
    untimed: &SortedMap<Functions<'a>, Weight>,
) -> Vec<Callers<'a>> {
    let within: Vec<_> = view.code(Scope::Path(path)).callers().collect();
    let of_function = |(function, (calls, ns))| {
        // Samples in the call show the way to its function. Failing that, those in the function do.
        let mut ways = ways_to(function, within.iter().map(|(stack, weight)| (stack, weight)));
        if ways.is_empty() {
            ways = ways_to(function, untimed.iter());
        }
        if ways.is_empty() {
            ways.insert(vec![Location::UNKNOWN_CALLERS, function], 1);
        }
        Callers { ways, calls, ns }
    };
    by_function(view, path).into_iter().map(of_function).collect()
}

/// These calls have no sites, but their samples hold the whole stack. A call that has no samples gets no way.
fn callers_on_files<'a>(view: &View<'a>, path: PathId) -> Callers<'a> {
    let mut ways = BTreeMap::<_, u64>::new();
    for (frames, weight) in view.code(Scope::Path(path)).stacks() {
        let own = frames.iter().rposition(|frame| !Location::is_system_library(&frame.binary));
        if let Some(own) = own {
            let way = frames[..=own].iter().map(|frame| &*frame.function).collect();
            *ways.entry(way).or_default() += weight.samples.clamp(1, u32::MAX.into());
        }
    }
    let stats = &view.summary.tree[path].stats;
    Callers { ways, calls: stats.calls, ns: stats.total_ns }
}

/// The calls of `path` and their time, by the function that made them.
fn by_function<'a>(view: &View<'a>, path: PathId) -> BTreeMap<&'a str, (u64, u64)> {
    let mut functions = BTreeMap::<_, (u64, u64)>::new();
    for site in view.call_sites(&view.summary.tree[path].stats) {
        let (calls, ns) = functions.entry(&*site.location.function).or_default();
        (*calls, *ns) = (calls.saturating_add(site.calls), ns.saturating_add(site.total_ns));
    }
    functions
}

/// The stacks that lead to `function`, with their samples.
fn ways_to<'a: 'b, 'b>(
    function: &str,
    stacks: impl Iterator<Item = (&'b Functions<'a>, &'b Weight)>,
) -> BTreeMap<Functions<'a>, u64> {
    // Code without a name is `[libfoo.so+0x1a2b]` as a call site, and `[libfoo.so]` in a stack.
    let binary = function.rsplit_once("+0x").map(|(binary, _)| binary);
    let is_it = |frame: &&str| {
        *frame == function || (binary.is_some() && frame.strip_suffix(']') == binary)
    };
    let mut ways = BTreeMap::<_, u64>::new();
    for (stack, weight) in stacks {
        if let Some(at) = stack.iter().rposition(is_it) {
            *ways.entry(stack[..=at].to_vec()).or_default() +=
                weight.samples.clamp(1, u32::MAX.into());
        }
    }
    ways
}
