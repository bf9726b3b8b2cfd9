use std::fmt;
use std::str::FromStr;

use crate::StateInfo;

/// Comma-separated globs that turn states on and off, such as `-*,+group:MPI,+Grid::*`. The last
/// one that matches a state decides.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    rules: Vec<Rule>,
}

/// One pattern of a [`Filter`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    on: bool,
    by_group: bool,
    glob: String,
}

/// Why a filter was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FilterError {
    part: String,
}

impl Filter {
    /// The patterns, in order.
    #[must_use]
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// Whether the filter turns `state` on or off; `None` if no pattern matches it.
    #[must_use]
    pub fn decide(&self, state: &StateInfo) -> Option<bool> {
        self.rules.iter().rev().find(|rule| rule.matches(state)).map(|rule| rule.on)
    }

    /// Whether a view shows `state`. A view whose first pattern adds states starts with none.
    #[must_use]
    pub fn shows(&self, state: &StateInfo) -> bool {
        self.decide(state).unwrap_or_else(|| self.rules.first().is_none_or(|rule| !rule.on))
    }
}

impl Rule {
    /// The pattern, without its sign and `group:`.
    #[must_use]
    pub fn glob(&self) -> &str {
        &self.glob
    }

    /// The part of `state` that the pattern is held against: its name or its group.
    #[must_use]
    pub fn subject<'a>(&self, state: &'a StateInfo) -> &'a str {
        if self.by_group { &state.group } else { &state.name }
    }

    /// Whether the pattern matches `state`.
    #[must_use]
    pub fn matches(&self, state: &StateInfo) -> bool {
        glob_matches(&self.glob, self.subject(state))
    }

    /// The same rule for another pattern.
    #[must_use]
    pub fn with_glob(&self, glob: &str, by_group: bool) -> Rule {
        Rule { on: self.on, by_group, glob: glob.to_owned() }
    }
}

/// `*` matches any text and `?` one character. Going back only to the latest `*` is enough, and
/// keeps the time within the product of the lengths.
fn glob_matches(glob: &str, text: &str) -> bool {
    let (mut glob, mut text) = (glob.chars(), text.chars());
    let mut retry = None;
    loop {
        let before = text.clone();
        match (glob.next(), text.next()) {
            (None, None) => return true,
            (Some('*'), _) => {
                text = before;
                retry = Some((glob.clone(), text.clone()));
            }
            (Some(wanted), Some(found)) if wanted == found || wanted == '?' => {}
            _ => {
                let Some((after_star, from)) = &mut retry else { return false };
                if from.next().is_none() {
                    return false;
                }
                (glob, text) = (after_star.clone(), from.clone());
            }
        }
    }
}

impl FromStr for Filter {
    type Err = FilterError;

    fn from_str(text: &str) -> Result<Self, FilterError> {
        let rule = |part: &str| {
            let pattern = part.strip_prefix(['+', '-']).unwrap_or(part).trim_start();
            let group = pattern.strip_prefix("group:").filter(|rest| !rest.starts_with(':'));
            match group.unwrap_or(pattern).trim_start() {
                "" => Err(FilterError { part: part.to_owned() }),
                glob => Ok(Rule {
                    on: !part.starts_with('-'),
                    by_group: group.is_some(),
                    glob: glob.to_owned(),
                }),
            }
        };
        let parts = text.split(',').map(str::trim).filter(|part| !part.is_empty());
        Ok(Self { rules: parts.map(rule).collect::<Result<_, _>>()? })
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.rules.iter().map(Rule::to_string).collect::<Vec<_>>().join(","))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.on { '+' } else { '-' };
        write!(f, "{sign}{}{}", if self.by_group { "group:" } else { "" }, self.glob)
    }
}

impl fmt::Display for FilterError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} lacks a pattern; write a filter like -*,+group:MPI,+Grid::*", self.part)
    }
}

impl std::error::Error for FilterError {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs() {
        for (glob, text, matches) in [
            ("*", "", true),
            ("a*c", "abcbc", true),
            ("a*c", "abcb", false),
            ("a?c", "aéc", true),
            ("a", "ab", false),
            ("*a*a*b", "aaaaaaaa", false),
            ("**x", "x", true),
            ("?", "", false),
        ] {
            assert_eq!(glob_matches(glob, text), matches, "{glob} on {text}");
        }
    }

    #[test]
    fn the_last_match_decides() {
        let filter: Filter = " -*, +group:MPI ,Grid::*,-Grid::len,+group::new,".parse().unwrap();
        let decide = |group, name| filter.decide(&StateInfo::new(group, name));
        assert_eq!(decide("MPI", "MPI_Send"), Some(true));
        assert_eq!(decide("app", "Grid::save"), Some(true));
        assert_eq!(decide("app", "Grid::len"), Some(false));
        assert_eq!(decide("app", "group::new"), Some(true));
        assert_eq!(decide("app", "other"), Some(false));
        assert!("a,-".parse::<Filter>().is_err());
        assert!("+group:".parse::<Filter>().is_err());
    }
}
