//! Names and sentences for the parts of a profile.

use timed_state_profile::{Incident, RankSet, Summary, Thread, ThreadStatus};

use crate::units::counted;

/// Something that has a name in tables and sentences.
pub trait Label {
    /// For example `ranks 0-2, 5`, or `thread 2 (worker)`.
    #[must_use]
    fn label(&self) -> String;
}

impl Label for RankSet {
    fn label(&self) -> String {
        format!("rank{} {self}", if self.len() == 1 { "" } else { "s" })
    }
}

impl Label for Thread {
    fn label(&self) -> String {
        match self.status {
            _ if self.number == Thread::POOL => {
                format!("{} without states", counted(self.count(), "thread"))
            }
            ThreadStatus::Folded(count) => counted(count, "more ended thread"),
            _ if self.name.is_empty() => format!("thread {}", self.number),
            _ => format!("thread {} ({})", self.number, self.name),
        }
    }
}

/// A sentence for each setting in which the ranks differ.
pub fn differences(summary: &Summary) -> impl Iterator<Item = String> {
    summary.settings.differences().map(|(name, values)| {
        let value = |(value, ranks): (&String, &RankSet)| match value.as_str() {
            "" => format!("not set on {}", ranks.label()),
            value => format!("\"{value}\" on {}", ranks.label()),
        };
        format!(
            "The ranks have different settings, which can look like imbalance: {name} is {}. Open MPI passes a variable to other nodes only with `mpiexec -x {name}`.",
            values.iter().rev().map(value).collect::<Vec<_>>().join(", and ")
        )
    })
}

/// Sentences that name the missing and the unfinished ranks.
#[must_use]
pub fn shortcomings(summary: &Summary) -> Vec<String> {
    let missing = summary.missing();
    let sentences = [
        (!missing.is_empty()).then(|| format!("Incomplete: missing {}.", missing.label())),
        (!summary.unfinished.is_empty()).then(|| {
            format!(
                "Incomplete: unfinished {}; figures reach to the last checkpoint.",
                summary.unfinished.label()
            )
        }),
    ];
    sentences.into_iter().flatten().collect()
}

/// A sentence for the reader of a report.
#[must_use]
pub fn explain(incident: Incident, times: u64) -> String {
    let count = |noun| counted(times, noun);
    match incident {
        Incident::ClockWentBack => {
            format!("The clock went backwards in {}; each counts as zero time.", count("call"))
        }
        Incident::PathFolded => format!(
            "The limit on call paths was reached: {} are folded into \"(more call paths)\".",
            count("call")
        ),
        Incident::StateFolded => format!(
            "The limit on run-time states was reached: {} folded into \"(more states)\".",
            count("definition")
        ),
        Incident::GuardCut => format!(
            "{} outlived the enclosing state and ended with it. For a span that outlives its function, use start() in place of enter().",
            count("guard")
        ),
        Incident::TooManyOpen => {
            format!("The limit on open calls was reached: {} counted but not timed.", count("call"))
        }
        Incident::TraceAtLimit => format!(
            "The trace of {} ended early, at its size limit (TIMED_STATE_TRACE_LIMIT). The profile is whole.",
            count("rank")
        ),
        Incident::TraceUnwritable => format!(
            "The trace of {} ended early because it could not be written. The profile is whole.",
            count("rank")
        ),
        Incident::TraceTooSlow => format!(
            "The trace of {} ended early because the storage could not keep up. The profile is whole.",
            count("rank")
        ),
        Incident::BackendOverrun => format!(
            "On {}, a backend fell too far behind and got no further events.",
            count("rank")
        ),
        Incident::CountersMissing => format!(
            "Some of the processor's counters could not be read on {}, so their sums may be too low.",
            count("thread")
        ),
        Incident::SampleLost => format!(
            "For lack of room, {} were lost, so the code's times are too low. Try a lower rate, such as TIMED_STATE_STACKS=50Hz.",
            count("stack sample")
        ),
        Incident::ThreadUnsampled => {
            format!("The stacks of {} could not be sampled, so the report cannot name the functions there, or tell spinning from work.", count("thread"))
        }
        Incident::MemoryShort => format!(
            "Memory or address space was short on {}, so names, call paths or a trace's end may be missing. See `ulimit -v`.",
            count("rank")
        ),
        Incident::WorkerMissing => format!(
            "The calls of {} are missing. A worker hands them to its parent when it exits, and not if it is killed first, as by Python's Pool.terminate.",
            count("worker")
        ),
        Incident::WorkerUnsampled => format!(
            "The work of {} is missing, because a forked process gets no stack samples. Enter a state there to have it timed.",
            count("forked worker")
        ),
        Incident::RankLate => format!(
            "The figures of {} end at MPI_Finalize, because the report could not wait for the exit (TIMED_STATE_SAVE_TIMEOUT).",
            count("rank")
        ),
        Incident::PoolShared => "Several threads were in states while rayon's pool worked, so some of its work has no known caller, and is at the root of the tree. `in_call_path()` tells whose it is.".to_owned(),
        Incident::BudgetMissed => {
            format!("The overhead budget could not be met on {}.", count("rank"))
        }
    }
}
