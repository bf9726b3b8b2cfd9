//! How we tell of our own failures: one line on stderr.

use std::fmt::Display;

use timed_state_profile::text::printable;

pub(crate) fn warn(message: impl Display) {
    crate::sys::write_stderr(&format!(
        "timed-state: warning: {}\n",
        printable(&message.to_string())
    ));
}

/// The candidate that is most like `word`.
pub(crate) fn nearest<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    candidates.into_iter().min_by_key(|candidate| distance(word, candidate))
}

/// The number of slips between two words, whatever their case.
pub(crate) fn distance(word: &str, other: &str) -> usize {
    strsim::osa_distance(&word.to_lowercase(), &other.to_lowercase())
}
