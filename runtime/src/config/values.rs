//! A variable's value, as people type it.

use std::ffi::OsStr;
use std::fmt;
use std::path::Path;
use std::time::Duration;

use timed_state_core::spelling::nearest;
use timed_state_profile::{Filter, MetricId, SortedMap};
use timed_state_report::{Format, units};

use super::paths::Pattern;
use super::{
    Budget, Checkpoints, Destination, Gather, Report, Sampler, SamplingMethod, StackSetting,
};
use crate::sources;

const ON: [&str; 6] = ["1", "on", "yes", "true", "y", "enabled"];
const OFF: [&str; 7] = ["0", "off", "no", "false", "n", "none", "disabled"];

/// What is wrong with a value. It prints as the rest of a sentence that begins with the setting.
pub(super) enum Mistake {
    Ignored(String),
    PartlyIgnored(String),
    /// It is used as it is, though that may not be what was meant.
    Doubtful(String),
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ignored(why) => write!(f, "is ignored: {why}"),
            Self::PartlyIgnored(why) => write!(f, "is partly ignored: {why}"),
            Self::Doubtful(what) => f.write_str(what),
        }
    }
}

fn or_ignored<T>(value: Option<T>, why: &str) -> Result<T, Mistake> {
    value.ok_or_else(|| Mistake::Ignored(why.to_owned()))
}

/// The result for a list. `wrong` says what is wrong with its first bad item, if it has one.
fn of_list(wrong: Option<String>, has_good_items: bool) -> Result<(), Mistake> {
    wrong.map_or(Ok(()), |why| {
        Err(if has_good_items { Mistake::PartlyIgnored(why) } else { Mistake::Ignored(why) })
    })
}

/// A value without the blanks, the carriage return or the quotes that a file of settings may leave on it.
pub(super) struct Value<'a> {
    raw: &'a OsStr,
    text: String,
}

impl<'a> Value<'a> {
    pub(super) fn new(raw: &'a OsStr) -> Self {
        let text = raw.to_string_lossy();
        let unquoted = ['"', '\'']
            .into_iter()
            .find_map(|quote| text.trim().strip_prefix(quote)?.strip_suffix(quote));
        Self { raw, text: unquoted.unwrap_or(&text).trim().to_owned() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    #[inline(never)]
    fn is_one_of(&self, words: &[&str]) -> bool {
        words.iter().any(|word| word.eq_ignore_ascii_case(&self.text))
    }

    fn path(&self) -> &Path {
        Path::new(if self.raw.to_str().is_some() { self.text.as_ref() } else { self.raw })
    }

    pub(super) fn one_of<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T, Mistake> {
        choose(&self.text, choices).map_err(Mistake::Ignored)
    }

    pub(super) fn switch(&self) -> Result<bool, Mistake> {
        let is_either = self.is_one_of(&ON) || self.is_one_of(&OFF);
        let usual = [
            ("1", true),
            ("0", false),
            ("on", true),
            ("off", false),
            ("yes", true),
            ("no", false),
            ("true", true),
            ("false", false),
        ];
        if is_either { Ok(self.is_one_of(&ON)) } else { self.one_of(&usual) }
    }

    pub(super) fn gather(&self) -> Result<Gather, Mistake> {
        let ways =
            [("files", Gather::ThroughFiles), ("mpi", Gather::ThroughMpi), ("off", Gather::Off)];
        let switched = |is_on| if is_on { Gather::ThroughFiles } else { Gather::Off };
        self.switch().map(switched).or_else(|_| self.one_of(&ways))
    }

    pub(super) fn report(&self) -> Result<Report, Mistake> {
        let formats = [
            ("tree", Report::As(Format::Tree)),
            ("full", Report::As(Format::Full)),
            ("flat", Report::As(Format::Flat)),
            ("json", Report::As(Format::Json)),
            ("off", Report::Off),
        ];
        match self.switch() {
            Ok(is_on) => Ok(if is_on { Report::As(Format::Tree) } else { Report::Off }),
            Err(_) => self.one_of(&formats),
        }
    }

    pub(super) fn destination(&self) -> Destination {
        match self.switch() {
            Ok(is_on) => {
                if is_on {
                    Destination::Stderr
                } else {
                    Destination::Nowhere
                }
            }
            Err(_) => Destination::new(self.path(), Pattern::of_variable),
        }
    }

    /// Scripts number their runs' folders, so `0` and `1` stay names here.
    pub(super) fn folder(&self, folder: &mut Option<Option<Pattern>>) -> Result<(), Mistake> {
        let is_off = self.is_one_of(&OFF[1..]);
        *folder = Some((!is_off).then(|| Pattern::of_variable(self.path())));
        if is_off || self.switch().is_err() {
            return Ok(());
        }
        let name = &self.text;
        Err(Mistake::Doubtful(format!(
            "saves the run in a folder called {name}; write ./{name} if you mean that, or off to save nothing"
        )))
    }

    pub(super) fn filter(&self) -> Result<Filter, Mistake> {
        self.text.parse().map_err(|error| Mistake::Ignored(format!("{error}")))
    }

    pub(super) fn trace_limit(&self) -> Result<u64, Mistake> {
        let limit =
            if self.is_one_of(&OFF[1..]) { Some(u64::MAX) } else { units::parse_bytes(&self.text) };
        or_ignored(
            limit.filter(|&limit| limit >= 1000),
            "it takes a size of 1kB or more, such as 500MB",
        )
    }

    pub(super) fn duration(&self) -> Result<Duration, Mistake> {
        or_ignored(units::parse_duration(&self.text), "it takes a time, such as 30s or 5min")
    }

    pub(super) fn budget(&self) -> Result<Option<Budget>, Mistake> {
        if self.is_one_of(&OFF) {
            return Ok(None);
        }
        let is_strict = |word: &&str| word.trim().eq_ignore_ascii_case("strict");
        let (strict, rest): (Vec<_>, Vec<_>) = self.text.split([',', ' ']).partition(is_strict);
        // A comma that is left may be a decimal one, which `parse_percent` refuses.
        let share = units::parse_percent(rest.join(" ").trim());
        let budget = share.and_then(|share| Budget::new(share, !strict.is_empty()));
        or_ignored(budget, "it takes a percentage above 0 with its sign, such as 1% or 0.5%,strict")
            .map(Some)
    }

    /// A misspelt name is no reason to lose the others' counts, so those are kept.
    pub(super) fn counters(&self, wanted: &mut Vec<MetricId>) -> Result<(), Mistake> {
        let choices: Vec<_> =
            sources::per_state().map(|id| (&*sources::table()[id].name, id)).collect();
        if let Ok(is_on) = self.switch() {
            wanted.extend(choices.iter().filter(|_| is_on).map(|&(_, id)| id));
            return Ok(());
        }
        let mut wrong = None;
        for word in
            self.text.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty())
        {
            // `perf` writes these names with hyphens.
            match choose(&word.replace('-', "_"), &choices) {
                Ok(metric) => wanted.push(metric),
                Err(why) => _ = wrong.get_or_insert(format!("{word:?} is no counter; {why}")),
            }
        }
        of_list(wrong, !wanted.is_empty())
    }

    /// Pairs such as `nodes=2,mesh=fine`. Those that are well formed are kept.
    pub(super) fn metadata(&self, pairs: &mut SortedMap<String, String>) -> Result<(), Mistake> {
        let mut wrong = None;
        for pair in self.text.split([',', ';']).map(str::trim).filter(|pair| !pair.is_empty()) {
            match pair.split_once('=').map(|(key, value)| (key.trim(), value.trim())) {
                Some((key, value))
                    if !key.is_empty() && !value.is_empty() && !value.contains('=') =>
                {
                    pairs.insert(key.to_owned(), value.to_owned());
                }
                _ => {
                    _ = wrong.get_or_insert(format!(
                        "{pair:?} is no KEY=VALUE; write pairs such as nodes=2,mesh=fine"
                    ))
                }
            }
        }
        of_list(wrong, !pairs.is_empty())
    }

    pub(super) fn stacks(&self) -> Result<StackSetting, Mistake> {
        if self.is_one_of(&OFF) {
            return Ok(StackSetting::Off);
        }
        let (mut sampler, text) = (Sampler::DEFAULT, self.text.to_lowercase());
        let text = text.replace(" hz", "hz").replace(" khz", "khz").replace("khz", "000hz");
        for word in text.split([',', ' ']).filter(|word| !word.is_empty() && !ON.contains(word)) {
            let hertz = word.strip_suffix("hz").and_then(|number| number.parse().ok());
            match (word, hertz.filter(|hertz| Sampler::RATES.contains(hertz))) {
                ("signal" | "signals", _) => sampler.method = SamplingMethod::Signal,
                (_, hertz) => {
                    sampler.hertz = or_ignored(
                        hertz,
                        "it takes 1, signal, a rate from 1Hz to 5000Hz, both as in signal,50Hz, or off",
                    )?;
                }
            }
        }
        Ok(StackSetting::Sampled(sampler))
    }

    pub(super) fn checkpoints(&self) -> Result<Checkpoints, Mistake> {
        let (shortest, longest) = self.text.split_once("..").unwrap_or((&self.text, &self.text));
        let checkpoints = match (units::parse_duration(shortest), units::parse_duration(longest)) {
            (Some(shortest), Some(longest)) if !shortest.is_zero() && shortest <= longest => {
                Some(Checkpoints::between(shortest, longest))
            }
            _ => self
                .switch()
                .ok()
                .map(|is_on| if is_on { Checkpoints::Automatic } else { Checkpoints::Off }),
        };
        or_ignored(
            checkpoints,
            "it takes an interval such as 500ms, a range such as 1s..30s, or off",
        )
    }
}

fn choose<T: Copy>(word: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(choice, _)| choice.eq_ignore_ascii_case(word));
    found.map(|&(_, choice)| choice).ok_or_else(|| {
        let words: Vec<&str> = choices.iter().map(|&(word, _)| word).collect();
        let meant = nearest(word, words.iter().copied()).unwrap_or_default();
        format!("did you mean {meant:?}? It takes {}", words.join(", "))
    })
}
