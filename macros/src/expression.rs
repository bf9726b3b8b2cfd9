//! `timed!`.
//!
//! ```text
//! timed!("name", work())         =>  { let _scope = Scope::enter(state); work() }
//! timed!("name", async { .. })   =>  timed(state, async { .. })
//! timed!("name", work().await)   =>  { let call = AsyncCall::enter(state); work().wait(&mut call).await }
//! ```

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::quote;
use syn::{Error, LitStr, Result};

use crate::options::{not_empty, Options, Place};
use crate::site::Site;
use crate::tokens::{
    as_group, contents, delimited, fragment_tokens, is_punct, join, report, split_crate,
    split_inner_attributes,
};
use crate::{function, future};

/// The input is `$crate; $state, $($option,)* ($work)`.
pub(crate) fn expand(input: TokenStream) -> TokenStream {
    let (krate, tokens) = split_crate(input);
    let private = quote!(#krate::__private);
    let Some((work, head)) = tokens.split_last() else { return TokenStream::new() };
    let TokenTree::Group(work) = work else { return TokenStream::new() };
    // Inside its parentheses the fragment is still as the compiler parsed it.
    let inner = contents(work);
    let state = match state(head, inner.last().map_or_else(|| work.span(), end_of), &private) {
        Ok(state) => state,
        Err(error) => {
            let error = report(Some(error));
            return quote!({ #error #private::pass! #work });
        }
    };
    if future::async_block_start(&inner) == Some(0) {
        return quote!(#private::timed(#state, #private::pass! #work));
    }
    let (begin, call) = future::begin_call(&state, &private);
    match future::suspend_at_awaits(&inner, &call) {
        Some(awaiting) => {
            let opening = quote!(use #private::Wait as _; #begin let mut #call = #call;);
            let work = Group::new(Delimiter::Parenthesis, awaiting);
            open_with(opening, &work, &private)
        }
        None => open_with(function::scope(&state, &private), work, &private),
    }
}

/// A block of `opening` and then `work`. Work that is a block lends its own braces, which the
/// compiler would otherwise find needless.
fn open_with(opening: TokenStream, work: &Group, private: &TokenStream) -> TokenStream {
    let block = match &contents(work)[..] {
        [only] => as_group(only, Delimiter::Brace),
        _ => None,
    };
    let Some(block) = block else { return quote!({ #opening #private::pass! #work }) };
    let (inner_attributes, statements) = split_inner_attributes(&block);
    let statements = function::keep_items_first(statements, block.span());
    delimited(Delimiter::Brace, block.span(), join([inner_attributes, opening, statements])).into()
}

fn state(head: &[TokenTree], last: Span, private: &TokenStream) -> Result<TokenStream> {
    let mut parts = head.splitn(2, |token| is_punct(token, ','));
    let first: TokenStream = parts.next().unwrap_or_default().iter().cloned().collect();
    let written = parts.next().unwrap_or_default();
    let Ok(name) = syn::parse2::<LitStr>(first.clone()) else {
        return match written.first() {
            Some(key) => Err(Error::new(
                key.span(),
                "options go with a name in quotes; set them where this state is declared",
            )),
            None => Ok(quote!(#private::state(#first))),
        };
    };
    let name = not_empty(name)?;
    let mut options = Options::default();
    options.parse(written.iter().flat_map(fragment_tokens).collect(), Place::Expression)?;
    let site = Site {
        name: quote!(#private::Name::Given(#name)),
        group: quote!(#private::module_path!()),
        role: "code",
        docs: Vec::new(),
        first: name.span(),
        last,
    };
    Ok(site.declare(&options, private, &TokenStream::new()))
}

fn end_of(token: &TokenTree) -> Span {
    match token {
        TokenTree::Group(group) => group.span_close(),
        other => other.span(),
    }
}
