//! The `key = value` options that all three macros share.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, ToTokens};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Error, Expr, LitBool, LitInt, LitStr, Path, Result, Token};

const ROLES: [&str; 14] = [
    "function",
    "code",
    "point_to_point",
    "barrier",
    "one_to_all",
    "all_to_one",
    "all_to_all",
    "collective",
    "file_io",
    "rma",
    "allocate",
    "reallocate",
    "deallocate",
    "lock",
];

/// The most calls that one timed call may stand for.
const MAX_SAMPLE: u32 = 65_536;

/// Where options stand, which decides the keys allowed.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Attribute,
    Enum,
    Variant,
    Expression,
}

impl Place {
    fn keys(self) -> &'static [&'static str] {
        match self {
            Place::Attribute => &[
                "name",
                "group",
                "role",
                "color",
                "sample",
                "calls_only",
                "enabled",
                "state",
                "skip",
                "crate",
            ],
            Place::Variant => {
                &["name", "group", "role", "color", "sample", "calls_only", "enabled"]
            }
            Place::Enum | Place::Expression => {
                &["group", "role", "color", "sample", "calls_only", "enabled"]
            }
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Options {
    pub(crate) name: Option<LitStr>,
    pub(crate) group: Option<LitStr>,
    pub(crate) role: Option<Ident>,
    pub(crate) color: Option<HexColor>,
    pub(crate) sample: Option<LitInt>,
    pub(crate) calls_only: Option<LitBool>,
    pub(crate) enabled: Option<LitBool>,
    pub(crate) state: Option<Expr>,
    pub(crate) krate: Option<Path>,
    pub(crate) skip: bool,
    /// The keys as written, for errors to point at.
    keys: Vec<Ident>,
}

#[derive(Clone)]
pub(crate) struct HexColor {
    literal: LitStr,
    pub(crate) components: [u8; 3],
}

impl Options {
    /// Adds the comma-separated options in `tokens`.
    pub(crate) fn parse(&mut self, tokens: TokenStream, place: Place) -> Result<()> {
        let list = |input: ParseStream<'_>| {
            while !input.is_empty() {
                self.parse_one(input, place)?;
                if !input.is_empty() {
                    input.parse::<Token![,]>().map_err(|error| {
                        Error::new(error.span(), "expected `,` between options")
                    })?;
                }
            }
            Ok(())
        };
        list.parse2(tokens)?;
        if let Some(sample) = self.span_of("sample").filter(|_| self.is_calls_only() == Some(true))
        {
            return Err(Error::new(
                sample,
                "`calls_only` times no call; remove it, or remove `sample`",
            ));
        }
        let beside_state =
            self.keys.iter().find(|key| *key != "state" && *key != "crate" && *key != "skip");
        match beside_state.filter(|_| self.state.is_some()) {
            Some(key) => Err(Error::new(key.span(), format!("`state` names a state that is declared elsewhere; set `{key}` there, or remove `state`"))),
            None => Ok(()),
        }
    }

    fn parse_one(&mut self, input: ParseStream<'_>, place: Place) -> Result<()> {
        if let Ok(text) = input.fork().parse::<LitStr>() {
            let key = if place.keys().contains(&"name") { "name" } else { "group" };
            return Err(Error::new(
                text.span(),
                format!("options have keys; write `{key} = {:?}`", text.value()),
            ));
        }
        let key = Ident::parse_any(input).map_err(|error| {
            Error::new(error.span(), format!("expected an option: {}", list(place.keys())))
        })?;
        let word = key.to_string();
        if !place.keys().contains(&word.as_str()) {
            return Err(unknown("option", &word, key.span(), place.keys()));
        }
        if self.keys.contains(&key) {
            return Err(Error::new(key.span(), format!("`{key}` is given twice; remove one")));
        }
        match word.as_str() {
            "name" => self.name = Some(not_empty(value(input, &key, "\"halo exchange\"")?)?),
            "group" => self.group = Some(not_empty(value(input, &key, "\"solver\"")?)?),
            "role" => self.role = Some(role(value(input, &key, "point_to_point")?)?),
            "color" => self.color = Some(color(value(input, &key, "\"#1f77b4\"")?)?),
            "sample" => self.sample = Some(sample(value(input, &key, "64")?)?),
            "calls_only" if input.peek(Token![=]) => {
                self.calls_only = Some(value(input, &key, "false")?)
            }
            "calls_only" => self.calls_only = Some(LitBool::new(true, key.span())),
            "enabled" => self.enabled = Some(value(input, &key, "false")?),
            "state" => self.state = Some(state(value(input, &key, "Comm::Halo")?)?),
            "crate" => self.krate = Some(value(input, &key, "path::to::timed_state")?),
            _ if input.peek(Token![=]) => {
                return Err(Error::new(key.span(), "`skip` takes no value; write `skip` alone"))
            }
            _ => self.skip = true,
        }
        self.keys.push(key);
        Ok(())
    }

    /// `None` if the options do not say.
    pub(crate) fn is_calls_only(&self) -> Option<bool> {
        self.calls_only.as_ref().map(LitBool::value)
    }

    /// Where `key` was written.
    pub(crate) fn span_of(&self, key: &str) -> Option<Span> {
        self.keys.iter().find(|own| *own == key).map(Ident::span)
    }

    /// Takes from an enclosing item's options what is not set here.
    pub(crate) fn inherit(&mut self, outer: &Options) {
        fn fill<T: Clone>(own: &mut Option<T>, outer: &Option<T>) {
            *own = own.take().or_else(|| outer.clone());
        }
        fill(&mut self.krate, &outer.krate);
        if self.keys.iter().all(|key| key == "crate") {
            fill(&mut self.state, &outer.state);
        }
        if self.state.is_none() {
            fill(&mut self.group, &outer.group);
            fill(&mut self.role, &outer.role);
            fill(&mut self.color, &outer.color);
            if self.sample.is_none() {
                fill(&mut self.calls_only, &outer.calls_only);
            }
            if self.is_calls_only() != Some(true) {
                fill(&mut self.sample, &outer.sample);
            }
            fill(&mut self.enabled, &outer.enabled);
        }
    }

    /// The options that pass to the items inside, as they would be written.
    pub(crate) fn inheritable(&self) -> TokenStream {
        fn written(key: &str, value: Option<&impl ToTokens>) -> Option<TokenStream> {
            let key = Ident::new(key, Span::call_site());
            value.map(|value| quote!(#key = #value,))
        }
        [
            written("group", self.group.as_ref()),
            written("role", self.role.as_ref()),
            written("color", self.color.as_ref().map(|color| &color.literal)),
            written("sample", self.sample.as_ref()),
            written("calls_only", self.calls_only.as_ref()),
            written("enabled", self.enabled.as_ref()),
            written("state", self.state.as_ref()),
            written("crate", self.krate.as_ref()),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// The path of the one module that generated code names.
    pub(crate) fn private(&self) -> TokenStream {
        match &self.krate {
            Some(krate) => quote!(#krate::__private),
            None => quote!(::timed_state::__private),
        }
    }
}

fn value<T: Parse>(input: ParseStream<'_>, key: &Ident, example: &str) -> Result<T> {
    let expected = |span| Error::new(span, format!("write `{key}` like this: `{key} = {example}`"));
    input.parse::<Token![=]>().map_err(|_| expected(key.span()))?;
    let span = if input.is_empty() { key.span() } else { input.span() };
    input.parse().map_err(|_| expected(span))
}

pub(crate) fn not_empty(text: LitStr) -> Result<LitStr> {
    if text.value().trim().is_empty() {
        return Err(Error::new(
            text.span(),
            "this is empty; write the text that reports should show",
        ));
    }
    Ok(text)
}

fn role(role: Ident) -> Result<Ident> {
    let word = role.to_string();
    if ROLES.contains(&word.as_str()) {
        Ok(role)
    } else {
        Err(unknown("role", &word, role.span(), &ROLES))
    }
}

fn color(literal: LitStr) -> Result<HexColor> {
    let text = literal.value();
    let digits: Option<Vec<u8>> = text
        .strip_prefix('#')
        .and_then(|hex| hex.chars().map(|c| c.to_digit(16).map(|digit| digit as u8)).collect());
    match digits.as_deref() {
        Some(&[r1, r0, g1, g0, b1, b0]) => {
            Ok(HexColor { literal, components: [r1 * 16 + r0, g1 * 16 + g0, b1 * 16 + b0] })
        }
        _ => Err(Error::new(
            literal.span(),
            format!("{text:?} is not a colour; write `#` and six hex digits, such as \"#1f77b4\""),
        )),
    }
}

fn sample(literal: LitInt) -> Result<LitInt> {
    match literal.base10_parse::<u32>() {
        Ok(rate @ 1..=MAX_SAMPLE) => Ok(LitInt::new(&rate.to_string(), literal.span())),
        _ => Err(Error::new(
            literal.span(),
            format!("one call in `sample` is timed; write a number from 1 to {MAX_SAMPLE}"),
        )),
    }
}

fn state(state: Expr) -> Result<Expr> {
    match &state {
        Expr::Lit(text) => Err(Error::new_spanned(text, format!("`state` takes a declared state, such as `Comm::Halo`; to give a name, write `name = {}`", text.to_token_stream()))),
        _ => Ok(state),
    }
}

/// How many letters the longer word has that the other lacks, wherever they stand.
fn unshared_letters(word: &str, other: &str) -> usize {
    let mut left: Vec<char> = other.chars().collect();
    let mut take = |letter| left.iter().position(|&own| own == letter).map(|at| left.remove(at));
    let lacking = word.chars().filter(|&letter| take(letter).is_none()).count();
    lacking.max(left.len())
}

fn unknown(kind: &str, word: &str, span: Span, valid: &[&str]) -> Error {
    let distance = |candidate: &&str| unshared_letters(&word.to_lowercase(), candidate);
    let advice = match valid
        .iter()
        .copied()
        .min_by_key(distance)
        .filter(|nearest| distance(nearest) <= word.len().div_ceil(3).min(2))
    {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => format!("write one of {}", list(valid)),
    };
    Error::new(span, format!("unknown {kind} `{word}`; {advice}"))
}

fn list(words: &[&str]) -> String {
    words.iter().map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ")
}
