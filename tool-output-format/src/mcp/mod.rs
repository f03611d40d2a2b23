//! Tool results for the Model Context Protocol.
//!
//! - [`text_result`] and [`error_result`] wrap a formatted text, for any SDK.
//! - With the feature `rmcp`, `FormatRouter` makes every tool of an rmcp server return markdown.
//! - With the feature `store`, `read_result_tool` defines the tool that reads truncated results.
//! - [`Adapter`] does that work, on the JSON text of tool lists and results. The router and the
//!   `tof` proxy both use it, and so can a gateway of your own.

// `tool_call` splits a result into blocks, `deduplication` combines them with the structured
// content, `text_source` formats each part, and `budget_allocation` fits the parts into one budget.
// `redaction` removes secrets from all other members and messages, by the rules in `protocol`.
mod adapter;
mod budget_allocation;
mod deduplication;
mod failure;
#[cfg(feature = "rmcp")]
mod float_narrowing;
mod output_schema;
mod overrides;
mod placeholders;
mod protocol;
#[doc(hidden)]
pub mod raw_json;
mod redaction;
mod result;
mod result_block;
#[cfg(feature = "rmcp")]
mod router;
mod text_source;
mod tool_call;
mod tool_list;
#[cfg(feature = "rmcp")]
mod transport;

pub use adapter::Adapter;
#[doc(hidden)]
pub use adapter::DefaultLimits;
#[cfg(feature = "store")]
pub use result::read_result_tool;
pub use result::{error_result, text_result};
#[cfg(feature = "rmcp")]
pub use router::{FormatRouter, format_task};
pub use tool_call::ToolCall;

pub(crate) use overrides::{OptionName, OptionSet};
#[cfg(any(feature = "macros", feature = "store"))]
pub(crate) use placeholders::record_exclusions;
pub(crate) use placeholders::record_redaction;

const READ_RESULT: &str = "read_result";

/// Like `try_format`, without the cost of counting rows. It is for `tof`, and not public API.
#[doc(hidden)]
pub fn try_format_text(
    format: &crate::ToolOutputFormat,
    value: &impl serde::Serialize,
) -> Result<String, crate::Error> {
    format.try_format_uncounted(None, value).map(String::from)
}
