//! The sampled functions of two runs, side by side. They explain a change, and never decide a verdict.

use std::collections::BTreeMap;

use timed_state_profile::Spent;
use timed_state_report::code::Scope;
use timed_state_report::json::Object;
use timed_state_report::units::fine_duration;
use timed_state_report::{Row, Table, View, ViewOptions};

use super::student::signed;
use super::{Run, Subject};

const MAX_ROWS: usize = 10;

/// A function's time in the self time of one state, before and now.
#[derive(Clone, Debug, Default)]
struct Function {
    ns: [f64; 2],
    error_ns: [f64; 2],
}

impl Function {
    fn change_ns(&self) -> f64 {
        self.ns[1] - self.ns[0]
    }

    fn error_of_change_ns(&self) -> f64 {
        self.error_ns[0].hypot(self.error_ns[1])
    }
}

/// It is empty unless both runs have samples.
#[derive(Clone, Debug, Default)]
pub(super) struct ComparedCode(BTreeMap<Subject, BTreeMap<String, Function>>);

impl ComparedCode {
    /// The times are parts of the wall time, as the states' are.
    pub(super) fn new(runs: [&Run; 2]) -> Self {
        let (mut compared, options) = (Self::default(), ViewOptions::default());
        if runs.iter().any(|run| run.summary.stacks.is_empty()) {
            return compared;
        }
        for (side, run) in runs.into_iter().enumerate() {
            let (summary, view) = (&run.summary, View::new(&run.summary, &options));
            // The time in MPI is mostly waiting, which is the effect of other rows.
            let states = view.all_entered().filter(|&(state, _)| view.kind(state).is_none());
            let states = states.map(|(state, _)| {
                let (group, name) =
                    (summary.states[state].group.clone(), summary.states[state].name.clone());
                (Some(state), Subject::State { group, name }, view.code(Scope::State(state)))
            });
            for (state, subject, code) in
                states.chain([(None, Subject::Untimed, view.code_in_no_state())])
            {
                let Spent { work_ns, serial_ns, .. } = summary.account.spent(state);
                let cores =
                    summary.account.lanes as f64 / (1.0 + serial_ns as f64 / work_ns.max(1) as f64);
                let parts = run.iterations() * cores.max(1.0);
                for sampled in code.functions() {
                    let functions = compared.0.entry(subject.clone()).or_default();
                    let function =
                        functions.entry(sampled.location.function.to_string()).or_default();
                    function.ns[side] += sampled.ns as f64 / parts;
                    function.error_ns[side] =
                        function.error_ns[side].hypot(sampled.error_ns as f64 / parts);
                }
            }
        }
        compared
    }

    /// The functions of `subject`, the largest change first.
    fn of(&self, subject: &Subject) -> Vec<(&String, &Function)> {
        let mut functions = Vec::from_iter(self.0.get(subject).into_iter().flatten());
        functions.sort_by(|a, b| b.1.change_ns().abs().total_cmp(&a.1.change_ns().abs()));
        functions
    }

    /// The functions of `states` that changed by more than their error and `least_ns`, below their states' labels.
    pub(super) fn table<'a>(
        &self,
        states: impl Iterator<Item = (&'a Subject, String)>,
        least_ns: f64,
    ) -> Table {
        let mut table = Table::new("", &["state, function", "before", "now", "change", "error"]);
        table.footer =
            "These functions changed by more than the error of their stack samples.".to_owned();
        let time = |ns| if ns > 0.0 { format!("~{}", fine_duration(ns)) } else { "-".to_owned() };
        for (subject, label) in states {
            let changed = self.of(subject).into_iter().filter(|(_, function)| {
                function.change_ns().abs() > function.error_of_change_ns().max(least_ns)
            });
            let mut rows = changed.map(|(name, function)| {
                let [old, new] = function.ns;
                let error = format!("±{}", fine_duration(function.error_of_change_ns()));
                Row {
                    depth: 1,
                    ..Row::new(name, [time(old), time(new), signed(new / old - 1.0), error])
                }
            });
            if let Some(first) = rows.next() {
                table.rows.extend([Row::new(label, []), first].into_iter().chain(rows));
            }
        }
        table.limited_to(MAX_ROWS)
    }

    /// Writes the field `code` of a state.
    pub(super) fn write(&self, object: &mut Object<'_>, subject: &Subject) {
        if self.0.contains_key(subject) {
            object.objects("code", self.of(subject), |object, (name, function)| {
                object
                    .field("function", name)
                    .field("old_ns", function.ns[0])
                    .field("new_ns", function.ns[1]);
                object.field("error_ns", function.error_of_change_ns());
            });
        }
    }
}
