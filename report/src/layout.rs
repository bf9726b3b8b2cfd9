//! Putting a report together for a terminal, and folding it to fit one screen.

use crate::text::wrap;
use crate::units::counted;
use crate::{Advice, COLUMNS, Format, Sort, Table, View, findings, times};

/// A folded report takes further tables only while it has at most this many lines.
const SCREEN: usize = 50;
const MAX_DETAIL_ROWS: usize = 5;
/// A folded report has no row for less than this share of the program's own time.
const LEAST_SHARE: f64 = 0.01;
const FEW_PATHS: usize = 10;

impl View<'_> {
    /// A reader who filters or sorts wants those rows, however small they are.
    pub(crate) fn is_folded(&self) -> bool {
        let options = self.options;
        options.unfolded_by.is_some() && options.sort == Sort::Share && self.is_whole()
    }

    /// Whether a row that stands for `ns` of thread time is too small to show. A few states that are all small, as
    /// those of a library in a larger program may be, are not folded, since nothing else would be left.
    pub(crate) fn folds(&self, ns: u64) -> bool {
        let is_small = |ns: u64| (ns as f64) < LEAST_SHARE * self.program_ns.max(1) as f64;
        let paths = self.summary.tree.nodes();
        let are_few_and_small = || {
            paths.len() <= FEW_PATHS && paths.iter().all(|path| is_small(path.value.threads.sum_ns))
        };
        self.is_folded() && is_small(ns) && !are_few_and_small()
    }

    /// Renders the view.
    #[must_use]
    pub fn render(&self, format: Format) -> String {
        if format == Format::Json {
            let mut out = String::new();
            crate::json::object(&mut out, |object| self.write_json(object));
            return out + "\n";
        }
        let (mut out, foot) = (self.head() + &self.rendered(&self.main_table(format)), self.foot());
        // Samples were asked for, so their table is never left out.
        let code = Some(crate::code::table_of_functions(self)).filter(|table| !table.is_empty());
        out.extend(code.map(|table| self.rendered(&table)));
        let mut left_out = 0;
        for table in self.details().into_iter().filter(|_| !self.options.never_entered) {
            let table = self.rendered(&if self.is_folded() {
                table.limited_to(MAX_DETAIL_ROWS)
            } else {
                table
            });
            let lines = [&out, &table, &foot].map(|text| text.lines().count());
            if self.is_folded() && lines.iter().sum::<usize>() >= SCREEN {
                left_out += 1;
            } else {
                out += &table;
            }
        }
        out += &foot;
        if let Some(all) = self.options.unfolded_by.filter(|_| left_out > 0) {
            wrap(&mut out, &format!("{all} shows {}.", counted(left_out, "more table")), COLUMNS);
        }
        out
    }

    /// The first table of a report in `format`.
    #[must_use]
    pub fn main_table(&self, format: Format) -> Table {
        match format {
            _ if self.options.never_entered => times::never_entered(self),
            Format::Flat => times::flat(self),
            Format::Tree | Format::Full | Format::Json => times::tree(self),
        }
    }

    /// Renders `tables` between the report's findings and its notes.
    #[must_use]
    pub fn frame(&self, tables: impl IntoIterator<Item = Table>) -> String {
        self.head()
            + &tables.into_iter().map(|table| self.rendered(&table)).collect::<String>()
            + &self.foot()
    }

    fn rendered(&self, table: &Table) -> String {
        let mut out = "\n".to_owned();
        table.render(&mut out, self.options.color);
        out
    }

    fn head(&self) -> String {
        let mut out = String::new();
        std::iter::once(self.title())
            .chain(self.remarks())
            .for_each(|line| wrap(&mut out, &line, COLUMNS));
        findings::render(self.findings(), &mut out);
        let about: Vec<_> = [self.about_account(), self.about_mpi(), self.metadata()]
            .into_iter()
            .flatten()
            .collect();
        out.extend((!about.is_empty()).then_some('\n'));
        about.iter().for_each(|line| wrap(&mut out, line, COLUMNS));
        out
    }

    fn foot(&self) -> String {
        let (mut out, Advice { sentences, setting }) = ("\n".to_owned(), self.further_advice());
        self.notes().iter().chain(&sentences).for_each(|note| wrap(&mut out, note, COLUMNS));
        out.extend(setting.map(|setting| setting + "\n"));
        out
    }

    /// The advice on the overhead that no finding has given.
    #[must_use]
    pub fn further_advice(&self) -> Advice {
        let mut advice = self.advice();
        for finding in self.findings() {
            advice.sentences.retain(|sentence| *sentence != finding.advice);
            advice.setting.take_if(|_| finding.setting.is_some());
        }
        advice
    }
}
