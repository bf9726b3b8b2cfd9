//! What makes two runs less comparable.

use std::collections::BTreeSet;

use timed_state_report::units::percent;

use super::Run;

/// Whether just one run is of version 1, which leaves half of each call's cost in its time, and half in
/// its caller's.
fn has_overhead_in_one(old: &Run, new: &Run) -> bool {
    (old.summary.overhead_in_times_ns > 0) != (new.summary.overhead_in_times_ns > 0)
}

/// `machine` is how many times as long a benchmark's fixed work took in the new run.
pub(super) fn of(old: &Run, new: &Run, machine: Option<f64>) -> Vec<String> {
    let differs = |what: &str, of: fn(&Run) -> String| {
        (of(old) != of(new))
            .then(|| format!("The {what} differs: {} before, {} now.", of(old), of(new)))
    };
    let incomplete = |side: &Run, which| {
        (!side.summary.is_complete()).then(|| format!("The {which} run is incomplete."))
    };
    let stopped = |side: &Run, which| {
        let any = side.summary.tree.nodes().iter().any(|node| node.value.stats.stopped);
        any.then(|| {
            format!("The budget stopped states in the {which} run, so their callers' self time includes theirs.")
        })
    };
    let counted = |side: &Run| {
        let nodes =
            side.summary.tree.nodes().iter().filter(|node| node.value.stats.calls_only.calls > 0);
        nodes.map(|node| side.summary.states[node.state].name.clone()).collect::<BTreeSet<_>>()
    };
    let descheduled = |side: &Run, which| {
        let share = percent(side.summary.scheduling.wait_share()?);
        Some(format!(
            "The {which} run was descheduled: its threads waited for a core in {share} of the time that they were ready to run."
        ))
    };
    let remarks = [
        differs("host", |side| side.summary.origin.process.host.clone()),
        differs("rank count", |side| side.summary.ranks.len().to_string())
            .map(|text| text + " Times and calls are those of the mean rank."),
        differs("build profile", |side| side.summary.origin.process.build.name().to_owned()),
        differs("kind of run", |side| {
            if side.benchmark.is_some() { "a benchmark" } else { "a whole program" }.to_owned()
        }),
        incomplete(old, "old"),
        incomplete(new, "new"),
        descheduled(old, "old"),
        descheduled(new, "new"),
        stopped(old, "old"),
        stopped(new, "new"),
        (counted(old) != counted(new)).then(|| {
            "The runs differ in which states were only counted, whose time is then their callers'.".to_owned()
        }),
        has_overhead_in_one(old, new).then(|| {
            "One run is of an earlier release, whose times include the cost of timing.".to_owned()
        }),
        machine.filter(|ratio| (ratio - 1.0).abs() > 0.03).map(|ratio| {
            format!("The machine's speed differs: fixed work took {:+.1}%, which widens the intervals.", (ratio - 1.0) * 100.0)
        }),
    ];
    remarks.into_iter().flatten().collect()
}
