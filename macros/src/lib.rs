//! The macros of `timed-state`. Use them through that crate, which documents them.

#![forbid(unsafe_code)]

mod attribute;
mod container;
mod expression;
mod function;
mod future;
mod item;
mod listed;
mod options;
mod site;
mod states;
mod tokens;

use proc_macro::TokenStream;

#[allow(missing_docs, reason = "rustdoc would append it to the documentation in `timed-state`")]
#[proc_macro_attribute]
pub fn timed_state(options: TokenStream, item: TokenStream) -> TokenStream {
    attribute::expand(options.into(), item.into()).into()
}

/// What `cargo timed-state` puts on each function.
#[proc_macro_attribute]
pub fn everywhere(_: TokenStream, item: TokenStream) -> TokenStream {
    attribute::expand_everywhere(item.into()).into()
}

/// What `timed-state`'s `declare_states!` expands to.
#[proc_macro]
pub fn declare_states(input: TokenStream) -> TokenStream {
    states::expand(input.into()).into()
}

/// What `timed-state`'s `timed!` expands to.
#[proc_macro]
pub fn timed(input: TokenStream) -> TokenStream {
    expression::expand(input.into()).into()
}
