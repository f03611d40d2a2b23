//! Generates the function that formats its result.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, parse_quote};

use crate::arguments::{Arguments, BuilderCall};
use crate::function::Function;
use crate::signature::{self, ReturnInfo, ReturnKind};
use crate::{async_trait, body, raw, tokens, tool_name};

pub(crate) fn expand_function(
    function: &Function,
    arguments: &Arguments,
    return_info: &ReturnInfo,
) -> TokenStream {
    let raw_function = raw::build_raw_function(function, arguments);
    let mut function = function.clone();
    let bindings = (return_info.kind == ReturnKind::BoxedFuture)
        .then(|| async_trait::extract_referenced_bindings(&mut function, arguments));

    let private = arguments.get_private_path();
    let call = tokens::create_hygienic_ident("__call");
    let name = tool_name::expand_tool_name(&function, arguments);
    let format = expand_format_builder(arguments);
    let return_value = expand_return_value(&call, arguments, return_info);
    let body = body::expand_body(&function, arguments, return_info, &return_value);

    if return_info.needs_error_projection(arguments) {
        function
            .attributes
            .push(parse_quote!(#[allow(clippy::type_complexity)]));
    }
    function.signature = return_info.rewrite_signature(&function.signature, arguments);
    function.statements = quote! {
        #bindings
        let #call = #private::AnnotatedCall { name: #name, format: #format };
        #body
    };
    quote!(#function #raw_function)
}

/// Generates the `ToolOutputFormat` expression: `base` or the default, then one call per option.
fn expand_format_builder(arguments: &Arguments) -> TokenStream {
    let private = arguments.get_private_path();
    let base_format = match &arguments.base {
        Some(base) => {
            let (start_span, end_span) = tokens::get_hygienic_span_range(base);
            let parenthesized = quote_spanned!(end_span=> (#base));
            let borrowed = quote_spanned!(start_span=> &#parenthesized);
            quote!(#private::clone_base_format(#borrowed))
        }
        None => quote!(#private::ToolOutputFormat::new()),
    };
    let calls = arguments.options.iter();
    let calls = calls.map(|BuilderCall { method, values }| quote!(.#method(#(#values),*)));
    quote!(#base_format #(#calls)*)
}

/// Generates the expression that converts `__output` to the rewritten return type.
fn expand_return_value(
    call: &Ident,
    arguments: &Arguments,
    return_info: &ReturnInfo,
) -> TokenStream {
    let output = tokens::create_hygienic_ident("__output");
    if !return_info.is_result {
        return expand_value_formatting(call, &output, arguments, return_info);
    }
    let private = arguments.get_private_path();
    let value = tokens::create_hygienic_ident("__value");
    let error = tokens::create_hygienic_ident("__error");
    let formatted_value = expand_value_formatting(call, &value, arguments, return_info);
    let returned_error = if arguments.format_errors.is_some() {
        let error_ref = expand_spanned_borrow(&error, &return_info.output_type);
        quote!(#private::ErrorProbe::new(#error_ref).format(#call, #error_ref))
    } else {
        quote!(#error)
    };
    let alias = signature::to_type_annotation(&return_info.output_type);
    let into_result = return_info.expand_fallible_path(&alias, "into_result", arguments);
    let (_, end_span) = tokens::get_span_range(&return_info.output_type);
    let result = quote_spanned!(end_span=> #into_result(#output));
    quote! {
        match #result {
            ::core::result::Result::Ok(#value) => ::core::result::Result::Ok(#formatted_value),
            ::core::result::Result::Err(#error) => ::core::result::Result::Err(#returned_error),
        }
    }
}

/// Generates the expression that formats `variable` as a `String`.
fn expand_value_formatting(
    call: &Ident,
    variable: &Ident,
    arguments: &Arguments,
    return_info: &ReturnInfo,
) -> TokenStream {
    let private = arguments.get_private_path();
    let value_type = return_info.get_value_type();
    let value_ref = expand_spanned_borrow(variable, value_type);
    let formatter = match &arguments.with {
        Some(with) => {
            let formatter_call = expand_formatter_call(with, variable, &private);
            quote!(::core::option::Option::Some(&|| -> ::std::string::String { #formatter_call }))
        }
        None => quote!(::core::option::Option::None),
    };
    let format_call =
        quote!(#private::ValueProbe::new(#value_ref).format(#call, #value_ref, #formatter));
    let Some(item_type) = signature::find_iterator_item_type(value_type) else {
        return format_call;
    };
    // `with` borrows its argument, and so cannot advance an iterator.
    let items = if arguments.with.is_some() {
        quote!(<::std::vec::Vec<#item_type> as ::core::iter::FromIterator<#item_type>>::from_iter(#variable))
    } else {
        quote!(#private::LazyItems::new::<#item_type>(#variable))
    };
    quote!({ let #variable = #items; #format_call })
}

fn expand_formatter_call(formatter: &Expr, variable: &Ident, private: &TokenStream) -> TokenStream {
    let value_ref = expand_spanned_borrow(variable, formatter);
    let (_, end_span) = tokens::get_hygienic_span_range(formatter);
    match formatter {
        // A direct call lets `&Vec<T>` coerce to `&[T]`.
        Expr::Path(function) => quote_spanned!(end_span=> #function(#value_ref)),
        // A closure's parameter type is inferred from the `FnOnce` bound of `call_formatter`.
        closure => quote!(#private::call_formatter(#value_ref, #closure)),
    }
}

/// Generates `&variable`, spanned so that an error about its type underlines `source`.
fn expand_spanned_borrow(variable: &Ident, source: &impl ToTokens) -> TokenStream {
    let (start_span, end_span) = tokens::get_hygienic_span_range(source);
    let mut variable = variable.clone();
    variable.set_span(end_span);
    quote_spanned!(start_span=> &#variable)
}
