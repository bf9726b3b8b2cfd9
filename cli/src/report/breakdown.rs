//! `--by`: the same figures for each rank, thread or group.

use std::sync::Arc;

use anyhow::Result;
use clap::ValueEnum;
use timed_state_profile::{
    Amounts, CoreSet, PathId, Profile, StateInfo, StateTable, Stats, Summary, Thread, Tree,
};
use timed_state_report::json;
use timed_state_report::text::csv_field;
use timed_state_report::{Label, describe_thread};
use timed_state_report::{Table, View, ViewOptions};

use super::{Arguments, Format, csv};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum By {
    /// Each rank on its own
    Rank,
    /// Each thread of each rank on its own
    Thread,
    /// Groups in place of states
    Group,
}

/// One rank or thread, ready to print.
enum Part {
    Table(Table),
    Json(String),
    Csv(Vec<csv::Row>),
}

pub(super) fn render(arguments: &Arguments, by: By) -> Result<String> {
    if by == By::Group {
        return by_group(arguments);
    }
    let selection = arguments.selection();
    let loaded = arguments.load(|profile| match by {
        By::Thread => profile
            .threads
            .iter()
            .map(|thread| {
                part(
                    arguments.format,
                    &selection,
                    &Profile {
                        threads: vec![thread.clone()],
                        counters: thread.counters.clone(),
                        ..bare(profile)
                    },
                    Some(thread),
                )
            })
            .collect(),
        _ => vec![part(arguments.format, &selection, profile, None)],
    })?;
    let view = View::new(&loaded.summary, &loaded.options);
    let (mut tables, mut texts, mut rows) = (Vec::new(), Vec::new(), Vec::new());
    for part in loaded.ranks.into_iter().flatten() {
        match part {
            Part::Table(table) => tables.push(table),
            Part::Json(text) => texts.push(text),
            Part::Csv(part) => rows.extend(part),
        }
    }
    Ok(match arguments.format {
        Format::Csv => {
            csv::render(&["rank", "host", "thread"][..if by == By::Thread { 3 } else { 2 }], &rows)
        }
        Format::Json => {
            let mut out = String::new();
            json::object(&mut out, |report| {
                view.write_json(report);
                json::array(report.key("parts"), &texts, |out, text| out.push_str(text));
            });
            out + "\n"
        }
        _ => view.frame(tables),
    })
}

/// A profile of the same process, without measurements.
fn bare(profile: &Profile) -> Profile {
    let (process, clock, states) =
        (profile.process.clone(), profile.clock.clone(), Arc::clone(&profile.states));
    Profile {
        process,
        clock,
        states,
        metrics: profile.metrics.clone(),
        call_sites: profile.call_sites.clone(),
        ending: profile.ending,
        wall_ns: profile.wall_ns,
        ..Profile::default()
    }
}

fn part(
    format: Format,
    selection: &ViewOptions,
    profile: &Profile,
    thread: Option<&Thread>,
) -> Part {
    let summary = Summary::of(profile);
    let view = View::new(&summary, selection);
    let totals = thread.map(|thread| describe_thread(profile, thread)).unwrap_or_default();
    let mut cores = CoreSet::default();
    profile.threads.iter().for_each(|thread| cores.merge(&thread.cores));
    let (rank, host, thread) =
        (profile.process.rank, &profile.process.host, thread.map(Thread::label));
    match format {
        Format::Csv => {
            let leading: Vec<_> = [rank.to_string(), csv_field(host)]
                .into_iter()
                .chain(thread.as_deref().map(csv_field))
                .collect();
            Part::Csv(csv::rows(&view, &leading))
        }
        Format::Json => {
            let mut out = String::new();
            json::object(&mut out, |part| {
                part.field("rank", rank)
                    .field("host", host)
                    .field("thread", &thread)
                    .field("thread_ns", summary.thread_ns)
                    .field("untimed_ns", summary.untimed_ns())
                    .field("outside_mpi_ns", profile.useful_ns())
                    .field("overhead_ns", summary.overhead_ns)
                    .field("cores", &cores);
                view.write_counters(part);
                view.write_untimed_code(part);
                view.write_states(part, view.entered());
            });
            Part::Json(out)
        }
        text => {
            let mut table = view.main_table(text.for_view());
            table.sums.extend(view.outside_mpi_row());
            let thread = thread.map(|thread| format!(", {thread}")).unwrap_or_default();
            Part::Table(Table {
                title: format!("Rank {rank} on {host}{thread}. {totals}{}", table.title),
                ..table
            })
        }
    }
}

fn by_group(arguments: &Arguments) -> Result<String> {
    let filter = arguments.selection().filter;
    let loaded = arguments.load(|profile| grouped(profile, |state| filter.shows(state)))?;
    let mut summary = Summary::default();
    loaded.ranks.iter().for_each(|profile| summary.add(profile));
    (summary.size, summary.left_out) = (loaded.summary.size, loaded.summary.left_out.clone());
    summary.useful = loaded.summary.useful.clone();
    let whole = View::new(&loaded.summary, &loaded.options);
    let options =
        ViewOptions { filter: Default::default(), of_groups: true, ..loaded.options.clone() };
    let view = View::new(&summary, &options).judged_by(&whole);
    Ok(match arguments.format {
        Format::Csv => csv::render(&[], &csv::rows(&view, &[])),
        Format::Json => view.render(Format::Json.for_view()),
        _ => view.render(Format::Flat.for_view()),
    })
}

/// The profile with one state for each group. A group's total counts a call only if no call of the
/// same group is around it, as with recursion.
fn grouped(profile: &Profile, shown: impl Fn(&StateInfo) -> bool) -> Profile {
    let mut groups = StateTable::default();
    let ids: Vec<_> = profile
        .states
        .iter()
        .map(|state| shown(state).then(|| groups.insert(StateInfo::new("", &state.group))))
        .collect();
    let regroup = |thread: &Thread| {
        let (nodes, mut tree) = (thread.tree.nodes(), Tree::<Stats>::default());
        let mut places: Vec<Option<PathId>> = Vec::new();
        for node in nodes {
            let parent = node.parent.and_then(|parent| places[parent.index()]);
            let Some(group) = ids[node.state.index()] else {
                places.push(parent);
                continue;
            };
            let above = || node.parent.into_iter().flat_map(|parent| thread.tree.upward(parent));
            let mut stats = Stats { by_site: Default::default(), ..node.value.clone() };
            // A path that the thread only adopted has no total to count the call in.
            if above()
                .map(|path| &nodes[path.index()])
                .any(|node| ids[node.state.index()] == Some(group) && node.value.total_ns > 0)
            {
                (stats.total_ns, stats.estimate.total_variance) = (0, 0);
            }
            let path = tree.enter(above().filter_map(|path| places[path.index()]), group);
            tree[path].merge(&stats);
            places.push(Some(path));
        }
        tree.values_mut().for_each(|stats| stats.total_ns = stats.total_ns.max(stats.self_ns));
        Thread {
            tree,
            name: thread.name.clone(),
            open: Vec::new(),
            latest: None,
            counters: thread.counters.clone(),
            cores: thread.cores.clone(),
            ..*thread
        }
    };
    let threads = profile.threads.iter().map(regroup).collect();
    let mut state_counters = timed_state_profile::SortedMap::<_, Amounts>::new();
    for (state, amounts) in &profile.state_counters {
        ids[state.index()]
            .inspect(|&group| state_counters.entry(group).or_default().extend(amounts.iter()));
    }
    Profile {
        threads,
        counters: profile.counters.clone(),
        state_counters,
        states: Arc::new(groups.as_slice().to_vec()),
        overhead_in_times_ns: profile.overhead_in_times_ns,
        incidents: profile.incidents,
        metadata: profile.metadata.clone(),
        ..bare(profile)
    }
}
