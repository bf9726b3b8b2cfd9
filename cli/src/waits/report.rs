//! The waits of a run, in words and tables.

use std::cmp::Reverse;

use timed_state_profile::{MPI_GROUP, StateId};
use timed_state_report::text::wrap;
use timed_state_report::units::{count, counted, duration, share};
use timed_state_report::{COLUMNS, Label, Row, Table, UNTIMED, View};

use super::analysis::{Findings, Kind, Waits};
use super::blame::{Blame, by_state};
use crate::load::{Loaded, load};
use crate::runs::Source;
use crate::timeline::Timeline;

const MAX_ROWS: usize = 15;

/// One call path's waits of one kind.
pub(super) struct Site<'a> {
    pub(super) path: Vec<&'a str>,
    pub(super) kind: Kind,
    pub(super) waits: &'a Waits,
}

pub(super) struct Report<'a> {
    pub(super) timeline: &'a Timeline,
    pub(super) findings: &'a Findings,
    /// Longest first.
    pub(super) sites: Vec<Site<'a>>,
    pub(super) causes: Vec<Blame>,
    /// The function in the first cause that stack samples name.
    pub(super) function: Option<String>,
}

impl<'a> Report<'a> {
    pub(super) fn new(timeline: &'a Timeline, findings: &'a Findings, source: &Source) -> Self {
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
        let causes = by_state(findings.waits.values().flat_map(|waits| &waits.causes));
        let function = causes.first().and_then(|first| {
            let Loaded { summary, options, .. } = load(source, |_| ()).ok()?;
            let state = match first.state.map(|state| &timeline.states[state]) {
                Some(info) => Some(summary.states.find(&info.group, &info.name)?),
                None => None,
            };
            View::new(&summary, &options).late_function(state)
        });
        Self { timeline, findings, sites, causes, function }
    }

    pub(super) fn waited_ns(&self, kind: Option<Kind>) -> u64 {
        self.sites
            .iter()
            .filter(|site| kind.is_none_or(|kind| kind == site.kind))
            .fold(0, |sum, site| site.waits.ns.saturating_add(sum))
    }

    pub(super) fn name(&self, state: Option<StateId>) -> &str {
        state.map_or(UNTIMED, |state| &self.timeline.states[state].name)
    }

    pub(super) fn unexamined_ns(&self) -> u64 {
        self.findings.unexamined.values().fold(0, |sum, &ns| ns.saturating_add(sum))
    }

    /// A small figure for the waiting would mislead while more time is unexplained, so that comes first.
    pub(super) fn verdict(&self) -> String {
        let (waited, run) = (self.waited_ns(None), self.findings.run_ns);
        let largest = self.unexamined().first().copied().filter(|_| self.unexamined_ns() > waited);
        let doubt = largest.map(|(state, _)| {
            format!(
                "{} of the run is in MPI calls that the trace cannot explain, most of all in {}. ",
                share(self.unexamined_ns(), run),
                self.name(Some(state))
            )
        });
        let Some(first) = self.causes.first() else {
            return doubt.unwrap_or_default()
                + "No wait for a message or at a collective was found.";
        };
        let kinds = [
            (Kind::Collective, "at collectives"),
            (Kind::LateSender, "for late senders"),
            (Kind::LateReceiver, "for late receivers"),
        ];
        let parts = kinds.map(|(kind, words)| (self.waited_ns(Some(kind)), words));
        let parts = parts
            .iter()
            .filter(|(ns, _)| *ns > 0)
            .map(|(ns, words)| format!("{} {words}", duration(*ns)));
        format!(
            "{}{} of the run is waiting: {} of the ranks' {} ({}). {} of it is caused by {} on {}.{}",
            doubt.map(|doubt| doubt + "At least ").unwrap_or_default(),
            share(waited, run),
            duration(waited),
            duration(run),
            parts.collect::<Vec<_>>().join(", "),
            share(first.culprits().1, waited),
            self.name(first.state),
            first.culprits().0.label(),
            self.function
                .as_ref()
                .map(|it| format!(" Stack samples point to {it}."))
                .unwrap_or_default(),
        )
    }

    pub(super) fn tables(&self) -> Vec<Table> {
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
                        blame.culprits().0.label(),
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
                    Blame::new(None, &waits.ranks).culprits().0.label(),
                ],
            ));
            let how = match kind {
                Kind::LateSender => "late sender",
                Kind::LateReceiver => "late receiver",
                Kind::Collective => "late to join",
            };
            for blame in
                by_state(&waits.causes).iter().take(3).filter(|blame| blame.ns >= waits.ns / 20)
            {
                let label =
                    format!("{how}: {} on {}", self.name(blame.state), blame.culprits().0.label());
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
    pub(super) fn unexamined(&self) -> Vec<(StateId, u64)> {
        let all = self.findings.unexamined.iter().map(|(&state, &ns)| (state, ns));
        let mut calls: Vec<_> = all.filter(|&(_, ns)| ns > self.findings.run_ns / 100).collect();
        calls.sort_by_key(|&(state, ns)| (Reverse(ns), state));
        calls
    }

    pub(super) fn remarks(&self) -> Vec<String> {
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

    pub(super) fn text(&self, color: bool) -> String {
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
}
