//! The JSON report. Its keys are a public contract: add some, but change none.

use super::View;
use crate::json::{Object, Value, array};
use timed_state_profile::{Counters, Histogram, Merged, RankSet, StateId};

impl View<'_> {
    /// Writes the fields of the JSON report.
    pub fn write_json(&self, report: &mut Object<'_>) {
        let summary = self.summary;
        let (process, clock) = (&summary.origin.process, &summary.origin.clock);
        report.field("format", 1_u32).field("ranks", summary.ranks.len());
        report.field("complete", self.is_complete()).field("size", summary.size);
        rank_list(report.key("missing_ranks"), &summary.missing());
        rank_list(report.key("unfinished_ranks"), &summary.unfinished);
        report.field("command", &process.command).field("host", &process.host);
        report
            .field("build", process.build.name())
            .field("started_unix_ns", process.started_unix_ns);
        report.field("threads", summary.threads).field("wall_ns", summary.wall.max_ns);
        report.field("thread_ns", summary.thread_ns).field("untimed_ns", summary.untimed_ns());
        report.field("overhead_ns", summary.all_overhead_ns());
        if summary.overhead_in_times_ns > 0 {
            report.field("overhead_in_times_ns", summary.overhead_in_times_ns);
        }
        if summary.peak_heap_bytes > 0 {
            report.field("peak_heap_bytes", summary.peak_heap_bytes);
        }
        report.object("clock", |object| {
            object.field("source", clock.source.name()).field("reason", &clock.reason);
            object
                .field("ticks_per_second", clock.ticks_per_second)
                .field("call_cost_ns", clock.call_cost_ps as f64 / 1e3)
                .field("count_cost_ns", clock.count_cost_ps as f64 / 1e3);
        });
        if let Some(efficiency) = summary.efficiency() {
            report.object("mpi", |object| {
                object
                    .field("share", efficiency.mpi_share)
                    .field("load_balance", efficiency.load_balance);
                object.field("communication_efficiency", efficiency.communication);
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
        report.field("remarks", &self.options.remarks).field("advice", self.advice().into_lines());
        if !summary.files.is_empty() {
            report.objects("files", &summary.files, |object, (name, io)| {
                object.field("name", name).field("calls", io.calls).field("total_ns", io.total_ns);
                object.field("bytes_read", io.bytes_read).field("bytes_written", io.bytes_written);
            });
        }
        self.write_states(report, self.listed());
    }

    /// Writes the fields `states` and `tree`.
    pub fn write_states<'s>(
        &self,
        report: &mut Object<'_>,
        states: impl IntoIterator<Item = (StateId, &'s Merged)>,
    ) {
        report.objects("states", states, |object, (id, state)| {
            self.write_figures(object.state(&self.summary.states[id]), state)
        });
        report.tree("tree", self.paths(), |object, path| {
            let node = &self.summary.tree.nodes()[path.index()];
            let state = &self.summary.states[node.state];
            self.write_figures(
                object.field("name", &state.name).field("group", &state.group),
                &node.value,
            );
        });
    }

    fn write_figures(&self, object: &mut Object<'_>, merged: &Merged) {
        let (stats, ranks) = (&merged.stats, self.summary.ranks.len());
        object
            .field("calls", stats.calls)
            .field("total_ns", stats.total_ns)
            .field("self_ns", stats.self_ns);
        distribution(object, "", "_ns", &stats.durations);
        object.field("thread_ns", merged.threads.sum_ns).field("overhead_ns", stats.overhead_ns);
        if stats.stopped {
            object.field("stopped", true);
        }
        if self.is_too_short(stats) {
            object.field("too_short", true);
        }
        if stats.helper_ns > 0 {
            object.field("helper_ns", stats.helper_ns);
        }
        if !stats.elapsed.is_empty() {
            object.field("elapsed_ns", stats.elapsed.sum());
            distribution(object, "elapsed_", "_ns", &stats.elapsed);
        }
        let moves_bytes = !stats.message_sizes.is_empty();
        for (name, value) in Counters::NAMES.into_iter().zip(stats.counters.values()) {
            if if name.starts_with("bytes_") { moves_bytes } else { stats.counters.uses_heap() } {
                object.field(name, value);
            }
        }
        if moves_bytes {
            object.field("messages", stats.message_sizes.count());
            distribution(object, "message_", "_bytes", &stats.message_sizes);
        }
        if stats.estimate.covers_self() {
            object
                .field("estimated", true)
                .field("timed_calls", stats.calls.saturating_sub(stats.estimate.untimed_calls));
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
            let spread = &merged.ranks;
            object.object("by_rank", |object| {
                object.field("ranks", spread.ranks).field("min_ns", spread.min_ns(ranks));
                object.field("mean_ns", spread.mean_ns(ranks)).field("max_ns", spread.max_ns);
                object.field("imbalance", spread.imbalance(ranks));
                object
                    .field("slowest_rank", spread.slowest.rank)
                    .field("slowest_host", &*spread.slowest.host);
            });
        }
    }
}

fn distribution(object: &mut Object<'_>, prefix: &str, suffix: &str, histogram: &Histogram) {
    let figures = [("min", histogram.min()), ("max", histogram.max())];
    let quantiles = [("p50", 0.5), ("p90", 0.9), ("p99", 0.99)]
        .map(|(name, quantile)| (name, histogram.quantile(quantile)));
    for (name, value) in figures.into_iter().chain(quantiles) {
        object.field(&format!("{prefix}{name}{suffix}"), value);
    }
}

/// A damaged size could claim billions of missing ranks, so the list has an end.
fn rank_list(out: &mut String, ranks: &RankSet) {
    array(out, ranks.ranges().iter().cloned().flatten().take(1 << 20), |out, rank| rank.write(out));
}
