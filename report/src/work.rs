//! Declared work: amounts, rates, and their spread over ranks.

use std::cmp::Reverse;

use timed_state_profile::{Arrange, Merged, MetricId, Work};

use crate::json::Object;
use crate::units::rate;
use crate::{Sort, Table, View};

/// A row for each state and each kind of work that was declared in it or below it.
pub(crate) fn table(view: &View<'_>, title: &str) -> Table {
    let mut table = Table::new(title, &[view.first_heading(), "metric", "amount", "rate"]);
    if view.summary.ranks.len() > 1 {
        table.title += " The job's rate is its amount over the longest time of any rank. Imbalance is max / mean of the ranks' amounts.";
        table.headings.extend(["imbalance", "min rate", "on rank", "max rate"].map(String::from));
    }
    let mut states = view.entered();
    if view.options.sort == Sort::Share {
        states.arrange_by_key(|(_, state)| Reverse(state.threads.sum_ns));
    }
    for (id, state) in states {
        let mut kinds: Vec<_> = state.work.iter().collect();
        kinds.arrange_by_key(|&(&metric, _)| &view.summary.metrics[metric].name);
        table.rows.extend(
            kinds.into_iter().map(|(&metric, work)| view.row(id, cells(view, state, metric, work))),
        );
    }
    table
}

impl View<'_> {
    /// The rate of each kind of work that was declared in `state` or below it.
    #[must_use]
    pub fn rates(&self, state: &Merged) -> Vec<String> {
        state.work.iter().map(|(&id, work)| shown_rate(self, state, id, work.rate())).collect()
    }
}

fn shown_rate(view: &View<'_>, state: &Merged, id: MetricId, per_second: f64) -> String {
    match view.caveat(&state.stats) {
        // The time of these calls is unknown, so any rate would be an invention.
        Some('?') => "?".to_owned(),
        _ => crate::times::marked(
            rate(per_second, &view.summary.metrics[id].unit),
            state.stats.estimate.covers_total(),
        ),
    }
}

fn cells(view: &View<'_>, state: &Merged, id: MetricId, work: &Work) -> Vec<String> {
    let metric = &view.summary.metrics[id];
    let shown = |per_second| shown_rate(view, state, id, per_second);
    let mut cells =
        vec![metric.label.to_string(), view.shown(id, work.amount()), shown(work.rate())];
    if view.summary.ranks.len() > 1 {
        let [lowest, _, highest] = work.rates_by_rank();
        let imbalance = format!("{:.2}", imbalance(view, work));
        cells.extend([imbalance, shown(lowest), work.slowest_rank.to_string(), shown(highest)]);
    }
    cells
}

/// As for times, a rank that did none of the work counts as 0.
fn imbalance(view: &View<'_>, work: &Work) -> f64 {
    work.amounts_by_rank()[2] * view.summary.ranks.len() as f64 / work.amount().max(1) as f64
}

/// Writes the field `rates` of a state.
pub(crate) fn write_json(view: &View<'_>, object: &mut Object<'_>, state: &Merged) {
    if state.work.is_empty() {
        return;
    }
    object.object("rates", |rates| {
        for (&metric, work) in &state.work {
            rates.object(&view.summary.metrics[metric].name, |object| {
                object.field("per_second", work.rate());
                if view.summary.ranks.len() > 1 {
                    object.object("by_rank", |object| write_spread(view, object, work));
                }
            });
        }
    });
}

fn write_spread(view: &View<'_>, object: &mut Object<'_>, work: &Work) {
    object.field("ranks", work.ranks).field("imbalance", imbalance(view, work));
    let figures = work.amounts_by_rank().into_iter().zip(work.rates_by_rank());
    for (name, (amount, rate)) in ["min", "mean", "max"].into_iter().zip(figures) {
        object.field(name, amount).field(&format!("{name}_per_second"), rate);
    }
    object.field("slowest_rank", work.slowest_rank);
}
