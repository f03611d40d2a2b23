//! Lets options use arguments whose patterns `#[async_trait]` has moved into the body.
//!
//! `#[async_trait]` renames such an argument to `__arg1`, and binds the pattern inside the future:
//! `Box::pin(async move { let Page { offset } = { .. __arg1 }; .. })`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Expr, Ident, Stmt};

use crate::arguments::Arguments;
use crate::function::Function;
use crate::tokens;

/// Removes from the body, and returns, the `let` statements whose variables `arguments` references.
/// The other statements stay in the future, so that their values live as long as it does.
pub(crate) fn extract_referenced_bindings(
    function: &mut Function,
    arguments: &Arguments,
) -> TokenStream {
    let Ok(Expr::Call(mut pin_call)) = syn::parse2(function.statements.clone()) else {
        return TokenStream::new();
    };
    let Some(Expr::Async(future)) = pin_call.args.first_mut() else {
        return TokenStream::new();
    };
    let option_values = arguments.options.iter().flat_map(|option| &option.values);
    let expressions = option_values.chain(&arguments.base).chain(&arguments.name);
    let referenced_idents = tokens::collect_idents(quote!(#(#expressions)*));
    let statements = &mut future.block.stmts;
    let bindings: Vec<_> = statements
        .extract_if(.., |statement| {
            is_argument_binding(statement, &referenced_idents)
        })
        .collect();
    if !bindings.is_empty() {
        function.statements = pin_call.to_token_stream();
    }
    quote!(#(#bindings)*)
}

/// True if `statement` binds one of `names` from a renamed `__argN` argument.
fn is_argument_binding(statement: &Stmt, names: &[Ident]) -> bool {
    let Stmt::Local(binding) = statement else {
        return false;
    };
    let Some(initializer) = &binding.init else {
        return false;
    };
    let initializer_idents = tokens::collect_idents(initializer.expr.to_token_stream());
    let pattern_idents = tokens::collect_idents(binding.pat.to_token_stream());
    initializer_idents
        .last()
        .is_some_and(|ident| ident.to_string().starts_with("__arg"))
        && pattern_idents.iter().any(|ident| names.contains(ident))
}
