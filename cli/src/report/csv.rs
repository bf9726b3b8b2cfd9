//! The CSV report: a row for each state, with times in nanoseconds.

use timed_state_profile::Counters;
use timed_state_report::View;
use timed_state_report::text::csv_field;

const COLUMNS: &str = "name,group,role,file,line,calls,total_ns,self_ns,helper_ns,thread_ns,min_ns,max_ns,p50_ns,p90_ns,p99_ns,elapsed_ns,\
ranks,rank_min_ns,rank_mean_ns,rank_max_ns,imbalance,slowest_rank,slowest_host,threads,busiest_thread_ns,wall_ns,estimated,total_error_ns,self_error_ns";
const ON_OVERHEAD: &str = "overhead_ns,too_short,stopped";

/// `leading` names the columns that come before the state's.
pub(super) fn heading(leading: &[&str]) -> String {
    [leading, &[COLUMNS, "peak_heap_bytes"], &Counters::NAMES, &[ON_OVERHEAD]].concat().join(",")
        + "\n"
}

/// Entered states come first, in the view's order. `leading` fields are written as they are.
pub(super) fn rows(view: &View<'_>, leading: &[String]) -> String {
    let ranks = view.summary.ranks.len();
    let mut states = view.entered();
    // A breakdown would repeat these for each of its parts.
    states.extend(view.listed().filter(|(_, state)| !state.was_entered() && leading.is_empty()));
    let mut out = String::new();
    for (id, state) in states {
        let (info, stats, spread) = (&view.summary.states[id], &state.stats, &state.ranks);
        let [p50, p90, p99] = [0.5, 0.9, 0.99].map(|quantile| stats.durations.quantile(quantile));
        let mut fields = leading.to_vec();
        fields.extend([&info.name, &info.group, info.role.name(), &info.file].map(csv_field));
        let times = [
            info.line.into(),
            stats.calls,
            stats.total_ns,
            stats.self_ns,
            stats.helper_ns,
            state.threads.sum_ns,
            stats.durations.min(),
            stats.durations.max(),
            p50,
            p90,
            p99,
            stats.elapsed.sum(),
        ];
        let by_rank =
            [spread.ranks.into(), spread.min_ns(ranks), spread.mean_ns(ranks), spread.max_ns];
        fields.extend(times.iter().chain(&by_rank).map(u64::to_string));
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
        fields.push(view.summary.peak_heap_bytes.to_string());
        fields.extend(stats.counters.values().map(|count| count.to_string()));
        fields.push(stats.overhead_ns.to_string());
        fields.extend([view.is_too_short(stats), stats.stopped].map(|flag| flag.to_string()));
        out += &(fields.join(",") + "\n");
    }
    out
}
