//! The JSON report. Its keys are a public contract: add some, but change none.

use timed_state_profile::{
    Amounts, Arrange, Histogram, Merged, Merging, MetricId, RankSpread, StateId, Stats,
};

use super::{Efficiency, View};
use crate::code::Scope;
use crate::json::Object;

impl View<'_> {
    /// Writes the fields of the JSON report.
    pub fn write_json(&self, report: &mut Object<'_>) {
        let summary = self.summary;
        let (process, clock) = (&summary.origin.process, &summary.origin.clock);
        report.field("format", 1_u32);
        crate::findings::write_json(self.findings(), report);
        if !self.options.is_part {
            self.account().write_json(report);
        }
        report.field("ranks", summary.ranks.len());
        report.field("complete", self.is_complete()).field("size", summary.size);
        report
            .field("missing_ranks", summary.missing())
            .field("unfinished_ranks", &summary.unfinished);
        report.field("command", &process.command).field("host", &process.host);
        report
            .field("build", process.build.name())
            .field("started_unix_ns", process.started_unix_ns);
        report.field("threads", summary.threads).field("wall_ns", summary.wall.max_ns);
        self.steps().inspect(|&steps| _ = report.field("steps", steps));
        report.field("thread_ns", summary.thread_ns).field("untimed_ns", summary.untimed_ns());
        report.field("overhead_ns", self.all_overhead_ns());
        if let left @ 1.. = self.all_overhead_ns() - summary.overhead_ns {
            report.field("overhead_in_times_ns", left);
        }
        self.write_job_metrics(report);
        crate::scheduling::write_json(&summary.scheduling, report);
        report.object("clock", |object| {
            object.field("source", clock.source.name()).field("reason", &clock.reason);
            object
                .field("ticks_per_second", clock.ticks_per_second)
                .field("call_cost_ns", clock.call_cost_ps as f64 / 1e3)
                .field("count_cost_ns", clock.count_cost_ps as f64 / 1e3);
        });
        let ranks = summary.ranks.len();
        if let Some(efficiency) = self.efficiency() {
            report.object("mpi", |object| {
                write_efficiency(object, &efficiency);
                let (whole, view) = (self.whole().summary, self.whole());
                object.field("run_ns", whole.parallel.max_ns);
                object.field("wait_ns", view.mpi_times().job.most_wait_ns as u64);
                object
                    .object("outside_by_rank", |object| write_spread(object, &whole.useful, ranks));
            });
        }
        if ranks > 1 {
            report.object("untimed_by_rank", |object| {
                write_spread(object, &summary.balance.untimed, ranks)
            });
        }
        report.object("metadata", |object| {
            for (key, (_, value)) in &summary.metadata {
                object.field(key, value);
            }
        });
        report.object("incidents", |object| {
            for (incident, times) in summary.incidents.iter() {
                object.field(incident.key(), times);
            }
        });
        report
            .field("remarks", self.remarks())
            .field("advice", [self.advice().into_lines(), crate::code::gaps(self)].concat());
        if !summary.files.is_empty() {
            report.objects("files", &summary.files, |object, (name, file)| {
                let io = &file.io;
                object.field("name", name).field("calls", io.calls).field("total_ns", io.total_ns);
                object.field("bytes_read", io.bytes_read).field("bytes_written", io.bytes_written);
                object.field("requests", io.requests).field("small_requests", io.small_requests);
                if ranks > 1 {
                    object.object("by_rank", |object| write_spread(object, &file.ranks, ranks));
                }
            });
        }
        self.write_untimed_code(report);
        self.write_states(report, self.listed());
    }

    /// Writes the fields `states` and `tree`.
    pub fn write_states<'s>(
        &self,
        report: &mut Object<'_>,
        states: impl IntoIterator<Item = (StateId, &'s Merged)>,
    ) {
        let waits = self.wait_by_state();
        report.objects("states", states, |object, (id, state)| {
            self.write_figures(object.state(&self.info(id)), state);
            object.field("call_error_ns", self.call_error_of_state(id));
            self.write_amounts(object, &state.stats, &self.below_states[id.index()], |_| true);
            crate::work::write_json(self, object, state);
            self.write_code(object, Scope::State(id), &state.stats);
            if self.kind(id).is_some() {
                object.field("wait_ns", waits[id.index()]);
            }
            if let Some(efficiency) = self.efficiency_of(id) {
                object.object("mpi", |object| {
                    let outside = &self.summary.balance.states[id.index()].outside_mpi;
                    write_efficiency(object, &efficiency);
                    object.object("outside_by_rank", |object| {
                        write_spread(object, outside, self.summary.ranks.len())
                    });
                });
            }
        });
        report.tree("tree", self.paths(), |object, path| {
            let node = &self.summary.tree.nodes()[path.index()];
            let state = &self.summary.states[node.state];
            self.write_figures(
                object.field("name", &state.name).field("group", &state.group),
                &node.value,
            );
            object.field("call_error_ns", self.call_error_of_path(path));
            if self.kind(node.state).is_some() {
                object.field("wait_ns", self.waits[path.index()].most_ns);
            }
            self.write_code(object, Scope::Path(path), &node.value.stats);
            // Peaks are known only for states.
            let adds_up = |metric| self.summary.metrics[metric].merging == Merging::Sum;
            self.write_amounts(object, &node.value.stats, &self.below_paths[path.index()], adds_up);
        });
    }

    fn write_job_metrics(&self, report: &mut Object<'_>) {
        let (table, counters) = (&self.summary.metrics, &self.summary.counters);
        if let peak @ 1.. = counters.of(MetricId::PEAK_HEAP) {
            report.field("peak_heap_bytes", peak);
        }
        if let Some((name, _)) = self.peak_heap_owner() {
            report.field("peak_heap_state", name);
        }
        self.write_counters(report);
        let is_used = |id: &MetricId| counters.get(*id).is_some() || self.metrics.contains(id);
        let mut used: Vec<_> =
            table.iter().filter(|(id, _)| is_used(id)).map(|(_, metric)| metric).collect();
        used.arrange_by_key(|metric| &metric.name);
        report.objects("metrics", used, |object, metric| {
            object.field("name", &*metric.name).field("unit", &*metric.unit);
            object.field("topic", metric.topic.name());
            object.field("merging", if metric.merging == Merging::Sum { "sum" } else { "max" });
        });
    }

    /// Writes the field `counters`, with the amounts of all that the summary covers.
    pub fn write_counters(&self, report: &mut Object<'_>) {
        // These keys are always there. A run that did not measure them has null.
        const PROMISED: [MetricId; 3] =
            [MetricId::CPU_TIME, MetricId::PAGE_FAULTS, MetricId::FORCED_SWITCHES];
        report.object("counters", |object| {
            for (id, metric) in self.summary.metrics.iter() {
                let amount = self.summary.counters.get(id);
                if amount.is_some() || PROMISED.contains(&id) {
                    object.field(&metric.name, amount);
                }
            }
        });
    }

    /// Writes the `wanted` amounts of a state or a path, whose sums with all below it are `below`.
    fn write_amounts(
        &self,
        object: &mut Object<'_>,
        stats: &Stats,
        below: &Amounts,
        wanted: impl Fn(MetricId) -> bool,
    ) {
        let table = &self.summary.metrics;
        for (key, amounts) in [("counters", &stats.counters), ("counters_total", below)] {
            object.object(key, |object| {
                for &metric in self.metrics.iter().filter(|&&metric| wanted(metric)) {
                    if let Some(amount) = self.amount(stats, amounts, metric) {
                        object.field(&table[metric].name, amount);
                    }
                }
            });
        }
        if stats.counters_in_caller {
            object.field("counters_in_caller", true);
        }
        let ratios = crate::metrics::ratios(table, &self.metrics);
        if !ratios.is_empty() {
            object.object("derived", |object| {
                for derived in ratios {
                    object.field(&derived.ratio.name, derived.value(&stats.counters));
                }
            });
        }
    }

    fn write_figures(&self, object: &mut Object<'_>, merged: &Merged) {
        let (stats, ranks) = (&merged.stats, self.summary.ranks.len());
        object
            .field("calls", stats.calls)
            .field("total_ns", stats.total_ns)
            .field("self_ns", stats.self_ns);
        distribution(object, "", "_ns", Some(&stats.durations).filter(|_| self.has_histograms()));
        object.field("thread_ns", merged.threads.sum_ns).field("overhead_ns", stats.overhead_ns);
        if stats.stopped {
            object.field("stopped", true);
        }
        if stats.calls_only.is_of_state {
            object.field("calls_only", true).field("counted_calls", stats.calls_only.calls);
        }
        if self.is_too_short(stats) {
            object.field("too_short", true);
        }
        if stats.helper_ns > 0 {
            object.field("helper_ns", stats.helper_ns);
        }
        if !stats.elapsed.is_empty() {
            object
                .field("busy_ns", stats.busy_or_total_ns())
                .field("elapsed_ns", stats.elapsed.sum());
            distribution(object, "elapsed_", "_ns", Some(&stats.elapsed));
        }
        // These metrics also have keys of their own, beside `counters`.
        let bytes = [MetricId::BYTES_SENT, MetricId::BYTES_RECEIVED];
        let heap = [MetricId::ALLOCS, MetricId::ALLOC_BYTES, MetricId::REALLOCS, MetricId::FREES];
        let has_messages = !stats.message_sizes.is_empty();
        let moves_bytes = has_messages || bytes.iter().any(|&metric| stats.counters.of(metric) > 0);
        let uses_heap = heap.iter().any(|&metric| stats.counters.of(metric) > 0);
        for &metric in bytes.iter().filter(|_| moves_bytes).chain(heap.iter().filter(|_| uses_heap))
        {
            object.field(&self.summary.metrics[metric].name, stats.counters.of(metric));
        }
        if has_messages {
            object.field("messages", stats.message_sizes.count());
            distribution(object, "message_", "_bytes", Some(&stats.message_sizes));
        }
        if stats.estimate.covers_self() {
            object.field("estimated", true).field("timed_calls", stats.timed_calls());
            object
                .field("total_error_ns", stats.estimate.total_error_ns())
                .field("self_error_ns", stats.estimate.self_error_ns());
        }
        if merged.threads.threads > merged.ranks.ranks.into() {
            object.object("by_thread", |object| {
                object
                    .field("threads", merged.threads.threads)
                    .field("max_ns", merged.threads.max_ns);
                object
                    .field("wall_ns", merged.threads.wall_ns)
                    .field("imbalance", merged.threads.imbalance());
            });
        }
        if ranks > 1 && merged.was_entered() {
            object.object("by_rank", |object| write_spread(object, &merged.ranks, ranks));
        }
    }
}

fn write_spread(object: &mut Object<'_>, spread: &RankSpread, ranks: u64) {
    object.field("ranks", spread.ranks).field("min_ns", spread.min_ns(ranks));
    object.field("mean_ns", spread.mean_ns(ranks)).field("max_ns", spread.max_ns);
    object.field("imbalance", spread.imbalance(ranks));
    object.field("slowest_rank", spread.slowest.rank).field("slowest_host", &*spread.slowest.host);
}

fn write_efficiency(object: &mut Object<'_>, efficiency: &Efficiency) {
    object.field("share", efficiency.mpi_share).field("load_balance", efficiency.load_balance);
    object.field("communication_efficiency", efficiency.communication());
    object.field("serialisation", efficiency.serialisation).field("transfer", efficiency.transfer);
}

/// The figures are null without a histogram.
fn distribution(
    object: &mut Object<'_>,
    prefix: &str,
    suffix: &str,
    histogram: Option<&Histogram>,
) {
    let figures = [("min", histogram.map(Histogram::min)), ("max", histogram.map(Histogram::max))];
    let quantiles = [("p50", 0.5), ("p90", 0.9), ("p99", 0.99)]
        .map(|(name, quantile)| (name, histogram.map(|histogram| histogram.quantile(quantile))));
    for (name, value) in figures.into_iter().chain(quantiles) {
        object.field(&format!("{prefix}{name}{suffix}"), value);
    }
}
