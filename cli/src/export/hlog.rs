//! HdrHistogram's interval log: one interval, the whole run, for each state.

use std::collections::HashSet;
use std::io::Write;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Result, anyhow};
use hdrhistogram::serialization::V2DeflateSerializer;
use hdrhistogram::serialization::interval_log::{IntervalLogWriterBuilder, Tag};
use timed_state_profile::Summary;
use timed_state_report::text::printable;
use timed_state_report::units::share;

pub(super) fn write(summary: &Summary, out: &mut dyn Write) -> Result<()> {
    let started = UNIX_EPOCH + Duration::from_nanos(summary.origin.process.started_unix_ns);
    // In memory, so that a closed pipe is reported as such and not as the library's own error.
    let (mut text, mut serializer, mut tags) =
        (Vec::new(), V2DeflateSerializer::new(), HashSet::new());
    let mut log = IntervalLogWriterBuilder::new()
        .add_comment("Durations of calls in nanoseconds, from timed-state")
        .with_start_time(started)
        .with_base_time(started)
        .begin_log_with(&mut text, &mut serializer)?;
    for (info, state) in summary
        .states
        .as_slice()
        .iter()
        .zip(summary.by_state())
        .filter(|(_, state)| !state.stats.durations.is_empty())
    {
        // A tag takes no space or comma, and replacing those can make two alike.
        let mut tag = printable(&format!("{}/{}", info.group, info.name))
            .replace(|c: char| c.is_whitespace() || c == ',', "_");
        while !tags.insert(tag.clone()) {
            tag.push('_');
        }
        let stats = &state.stats;
        if stats.estimate.covers_total() {
            log.write_comment(&format!(
                "{tag} is estimated from samples; its total is within {}",
                share(stats.estimate.total_error_ns(), stats.total_ns)
            ))?;
        }
        let written = log.write_histogram(
            &stats.durations.to_hdr(),
            Duration::ZERO,
            Duration::from_nanos(summary.wall.max_ns),
            Tag::new(&tag),
        );
        written.map_err(|error| anyhow!("cannot encode the histogram of {tag}: {error}"))?;
    }
    Ok(out.write_all(&text)?)
}
