//! Finds the key under which a function's formatter is registered.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, LitStr};

use crate::arguments::Arguments;
use crate::function::Function;

/// Generates a `&'static str` expression: the `name` argument, else the name in a tool attribute,
/// else the function's name.
pub(crate) fn expand_tool_name(function: &Function, arguments: &Arguments) -> TokenStream {
    if let Some(name) = &arguments.name {
        return name.to_token_stream();
    }
    let function_name = function.signature.ident.unraw().to_string();
    match function
        .attributes
        .iter()
        .find(|attribute| is_tool_attribute(attribute))
    {
        Some(attribute) => find_declared_name(attribute)
            .unwrap_or(function_name)
            .to_token_stream(),
        None if function.signature.receiver().is_some() => {
            expand_rmcp_name_lookup(&function_name, &arguments.get_private_path())
        }
        None => function_name.to_token_stream(),
    }
}

fn is_tool_attribute(attribute: &Attribute) -> bool {
    let last_segment = attribute.path().segments.last();
    last_segment.is_some_and(|segment| segment.ident == "tool" || segment.ident == "rig_tool")
}

/// Finds `name = "..."` by scanning tokens, because another crate defines the attribute's grammar.
fn find_declared_name(attribute: &Attribute) -> Option<String> {
    let list = attribute.meta.require_list().ok()?;
    let tokens: Vec<_> = list.tokens.clone().into_iter().collect();
    tokens.windows(3).find_map(|window| match window {
        [TokenTree::Ident(key), TokenTree::Punct(punct), value]
            if key == "name" && punct.as_char() == '=' =>
        {
            let name: LitStr = syn::parse2(value.to_token_stream()).ok()?;
            Some(name.value())
        }
        _ => None,
    })
}

/// A `#[tool]` above `#[format_output]` has already expanded, and has generated an inherent
/// `<name>_tool_attr` function. If that function exists, it takes precedence over the fallback
/// trait's function of the same name.
fn expand_rmcp_name_lookup(function_name: &str, private: &TokenStream) -> TokenStream {
    let metadata_fn = format_ident!("{function_name}_tool_attr", span = Span::call_site());
    quote!({
        #[allow(dead_code, non_snake_case)]
        trait __NotAnRmcpTool {
            fn #metadata_fn() -> #private::FallbackToolMetadata {
                #private::FallbackToolMetadata { name: #function_name }
            }
        }
        impl<__Any: ?::core::marker::Sized> __NotAnRmcpTool for __Any {}
        static __NAME: ::std::sync::OnceLock<::std::string::String> = ::std::sync::OnceLock::new();
        __NAME.get_or_init(|| ::core::convert::Into::into(Self::#metadata_fn().name)).as_str()
    })
}
