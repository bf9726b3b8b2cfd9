//! Comparisons as text, Markdown and JSON.

use super::{Change, Compared, Diff, Figures, Verdict};
use crate::json::{self, Object};
use crate::text::{markdown, wrap};
use crate::units::{amount, fine_duration};
use crate::{COLUMNS, Row, Table};

/// The form of a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiffFormat {
    /// Tables for a terminal.
    Text,
    /// Tables for a pull request.
    Markdown,
    /// One JSON object.
    Json,
}

/// Renders `diffs`, with `remarks` that concern them all.
#[must_use]
pub fn render(diffs: &[Diff], remarks: &[String], format: DiffFormat) -> String {
    let mut out = String::new();
    if format == DiffFormat::Json {
        json::object(&mut out, |report| {
            report
                .field("format", 1_u32)
                .field("regression", diffs.iter().any(Diff::has_regression))
                .field("remarks", remarks);
            report.objects("comparisons", diffs, |object, diff| diff.write_json(object));
        });
        return out + "\n";
    }
    let sentence = |out: &mut String, text: &str| {
        if format == DiffFormat::Text {
            wrap(out, text, COLUMNS)
        } else {
            *out += &format!("{}\n\n", markdown(text))
        }
    };
    remarks.iter().for_each(|remark| sentence(&mut out, remark));
    for diff in diffs {
        if !out.is_empty() && !out.ends_with("\n\n") {
            out.push('\n');
        }
        std::iter::once(&diff.verdict())
            .chain(&diff.remarks)
            .chain(&diff.amounts.sentences().collect::<Vec<_>>())
            .for_each(|text| sentence(&mut out, text));
        for table in diff.tables() {
            if format == DiffFormat::Text {
                out.push('\n');
                table.render(&mut out, false);
            } else {
                table.render_markdown(&mut out);
            }
        }
    }
    out
}

impl Verdict {
    fn word(self) -> &'static str {
        match self {
            Verdict::Slower => "slower",
            Verdict::Faster => "faster",
            Verdict::Added => "added",
            Verdict::Removed => "removed",
            Verdict::Unchanged => "unchanged",
        }
    }
}

pub(super) fn signed(fraction: f64) -> String {
    match fraction {
        _ if !fraction.is_finite() => "from 0".to_owned(),
        10.0.. => format!("×{:.0}", fraction + 1.0),
        _ => format!("{:+.1}%", fraction * 100.0),
    }
}

impl Change {
    /// The figure on the one side that has it, or its change.
    fn cell(&self, figure: fn(Figures) -> f64, show: fn(f64) -> String) -> String {
        match (self.old.map(figure), self.new.map(figure)) {
            (Some(0.0), Some(0.0)) => String::new(),
            (Some(old), Some(new)) if old == new => "=".to_owned(),
            (Some(old), Some(new)) => signed(new / old - 1.0),
            (old, new) => old.or(new).map(show).unwrap_or_default(),
        }
    }

    fn own(side: Option<Figures>) -> String {
        side.map_or("-".to_owned(), |side| {
            format!(
                "{}{}",
                if side.self_error_ns.is_some() { "~" } else { "" },
                fine_duration(side.self_ns)
            )
        })
    }
}

impl Diff {
    fn verdict(&self) -> String {
        let named = |verdict| {
            let changes = self.changes.iter().filter(|change| change.verdict == verdict);
            changes
                .map(|change| {
                    format!(
                        "{} ({} net of noise)",
                        change.state.name,
                        signed(change.steady.unwrap_or(0.0))
                    )
                })
                .collect::<Vec<_>>()
                .join(", ")
        };
        let verdict = match (named(Verdict::Slower), named(Verdict::Faster)) {
            (slower, _) if !slower.is_empty() => format!("Slower in its own time: {slower}."),
            _ if self.has_regression() => format!(
                "Slower as a whole ({}), though in no one state that both runs have.",
                signed(self.whole.steady.unwrap_or(0.0))
            ),
            (_, faster) if !faster.is_empty() => format!("Faster in its own time: {faster}."),
            _ => "No change stands out from the noise.".to_owned(),
        };
        if self.name.is_empty() { verdict } else { format!("{}: {verdict}", self.name) }
    }

    fn label(&self, change: &Change) -> String {
        let state = &change.state;
        let shared = self.changes.iter().filter(|other| other.state.name == state.name).count() > 1;
        if shared { format!("{} [{}]", state.name, state.group) } else { state.name.clone() }
    }

    fn tables(&self) -> Vec<Table> {
        let all = || self.changes.iter().chain([&self.whole]);
        let mut times = Table::new(
            "",
            &[
                "state",
                "verdict",
                "self before",
                "self now",
                "self",
                "total",
                "calls",
                "p50",
                "p99",
            ],
        );
        times.rows.extend(all().map(|change| {
            let verdict =
                if change.verdict == Verdict::Unchanged { "" } else { change.verdict.word() };
            let time = |figure| change.cell(figure, fine_duration);
            let moved =
                change.old.and(change.new).map(|_| time(|side| side.self_ns)).unwrap_or_default();
            let cells = [
                verdict.to_owned(),
                Change::own(change.old),
                Change::own(change.new),
                moved,
                time(|side| side.total_ns),
                change.cell(|side| side.calls, amount),
                time(|side| side.p50_ns),
                time(|side| side.p99_ns),
            ];
            Row::new(self.label(change), cells)
        }));
        let tables = std::iter::once(times).chain(self.amounts_table().split());
        tables.filter(|table| !table.rows.is_empty()).collect()
    }

    /// Each metric's amount now, with its change.
    fn amounts_table(&self) -> Table {
        let is_pooled = |change: &Change| {
            change.old.iter().chain(&change.new).any(|side| side.thread_ns > side.total_ns * 1.05)
        };
        let (columns, any_pooled) = (self.amounts.columns(), self.changes.iter().any(is_pooled));
        let headings =
            columns.iter().map(|&(_, heading)| heading).chain(any_pooled.then_some("thread time"));
        let mut table =
            Table::new("", &std::iter::once("state").chain(headings).collect::<Vec<_>>());
        for change in &self.changes {
            let mut cells: Vec<_> = columns
                .iter()
                .map(|&(metric, _)| self.amounts.cell(&change.state, metric))
                .collect();
            if is_pooled(change) || cells.iter().any(|cell| !cell.is_empty()) {
                cells.extend(any_pooled.then(|| change.cell(|side| side.thread_ns, fine_duration)));
                table.rows.push(Row::new(self.label(change), cells));
            }
        }
        table
    }

    fn write_json(&self, object: &mut Object<'_>) {
        object
            .field("benchmark", Some(&self.name).filter(|name| !name.is_empty()))
            .field("regression", self.has_regression())
            .field("remarks", &self.remarks);
        self.amounts.write_job(object);
        object
            .objects("states", &self.changes, |object, change| {
                write_change(object, change, &self.amounts)
            })
            .object("all_states", |object| write_change(object, &self.whole, &self.amounts));
    }
}

fn write_change(object: &mut Object<'_>, change: &Change, amounts: &Compared) {
    object
        .field("name", &change.state.name)
        .field("group", &change.state.group)
        .field("verdict", change.verdict.word())
        .field("change", change.steady);
    for (run, (key, side)) in [("old", change.old), ("new", change.new)].into_iter().enumerate() {
        let Some(side) = side else {
            object.field(key, None::<bool>);
            continue;
        };
        object.object(key, |object| {
            object
                .field("calls", side.calls)
                .field("self_ns", side.self_ns)
                .field("total_ns", side.total_ns)
                .field("thread_ns", side.thread_ns);
            object
                .field("p50_ns", side.p50_ns)
                .field("p99_ns", side.p99_ns)
                .field("self_error_ns", side.self_error_ns);
            amounts.write_state(object, &change.state, run);
        });
    }
}
