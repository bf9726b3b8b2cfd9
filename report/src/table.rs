use timed_state_profile::{Color, StateId};

use crate::text::{markdown, printable, shorten, width, wrap};

/// The width within which all terminal output stays.
pub const COLUMNS: usize = 100;

/// Deeper rows are indented no further, and give their depth as a number.
const MAX_INDENT: usize = 16;
const MAX_CELL: usize = 26;

/// One line of a [`Table`].
#[derive(Clone, Debug, Default)]
pub struct Row {
    /// The text of the first column.
    pub label: String,
    /// How far it is indented.
    pub depth: usize,
    /// Its colour on a terminal.
    pub color: Option<Color>,
    /// The state that it is about, if it is about one.
    pub state: Option<StateId>,
    /// The other columns.
    pub cells: Vec<String>,
}

impl Row {
    /// A row without indentation or colour.
    pub fn new(label: impl Into<String>, cells: impl Into<Vec<String>>) -> Self {
        Self { label: label.into(), cells: cells.into(), ..Self::default() }
    }
}

/// A column of labels and right-aligned columns of figures. Any text may be put in it.
#[derive(Clone, Debug, Default)]
pub struct Table {
    /// A sentence above the table, or empty.
    pub title: String,
    /// The heading of every column.
    pub headings: Vec<String>,
    /// The rows.
    pub rows: Vec<Row>,
    /// Rows that stay at the end, whatever is left out.
    pub sums: Vec<Row>,
    /// A sentence below the table, or empty.
    pub footer: String,
}

impl Table {
    /// A table without rows.
    pub fn new(title: impl Into<String>, headings: &[&str]) -> Self {
        Self {
            title: title.into(),
            headings: headings.iter().map(ToString::to_string).collect(),
            ..Self::default()
        }
    }

    /// Whether it has no row.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.sums.is_empty()
    }

    /// The table with about `rows` rows, and one that counts the rest.
    #[must_use]
    pub fn limited_to(mut self, rows: usize) -> Self {
        let more = self.rows.len().saturating_sub(rows);
        if more > 1 {
            self.rows.truncate(rows);
            self.rows.push(Row::new(format!("({more} more)"), []));
        }
        self
    }

    /// The table as several that fit a terminal side by side with their labels. The first has the title.
    #[must_use]
    pub fn split(self) -> Vec<Self> {
        const ROOM: usize = COLUMNS - 14;
        let (mut parts, mut used) = (Vec::<Self>::new(), ROOM);
        for (at, heading) in self.headings.iter().skip(1).enumerate() {
            let cells =
                || self.rows.iter().map(|row| row.cells.get(at).cloned().unwrap_or_default());
            let widest = cells().map(|cell| width(&cell)).fold(width(heading), usize::max);
            used += widest.min(MAX_CELL) + 2;
            if used > ROOM {
                used = widest.min(MAX_CELL) + 2;
                parts.push(Self {
                    title: if parts.is_empty() { self.title.clone() } else { String::new() },
                    headings: self.headings[..1].to_vec(),
                    rows: self
                        .rows
                        .iter()
                        .map(|row| Row { cells: Vec::new(), ..row.clone() })
                        .collect(),
                    ..Self::default()
                });
            }
            let Some(part) = parts.last_mut() else { continue };
            part.headings.push(heading.clone());
            part.rows.iter_mut().zip(cells()).for_each(|(row, cell)| row.cells.push(cell));
        }
        parts
    }

    /// Appends the table as Markdown.
    pub fn render_markdown(&self, out: &mut String) {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        *out += &line(self.headings.iter().map(|text| markdown(text)).collect());
        *out += &line(
            (0..self.headings.len())
                .map(|at| if at == 0 { "---" } else { "--:" }.to_owned())
                .collect(),
        );
        out.extend(self.rows.iter().chain(&self.sums).map(|row| {
            line(std::iter::once(&row.label).chain(&row.cells).map(|text| markdown(text)).collect())
        }));
        out.push('\n');
        if !self.footer.is_empty() {
            *out += &format!("{}\n\n", markdown(&self.footer));
        }
    }

    /// Appends the table. A label too long for its column gets a line of its own.
    pub fn render(&self, out: &mut String, color: bool) {
        let Some((first, others)) = self.headings.split_first() else { return };
        let heading = Row::new(first, others);
        let rows = || std::iter::once(&heading).chain(&self.rows).chain(&self.sums);
        let cell = |row: &Row, at: usize| {
            row.cells
                .get(at)
                .map_or_else(String::new, |text| shorten(&printable(text), MAX_CELL).into_owned())
        };
        let widths: Vec<usize> = (0..others.len())
            .map(|at| rows().map(|row| width(&cell(row, at))).max().unwrap_or(0) + 2)
            .collect();
        let room = COLUMNS.saturating_sub(widths.iter().sum());
        let labels: Vec<String> = rows().map(label).collect();
        let label_width = labels.iter().map(|label| width(label)).max().unwrap_or(0).min(room);

        if !self.title.is_empty() {
            wrap(out, &self.title, COLUMNS);
        }
        for (at, (row, label)) in rows().zip(&labels).enumerate() {
            let bold = color && at == 0;
            let mut line = match row.color.filter(|_| color).map(Color::components) {
                Some([red, green, blue]) => {
                    format!("\x1b[38;2;{red};{green};{blue}m{label}\x1b[0m")
                }
                None => label.clone(),
            };
            let mut used = width(label);
            if used > label_width {
                line.push('\n');
                used = 0;
            }
            line.push_str(&" ".repeat(label_width - used));
            for (at, column) in widths.iter().enumerate() {
                let text = cell(row, at);
                line.push_str(&" ".repeat(column - width(&text)));
                line.push_str(&text);
            }
            out.extend([
                if bold { "\x1b[1m" } else { "" },
                line.trim_end(),
                if bold { "\x1b[0m\n" } else { "\n" },
            ]);
        }
        if !self.footer.is_empty() {
            wrap(out, &self.footer, COLUMNS);
        }
    }
}

fn label(row: &Row) -> String {
    let mut label = "  ".repeat(row.depth.min(MAX_INDENT));
    if row.depth > MAX_INDENT {
        label += &format!("[{}] ", row.depth);
    }
    let room = COLUMNS - label.len();
    label + &shorten(&printable(&row.label), room)
}
