//! The `static` that describes a state and registers it.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

use crate::options::Options;

/// What a macro knows about a state apart from its options.
pub(crate) struct Site {
    /// An expression of type `Name`.
    pub(crate) name: TokenStream,
    /// The group if the options give none.
    pub(crate) group: TokenStream,
    /// The role if the options give none.
    pub(crate) role: &'static str,
    /// The expression of each `#[doc = ...]`.
    pub(crate) docs: Vec<TokenStream>,
    pub(crate) first: Span,
    pub(crate) last: Span,
}

impl Site {
    /// An expression of type `Site`.
    pub(crate) fn expand(self, options: &Options, private: &TokenStream) -> TokenStream {
        let Site { name, group, docs, .. } = self;
        let name = options.name.as_ref().map_or(name, |name| quote!(#private::Name::Given(#name)));
        let group = options.group.as_ref().map_or(group, |group| quote!(#group));
        let role =
            role_variant(&options.role.as_ref().map_or(self.role.to_owned(), Ident::to_string));
        let color = match options.color.as_ref().map(|color| color.components) {
            Some([red, green, blue]) => {
                quote!(#private::Some(#private::Color::rgb(#red, #green, #blue)))
            }
            None => quote!(#private::None),
        };
        let description =
            if docs.is_empty() { quote!("") } else { quote!(#private::concat!(#(#docs, "\n"),*)) };
        let sample = match &options.sample {
            _ if options.is_calls_only() == Some(true) => quote!(#private::Declaration::CALLS_ONLY),
            Some(sample) => quote!(#sample),
            None => quote!(1),
        };
        let enabled = options.enabled.as_ref().is_none_or(|enabled| enabled.value);
        // These macros tell the place of their own tokens.
        let file = quote_spanned!(self.first=> __file!());
        let line = quote_spanned!(self.first=> __line!());
        let end_line = quote_spanned!(self.last=> __line!());
        // A closure would take longer to compile.
        quote! {
            #private::site({
                fn __declare() -> #private::Declaration {
                    use #private::{file as __file, line as __line};
                    #private::Declaration {
                        name: #name, group: #group, role: #private::Role::#role, color: #color, description: #description,
                        file: #file, line: #line, end_line: #end_line, sample: #sample, enabled: #enabled,
                    }
                }
                __declare
            })
        }
    }

    /// A block that registers the state and evaluates to its `State`. `items` are for `name` to use.
    pub(crate) fn declare(
        self,
        options: &Options,
        private: &TokenStream,
        items: &TokenStream,
    ) -> TokenStream {
        let registered = self.register(options, private, items);
        quote!({ #registered #private::only(&__TIMED_STATE) })
    }

    /// A statement that registers the state, and counts a call in a tally of its own.
    pub(crate) fn count(
        self,
        options: &Options,
        private: &TokenStream,
        items: &TokenStream,
    ) -> TokenStream {
        // Its gate is never used, so it needs no tally in the slots.
        let mut options = options.clone();
        (options.calls_only, options.sample) = (None, None);
        let registered = self.register(&options, private, items);
        quote!({ #registered #private::count!(__TIMED_STATE); };)
    }

    fn register(
        self,
        options: &Options,
        private: &TokenStream,
        items: &TokenStream,
    ) -> TokenStream {
        let site = self.expand(options, private);
        quote! {
            #items
            static __TIMED_STATE: [#private::Site; 1] = [#site];
            #private::register!(__TIMED_STATE);
        }
    }
}

fn role_variant(role: &str) -> Ident {
    let capitalised: String =
        role.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect();
    Ident::new(&capitalised, Span::call_site())
}
