//! The page's data about the run as a whole: its description and its tables.

use timed_state_report::json::Object;
use timed_state_report::text::printable;
use timed_state_report::{Row, Table, View};

pub(super) fn write(page: &mut Object<'_>, view: &View<'_>, waits: &[Table]) {
    let summary = view.summary;
    let (process, advice) = (&summary.origin.process, view.further_advice());
    let about: Vec<_> = view.about_account().into_iter().chain(view.about_mpi()).collect();
    page.object("run", |run| {
        run.field("program", &*printable(process.program()))
            .field("summary", &*printable(&format!("{}. {}", view.title(), about.join(" "))))
            .field("remarks", lines(&view.remarks()))
            .field("notes", lines(&[view.notes(), advice.sentences].concat()))
            .field(
                "setting",
                advice.setting.as_deref().map(|setting| printable(setting).into_owned()),
            )
            .field("complete", view.is_complete())
            .field("isPart", !view.has_histograms())
            .field("pooled", view.is_pooled)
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
            .field("overhead", view.all_overhead_ns())
            .field("overheadApart", summary.overhead_ns)
            .field("version", env!("CARGO_PKG_VERSION"))
            .objects("metadata", &summary.metadata, |pair, (key, (_, value))| {
                pair.field("key", &*printable(key)).field("value", &*printable(value));
            });
        if let Some(efficiency) = view.efficiency() {
            run.field("mpiShare", efficiency.mpi_share)
                .field("loadBalance", efficiency.load_balance)
                .field("serialisation", efficiency.serialisation)
                .field("transfer", efficiency.transfer);
        }
    });
    let files = view.table_of_files();
    let details = view.details().into_iter().filter(|detail| detail.title != files.title);
    page.objects("waits", waits, table).object("files", |out| table(out, &files));
    page.objects("details", details, |out, detail| table(out, &detail));
}

fn table(out: &mut Object<'_>, table: &Table) {
    out.field("title", &*printable(&table.title)).field("headings", lines(&table.headings));
    out.objects("rows", &table.rows, row).objects("sums", &table.sums, row);
    out.field("footer", &*printable(&table.footer));
}

fn row(out: &mut Object<'_>, row: &Row) {
    out.field("label", &*printable(&row.label))
        .field("depth", row.depth)
        .field("state", row.state.map(|state| state.0))
        .field("color", row.color.map(|color| color.to_string()))
        .field("cells", lines(&row.cells));
}

fn lines(texts: &[String]) -> Vec<String> {
    texts.iter().map(|text| printable(text).into_owned()).collect()
}
