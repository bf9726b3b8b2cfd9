//! The page's data about the run as a whole: its description and its tables.

use timed_state_profile::json::Object;
use timed_state_profile::report::{Format, Table, View, ViewOptions};
use timed_state_profile::text::printable;

pub(super) fn write(page: &mut Object<'_>, view: &View<'_>, findings: &[Table]) {
    let summary = view.summary;
    let process = &summary.origin.process;
    page.object("run", |run| {
        run.field("program", &*printable(process.program()))
            .field("heading", lines(&view.heading()))
            .field("notes", lines(&view.notes()))
            .field("complete", is_complete(view))
            .field("command", &*printable(&process.command.join(" ")))
            .field("host", &*printable(&process.host))
            .field("rank", process.rank)
            .field("job", &*printable(&process.job))
            .field("build", process.build.name())
            .field("clock", summary.origin.clock.source.name())
            .field("startedMs", process.started_unix_ns / 1_000_000)
            .field("ranks", summary.ranks.len())
            .field("size", summary.size)
            .field("threads", summary.threads)
            .field("wall", summary.wall.max_ns)
            .field("threadTime", summary.thread_ns)
            .field("untimed", summary.untimed_ns())
            .field("overhead", summary.overhead_ns)
            .field("version", env!("CARGO_PKG_VERSION"))
            .objects("metadata", &summary.metadata, |pair, (key, (_, value))| {
                pair.field("key", &*printable(key)).field("value", &*printable(value));
            });
        if let Some(efficiency) = summary.efficiency() {
            run.field("mpiShare", efficiency.mpi_share)
                .field("loadBalance", efficiency.load_balance);
        }
    });
    page.objects("findings", findings, table).objects("details", &whole_details(view), table);
}

/// The JSON report's verdict, which also counts unreadable files that the summary never saw.
/// Quotes in users' text are escaped there, so none of it can match.
fn is_complete(view: &View<'_>) -> bool {
    view.render(Format::Json).contains(r#""complete":true"#)
}

/// A view cuts its tables to a terminal's length unless a filter chose the rows, so one that hides
/// nothing is given a filter that chooses everything.
fn whole_details(view: &View<'_>) -> Vec<Table> {
    if view.listed().count() < view.states.len() {
        return view.details();
    }
    let filter = "+*".parse().expect("the filter is well formed");
    View::new(view.summary, &ViewOptions { filter, ..ViewOptions::default() }).details()
}

fn table(out: &mut Object<'_>, table: &Table) {
    out.field("title", &*printable(&table.title)).field("headings", &table.headings);
    out.objects("rows", &table.rows, |out, row| {
        out.field("label", &*printable(&row.label))
            .field("depth", row.depth)
            .field("color", row.color.map(|color| color.to_string()))
            .field("cells", lines(&row.cells));
    });
}

fn lines(texts: &[String]) -> Vec<String> {
    texts.iter().map(|text| printable(text).into_owned()).collect()
}
