//! Users' text, made safe for where it is shown.

use std::borrow::Cow;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Whether a terminal would act on `c`, or reorder the line for it, and not just show it.
pub(crate) fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with control characters spelled out, so that it stays one line of plain text.
#[must_use]
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::new();
    for c in text.chars() {
        if is_control(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    Cow::Owned(shown)
}

/// The number of terminal columns that `text` takes.
#[must_use]
pub fn width(text: &str) -> usize {
    text.width()
}

/// `text` within `columns`, with its middle left out if need be: names often differ at the end.
#[must_use]
pub fn shorten(text: &str, columns: usize) -> Cow<'_, str> {
    fn fitting(chars: impl Iterator<Item = char>, mut room: usize) -> usize {
        let fits = |c: &char| {
            let left = room.checked_sub(c.width().unwrap_or(0).max(1));
            room = left.unwrap_or(0);
            left.is_some()
        };
        chars.take_while(fits).map(char::len_utf8).sum()
    }
    if width(text) <= columns {
        return Cow::Borrowed(text);
    }
    let head = fitting(text.chars(), columns / 2);
    let tail = fitting(text[head..].chars().rev(), columns.saturating_sub(columns / 2 + 1));
    Cow::Owned(format!("{}…{}", &text[..head], &text[text.len() - tail..]))
}

/// Appends `text` as printable lines of at most `columns`.
pub fn wrap(out: &mut String, text: &str, columns: usize) {
    let mut used = 0;
    for word in printable(text).split(' ') {
        let word = shorten(word, columns);
        if used > 0 && used + 1 + width(&word) > columns {
            out.push('\n');
            used = 0;
        } else if used > 0 {
            out.push(' ');
            used += 1;
        }
        out.push_str(&word);
        used += width(&word);
    }
    out.push('\n');
}

/// A quoted CSV field that no spreadsheet takes for a formula.
#[must_use]
pub fn csv_field(text: &str) -> String {
    let text = printable(text);
    let formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    format!("\"{}{}\"", if formula { "'" } else { "" }, text.replace('"', "\"\""))
}

/// `text` as one line that Markdown shows as it is.
#[must_use]
pub fn markdown(text: &str) -> String {
    let mut escaped = String::new();
    for c in printable(text).chars() {
        if "\\`*_[]<>|#~&!@$:".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// `text` as one word for a shell.
#[must_use]
pub fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|letter| letter.is_alphanumeric() || "/._-+".contains(letter));
    let word =
        if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', "'\\''")) };
    printable(&word).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hostile_text_stays_text() {
        assert_eq!(printable("a\x1b[2J\n\u{202e}é"), "a\\u{1b}[2J\\n\\u{202e}é");
        assert_eq!(csv_field(" =SUM(\"A\")"), "\"' =SUM(\"\"A\"\")\"");
    }

    #[test]
    fn shortening_counts_columns() {
        assert_eq!(shorten("abcdefghij", 5), "ab…ij");
        assert_eq!(shorten("熱熱熱熱熱熱", 6), "熱…熱");
    }
}
