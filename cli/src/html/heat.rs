//! The page's data for the heat map of ranks by states.

use std::cmp::Reverse;
use std::collections::HashMap;

use timed_state_report::json::Object;
use timed_state_report::text::printable;
use timed_state_report::{OUTSIDE_MPI, UNTIMED, View};

use super::rank_row::{RankRow, identity};

/// Beyond this, neighbouring ranks share a column.
const MAX_COLUMNS: usize = 1024;
/// Beyond this, the states with the least self time are left out.
const MAX_STATES: usize = 100;
/// A cell is written as a number of these parts of its row's peak, which keeps it short.
const LEVELS: f32 = 99_999.0;

/// A column holds its slowest rank, as a mean would hide the straggler that the reader looks for.
#[derive(Clone, Copy, Default)]
struct Cell {
    ns: f32,
    /// The position of that rank in the column.
    offset: usize,
}

impl Cell {
    fn offer(&mut self, ns: f32, offset: usize) {
        if ns > self.ns {
            *self = Self { ns, offset };
        }
    }
}

pub(super) fn write(page: &mut Object<'_>, view: &View<'_>, ranks: &[RankRow]) {
    let mut states = view.entered();
    let is_blank = states.is_empty() && ranks.iter().all(|rank| rank.untimed_ns == 0.0);
    if ranks.len() < 2 || is_blank {
        return;
    }
    states.sort_by_key(|(_, state)| Reverse(state.stats.own_ns()));
    let left_out = states.len().saturating_sub(MAX_STATES);
    states.truncate(MAX_STATES);
    let row_of: HashMap<u64, usize> =
        states.iter().map(|&(id, _)| identity(&view.summary.states[id])).zip(0..).collect();

    let bin = ranks.len().div_ceil(MAX_COLUMNS);
    let mut own = vec![vec![Cell::default(); ranks.len().div_ceil(bin)]; states.len()];
    let mut total = own.clone();
    for (at, rank) in ranks.iter().enumerate() {
        for time in &rank.times {
            if let Some(&row) = row_of.get(&time.identity) {
                own[row][at / bin].offer(time.self_ns, at % bin);
                total[row][at / bin].offer(time.total_ns, at % bin);
            }
        }
    }

    let hosts: Vec<_> = ranks.iter().map(|rank| printable(&rank.host).into_owned()).collect();
    let unfinished = ranks.iter().filter(|rank| !rank.finished).map(|rank| rank.rank);
    page.field("ranks", ranks.iter().map(|rank| rank.rank).collect::<Vec<_>>());
    page.field("hosts", hosts).field("unfinished", unfinished.collect::<Vec<_>>());
    page.object("heat", |heat| {
        heat.field("bin", bin).field("leftOut", left_out);
        heat.objects("sums", sums(ranks, bin), |out, (name, sums)| {
            out.field("label", name).object("self", |out| cells(out, &sums, bin));
        });
        heat.objects("rows", states.iter().enumerate(), |out, (row, &(id, state))| {
            out.field("label", &*printable(&view.label(id))).field("entered", state.ranks.ranks);
            out.object("self", |out| cells(out, &own[row], bin));
            out.object("total", |out| cells(out, &total[row], bin));
        });
    });
}

/// The rows that stand for no state, if any rank has time in them.
fn sums(ranks: &[RankRow], bin: usize) -> impl Iterator<Item = (&'static str, Vec<Cell>)> {
    let mut outside = vec![Cell::default(); ranks.len().div_ceil(bin)];
    let mut untimed = outside.clone();
    for (at, rank) in ranks.iter().enumerate() {
        outside[at / bin].offer(rank.outside_mpi_ns, at % bin);
        untimed[at / bin].offer(rank.untimed_ns, at % bin);
    }
    [(OUTSIDE_MPI, outside), (UNTIMED, untimed)]
        .into_iter()
        .filter(|(_, cells)| cells.iter().any(|cell| cell.ns > 0.0))
}

fn cells(out: &mut Object<'_>, cells: &[Cell], bin: usize) {
    let unit = (cells.iter().map(|cell| cell.ns).fold(0.0, f32::max) / LEVELS).max(1.0);
    let levels = cells.iter().map(|cell| (cell.ns / unit).round() as u32);
    out.field("unit", f64::from(unit)).field("levels", levels.collect::<Vec<_>>());
    if bin > 1 {
        out.field("offsets", cells.iter().map(|cell| cell.offset).collect::<Vec<_>>());
    }
}
