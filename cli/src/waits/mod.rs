//! `timed-state waits`.

mod analysis;
mod history;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use timed_state_profile::{MPI_GROUP, RankSet, StateId};
use timed_state_report::Label;
use timed_state_report::json;
use timed_state_report::text::wrap;
use timed_state_report::units::{count, counted, duration, share};
use timed_state_report::{COLUMNS, Row, Table};

use self::analysis::{Findings, Kind, Waits, analyse};
use self::history::Cause;
use crate::output::{tell, wants_color, write_to};
use crate::runs::Source;
use crate::timeline::Timeline;

const MAX_ROWS: usize = 15;

/// Find who waited for whom, from a trace
///
/// Gives the time lost to late senders and at collectives, the call paths that waited, and the ranks
/// and states that made them wait. The run needs TIMED_STATE_TRACE=1 and timed-state-mpi.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    source: Source,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let timeline = Timeline::open(&arguments.source)?;
    let findings = analyse(&timeline)?;
    let report = Report::new(&timeline, &findings);
    let text = match arguments.format {
        Format::Text => report.text(wants_color(arguments.output.as_deref())),
        Format::Json => report.json(),
    };
    write_to(arguments.output.as_deref(), |out| Ok(out.write_all(text.as_bytes())?))
}

/// Tables for the HTML report. A run without a trace has none, and a bad trace costs a warning.
pub(crate) fn findings(source: &Source) -> Vec<Table> {
    let tables = |timeline: Timeline| Ok(Report::new(&timeline, &analyse(&timeline)?).tables());
    Timeline::find(source)
        .and_then(|timeline| timeline.map_or(Ok(Vec::new()), tables))
        .unwrap_or_else(|error| {
            tell(format_args!("warning: the report has no waits: {error:#}"));
            Vec::new()
        })
}

/// The waiting that one state caused.
struct Blame {
    state: Option<StateId>,
    ns: u64,
    /// Most first.
    ranks: Vec<(u32, u64)>,
}

/// Most first.
fn by_state<'a>(causes: impl IntoIterator<Item = (&'a Cause, &'a u64)>) -> Vec<Blame> {
    let mut states: BTreeMap<Option<StateId>, BTreeMap<u32, u64>> = BTreeMap::new();
    for (cause, ns) in causes {
        let sum = states.entry(cause.state).or_default().entry(cause.rank).or_default();
        *sum = sum.saturating_add(*ns);
    }
    let blame = |(state, ranks): (_, BTreeMap<u32, u64>)| {
        let mut ranks: Vec<_> = ranks.into_iter().collect();
        ranks.sort_by_key(|&(_, ns)| Reverse(ns));
        Blame { state, ns: ranks.iter().fold(0, |sum, &(_, ns)| ns.saturating_add(sum)), ranks }
    };
    let mut blames: Vec<_> = states.into_iter().map(blame).collect();
    blames.sort_by_key(|blame| Reverse(blame.ns));
    blames
}

impl Blame {
    /// The fewest ranks that account for nine tenths of it.
    fn culprits(&self) -> RankSet {
        let (mut culprits, mut covered) = (RankSet::default(), 0_u64);
        for &(rank, ns) in &self.ranks {
            culprits.insert(rank..=rank);
            covered = covered.saturating_add(ns);
            if covered >= self.ns - self.ns / 10 {
                break;
            }
        }
        culprits
    }
}

/// One call path's waits of one kind.
struct Site<'a> {
    path: Vec<&'a str>,
    kind: Kind,
    waits: &'a Waits,
}

struct Report<'a> {
    timeline: &'a Timeline,
    findings: &'a Findings,
    /// Longest first.
    sites: Vec<Site<'a>>,
    causes: Vec<Blame>,
}

impl<'a> Report<'a> {
    fn new(timeline: &'a Timeline, findings: &'a Findings) -> Self {
        let names = |path| {
            findings
                .paths
                .states_to(path)
                .into_iter()
                .map(|state| &*timeline.states[state].name)
                .collect()
        };
        let mut sites: Vec<_> = findings
            .waits
            .iter()
            .map(|(&(path, kind), waits)| Site { path: names(path), kind, waits })
            .collect();
        sites.sort_by_cached_key(|site| (Reverse(site.waits.ns), site.path.clone(), site.kind));
        Self {
            timeline,
            findings,
            sites,
            causes: by_state(findings.waits.values().flat_map(|waits| &waits.causes)),
        }
    }

    fn waited_ns(&self, kind: Option<Kind>) -> u64 {
        self.sites
            .iter()
            .filter(|site| kind.is_none_or(|kind| kind == site.kind))
            .fold(0, |sum, site| site.waits.ns.saturating_add(sum))
    }

    fn name(&self, state: Option<StateId>) -> &str {
        state.map_or("(untimed)", |state| &self.timeline.states[state].name)
    }

    fn verdict(&self) -> String {
        let Some(first) = self.causes.first() else {
            return "No wait for a message or at a collective was found.".to_owned();
        };
        let (waited, run) = (self.waited_ns(None), self.findings.run_ns);
        format!(
            "{} of the run is waiting: {} of the ranks' {}, with {} at collectives and {} for late senders. {} of it is caused by {} on {}.",
            share(waited, run),
            duration(waited),
            duration(run),
            duration(self.waited_ns(Some(Kind::Collective))),
            duration(self.waited_ns(Some(Kind::LateSender))),
            share(first.ns, waited),
            self.name(first.state),
            first.culprits().label(),
        )
    }

    fn tables(&self) -> Vec<Table> {
        let waited = self.waited_ns(None);
        let mut causes = Table::new(
            self.verdict(),
            &["cause", "waiting caused", "of all waiting", "on", "most by"],
        );
        causes.rows.extend(self.causes.iter().filter(|blame| blame.ns >= waited / 1000).map(
            |blame| {
                let (rank, ns) = blame.ranks[0];
                Row::new(
                    self.name(blame.state),
                    [
                        duration(blame.ns),
                        share(blame.ns, waited),
                        blame.culprits().label(),
                        format!("rank {rank}: {}", duration(ns)),
                    ],
                )
            },
        ));
        let mut places = Table::new(
            "Where ranks waited, and for what.",
            &["call path", "waits", "time", "of the run", "who waited"],
        );
        for Site { path, kind, waits } in &self.sites {
            places.rows.push(Row::new(
                path.join(" > "),
                [
                    count(waits.count),
                    duration(waits.ns),
                    share(waits.ns, self.findings.run_ns),
                    waits.ranks.label(),
                ],
            ));
            let how = if *kind == Kind::LateSender { "late sender" } else { "late to join" };
            for blame in
                by_state(&waits.causes).iter().take(3).filter(|blame| blame.ns >= waits.ns / 20)
            {
                let label =
                    format!("{how}: {} on {}", self.name(blame.state), blame.culprits().label());
                places
                    .rows
                    .push(Row { depth: 1, ..Row::new(label, [String::new(), duration(blame.ns)]) });
            }
        }
        let mut rest = Table::new(
            "MPI calls that may hide more waiting: the trace shows no partner for them, or no end.",
            &["call", "time", "of the run"],
        );
        rest.rows.extend(self.unexamined().into_iter().map(|(state, ns)| {
            Row::new(self.name(Some(state)), [duration(ns), share(ns, self.findings.run_ns)])
        }));
        [causes.limited_to(MAX_ROWS), places.limited_to(3 * MAX_ROWS), rest.limited_to(MAX_ROWS)]
            .into_iter()
            .filter(|table| !table.rows.is_empty())
            .collect()
    }

    /// The MPI calls that could hide a hundredth of the run in waiting, longest first.
    fn unexamined(&self) -> Vec<(StateId, u64)> {
        let all = self.findings.unexamined.iter().map(|(&state, &ns)| (state, ns));
        let mut calls: Vec<_> = all.filter(|&(_, ns)| ns > self.findings.run_ns / 100).collect();
        calls.sort_by_key(|&(state, ns)| (Reverse(ns), state));
        calls
    }

    fn remarks(&self) -> Vec<String> {
        let unmatched = self.findings.unmatched;
        let unmatched = (unmatched > 0).then(|| {
            format!("Left out: {} whose send is not in the trace.", counted(unmatched, "receive"))
        });
        let has_mpi = self.timeline.states.as_slice().iter().any(|state| state.group == MPI_GROUP);
        let no_mpi = (!has_mpi).then(|| {
            "The trace holds no communication; link timed-state-mpi to record it.".to_owned()
        });
        self.timeline.remarks.iter().cloned().chain(unmatched).chain(no_mpi).collect()
    }

    fn text(&self, color: bool) -> String {
        let mut out = String::new();
        wrap(
            &mut out,
            &format!(
                "timed-state: {}, {}",
                self.timeline.program,
                counted(self.timeline.size.into(), "rank")
            ),
            COLUMNS,
        );
        self.remarks()
            .iter()
            .chain(self.sites.is_empty().then(|| self.verdict()).as_ref())
            .for_each(|line| wrap(&mut out, line, COLUMNS));
        for table in self.tables() {
            out.push('\n');
            table.render(&mut out, color);
        }
        out
    }

    fn json(&self) -> String {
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
                .field("remarks", self.remarks());
            report
                .field("run_ns", self.findings.run_ns)
                .field("wait_ns", waited)
                .field("wait_share", waited as f64 / self.findings.run_ns.max(1) as f64);
            report
                .field("late_sender_ns", self.waited_ns(Some(Kind::LateSender)))
                .field("collective_ns", self.waited_ns(Some(Kind::Collective)));
            causes(report, &self.causes);
            report.objects("unexamined", self.unexamined(), |object, (state, ns)| {
                object.field("state", self.name(Some(state))).field("time_ns", ns);
            });
            report.objects("waits", &self.sites, |object, Site { path, kind, waits }| {
                object.field("path", path).field(
                    "kind",
                    if *kind == Kind::LateSender { "late_sender" } else { "collective" },
                );
                object.field("waits", waits.count).field("wait_ns", waits.ns).field(
                    "ranks",
                    waits.ranks.ranges().iter().cloned().flatten().collect::<Vec<_>>(),
                );
                causes(object, &by_state(&waits.causes));
            });
        });
        out + "\n"
    }
}
