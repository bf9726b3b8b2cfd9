//! `#[timed_state]` on a function.
//!
//! ```text
//! fn f(a: A) -> R {           fn f(a: A) -> R {
//!     #![inner]          =>       #![inner]
//!     body                        let _scope = Scope::enter({ static SITE; ... });
//! }                               body
//!                             }
//! ```
//!
//! A function that is `calls_only` gets no scope, and begins with a statement that counts its call.
//!
//! The braces are the user's own: their span decides the edition's rules for temporaries.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::quote;
use syn::ext::IdentExt;
use syn::Result;

use crate::item::Item;
use crate::options::Options;
use crate::site::Site;
use crate::tokens::{as_group, delimited, is_punct, is_word, join, split_inner_attributes};
use crate::{future, listed};

pub(crate) fn expand(item: &Item, body: &Group, options: &Options) -> Result<TokenStream> {
    let private = options.private();
    let (site, items) = site(item, body, options, &private);
    let (inner_attributes, statements) = split_inner_attributes(body);
    if is_calls_only(item, options) {
        let statements = keep_items_first(statements, body.span());
        let body_tokens =
            join([inner_attributes, site.count(options, &private, &items), statements]);
        return Ok(join([
            inline(item),
            item.head(),
            delimited(Delimiter::Brace, body.span(), body_tokens).into(),
        ]));
    }
    let state = match &options.state {
        Some(state) => quote!(#private::state(#state)),
        None => site.declare(options, &private, &items),
    };
    let (head, statements) = if item.qualifier("async").is_some() {
        future::async_fn(
            item,
            delimited(Delimiter::Brace, body.span(), statements),
            &state,
            &private,
        )?
    } else {
        let (guard, statements) = future::returned(&statements, &state, &private)
            .unwrap_or_else(|| (scope(&state, &private), statements));
        (item.head(), join([guard, keep_items_first(statements, body.span())]))
    };
    Ok(join([
        head,
        delimited(Delimiter::Brace, body.span(), join([inner_attributes, statements])).into(),
    ]))
}

/// A statement that enters `state` until the end of its block.
pub(crate) fn scope(state: &TokenStream, private: &TokenStream) -> TokenStream {
    let scope = Ident::new("_timed_state_scope", Span::mixed_site());
    quote!(let #scope = #private::Scope::enter(#state);)
}

/// A body that begins with an item gets braces of its own, or Clippy would find that item after a
/// statement. Other bodies do not, or the compiler would find the braces needless.
pub(crate) fn keep_items_first(statements: TokenStream, span: Span) -> TokenStream {
    const ITEMS: [&str; 12] = [
        "const", "enum", "extern", "fn", "impl", "mod", "pub", "static", "struct", "trait", "type",
        "use",
    ];
    let start: Vec<TokenTree> = statements.clone().into_iter().take(2).collect();
    let begins_with_item = match &start[..] {
        [_, second] if as_group(second, Delimiter::Brace).is_some() => false,
        [first, second] => {
            is_punct(first, '#')
                || ITEMS.iter().any(|word| is_word(first, word))
                || ((is_word(first, "async") || is_word(first, "unsafe"))
                    && !is_word(second, "move"))
                || is_word(first, "thread_local")
        }
        _ => false,
    };
    if begins_with_item {
        delimited(Delimiter::Brace, span, statements).into()
    } else {
        statements
    }
}

/// The list applies unless the options say `calls_only` or `calls_only = false`.
fn is_calls_only(item: &Item, options: &Options) -> bool {
    let is_listed = || Some(listed::has(item.keyword()?.span(), &item.name()?.unraw().to_string()));
    options.state.is_none() && options.is_calls_only().or_else(is_listed) == Some(true)
}

/// The compiler inlines a small function across crates by itself only if that calls no other. Counting has one call,
/// for the first on each thread, so the function asks for it, unless its attributes have a say.
fn inline(item: &Item) -> TokenStream {
    const DECIDING: [&str; 4] = ["inline", "cold", "no_mangle", "export_name"];
    fn has_say(token: &TokenTree) -> bool {
        match token {
            TokenTree::Group(group) => group.stream().into_iter().any(|token| has_say(&token)),
            _ => DECIDING.iter().any(|word| is_word(token, word)),
        }
    }
    if item.attributes.iter().flatten().any(has_say) {
        TokenStream::new()
    } else {
        quote!(#[inline])
    }
}

/// The function's site, and the items that have to stand beside it.
fn site(
    item: &Item,
    body: &Group,
    options: &Options,
    private: &TokenStream,
) -> (Site, TokenStream) {
    let ident = item.name();
    let name = ident.as_ref().map(|name| name.unraw().to_string()).unwrap_or_default();
    // The macro cannot see the `impl` around a method, but the path of a type declared here tells it.
    let marker = if options.name.is_none() {
        quote!(
            enum __Here {}
        )
    } else {
        TokenStream::new()
    };
    let site = Site {
        name: quote!(#private::Name::Function(#name, #private::type_name::<__Here>())),
        group: quote!(#private::module_path!()),
        role: "function",
        docs: item
            .attributes_named("doc")
            .filter(|rest| rest.first().is_some_and(|first| is_punct(first, '=')))
            .map(|rest| rest.into_iter().skip(1).collect())
            .collect(),
        first: ident.map_or_else(|| body.span_open(), |name| name.span()),
        last: body.span_close(),
    };
    (site, join([marker, listed::dependency(private)]))
}
