//! Finding the type that a method belongs to, in what `type_name` says of a type declared inside it.
//! That text is not specified, so whatever is not understood leaves the function's own name.

use std::borrow::Cow;

/// `Type::function` for a method, else `function`. `marker` is like `app::Grid<_>::save::Marker`.
pub(super) fn qualified<'a>(function: &'a str, marker: &str) -> Cow<'a, str> {
    let segments = split_outside_brackets(marker, "::");
    // From the end: the marker, the blocks of an `async fn`, the function, and its owner.
    let owner = segments.iter().rev().skip(1).skip_while(|segment| segment.starts_with('{')).nth(1);
    match owner.and_then(|owner| owner_name(owner)) {
        Some(owner) => Cow::Owned(format!("{owner}::{function}")),
        None => Cow::Borrowed(function),
    }
}

/// Longer and longer names for the function that holds `marker`, all different. `group` is usually its module.
pub(crate) fn spelled_out(marker: &str, group: &str) -> Vec<String> {
    let mut segments = split_outside_brackets(marker, "::");
    segments.pop();
    segments.retain(|segment| !segment.starts_with('{'));
    let segments: Vec<_> = segments.into_iter().map(as_written).collect();
    let local = segments.join("::").replace(&format!("{group}::"), "");
    let last_two: Vec<_> =
        segments.iter().rev().take(2).rev().map(|segment| without_modules(segment)).collect();
    let brief = if local.contains("::") { last_two.join("::") } else { local.clone() };
    let mut names = vec![brief, local];
    names.dedup();
    names
}

/// An `impl` outside its type's module has a form of its own, such as `<impl Shape for Grid>`.
fn as_written(segment: &str) -> String {
    let Some(inner) = segment.strip_prefix("<impl ").and_then(|rest| rest.strip_suffix('>')) else {
        return segment.to_owned();
    };
    match split_outside_brackets(inner, " for ")[..] {
        [of_trait, own] => format!("<{own} as {of_trait}>"),
        _ => inner.to_owned(),
    }
}

/// `<a::B<c::D> as e::F>` becomes `<B<D> as F>`.
fn without_modules(text: &str) -> String {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    let mut parts: Vec<_> = text.split("::").collect();
    let last = parts.pop().unwrap_or_default();
    parts.into_iter().map(|part| part.trim_end_matches(is_in_name)).chain([last]).collect()
}

fn owner_name(segment: &str) -> Option<String> {
    let Some(inner) = segment.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')) else {
        // Only their case tells types and traits from modules and enclosing functions.
        return (segment.starts_with(char::is_uppercase) || segment.starts_with("dyn "))
            .then(|| short(segment));
    };
    let (own, of_trait) = match inner.strip_prefix("impl ") {
        Some(rest) => {
            let parts = split_outside_brackets(rest, " for ");
            (*parts.last()?, *parts.first()?)
        }
        None => {
            let parts = split_outside_brackets(inner, " as ");
            (*parts.first()?, *parts.last()?)
        }
    };
    // A blanket implementation has no type to name.
    Some(short(if own == "_" { of_trait } else { own }))
}

/// A type without its modules and generic arguments: `&a::B<c::D>` becomes `&B`.
fn short(full: &str) -> String {
    let mut short = String::new();
    for (at, c) in outside_brackets(full) {
        if full[at..].starts_with("::") {
            short.truncate(
                short.trim_end_matches(|c: char| c.is_alphanumeric() || "_{}".contains(c)).len(),
            );
        } else if c != ':' {
            short.push(c);
        }
    }
    short
}

fn split_outside_brackets<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let mut parts = Vec::new();
    let mut from = 0;
    for (at, _) in outside_brackets(text) {
        if at >= from && text[at..].starts_with(separator) {
            parts.push(&text[from..at]);
            from = at + separator.len();
        }
    }
    parts.push(&text[from..]);
    parts
}

fn outside_brackets(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut depth = 0_usize;
    text.char_indices().filter(move |&(at, c)| {
        depth += usize::from(c == '<');
        let outside = depth == 0;
        if c == '>' && !text[..at].ends_with('-') {
            depth = depth.saturating_sub(1);
        }
        outside
    })
}

#[cfg(test)]
mod tests {
    use super::qualified;

    #[test]
    fn owners() {
        for (marker, name) in [
            ("app::f::M", "f"),
            ("app::outer::f::M", "f"),
            ("app::Grid::outer::{{closure}}::f::M", "f"),
            ("app::Grid<_>::f::{{closure}}::M", "Grid::f"),
            ("<app::Grid<fn() -> a::B> as core::ops::Add<u8>>::f::M", "Grid::f"),
            ("<&[a::B] as a::Shape>::f::M", "&[B]::f"),
            ("<_ as a::Shape>::f::M", "Shape::f"),
            ("app::<impl a::Shape for u32>::f::M", "u32::f"),
            ("app::<impl other::Grid>::f::M", "Grid::f"),
            ("", "f"),
        ] {
            assert_eq!(qualified("f", marker), name, "{marker}");
        }
    }
}
