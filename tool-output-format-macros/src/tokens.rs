//! Helpers for tokens and spans.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;

/// Creates a variable name that the user's code can neither reference nor shadow.
pub(crate) fn create_hygienic_ident(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// Returns the spans of the first and last tokens of `source`. `Span::join` is unstable.
pub(crate) fn get_span_range(source: &impl ToTokens) -> (Span, Span) {
    let mut spans = source
        .to_token_stream()
        .into_iter()
        .map(|token| token.span());
    let start_span = spans.next().unwrap_or_else(Span::call_site);
    (start_span, spans.last().unwrap_or(start_span))
}

/// Like [`get_span_range`], but with `mixed_site` hygiene. Errors in code with these spans point at
/// `source`, while lints still treat that code as macro-generated.
pub(crate) fn get_hygienic_span_range(source: &impl ToTokens) -> (Span, Span) {
    let (start_span, end_span) = get_span_range(source);
    let mixed_site = Span::mixed_site();
    (
        mixed_site.located_at(start_span),
        mixed_site.located_at(end_span),
    )
}

/// Collects the identifiers and keywords of `tokens` recursively, except for lifetime names.
pub(crate) fn collect_idents(tokens: TokenStream) -> Vec<Ident> {
    let mut idents = Vec::new();
    let mut follows_apostrophe = false;
    for token in tokens {
        match &token {
            TokenTree::Group(group) => idents.extend(collect_idents(group.stream())),
            TokenTree::Ident(ident) if !follows_apostrophe => idents.push(ident.clone()),
            _ => {}
        }
        follows_apostrophe = matches!(token, TokenTree::Punct(punct) if punct.as_char() == '\'');
    }
    idents
}
