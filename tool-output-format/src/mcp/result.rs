//! Tool results, and the definition of `read_result`, as plain JSON.

use serde_json::{Value, json};

/// The result of a successful `tools/call`, with `text` unchanged.
///
/// ```
/// use tool_output_format::{format_tool_output, mcp};
///
/// assert_eq!(
///     mcp::text_result(format_tool_output(&["alpha", "beta"])),
///     serde_json::json!({
///         "content": [{"type": "text", "text": "- alpha\n- beta"}],
///         "isError": false,
///         "resultType": "complete",
///     }),
/// );
/// ```
pub fn text_result(text: impl Into<String>) -> Value {
    build_tool_result(text.into(), false)
}

/// The result of a failed `tools/call`, with `text` unchanged.
///
/// ```
/// use tool_output_format::{ToolOutputFormat, mcp};
///
/// let text = ToolOutputFormat::new().format_error("no such user", Some("lookup"));
/// assert_eq!(
///     mcp::error_result(text),
///     serde_json::json!({
///         "content": [{"type": "text", "text": "**Error in lookup:** no such user"}],
///         "isError": true,
///         "resultType": "complete",
///     }),
/// );
/// ```
pub fn error_result(text: impl Into<String>) -> Value {
    build_tool_result(text.into(), true)
}

/// The definition of the tool `read_result`, for a list of tools. Pass its calls to
/// [`ToolOutputFormat::read_result`](crate::ToolOutputFormat::read_result).
///
/// ```
/// let tool = tool_output_format::mcp::read_result_tool();
/// assert_eq!(tool["name"], "read_result");
/// assert_eq!(tool["inputSchema"]["required"][0], "id");
/// ```
#[cfg(feature = "store")]
pub fn read_result_tool() -> Value {
    crate::query::build_tool_definition()
}

fn build_tool_result(text: String, is_error: bool) -> Value {
    // Revision 2026-07-28 requires `resultType`, and clients of earlier ones ignore it.
    let mut result =
        json!({"content": [{"type": "text"}], "isError": is_error, "resultType": "complete"});
    // `json!` would copy `text`.
    result["content"][0]["text"] = Value::String(text);
    result
}
