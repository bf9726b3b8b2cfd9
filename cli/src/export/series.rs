//! The time series as CSV: a row for each rank, bin and state.

use std::io::Write;

use anyhow::{Result, ensure};
use timed_state_profile::{Axis, Grid, MetricId, Profile, Tracks};
use timed_state_report::UNTIMED;

use super::columns::{heading, identity, metrics_of_paths};
use crate::load::Loaded;
use crate::part::NO_SERIES;

const COLUMNS: &str = "bin,first_step,steps,start_ns,wall_ns,rank,group,name,calls,self_ns";

pub(super) fn write(loaded: &Loaded<()>, out: &mut dyn Write) -> Result<()> {
    let (summary, metrics) = (&loaded.summary, metrics_of_paths(&loaded.summary));
    ensure!(!summary.series.is_empty(), NO_SERIES);
    let is_pooled = summary.tree.nodes().iter().any(|node| node.value.stats.helper_ns > 0);
    let fixed = if is_pooled { format!("{COLUMNS},helper_ns") } else { COLUMNS.to_owned() };
    writeln!(out, "{}", heading(&fixed, summary, &metrics))?;
    loaded.each_rank(|profile| {
        let own_id = |&metric: &MetricId| profile.metrics.find(&summary.metrics[metric].name);
        let metrics: Vec<_> = metrics.iter().map(own_id).collect();
        write_rank(profile, summary.series.grid, is_pooled, &metrics, out)
    })
}

/// The rank gets the bins of the `job`, so that a bin's number means the same on every rank.
fn write_rank(
    profile: &Profile,
    job: Grid,
    is_pooled: bool,
    metrics: &[Option<MetricId>],
    out: &mut dyn Write,
) -> Result<()> {
    let (own, rank) = (profile.series.grid, profile.process.rank);
    let grid = if own.axis == job.axis && !own.is_empty() { job.covering(own) } else { own };
    let series = profile.series.in_grid(grid);
    let mut states: Vec<_> =
        series.by_state().into_iter().map(|(id, own)| (&profile.states[id.index()], own)).collect();
    states.sort_by_key(|(info, _)| (&info.group, &info.name));
    let mut rows: Vec<_> =
        states.into_iter().map(|(info, own)| (identity(&info.group, &info.name), own)).collect();
    rows.push((
        identity("", UNTIMED),
        Tracks { self_ns: series.untimed_ns.clone(), ..Tracks::default() },
    ));

    let is_covered = |(_, positions): &(usize, std::ops::Range<u64>)| {
        positions.start < own.end && own.start < positions.end
    };
    for (bin, positions) in grid.bins().enumerate().filter(is_covered) {
        let first_step = if grid.axis == Axis::Steps { positions.start } else { 0 };
        let (steps, start_ns, wall_ns) =
            (series.steps.get(bin), series.start_ns(bin), series.wall_ns.get(bin));
        let of_bin = format!("{bin},{first_step},{steps},{start_ns},{wall_ns},{rank}");
        for (at, (identity, tracks)) in rows.iter().enumerate() {
            let amount =
                |id: &Option<MetricId>| tracks.counters.get(&(*id)?).map(|track| track.get(bin));
            let times = [&tracks.calls, &tracks.self_ns]
                .into_iter()
                .chain(is_pooled.then_some(&tracks.helper_ns));
            let figures = times.map(|track| u128::from(track.get(bin)));
            let figures = figures.chain(metrics.iter().map(|id| amount(id).unwrap_or(0)));
            // The time in no state always has a row, so that no bin is missing.
            if at == rows.len() - 1 || figures.clone().any(|figure| figure > 0) {
                write!(out, "{of_bin},{identity}")?;
                figures.into_iter().try_for_each(|figure| write!(out, ",{figure}"))?;
                writeln!(out)?;
            }
        }
    }
    Ok(())
}
