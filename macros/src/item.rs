//! Finding an item's parts among its tokens. Bodies are never parsed: a body with a syntax error
//! still gets the compiler's own message, and an editor's help.

use proc_macro2::{Delimiter, Group, Ident, Spacing, Span, TokenStream, TokenTree};

use crate::tokens::{as_group, contents, is_punct, is_word};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Function,
    /// An `impl` block or a trait.
    Methods,
    Module,
    Other,
}

pub(crate) struct Item {
    /// Each outer attribute's two tokens.
    pub(crate) attributes: Vec<[TokenTree; 2]>,
    /// What stands between the attributes and the body; without a body, everything.
    pub(crate) header: Vec<TokenTree>,
    pub(crate) body: Option<Group>,
    pub(crate) kind: Kind,
    /// The place in `header` of the keyword that decides the kind.
    keyword: usize,
}

impl Item {
    /// Takes one item from `tokens`. Of kinds that are not timed it may take only a part; the rest
    /// then passes for further such items.
    pub(crate) fn take(tokens: &mut std::iter::Peekable<impl Iterator<Item = TokenTree>>) -> Item {
        let mut item = Item {
            attributes: Vec::new(),
            header: Vec::new(),
            body: None,
            kind: Kind::Other,
            keyword: 0,
        };
        while let Some(pound) = tokens.next_if(|token| is_punct(token, '#')) {
            item.attributes.extend(tokens.next().map(|brackets| [pound, brackets]));
        }
        item.header.extend(std::iter::from_fn(|| tokens.next_if(is_qualifier)));
        item.keyword = item.header.len();
        item.kind = match tokens.peek() {
            Some(token) if is_word(token, "fn") => Kind::Function,
            Some(token) if is_word(token, "impl") || is_word(token, "trait") => Kind::Methods,
            Some(token) if is_word(token, "mod") => Kind::Module,
            _ => Kind::Other,
        };
        let mut angles = 0_usize;
        let mut in_arrow = false;
        for token in tokens {
            let braces = as_group(&token, Delimiter::Brace).filter(|_| angles == 0);
            if braces.is_some() && item.kind != Kind::Other {
                item.body = braces;
                break;
            }
            let ends =
                braces.is_some() || is_punct(&token, ';') || as_item_fragment(&token).is_some();
            if item.kind != Kind::Other && is_punct(&token, '<') {
                angles += 1;
            } else if is_punct(&token, '>') && !in_arrow {
                angles = angles.saturating_sub(1);
            }
            in_arrow = matches!(&token, TokenTree::Punct(punct) if punct.as_char() == '-' && punct.spacing() == Spacing::Joint);
            item.header.push(token);
            if ends {
                break;
            }
        }
        item
    }

    /// A qualifier such as `async` or `const`, if the item has it.
    pub(crate) fn qualifier(&self, word: &str) -> Option<Span> {
        self.header[..self.keyword].iter().find(|token| is_word(token, word)).map(TokenTree::span)
    }

    /// The keyword that decides the kind.
    pub(crate) fn keyword(&self) -> Option<&TokenTree> {
        self.header.get(self.keyword)
    }

    /// The name after the keyword.
    pub(crate) fn name(&self) -> Option<Ident> {
        syn::parse2(self.header.get(self.keyword + 1)?.clone().into()).ok()
    }

    /// What follows the word in each attribute that begins with `word`.
    pub(crate) fn attributes_named<'a>(
        &'a self,
        word: &'a str,
    ) -> impl Iterator<Item = Vec<TokenTree>> + 'a {
        self.attributes.iter().filter_map(move |[_, brackets]| {
            let tokens = attribute_tokens(brackets);
            is_word(tokens.first()?, word).then(|| tokens[1..].to_vec())
        })
    }

    /// The attributes and the header.
    pub(crate) fn head(&self) -> TokenStream {
        crate::tokens::rebuild(self.attributes.iter().flatten().chain(&self.header).cloned())
    }
}

/// The tokens between an attribute's brackets, also where they come from a `$meta` fragment.
pub(crate) fn attribute_tokens(brackets: &TokenTree) -> Vec<TokenTree> {
    match brackets {
        TokenTree::Group(brackets) => contents(brackets),
        _ => Vec::new(),
    }
}

/// The content of an `$item` fragment.
pub(crate) fn as_item_fragment(token: &TokenTree) -> Option<TokenStream> {
    let TokenTree::Group(group) = token else { return None };
    let is_item =
        group.delimiter() == Delimiter::None && syn::parse2::<syn::Item>(group.stream()).is_ok();
    is_item.then(|| group.stream())
}

fn is_qualifier(token: &TokenTree) -> bool {
    match token {
        TokenTree::Ident(word) => ["pub", "default", "const", "async", "unsafe", "extern", "auto"]
            .iter()
            .any(|qualifier| word == qualifier),
        // `pub(crate)`, or a `$vis` or `$abi` fragment.
        TokenTree::Group(group) => match group.delimiter() {
            Delimiter::Parenthesis => true,
            Delimiter::None => group.stream().into_iter().all(|token| is_qualifier(&token)),
            _ => false,
        },
        TokenTree::Literal(_) => true,
        TokenTree::Punct(_) => false,
    }
}
