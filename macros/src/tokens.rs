//! Handling the user's tokens without changing what they mean.
//!
//! A `macro_rules` fragment such as `$e` arrives in an invisible group. The compiler honours that
//! group only while it stays inside a stream that no procedural macro has taken apart
//! (<https://github.com/rust-lang/rust/issues/67062>): afterwards `$e * 2` with `1 + 1` is 3. So
//! streams are passed on whole where possible, and go through [`rebuild`] where not.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use syn::{Expr, ExprUnary, UnOp};

/// Joins tokens that were taken apart, with real delimiters where an invisible group mattered.
pub(crate) fn rebuild(tokens: impl IntoIterator<Item = TokenTree>) -> TokenStream {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let protect = |(at, token): (usize, &TokenTree)| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
            let delimiter = needed_around(group, tokens[..at].last(), tokens.get(at + 1));
            let span = match delimiter {
                Delimiter::None => group.span(),
                // The macro's own span keeps `unused_parens` quiet.
                _ => Span::call_site().located_at(group.span()),
            };
            delimited(delimiter, span, rebuild(group.stream()))
        }
        other => other.clone(),
    };
    tokens.iter().enumerate().map(protect).collect()
}

/// [`rebuild`] at every depth, for tokens that `syn` will take apart. Attributes stay as they are:
/// a `$meta` such as `doc = ".."` would pass for an assignment.
pub(crate) fn rebuild_deeply(tokens: impl IntoIterator<Item = TokenTree>) -> TokenStream {
    let mut after_pound = false;
    rebuild(tokens.into_iter().map(|token| {
        let is_attribute = std::mem::replace(&mut after_pound, is_punct(&token, '#'));
        match token {
            TokenTree::Group(group) if !is_attribute => {
                delimited(group.delimiter(), group.span(), rebuild_deeply(group.stream()))
            }
            other => other,
        }
    }))
}

/// The delimiter that keeps a fragment together between its neighbours.
fn needed_around(
    fragment: &Group,
    before: Option<&TokenTree>,
    after: Option<&TokenTree>,
) -> Delimiter {
    use Expr::{Assign, Binary, Break, Cast, Closure, Range, RawAddr, Reference, Return, Unary};
    let is = |token: Option<&TokenTree>, mark| token.is_some_and(|token| is_punct(token, mark));
    // `-1` as a generic argument takes braces and no parentheses; a comparison takes either.
    let in_angles = (is(before, '<') && (is(after, '>') || is(after, ',')))
        || (is(before, ',') && is(after, '>'));
    match syn::parse2(fragment.stream()) {
        Ok(Unary(ExprUnary { op: UnOp::Neg(_), .. })) if in_angles => Delimiter::Brace,
        Ok(
            Assign(_) | Binary(_) | Break(_) | Cast(_) | Closure(_) | Range(_) | RawAddr(_)
            | Reference(_) | Return(_) | Unary(_),
        ) => Delimiter::Parenthesis,
        _ => Delimiter::None,
    }
}

pub(crate) fn delimited(delimiter: Delimiter, span: Span, stream: TokenStream) -> TokenTree {
    let mut group = Group::new(delimiter, stream);
    group.set_span(span);
    group.into()
}

/// Concatenates streams without looking into them.
pub(crate) fn join<const N: usize>(streams: [TokenStream; N]) -> TokenStream {
    streams.into_iter().collect()
}

pub(crate) fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

pub(crate) fn is_punct(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}

/// The group that `token` is, or that a fragment such as `$body:block` holds.
pub(crate) fn as_group(token: &TokenTree, delimiter: Delimiter) -> Option<Group> {
    let TokenTree::Group(group) = token else { return None };
    if group.delimiter() == delimiter {
        return Some(group.clone());
    }
    let mut inner = group.stream().into_iter();
    match (group.delimiter(), inner.next(), inner.next()) {
        (Delimiter::None, Some(only), None) => as_group(&only, delimiter),
        _ => None,
    }
}

/// The tokens that a fragment holds, or else `token` itself.
pub(crate) fn fragment_tokens(token: &TokenTree) -> Vec<TokenTree> {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => contents(group),
        other => vec![other.clone()],
    }
}

/// The tokens in `group`; where they are one fragment, those that it holds.
pub(crate) fn contents(group: &Group) -> Vec<TokenTree> {
    let tokens: Vec<TokenTree> = group.stream().into_iter().collect();
    match &tokens[..] {
        [only] => fragment_tokens(only),
        _ => tokens,
    }
}

/// Splits what is between some braces into its inner attributes and the rest.
pub(crate) fn split_inner_attributes(body: &Group) -> (TokenStream, TokenStream) {
    let mut tokens: Vec<TokenTree> = body.stream().into_iter().collect();
    let is_attribute = |three: &&[TokenTree]| is_punct(&three[0], '#') && is_punct(&three[1], '!');
    match tokens.chunks_exact(3).take_while(is_attribute).count() {
        0 => (TokenStream::new(), body.stream()),
        count => {
            let rest = rebuild(tokens.split_off(count * 3));
            (tokens.into_iter().collect(), rest)
        }
    }
}

/// Splits off the `$crate;` with which `timed-state`'s own macros begin their input.
pub(crate) fn split_crate(input: TokenStream) -> (TokenStream, Vec<TokenTree>) {
    let mut tokens = input.into_iter();
    let krate = tokens.by_ref().take_while(|token| !is_punct(token, ';')).collect();
    (krate, tokens.collect())
}

/// An error that compiles wherever an item or a statement can stand.
pub(crate) fn report(error: Option<syn::Error>) -> TokenStream {
    error.map(syn::Error::into_compile_error).unwrap_or_default()
}
