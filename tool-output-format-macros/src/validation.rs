//! Syntactic checks. The checks that need type information are the probes in `private.rs`.

use syn::ext::IdentExt;
use syn::{Error, Result, Type};

use crate::arguments::Arguments;
use crate::function::Function;
use crate::signature::{self, ReturnInfo};
use crate::tokens;

pub(crate) fn validate_input(
    function: &Function,
    arguments: &Arguments,
    return_info: &ReturnInfo,
) -> Result<()> {
    if let Some(keyword) = function.signature.constness {
        return Err(Error::new_spanned(
            keyword,
            "formatting cannot run in a `const fn`; remove `const`",
        ));
    }
    if let Some(key) = &arguments.format_errors
        && !return_info.is_result
    {
        return Err(Error::new_spanned(
            key,
            "`format_errors` needs a function that returns `Result`; \
             remove it, or add `result` if the return type is an alias of `Result`",
        ));
    }
    validate_value_type(return_info.get_value_type())?;
    validate_with_argument(arguments)?;
    validate_raw_argument(function, arguments)
}

fn validate_value_type(value_type: &Type) -> Result<()> {
    let message = if signature::has_type_name(value_type, "CallToolResult") {
        "formatting a `CallToolResult` as data would lose `isError`; \
         return the data itself, or remove `#[format_output]` and use `ToolRouter::formatted`"
    } else if is_rmcp_json(value_type) {
        "rmcp's `Json<T>` requests structured content, not text; \
         return `T` itself, or remove `#[format_output]` and use `ToolRouter::formatted`"
    } else {
        return Ok(());
    };
    Err(Error::new_spanned(value_type, message))
}

/// Matches `Json<T>` and `rmcp::..::Json<T>`, but not, for example, `sqlx::types::Json<T>`.
fn is_rmcp_json(value_type: &Type) -> bool {
    let segments = signature::get_path_segments(value_type);
    signature::has_type_name(value_type, "Json")
        && signature::get_type_arguments(value_type).len() == 1
        && (segments.len() == 1 || segments[0].ident == "rmcp")
}

/// `with` receives the unfiltered value, so `exclude` and `fields` would silently have no effect.
fn validate_with_argument(arguments: &Arguments) -> Result<()> {
    let mut keys = arguments.options.iter().map(|option| &option.method);
    match keys.find(|key| *key == "exclude" || *key == "fields") {
        Some(key) if arguments.with.is_some() => Err(Error::new_spanned(
            key,
            format!(
                "`with` receives the unfiltered value, so `{key}` would not apply to it; \
                 remove `{key}`, or register a formatter instead of `with`"
            ),
        )),
        _ => Ok(()),
    }
}

fn validate_raw_argument(function: &Function, arguments: &Arguments) -> Result<()> {
    let Some(raw) = &arguments.raw else {
        return Ok(());
    };
    if raw.unraw() == function.signature.ident.unraw() {
        return Err(Error::new_spanned(
            raw,
            "`raw` defines a second function; use a name that differs from this function's",
        ));
    }
    let idents = tokens::collect_idents(function.statements.clone());
    match idents.iter().find(|ident| *ident == "static") {
        Some(keyword) => Err(Error::new_spanned(
            keyword,
            "`raw` copies the body, which would duplicate this `static`; \
             move it out of the function",
        )),
        None => Ok(()),
    }
}
