//! The `TIMED_STATE_*` variables.

use std::ffi::OsString;
use std::path::PathBuf;

use timed_state_core::spelling::nearest;
use timed_state_profile::{ClockSource, RUN_FOLDER_VARIABLE, RUN_PROCESS_VARIABLE};

use super::values::{Mistake, Value};
use super::whole_program::WholeProgram;
use super::{Destination, Report, Settings, StackSetting, companions};

const PREFIX: &str = "TIMED_STATE_";

/// Reads a value into the settings, or says what is wrong with it.
type Reader = fn(&mut Settings, &Value) -> Result<(), Mistake>;

const VARIABLES: &[(&str, Reader)] = &[
    ("REPORT", |settings, value| {
        // Whoever sets it wants a report, even if they misspell which.
        settings.wants_report = true;
        set(&mut settings.report, value.report())
    }),
    ("REPORT_FILE", |settings, value| set(&mut settings.report_file, Ok(value.destination()))),
    ("DESCRIBE", |settings, value| set(&mut settings.describe, Ok(value.destination()))),
    ("FILTER", |settings, value| set(&mut settings.filter, value.filter())),
    ("CLOCK", |settings, value| {
        set(
            &mut settings.clock,
            value.one_of(&ClockSource::ALL.map(|source| (source.name(), source))),
        )
    }),
    ("GATHER", |settings, value| set(&mut settings.gather, value.gather())),
    ("TRACE", |settings, value| set(&mut settings.trace, value.switch())),
    ("TRACE_LIMIT", |settings, value| set(&mut settings.trace_limit, value.trace_limit())),
    ("COUNTERS", |settings, value| value.counters(&mut settings.counters)),
    ("STACKS", |settings, value| set(&mut settings.stacks, value.stacks())),
    ("BUDGET", |settings, value| set(&mut settings.budget, value.budget())),
    ("METADATA", |settings, value| value.metadata(&mut settings.metadata)),
    ("DIR", |settings, value| value.folder(&mut settings.dir)),
    ("CHECKPOINT", |settings, value| set(&mut settings.checkpoints, value.checkpoints())),
    ("SAVE_TIMEOUT", |settings, value| set(&mut settings.save_timeout, value.duration())),
];

fn set<T>(setting: &mut Option<T>, value: Result<T, Mistake>) -> Result<(), Mistake> {
    value.map(|value| *setting = Some(value))
}

/// Our variables, without the prefix. An empty one counts as not set.
fn variables() -> impl Iterator<Item = (String, OsString)> {
    std::env::vars_os()
        .filter(|(_, value)| !Value::new(value).is_empty())
        .filter_map(|(name, value)| Some((name.to_str()?.strip_prefix(PREFIX)?.to_owned(), value)))
}

/// Whether any of our variables is set.
pub(crate) fn is_set() -> bool {
    variables().next().is_some()
}

/// Whether the states' descriptions are asked for.
pub(crate) fn describes() -> bool {
    variables().any(|(name, value)| {
        name == "DESCRIBE" && Value::new(&value).destination() != Destination::Nowhere
    })
}

/// Whether neither stack samples nor call sites are wanted.
pub(crate) fn has_stacks_off() -> bool {
    variables().any(|(name, value)| {
        name == "STACKS" && matches!(Value::new(&value).stacks(), Ok(StackSetting::Off))
    })
}

/// The process that `timed-state run` has become, if this is that or one of its descendants.
pub(crate) fn started_by_run() -> Option<u32> {
    std::env::var(RUN_PROCESS_VARIABLE).ok()?.parse().ok()
}

/// Whether this is that process, and its stacks are to be sampled.
pub(crate) fn is_watched() -> bool {
    started_by_run() == Some(std::process::id()) && !has_stacks_off()
}

/// The first variable that asks for a report, a saved run or descriptions.
pub(crate) fn asks_for_output() -> Option<String> {
    let asks = |(name, value): &(String, OsString)| match name.as_str() {
        "REPORT" => !matches!(Value::new(value).report(), Ok(Report::Off)),
        "REPORT_FILE" | "DESCRIBE" | "DIR" | "TRACE" => {
            !matches!(Value::new(value).switch(), Ok(false))
        }
        _ => false,
    };
    variables().find(asks).map(|(name, _)| format!("{PREFIX}{name}"))
}

/// The settings, and one complaint for each variable that was ignored.
pub(crate) fn read() -> (Settings, Vec<String>) {
    let (mut settings, mut complaints) = (Settings::default(), Vec::new());
    for (name, value) in variables() {
        match VARIABLES.iter().find(|(known, _)| *known == name) {
            Some((_, read)) => complaints.extend(
                read(&mut settings, &Value::new(&value))
                    .err()
                    .map(|mistake| format!("{PREFIX}{name}={value:?} {mistake}")),
            ),
            None if companions::VARIABLES.contains(&&*name) => {}
            None => {
                let known = VARIABLES.iter().map(|&(known, _)| known).chain(companions::VARIABLES);
                let meant = nearest(&name, known).unwrap_or_default();
                complaints
                    .push(format!("{PREFIX}{name} is no setting; did you mean {PREFIX}{meant}?"));
            }
        }
    }
    settings.dir_of_run = std::env::var_os(RUN_FOLDER_VARIABLE).map(PathBuf::from);
    WholeProgram::of_this_process().inspect(|program| program.fill_in(&mut settings));
    (settings, complaints)
}
