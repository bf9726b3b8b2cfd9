//! Telling the reader that threads had to wait for cores, which inflates every time in the report.

use timed_state_profile::{CoreSet, Placement, Profile, Scheduling, Thread};

use crate::Label;
use crate::json::Object;
use crate::units::{counted, in_unit, percent};

/// More groups of threads that shared cores than this are left to the JSON report.
const MAX_NAMED: usize = 2;

fn cores(cores: &CoreSet) -> String {
    format!("core{} {cores}", if cores.len() == 1 { "" } else { "s" })
}

fn shared(scheduling: &Scheduling) -> impl Iterator<Item = &Placement> {
    scheduling.placements.iter().filter(|placement| placement.is_shared())
}

/// What happened, if any rank of a job with `size` ranks was descheduled, and whether its own threads are to blame.
pub(crate) fn warning(scheduling: &Scheduling, size: u32) -> Option<(String, bool)> {
    let share = percent(scheduling.wait_share()?);
    let whose = |ranks: String| if size > 1 { format!(" of {ranks}") } else { String::new() };
    let describe = |placement: &Placement| {
        let (threads, whose) =
            (counted(placement.threads, "thread"), whose(placement.ranks.label()));
        format!("{threads}{whose} shared {} on {}", cores(&placement.cores), placement.host)
    };
    let mut named: Vec<_> = shared(scheduling).map(describe).collect();
    if named.len() > MAX_NAMED {
        named.splice(MAX_NAMED.., ["others shared cores too".to_owned()]);
    }
    let text = format!(
        "Descheduled: the threads{} waited for a core in {share} of the time that they were ready to run, which distorts every time and efficiency in this report.",
        whose(scheduling.descheduled.label())
    );
    Some(match named.is_empty() {
        true => (text, false),
        false => (format!("{text} {}.", named.join("; ")), true),
    })
}

/// Writes the field `descheduled`, if any rank was.
pub(crate) fn write_json(scheduling: &Scheduling, report: &mut Object<'_>) {
    let Some(share) = scheduling.wait_share() else { return };
    report.object("descheduled", |object| {
        object.field("share", share).field("ranks", &scheduling.descheduled);
        object.objects("shared_cores", shared(scheduling), |object, placement| {
            object.field("host", &placement.host).field("cores", &placement.cores);
            object.field("ranks", &placement.ranks).field("threads", placement.threads);
        });
    });
}

/// A sentence with the amounts and the cores of one thread of `profile`, or nothing if it has neither.
#[must_use]
pub fn describe_thread(profile: &Profile, thread: &Thread) -> String {
    let amounts = thread.counters.iter().map(|(metric, amount)| {
        let metric = &profile.metrics[metric];
        format!("{} {}", metric.label, in_unit(amount as f64, &metric.unit))
    });
    let allowed = (!thread.cores.is_empty()).then(|| format!("allowed {}", cores(&thread.cores)));
    let parts: Vec<_> = amounts.chain(allowed).collect();
    if parts.is_empty() { String::new() } else { format!("In all: {}. ", parts.join("; ")) }
}
