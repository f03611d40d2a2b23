//! Compact, lossless markdown from any `Serialize` value, for LLM tools and MCP servers.
//!
//! - [`format_tool_output`] formats a value, and [`ToolOutputFormat`] holds the options and budgets.
//! - `#[format_output]` makes a tool function return the formatted text.
//! - [`register_formatter`] and [`Report`] give a tool a custom output.
//! - [`mcp`] puts the text into tool results.
//!
//! # Features
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `macros` | yes | `#[format_output]` |
//! | `tokens` | no | `max_tokens`, through `bpe-openai` |
//! | `templates` | no | `register_template`, through MiniJinja |
//! | `time` | no | `helpers::fmt_timestamp`, through `jiff` |
//! | `store` | no | `ResultStore` and `read_result`, through `moka` and `regex` |
//! | `rmcp` | no | `mcp::FormatRouter` |

#![warn(missing_docs)]
#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg_attr(not(feature = "rmcp"), allow(dead_code))]
mod call_scope;
mod capture;
mod document;
mod error;
mod format;
mod layout;
mod notation;
mod options;
mod paths;
mod pipeline;
#[cfg(feature = "store")]
mod query;
mod registry;
mod render;
mod report;
mod schema;
#[cfg(feature = "store")]
mod store;
mod text;
#[cfg(feature = "tokens")]
mod tokens;
mod truncate;
mod value;

pub mod helpers;
pub mod mcp;

#[cfg(feature = "macros")]
#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

/// Runs the Rust code in the manual.
#[cfg(all(
    doctest,
    feature = "macros",
    feature = "templates",
    feature = "rmcp",
    feature = "store"
))]
mod manual {
    macro_rules! pages {
        ($($name:ident: $path:literal,)*) => {$(
            #[doc = include_str!($path)]
            mod $name {}
        )*};
    }

    pages! {
        readme: "../../README.md",
        options: "../../docs/options.md",
        output_format: "../../docs/output-format.md",
        attribute: "../../docs/macro.md",
        registry: "../../docs/registry.md",
        budgets: "../../docs/budgets.md",
        read_result: "../../docs/read-result.md",
        mcp: "../../docs/mcp.md",
    }
}

pub use capture::{JsonText, Keep};
pub use error::{Error, ErrorKind};
pub use format::format_tool_output;
pub use layout::Layout;
pub use options::ToolOutputFormat;
#[cfg(feature = "templates")]
pub use registry::register_template;
pub use registry::{Registry, register_formatter, unregister_formatter};
pub use render::{Labels, TableStyle};
pub use report::Report;
#[cfg(feature = "store")]
pub use store::ResultStore;
#[cfg(feature = "tokens")]
pub use tokens::count_tokens;
#[cfg(feature = "macros")]
/// ```
/// use tool_output_format::format_output;
///
/// #[format_output(max_chars = 500, empty_message = "No tag matched.")]
/// fn find_tags(start: &str) -> Vec<&'static str> {
///     ["alpha", "beta"].into_iter().filter(|tag| tag.starts_with(start)).collect()
/// }
///
/// assert_eq!(find_tags("a"), "- alpha");
/// assert_eq!(find_tags("z"), "No tag matched.");
/// ```
///
pub use tool_output_format_macros::format_output;
pub use truncate::Formatted;
