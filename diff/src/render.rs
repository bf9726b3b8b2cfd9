//! Comparisons as text, Markdown and JSON.

use timed_state_report::json::{self, Object};
use timed_state_report::text::{markdown, wrap};
use timed_state_report::units::{amount, counted, fine_duration};
use timed_state_report::{COLUMNS, Row, Table};

use super::run::Figures;
use super::verdict::signed;
use super::{Change, Compared, Diff, Entry, Line, Subject, Verdict};

/// A longer table leaves out the states that are too small to matter.
const MAX_ROWS: usize = 20;
/// A headline names no more rows than this.
const MAX_NAMED: usize = 5;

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
            Verdict::CannotTell => "cannot tell",
            Verdict::Unchanged => "unchanged",
        }
    }
}

impl Change {
    fn interval(self) -> String {
        let end = |fraction: f64| {
            if fraction < 10.0 { format!("{:+.0}%", fraction * 100.0) } else { signed(fraction) }
        };
        if self.high > 1e6 {
            String::new()
        } else {
            format!("{} to {}", end(self.low), end(self.high))
        }
    }
}

impl Line {
    /// The figure on the one side that has it, or its change.
    fn cell(&self, figure: fn(Figures) -> f64, show: fn(f64) -> String) -> String {
        match [self.old, self.new].map(|side| side.map(|side| figure(side.figures))) {
            [Some(0.0) | None, Some(0.0) | None] => String::new(),
            [Some(old), Some(new)] if old == new => "=".to_owned(),
            [Some(old), Some(new)] => signed(new / old - 1.0),
            [old, new] => old.or(new).map(show).unwrap_or_default(),
        }
    }

    fn cells(&self) -> [String; 8] {
        let time = |side: Option<Entry>| {
            side.map_or("-".to_owned(), |Entry { figures, time }| {
                format!(
                    "{}{}",
                    if figures.self_error_ns.is_some() { "~" } else { "" },
                    fine_duration(time.ns)
                )
            })
        };
        let of_state = |figure| {
            if self.subject.is_state() { self.cell(figure, fine_duration) } else { String::new() }
        };
        [
            if self.verdict == Verdict::Unchanged { "" } else { self.verdict.word() }.to_owned(),
            time(self.old),
            time(self.new),
            self.change.map(|change| signed(change.figure)).unwrap_or_default(),
            self.change.map(Change::interval).unwrap_or_default(),
            of_state(|side| side.total_ns),
            self.cell(|side| side.calls, amount),
            of_state(|side| side.p99_ns),
        ]
    }
}

impl Diff {
    fn verdict(&self) -> String {
        let named = |lines: &[Line], verdict| {
            let found = lines.iter().filter(|line| line.verdict == verdict);
            let mut names: Vec<_> = found
                .filter_map(|line| {
                    let change = line.change?;
                    let interval = Some(change.interval()).filter(|text| !text.is_empty());
                    let interval = interval.map(|text| format!("; {text}")).unwrap_or_default();
                    Some(format!("{} ({}{interval})", self.label(line), signed(change.figure)))
                })
                .collect();
            if names.len() > MAX_NAMED {
                let more = names.drain(MAX_NAMED..).count();
                names.push(format!("and {more} more"));
            }
            Some(names.join(", ")).filter(|names| !names.is_empty())
        };
        let said = [
            ("Slower in its own time", &self.parts, Verdict::Slower),
            ("Slower as a whole", &self.sums, Verdict::Slower),
            ("Faster in its own time", &self.parts, Verdict::Faster),
            ("Faster as a whole", &self.sums, Verdict::Faster),
        ];
        let mut said: Vec<_> = said
            .into_iter()
            .filter_map(|(what, lines, verdict)| {
                Some(format!("{what}: {}.", named(lines, verdict)?))
            })
            .collect();
        if said.is_empty() {
            said.push("No change stands out from the noise.".to_owned());
        }
        let unsure = [&self.parts, &self.sums]
            .into_iter()
            .find_map(|lines| named(lines, Verdict::CannotTell));
        said.extend(unsure.filter(|_| !self.has_regression()).map(|names| {
            format!("We cannot tell for {names}; several runs of each side may settle it.")
        }));
        let said = said.join(" ");
        if self.name.is_empty() { said } else { format!("{}: {said}", self.name) }
    }

    fn label(&self, line: &Line) -> String {
        let (name, group) = (line.subject.name(), line.subject.group());
        let shared = self.parts.iter().filter(|other| other.subject.name() == name).count() > 1;
        if shared { format!("{name} [{group}]") } else { name.to_owned() }
    }

    fn shown(&self) -> impl Iterator<Item = &Line> {
        let matters = |line: &&Line| line.times_ns().iter().any(|&ns| ns >= self.least_ns);
        self.parts.iter().filter(move |line| {
            self.parts.len() <= MAX_ROWS || matters(line) || !line.subject.is_state()
        })
    }

    fn tables(&self) -> Vec<Table> {
        let headings =
            ["state", "verdict", "before", "now", "change", "interval", "total", "calls", "p99"];
        let row = |line: &Line| Row::new(self.label(line), line.cells());
        let mut times = Table::new("", &headings);
        times.rows.extend(self.shown().map(row));
        times.sums.extend(self.sums.iter().map(row));
        times.footer = "Before and now are self times without disturbances; the last three columns are as measured.".to_owned();
        let left_out = (self.parts.len() - times.rows.len()) as u64;
        if left_out > 0 {
            times.footer += &format!(
                " Left out: {} under 1% of the run, which --format json has.",
                counted(left_out, "state")
            );
        }
        let states = self.parts.iter().map(|line| (&line.subject, self.label(line)));
        let tables = [times, self.code.table(states, self.least_ns)]
            .into_iter()
            .chain(self.amounts_table().split());
        tables.filter(|table| !table.rows.is_empty()).collect()
    }

    /// Each metric's amount now, with its change.
    fn amounts_table(&self) -> Table {
        let is_pooled = |line: &Line| {
            line.old
                .iter()
                .chain(&line.new)
                .any(|side| side.figures.thread_ns > side.figures.total_ns * 1.05)
        };
        let (columns, any_pooled) = (self.amounts.columns(), self.parts.iter().any(is_pooled));
        let headings =
            columns.iter().map(|&(_, heading)| heading).chain(any_pooled.then_some("thread time"));
        let mut table =
            Table::new("", &std::iter::once("state").chain(headings).collect::<Vec<_>>());
        for line in self.shown() {
            let mut cells: Vec<_> = columns
                .iter()
                .map(|&(metric, _)| self.amounts.cell(&line.subject, metric))
                .collect();
            if is_pooled(line) || cells.iter().any(|cell| !cell.is_empty()) {
                cells.extend(any_pooled.then(|| line.cell(|side| side.thread_ns, fine_duration)));
                table.rows.push(Row::new(self.label(line), cells));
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
        object.objects("states", &self.parts, |object, line| {
            line.write_json(object, &self.amounts);
            self.code.write(object, &line.subject);
        });
        for line in &self.sums {
            let key = match line.subject {
                Subject::Waiting => "waiting",
                Subject::OutsideMpi => "outside_mpi",
                Subject::Wall => "wall",
                _ => "all_states",
            };
            object.object(key, |object| line.write_json(object, &self.amounts));
        }
    }
}

impl Line {
    fn write_json(&self, object: &mut Object<'_>, amounts: &Compared) {
        object
            .field("name", self.subject.name())
            .field("group", self.subject.group())
            .field("verdict", self.verdict.word())
            .field("change", self.change.map(|change| change.figure))
            .field("change_low", self.change.map(|change| change.low))
            .field("change_high", self.change.map(|change| change.high));
        for (run, (key, side)) in [("old", self.old), ("new", self.new)].into_iter().enumerate() {
            let Some(Entry { figures, time }) = side else {
                object.field(key, None::<bool>);
                continue;
            };
            object.object(key, |object| {
                object
                    .field("calls", figures.calls)
                    .field("self_ns", figures.self_ns)
                    .field("undisturbed_ns", time.ns)
                    .field("total_ns", figures.total_ns)
                    .field("thread_ns", figures.thread_ns);
                object
                    .field("p50_ns", figures.p50_ns)
                    .field("p99_ns", figures.p99_ns)
                    .field("self_error_ns", figures.self_error_ns);
                amounts.write_state(object, &self.subject, run);
            });
        }
    }
}
