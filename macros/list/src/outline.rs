//! The functions of a source file, with the names by which the list knows them.

use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// Tokens have no line numbers inside a macro, so each `fn` is followed by this and its line before the text is split.
const MARK: &str = "__timed_state_line_";

/// A function that has a body.
#[derive(Clone, Debug)]
pub struct Function {
    /// The line of its `fn`.
    pub line: u32,
    /// Its own name, such as `mul`.
    pub name: String,
    /// With what is around it, such as `Vec3::mul`.
    short: String,
    /// The same with the whole header of an `impl`, such as `<Vec3 as Mul<f64>>::mul`.
    long: String,
}

/// The functions of one file.
#[derive(Clone, Debug, Default)]
pub struct Outline(Vec<Function>);

/// The two ways to name what is around a function, each ending in `::` unless it is empty.
#[derive(Clone, Default)]
struct Scope {
    short: String,
    long: String,
}

impl Scope {
    fn inner(&self, short: &str, long: &str) -> Self {
        Self { short: format!("{}{short}::", self.short), long: format!("{}{long}::", self.long) }
    }
}

impl Function {
    /// Whether an entry with this `name` means it.
    #[must_use]
    pub fn is_called(&self, name: &str) -> bool {
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        [&self.short, &self.long].into_iter().any(|own| squeezed(own) == squeezed(name))
    }
}

impl Outline {
    /// `None` if `source` is not made of Rust's tokens.
    #[must_use]
    pub fn of(source: &str) -> Option<Self> {
        let source = source.trim_start_matches('\u{feff}');
        let mark = |(number, line): (u32, &str)| match line.strip_prefix("#!") {
            Some(rest) if number == 1 && !rest.trim_start().starts_with('[') => "\n".to_owned(),
            _ => line.replace("fn ", &format!("fn {MARK}{number} ")) + "\n",
        };
        let marked: String = (1..).zip(source.lines()).map(mark).collect();
        let mut outline = Self::default();
        outline.add_all(marked.parse().ok()?, &Scope::default());
        Some(outline)
    }

    /// That of a file, or the reason why it has none.
    pub fn read(file: &Path) -> Result<Self, String> {
        let source = std::fs::read_to_string(file).map_err(|error| error.to_string())?;
        Self::of(&source).ok_or_else(|| "it is no Rust".to_owned())
    }

    fn add_all(&mut self, tokens: TokenStream, scope: &Scope) {
        let mut head = Vec::new();
        for token in tokens {
            match &token {
                TokenTree::Group(body)
                    if body.delimiter() == Delimiter::Brace && depth(&head) == 0 =>
                {
                    let inner = self.open(&std::mem::take(&mut head), scope);
                    self.add_all(body.stream(), &inner);
                    continue;
                }
                TokenTree::Group(group) => self.add_all(group.stream(), scope),
                _ => {}
            }
            head.push(token);
            if head.last().is_some_and(|last| last.to_string() == ";") {
                head.clear();
            }
        }
    }

    /// The scope inside the braces that follow `head`. A function is added.
    fn open(&mut self, head: &[TokenTree], scope: &Scope) -> Scope {
        let Some((keyword, rest)) = keyword(head) else { return scope.clone() };
        let word = |at: usize| rest.get(at).map(ToString::to_string).unwrap_or_default();
        if keyword == "impl" {
            return header_of_impl(rest, scope);
        }
        let line = word(0).strip_prefix(MARK).and_then(|line| line.parse().ok());
        let name = word(usize::from(line.is_some())).trim_start_matches("r#").to_owned();
        if let Some(line) = line.filter(|_| name != "$") {
            let (short, long) = (scope.short.clone() + &name, scope.long.clone() + &name);
            self.0.push(Function { line, name: name.clone(), short, long });
        }
        scope.inner(&name, &name)
    }

    /// All its functions.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.0.iter()
    }

    /// The functions whose `fn` is on this line.
    pub fn at(&self, line: u32) -> impl Iterator<Item = &Function> {
        self.0.iter().filter(move |function| function.line == line)
    }

    /// Whether an entry with this `name` means any function.
    #[must_use]
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|function| function.is_called(name))
    }

    /// The shorter of the function's names, unless that also means another.
    #[must_use]
    pub fn name_of<'a>(&self, function: &'a Function) -> &'a str {
        let is_rival =
            |other: &Function| other.short == function.short && other.long != function.long;
        if self.0.iter().any(is_rival) { &function.long } else { &function.short }
    }

    /// The name of a function whose own name is the last part of `name`.
    pub(crate) fn namesake(&self, name: &str) -> Option<&str> {
        let own = name.rsplit("::").next()?.trim();
        self.0.iter().find(|it| it.name.eq_ignore_ascii_case(own)).map(|it| self.name_of(it))
    }
}

/// The word that says what kind of item `head` begins, and the tokens after that.
fn keyword(head: &[TokenTree]) -> Option<(String, &[TokenTree])> {
    head.iter().enumerate().find_map(|(at, token)| {
        let TokenTree::Ident(word) = token else { return None };
        let is_keyword = ["fn", "impl", "mod", "trait"].iter().any(|keyword| word == keyword);
        is_keyword.then(|| (word.to_string(), &head[at + 1..]))
    })
}

/// Each token with the number of angle brackets that are open after it.
fn with_depths(tokens: &[TokenTree]) -> impl Iterator<Item = (&TokenTree, usize)> {
    tokens.iter().scan((0_usize, ' '), |(depth, before), token| {
        let mark = if let TokenTree::Punct(mark) = token { mark.as_char() } else { ' ' };
        match (std::mem::replace(before, mark), mark) {
            (_, '<') => *depth += 1,
            ('-', '>') => {}
            (_, '>') => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some((token, *depth))
    })
}

/// How many angle brackets are open at the end of an item's `head`. Braces there are a constant, and no body.
fn depth(head: &[TokenTree]) -> usize {
    keyword(head).and_then(|(_, rest)| with_depths(rest).last()).map_or(0, |(_, depth)| depth)
}

/// `header` is what follows `impl`.
fn header_of_impl(header: &[TokenTree], scope: &Scope) -> Scope {
    let has_parameters = header.first().is_some_and(|first| first.to_string() == "<");
    let end_of_parameters = with_depths(header).position(|(_, depth)| depth == 0);
    let header = &header[end_of_parameters.filter(|_| has_parameters).map_or(0, |at| at + 1)..];
    let place = |tokens, word: &str| {
        with_depths(tokens).position(|(token, depth)| depth == 0 && token.to_string() == word)
    };
    let header = &header[..place(header, "where").unwrap_or(header.len())];
    let (of_trait, own) = match place(header, "for") {
        Some(at) => (Some(spelled(&header[..at])), &header[at + 1..]),
        None => (None, header),
    };
    let last_word = with_depths(own)
        .filter(|(token, depth)| *depth == 0 && matches!(token, TokenTree::Ident(_)));
    let is_fragment = own.iter().any(|token| token.to_string() == "$");
    let short = last_word
        .last()
        .filter(|_| !is_fragment)
        .map_or_else(|| spelled(own), |(word, _)| word.to_string());
    match of_trait {
        Some(of_trait) => scope.inner(&short, &format!("<{} as {of_trait}>", spelled(own))),
        None => scope.inner(&short, &spelled(own)),
    }
}

/// The tokens with a space only between two words.
fn spelled(tokens: &[TokenTree]) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let texts: Vec<String> = tokens.iter().map(ToString::to_string).collect();
    let parts = texts
        .iter()
        .flat_map(|text| text.split_whitespace())
        .filter(|part| !part.starts_with(MARK));
    parts.fold(String::new(), |all, part| {
        let gap = if all.ends_with(is_word) && part.starts_with(is_word) { " " } else { "" };
        all + gap + part
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_function_has_the_shortest_name_that_is_its_own() {
        let source = r#"#!/usr/bin/env cargo
            // fn in_a_comment() {}
            pub const fn r#free<const N: usize>(x: A<{ N }>) -> impl Fn(u8) -> u8 { fn inner() { "fn text() {}"; } }
            impl<'a, T: Fn() -> u8> Mul<f64> for &'a v::Vec3<T> where T: Copy { fn mul(self) {} }
            impl Mul for Vec3 { #[inline] fn mul(self) { if 1 < 2 { } } }
            mod m { impl Vec3<f32> { pub(crate) unsafe fn dot() {} } }
            trait Shape { fn area(); fn side() {} }
            macro_rules! ops { ($t:ty) => { impl Add for $t { fn add() {} fn $name() {} } } }
            impl Norm for [f64; 3] { fn norm() {} }
        "#;
        let outline = Outline::of(source).unwrap();
        let names: Vec<_> =
            outline.0.iter().map(|it| format!("{} {}", it.line, outline.name_of(it))).collect();
        let expected = [
            "3 free",
            "3 free::inner",
            "4 <&'a v::Vec3<T> as Mul<f64>>::mul",
            "5 <Vec3 as Mul>::mul",
            "6 m::Vec3::dot",
            "7 Shape::side",
            "8 $t::add",
            "9 [f64;3]::norm",
        ];
        assert_eq!(names, expected);
        assert!(
            outline.has("< Vec3  as Mul > :: mul")
                && outline.has("Vec3::mul")
                && !outline.has("mul")
        );
    }
}
