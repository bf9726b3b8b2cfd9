//! What the measurements of `timed-state` mean: tables for a terminal, JSON, and comparisons.
//!
//! This crate serves `timed-state` and its command, which pin it to one version. Only the items
//! that `timed-state` re-exports are a stable interface.

#![forbid(unsafe_code)]

mod advice;
mod details;
pub mod diff;
pub mod json;
mod json_report;
mod metrics;
mod notes;
pub mod relief;
mod scheduling;
mod table;
pub mod text;
mod times;
pub mod units;
mod view;
mod words;
mod work;

pub use advice::Advice;
pub use scheduling::describe_thread;
pub use table::{COLUMNS, Row, Table};
pub use view::{Sort, View, ViewOptions};
pub use words::{Label, differences, explain, shortcomings};

use timed_state_profile::Summary;

/// The form of a report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A table of call paths.
    #[default]
    Tree,
    /// A table of states, each summed over its call paths.
    Flat,
    /// One JSON object.
    Json,
}

/// Renders `summary` whole, without colour.
#[must_use]
pub fn render(summary: &Summary, format: Format) -> String {
    View::new(summary, &ViewOptions::default()).render(format)
}

/// Whether the environment lets a terminal be given colours.
#[must_use]
pub fn color_allowed() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

impl View<'_> {
    /// Renders the view.
    #[must_use]
    pub fn render(&self, format: Format) -> String {
        if format == Format::Json {
            let mut out = String::new();
            crate::json::object(&mut out, |object| self.write_json(object));
            return out + "\n";
        }
        let details = if self.options.never_entered { Vec::new() } else { self.short_details() };
        self.frame(std::iter::once(self.main_table(format)).chain(details))
    }

    /// The first table of a report in `format`.
    #[must_use]
    pub fn main_table(&self, format: Format) -> Table {
        match format {
            _ if self.options.never_entered => times::never_entered(self),
            Format::Flat => times::flat(self),
            Format::Tree | Format::Json => times::tree(self),
        }
    }

    /// Renders `tables` between the report's heading and its notes.
    #[must_use]
    pub fn frame(&self, tables: impl IntoIterator<Item = Table>) -> String {
        let mut out = String::new();
        for line in self.heading() {
            crate::text::wrap(&mut out, &line, COLUMNS);
        }
        for table in tables {
            out.push('\n');
            table.render(&mut out, self.options.color);
        }
        out.push('\n');
        let Advice { sentences, setting } = self.advice();
        for note in self.notes().iter().chain(&sentences) {
            crate::text::wrap(&mut out, note, COLUMNS);
        }
        out.extend(setting.map(|setting| setting + "\n"));
        out
    }
}
