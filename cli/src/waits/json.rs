//! The waits of a run, as JSON.

use timed_state_report::json;

use super::analysis::Kind;
use super::blame::{Blame, by_state};
use super::report::{Report, Site};

impl Kind {
    fn key(self) -> &'static str {
        match self {
            Self::LateSender => "late_sender",
            Self::LateReceiver => "late_receiver",
            Self::Collective => "collective",
        }
    }
}

impl Report<'_> {
    pub(super) fn json(&self) -> String {
        let causes = |object: &mut json::Object<'_>, blames: &[Blame]| {
            object.objects("causes", blames, |object, blame| {
                object
                    .field("state", self.name(blame.state))
                    .field("group", blame.state.map(|state| &self.timeline.states[state].group));
                object.field("wait_ns", blame.ns).objects(
                    "ranks",
                    &blame.ranks,
                    |object, &(rank, ns)| _ = object.field("rank", rank).field("wait_ns", ns),
                );
            });
        };
        let (mut out, waited) = (String::new(), self.waited_ns(None));
        json::object(&mut out, |report| {
            report
                .field("format", 1_u32)
                .field("ranks", self.timeline.size)
                .field("complete", self.timeline.complete)
                .field("remarks", self.remarks())
                .field("verdict", self.verdict());
            self.function.as_ref().inspect(|function| _ = report.field("function", function));
            report
                .field("run_ns", self.findings.run_ns)
                .field("wait_ns", waited)
                .field("wait_share", waited as f64 / self.findings.run_ns.max(1) as f64);
            report
                .field("late_sender_ns", self.waited_ns(Some(Kind::LateSender)))
                .field("late_receiver_ns", self.waited_ns(Some(Kind::LateReceiver)))
                .field("unexamined_ns", self.unexamined_ns())
                .field("collective_ns", self.waited_ns(Some(Kind::Collective)));
            causes(report, &self.causes);
            report.objects("unexamined", self.unexamined(), |object, (state, ns)| {
                object.field("state", self.name(Some(state))).field("time_ns", ns);
            });
            report.objects("waits", &self.sites, |object, Site { path, kind, waits }| {
                object.field("path", path).field("kind", kind.key());
                object
                    .field("waits", waits.count)
                    .field("wait_ns", waits.ns)
                    .field("ranks", waits.ranks.keys().copied().collect::<Vec<_>>());
                causes(object, &by_state(&waits.causes));
            });
        });
        out + "\n"
    }
}
