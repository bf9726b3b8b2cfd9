//! What the command line and the environment ask of a benchmark run.

use std::time::Duration;

use timed_state_profile::benchmark::{LATEST, PREVIOUS};
use timed_state_report::units::parse_duration;

pub(crate) struct Options {
    /// False in test mode.
    pub(crate) measures: bool,
    pub(crate) save_as: Option<String>,
    pub(crate) compare_with: Option<String>,
    /// Whether `compare_with` may be missing.
    pub(crate) lenient: bool,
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
        let flag = |names: &[&str]| names.iter().find_map(|name| value_of(name, &arguments));
        let time = variable("TIMED_STATE_BENCH_TIME").map(|text| {
            parse_duration(&text)
                .ok_or(format!("TIMED_STATE_BENCH_TIME={text:?} is no time such as 3s"))
        });
        let save_as = variable("TIMED_STATE_SAVE_BASELINE")
            .or_else(|| flag(&["--save-baseline", "-s"]))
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
                && timed_state::__companion::RECORDS,
            save_as,
            compare_with: variable("TIMED_STATE_BASELINE")
                .or_else(|| flag(&["--baseline", "-b", "--baseline-lenient"]))
                .map(baseline)
                .transpose()?,
            lenient: has("--baseline-lenient"),
            time: time.transpose()?.unwrap_or(Duration::from_secs(3)),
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

/// The value of a flag, written `--name value`, `--name=value` or, for a short flag, `-nvalue`.
fn value_of(name: &str, arguments: &[String]) -> Option<String> {
    arguments.iter().enumerate().find_map(|(index, argument)| {
        match argument.strip_prefix(name)? {
            "" => arguments.get(index + 1).cloned(),
            rest => rest.strip_prefix('=').or((name.len() == 2).then_some(rest)).map(str::to_owned),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::value_of;

    #[test]
    fn a_flag_takes_its_value_in_each_of_criterions_forms() {
        let value = |name, line: &str| {
            value_of(name, &line.split(' ').map(str::to_owned).collect::<Vec<_>>())
        };
        for line in ["--bench -b main", "-b=main", "-bmain"] {
            assert_eq!(value("-b", line).as_deref(), Some("main"));
        }
        assert_eq!(value("--baseline", "--baseline=main").as_deref(), Some("main"));
        assert_eq!(value("--baseline", "--baseline-lenient main"), None);
    }
}
