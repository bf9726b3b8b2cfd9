//! `#[timed_state]` on an `impl` block, a trait or a module.
//!
//! ```text
//! #[timed_state(group = "io")]        impl Grid {
//! impl Grid {                             #[timed_state(name = "s")]
//!     #[timed_state(name = "s")]  =>      #[__timed_state_inherited(group = "io")]
//!     fn save(&self) {}                   fn save(&self) {}
//! }                                   }
//! ```
//!
//! The added attribute is this macro under another name. It stands last, so an item's own
//! attribute expands first and takes it over, however that one is imported or wrapped in `cfg_attr`.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::quote;

use crate::item::{as_item_fragment, Item, Kind};
use crate::options::Options;
use crate::tokens::{delimited, is_word, join, rebuild, split_inner_attributes};

pub(crate) const INHERITED: &str = "__timed_state_inherited";

pub(crate) fn expand(item: &Item, body: &Group, options: &Options) -> TokenStream {
    let (private, inheritable) = (options.private(), options.inheritable());
    let name = Ident::new(INHERITED, Span::call_site());
    let marker = quote!(#[#private::#name(#inheritable)]);
    let (inner_attributes, items) = split_inner_attributes(body);
    // Lets a module's items say `#[timed_state(skip)]`. Being a glob, it gives way to an import.
    let import = if item.kind == Kind::Module {
        quote!(use #private::attribute::*;)
    } else {
        TokenStream::new()
    };
    let body = delimited(
        Delimiter::Brace,
        body.span(),
        join([inner_attributes, mark(items, &marker), import]),
    );
    join([item.head(), body.into()])
}

fn mark(items: TokenStream, marker: &TokenStream) -> TokenStream {
    let mut tokens = items.into_iter().peekable();
    let mut marked = TokenStream::new();
    while tokens.peek().is_some() {
        let item = Item::take(&mut tokens);
        marked.extend(item.attributes.iter().flatten().cloned());
        if let Some(fragment) = item.header.first().and_then(as_item_fragment) {
            marked.extend([mark(fragment, marker)]);
            continue;
        }
        if item.body.is_some() && item.qualifier("const").is_none() && !is_naked(&item) {
            marked.extend([marker.clone()]);
        }
        marked.extend([rebuild(item.header)]);
        marked.extend(item.body.map(TokenTree::from));
    }
    marked
}

/// The body of a naked function can hold nothing but assembly.
fn is_naked(item: &Item) -> bool {
    item.attributes_named("unsafe")
        .flatten()
        .any(|list| crate::item::attribute_tokens(&list).iter().any(|word| is_word(word, "naked")))
}
