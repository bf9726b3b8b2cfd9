//! Timing futures poll by poll, so that no state stays open on a thread across a suspension.

use proc_macro2::{Delimiter, Ident, Span, TokenStream, TokenTree};
use quote::{format_ident, quote, ToTokens};
use syn::parse::{ParseStream, Parser};
use syn::{ExprClosure, FnArg, Pat, PatIdent, Result, ReturnType, Signature, Type, Visibility};

use crate::item::Item;
use crate::tokens::{as_group, delimited, is_punct, is_word, join, rebuild, rebuild_deeply};

/// Rewrites an `async fn`, and returns its head and its statements.
///
/// ```text
/// async fn f(a: A, _: B) -> R {       async fn f(a: A, arg1: B) -> R {
///     body                       =>       let output = Output::new();
/// }                                       if let Some(r) = output.none() { return r; }
///                                         let mut call = AsyncCall::unpolled(state);
///                                         let inner = pin!(async move {
///                                             if let Some(r) = output.none() { return r; }
///                                             capture(&a);
///                                             let arg1 = arg1;
///                                             let _ = arg1;
///                                             if true { body } else { unreachable() }
///                                         });
///                                         call.poll_in(inner).await
///                                     }
/// ```
///
/// `output` carries `R` into the block, so that the body's results coerce to it. The `if` drops the
/// body's temporaries before the arguments, as the compiler's own expansion does. The block is a local of
/// its own, because each type around it would count against the compiler's recursion limit.
pub(crate) fn async_fn(
    item: &Item,
    body: TokenTree,
    state: &TokenStream,
    private: &TokenStream,
) -> Result<(TokenStream, TokenStream)> {
    let header =
        |input: ParseStream<'_>| Ok((input.parse::<Visibility>()?, input.parse::<Signature>()?));
    let (visibility, mut signature) = header.parse2(rebuild_deeply(item.header.clone()))?;
    let arguments = move_arguments(&mut signature, &body, private);

    let [output, result, call, inner] = ["output", "result", "call", "inner"]
        .map(|name| format_ident!("__timed_{name}", span = Span::mixed_site()));
    let (declare, infer) = match &signature.output {
        ReturnType::Type(_, returned) if !matches!(**returned, Type::Never(_)) => (
            quote!(let #output = #private::Output::new();),
            quote!(if let #private::Some(#result) = #output.none() { return #result; }),
        ),
        _ => Default::default(),
    };
    let attributes = item.attributes.iter().flatten();
    // Coverage tools pass over a block whose braces are a macro's.
    let block = quote!(#infer #arguments if true #body else { #private::unreachable() });
    let block = delimited(Delimiter::Brace, body.span(), block);
    let statements = quote! {
        #declare
        #infer
        let mut #call = #private::AsyncCall::unpolled(#state);
        let #inner = #private::pin!(async move #block);
        #call.poll_in(#inner).await
    };
    Ok((quote!(#(#attributes)* #visibility #signature), statements))
}

/// Statements that move every argument into the block and keep their order of dropping.
///
/// Binding an argument anew, as the compiler does, makes the future hold it once more. So the
/// leading arguments that are plain names, and used, are only captured. Captures drop after the
/// block's locals, in order of first mention, so they are mentioned last to first.
fn move_arguments(
    signature: &mut Signature,
    body: &TokenTree,
    private: &TokenStream,
) -> TokenStream {
    let (mut captures, mut bindings) = (Vec::new(), Vec::new());
    for (position, argument) in signature.inputs.iter_mut().enumerate() {
        let typed = match argument {
            FnArg::Typed(typed) => typed,
            FnArg::Receiver(receiver) => {
                let (attributes, name) = (&receiver.attrs, receiver.self_token);
                captures.push(quote!(#(#attributes)* #private::capture(&#name);));
                continue;
            }
        };
        let attributes = typed.attrs.clone();
        let conditions: Vec<_> =
            attributes.iter().filter(|attribute| attribute.path().is_ident("cfg")).collect();
        match &mut *typed.pat {
            Pat::Ident(plain) if keeps_its_name(plain, body) => {
                let name = plain.ident.clone();
                if bindings.is_empty() && mentions(body, &name) {
                    captures.push(quote!(#(#conditions)* #private::capture(&#name);));
                    continue;
                }
                let mutability = plain.mutability.take();
                bindings.push(quote!(#(#attributes)* let #mutability #name = #name;));
            }
            pattern => {
                let name = format_ident!("__arg{position}", span = Span::mixed_site());
                let pattern = std::mem::replace(pattern, syn::parse_quote!(#name));
                // Clippy finds `let _name = other;` pointless. A pattern has to see the place itself.
                let value = match &pattern {
                    Pat::Ident(plain) if plain.by_ref.is_none() && plain.subpat.is_none() => {
                        quote!(#private::identity(#name))
                    }
                    _ => quote!(#name),
                };
                bindings.push(quote! {
                    #(#conditions)* let mut #name = #name;
                    #(#conditions)* #private::capture(&mut #name);
                    #(#attributes)* let #pattern = #value;
                });
            }
        }
        typed.attrs.retain(|attribute| attribute.path().is_ident("cfg"));
    }
    captures.into_iter().rev().chain(bindings).collect()
}

/// An unused `_name` is treated as a pattern, because Clippy would count binding it anew as a use.
fn keeps_its_name(pattern: &PatIdent, body: &TokenTree) -> bool {
    let unused = pattern.ident.to_string().starts_with('_') && !mentions(body, &pattern.ident);
    pattern.by_ref.is_none() && pattern.subpat.is_none() && !unused
}

fn mentions(token: &TokenTree, name: &Ident) -> bool {
    match token {
        TokenTree::Group(group) => group.stream().into_iter().any(|token| mentions(&token, name)),
        TokenTree::Ident(ident) => ident == name,
        _ => false,
    }
}

/// A statement that begins a call which can be suspended, and the name that it binds.
pub(crate) fn begin_call(state: &TokenStream, private: &TokenStream) -> (TokenStream, Ident) {
    let call = Ident::new("__timed_call", Span::mixed_site());
    (quote!(let #call = #private::AsyncCall::enter(#state);), call)
}

/// For a function that ends in `async { .. }` or, as `async-trait` writes them, in
/// `Box::pin(async { .. })`: the opening statement and the new body. The call goes on in the future.
pub(crate) fn returned(
    statements: &TokenStream,
    state: &TokenStream,
    private: &TokenStream,
) -> Option<(TokenStream, TokenStream)> {
    let mut tokens: Vec<TokenTree> = statements.clone().into_iter().collect();
    let (begin, call) = begin_call(state, private);
    let continued = |block: &[TokenTree]| quote!(#call.continue_in(#(#block)*));
    let tail = if let Some(start) = async_block_start(&tokens) {
        let starts_statement = start == 0
            || is_punct(&tokens[start - 1], ';')
            || as_group(&tokens[start - 1], Delimiter::Brace).is_some();
        starts_statement.then(|| continued(&tokens.split_off(start)))?
    } else {
        let [.., boxed, _, _, pin, arguments] = &tokens[..] else { return None };
        let arguments = as_group(arguments, Delimiter::Parenthesis)
            .filter(|_| is_word(boxed, "Box") && is_word(pin, "pin"))?;
        let block: Vec<TokenTree> = arguments.stream().into_iter().collect();
        async_block_start(&block).filter(|&start| start == 0)?;
        tokens.pop();
        delimited(Delimiter::Parenthesis, arguments.span(), continued(&block)).into()
    };
    Some((begin, join([rebuild(tokens), tail])))
}

/// Where the `async` block begins that `tokens` end in.
pub(crate) fn async_block_start(tokens: &[TokenTree]) -> Option<usize> {
    let (last, before) = tokens.split_last()?;
    as_group(last, Delimiter::Brace)?;
    match before {
        [rest @ .., keyword] if is_word(keyword, "async") => Some(rest.len()),
        [rest @ .., keyword, capture] if is_word(keyword, "async") && is_word(capture, "move") => {
            Some(rest.len())
        }
        _ => None,
    }
}

/// Rewrites each `x.await` of the enclosing future to `x.__timed_state_wait(&mut call).await`.
/// `None` if there is none.
pub(crate) fn suspend_at_awaits(tokens: &[TokenTree], call: &Ident) -> Option<TokenStream> {
    let mut found = false;
    let mut rewritten = Vec::new();
    let mut closure_end = 0;
    for (at, token) in tokens.iter().enumerate() {
        closure_end = closure_end.max(at + async_closure_length(&tokens[at..]));
        match token {
            _ if at < closure_end => rewritten.push(token.clone()),
            TokenTree::Ident(word) if word == "await" => {
                found = true;
                // An enclosing `timed!` has been here first. Its wait has to stay outermost, so
                // that its state is resumed before this one.
                let mut place = rewritten.len();
                while place >= 3 && is_word(&rewritten[place - 3], "__timed_state_wait") {
                    place -= 3;
                }
                rewritten.splice(place..place, quote!(__timed_state_wait(&mut #call).));
                rewritten.push(token.clone());
            }
            TokenTree::Group(group) if !opens_own_future(&tokens[..=at]) => {
                let inner =
                    suspend_at_awaits(&group.stream().into_iter().collect::<Vec<_>>(), call);
                found |= inner.is_some();
                rewritten.push(inner.map_or_else(
                    || token.clone(),
                    |inner| delimited(group.delimiter(), group.span(), inner),
                ));
            }
            _ => rewritten.extend(token.to_token_stream()),
        }
    }
    found.then(|| rebuild(rewritten))
}

/// How many of `tokens` are the `async` closure that they begin with, or 0. Its body needs no braces.
fn async_closure_length(tokens: &[TokenTree]) -> usize {
    if !is_word(&tokens[0], "async") {
        return 0;
    }
    // `syn` looks through fragments, so each stands here as one plain token.
    let plain = tokens.iter().map(|token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
            Ident::new("fragment", group.span()).into()
        }
        other => other.clone(),
    });
    let rest = |input: ParseStream<'_>| {
        input.parse::<ExprClosure>()?;
        Ok(input.parse::<TokenStream>()?.into_iter().count())
    };
    rest.parse2(plain.collect()).map_or(0, |rest| tokens.len() - rest)
}

/// Whether the last token is the body of an `async` block, closure or function.
fn opens_own_future(tokens: &[TokenTree]) -> bool {
    let Some((last, before)) = tokens.split_last() else { return false };
    let same_statement =
        |token: &&TokenTree| !is_punct(token, ';') && as_group(token, Delimiter::Brace).is_none();
    as_group(last, Delimiter::Brace).is_some()
        && before.iter().rev().take_while(same_statement).any(|token| is_word(token, "async"))
}
