//! The page's data for the run over time: the figures of each bin by state, and each rank's work.

use std::cmp::Reverse;
use std::ops::Range;

use timed_state_profile::{Axis, Figure, Grid, Profile, Series, Track, Tracks};
use timed_state_report::json::Object;
use timed_state_report::text::printable;
use timed_state_report::{UNTIMED, View};

use super::RankRow;

/// Beyond this, the smallest states share a layer.
const MAX_LAYERS: usize = 10;
/// Beyond this, neighbouring ranks share a row of the map.
const MAX_ROWS: usize = 256;

/// What the page keeps of one rank's series.
pub(super) struct RankCourse {
    grid: Grid,
    useful_ns: Track,
    /// Steps, or else thread time.
    per: Track,
}

/// What the figures of a bin are divided by. A time is a share of the bin's thread time, so the shares add up.
fn per(series: &Series, unit: &str) -> Track {
    match series.grid.axis {
        Axis::Steps => series.steps.clone(),
        Axis::Time if unit == "ns" => series.thread_ns(),
        Axis::Time => series.wall_ns.clone(),
    }
}

impl RankCourse {
    pub(super) fn of(Profile { series, states, .. }: &Profile) -> Self {
        Self { grid: series.grid, useful_ns: series.useful_ns(states), per: per(series, "ns") }
    }
}

/// A figure in each drawn bin, for each step or nanosecond. The page shows three digits, so more would only take room.
fn rates<T: Figure>(track: &Track<T>, per: &Track, bins: &Range<usize>) -> Vec<f64> {
    let rate = |bin| match per.get(bin) {
        0 => f64::NAN,
        per => {
            format!("{:.3e}", track.get(bin).into() as f64 / per as f64).parse().unwrap_or(f64::NAN)
        }
    };
    bins.clone().map(rate).collect()
}

pub(super) fn write(page: &mut Object<'_>, view: &View<'_>, ranks: &[RankRow]) {
    let series = &view.summary.series;
    let (has_steps, edges) = (series.grid.axis == Axis::Steps, Vec::from_iter(series.grid.bins()));
    // The set-up, and whatever follows the last step, would dwarf the steps beside them.
    let is_drawn = |bin: &Range<u64>| {
        !has_steps || (bin.start > 0 && bin.end <= series.grid.start + series.most_steps)
    };
    let first = edges.iter().position(is_drawn).unwrap_or(0);
    let bins = first..first + edges.iter().filter(|bin| is_drawn(bin)).count();
    let has_layers = series
        .paths
        .nodes()
        .iter()
        .any(|node| view.shows(node.state) && node.value.own_ns().sum_of(bins.clone()) > 0)
        || (view.is_whole() && series.untimed_ns.sum_of(bins.clone()) > 0);
    if bins.len() < 2 || !has_layers {
        return;
    }
    page.object("course", |course| {
        course.field("hasSteps", has_steps).field("isCut", bins.len() < edges.len());
        let edge = |bin: usize| match has_steps {
            true => edges.get(bin).map_or(series.grid.end, |bin| bin.start),
            false => series.start_ns(bin),
        };
        course.field("edges", (bins.start..=bins.end).map(edge).collect::<Vec<_>>());
        write_figures(course, view, &bins);
        if series.ranks > 1 {
            course.object("map", |map| write_map(map, series.grid, ranks, &bins));
        }
    });
}

fn write_figures(course: &mut Object<'_>, view: &View<'_>, bins: &Range<usize>) {
    let series = &view.summary.series;
    let mut states = series.by_state();
    states.retain(|&state, _| view.shows(state));
    let layers = |track: &dyn Fn(&Tracks) -> Track<u128>| -> Vec<_> {
        states.iter().map(|(&state, tracks)| (view.label(state), track(tracks))).collect()
    };
    let wide =
        |track: &Track| (0..bins.end).map(|bin| u128::from(track.get(bin))).collect::<Track<_>>();
    let mut times = layers(&|tracks| wide(&tracks.own_ns()));
    times.extend(view.is_whole().then(|| (UNTIMED.to_owned(), wide(&series.untimed_ns))));
    let of_metric = |&id| {
        let (metric, track) =
            (&view.summary.metrics[id], |tracks: &Tracks| tracks.counters.get(&id).cloned());
        (&*metric.label, &*metric.unit, layers(&|tracks| track(tracks).unwrap_or_default()))
    };
    let figures =
        [("Self time", "ns", times), ("Calls", "", layers(&|tracks| wide(&tracks.calls)))];
    let figures = figures.into_iter().chain(view.metrics.iter().map(of_metric));
    let figures = figures.map(|(name, unit, layers)| (name, unit, largest(layers, bins)));
    course.objects(
        "figures",
        figures.filter(|figure| !figure.2.is_empty()),
        |out, (name, unit, layers)| {
            out.field("name", &*printable(name)).field("unit", &*printable(unit));
            let per = per(series, unit);
            out.objects("layers", layers, |layer, (label, track)| {
                layer.field("label", label.map(|label| printable(&label).into_owned()));
                layer.field("values", rates(&track, &per, bins));
            });
        },
    );
}

/// The largest of `layers` in order, and then the sum of the others, which has no label.
fn largest(
    mut layers: Vec<(String, Track<u128>)>,
    bins: &Range<usize>,
) -> Vec<(Option<String>, Track<u128>)> {
    layers.retain(|(_, track)| track.sum_of(bins.clone()) > 0);
    layers.sort_by_key(|(_, track)| Reverse(track.sum_of(bins.clone())));
    let mut others = Track::default();
    layers.drain(MAX_LAYERS.min(layers.len())..).for_each(|(_, track)| others.add(&track));
    let named = layers.into_iter().map(|(label, track)| (Some(label), track));
    named.chain((!others.is_zero()).then_some((None, others))).collect()
}

/// A cell holds the busiest of its ranks, as a mean would hide the straggler that the reader looks for.
fn write_map(map: &mut Object<'_>, grid: Grid, ranks: &[RankRow], bins: &Range<usize>) {
    let ranks: Vec<_> = ranks
        .iter()
        .filter(|rank| !rank.course.grid.is_empty() && rank.course.grid.axis == grid.axis)
        .collect();
    let (mut sums, mut counts) = (vec![0.0; bins.len()], vec![0.0; bins.len()]);
    let joined = ranks.len().div_ceil(MAX_ROWS).max(1);
    map.objects("rows", ranks.chunks(joined), |row, ranks| {
        let (mut most, mut busiest) = (vec![f64::NAN; bins.len()], vec![ranks[0].rank; bins.len()]);
        for RankRow { rank, course, .. } in ranks {
            let places = course.grid.places_in(grid);
            let own =
                rates(&course.useful_ns.moved_to(&places), &course.per.moved_to(&places), bins);
            for (at, rate) in own.into_iter().enumerate().filter(|(_, rate)| rate.is_finite()) {
                (sums[at], counts[at]) = (sums[at] + rate, counts[at] + 1.0);
                if most[at].is_nan() || rate > most[at] {
                    (most[at], busiest[at]) = (rate, *rank);
                }
            }
        }
        row.field("first", ranks[0].rank)
            .field("last", ranks[ranks.len() - 1].rank)
            .field("values", most);
        if ranks.len() > 1 {
            row.field("busiest", busiest);
        }
    });
    map.field(
        "means",
        sums.iter().zip(counts).map(|(sum, count)| sum / count).collect::<Vec<f64>>(),
    );
}
