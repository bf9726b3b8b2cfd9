//! The CSV report: a row for each state, with times in nanoseconds.

use std::collections::{BTreeMap, BTreeSet};

use timed_state_profile::{Merged, MetricId, StateId, StateInfo, Stats};
use timed_state_report::text::csv_field;
use timed_state_report::{OUTSIDE_MPI, UNTIMED, View};

/// Scripts may rely on the positions of these. The columns of other metrics follow them.
const COLUMNS: &str = "name,group,role,file,line,calls,total_ns,self_ns,helper_ns,thread_ns,min_ns,max_ns,p50_ns,p90_ns,p99_ns,elapsed_ns,\
ranks,rank_min_ns,rank_mean_ns,rank_max_ns,imbalance,slowest_rank,slowest_host,threads,busiest_thread_ns,wall_ns,estimated,total_error_ns,self_error_ns,\
peak_heap_bytes,bytes_sent,bytes_received,allocs,alloc_bytes,reallocs,frees,overhead_ns,too_short,stopped,counters_in_caller,wait_ns,\
calls_only,call_error_ns";
/// The metrics of states that are among those columns.
const IN_COLUMNS: [MetricId; 6] = [
    MetricId::BYTES_SENT,
    MetricId::BYTES_RECEIVED,
    MetricId::ALLOCS,
    MetricId::ALLOC_BYTES,
    MetricId::REALLOCS,
    MetricId::FREES,
];

/// One state. Which metrics have columns is known only when all rows are.
pub(super) struct Row {
    fixed: String,
    /// By heading.
    metrics: BTreeMap<String, String>,
}

/// The heading of a metric's column, which differs from all of the `fixed` ones.
pub(crate) fn metric_column(fixed: &str, name: &str) -> String {
    match fixed.split(',').any(|taken| taken == name) {
        true => csv_field(&format!("{name} [metric]")),
        false => csv_field(name),
    }
}

/// `leading` names the columns that come before the state's.
pub(super) fn render(leading: &[&str], rows: &[Row]) -> String {
    let fixed = [leading, &[COLUMNS]].concat().join(",");
    let metrics: BTreeSet<&String> = rows.iter().flat_map(|row| row.metrics.keys()).collect();
    let heading = |name: &&String| format!(",{}", metric_column(&fixed, name));
    let mut out = format!("{fixed}{}\n", metrics.iter().map(heading).collect::<String>());
    for row in rows {
        out += &row.fixed;
        out.extend(
            metrics
                .iter()
                .flat_map(|&name| [",", row.metrics.get(name).map_or("", String::as_str)]),
        );
        out.push('\n');
    }
    out
}

/// The state's own amounts, and the rates of the work that was declared in it and below it.
fn metrics(view: &View<'_>, state: &Merged) -> BTreeMap<String, String> {
    let name = |metric: MetricId| &view.summary.metrics[metric].name;
    let amounts =
        view.metrics.iter().filter(|metric| !IN_COLUMNS.contains(metric)).filter_map(|&metric| {
            Some((
                name(metric).to_string(),
                view.amount(&state.stats, &state.stats.counters, metric)?.to_string(),
            ))
        });
    let rates = state
        .work
        .iter()
        .map(|(&metric, work)| (format!("{}_per_second", name(metric)), work.rate().to_string()));
    rates.chain(amounts).collect()
}

/// Entered states come first, in the view's order, and the time in no state and outside MPI last. `leading`
/// fields are written as they are.
pub(super) fn rows(view: &View<'_>, leading: &[String]) -> Vec<Row> {
    let (summary, waits) = (view.summary, view.wait_by_state());
    let mut states = view.entered();
    // A breakdown would repeat these for each of its parts.
    states.extend(view.listed().filter(|(_, state)| !state.was_entered() && leading.is_empty()));
    let of_state = |(id, state): (StateId, _)| {
        row(
            view,
            leading,
            &view.info(id),
            state,
            view.kind(id).map(|_| waits[id.index()]),
            view.call_error_of_state(id),
        )
    };
    let mut rows: Vec<_> = states.into_iter().map(of_state).collect();
    // The time outside MPI overlaps the other rows, so it has no self time.
    let untimed = (UNTIMED, &summary.balance.untimed, summary.balance.untimed.sum_ns);
    for (name, spread, self_ns) in [untimed, (OUTSIDE_MPI, &summary.useful, 0)] {
        let stats = Stats { total_ns: spread.sum_ns, self_ns, ..Stats::default() };
        let mut merged = Merged { stats, ranks: spread.clone(), ..Merged::default() };
        merged.threads.sum_ns = spread.sum_ns;
        rows.extend(
            (spread.ranks > 0 && view.is_whole())
                .then(|| row(view, leading, &StateInfo::new("", name), &merged, None, 0)),
        );
    }
    rows
}

fn row(
    view: &View<'_>,
    leading: &[String],
    info: &StateInfo,
    state: &Merged,
    wait_ns: Option<u64>,
    call_error_ns: u64,
) -> Row {
    let (ranks, stats, spread) = (view.summary.ranks.len(), &state.stats, &state.ranks);
    let [p50, p90, p99] = [0.5, 0.9, 0.99].map(|quantile| stats.durations.quantile(quantile));
    let mut fields = leading.to_vec();
    fields.extend([&info.name, &info.group, info.role.name(), &info.file].map(csv_field));
    let sums = [
        info.line.into(),
        stats.calls,
        stats.total_ns,
        stats.self_ns,
        stats.helper_ns,
        state.threads.sum_ns,
    ];
    fields.extend(sums.map(|sum| sum.to_string()));
    let lengths =
        [stats.durations.min(), stats.durations.max(), p50, p90, p99, stats.elapsed.sum()];
    fields.extend(if view.has_histograms() {
        lengths.map(|ns| ns.to_string())
    } else {
        Default::default()
    });
    let by_rank = [spread.ranks.into(), spread.min_ns(ranks), spread.mean_ns(ranks), spread.max_ns];
    fields.extend(by_rank.iter().map(u64::to_string));
    let slowest = [
        format!("{:.4}", spread.imbalance(ranks)),
        spread.slowest.rank.to_string(),
        csv_field(&spread.slowest.host),
    ];
    fields.extend(if state.was_entered() { slowest } else { Default::default() });
    fields.extend(
        [state.threads.threads, state.threads.max_ns, state.threads.wall_ns]
            .map(|number| number.to_string()),
    );
    fields.push(stats.estimate.covers_self().to_string());
    let errors = [stats.estimate.total_error_ns(), stats.estimate.self_error_ns()];
    fields.extend(errors.map(|error| error.to_string()));
    // The process's, in every row: a CSV has no other place for it.
    fields.push(view.summary.counters.of(MetricId::PEAK_HEAP).to_string());
    fields.extend(IN_COLUMNS.map(|metric| stats.counters.of(metric).to_string()));
    fields.push(stats.overhead_ns.to_string());
    let flags = [view.is_too_short(stats), stats.stopped, stats.counters_in_caller];
    fields.extend(flags.map(|flag| flag.to_string()));
    fields.push(wait_ns.map(|ns| ns.to_string()).unwrap_or_default());
    fields.extend([stats.calls_only.is_of_state.to_string(), call_error_ns.to_string()]);
    Row { fixed: fields.join(","), metrics: metrics(view, state) }
}
