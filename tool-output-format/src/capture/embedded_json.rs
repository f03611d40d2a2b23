//! Heuristics for when JSON in a string should be parsed. They do not validate it.

/// The synthetic key of the only field of the object that replaces a parsed string.
pub(super) const KEY: &str = "json";

/// With fewer members, the label costs more than the quotes that parsing saves.
const MIN_MEMBERS: usize = 6;

/// Truncation does not shorten a string of up to about this length.
const MAX_UNTRUNCATED_BYTES: usize = 128;

/// Returns true for one line of JSON with many members. It runs on every string, so the first
/// test is inlined.
#[inline]
pub(super) fn is_cheaper_as_data(text: &[u8]) -> bool {
    is_bracketed(text) && is_line_with_many_members(text)
}

fn is_line_with_many_members(text: &[u8]) -> bool {
    memchr::memchr(b'\n', text).is_none()
        && text.contains(&b'{')
        && memchr::memmem::find_iter(text, b"\":")
            .nth(MIN_MEMBERS - 1)
            .is_some()
}

/// Returns true if `text` looks like JSON or JSON Lines that truncation could make invalid.
#[inline]
pub(super) fn may_be_truncated_json(text: &[u8], is_root: bool) -> bool {
    if !is_root && text.len() <= MAX_UNTRUNCATED_BYTES {
        return false;
    }
    let json = trim_padding(text);
    // A parsed empty list would be reported as an empty result.
    is_bracketed(json) && !json[1..json.len() - 1].trim_ascii().is_empty()
}

/// Removes a byte order mark and surrounding whitespace.
pub(super) fn trim_padding(text: &[u8]) -> &[u8] {
    let byte_order_mark = "\u{feff}".as_bytes();
    text.strip_prefix(byte_order_mark)
        .unwrap_or(text)
        .trim_ascii()
}

#[inline]
pub(super) fn is_bracketed(text: &[u8]) -> bool {
    matches!(text, [b'{' | b'[', .., b'}' | b']'])
}
