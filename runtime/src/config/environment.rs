//! The `TIMED_STATE_*` variables.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use timed_state_profile::{ClockSource, MetricId};
use timed_state_report::Format;
use timed_state_report::units;

use super::{Budget, Checkpoints, Destination, Report, Settings, anchored, companions};
use crate::sources;
use crate::warn::nearest;

const PREFIX: &str = "TIMED_STATE_";

const SWITCH: [(&str, bool); 6] =
    [("1", true), ("0", false), ("on", true), ("off", false), ("true", true), ("false", false)];

/// Reads a value into the settings, or says what is wrong with it.
type Reader = fn(&mut Settings, &OsStr) -> Result<(), String>;

const VARIABLES: &[(&str, Reader)] = &[
    ("REPORT", |settings, value| {
        let formats = [
            ("tree", Report::As(Format::Tree)),
            ("flat", Report::As(Format::Flat)),
            ("json", Report::As(Format::Json)),
            ("off", Report::Off),
        ];
        // Whoever sets it wants a report, even if they misspell which.
        settings.wants_report = true;
        one_of(value, &formats).map(|report| settings.report = Some(report))
    }),
    ("REPORT_FILE", |settings, value| {
        set(&mut settings.report_file, Ok(Destination::new(Path::new(value))))
    }),
    ("DESCRIBE", |settings, value| {
        set(&mut settings.describe, Ok(Destination::new(Path::new(value))))
    }),
    ("FILTER", |settings, value| {
        set(
            &mut settings.filter,
            value.to_string_lossy().parse().map_err(|error| format!("{error}")),
        )
    }),
    ("CLOCK", |settings, value| {
        set(
            &mut settings.clock,
            one_of(value, &ClockSource::ALL.map(|source| (source.name(), source))),
        )
    }),
    ("GATHER", |settings, value| set(&mut settings.gather, one_of(value, &SWITCH))),
    ("TRACE", |settings, value| set(&mut settings.trace, one_of(value, &SWITCH))),
    ("TRACE_LIMIT", |settings, value| {
        let limit = units::parse_bytes(&value.to_string_lossy()).filter(|&limit| limit >= 1000);
        set(
            &mut settings.trace_limit,
            limit.ok_or_else(|| "it takes a size of 1kB or more, such as 500MB".to_owned()),
        )
    }),
    ("COUNTERS", |settings, value| counters(&value.to_string_lossy(), &mut settings.counters)),
    ("BUDGET", |settings, value| set(&mut settings.budget, budget(&value.to_string_lossy()))),
    ("DIR", |settings, value| set(&mut settings.dir, Ok(anchored(Path::new(value))))),
    ("CHECKPOINT", |settings, value| {
        set(&mut settings.checkpoints, checkpoints(&value.to_string_lossy()))
    }),
];

fn budget(value: &str) -> Result<Budget, String> {
    let is_strict = |word: &&str| word.trim().eq_ignore_ascii_case("strict");
    let (strict, rest): (Vec<_>, Vec<_>) = value.split([',', ' ']).partition(is_strict);
    // A comma that is left may be a decimal one, which `parse_percent` refuses.
    let share = units::parse_percent(rest.join(" ").trim());
    share.and_then(|share| Budget::new(share, !strict.is_empty())).ok_or_else(|| {
        "it takes a percentage above 0 with its sign, such as 1% or 0.5%,strict".to_owned()
    })
}

/// A misspelt name is no reason to lose the others' counts, so those are kept.
fn counters(value: &str, wanted: &mut Vec<MetricId>) -> Result<(), String> {
    let choices: Vec<_> =
        sources::per_state().map(|id| (&*sources::table()[id].name, id)).collect();
    let mut wrong = Ok(());
    for word in value.split([',', ' ', '\t', '\r', '\n']).filter(|word| !word.is_empty()) {
        // `perf` writes these names with hyphens.
        match one_of(word.replace('-', "_").as_ref(), &choices) {
            Ok(metric) => wanted.push(metric),
            Err(why) => wrong = wrong.and(Err(format!("{word:?} is no counter; {why}"))),
        }
    }
    wrong
}

fn checkpoints(value: &str) -> Result<Checkpoints, String> {
    let (shortest, longest) = value.split_once("..").unwrap_or((value, value));
    match (units::parse_duration(shortest), units::parse_duration(longest)) {
        (Some(shortest), Some(longest)) if !shortest.is_zero() && shortest <= longest => {
            Ok(Checkpoints::between(shortest, longest))
        }
        _ if value.trim().eq_ignore_ascii_case("off") => Ok(Checkpoints::Off),
        _ => Err("it takes an interval such as 500ms, a range such as 1s..30s, or off".to_owned()),
    }
}

fn set<T>(setting: &mut Option<T>, value: Result<T, String>) -> Result<(), String> {
    value.map(|value| *setting = Some(value))
}

fn one_of<T: Copy>(value: &OsStr, choices: &[(&str, T)]) -> Result<T, String> {
    let value = value.to_string_lossy();
    let found = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(value.trim()));
    found.map(|&(_, choice)| choice).ok_or_else(|| {
        let words: Vec<&str> = choices.iter().map(|&(word, _)| word).collect();
        format!(
            "did you mean {:?}? It takes {}",
            nearest(&value, words.iter().copied()).unwrap_or_default(),
            words.join(", ")
        )
    })
}

/// Our variables, without the prefix. An empty one counts as not set.
fn variables() -> impl Iterator<Item = (String, OsString)> {
    std::env::vars_os()
        .filter(|(_, value)| !value.is_empty())
        .filter_map(|(name, value)| Some((name.to_str()?.strip_prefix(PREFIX)?.to_owned(), value)))
}

/// Whether any of our variables is set.
pub(crate) fn is_set() -> bool {
    variables().next().is_some()
}

/// The settings, and one complaint for each variable that was ignored.
pub(crate) fn read() -> (Settings, Vec<String>) {
    let (mut settings, mut complaints) = (Settings::default(), Vec::new());
    for (name, value) in variables() {
        match VARIABLES.iter().find(|(known, _)| *known == name) {
            Some((_, read)) => complaints.extend(read(&mut settings, &value).err().map(|why| {
                let extent = if name == "COUNTERS" && !settings.counters.is_empty() {
                    "partly "
                } else {
                    ""
                };
                format!("{PREFIX}{name}={value:?} is {extent}ignored: {why}")
            })),
            None if companions::VARIABLES.contains(&&*name) => {}
            None => {
                let known = VARIABLES.iter().map(|&(known, _)| known).chain(companions::VARIABLES);
                let meant = nearest(&name, known).unwrap_or_default();
                complaints
                    .push(format!("{PREFIX}{name} is no setting; did you mean {PREFIX}{meant}?"));
            }
        }
    }
    (settings, complaints)
}
