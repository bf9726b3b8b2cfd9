//! A plot over the sizes of a study, as an SVG file that stands alone: black on white, with a marker of its own
//! for each line, so that it can be printed without colour.

use std::ops::Range;

use quick_xml::escape::escape;
use timed_state_report::text::{printable, shorten};
use timed_state_report::units::count;

use super::study::Spread;

const WIDTH: f64 = 480.0;
/// The frame, from its low end to its high one.
const ACROSS: Range<f64> = 68.0..462.0;
const UP: Range<f64> = 272.0..12.0;
/// The legend stands below the plot, in two columns, where it hides no point.
const LEGEND_TOP: f64 = 330.0;
const LEGEND_ROW: f64 = 18.0;
const MAX_LABEL: usize = 28;
const MAX_TICKS: usize = 8;
/// Okabe and Ito's colours, which the colour-blind can tell apart, each with a marker.
const STYLES: [(&str, &str); 6] = [
    ("#0072b2", "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0"),
    ("#d55e00", "m-3.5-3.5h7v7h-7z"),
    ("#009e73", "m0-5l4.5 8h-9z"),
    ("#cc79a7", "m0-5l5 5l-5 5l-5-5z"),
    ("#e69f00", "m0 5l4.5-8h-9z"),
    ("#56b4e9", "m-1.5-4.5h3v3h3v3h-3v3h-3v-3h-3v-3h3z"),
];
pub(super) const MAX_LINES: usize = STYLES.len();
const IDEAL: &str = r##"stroke="#666" stroke-dasharray="6 4""##;

pub(super) struct Line {
    pub(super) label: String,
    /// A value for each size, where there is one.
    pub(super) values: Vec<Option<Spread>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scale {
    Logarithmic,
    /// From zero.
    Linear,
}

pub(super) struct Plot<'a> {
    pub(super) across: &'a str,
    /// Ascending, and always on a logarithmic axis.
    pub(super) sizes: Vec<f64>,
    pub(super) up: String,
    pub(super) scale: Scale,
    pub(super) lines: Vec<Line>,
    /// A value for each size.
    pub(super) ideal: Vec<f64>,
}

/// Users' text, as it may stand in HTML and in SVG.
pub(super) fn markup(text: &str) -> String {
    // XML allows neither of these two, even as a reference.
    escape(printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")).into_owned()
}

struct Axis {
    scale: Scale,
    values: Range<f64>,
    places: Range<f64>,
}

impl Axis {
    /// An axis that holds `values` with a little room.
    fn around(values: &[f64], scale: Scale, places: Range<f64>) -> Self {
        let most = values.iter().copied().reduce(f64::max).unwrap_or(1.0);
        let values = match scale {
            Scale::Linear => 0.0..most * 1.08,
            Scale::Logarithmic => {
                let least = values.iter().copied().fold(most, f64::min);
                // Nearly level times would otherwise have their noise blown up to the whole height.
                let room = (most / least).powf(0.05).max((2.0 * least / most).sqrt());
                least / room..most * room
            }
        };
        Self { scale, values, places }
    }

    fn place(&self, value: f64) -> f64 {
        let along = |value: f64| if self.scale == Scale::Linear { value } else { value.ln() };
        let [low, high] = [self.values.start, self.values.end].map(along);
        let part = (along(value.clamp(self.values.start, self.values.end)) - low) / (high - low);
        self.places.start + part * (self.places.end - self.places.start)
    }

    /// Round values on it: the finest kind of which it has few enough.
    fn ticks(&self) -> Vec<f64> {
        let Range { start, end } = self.values;
        if self.scale == Scale::Linear {
            let decade = 10_f64.powf((end / MAX_TICKS as f64).log10().floor());
            let fits = |step: &f64| end / step < MAX_TICKS as f64;
            let step = [1.0, 2.0, 5.0]
                .map(|digit| digit * decade)
                .into_iter()
                .find(fits)
                .unwrap_or(10.0 * decade);
            return (0..=(end / step) as u32).map(|at| f64::from(at) * step).collect();
        }
        let of = |digits: &[f64]| -> Vec<f64> {
            let decades =
                (start.log10().floor() as i32..=end.log10() as i32).map(|power| 10_f64.powi(power));
            let all = decades.flat_map(|decade| digits.iter().map(move |digit| digit * decade));
            all.filter(|value| self.values.contains(value)).collect()
        };
        let kinds = [&[1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 7.0][..], &[1.0, 2.0, 5.0], &[1.0]].map(of);
        let step = kinds[2].len().div_ceil(MAX_TICKS).max(1);
        let sparse = kinds[2].iter().copied().step_by(step).collect();
        kinds.into_iter().find(|ticks| ticks.len() <= MAX_TICKS).unwrap_or(sparse)
    }
}

fn tick_label(value: f64) -> String {
    match value {
        0.0 => "0".to_owned(),
        ..1e-4 | 1e7.. => format!("{:e}", value as f32),
        1000.0.. => count(value.round() as u64),
        _ => (value as f32).to_string(),
    }
}

fn text(x: f64, y: f64, anchor: &str, text: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{}</text>"#, markup(text))
}

fn through(points: impl Iterator<Item = [f64; 2]>, stroke: &str) -> String {
    let points: Vec<_> = points.map(|[x, y]| format!("{x:.1},{y:.1}")).collect();
    format!(r#"<polyline points="{}" fill="none" stroke-width="1.5" {stroke}/>"#, points.join(" "))
}

fn marker(x: f64, y: f64, (color, shape): (&str, &str)) -> String {
    format!(r#"<path class="point" d="M{x:.1} {y:.1}{shape}" fill="{color}"/>"#)
}

impl Plot<'_> {
    pub(super) fn svg(&self) -> String {
        let spreads = self.lines.iter().flat_map(|line| line.values.iter().flatten());
        let values = spreads
            .flat_map(|own| [own.min, own.median, own.max])
            .chain(self.ideal.iter().copied());
        let values: Vec<_> = values.filter(|value| value.is_finite() && *value > 0.0).collect();
        let across = Axis::around(&self.sizes, Scale::Logarithmic, ACROSS);
        let up = Axis::around(&values, self.scale, UP);

        let height = LEGEND_TOP + LEGEND_ROW * (self.lines.len() / 2) as f64 + 12.0;
        let mut parts = vec![
            format!(
                r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="Helvetica, Arial, sans-serif" font-size="13" role="img">"#
            ),
            format!("<title>{} by {}</title>", markup(&self.up), markup(self.across)),
            format!(r#"<rect width="{WIDTH}" height="{height}" fill="white"/>"#),
        ];
        parts.extend(self.frame(&across, &up));
        let ideal = self
            .sizes
            .iter()
            .zip(&self.ideal)
            .map(|(&size, &value)| [across.place(size), up.place(value)]);
        parts.push(through(ideal, &format!(r#"class="ideal" {IDEAL}"#)));
        for (line, style) in self.lines.iter().zip(STYLES) {
            parts.extend(self.line(line, style, &across, &up));
        }
        parts.extend(self.legend());
        parts.join("\n") + "\n</svg>\n"
    }

    fn frame(&self, across: &Axis, up: &Axis) -> Vec<String> {
        let ((left, right), (bottom, top)) = ((ACROSS.start, ACROSS.end), (UP.start, UP.end));
        let rule = |path: String| format!(r##"<path d="{path}" stroke="#ddd"/>"##);
        let (mut parts, mut taken_to) = (Vec::new(), 0.0);
        for &size in &self.sizes {
            let (x, label) = (across.place(size), tick_label(size));
            parts.push(rule(format!("M{x:.1} {bottom}V{top}")));
            let half = 4.0 * label.len() as f64;
            if x - half > taken_to {
                parts.push(text(x, bottom + 17.0, "middle", &label));
                taken_to = x + half;
            }
        }
        for value in up.ticks() {
            let y = up.place(value);
            parts.extend([
                rule(format!("M{left} {y:.1}H{right}")),
                text(left - 6.0, y + 4.5, "end", &tick_label(value)),
            ]);
        }
        parts.extend([
            format!(
                r#"<path d="M{left} {top}H{right}V{bottom}H{left}z" fill="none" stroke="black"/>"#
            ),
            text(
                left.midpoint(right),
                bottom + 36.0,
                "middle",
                &shorten(self.across, 2 * MAX_LABEL),
            ),
            format!(
                r#"<g transform="rotate(-90)">{}</g>"#,
                text(-top.midpoint(bottom), 15.0, "middle", &self.up)
            ),
        ]);
        parts
    }

    fn line(&self, line: &Line, style: (&str, &str), across: &Axis, up: &Axis) -> Vec<String> {
        let known = self
            .sizes
            .iter()
            .zip(&line.values)
            .filter_map(|(&size, own)| Some((across.place(size), (*own)?)));
        let known: Vec<_> =
            known.filter(|(_, own)| own.median > 0.0 || self.scale == Scale::Linear).collect();
        let stroke = format!(r#"stroke="{}""#, style.0);
        let mut parts =
            vec![through(known.iter().map(|(x, own)| [*x, up.place(own.median)]), &stroke)];
        for (x, own) in known {
            if own.min < own.max {
                let [low, high] = [own.min, own.max].map(|value| up.place(value));
                parts.push(format!(
                    r#"<path class="range" d="M{x:.1} {low:.1}m-5 0h10m-5 0V{high:.1}m-5 0h10" fill="none" {stroke}/>"#
                ));
            }
            parts.push(marker(x, up.place(own.median), style));
        }
        parts
    }

    fn legend(&self) -> Vec<String> {
        let styled =
            self.lines.iter().zip(STYLES).map(|(line, style)| (line.label.as_str(), Some(style)));
        let mut parts = Vec::new();
        for (at, (label, style)) in styled.chain([("ideal", None)]).enumerate() {
            let (x, y) =
                (16.0 + (at % 2) as f64 * 230.0, LEGEND_TOP + (at / 2) as f64 * LEGEND_ROW);
            let stroke =
                style.map_or(IDEAL.to_owned(), |(color, _)| format!(r#"stroke="{color}""#));
            parts.push(through([[x, y], [x + 26.0, y]].into_iter(), &stroke));
            parts.extend(style.map(|style| marker(x + 13.0, y, style)));
            parts.push(text(x + 32.0, y + 4.5, "start", &shorten(label, MAX_LABEL)));
        }
        parts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_range_has_a_few_round_ticks() {
        let labels = |values: &[f64], scale| {
            Axis::around(values, scale, UP)
                .ticks()
                .into_iter()
                .map(tick_label)
                .collect::<Vec<_>>()
                .join(" ")
        };
        assert_eq!(labels(&[1.0, 64.0], Scale::Logarithmic), "1 2 5 10 20 50");
        assert_eq!(labels(&[0.3, 0.3], Scale::Logarithmic), "0.3 0.4");
        assert_eq!(labels(&[1e-9, 1e4], Scale::Logarithmic), "1e-9 1e-7 1e-5 0.001 0.1 10 1,000");
        assert_eq!(labels(&[100.0], Scale::Linear), "0 20 40 60 80 100");
    }
}
