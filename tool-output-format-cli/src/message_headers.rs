//! Extracts request ids from a line that cannot be relayed, because it is too long or malformed.

use std::io::{BufRead, BufReader, Read};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use tool_output_format::mcp::raw_json;

/// The id and kind of each message of a line, for [`Relay::reject_line`](crate::Relay::reject_line).
pub struct MessageHeaders {
    pub(crate) headers: Vec<MessageHeader>,
    pub(crate) is_batch: bool,
}

#[derive(Deserialize)]
pub(crate) struct MessageHeader {
    pub id: Option<Box<RawValue>>,
    /// Only a request or a notification has one.
    pub method: Option<IgnoredAny>,
}

impl MessageHeaders {
    /// Reads a line, and keeps only its ids. A line that is not JSON-RPC has none.
    pub fn read(line: impl Read) -> Self {
        let mut line = BufReader::new(line);
        let start = line.fill_buf().unwrap_or_default();
        let is_batch = start.trim_ascii_start().starts_with(b"[");
        let headers = if is_batch {
            serde_json::from_reader(line)
        } else {
            serde_json::from_reader(line).map(|header| vec![header])
        };
        let headers = headers.unwrap_or_default();
        Self { headers, is_batch }
    }
}

/// The top-level members that can be recognized in invalid JSON.
#[derive(Default)]
pub struct MalformedMessage<'a> {
    /// The id as JSON, if it is a string or a number.
    pub id: Option<&'a str>,
    pub has_method: bool,
    pub has_outcome: bool,
}

impl<'a> MalformedMessage<'a> {
    pub fn scan(line: &'a str) -> Self {
        let mut message = Self::default();
        let mut depth = 0_isize;
        let mut offset = 0;
        for literal in raw_json::find_strings(line) {
            let between = &line[offset..literal.start];
            depth += between.matches('{').count() as isize - between.matches('}').count() as isize;
            offset = literal.end;
            let value = line[literal.end..].trim_ascii_start().strip_prefix(':');
            let Some(value) = value.filter(|_| depth == 1) else {
                continue;
            };
            match &line[literal] {
                r#""id""# => message.id = scan_id(value.trim_ascii_start()),
                r#""method""# => message.has_method = true,
                r#""result""# | r#""error""# => message.has_outcome = true,
                _ => {}
            }
        }
        message
    }
}

fn scan_id(text: &str) -> Option<&str> {
    let end = if text.starts_with('"') {
        raw_json::find_strings(text).next()?.end
    } else {
        text.find([',', '}', ' '])?
    };
    let value: serde_json::Value = serde_json::from_str(&text[..end]).ok()?;
    (value.is_string() || value.is_number()).then(|| &text[..end])
}
