//! Finding a lasting rise in a noisy series.
//!
//! One shape is fitted by least squares: level, then a straight climb, then level again. Steady growth is a climb
//! that lasts to the end, and a sudden change is a climb from one point to the next.
//!
//! ```text
//!                          top  __________ after
//!                             /
//!                           /
//!  before  ________________/ foot
//! ```
//!
//! The fit is to running medians, so that spikes do not move it. The rise is then tested against the scatter of
//! the raw points. If that fails, neighbouring points are summed and the test is repeated, which reveals a trend
//! below noise, or in something that happens only every few steps.

use std::ops::Range;

use timed_state_profile::Arrange;

/// Fewer points cannot tell a trend from chance.
const MIN_POINTS: usize = 8;
/// The first tenth of a run is its warm-up, and a rise must last for another tenth, and for this many points.
const MIN_LASTING: usize = 4;
/// A rise must be this many standard errors.
const SIGNIFICANCE: f64 = 6.0;
/// Or else it must be by this factor, with the points so nearly in order that Kendall's statistic is this many
/// standard errors. That finds a curve, or a rise in few points, which the fit cannot.
const LARGE_FACTOR: f64 = 2.0;
const ORDER_SIGNIFICANCE: f64 = 3.4;
/// First points that are this much above the usual level belong to the warm-up too.
const WARM_UP_FACTOR: f64 = 1.25;

/// Some bins of a series, whose figure is `amount / per`.
#[derive(Clone, Debug)]
pub(crate) struct Point {
    pub(crate) bins: Range<usize>,
    pub(crate) amount: f64,
    pub(crate) per: f64,
}

impl Point {
    fn value(&self) -> f64 {
        self.amount / self.per
    }

    /// The sum of points that follow each other. There is at least one.
    fn sum(points: &[Self]) -> Self {
        Self {
            bins: points[0].bins.start..points[points.len() - 1].bins.end,
            amount: points.iter().map(|point| point.amount).sum(),
            per: points.iter().map(|point| point.per).sum(),
        }
    }
}

/// A point for each of `bins` in which `per` is not zero. The amount of any other bin goes to the point before it,
/// as the time of a long call belongs to the bin in which it began.
pub(crate) fn points(
    bins: Range<usize>,
    amount: impl Fn(usize) -> f64,
    per: impl Fn(usize) -> f64,
) -> Vec<Point> {
    let mut points: Vec<Point> = Vec::new();
    for bin in bins {
        let point = Point { bins: bin..bin + 1, amount: amount(bin), per: per(bin) };
        match points.last_mut() {
            _ if point.per > 0.0 => points.push(point),
            Some(last) if point.amount > 0.0 => *last = Point::sum(&[last.clone(), point]),
            _ => {}
        }
    }
    points
}

/// For points that count calls in bins of wall time. A call that crosses an edge has its count on one side and some
/// of its time on the other, so points are summed until they have many calls, or many bins.
pub(crate) fn without_split_calls(points: &[Point]) -> Vec<Point> {
    let (mut summed, mut from) = (Vec::new(), 0);
    for to in 1..=points.len() {
        let sum = Point::sum(&points[from..to]);
        if sum.per >= 12.0 || sum.bins.len() >= 6 {
            summed.push(sum);
            from = to;
        }
    }
    summed
}

/// A rise that lasts to the end of a series.
#[derive(Clone, Debug)]
pub(crate) struct Rise {
    /// Where it began, in bins, or `None` if it did so at the very start.
    pub(crate) onset: Option<f64>,
    pub(crate) is_sudden: bool,
    /// The figure before it, and the bins that show that.
    pub(crate) before: f64,
    pub(crate) early: Range<usize>,
    /// The figure at the end, and the bins that show that.
    pub(crate) after: f64,
    pub(crate) late: Range<usize>,
    /// How much less the amounts would be if the figure had stayed as it was.
    pub(crate) excess: f64,
}

/// The rise in `points`, if there is one by `least_factor` or more.
pub(crate) fn rise(points: &[Point], least_factor: f64) -> Option<Rise> {
    let sizes = (0..).map(|doublings| 1 << doublings);
    sizes.take_while(|size| points.len() / size >= MIN_POINTS).find_map(|size| {
        let summed: Vec<_> = points.chunks(size).map(Point::sum).collect();
        let smooth = running_medians(&summed);
        let usual = median(&smooth[..smooth.len() / 2]);
        let slow = smooth.iter().take_while(|&&value| value > WARM_UP_FACTOR * usual).count();
        let settled = slow.max(summed.len() / 10);
        is_rising(&summed[settled..], least_factor)
            .then(|| describe(&summed[slow..], slow == 0, least_factor))?
    })
}

pub(crate) fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.arrange_by(f64::total_cmp);
    sorted.get(sorted.len().saturating_sub(1) / 2).copied().unwrap_or(0.0)
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The median of five around each point, and of three next to the ends. An end gets Tukey's rule, which keeps
/// a trend and drops a spike. There are at least three points.
fn running_medians(points: &[Point]) -> Vec<f64> {
    let (values, last) = (Vec::from_iter(points.iter().map(Point::value)), points.len() - 1);
    let around = |at: usize| {
        let reach = at.min(last - at).min(2);
        median(&values[at - reach..=at + reach])
    };
    let mut smooth: Vec<_> = (0..=last).map(around).collect();
    for [end, next, third] in [[0, 1, 2], [last, last - 1, last - 2]] {
        smooth[end] =
            median(&[values[end], smooth[next], 3.0 * smooth[next] - 2.0 * smooth[third]]);
    }
    smooth
}

fn lasting(points: usize) -> usize {
    MIN_LASTING.max(points / 10)
}

fn is_rising(points: &[Point], least_factor: f64) -> bool {
    if points.len() < MIN_POINTS {
        return false;
    }
    let (smooth, ends) = (running_medians(points), lasting(points.len()));
    // Most series end here, without the cost of a fit.
    if median(&smooth[smooth.len() - ends..]) <= least_factor * median(&smooth[..ends]) {
        return false;
    }
    let Some(fit) = Fit::best(&smooth, usize::MAX, ends) else { return false };
    // Medians can flip between two values that alternate, so the sums have to agree.
    let early = Point::sum(&points[..ends.max(fit.foot + 1)]);
    let late = Point::sum(&points[fit.top.min(points.len() - ends)..]);
    let has_risen = |factor: f64| late.value() > factor * early.value();
    (has_risen(least_factor) && fit.explained >= SIGNIFICANCE.powi(2) * fit.noise(points))
        || (has_risen(LARGE_FACTOR) && order(points) >= ORDER_SIGNIFICANCE)
}

/// Kendall's statistic, in standard errors: how many more pairs of points rise than fall.
fn order(points: &[Point]) -> f64 {
    let (values, count) = (Vec::from_iter(points.iter().map(Point::value)), points.len() as f64);
    let pairs = values
        .iter()
        .enumerate()
        .flat_map(|(at, first)| values[at..].iter().map(|later| later.total_cmp(first)));
    let rising: f64 = pairs.map(|order| f64::from(order as i8)).sum();
    rising / (count * (count - 1.0) * (2.0 * count + 5.0) / 18.0).sqrt()
}

fn describe(points: &[Point], is_from_start: bool, least_factor: f64) -> Option<Rise> {
    let smooth = running_medians(points);
    let (any, jump) = (Fit::best(&smooth, usize::MAX, 2)?, Fit::best(&smooth, 2, 2)?);
    // Noise can make a jump look like a short climb.
    let is_sudden =
        any.explained - jump.explained <= (4.0 * any.noise(points)).min(any.explained / 20.0);
    let Fit { foot, top, .. } = if is_sudden { jump } else { any };
    let (before, after) = (mean(&smooth[..=foot]), mean(&smooth[top..]));
    // A steep end draws the fit to itself, though the rise may have begun long before.
    let level = &points[..=foot];
    if let Some(earlier) = is_rising(level, least_factor.sqrt())
        .then(|| describe(level, is_from_start, least_factor))
        .flatten()
        && !earlier.is_sudden
    {
        let since =
            points.iter().zip(&smooth).filter(|(own, _)| own.bins.start >= earlier.early.end);
        let excess = since.map(|(own, value)| (value - earlier.before) * own.per).sum();
        return Some(Rise { after, late: Point::sum(&points[top..]).bins, excess, ..earlier });
    }
    // A jump within a bin raises that bin by the part of it that came afterwards.
    let raised = |point: &Point| {
        point.bins.len() as f64 * ((point.value() - before) / (after - before)).clamp(0.0, 1.0)
    };
    let onset = match is_sudden {
        true => {
            points[top].bins.end as f64 - points[foot + 1..=top].iter().map(raised).sum::<f64>()
        }
        false => (points[foot].bins.start + points[foot].bins.end) as f64 / 2.0,
    };
    let excess =
        points.iter().zip(&smooth).skip(foot).map(|(own, value)| (value - before) * own.per);
    Some(Rise {
        onset: (is_sudden || foot > 1 || !is_from_start).then_some(onset),
        is_sudden,
        before,
        early: Point::sum(&points[..=foot]).bins,
        after,
        late: Point::sum(&points[top..]).bins,
        excess: excess.sum(),
    })
}

#[derive(Clone, Copy)]
struct Fit {
    /// The last point before the climb, and the first after it.
    foot: usize,
    top: usize,
    base: f64,
    height: f64,
    /// The part of the values' sum of squares that it explains.
    explained: f64,
}

impl Fit {
    /// How far up the climb the point `at` is, from 0 to 1.
    fn shape(foot: usize, top: usize, at: usize) -> f64 {
        (at.clamp(foot, top) - foot) as f64 / (top - foot) as f64
    }

    /// The best fit that rises, and whose climb is at most `longest` points long. At least `lasting` points follow
    /// its foot.
    fn best(values: &[f64], longest: usize, lasting: usize) -> Option<Self> {
        let (count, mean) = (values.len() as f64, mean(values));
        let fit = |(foot, top)| {
            let (mut sum, mut squares, mut products) = (0.0, 0.0, 0.0);
            for (at, value) in values.iter().enumerate().skip(foot) {
                let shape = Self::shape(foot, top, at);
                sum += shape;
                squares += shape * shape;
                products += shape * (value - mean);
            }
            let height = products / (squares - sum * sum / count);
            Self {
                foot,
                top,
                base: mean - height * sum / count,
                height,
                explained: height * products,
            }
        };
        let feet = 0..values.len().saturating_sub(lasting);
        let climbs = feet
            .flat_map(|foot| (foot + 1..values.len()).take(longest).map(move |top| (foot, top)));
        climbs
            .map(fit)
            .filter(|fit| fit.height > 0.0)
            .max_by(|a, b| a.explained.total_cmp(&b.explained))
    }

    /// The variance of the `points` around the fit. A spike counts as no more than the whole rise. Neighbours
    /// that stray together are not independent evidence, so their correlation raises it.
    fn noise(&self, points: &[Point]) -> f64 {
        let residual = |(at, point): (usize, &Point)| {
            let fitted = self.base + self.height * Self::shape(self.foot, self.top, at);
            (point.value() - fitted).clamp(-self.height, self.height)
        };
        let residuals: Vec<_> = points.iter().enumerate().map(residual).collect();
        let squares: f64 = residuals.iter().map(|residual| residual * residual).sum();
        let together: f64 = residuals.windows(2).map(|pair| pair[0] * pair[1]).sum();
        let correlation = if squares > 0.0 { (together / squares).clamp(0.0, 0.9) } else { 0.0 };
        squares / (points.len() as f64 - 4.0).max(1.0) * (1.0 + correlation) / (1.0 - correlation)
    }
}
