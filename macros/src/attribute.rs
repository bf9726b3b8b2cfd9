//! `#[timed_state]`: parse, validate, and hand over by the kind of item.

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::quote;
use syn::{Error, Result};

use crate::item::{as_item_fragment, attribute_tokens, Item, Kind};
use crate::options::{Options, Place};
use crate::tokens::{as_group, is_word, join, report};
use crate::{container, function};

pub(crate) fn expand(options: TokenStream, input: TokenStream) -> TokenStream {
    let tokens = input
        .clone()
        .into_iter()
        .next()
        .and_then(|first| as_item_fragment(&first))
        .unwrap_or_else(|| input.clone());
    // The item follows the error unchanged, so that one mistake gives one error.
    try_expand(options, Item::take(&mut tokens.into_iter().peekable()), &input)
        .unwrap_or_else(|error| join([report(Some(error)), input]))
}

/// The program knows this crate as `__timed_state`. A function that is timed by the block around it is left to that.
pub(crate) fn expand_everywhere(input: TokenStream) -> TokenStream {
    let mut item = Item::take(&mut input.clone().into_iter().peekable());
    match take_inherited(&mut item) {
        Ok(None) => expand(quote!(crate = ::__timed_state), input),
        _ => input,
    }
}

fn try_expand(written: TokenStream, mut item: Item, input: &TokenStream) -> Result<TokenStream> {
    let mut options = Options::default();
    options.parse(written, Place::Attribute)?;
    if let Some(inherited) = take_inherited(&mut item)? {
        options.inherit(&inherited);
    }
    if options.skip {
        return Ok(match &item.body {
            Some(body) => join([item.head(), TokenTree::from(body.clone()).into()]),
            None => input.clone(),
        });
    }
    let body = validate(&item, &options)?;
    match item.kind {
        Kind::Function => function::expand(&item, &body, &options),
        _ => Ok(container::expand(&item, &body, &options)),
    }
}

/// Removes the attribute that an enclosing `#[timed_state]` put on this item, and reads it.
fn take_inherited(item: &mut Item) -> Result<Option<Options>> {
    let found =
        item.attributes.iter().enumerate().find_map(|(at, [_, brackets])| match &attribute_tokens(
            brackets,
        )[..]
        {
            [.., name, list] if is_word(name, container::INHERITED) => {
                Some((at, as_group(list, Delimiter::Parenthesis)?))
            }
            _ => None,
        });
    let Some((at, list)) = found else { return Ok(None) };
    item.attributes.remove(at);
    let mut options = Options::default();
    options.parse(list.stream(), Place::Attribute)?;
    Ok(Some(options))
}

fn validate(item: &Item, options: &Options) -> Result<proc_macro2::Group> {
    let keyword = item.keyword().map_or_else(Span::call_site, TokenTree::span);
    let refuse = |span, message| Err(Error::new(span, message));
    match (item.kind, &item.body, item.qualifier("const"), options.span_of("name")) {
        (Kind::Other, ..) if item.keyword().is_some_and(|word| is_word(word, "enum")) => {
            refuse(keyword, "`#[timed_state]` times code; to make an enum of states, write it inside `declare_states! { ... }`")
        }
        (Kind::Other, _, constant, _) => refuse(constant.unwrap_or(keyword), "`#[timed_state]` times code; put it on a function, an `impl` block, a trait or an inline module"),
        (Kind::Function, _, Some(constant), _) => refuse(constant, "a `const fn` cannot read a clock; remove `const`, or time its callers with `timed!`"),
        (Kind::Function, None, ..) => refuse(keyword, "this function has no body to time; put `#[timed_state]` on its implementations"),
        (_, None, ..) => refuse(keyword, "this module's body is in another file; put `#[timed_state]` on the items there"),
        (Kind::Methods | Kind::Module, _, _, Some(name)) => refuse(name, "`name` fits one function; write `group = \"...\"` to label all of these"),
        (_, Some(body), ..) => Ok(body.clone()),
    }
}
