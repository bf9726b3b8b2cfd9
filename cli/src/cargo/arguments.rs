//! Finding options in a command line that is Cargo's or the compiler's, and is passed on as it is.

use std::ffi::{OsStr, OsString};
use std::ops::Range;

#[derive(Clone)]
pub(crate) struct Arguments(pub(crate) Vec<OsString>);

impl Arguments {
    /// Those before `--`.
    fn options(&self) -> impl Iterator<Item = (usize, &OsString)> {
        self.0.iter().take_while(|&argument| argument != "--").enumerate()
    }

    /// Each use of `option`, as its words and its value: `--option value`, `--option=value` or `-Ovalue`.
    fn uses(&self, option: &str) -> Vec<(Range<usize>, &OsStr)> {
        let joined =
            if option.starts_with("--") { format!("{option}=") } else { option.to_owned() };
        let uses = self.options().filter_map(|(at, argument)| match argument == option {
            true => Some((at..at + 2, self.0.get(at + 1)?.as_os_str())),
            false => Some((at..at + 1, OsStr::new(argument.to_str()?.strip_prefix(&joined)?))),
        });
        uses.collect()
    }

    pub(crate) fn has(&self, flag: &str) -> bool {
        self.options().any(|(_, argument)| argument == flag)
    }

    pub(crate) fn values(&self, option: &str) -> Vec<&OsStr> {
        self.uses(option).into_iter().map(|(_, value)| value).collect()
    }

    /// What follows `key` in each value of `option` that begins with it, as in `-C strip=symbols`.
    pub(crate) fn settings(&self, option: &str, key: &str) -> Vec<&str> {
        self.values(option)
            .into_iter()
            .filter_map(|value| value.to_str()?.strip_prefix(key))
            .collect()
    }

    /// Removes each use of `option` whose value begins with `key`.
    pub(crate) fn remove(&mut self, option: &str, key: &str) {
        let uses = self.uses(option).into_iter();
        let uses = uses.filter(|(_, value)| value.as_encoded_bytes().starts_with(key.as_bytes()));
        let words: Vec<_> = uses.map(|(words, _)| words).collect();
        words.into_iter().rev().for_each(|words| _ = self.0.drain(words));
    }

    /// The words of these `options`, which take a value, and of these `flags`, for another command.
    pub(crate) fn select(&self, options: &[&str], flags: &[&str]) -> Vec<OsString> {
        let uses = options.iter().flat_map(|option| self.uses(option));
        let flags = flags.iter().filter(|flag| self.has(flag)).map(OsString::from);
        uses.flat_map(|(words, _)| self.0[words].to_vec()).chain(flags).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_option_is_found_in_each_spelling_and_not_among_the_programs() {
        let words = "--target-dir a --target=b -Cstrip=symbols -C lto -C strip=none -- --target c";
        let mut arguments = Arguments(words.split(' ').map(OsString::from).collect());
        assert_eq!(arguments.values("--target"), ["b"]);
        assert_eq!(arguments.settings("-C", "strip="), ["symbols", "none"]);
        arguments.remove("-C", "strip=");
        arguments.remove("--target-dir", "");
        assert_eq!(arguments.0.join(OsStr::new(" ")), "--target=b -C lto -- --target c");
    }
}
