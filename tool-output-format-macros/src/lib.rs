//! The `#[format_output]` attribute. Depend on `tool-output-format`, which re-exports it.

// `function` and `arguments` parse the input, `signature` analyzes the return type, and
// `validation` checks them. `expansion` then generates a function that runs the `body` and formats
// its output. After an error, `fallback` generates a stub instead. Type-dependent dispatch is in
// the library's `private.rs`, which the expansion calls.
mod arguments;
mod async_trait;
mod body;
mod expansion;
mod fallback;
mod function;
mod keys;
mod raw;
mod signature;
mod tokens;
mod tool_name;
mod validation;

use proc_macro::TokenStream;

use crate::arguments::Arguments;
use crate::function::Function;
use crate::signature::ReturnInfo;

/// Makes a function return its result as markdown.
///
/// ```text
/// #[format_output(max_chars = 500, empty_message = "No ticket matched.")]
/// fn find_tickets(query: &str) -> Vec<Ticket> { ... }
/// ```
///
/// A return type `T` becomes `String`, and `Result<T, E>` becomes `Result<String, E>`. `T` must
/// implement `Serialize`. The function may be free, a method or part of a trait impl, and may be
/// `async` or return a future.
///
/// Every option of `ToolOutputFormat` is an argument, written `key = expression`; `max_by` takes a
/// pair, `max_by = (limit, measure)`. The expressions are evaluated at each call, before the body,
/// and can use the function's arguments. The attribute also accepts these arguments:
///
/// | Argument | Meaning |
/// |---|---|
/// | `name = "..."` | The registry key. Default: the `name` in `#[tool]` or `#[rig_tool]`, else the function's name. |
/// | `base = expr` | A `ToolOutputFormat` to start from, or anything that dereferences to one |
/// | `with = path` | A `fn(&T) -> String` that formats the value. A registered formatter overrides it. |
/// | `raw = ident` | Also keep the undecorated function under this name |
/// | `format_errors` | Return `Result<String, String>`, the error as text with its causes |
/// | `result` | The return type is an alias of `Result` under another name |
/// | `crate = path` | The path of `tool_output_format`, for a renamed dependency |
#[proc_macro_attribute]
pub fn format_output(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let function: Function = match syn::parse(item.clone()) {
        Ok(function) => function,
        Err(error) => return fallback::expand_unchanged_item(&item.into(), &error).into(),
    };
    let (arguments, parse_result) = Arguments::parse(arguments.into());
    let return_info = ReturnInfo::from_signature(&function.signature, &arguments);
    match parse_result
        .and_then(|()| validation::validate_input(&function, &arguments, &return_info))
    {
        Ok(()) => expansion::expand_function(&function, &arguments, &return_info),
        Err(error) => fallback::expand_error_stub(&function, &arguments, &return_info, &error),
    }
    .into()
}
