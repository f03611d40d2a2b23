//! Finds the messages of a JSON-RPC line, and replaces parts of it.
//!
//! Every part is a slice of the line, so an edit preserves all other bytes.

use serde_json::json;
use tool_output_format::mcp::raw_json::{self, locate_slice};

/// JSON-RPC's code for an internal error.
const INTERNAL_ERROR: i32 = -32603;

/// The id of a request, independent of its spelling. `1` and `"1"` are different ids.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum RequestId {
    Number(String),
    String(String),
}

impl RequestId {
    pub fn parse(json: &str) -> Self {
        if let Some(text) = raw_json::parse_string(json) {
            return Self::String(text.into_owned());
        }
        match json.parse::<f64>() {
            Ok(number) if json.contains(['.', 'e', 'E']) => Self::Number(number.to_string()),
            _ => Self::Number(json.to_owned()),
        }
    }

    /// The id of the other type that clients take for this one, as `3` for `"3"`.
    pub fn coerce_type(&self) -> Self {
        match self {
            Self::Number(digits) => Self::String(digits.clone()),
            Self::String(text) => {
                let number = text.trim().parse::<f64>();
                Self::Number(number.map_or_else(|_| text.clone(), |number| number.to_string()))
            }
        }
    }

    pub fn to_json(&self) -> String {
        match self {
            Self::Number(digits) => digits.clone(),
            Self::String(text) => json!(text).to_string(),
        }
    }
}

/// The messages of a line.
pub struct Messages<'a> {
    pub items: Vec<&'a str>,
    pub is_batch: bool,
}

impl<'a> Messages<'a> {
    pub fn parse(line: &'a str) -> Self {
        let line = raw_json::trim_text(line);
        let batch = raw_json::parse_array(line);
        Self {
            is_batch: batch.is_some(),
            items: batch.unwrap_or_else(|| vec![line]),
        }
    }
}

/// One batch of `messages`, or else a line for each.
pub fn join_messages(messages: &[impl AsRef<str>], is_batch: bool) -> Option<Vec<u8>> {
    let messages: Vec<&str> = messages.iter().map(AsRef::as_ref).collect();
    let text = if is_batch {
        raw_json::build_array(&messages)
    } else {
        messages.join("\n")
    };
    (!messages.is_empty()).then(|| (text + "\n").into_bytes())
}

/// A reply to the request `id`. Its `member` is `result` or `error`.
pub fn build_reply(id: &str, member: &str, json: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"{member}":{json}}}"#)
}

pub fn build_error_reply(id: &str, message: &str) -> String {
    let error = json!({"code": INTERNAL_ERROR, "message": message});
    build_reply(id, "error", &error.to_string())
}

/// A slice of a line, and the text that replaces it.
pub struct SliceEdit<'a> {
    pub old: &'a str,
    pub new: String,
}

impl<'a> SliceEdit<'a> {
    /// Without `new`, the edit only marks `old` as rewritten.
    pub fn new(old: &'a str, new: Option<String>) -> Self {
        let new = new.unwrap_or_else(|| old.to_owned());
        Self { old, new }
    }
}

/// Applies `edits`, which must be in the order of their slices in `line`.
pub fn apply_edits(line: &str, edits: &[SliceEdit<'_>]) -> String {
    let mut edited = String::new();
    let mut offset = 0;
    for SliceEdit { old, new } in edits {
        let range = locate_slice(line, old);
        edited.extend([&line[offset..range.start], new]);
        offset = range.end;
    }
    edited + &line[offset..]
}
