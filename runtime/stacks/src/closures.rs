//! Naming a closure of Rust where neither the line tables nor the stack say which function holds it.

use timed_state_profile::Location;

/// The function in whose source the line of `closure` is. Without that source, the line has to tell it from others.
pub(super) fn holder(closure: &Location) -> String {
    let source =
        closure.file.ends_with(".rs").then(|| std::fs::read_to_string(&*closure.file).ok());
    let name = source
        .flatten()
        .and_then(|text| function_before(&text, closure.line as usize).map(str::to_owned));
    let file = closure.file.rsplit('/').next().unwrap_or_default();
    name.unwrap_or_else(|| format!("{{closure at {file}:{}}}", closure.line))
}

/// The nearest function that begins on `line`, or before it with less indentation than all lines in between.
fn function_before(source: &str, line: usize) -> Option<&str> {
    let lines: Vec<_> = source.lines().take(line).filter(|text| !text.trim().is_empty()).collect();
    let mut least = usize::MAX;
    lines.into_iter().rev().find_map(|text| {
        let (code, indentation) = (text.trim_start(), text.len() - text.trim_start().len());
        // The last lines of a long signature are as far left as its first.
        if indentation >= least || code.starts_with(['/', ')', '{']) || code.starts_with("where") {
            return None;
        }
        least = indentation;
        let mut words =
            code.split(|c: char| !c.is_alphanumeric() && c != '_').skip_while(|&word| word != "fn");
        words.nth(1).filter(|name| !name.is_empty())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_belongs_to_the_function_around_it_and_not_to_one_inside_that() {
        let source = "fn one() { f(|| 1) }\nimpl A {\n    pub fn two<T>(\n        x: T,\n    ) {\n        fn inner() {}\n\n        f(|| {\n            2\n        })";
        assert_eq!(
            [1, 6, 9].map(|line| function_before(source, line)),
            [Some("one"), Some("inner"), Some("two")]
        );
    }
}
