//! Error recovery: emits a replacement for the item, so that one error causes no further errors.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, parse_quote};

use crate::arguments::Arguments;
use crate::function::Function;
use crate::signature::ReturnInfo;
use crate::{body, raw};

/// Emits `error` and the original `item`, which did not parse as a function with a body.
pub(crate) fn expand_unchanged_item(item: &TokenStream, error: &Error) -> TokenStream {
    let error = error.to_compile_error();
    quote!(#error #item)
}

/// Emits `error` and a stub that formats nothing. The stub has the rewritten signature, so that
/// callers type-check, and the original body, so that IDEs can analyze it.
pub(crate) fn expand_error_stub(
    function: &Function,
    arguments: &Arguments,
    return_info: &ReturnInfo,
    error: &Error,
) -> TokenStream {
    let error = error.to_compile_error();
    let raw_function = raw::build_raw_function(function, arguments)
        .filter(|raw_function| raw_function.signature.ident != function.signature.ident);
    let tail_expression = quote!(::core::unreachable!());
    let mut stub = function.clone();
    stub.statements = body::expand_body(function, arguments, return_info, &tail_expression);
    stub.signature = return_info.rewrite_signature(&function.signature, arguments);
    stub.signature.constness = None;
    stub.attributes.push(parse_quote!(#[allow(unused)]));
    quote!(#error #stub #raw_function)
}
