//! Putting our attribute on each function of a source file.
//!
//! ```text
//! #[inline]                   #[inline]
//! pub fn f() {}      =>       #[::__timed_state::…::__timed_state_inherited()] pub fn f() {}
//! ```
//!
//! No line moves. The attribute stands last, so that other macros see the function as it was written, and so that the
//! function's own `#[timed_state]` takes it over.

use std::ops::RangeInclusive;

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Meta, Signature};

const ATTRIBUTE: &str = "#[::__timed_state::__private::everywhere::__timed_state_inherited()] ";

/// Begins each method of an allocator. Recording allocates, so it must not begin while the allocator holds a lock.
const IN_ALLOCATOR: &str =
    " let _timed_state = ::__timed_state::__private::everywhere::Diversion::ignoring_calls();";

/// A function that gets the attribute.
pub(crate) struct Function {
    pub(crate) name: String,
    pub(crate) lines: RangeInclusive<usize>,
    /// What goes into the text, and where, in bytes.
    addition: &'static str,
    at: usize,
}

/// Something that has functions, and is left as it is.
pub(crate) struct Untouched {
    pub(crate) line: usize,
    pub(crate) what: String,
}

#[derive(Default)]
pub(crate) struct Source {
    text: String,
    pub(crate) functions: Vec<Function>,
    pub(crate) untouched: Vec<Untouched>,
    /// The ends of the paths that it reads with `include_str!` or `include_bytes!`. Such a file must not change.
    pub(crate) embedded: Vec<String>,
}

impl Source {
    /// `None` unless `text` is a list of items.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text.trim_start_matches('\u{feff}');
        // The first line of a script is no Rust. As a comment, it keeps its length.
        let is_script =
            text.strip_prefix("#!").is_some_and(|rest| !rest.trim_start().starts_with('['));
        let text = if is_script { text.replacen("#!", "//", 1) } else { text.to_owned() };
        let tokens: TokenStream = text.parse().ok()?;
        let mut source = Self { text, ..Self::default() };
        source.find_embedded(tokens.clone(), false);
        source.visit_file(&syn::parse2(without_old_syntax(tokens)).ok()?);
        source.functions.sort_by_key(|function| function.at);
        Some(source)
    }

    /// A file whose functions cannot be found.
    pub(crate) fn unparsed(text: String) -> Self {
        let untouched = text
            .contains("fn ")
            .then(|| Untouched { line: 1, what: "a file that cannot be parsed".into() });
        Self { text, untouched: untouched.into_iter().collect(), ..Self::default() }
    }

    pub(crate) fn rewritten(&self) -> String {
        let (mut text, mut copied) = (String::new(), 0);
        for function in &self.functions {
            text.extend([&self.text[copied..function.at], function.addition]);
            copied = function.at;
        }
        text + &self.text[copied..]
    }

    /// Leaves the functions as they are, because the file is `what`. Those of an allocator keep their first statement.
    pub(crate) fn leave(&mut self, what: &str) {
        if self.functions.extract_if(.., |function| function.addition == ATTRIBUTE).count() > 0 {
            self.untouched = vec![Untouched { line: 1, what: what.to_owned() }];
        }
    }

    pub(crate) fn has_allocator(&self) -> bool {
        self.functions.iter().any(|function| function.addition == IN_ALLOCATOR)
    }

    fn add_allocator(&mut self, block: &syn::ItemImpl) {
        for item in &block.items {
            let syn::ImplItem::Fn(method) = item else { continue };
            let (name, span) = (method.sig.ident.to_string(), method.block.span());
            let (lines, at) = (span.start().line..=span.end().line, span.byte_range().start + 1);
            self.functions.push(Function { name, lines, addition: IN_ALLOCATOR, at });
        }
        let line = block.impl_token.span.start().line;
        self.untouched
            .push(Untouched { line, what: "an allocator, with all that it calls".into() });
    }

    fn find_embedded(&mut self, tokens: TokenStream, is_inside: bool) {
        let mut is_next = false;
        for token in tokens {
            match &token {
                TokenTree::Ident(word) => {
                    is_next = word == "include_str" || word == "include_bytes"
                }
                TokenTree::Group(group) => {
                    self.find_embedded(group.stream(), is_inside || std::mem::take(&mut is_next))
                }
                TokenTree::Literal(path) if is_inside => {
                    let path = path.to_string();
                    self.embedded.extend(
                        path.trim_end_matches(['"', '#'])
                            .rsplit(['"', '/'])
                            .next()
                            .map(str::to_owned),
                    );
                }
                _ => {}
            }
        }
    }

    /// `whole` begins with the function's attributes.
    fn add(&mut self, whole: Span, attributes: &[Attribute], signature: &Signature, body: &Block) {
        let (name, line) = (signature.ident.to_string(), signature.ident.span().start().line);
        if signature.constness.is_some() || mention(attributes, "naked") {
            let kind = if signature.constness.is_some() { "const" } else { "naked" };
            return self
                .untouched
                .push(Untouched { line, what: format!("the {kind} function {name}") });
        }
        let is_outer = |attribute: &&Attribute| matches!(attribute.style, syn::AttrStyle::Outer);
        let last = attributes.iter().rfind(is_outer).map(|last| last.span().byte_range().end);
        // A doc comment ends its line.
        let after = last.unwrap_or(whole.byte_range().start);
        let at = self.text.len() - self.text[after..].trim_start().len();
        self.functions.push(Function {
            addition: ATTRIBUTE,
            name,
            lines: whole.start().line..=body.span().end().line,
            at,
        });
    }
}

/// Whether any of `attributes` has `word`, also inside `cfg_attr`.
fn mention(attributes: &[Attribute], word: &str) -> bool {
    attributes.iter().any(|attribute| {
        let in_list =
            matches!(&attribute.meta, Meta::List(list) if has_word(list.tokens.clone(), word));
        in_list || attribute.path().segments.iter().any(|segment| segment.ident == word)
    })
}

fn has_word(tokens: TokenStream, word: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(own) => own == word,
        TokenTree::Group(group) => has_word(group.stream(), word),
        _ => false,
    })
}

/// Whether a macro's tokens have `fn`, a name, and later a body.
fn has_function(tokens: TokenStream) -> bool {
    let tokens: Vec<_> = tokens.into_iter().collect();
    tokens.iter().enumerate().any(|(at, token)| match (token, tokens.get(at + 1)) {
        (TokenTree::Ident(word), Some(TokenTree::Ident(_) | TokenTree::Punct(_))) => word == "fn",
        (TokenTree::Group(group), _) => has_function(group.stream()),
        _ => false,
    })
}

/// The parser knows only today's Rust. The words that later editions have reserved, and that older code may use as
/// names, become raw names with the same spans.
fn without_old_syntax(tokens: TokenStream) -> TokenStream {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let convert = |(at, token): (usize, &TokenTree)| match (token, tokens.get(at + 1)) {
        (TokenTree::Group(group), _) => {
            let mut new =
                proc_macro2::Group::new(group.delimiter(), without_old_syntax(group.stream()));
            new.set_span(group.span());
            new.into()
        }
        (TokenTree::Ident(word), next) if word == "try" || word == "gen" => {
            let is_block = matches!(next, Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace);
            if is_block {
                token.clone()
            } else {
                proc_macro2::Ident::new_raw(&word.to_string(), word.span()).into()
            }
        }
        _ => token.clone(),
    };
    tokens.iter().enumerate().map(convert).collect()
}

/// A block that has our attribute already says itself which of its functions are timed.
impl Visit<'_> for Source {
    fn visit_item_fn(&mut self, item: &syn::ItemFn) {
        self.add(item.span(), &item.attrs, &item.sig, &item.block);
        visit::visit_item_fn(self, item);
    }

    fn visit_impl_item_fn(&mut self, item: &syn::ImplItemFn) {
        self.add(item.span(), &item.attrs, &item.sig, &item.block);
        visit::visit_impl_item_fn(self, item);
    }

    fn visit_trait_item_fn(&mut self, item: &syn::TraitItemFn) {
        item.default.iter().for_each(|body| self.add(item.span(), &item.attrs, &item.sig, body));
        visit::visit_trait_item_fn(self, item);
    }

    fn visit_item_impl(&mut self, block: &syn::ItemImpl) {
        let of_trait = block.trait_.as_ref().and_then(|(path, _)| path.segments.last());
        match of_trait.is_some_and(|last| last.ident == "GlobalAlloc") {
            true => self.add_allocator(block),
            false => visit::visit_item_impl(self, block),
        }
    }

    fn visit_item(&mut self, item: &syn::Item) {
        let attributes: &[_] = match item {
            syn::Item::Impl(block) => &block.attrs,
            syn::Item::Trait(block) => &block.attrs,
            syn::Item::Mod(block) => &block.attrs,
            _ => &[],
        };
        if !mention(attributes, "timed_state") {
            visit::visit_item(self, item);
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        if has_function(call.tokens.clone()) {
            let name =
                call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
            let line = call.path.span().start().line;
            self.untouched.push(Untouched { line, what: format!("the functions inside {name}!") });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_function_gets_the_attribute_last_and_no_line_moves() {
        let marked = "\u{feff}#!/bin/sh\r\n/// Ünits.\r\n@pub fn a() { #![allow(x)] @fn b() { try!(c()); } }\n\
            impl A { #[inline] @// why\n pub(crate) async unsafe fn c() {} const fn d() {} }\n\
            trait T { fn e(); @fn f() {} }\n\
            #[cfg_attr(x, timed_state(skip))] impl B { fn g() {} }\n\
            mod m { #[timed_state] @fn h() { include_str!(concat!(\"x\", \"/data.rs\")); } }\n\
            macro_rules! make { () => { fn i() {} } } other!(fn(u8));";
        let source = Source::parse(&marked.replace('@', "")).unwrap();
        assert_eq!(
            source.rewritten().replace(ATTRIBUTE, "@"),
            marked.replacen("\u{feff}#!", "//", 1)
        );
        let untouched: Vec<_> =
            source.untouched.iter().map(|it| format!("{} {}", it.line, it.what)).collect();
        assert_eq!(untouched, ["5 the const function d", "9 the functions inside macro_rules!"]);
        assert_eq!(source.embedded, ["x", "data.rs"]);
    }
}
