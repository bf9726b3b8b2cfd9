//! The HTML report: one file that works offline.
//!
//! Users' text reaches the page only inside one JSON block, and the scripts put it only in text
//! nodes, so no markup is ever built from it.

mod code;
mod course;
mod findings;
mod heat;
mod program;
mod rank_row;
mod run;
mod sources;
mod times;
mod traffic;

use std::path::Path;

use timed_state_report::json;
use timed_state_report::{Table, View};

pub(crate) use self::rank_row::RankRow;
use self::sources::Sources;

const STYLE: &str = concat!(include_str!("style/page.css"), include_str!("style/charts.css"));

/// The files share one scope, and each may use those before it.
const SCRIPT: &str = concat!(
    include_str!("script/dom.js"),
    include_str!("script/units.js"),
    include_str!("script/model.js"),
    include_str!("script/names.js"),
    include_str!("script/selection.js"),
    include_str!("script/grid.js"),
    include_str!("script/run.js"),
    include_str!("script/account.js"),
    include_str!("script/findings.js"),
    include_str!("script/tables.js"),
    include_str!("script/files.js"),
    include_str!("script/flame.js"),
    include_str!("script/tree.js"),
    include_str!("script/latency.js"),
    include_str!("script/code.js"),
    include_str!("script/course.js"),
    include_str!("script/heat.js"),
    include_str!("script/slowest.js"),
    include_str!("script/traffic.js"),
);

/// The page for `view`. `ranks` ascend; `waits` are the tables that a trace gives. `source` is where the program's
/// source lies, if not where it was compiled.
pub(crate) fn render(
    view: &View<'_>,
    ranks: &[RankRow],
    waits: &[Table],
    source: Option<&Path>,
) -> String {
    let mut data = String::new();
    json::object(&mut data, |page| {
        run::write(page, view, waits);
        findings::write(page, view);
        times::write(page, view);
        code::write(page, view, &Sources::new(source, view.summary.origin.process.started_unix_ns));
        course::write(page, view, ranks);
        heat::write(page, view, ranks);
        traffic::write(page, ranks);
    });
    format!(
        include_str!("page.html"),
        style = STYLE,
        // `</script>` and `<!--` act even inside a JSON string.
        data = data.replace('<', "\\u003c"),
        script = SCRIPT,
    )
}
