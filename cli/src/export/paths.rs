//! A CSV row for each call path and rank, with times in nanoseconds.

use std::io::Write;

use anyhow::Result;
use timed_state_profile::PathId;
use timed_state_report::UNTIMED;
use timed_state_report::text::csv_field;

use super::by_rank::Numbering;
use super::columns::{heading, identity, metrics_of_paths};
use crate::load::Loaded;

const COLUMNS: &str = "rank,host,id,parent,depth,path,group,name,calls,total_ns,self_ns,helper_ns,\
min_ns,p50_ns,p99_ns,max_ns,estimated";

/// The fields from `id` to `name`, which are the same on every rank.
fn describe(numbering: &Numbering, path: PathId) -> String {
    let node = &numbering.paths.nodes()[path.index()];
    let states = numbering.paths.states_to(path);
    let names: Vec<_> = states.iter().map(|&state| numbering.states[state].name.as_str()).collect();
    let (parent, info) =
        (node.parent.map(|parent| parent.0.to_string()), &numbering.states[node.state]);
    format!(
        "{},{},{},{},{}",
        path.0,
        parent.unwrap_or_default(),
        names.len() - 1,
        csv_field(&names.join(" > ")),
        identity(&info.group, &info.name)
    )
}

pub(super) fn write(loaded: &Loaded<()>, out: &mut dyn Write) -> Result<()> {
    let (summary, metrics) = (&loaded.summary, metrics_of_paths(&loaded.summary));
    let (mut numbering, mut described) = (Numbering::of(summary), Vec::new());
    writeln!(out, "{}", heading(COLUMNS, summary, &metrics))?;
    loaded.each_rank(|profile| {
        let rank = format!("{},{}", profile.process.rank, csv_field(&profile.process.host));
        let paths = numbering.paths_of(profile);
        let new = described.len() as u32..numbering.paths.nodes().len() as u32;
        described.extend(new.map(|path| describe(&numbering, PathId(path))));
        for (path, stats) in paths {
            let (path, lengths) = (&described[path.index()], &stats.durations);
            write!(
                out,
                "{rank},{path},{},{},{},{}",
                stats.calls, stats.total_ns, stats.self_ns, stats.helper_ns
            )?;
            for ns in [lengths.min(), lengths.quantile(0.5), lengths.quantile(0.99), lengths.max()]
            {
                if lengths.is_empty() { write!(out, ",")? } else { write!(out, ",{ns}")? }
            }
            write!(out, ",{}", stats.estimate.covers_self())?;
            metrics.iter().try_for_each(|&metric| write!(out, ",{}", stats.counters.of(metric)))?;
            writeln!(out)?;
        }
        let (name, ns, rest) =
            (csv_field(UNTIMED), profile.untimed_ns(), ",".repeat(metrics.len()));
        Ok(writeln!(out, "{rank},,,0,{name},\"\",{name},0,{ns},{ns},0,,,,,false{rest}")?)
    })
}
