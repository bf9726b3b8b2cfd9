//! The page's data about code: sampled frames for the flame graph, and each state's functions, call sites and
//! source lines.

use std::collections::{BTreeMap, BTreeSet};

use timed_state_profile::{Location, PathId, Weight};
use timed_state_report::View;
use timed_state_report::code::{ASLEEP, Scope, place};
use timed_state_report::json::Object;
use timed_state_report::text::{printable, shorten};

use super::program::{self, Functions};
use super::sources::Sources;

/// A frame or a function with less than this share of all time is left out.
const LEAST_SHARE: f64 = 0.0002;
/// The functions after this many, and those with fewer samples, share a row.
const MAX_FUNCTIONS: usize = 40;
const LEAST_SAMPLES: u64 = 3;
/// A state's source is shown around this many of its lines, and this far before and after each.
const MAX_HOT_LINES: usize = 12;
const CONTEXT: u32 = 2;

pub(super) fn write(page: &mut Object<'_>, view: &View<'_>, sources: &Sources<'_>) {
    let others_ns = view.code(Scope::OtherThreads).whole_ns;
    let least_ns = (LEAST_SHARE * (view.summary.thread_ns as f64 + others_ns as f64)) as u64;
    page.field("otherThreads", others_ns);
    let paths = view.paths().into_iter().map(|(path, _)| (Scope::Path(path), path.0.to_string()));
    let outside =
        [(Scope::Untimed, "untimed".to_owned()), (Scope::OtherThreads, "others".to_owned())];
    let calls = program::calls_by_caller(view);
    let flames = paths.chain(outside).map(|(scope, id)| {
        let calls = calls.iter().filter(|_| scope == Scope::Untimed);
        (
            id,
            frames(view, scope, calls.map(|((callers, _), part)| (callers, part.weight)), least_ns),
        )
    });
    page.objects("flames", flames.filter(|(_, frames)| !frames.is_empty()), |out, (id, frames)| {
        let is_untimed = id == "untimed";
        out.field("path", id).objects("frames", frames, |out, (stack, weight)| {
            out.field("label", &*printable(stack[stack.len() - 1])).field("depth", stack.len());
            out.field("width", weight.ns).field("samples", weight.samples);
            let made = calls.range((stack.clone(), PathId(0))..=(stack, PathId(u32::MAX)));
            out.objects("made", made.filter(|_| is_untimed), |out, ((_, path), part)| {
                out.field("path", path.0).field("width", part.weight.ns).field("calls", part.calls);
            });
        });
    });
    let sampled = view.sampled_scopes().into_iter().map(|(scope, _)| scope);
    let called =
        view.entered().into_iter().filter(|(_, state)| !state.stats.by_site.as_slice().is_empty());
    let scopes: BTreeSet<_> = sampled.chain(called.map(|(state, _)| Scope::State(state))).collect();
    page.objects("code", scopes, |out, scope| write_scope(out, view, scope, sources));
}

/// Each frame with all that it leads to, and with its samples. A frame stands before its callees. The callers of
/// `calls` are there however small they are.
fn frames<'a: 'b, 'b>(
    view: &View<'a>,
    scope: Scope,
    calls: impl Iterator<Item = (&'b Functions<'a>, Weight)>,
    least_ns: u64,
) -> BTreeMap<Functions<'a>, Weight> {
    fn add<'a>(frames: &mut BTreeMap<Functions<'a>, Weight>, stack: &[&'a str], weight: Weight) {
        (1..=stack.len())
            .for_each(|depth| *frames.entry(stack[..depth].to_vec()).or_default() += weight);
    }
    let mut frames = BTreeMap::new();
    view.flame(scope).into_iter().for_each(|(stack, weight)| add(&mut frames, &stack, weight));
    frames.insert(vec![ASLEEP], Weight { samples: 0, ns: view.code(scope).asleep_ns() });
    frames.retain(|_, weight| weight.ns > least_ns);
    calls.for_each(|(callers, weight)| add(&mut frames, callers, weight));
    frames
}

fn write_place(out: &mut Object<'_>, function: &Location, line: Option<&Location>) {
    let at = line.filter(|line| line.line > 0).map_or(function.binary.to_string(), place);
    out.field("name", &*printable(&function.function)).field("at", &*printable(&at));
}

fn write_scope(out: &mut Object<'_>, view: &View<'_>, scope: Scope, sources: &Sources<'_>) {
    let code = view.code(scope);
    let sites = match scope {
        Scope::State(state) => view.call_sites(&view.states[state.index()].stats),
        _ => Vec::new(),
    };
    out.field("label", &*printable(&view.scope_label(scope))).field("whole", code.whole_ns);
    out.field("asleep", code.asleep_ns());
    let functions = code.functions();
    let listed = functions.iter().take(MAX_FUNCTIONS).take_while(|it| it.samples >= LEAST_SAMPLES);
    let (listed, more) = functions.split_at(listed.count().max(functions.len().min(1)));
    out.field("more", more.len()).field("moreNs", more.iter().map(|it| it.ns as f64).sum::<f64>());
    out.objects("functions", listed, |out, function| {
        let lines = code.source_lines(Some(function.location));
        write_place(out, function.location, lines.first().map(|line| line.location));
        out.field("ns", function.ns).field("error", function.error_ns);
    });
    out.objects("sites", &sites, |out, site| {
        write_place(out, site.location, Some(site.location));
        out.field("ns", site.total_ns).field("calls", site.calls);
    });
    let lines = match sites.is_empty() {
        true => Vec::from_iter(code.source_lines(None).iter().map(|line| (line.location, line.ns))),
        false => sites
            .iter()
            .map(|site| (site.location, site.total_ns))
            .filter(|(at, _)| at.line > 0)
            .collect(),
    };
    write_listings(out, &lines, sources);
}

/// `lines` come with their times, the largest first. So do the files.
fn write_listings(out: &mut Object<'_>, lines: &[(&Location, u64)], sources: &Sources<'_>) {
    let hot = &lines
        [..lines.iter().take(MAX_HOT_LINES).take_while(|(_, ns)| *ns >= lines[0].1 / 20).count()];
    let mut seen = BTreeSet::new();
    let files = hot.iter().map(|(at, _)| &*at.file).filter(|&file| seen.insert(file));
    out.objects("listings", files, |out, file| {
        let source = sources.get(file);
        let found = source.as_ref().map(|source| source.path.to_string_lossy());
        out.field("file", &*printable(found.as_deref().unwrap_or(file)))
            .field("found", found.is_some());
        out.field("isNewer", source.as_ref().is_some_and(|source| source.is_newer));
        let text = |number: u32| source.as_ref()?.lines.get(number.checked_sub(1)? as usize);
        let around = |line: u32| {
            (line.saturating_sub(CONTEXT)..=line.saturating_add(CONTEXT))
                .filter(move |&near| near == line || text(near).is_some())
        };
        let shown: BTreeSet<_> = hot
            .iter()
            .filter(|(at, _)| *at.file == *file)
            .flat_map(|(at, _)| around(at.line))
            .collect();
        out.objects("lines", shown, |out, number| {
            let here = lines.iter().filter(|(at, _)| at.line == number && *at.file == *file);
            let text = text(number).map(|text| text.replace('\t', "    ")).unwrap_or_default();
            out.field("number", number).field("text", &*shorten(&printable(&text), 240));
            out.field("ns", here.fold(0_u64, |sum, (_, ns)| sum.saturating_add(*ns)));
        });
    });
}
