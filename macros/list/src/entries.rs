//! Reading the list.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use crate::{FILE_NAME, Outline};

/// One function.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    /// From the root of the workspace.
    pub file: PathBuf,
    /// As [`Outline::name_of`] gives it.
    pub function: String,
}

/// A line that is neither blank nor a comment.
#[derive(Clone, Debug)]
pub struct Line {
    /// From 1.
    pub number: usize,
    /// `None` if it cannot be read.
    pub entry: Option<Entry>,
}

/// Why a line has no effect.
#[derive(Clone, Debug)]
pub struct Mistake {
    line: usize,
    reason: String,
}

impl Entry {
    /// The entry for `function` in `file`, which may be spelled in any way.
    #[must_use]
    pub fn new(file: &Path, function: &str) -> Self {
        let mut plain = PathBuf::new();
        for part in file.components().filter(|&part| part != Component::CurDir) {
            match (part, plain.file_name()) {
                (Component::ParentDir, Some(_)) => _ = plain.pop(),
                _ => plain.push(part),
            }
        }
        Self { file: plain, function: function.to_owned() }
    }
}

/// The entry in a line that has no comment.
#[must_use]
pub fn entry_in(line: &str) -> Option<Entry> {
    let is_gap = |c: char| c.is_whitespace() || c == ':';
    let end = line
        .match_indices(".rs")
        .map(|(at, _)| at + 3)
        .find(|&end| line[end..].starts_with(is_gap))?;
    let (file, function) = (line[..end].trim(), line[end..].trim_start_matches(is_gap).trim_end());
    (!function.is_empty()).then(|| Entry::new(Path::new(&file.replace('\\', "/")), function))
}

/// All lines of a list's `text`, however they end.
pub fn split(text: &str) -> impl Iterator<Item = &str> {
    text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'))
}

/// The lines of a list's `text` that should be entries.
#[must_use]
pub fn lines(text: &str) -> Vec<Line> {
    let read = |(number, line): (usize, &str)| {
        let line = line.split('#').next().unwrap_or_default().trim();
        (!line.is_empty()).then(|| Line { number, entry: entry_in(line) })
    };
    (1..).zip(split(text)).filter_map(read).collect()
}

impl Line {
    /// Why it has no effect, if so. `outline` gives that of a file, or the reason why there is none.
    pub fn mistake<'a>(
        &self,
        outline: impl FnOnce(&Path) -> Result<&'a Outline, &'a str>,
    ) -> Option<Mistake> {
        let reason = match &self.entry {
            None => "write a file and a function, such as `src/vector.rs  Vec3::dot`".to_owned(),
            Some(Entry { file, function }) => match outline(file) {
                Ok(outline) if outline.has(function) => return None,
                Ok(outline) => {
                    let like =
                        outline.namesake(function).map(|name| format!("; did you mean `{name}`?"));
                    format!(
                        "{} has no function `{function}`{}",
                        file.display(),
                        like.unwrap_or_default()
                    )
                }
                Err(reason) => format!("cannot read {}: {reason}", file.display()),
            },
        };
        Some(Mistake { line: self.number, reason })
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}  {}", self.file.display(), self.function)
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reason = self.reason.replace(char::is_control, "?");
        write!(out, "{FILE_NAME}:{}: this line is ignored: {reason}", self.line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_read_as_people_type_it() {
        let clean = Entry::new(Path::new("src/my vector.rs"), "Vec3::dot");
        for text in [
            "src/my vector.rs  Vec3::dot",
            "# first\rsrc/my vector.rs  Vec3::dot\r",
            "\u{feff}src/my vector.rs Vec3::dot\r\n",
            "# first\n\n  ./src/a/../my vector.rs:\tVec3::dot  # why\n\n",
            "src\\my vector.rs\u{a0}Vec3::dot",
        ] {
            let entries: Vec<_> = lines(text).into_iter().map(|line| line.entry).collect();
            assert_eq!(entries, [Some(clean.clone())], "{text:?}");
        }
    }

    #[test]
    fn a_mistake_has_its_line_and_its_cause() {
        let outline = Outline::of("impl Vec3 { fn dot() {} }").unwrap();
        let text = "a.rs Vec3::dot\n\nVec3::dot\na.rs Vec4::dot\nb.rs f\na.rs";
        let of_file =
            |file: &Path| if file == Path::new("a.rs") { Ok(&outline) } else { Err("it is gone") };
        let said: Vec<_> = lines(text)
            .iter()
            .filter_map(|line| Some(line.mistake(of_file)?.to_string()))
            .collect();
        let expected = [
            ":3: this line is ignored: write a file and a function",
            ":4: this line is ignored: a.rs has no function `Vec4::dot`; did you mean `Vec3::dot`?",
            ":5: this line is ignored: cannot read b.rs: it is gone",
            ":6: ",
        ];
        assert!(
            said.len() == 4 && said.iter().zip(expected).all(|(said, part)| said.contains(part)),
            "{said:#?}"
        );
    }
}
