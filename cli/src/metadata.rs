//! A run's metadata, and the numbers in it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use timed_state_profile::Summary;

pub(crate) type Metadata = BTreeMap<String, String>;

/// Where ranks differ, each key has the lowest rank's value.
pub(crate) fn of(summary: &Summary) -> Metadata {
    summary.metadata.iter().map(|(key, (_, value))| (key.clone(), value.clone())).collect()
}

/// The positive number under `key`. An error calls the run `run`.
pub(crate) fn number(metadata: &Metadata, key: &str, run: &str) -> Result<f64> {
    let Some(value) = metadata.get(key) else {
        let keys: Vec<_> = metadata.keys().map(String::as_str).collect();
        let has =
            if keys.is_empty() { String::new() } else { format!(", only {}", keys.join(", ")) };
        bail!(
            "{run} has no metadata \"{key}\"{has}. Set it with set_metadata, or run with TIMED_STATE_METADATA={key}=NUMBER"
        );
    };
    let number = value
        .trim()
        .replace('_', "")
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite() && *number > 0.0);
    number.with_context(|| format!("in {run}, {key} is \"{value}\", which is no positive number"))
}
