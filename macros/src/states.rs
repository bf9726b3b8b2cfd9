//! `declare_states!`.
//!
//! ```text
//! enum Comm {              #[derive(Clone, Copy, ...)] enum Comm { Halo }
//!     #[state(...)]   =>   const _: () = {
//!     Halo,                    static SITES: [Site; Comm::COUNT] = [site(...)];
//! }                            impl Comm { COUNT, ALL, state(), enter(), start() }
//!                          };
//! ```

use std::collections::HashMap;

use proc_macro2::{Span, TokenStream};
use quote::{quote, ToTokens};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, Fields, Item, ItemEnum, Meta, Path, Result, Token, Variant};

use crate::options::{Options, Place};
use crate::site::Site;
use crate::tokens::{rebuild_deeply, report, split_crate};

const DERIVES: [&str; 6] = ["Clone", "Copy", "Debug", "PartialEq", "Eq", "Hash"];

pub(crate) fn expand(input: TokenStream) -> TokenStream {
    let (krate, tokens) = split_crate(input);
    let items = |input: ParseStream<'_>| {
        std::iter::from_fn(|| (!input.is_empty()).then(|| input.parse()))
            .collect::<Result<Vec<Item>>>()
    };
    match items.parse2(rebuild_deeply(tokens)) {
        Err(error) => report(Some(error)),
        Ok(items) => items.into_iter().map(|item| expand_item(item, &krate)).collect(),
    }
}

fn expand_item(item: Item, krate: &TokenStream) -> TokenStream {
    let mut item = match item {
        Item::Enum(item) => item,
        other => {
            let span = if let Item::Struct(item) = &other {
                item.struct_token.span
            } else {
                syn::spanned::Spanned::span(&other)
            };
            let error = report(Some(Error::new(
                span,
                "`declare_states!` takes enums, such as `enum Comm { Halo }`; move this out of it",
            )));
            return quote!(#error #other);
        }
    };
    let private = quote!(#krate::__private);
    // Each mistake is set right after it is noted, so that the enum's users still compile.
    let mut errors = TokenStream::new();
    let shared = take_options(&mut item.attrs, Place::Enum, &mut errors);
    if !item.generics.params.is_empty() {
        errors.extend(report(Some(Error::new_spanned(
            &item.generics,
            "an enum of states cannot be generic; remove the parameters",
        ))));
        item.generics = syn::Generics::default();
    }
    let group = item.ident.unraw().to_string();
    let mut seen = HashMap::new();
    let mut sites = Vec::new();
    for variant in &mut item.variants {
        let mut options = take_options(&mut variant.attrs, Place::Variant, &mut errors);
        options.inherit(&shared);
        if !matches!(variant.fields, Fields::Unit) {
            errors.extend(report(Some(Error::new_spanned(&variant.fields, "a state holds no data; remove the fields, or name states at run time with `State::new`"))));
            variant.fields = Fields::Unit;
        }
        errors.extend(check_unique(variant, &options, &group, &mut seen));
        let (conditions, site) = (
            conditions(&variant.attrs),
            site(variant, &group, &private).expand(&options, &private),
        );
        sites.push(quote!(#conditions #site));
    }
    let (derives, conditions) = (missing_derives(&item.attrs, &private), conditions(&item.attrs));
    let implementation = implementation(&item, &sites, krate);
    quote!(#errors #derives #item #conditions const _: () = { #implementation };)
}

fn site(variant: &Variant, group: &str, private: &TokenStream) -> Site {
    let name = variant.ident.unraw().to_string();
    let doc = |attribute: &Attribute| match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => Some(pair.value.to_token_stream()),
        _ => None,
    };
    Site {
        name: quote!(#private::Name::Given(#name)),
        group: quote!(#group),
        role: "code",
        docs: variant.attrs.iter().filter_map(doc).collect(),
        first: variant.ident.span(),
        last: variant.ident.span(),
    }
}

/// Removes our attributes from `attributes`, and reads them.
fn take_options(
    attributes: &mut Vec<Attribute>,
    place: Place,
    errors: &mut TokenStream,
) -> Options {
    let (own, other, advice) = match place {
        Place::Enum => ("states", "state", "on the enum, write `#[states(...)]`"),
        _ => ("state", "states", "on a variant, write `#[state(...)]`"),
    };
    let mut options = Options::default();
    attributes.retain(|attribute| {
        let read = match &attribute.meta {
            Meta::List(list) if list.path.is_ident(own) => {
                options.parse(list.tokens.clone(), place)
            }
            meta if meta.path().is_ident(own) || meta.path().is_ident(other) => {
                Err(Error::new_spanned(meta.path(), advice))
            }
            _ => return true,
        };
        errors.extend(report(read.err()));
        false
    });
    options
}

/// The `#[cfg]` attributes among `attributes`.
fn conditions(attributes: &[Attribute]) -> TokenStream {
    attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("cfg"))
        .map(ToTokens::to_token_stream)
        .collect()
}

/// Two variants may share an identity if no build has both, so the error carries their conditions.
fn check_unique(
    variant: &Variant,
    options: &Options,
    group: &str,
    seen: &mut HashMap<[String; 2], Vec<Variant>>,
) -> TokenStream {
    let (name, span) = options.name.as_ref().map_or_else(
        || (variant.ident.unraw().to_string(), variant.ident.span()),
        |name| (name.value(), name.span()),
    );
    let group = options.group.as_ref().map_or_else(|| group.to_owned(), syn::LitStr::value);
    let earlier = seen.entry([group, name.clone()]).or_default();
    // The compiler itself refuses two variants of one spelling.
    let clashes = earlier.iter().filter(|other| other.ident != variant.ident).map(|other| {
        let message =
            format!("`{}` is already named {name:?}; give this state another `name`", other.ident);
        let (first, second, error) = (
            conditions(&other.attrs),
            conditions(&variant.attrs),
            report(Some(Error::new(span, message))),
        );
        quote!(#first #second #error)
    });
    let errors = clashes.collect();
    earlier.push(variant.clone());
    errors
}

fn missing_derives(attributes: &[Attribute], private: &TokenStream) -> TokenStream {
    let lists = attributes.iter().filter(|attribute| attribute.path().is_ident("derive"));
    let derived: Vec<Path> = lists
        .filter_map(|list| {
            list.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated).ok()
        })
        .flatten()
        .collect();
    let is_derived = |name: &str| {
        derived.iter().any(|path| path.segments.last().is_some_and(|last| last.ident == name))
    };
    let missing = DERIVES
        .iter()
        .filter(|name| !is_derived(name))
        .map(|name| syn::Ident::new(name, Span::call_site()));
    quote!(#[#private::derive(#(#private::#missing),*)])
}

fn implementation(item: &ItemEnum, sites: &[TokenStream], krate: &TokenStream) -> TokenStream {
    let (name, visibility, private) = (&item.ident, &item.vis, quote!(#krate::__private));
    let variants: Vec<_> = item.variants.iter().map(|variant| &variant.ident).collect();
    let conditions: Vec<_> =
        item.variants.iter().map(|variant| conditions(&variant.attrs)).collect();
    // A cast is the position unless discriminants are given, and costs the compiler less than a match.
    let position = if variants.is_empty()
        || item.variants.iter().any(|variant| variant.discriminant.is_some())
    {
        let positions: Vec<_> =
            (0..variants.len()).map(|at| quote::format_ident!("P{at}")).collect();
        quote!({
            enum Position { #(#conditions #positions,)* }
            match self { #(#conditions Self::#variants => Position::#positions as usize,)* }
        })
    } else {
        quote!(self as usize)
    };
    let state = if variants.is_empty() {
        position
    } else {
        quote!(#private::nth(&__TIMED_STATES, #position))
    };
    let attributes =
        item.attrs.iter().chain(item.variants.iter().flat_map(|variant| &variant.attrs));
    let allow = attributes
        .into_iter()
        .any(|attribute| attribute.path().is_ident("deprecated"))
        .then(|| quote!(#[allow(deprecated)]));
    quote! {
        #allow
        static __TIMED_STATES: [#private::Site; #name::COUNT] = [#(#sites),*];
        #private::register!(__TIMED_STATES);

        #allow
        impl #name {
            /// The number of states.
            #visibility const COUNT: usize = <[()]>::len(&[#(#conditions ()),*]);

            /// Every state, in order of declaration.
            #visibility const ALL: [Self; Self::COUNT] = [#(#conditions Self::#variants),*];

            /// The state that this variant stands for.
            #[inline]
            #[must_use]
            #visibility fn state(self) -> #krate::State {
                #state
            }

            /// Enters the state until the guard drops.
            #[inline]
            #visibility fn enter(self) -> #krate::Guard {
                self.state().enter()
            }

            /// Starts a span, which may stop in another function.
            #[inline]
            #visibility fn start(self) -> #krate::Span {
                self.state().start()
            }
        }

        #allow
        impl #private::From<#name> for #krate::State {
            #[inline]
            fn from(__timed_state: #name) -> Self {
                // Naming `ALL` keeps variants that are only listed from counting as dead code.
                let _ = #name::ALL;
                __timed_state.state()
            }
        }
    }
}
