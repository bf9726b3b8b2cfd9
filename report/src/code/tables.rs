//! The tables of sampled functions and of call sites.

use std::cmp::Reverse;

use timed_state_profile::{Arrange, MpiKind};

use super::{Code, Sampled, Scope, place};
use crate::times::marked;
use crate::units::{count, counted, duration, share};
use crate::{Row, Table, View};

/// The most functions in a folded report.
const MAX_FUNCTIONS: usize = 8;
/// A report that is not folded still sums up what has less than this share of the thread time.
const LEAST_SHARE: f64 = 0.001;
/// It shows this many lines of a function.
const MAX_LINES: usize = 3;

/// The functions below each state.
pub(crate) fn functions(view: &View<'_>) -> Table {
    let title = format!(
        "Code in each self time, estimated from {}. Errors are 95% intervals.",
        counted(view.summary.stacks.samples(), "stack sample")
    );
    let spread = (view.summary.ranks.len() > 1).then_some("max/mean");
    let headings = ["state, function", "self", "error", "of state"].into_iter().chain(spread);
    let mut table = Table::new(title, &Vec::from_iter(headings.chain(["hottest line"])));
    // What a rank does while it waits is MPI's own business, unless the reader asks for everything.
    let is_wanted = |scope| {
        !view.is_folded() || !matches!(scope, Scope::State(state) if view.kind(state).is_some())
    };
    let scopes = view.sampled_scopes().into_iter().filter(|&(scope, _)| is_wanted(scope));
    let scopes: Vec<_> = scopes.map(|(scope, code)| (scope, code.functions(), code)).collect();
    let mut times: Vec<_> =
        scopes.iter().flat_map(|(_, functions, _)| functions).map(|own| own.ns).collect();
    times.arrange_by_key(|&ns| Reverse(ns));
    let least_ns = if view.is_folded() { times.get(MAX_FUNCTIONS - 1).copied() } else { None };
    let is_shown = |own: &&Sampled<'_>| {
        own.ns >= least_ns.unwrap_or(0)
            && !view.folds(own.ns)
            && view.share_of(own.ns) >= LEAST_SHARE
    };
    for (scope, functions, code) in &scopes {
        let shown = functions.iter().take_while(is_shown).count();
        if shown > 0 {
            table.rows.push(heading(view, *scope, code));
            table
                .rows
                .extend(functions[..shown].iter().flat_map(|own| rows(view, *scope, code, own)));
            table.rows.extend(rest(code, &functions[shown..]));
        }
    }
    table
}

fn heading(view: &View<'_>, scope: Scope, code: &Code<'_>) -> Row {
    let time = duration(code.whole_ns);
    match scope {
        Scope::State(state) => {
            view.row(state, [view.marked_self(&view.states[state.index()].stats, time)])
        }
        _ => Row::new(view.scope_label(scope), [marked(time, scope == Scope::OtherThreads)]),
    }
}

fn figures(code: &Code<'_>, own: &Sampled<'_>) -> Vec<String> {
    vec![
        marked(duration(own.ns), true),
        format!("±{}", duration(own.error_ns)),
        share(own.ns, code.whole_ns),
    ]
}

/// A function's row, and in a report that is not folded those of its lines.
fn rows(view: &View<'_>, scope: Scope, code: &Code<'_>, function: &Sampled<'_>) -> Vec<Row> {
    let (name, ranks) = (&*function.location.function, view.summary.ranks.len());
    let (mut cells, lines) = (figures(code, function), code.source_lines(Some(function.location)));
    if ranks > 1 {
        let state = if let Scope::State(state) = scope { Some(state) } else { None };
        let spread = view.summary.functions.of(state).find(|&(own, _)| own == name);
        let spread = spread.filter(|_| scope != Scope::OtherThreads);
        cells.push(
            spread.map(|(_, spread)| format!("{:.2}", spread.imbalance(ranks))).unwrap_or_default(),
        );
    }
    cells.push(
        lines.first().map_or(function.location.binary.to_string(), |line| place(line.location)),
    );
    let lines = lines.iter().take(MAX_LINES).filter(|line| {
        !view.is_folded() && line.ns < function.ns && view.share_of(line.ns) >= 10.0 * LEAST_SHARE
    });
    let lines =
        lines.map(|line| Row { depth: 2, ..Row::new(place(line.location), figures(code, line)) });
    [Row { depth: 1, ..Row::new(name, cells) }].into_iter().chain(lines).collect()
}

/// The rows for the `small` functions, and for the time that has no samples.
fn rest(code: &Code<'_>, small: &[Sampled<'_>]) -> Vec<Row> {
    let row = |label: String, ns| Row {
        depth: 1,
        ..Row::new(label, [marked(duration(ns), true), String::new(), share(ns, code.whole_ns)])
    };
    let small_ns = small.iter().map(|function| function.ns).fold(0, u64::saturating_add);
    let rows = [
        (!small.is_empty())
            .then(|| row(format!("({})", counted(small.len() as u64, "more function")), small_ns)),
        (code.waited_ns > code.whole_ns / 20)
            .then(|| row(super::ASLEEP.to_owned(), code.waited_ns)),
        code.unsampled_ns().map(|ns| row("(no samples: kernel, or not running)".to_owned(), ns)),
    ];
    rows.into_iter().flatten().collect()
}

/// The places that called MPI, the one with the most time first.
pub(crate) fn call_sites(view: &View<'_>) -> Table {
    let is_wanted = |state| !view.is_folded() || view.kind(state) != Some(MpiKind::SetUp);
    let states = view.entered().into_iter().filter(|&(state, _)| is_wanted(state));
    let mut sites: Vec<_> = states
        .flat_map(|(state, merged)| {
            view.call_sites(&merged.stats).into_iter().map(move |site| (state, &merged.stats, site))
        })
        .filter(|(_, _, site)| !view.folds(site.total_ns))
        .collect();
    sites.arrange_by_key(|(_, _, site)| Reverse(site.total_ns));
    let rows = sites.into_iter().map(|(state, stats, site)| {
        let line = if site.location.line > 0 {
            place(site.location)
        } else {
            site.location.binary.to_string()
        };
        let cells = [
            count(site.calls),
            view.marked_total(stats, duration(site.total_ns)),
            view.marked_total(stats, share(site.total_ns, view.summary.thread_ns)),
            line,
        ];
        Row {
            label: format!("{} in {}", view.label(state), site.location.function),
            ..view.row(state, cells)
        }
    });
    let headings = ["call site", "calls", "total", "share", "at"];
    Table {
        rows: rows.collect(),
        ..Table::new("MPI calls by the place that made them.", &headings)
    }
}
