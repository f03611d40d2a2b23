//! Detects invisible characters, and replaces them with `\uXXXX` escapes.
//!
//! Control characters, tag characters and bidirectional overrides can hide or reorder text, so they
//! are escaped everywhere. Zero-width and private-use characters only make a short value look empty
//! or equal to another, so they are escaped in inline values and preserved in multi-line blocks.
//! Emoji sequences, flags and the joiners of joining scripts are always preserved.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

use super::scan::{self, CONTROL, MAYBE_INVISIBLE};

const CHUNK_BYTES: usize = 64;

/// The flags of England, Scotland and Wales. Unicode recommends no other tag sequence, and any
/// other could encode a hidden message.
const FLAG_SEQUENCES: [&str; 3] = [
    "🏴\u{e0067}\u{e0062}\u{e0065}\u{e006e}\u{e0067}\u{e007f}",
    "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
    "🏴\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}",
];

/// Returns true if the character at the byte `offset` must be escaped in a single-line value.
pub(super) fn is_escaped_inline(text: &str, offset: usize) -> bool {
    match text[offset..].chars().next() {
        Some('\t' | '\n' | '\r') => true,
        // Zero-width spaces and invisible operators.
        Some('\u{200b}' | '\u{2060}'..='\u{2064}' | '\u{feff}') => true,
        // Private-use characters, as in icon fonts.
        Some('\u{e000}'..='\u{f8ff}' | '\u{f0000}'..) => true,
        // A joiner is valid after an emoji or a letter of a joining script, so never after ASCII.
        Some('\u{200c}' | '\u{200d}') => text.as_bytes()[..offset].last().is_none_or(u8::is_ascii),
        _ => is_escaped_in_block(text, offset),
    }
}

/// Returns true if the character at the byte `offset` must be escaped in a multi-line block.
pub(super) fn is_escaped_in_block(text: &str, offset: usize) -> bool {
    match text[offset..].chars().next() {
        None | Some('\t' | '\n') => false,
        Some('\r') => !text[offset..].starts_with("\r\n"),
        // Line and paragraph separators, and bidirectional controls.
        Some('\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') => true,
        // Tag characters.
        Some('\u{e0000}'..='\u{e007f}') => !is_in_flag_sequence(text, offset),
        Some(c) => c.is_control(),
    }
}

fn is_in_flag_sequence(text: &str, offset: usize) -> bool {
    let min_start = offset.saturating_sub(FLAG_SEQUENCES[0].len() - 1);
    (min_start..offset)
        .filter_map(|start| text.get(start..))
        .any(|rest| FLAG_SEQUENCES.iter().any(|flag| rest.starts_with(flag)))
}

/// Returns the byte offsets in `range` of the characters that may be invisible.
fn find_candidates(text: &str, range: Range<usize>) -> impl Iterator<Item = usize> {
    scan::find_all_in::<{ CONTROL | MAYBE_INVISIBLE }>(text, range)
}

/// Returns true if [`is_escaped_inline`] holds for any character of `text`.
pub(super) fn contains_inline(text: &str) -> bool {
    find_candidates(text, 0..text.len()).any(|offset| is_escaped_inline(text, offset))
}

/// Returns true if [`is_escaped_in_block`] holds for any character of `text`.
pub(super) fn contains_in_block(text: &str) -> bool {
    let is_escaped = |offset| is_escaped_in_block(text, offset);
    let contains_in_range = |range| find_candidates(text, range).any(is_escaped);
    let (chunks, remainder) = text.as_bytes().as_chunks::<CHUNK_BYTES>();
    let starts = (0..).step_by(CHUNK_BYTES);
    starts.zip(chunks).any(|(start, chunk)| {
        may_contain_invisible(chunk) && contains_in_range(start..start + CHUNK_BYTES)
    }) || contains_in_range(text.len() - remainder.len()..text.len())
        || memchr::memchr_iter(b'\r', text.as_bytes()).any(is_escaped)
}

/// A prefilter that ignores `\r`. On a response of documents, the second test saves 15% of the
/// instructions, and the cheaper first test another 10%.
#[inline]
fn may_contain_invisible(chunk: &[u8; CHUNK_BYTES]) -> bool {
    let is_not_printable = |byte: u8| !(b' '..=b'~').contains(&byte) & (byte != b'\n');
    let is_control = |byte: u8| {
        ((byte < b' ') & (byte != b'\t') & (byte != b'\n') & (byte != b'\r')) | (byte == 0x7f)
    };
    contains_byte(chunk, is_not_printable)
        && contains_byte(chunk, |byte| {
            is_control(byte) | scan::may_start_invisible(byte)
        })
}

/// Unlike `Iterator::any`, this has no early exit, so the compiler vectorizes it.
#[inline]
fn contains_byte(chunk: &[u8; CHUNK_BYTES], predicate: impl Fn(u8) -> bool) -> bool {
    let matches = chunk.iter().map(|&byte| u8::from(predicate(byte)));
    matches.fold(0, |found, is_match| found | is_match) != 0
}

/// Appends `c` as `\uXXXX`, or as a surrogate pair of such escapes.
pub(crate) fn push_unicode_escape(out: &mut String, c: char) {
    for code_unit in c.encode_utf16(&mut [0; 2]) {
        _ = write!(out, "\\u{code_unit:04x}");
    }
}

/// Escapes each character of `text` whose byte offset satisfies `is_escaped`.
pub(super) fn escape_where(text: &str, is_escaped: impl Fn(usize) -> bool) -> String {
    let mut out = String::with_capacity(text.len());
    for (offset, c) in text.char_indices() {
        if is_escaped(offset) {
            push_unicode_escape(&mut out, c);
        } else {
            out.push(c);
        }
    }
    out
}

/// Escapes the invisible characters of a multi-line `text`, and preserves its line breaks.
pub(super) fn escape_block(text: &str) -> Cow<'_, str> {
    if contains_in_block(text) {
        escape_where(text, |offset| is_escaped_in_block(text, offset)).into()
    } else {
        text.into()
    }
}
