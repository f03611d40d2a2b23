//! JSON text as a `Serialize` value.
//!
//! serde_json validates the text, but its numbers do not preserve every literal. A second pass,
//! which may assume valid input, serializes the data.

use std::borrow::Cow;
use std::cell::Cell;

use serde::de::IgnoredAny;
use serde::ser::{Error, Serialize, SerializeMap, SerializeSeq, Serializer};
use serde_json::value::RawValue;

use super::embedded_json;
use super::number::ExactNumber;
use crate::value::MAX_DEPTH;

/// A JSON body held as a string, which formats as the data inside it.
///
/// Key order and the spelling of numbers are kept, also past 64 bits. A byte order mark is
/// ignored, and a blank body is null. Invalid JSON gives an error with its line and column.
///
/// ```
/// use tool_output_format::{JsonText, format_tool_output};
///
/// let body = r#"{"price": 1.10, "id": 123456789012345678901234567890}"#;
/// assert_eq!(
///     format_tool_output(&JsonText(body)),
///     "- price: 1.10\n- id: 123456789012345678901234567890",
/// );
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JsonText<T = String>(pub T);

impl<T: AsRef<str>> JsonText<T> {
    /// Validates the text, and returns it without a byte order mark.
    pub(crate) fn validate(&self) -> serde_json::Result<&str> {
        let text = self.0.as_ref().trim_start_matches('\u{feff}');
        serde_json::from_str::<IgnoredAny>(text).map(|_| text)
    }
}

impl<T: AsRef<str>> Serialize for JsonText<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.validate() {
            Ok(text) => JsonCursor::new(text).serialize(serializer),
            Err(_) if embedded_json::trim_padding(self.0.as_ref().as_bytes()).is_empty() => {
                serializer.serialize_none()
            }
            Err(error) => {
                Err(crate::Error::from_json_error(&error, self.0.as_ref()).into_serializer_error())
            }
        }
    }
}

/// Splits a sequence of JSON values, such as JSON Lines. It ends after the first error.
pub fn split_values(text: &str) -> impl Iterator<Item = serde_json::Result<&str>> {
    let values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    values.map(|value| value.map(RawValue::get))
}

/// Objects or lists, each starting on a line of its own. More than one serialize as a list.
pub(super) struct JsonLines<'a> {
    text: &'a str,
    count: usize,
}

impl<'a> JsonLines<'a> {
    /// Returns `None` if `text` has any other form.
    pub fn parse(text: &'a str) -> Option<Self> {
        let text = text.trim_start_matches('\u{feff}').trim_ascii();
        let mut values = split_values(text);
        let mut count = 0;
        let mut rest = text;
        loop {
            if !embedded_json::is_bracketed(rest.as_bytes()) {
                return None;
            }
            let value = values.next()?.ok()?;
            count += 1;
            rest = rest
                .get(value.len()..)?
                .trim_start_matches([' ', '\t', '\r']);
            if rest.is_empty() {
                return Some(Self { text, count });
            }
            rest = rest.strip_prefix('\n')?.trim_ascii_start();
        }
    }
}

impl Serialize for JsonLines<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let cursor = JsonCursor::new(self.text);
        if self.count == 1 {
            return cursor.serialize(serializer);
        }
        let mut list = serializer.serialize_seq(Some(self.count))?;
        for _ in 0..self.count {
            cursor.serialize_or_skip(|| list.serialize_element(&cursor))?;
        }
        list.end()
    }
}

/// Decodes a JSON string `literal`. A lone surrogate is not a character, so it stays an escape.
pub(crate) fn decode_json_string(literal: &str) -> Option<String> {
    serde_json::from_str(literal)
        .or_else(|_| serde_json::from_str(&escape_lone_surrogates(literal)))
        .ok()
}

fn escape_lone_surrogates(literal: &str) -> String {
    const ESCAPE_BYTES: usize = "\\ud800".len();
    let mut escaped = String::new();
    let mut rest = literal;
    while let Some(offset) = rest.find('\\') {
        let escape = &rest[offset..];
        escaped.push_str(&rest[..offset]);
        let next_unit = escape.get(ESCAPE_BYTES..).and_then(parse_code_unit);
        let len = match (parse_code_unit(escape), next_unit) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => 2 * ESCAPE_BYTES,
            (Some(0xD800..0xE000), _) => {
                escaped.push('\\');
                ESCAPE_BYTES
            }
            _ => 1 + usize::from(escape[1..].starts_with('\\')),
        };
        escaped.push_str(&escape[..len]);
        rest = &escape[len..];
    }
    escaped + rest
}

/// Parses the `\uXXXX` escape at the start of `text`.
fn parse_code_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok()
}

/// A cursor in valid JSON. Serializing it emits the next value and advances past it.
struct JsonCursor<'a> {
    text: &'a str,
    offset: Cell<usize>,
    depth: Cell<usize>,
}

impl<'a> JsonCursor<'a> {
    fn new(text: &'a str) -> Self {
        Self {
            text,
            offset: Cell::new(0),
            depth: Cell::new(0),
        }
    }

    /// Skips whitespace and separators, and returns the first byte of the next token.
    #[inline]
    fn peek_token(&self) -> u8 {
        let bytes = self.text.as_bytes();
        let mut offset = self.offset.get();
        while bytes
            .get(offset)
            .is_some_and(|&byte| byte <= b' ' || byte == b',' || byte == b':')
        {
            offset += 1;
        }
        self.offset.set(offset);
        bytes.get(offset).copied().unwrap_or(b']')
    }

    #[inline]
    fn consume(&self, len: usize) -> &'a str {
        let start = self.offset.replace(self.offset.get() + len);
        &self.text[start..start + len]
    }

    #[inline]
    fn get_remaining(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.offset.get()..]
    }

    /// Reads a number, `true`, `false` or `null`.
    #[inline]
    fn read_bare_token(&self) -> &'a str {
        let is_token_byte = |byte: &&u8| **byte > b' ' && !matches!(byte, b',' | b']' | b'}');
        self.consume(
            self.get_remaining()
                .iter()
                .take_while(is_token_byte)
                .count(),
        )
    }

    /// Returns a string with its quotes, and whether it contains an escape.
    #[inline]
    fn read_string_literal(&self) -> (&'a str, bool) {
        let rest = self.get_remaining();
        let mut len = 1;
        let mut has_escape = false;
        while let Some(distance) = memchr::memchr2(b'"', b'\\', &rest[len..]) {
            len += distance + 1;
            if rest[len - 1] == b'"' {
                break;
            }
            len += 1;
            has_escape = true;
        }
        (self.consume(len), has_escape)
    }

    #[inline]
    fn read_string<E: Error>(&self) -> Result<Cow<'a, str>, E> {
        match self.read_string_literal() {
            (literal, false) => Ok(Cow::Borrowed(&literal[1..literal.len() - 1])),
            (literal, true) => decode_json_string(literal)
                .map(Cow::Owned)
                .ok_or_else(|| E::custom("a JSON string could not be read")),
        }
    }

    /// Calls `serialize_child` for each child of the container at the cursor.
    #[inline]
    fn for_each_child<E: Error>(
        &self,
        mut serialize_child: impl FnMut() -> Result<(), E>,
    ) -> Result<(), E> {
        // Allows one level more than capture does, so that capture reports the error.
        if self.depth.replace(self.depth.get() + 1) > MAX_DEPTH {
            return Err(E::custom(format_args!(
                "JSON nested more than {MAX_DEPTH} levels deep"
            )));
        }
        self.consume(1);
        while !matches!(self.peek_token(), b']' | b'}') {
            serialize_child()?;
        }
        self.consume(1);
        self.depth.set(self.depth.get() - 1);
        Ok(())
    }

    /// Calls `serialize`, and skips the next value if that did not consume it.
    #[inline]
    fn serialize_or_skip<E>(&self, serialize: impl FnOnce() -> Result<(), E>) -> Result<(), E> {
        let start = self.offset.get();
        serialize()?;
        if self.offset.get() == start {
            self.skip_value();
        }
        Ok(())
    }

    fn skip_value(&self) {
        let mut depth = 0_usize;
        loop {
            match self.peek_token() {
                b'"' => _ = self.read_string_literal(),
                b'[' | b'{' => {
                    self.consume(1);
                    depth += 1;
                }
                b']' | b'}' => {
                    self.consume(1);
                    depth -= 1;
                }
                _ => _ = self.read_bare_token(),
            }
            if depth == 0 {
                return;
            }
        }
    }

    #[inline]
    fn serialize_member<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        let key = self.read_string()?;
        if key.starts_with('$') {
            // A key passed through `Display` is not interpreted as a private field of serde_json.
            self.serialize_or_skip(|| map.serialize_entry(&format_args!("{key}"), self))
        } else {
            self.serialize_or_skip(|| map.serialize_entry::<str, _>(&key, self))
        }
    }

    fn serialize_value<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.peek_token() {
            b'"' => serializer.serialize_str(&self.read_string()?),
            b'[' => {
                let mut list = serializer.serialize_seq(None)?;
                self.for_each_child(|| self.serialize_or_skip(|| list.serialize_element(self)))?;
                list.end()
            }
            b'{' => {
                let mut map = serializer.serialize_map(None)?;
                self.for_each_child(|| self.serialize_member(&mut map))?;
                map.end()
            }
            b't' | b'f' => serializer.serialize_bool(self.read_bare_token() == "true"),
            b'n' => {
                self.read_bare_token();
                serializer.serialize_none()
            }
            _ => ExactNumber(self.read_bare_token()).serialize(serializer),
        }
    }
}

impl Serialize for JsonCursor<'_> {
    /// An error rewinds the cursor, so that the value is skipped if the caller ignores the error.
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let offset = self.offset.get();
        let depth = self.depth.get();
        self.serialize_value(serializer).inspect_err(|_| {
            self.offset.set(offset);
            self.depth.set(depth);
        })
    }
}
