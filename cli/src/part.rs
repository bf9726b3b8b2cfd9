//! `--steps`, `--from` and `--to`: reading only a part of a run.

use std::ops::Range;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use timed_state_profile::{Axis, Profile, Series, Summary};
use timed_state_report::units::{count, counted, duration};

use crate::load::{Loaded, load, load_as};
use crate::nanoseconds;
use crate::runs::Source;

pub(crate) const NO_SERIES: &str =
    "this run has no time series: it is a benchmark, or an earlier release saved it";

/// Which part of a run a command reads.
#[derive(clap::Args)]
pub(crate) struct Part {
    /// Only these steps, counted from 0: 100- leaves out a warm-up, and 100-199 has both ends
    #[arg(long, value_name = "RANGE", allow_hyphen_values = true, conflicts_with_all = ["from", "to"])]
    steps: Option<Steps>,
    /// Only what happened from this long after the start on, such as 30s
    #[arg(long, value_name = "TIME", value_parser = crate::duration)]
    from: Option<Duration>,
    /// Only what happened until this long after the start
    #[arg(long, value_name = "TIME", value_parser = crate::duration)]
    to: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Steps(Range<u64>);

impl FromStr for Steps {
    type Err = &'static str;

    /// It also takes ranges as Rust and Python write them, and numbers as reports do.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const HELP: &str = "write steps such as 100- or 100-199";
        let number = |text: &str| match text.trim().replace([',', '_'], "").as_str() {
            "" => Ok(None),
            digits => digits.parse::<u64>().map(Some).map_err(|_| HELP),
        };
        let signs = [("..=", true), ("..", false), (":", false), ("-", true), ("–", true)];
        let ends =
            signs.into_iter().find_map(|(sign, has_last)| Some((text.split_once(sign)?, has_last)));
        let ((first, last), has_last) = match ends {
            Some(ends) => ends,
            None if text.contains(',') || text.trim().is_empty() => return Err(HELP),
            None => ((text, text), true),
        };
        let end = number(last)?.map_or(u64::MAX, |last| last.saturating_add(has_last.into()));
        let steps = number(first)?.unwrap_or(0)..end;
        if steps.is_empty() { Err("the range ends before it begins") } else { Ok(Self(steps)) }
    }
}

impl Part {
    pub(crate) fn of_steps(steps: Option<Steps>) -> Self {
        Self { steps, from: None, to: None }
    }

    pub(crate) fn is_given(&self) -> bool {
        self.steps.is_some() || self.from.is_some() || self.to.is_some()
    }

    /// As [`load`], for this part. A remark says where it really begins and ends.
    pub(crate) fn load<T: Send>(
        &self,
        source: &Source,
        keep: impl Fn(&Profile) -> T + Sync,
    ) -> Result<Loaded<T>> {
        self.load_with_whole(source, &keep, |_, part| keep(part))
    }

    /// The same, but if a part is given, `keep_part` gets each whole profile and its part.
    pub(crate) fn load_with_whole<T: Send>(
        &self,
        source: &Source,
        keep: impl Fn(&Profile) -> T + Sync,
        keep_part: impl Fn(&Profile, &Profile) -> T + Sync,
    ) -> Result<Loaded<T>> {
        if !self.is_given() {
            return load(source, keep);
        }
        // All ranks must be cut at the same edges, and only their sum shows which edges they all have.
        let whole = load(source, |_| ())?.summary;
        let (series, bins) = (&whole.series, self.bins(&whole)?);
        let edges: Vec<_> =
            series.grid.bins().map(|bin| bin.start).chain([series.grid.end]).collect();
        let positions = edges[bins.start]..edges[bins.end];
        let mut loaded = load_as(source, |whole| {
            let part = whole.part(positions.clone());
            (keep_part(&whole, &part), part)
        })?;
        (loaded.summary.threads, loaded.options.is_part) = (whole.threads, true);
        let part = describe(series, bins, positions);
        let remark = format!(
            "Only {part}. The account, percentiles, call sites and stack samples exist only for the whole run."
        );
        loaded.options.remarks.push(remark);
        loaded.part = Some(part);
        Ok(loaded)
    }

    /// The bins that lie wholly in this part, or else those that it touches.
    fn bins(&self, whole: &Summary) -> Result<Range<usize>> {
        let (series, ranks) = (&whole.series, whole.ranks.len());
        ensure!(!series.is_empty(), NO_SERIES);
        ensure!(
            u64::from(series.ranks) == ranks,
            "only {} of the {ranks} ranks have a time series by step; `report --ranks` can choose those",
            series.ranks
        );
        let (wanted, all): (_, Vec<_>) = match &self.steps {
            Some(_) if series.grid.axis != Axis::Steps => {
                bail!(
                    "this run has no steps, as the program never called step(); `report` can take a part by time, with --from and --to"
                )
            }
            Some(Steps(steps)) if steps.start >= series.most_steps => {
                bail!("the run has only {}, counted from 0", counted(series.most_steps, "step"))
            }
            Some(Steps(steps)) => {
                // The last bin may hold nothing but what followed the steps.
                let is_whole = |bin: &Range<u64>| {
                    bin.start < series.most_steps && steps.end == series.most_steps
                };
                let end = if series.grid.bins().last().as_ref().is_some_and(is_whole) {
                    u64::MAX
                } else {
                    steps.end
                };
                (steps.start..end, series.grid.bins().collect())
            }
            None => {
                let times = (0..series.grid.len())
                    .map(|bin| series.start_ns(bin)..series.start_ns(bin + 1));
                (
                    self.from.map_or(0, nanoseconds)..self.to.map_or(u64::MAX, nanoseconds),
                    times.collect(),
                )
            }
        };
        ensure!(!wanted.is_empty(), "the part is empty: --to must be after --from");
        let before = |is_before: &dyn Fn(&Range<u64>) -> bool| all.partition_point(is_before);
        let within = before(&|bin| bin.start < wanted.start)..before(&|bin| bin.end <= wanted.end);
        let touched = before(&|bin| bin.end <= wanted.start)..before(&|bin| bin.start < wanted.end);
        ensure!(
            !touched.is_empty(),
            "the run lasted only {}",
            duration(series.start_ns(all.len()))
        );
        let has_steps = self.steps.is_none() || series.steps.sum_of(within.clone()) > 0;
        Ok(if !within.is_empty() && has_steps { within } else { touched })
    }
}

fn describe(series: &Series, bins: Range<usize>, positions: Range<u64>) -> String {
    let [from, to] = [bins.start, bins.end].map(|bin| duration(series.start_ns(bin)));
    let mut part = format!("{from} to {to} of the run");
    if series.grid.axis == Axis::Steps {
        let (first, end) = (positions.start, positions.end.min(series.most_steps));
        let rest = if positions.end > series.most_steps { " and what followed" } else { "" };
        part = match end.saturating_sub(first) {
            0 => format!("what followed the last step ({part})"),
            1 => format!("step {}{rest} ({part})", count(first)),
            _ => format!("steps {} to {}{rest} ({part})", count(first), count(end - 1)),
        };
    }
    let bins = match series.grid {
        grid if grid.axis == Axis::Time => {
            format!(", in whole bins of {}", duration(1 << grid.shift))
        }
        grid if grid.shift > 0 => {
            format!(", in whole bins of {}", counted(1 << grid.shift, "step"))
        }
        _ => String::new(),
    };
    part + &bins
}

#[cfg(test)]
mod tests {
    use super::Steps;

    #[test]
    fn steps_are_read_as_people_write_them() {
        for text in [
            "1000-1999",
            " 1,000 - 1,999 ",
            "1_000..2_000",
            "1000..=1999",
            "1000:2000",
            "1000–1999",
        ] {
            assert_eq!(text.parse(), Ok(Steps(1000..2000)), "{text}");
        }
        assert_eq!(
            ["5-", "5..", "-5", "5"].map(str::parse),
            [5..u64::MAX, 5..u64::MAX, 0..6, 5..6].map(|steps| Ok(Steps(steps)))
        );
        for text in ["", "9-5", "5..5", "1,2", "a-b", "1.5-", "1-2-3"] {
            assert!(text.parse::<Steps>().is_err(), "{text}");
        }
    }
}
