//! Decides whether a string or key is ambiguous without quotes, and writes JSON string literals.
//!
//! Throughout, `classes` includes the class of every byte of the text, and `in_cell` is true inside
//! a table cell.

use super::invisible;
use super::markdown_syntax::{MAX_CODE_SPAN_BACKTICKS, count_code_span_backticks};
use super::scan::{
    self, ByteClasses, COLON, CONTROL, ESCAPE, FLOW, MARKUP, MAYBE_INVISIBLE, PATH, PIPE,
};
use crate::capture::is_numeric_literal;
use crate::notation;
use crate::value::{Kind, Node};

/// The syntactic position of a string, which determines what it can be confused with.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ValueContext {
    /// An entire cell, or the value of a field.
    Standalone,
    /// Like `Standalone`, but the label declares a string, so numbers and booleans need no quotes.
    DeclaredText,
    /// A list item, which must not resemble `key: value`.
    ListItem,
    /// Inside `[a, b]` or `{a: b}`.
    Flow,
    /// A title or message, which is never interpreted as a value.
    Prose,
}

impl ValueContext {
    /// Classifies `text`. In `Flow`, the `FLOW` class alone causes quoting, so it must be exact.
    pub fn classify(self, text: &str) -> ByteClasses {
        match self {
            Self::Flow => scan::classify(text),
            _ => scan::classify_approximately(text),
        }
    }
}

#[derive(PartialEq)]
pub(super) enum Quoting {
    None,
    /// Double quotes or a code span, with the content unchanged.
    Quotes,
    /// A JSON string literal, with backslash escapes.
    JsonLiteral,
}

#[inline]
pub(super) fn choose_quoting(
    text: &str,
    classes: ByteClasses,
    context: ValueContext,
    in_cell: bool,
) -> Quoting {
    let is_value = context != ValueContext::Prose;
    let is_quoted = matches!(text.as_bytes(), [b'"', .., b'"']);
    // Patterns are written as code spans, so a code span would not disambiguate this.
    let resembles_pattern = text.starts_with(notation::PLACEHOLDER_DELIMITERS[0]);
    if (is_value && (is_quoted || resembles_pattern)) || needs_literal(text, classes, in_cell) {
        Quoting::JsonLiteral
    } else if is_value && is_ambiguous_value(text, classes, context) {
        Quoting::Quotes
    } else {
        Quoting::None
    }
}

/// Returns true if only a JSON string literal can represent `text` exactly.
#[inline]
pub(super) fn needs_literal(text: &str, classes: ByteClasses, in_cell: bool) -> bool {
    let bytes = text.as_bytes();
    let (Some(&first), Some(&last)) = (bytes.first(), bytes.last()) else {
        return true;
    };
    classes & CONTROL != 0
        || first == b' '
        || last == b' '
        || (!(first | last).is_ascii() && text.trim().len() != text.len())
        || (classes & (MAYBE_INVISIBLE | MARKUP) != 0
            && has_unescapable_characters(text, classes, in_cell))
}

/// Returns true if `text` contains characters that not even a code span can represent.
fn has_unescapable_characters(text: &str, classes: ByteClasses, in_cell: bool) -> bool {
    (classes & MAYBE_INVISIBLE != 0 && invisible::contains_inline(text))
        || (in_cell && classes & PIPE != 0 && has_escaped_pipe(text))
        || has_all_backtick_runs(text)
}

fn has_escaped_pipe(text: &str) -> bool {
    memchr::memchr_iter(b'|', text.as_bytes()).any(|offset| text[..offset].ends_with('\\'))
}

/// Returns true if `text` contains a backtick run of every length that can delimit a code span.
/// Those runs total more than 500 bytes, so a shorter text is not scanned.
#[inline]
fn has_all_backtick_runs(text: &str) -> bool {
    text.len() > 500 && count_code_span_backticks(text) == MAX_CODE_SPAN_BACKTICKS
}

/// Returns true if the unquoted `text` resembles a value of another type, or the notation.
#[inline]
fn is_ambiguous_value(text: &str, classes: ByteClasses, context: ValueContext) -> bool {
    let resembles_other_value = match text.as_bytes() {
        b"null" | [b'[', .., b']'] | [b'{', .., b'}'] | [b'(', .., b')' | b'}'] => true,
        [b'(', ..] => notation::starts_with_text_label(text),
        _ if context == ValueContext::DeclaredText => false,
        b"true" | b"false" => true,
        _ => is_numeric_literal(text),
    };
    resembles_other_value
        || match context {
            ValueContext::Flow => classes & FLOW != 0 || text.starts_with(notation::ELLIPSIS),
            ValueContext::ListItem => has_key_separator(text, classes),
            _ => false,
        }
}

fn has_key_separator(text: &str, classes: ByteClasses) -> bool {
    classes & COLON != 0 && (text.ends_with(':') || text.contains(": "))
}

/// Returns true if the unquoted `key` resembles a path, several keys, or the notation.
#[inline]
pub(super) fn is_ambiguous_key(key: &str, classes: ByteClasses, in_heading: bool) -> bool {
    classes & FLOW != 0
        || (classes & MAYBE_INVISIBLE != 0 && notation::contains_gap_marker(key))
        || (classes & PATH != 0 && resembles_path(key))
        || has_key_separator(key, classes)
        || (in_heading && ends_with_count(key))
}

/// Matches `a.b`, a synthetic label such as `(row)`, and a header suffix such as `a (text)`.
fn resembles_path(key: &str) -> bool {
    let mut suffixes = notation::HEADER_SUFFIXES.iter();
    key.contains('.') || key.starts_with('(') || suffixes.any(|suffix| key.contains(suffix))
}

/// Matches the endings of generated headings, such as `items (2)` and `Item 2`.
fn ends_with_count(key: &str) -> bool {
    let last_word = key.rsplit_once(' ').map_or("", |(_, word)| word);
    key.ends_with(')') || last_word.parse::<u64>().is_ok()
}

/// Appends `text` as a JSON string literal that a code span can enclose.
pub(super) fn push_literal(out: &mut String, text: &str, in_cell: bool) {
    // A table parser would consume the backslash before a pipe.
    let escape_pipes = in_cell && has_escaped_pipe(text);
    let escape_backticks = has_all_backtick_runs(text);
    out.push('"');
    let mut copied_len = 0;
    for offset in scan::find_all::<{ CONTROL | MAYBE_INVISIBLE | ESCAPE }>(text) {
        let c = match text[offset..].chars().next() {
            Some(c @ ('"' | '\\')) => c,
            Some('|') if escape_pipes => '|',
            Some('`') if escape_backticks => '`',
            Some(c) if invisible::is_escaped_inline(text, offset) => c,
            _ => continue,
        };
        out.push_str(&text[copied_len..offset]);
        copied_len = offset + c.len_utf8();
        match c {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ => invisible::push_unicode_escape(out, c),
        }
    }
    out.push_str(&text[copied_len..]);
    out.push('"');
}

/// Like [`push_literal`], but also escapes any part of `text` that resembles a gap marker.
pub(super) fn push_data_literal(out: &mut String, text: &str, in_cell: bool) {
    let start = out.len();
    push_literal(out, text, in_cell);
    if notation::contains_gap_marker(text) {
        let literal = out.split_off(start);
        out.push_str(&notation::escape_gap_markers(&literal));
    }
}

/// Appends a truncated string as a literal in which only the real gap markers are unescaped.
pub(super) fn push_truncated_literal(out: &mut String, node: Node<'_>, in_cell: bool) {
    out.push('"');
    for part in node.children() {
        if part.kind() == Kind::Gap {
            out.push_str(&notation::format_character_gap(part.gap_count()));
        } else {
            let mut literal = String::new();
            push_data_literal(&mut literal, part.text(), in_cell);
            out.push_str(&literal[1..literal.len() - 1]);
        }
    }
    out.push('"');
}
