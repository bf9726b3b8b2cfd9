//! What `cargo bench` prints for one benchmark.

use std::io::IsTerminal;
use std::path::Path;

use timed_state_diff::{self as diff, Diff, DiffFormat, Run};
use timed_state_profile::Profile;
use timed_state_profile::file::ReadError;
use timed_state_report::text::{printable, wrap};
use timed_state_report::units::{amount, counted, duration, fine_duration, share};
use timed_state_report::{COLUMNS, Table, View, ViewOptions, color_allowed};

pub(crate) fn render(
    profile: &Profile,
    baseline: Option<&str>,
    before: Option<Result<Profile, ReadError>>,
    saved: Option<&Path>,
) -> String {
    let (now, mut out) = ([Run::of(profile)], String::from("\n"));
    let Some(benchmark) = &profile.benchmark else { return String::new() };
    let each = |sum: u64| sum as f64 / benchmark.iterations as f64;
    let (summary, iterations) = (&now[0].summary, counted(benchmark.iterations, "iteration"));
    wrap(
        &mut out,
        &format!(
            "timed-state: {}, {} for each of {iterations}",
            benchmark.name,
            fine_duration(each(profile.wall_ns))
        ),
        COLUMNS,
    );

    let options = ViewOptions { iterations: Some(benchmark.iterations), ..ViewOptions::default() };
    let view = View::new(summary, &options);
    let headings = [
        &["for one iteration", "calls"][..],
        view.total_headings(),
        &["self", "share", "p50", "p99"],
    ];
    let mut table = Table::new("", &headings.concat());
    for (path, depth) in view.paths() {
        let node = &summary.tree.nodes()[path.index()];
        let stats = &node.value.stats;
        let time = |ns| fine_duration(each(ns));
        let mut cells = vec![amount(each(stats.calls))];
        let totals = view.totals(&node.value).into_iter();
        cells.extend(totals.map(|ns| view.marked_total(stats, time(ns))));
        cells.extend([
            view.marked_self(stats, time(stats.own_ns())),
            share(node.value.threads.sum_ns, summary.thread_ns),
            duration(stats.durations.quantile(0.5)),
            duration(stats.durations.quantile(0.99)),
        ]);
        table.rows.push(timed_state_report::Row { depth, ..view.row(node.state, cells) });
    }
    let color = std::io::stdout().is_terminal() && color_allowed();
    table.render(&mut out, color);
    for table in view.metric_tables() {
        out.push('\n');
        table.render(&mut out, color);
    }
    let mut overhead = format!(
        "Estimated overhead: {} an iteration, {}, which is in no state's time. Shares are of thread time.",
        fine_duration(each(summary.overhead_ns)),
        share(summary.overhead_ns, summary.thread_ns)
    );
    if summary.tree.nodes().iter().any(|node| view.is_too_short(&node.value.stats)) {
        overhead += " Times marked ? are of calls too short to measure.";
    }
    wrap(&mut out, if table.rows.is_empty() { "It entered no state." } else { &overhead }, COLUMNS);
    if let Some(folder) = saved {
        let here = std::env::current_dir().unwrap_or_default();
        out += &format!(
            "Saved in {}\n",
            printable(&folder.strip_prefix(here).unwrap_or(folder).to_string_lossy())
        );
    }

    let against =
        baseline.map_or("the run before".to_owned(), |name| format!("the baseline {name:?}"));
    let compare =
        |old: Run| Diff::new(&[Some(old).filter(|old| old.is_related_to(&now[0]))?], &now, None);
    let remark = match before.map(|before| before.map(|before| compare(Run::of(&before)))) {
        Some(Ok(Some(diff))) => {
            let comparison = diff::render(&[diff], &[], DiffFormat::Text);
            return format!("{out}\nAgainst {}:\n{comparison}", printable(&against));
        }
        Some(Ok(None)) => format!("It has no state in common with {against}."),
        Some(Err(error)) => format!("The file of {against} {error}."),
        None if baseline.is_some() => format!("It is not in {against}."),
        None => return out,
    };
    wrap(&mut out, &remark, COLUMNS);
    out
}
