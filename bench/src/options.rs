//! What the command line and the environment ask of a benchmark run.

use std::time::Duration;

use timed_state_profile::benchmark::{LATEST, PREVIOUS};
use timed_state_profile::units::parse_duration;

pub(crate) struct Options {
    /// False in test mode.
    pub(crate) measures: bool,
    pub(crate) save_as: Option<String>,
    pub(crate) compare_with: Option<String>,
    pub(crate) time: Duration,
}

impl Options {
    pub(crate) fn read() -> Result<Self, String> {
        let arguments: Vec<String> =
            std::env::args_os().map(|argument| argument.to_string_lossy().into_owned()).collect();
        let has =
            |flag: &str| arguments.iter().any(|argument| argument.split('=').next() == Some(flag));
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        // Criterion's flags of these names mean the same, so one flag serves both.
        let flag = |name: &str| {
            let joined = arguments.iter().find_map(|argument| {
                argument.strip_prefix(name)?.strip_prefix('=').map(str::to_owned)
            });
            joined.or_else(|| {
                arguments.iter().skip_while(|argument| *argument != name).nth(1).cloned()
            })
        };
        let time = variable("TIMED_STATE_BENCH_TIME").map(|text| {
            parse_duration(&text)
                .ok_or(format!("TIMED_STATE_BENCH_TIME={text:?} is no time such as 3s"))
        });
        let save_as = variable("TIMED_STATE_SAVE_BASELINE")
            .or_else(|| flag("--save-baseline"))
            .map(baseline)
            .transpose()?;
        if let Some(name) =
            save_as.as_ref().filter(|name| [LATEST, PREVIOUS].contains(&name.as_str()))
        {
            return Err(format!(
                "every run replaces the baseline {name:?}; save under another name"
            ));
        }
        Ok(Self {
            // Cargo passes `--bench` under `cargo bench`, and not under `cargo test`.
            measures: has("--bench")
                && !["--test", "--list", "--profile-time"].into_iter().any(has)
                && timed_state::__job::RECORDS,
            save_as,
            compare_with: variable("TIMED_STATE_BASELINE")
                .or_else(|| flag("--baseline"))
                .map(baseline)
                .transpose()?,
            time: time.transpose()?.unwrap_or(Duration::from_millis(1500)),
        })
    }
}

fn baseline(name: String) -> Result<String, String> {
    if name.split('/').all(|part| !matches!(part, "" | "." | "..")) {
        Ok(name)
    } else {
        Err(format!("{name:?} cannot name a baseline; use a word such as main"))
    }
}
