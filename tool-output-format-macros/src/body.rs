//! Runs the original body so that `return` and `?` exit the body, not the generated function.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::Type;

use crate::arguments::Arguments;
use crate::function::Function;
use crate::signature::{self, ReturnInfo, ReturnKind};
use crate::tokens;

/// Generates statements that run the body, bind its output to `__output`, and evaluate to
/// `tail_expression`.
pub(crate) fn expand_body(
    function: &Function,
    arguments: &Arguments,
    return_info: &ReturnInfo,
    tail_expression: &TokenStream,
) -> TokenStream {
    let output = tokens::create_hygienic_ident("__output");
    let future = tokens::create_hygienic_ident("__future");
    let output_type = signature::to_type_annotation(&return_info.output_type);
    let closure_call = wrap_in_closure(function, arguments, return_info);
    let initializer = match return_info.kind {
        ReturnKind::Direct => closure_call.clone(),
        ReturnKind::Async => wrap_in_async_block(function, &output_type),
        ReturnKind::ImplFuture | ReturnKind::BoxedFuture => quote!(#future.await),
    };
    let statements = quote! {
        let #output: #output_type = #initializer;
        #tail_expression
    };
    match return_info.kind {
        ReturnKind::Direct | ReturnKind::Async => statements,
        ReturnKind::ImplFuture => quote!(let #future = #closure_call; async move { #statements }),
        ReturnKind::BoxedFuture => {
            quote!(let #future = #closure_call; ::std::boxed::Box::pin(async move { #statements }))
        }
    }
}

fn wrap_in_closure(
    function: &Function,
    arguments: &Arguments,
    return_info: &ReturnInfo,
) -> TokenStream {
    let private = arguments.get_private_path();
    let return_type = signature::to_type_annotation(&return_info.declared_type);
    let mut block = TokenStream::new();
    function
        .braces
        .surround(&mut block, |block| function.statements.to_tokens(block));
    quote!(#private::call_once(|| -> #return_type #block))
}

/// The block is `move` because a borrow of a `!Sync` argument would make the future `!Send`.
fn wrap_in_async_block(function: &Function, output_type: &Type) -> TokenStream {
    let statements = &function.statements;
    let never = tokens::create_hygienic_ident("__never");
    // An async block has no return type annotation. Its first `return` sets the type that later
    // ones coerce to.
    quote! {
        async move {
            if let ::core::option::Option::Some(#never) = ::core::option::Option::None::<#output_type> {
                return #never;
            }
            #statements
        }
        .await
    }
}
