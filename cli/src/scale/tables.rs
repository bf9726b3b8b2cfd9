//! A scaling study as tables.

use timed_state_report::text::wrap;
use timed_state_report::units::{amount, count, fine_duration, percent};
use timed_state_report::{COLUMNS, Row, Table};

use super::study::{Factors, Scaled, Size, State, Study};

/// A terminal gets this many states. The other formats have all.
const MAX_STATES: usize = 10;
const NONE: &str = "-";

pub(super) fn render(study: &Study, color: bool) -> String {
    let mut out = String::new();
    wrap(&mut out, &format!("timed-state: {}", study.title()), COLUMNS);
    study.remarks.iter().for_each(|remark| wrap(&mut out, remark, COLUMNS));
    out.push('\n');
    wrap(&mut out, &study.verdict().text, COLUMNS);
    let by_size = [factors(study), efficiencies(study, MAX_STATES)].map(Table::split);
    let [factors, efficiencies] = by_size;
    let tables = [job(study)].into_iter().chain(factors).chain([states(study, MAX_STATES)]);
    for table in tables.chain(efficiencies).filter(|table| !table.is_empty()) {
        out.push('\n');
        table.render(&mut out, color);
    }
    out
}

/// Every table, with every state.
pub(super) fn all(study: &Study) -> [Table; 4] {
    [job(study), factors(study), states(study, usize::MAX), efficiencies(study, usize::MAX)]
}

fn speed_up(time: &Scaled) -> String {
    time.speed_up().map_or(NONE.to_owned(), |own| format!("{:.2}", own.median))
}

fn efficiency(time: &Scaled) -> String {
    time.efficiency().map_or(NONE.to_owned(), |own| percent(own.median))
}

fn job(study: &Study) -> Table {
    type Column<'a> = (&'a str, bool, fn(&Size) -> String);
    let has_repeats = study.sizes.iter().any(|at| at.repeats > 1);
    let has_start_up = study.sizes.iter().any(|at| at.start_up_ns > 0.0);
    let has_other_ranks = study.sizes.iter().any(|at| at.ranks > 1 && at.ranks as f64 != at.size);
    let columns: [Column<'_>; 8] = [
        ("ranks", has_other_ranks, |at| count(at.ranks)),
        ("runs", has_repeats, |at| at.repeats.to_string()),
        ("time", true, |at| fine_duration(at.time.ns.median)),
        ("min", has_repeats, |at| fine_duration(at.time.ns.min)),
        ("max", has_repeats, |at| fine_duration(at.time.ns.max)),
        (study.speed_up_name(), true, |at| speed_up(&at.time)),
        ("efficiency", true, |at| efficiency(&at.time)),
        ("MPI start-up", has_start_up, |at| fine_duration(at.start_up_ns)),
    ];
    let columns = || columns.iter().filter(|(_, is_shown, _)| *is_shown);
    let headings: Vec<_> =
        [study.by.name()].into_iter().chain(columns().map(|column| column.0)).collect();
    let row =
        |at: &Size| Row::new(amount(at.size), Vec::from_iter(columns().map(|(.., cell)| cell(at))));
    let notes = [
        has_repeats.then_some("The time is the median of the runs."),
        has_start_up.then_some(
            "MPI start-up is the time of MPI_Init and MPI_Finalize, which is in no other figure.",
        ),
    ];
    Table {
        rows: study.sizes.iter().map(row).collect(),
        footer: Vec::from_iter(notes.into_iter().flatten()).join(" "),
        ..Table::new("", &headings)
    }
}

/// A table with a column for each size.
fn by_size(study: &Study, title: &str, rows: Vec<Row>) -> Table {
    let sizes = study.sizes.iter().map(|at| amount(at.size));
    let headings = [study.by.name().to_owned()].into_iter().chain(sizes).collect();
    Table { title: title.to_owned(), headings, rows, ..Table::default() }
}

fn factors(study: &Study) -> Table {
    let rows = Factors::ALL.iter().map(|factor| {
        let cell = |at: &Size| at.factors.map_or(NONE.to_owned(), |own| percent((factor.of)(&own)));
        Row {
            depth: factor.depth,
            ..Row::new(factor.label, Vec::from_iter(study.sizes.iter().map(cell)))
        }
    });
    let has_any = study.sizes.iter().any(|at| at.factors.is_some());
    let title = "POP's factors. Each is the product of those below it.";
    let first =
        study.sizes[0].factors.map(|own| percent(own.parallel())).filter(|it| *it != percent(1.0));
    let footer = first.map(|first| {
        format!(
            "Global efficiency is {first} of the efficiency above, since that takes the run on {} as ideal.",
            study.by.label(study.sizes[0].size)
        )
    });
    Table {
        footer: footer.unwrap_or_default(),
        ..by_size(study, title, rows.filter(|_| has_any).collect())
    }
}

/// The `most` states that are longest at the smallest or the largest size, in the study's order.
pub(super) fn main_states(study: &Study, most: usize) -> Vec<&State> {
    let share = |state: &State| {
        let first = state.sizes[0].self_time.ns.median / study.sizes[0].time.ns.median.max(1.0);
        first.max(state.last().ns.median / study.largest().time.ns.median.max(1.0))
    };
    let mut states: Vec<_> = study.states.iter().enumerate().collect();
    states.sort_by(|first, second| share(second.1).total_cmp(&share(first.1)));
    states.truncate(most);
    states.sort_by_key(|&(at, _)| at);
    states.into_iter().map(|(_, state)| state).collect()
}

fn states(study: &Study, most: usize) -> Table {
    let [first, last] =
        [&study.sizes[0], study.largest()].map(|at| format!("at {}", amount(at.size)));
    let row = |state: &State| {
        let (time, lost_ns) = (state.last(), state.last().lost_ns());
        let cells = [
            fine_duration(state.sizes[0].self_time.ns.median),
            fine_duration(time.ns.median),
            speed_up(time),
            format!("{}{}", if lost_ns < 0.0 { "-" } else { "" }, fine_duration(lost_ns.abs())),
            study.share_of_loss(state).map_or(NONE.to_owned(), percent),
        ];
        Row::new(&state.label, cells)
    };
    let mut rows: Vec<_> = main_states(study, most).into_iter().map(row).collect();
    if study.states.len() > most {
        rows.push(Row::new(format!("({} more)", study.states.len() - most), []));
    }
    let title = format!(
        "The self time of each state, and what it loses at {}.",
        study.by.label(study.largest().size)
    );
    let footer = "Work has the time of its slowest rank, and communication that of the busiest, which waits least.";
    Table {
        rows,
        footer: if study.largest().ranks > 1 { footer.to_owned() } else { String::new() },
        ..Table::new(title, &["state", &first, &last, study.speed_up_name(), "lost", "of the loss"])
    }
}

fn efficiencies(study: &Study, most: usize) -> Table {
    let row = |state: &State| {
        Row::new(
            &state.label,
            Vec::from_iter(state.sizes.iter().map(|at| efficiency(&at.self_time))),
        )
    };
    let states = main_states(study, most).into_iter().filter(|state| state.last().ideal_ns > 0.0);
    by_size(study, "The efficiency of each state.", states.map(row).collect())
}
