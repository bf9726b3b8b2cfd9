//! A scaling study as one page, with plots that can be saved. It has no script.

use base64::prelude::{BASE64_STANDARD, Engine};
use timed_state_report::{Row, Table};

use super::plot::{Line, MAX_LINES, Plot, Scale, markup};
use super::study::{Factors, Size, Spread, Study};
use super::tables;

const STYLE: &str = concat!(include_str!("../html/style/page.css"), include_str!("page.css"));

pub(super) fn render(study: &Study) -> String {
    let remarks: String =
        study.remarks.iter().map(|remark| format!("<p>{}</p>", markup(remark))).collect();
    let tables = tables::all(study).into_iter().filter(|table| !table.is_empty());
    format!(
        include_str!("page.html"),
        style = STYLE,
        program = markup(&study.program),
        title = markup(&study.title()),
        remarks = if remarks.is_empty() {
            remarks
        } else {
            format!(r#"<div id="remarks">{remarks}</div>"#)
        },
        verdict = markup(&study.verdict().text),
        figures = figures(study),
        tables = tables.map(|table| section(&table)).collect::<String>(),
    )
}

fn times(spread: Spread, factor: f64) -> Spread {
    Spread { median: spread.median * factor, min: spread.min * factor, max: spread.max * factor }
}

fn figures(study: &Study) -> String {
    let line = |label: &str, value: &dyn Fn(&Size) -> Option<Spread>| Line {
        label: label.to_owned(),
        values: study.sizes.iter().map(value).collect(),
    };
    let plot = |up: &str, scale, lines, ideal: fn(&Size) -> f64| Plot {
        across: study.by.name(),
        sizes: study.sizes.iter().map(|at| at.size).collect(),
        up: up.to_owned(),
        scale,
        lines,
        ideal: study.sizes.iter().map(ideal).collect(),
    };
    let ideal_seconds = |at: &Size| at.time.ideal_ns / 1e9;

    let time = line(&study.program, &|at| Some(times(at.time.ns, 1e-9)));
    let speed_up = line(&study.program, &|at| at.time.speed_up());
    let mut efficiencies =
        vec![line("efficiency", &|at| Some(times(at.time.efficiency()?, 100.0)))];
    // These three multiply to the global efficiency.
    let parts = ["load_balance", "communication_efficiency", "computation_scaling"];
    for factor in Factors::ALL.iter().filter(|factor| parts.contains(&factor.key)) {
        efficiencies.push(line(factor.label, &|at| {
            Some(Spread::exactly(100.0 * (factor.of)(&at.factors?)))
        }));
    }
    efficiencies.retain(|line| line.values.iter().any(Option::is_some));
    // A state that is a thousandth of the run at every size would only stretch the axis.
    let states = tables::main_states(study, MAX_LINES).into_iter().filter_map(|state| {
        let sizes = || state.sizes.iter().map(|own| own.self_time.ns).zip(&study.sizes);
        let shown = |(own, at): (Spread, &Size)| {
            (own.median >= at.time.ns.median / 1e3).then(|| times(own, 1e-9))
        };
        let values: Vec<_> = sizes().map(shown).collect();
        values.iter().any(Option::is_some).then(|| Line { label: state.label.clone(), values })
    });
    [
        figure("Time", "time", &plot("time (s)", Scale::Logarithmic, vec![time], ideal_seconds)),
        figure(
            "Speed-up",
            "speed-up",
            &plot(study.speed_up_name(), Scale::Logarithmic, vec![speed_up], |at| at.time.growth),
        ),
        figure(
            "Efficiency",
            "efficiency",
            &plot("efficiency (%)", Scale::Linear, efficiencies, |_| 100.0),
        ),
        figure(
            "States",
            "states",
            &plot("self time (s)", Scale::Logarithmic, states.collect(), ideal_seconds),
        ),
    ]
    .concat()
}

fn figure(title: &str, id: &str, plot: &Plot<'_>) -> String {
    let svg = plot.svg();
    let link = format!(
        r#"<a download="scaling-{id}.svg" href="data:image/svg+xml;base64,{}">Save as SVG</a>"#,
        BASE64_STANDARD.encode(&svg)
    );
    format!(
        "<section id=\"{id}\"><div class=\"bar\"><h2>{title}</h2>{link}</div>\n{svg}</section>\n"
    )
}

fn section(table: &Table) -> String {
    let cells = |tag: &str, texts: &[String]| -> String {
        texts.iter().map(|text| format!("<{tag}>{}</{tag}>", markup(text))).collect()
    };
    let row = |Row { label, depth, cells: figures, .. }: &Row| {
        format!(
            "<tr><td style=\"--depth:{depth}\">{}</td>{}</tr>\n",
            markup(label),
            cells("td", figures)
        )
    };
    format!(
        "<section><h3>{}</h3><div class=\"scroll\"><table><thead><tr>{}</tr></thead><tbody>\n{}</tbody></table></div><p class=\"hint\">{}</p></section>\n",
        markup(if table.title.is_empty() { "The job at each size." } else { &table.title }),
        cells("th", &table.headings),
        table.rows.iter().map(row).collect::<String>(),
        markup(&table.footer),
    )
}
