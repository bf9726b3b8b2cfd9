//! Comparisons as text and Markdown.

use timed_state_report::json;
use timed_state_report::text::{markdown, wrap};
use timed_state_report::units::{amount, counted, fine_duration};
use timed_state_report::{COLUMNS, Row, Table};

use super::student::signed;
use super::{Change, Diff, Figures, Line, Verdict};

/// A longer table leaves out the states that are too small to matter.
const MAX_ROWS: usize = 12;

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
    for (at, diff) in diffs.iter().enumerate() {
        if !out.is_empty() && !out.ends_with("\n\n") {
            out.push('\n');
        }
        let common = remarks.iter().filter(|_| at == 0);
        diff.paragraphs().iter().chain(common).for_each(|text| sentence(&mut out, text));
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

impl Line {
    /// The figure on the one side that has it, or its change.
    fn cell(&self, figure: fn(Figures) -> f64, show: fn(f64) -> String) -> String {
        match self.figures.map(|side| side.map(figure)) {
            [Some(0.0) | None, Some(0.0) | None] => String::new(),
            [Some(old), Some(new)] if old == new => "=".to_owned(),
            [Some(old), Some(new)] => signed(new / old - 1.0),
            [old, new] => old.or(new).map(show).unwrap_or_default(),
        }
    }

    fn cells(&self) -> [String; 8] {
        let time = |side: usize| {
            self.figures[side].map_or("-".to_owned(), |figures| {
                let mark = if figures.self_error_ns.is_some() { "~" } else { "" };
                format!("{mark}{}", fine_duration(self.ns[side]))
            })
        };
        let of_state = |figure| {
            if self.subject.is_state() { self.cell(figure, fine_duration) } else { String::new() }
        };
        [
            if self.verdict == Verdict::Unchanged { "" } else { self.verdict.word() }.to_owned(),
            time(0),
            time(1),
            self.change.map(|change| signed(change.figure)).unwrap_or_default(),
            self.change.map(Change::interval).unwrap_or_default(),
            of_state(|side| side.total_ns),
            self.cell(|side| side.calls, amount),
            of_state(|side| side.p99_ns),
        ]
    }
}

impl Diff {
    /// A state that only waits has no time of its own, and the account has its waiting.
    fn shown(&self) -> impl Iterator<Item = &Line> {
        let least_ns =
            if self.parts.len() <= MAX_ROWS { f64::MIN_POSITIVE } else { self.least_ns() };
        self.parts.iter().filter(move |line| line.ns.iter().any(|&ns| ns >= least_ns))
    }

    fn tables(&self) -> Vec<Table> {
        let headings =
            ["state", "verdict", "before", "now", "change", "interval", "total", "calls", "p99"];
        let row = |line: &Line| Row::new(&line.label, line.cells());
        let mut times = Table::new("", &headings);
        times.rows.extend(self.shown().map(row));
        times.footer = "Before and now are a state's own part of the wall time, without waiting. Intervals are of 90%.".to_owned();
        let left_out = (self.parts.iter().filter(|line| line.ns != [0.0; 2]).count()
            - times.rows.len()) as u64;
        if left_out > 0 {
            times.footer += &format!(
                " Left out: {} under 1% of the run, which --format json has.",
                counted(left_out, "state")
            );
        }

        let row = |line: &Line| Row::new(&line.label, &line.cells()[..5]);
        let mut account = Table::new("", &[&["kind of time"], &headings[1..6]].concat());
        account.rows.extend(
            self.account().filter(|line| line.ns[0].max(line.ns[1]) >= self.least_ns()).map(row),
        );
        account.sums.push(row(&self.wall));

        let states = self.parts.iter().map(|line| (&line.subject, line.label.clone()));
        let tables = [times, account, self.code.table(states, self.least_ns())]
            .into_iter()
            .chain(self.amounts_table().split());
        tables.filter(|table| !table.rows.is_empty()).collect()
    }

    /// Each metric's amount now, with its change.
    fn amounts_table(&self) -> Table {
        let columns = self.amounts.columns();
        let headings = std::iter::once("state").chain(columns.iter().map(|&(_, heading)| heading));
        let row = |line: &Line| {
            let cells = columns.iter().map(|&(metric, _)| self.amounts.cell(&line.subject, metric));
            Row::new(&line.label, Vec::from_iter(cells))
        };
        let rows =
            self.shown().map(row).filter(|row| row.cells.iter().any(|cell| !cell.is_empty()));
        Table { rows: rows.collect(), ..Table::new("", &Vec::from_iter(headings)) }
    }
}
