//! The extent of words, quoted strings and bracketed values, in any format.

use std::ops::Range;

use crate::text::take_prefix;

pub(super) const QUOTES: [char; 3] = ['"', '\'', '`'];
const MAX_LOOKAHEAD_BYTES: usize = 256;

pub(super) struct ValueSpan {
    /// What is hidden: a string without its quotes, or brackets with their content.
    pub content: Range<usize>,
    pub end: usize,
}

impl ValueSpan {
    pub fn new(content: Range<usize>, end: usize) -> Self {
        Self { content, end }
    }

    pub fn from_range(content: Range<usize>) -> Self {
        Self::new(content.clone(), content.end)
    }
}

/// The start of `text`, for a lookahead that must take constant time.
pub(super) fn limit_lookahead(text: &str) -> &str {
    take_prefix(text, MAX_LOOKAHEAD_BYTES)
}

/// The offset in `text` after the spaces and tabs at `offset`.
pub(super) fn skip_spaces(text: &str, offset: usize) -> usize {
    text.len() - text[offset..].trim_start_matches([' ', '\t']).len()
}

/// Splits `text` after its leading ASCII letters, digits and characters of `punctuation`.
pub(super) fn split_word<'t>(text: &'t str, punctuation: &str) -> (&'t str, &'t str) {
    let is_word_part = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
    text.split_at(text.len() - text.trim_start_matches(is_word_part).len())
}

pub(super) fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

/// The offset of the first `quote` in `range` that no backslash escapes.
pub(super) fn find_quote(text: &str, range: Range<usize>, quote: u8) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut offset = range.start;
    while offset < range.end && bytes[offset] != quote {
        offset += 1 + usize::from(bytes[offset] == b'\\' && quote != b'`');
    }
    (offset < range.end).then_some(offset)
}

/// The string that the quote at `start` opens, if it clearly is one: it starts a word, and it
/// closes before `limit` at the end of a word. Apostrophes and inch marks open none.
pub(super) fn find_string(text: &str, start: usize, limit: usize) -> Option<ValueSpan> {
    let bytes = &text.as_bytes()[..limit];
    let quote = bytes[start];
    let ([before @ .., b'b' | b'f' | b'r' | b'u'] | before) = &bytes[..start];
    if before
        .last()
        .is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'\\')
    {
        return None;
    }
    let Some(end) = find_quote(text, start + 1..limit, quote) else {
        let is_truncated_json = quote == b'"' && bytes[start..].contains(&b'\\');
        return is_truncated_json.then(|| ValueSpan::from_range(start + 1..limit));
    };
    let ends_word = bytes
        .get(end + 1)
        .is_none_or(|byte| b" \t\r\n,:;.=)]}>|/".contains(byte));
    ends_word.then(|| ValueSpan::new(start + 1..end, end + 1))
}

fn count_leading(bytes: &[u8], predicate: impl Fn(u8) -> bool) -> usize {
    bytes.iter().take_while(|&&byte| predicate(byte)).count()
}

/// The value that the quote at `start` opens. It may span lines, and it extends to the end of
/// `text` if it never closes.
pub(super) fn find_quoted_value(text: &str, start: usize) -> ValueSpan {
    let bytes = text.as_bytes();
    let quote = bytes[start];
    let delimiter_length = match count_leading(&bytes[start..], |byte| byte == quote) {
        length if quote == b'`' => length,
        3.. => 3,
        _ => 1,
    };
    let content_start = start + delimiter_length;
    let mut line_start = start;
    let mut offset = content_start;
    while let Some(&byte) = bytes.get(offset) {
        if byte != quote {
            // In shell and YAML, a backslash before the closing `'` is no escape.
            let is_literal = quote == b'`'
                || (quote == b'\''
                    && matches!(bytes[offset + 1..], [b'\''] | [b'\'', b'\r' | b'\n', ..]));
            if byte == b'\n' {
                line_start = offset;
            }
            offset += 1 + usize::from(byte == b'\\' && !is_literal);
            continue;
        }
        let run_length = count_leading(&bytes[offset..], |byte| byte == quote);
        let is_after_opener = text[..offset]
            .trim_end_matches(' ')
            .ends_with(['{', '[', '=', ':']);
        offset += run_length;
        // A doubled quote is an escape.
        if run_length < delimiter_length || (delimiter_length == 1 && run_length.is_multiple_of(2))
        {
            continue;
        }
        let is_joined = bytes
            .get(offset)
            .is_some_and(|byte| byte.is_ascii_alphanumeric() || b"\\\"'$".contains(byte));
        if !is_joined {
            return ValueSpan::new(content_start..offset - delimiter_length, offset);
        }
        if delimiter_length > 1 {
            continue;
        }
        // This quote opens a string on a later line, so the value was truncated.
        if is_after_opener && line_start > start {
            return ValueSpan::from_range(content_start..text[..line_start].trim_end().len());
        }
        // Shell joins a string with the word after it.
        offset += count_leading(&bytes[offset..], |byte| byte.is_ascii_graphic());
        if bytes[offset - 1] == quote {
            return ValueSpan::new(content_start..offset - 1, offset);
        }
        let next = memchr::memchr2(quote, b'\n', &bytes[offset..]);
        if next.is_none_or(|length| bytes[offset + length] == b'\n') {
            return ValueSpan::from_range(start..offset);
        }
    }
    ValueSpan::from_range(content_start..text.trim_end().len().max(content_start))
}

/// The end of the brackets that open at `start`. If they do not close on their line, they
/// continue only where a line ends as a line of a list or map does.
pub(super) fn find_brackets_end(text: &str, start: usize, mut line_end: usize) -> usize {
    let bytes = text.as_bytes();
    let mut depth = 0_usize;
    let mut is_multiline = false;
    let mut offset = start;
    while offset < bytes.len() {
        if offset >= line_end {
            is_multiline |= text[..line_end].ends_with(['[', '{', '(', ',']);
            if !is_multiline {
                return line_end;
            }
            let rest = &bytes[offset + 1..];
            line_end = offset + 1 + memchr::memchr(b'\n', rest).unwrap_or(rest.len());
        }
        match bytes[offset] {
            b'(' | b')' if bytes[start] != b'(' => {}
            b'[' | b'{' | b'(' => depth += 1,
            b']' | b'}' | b')' if depth <= 1 => return offset + 1,
            b']' | b'}' | b')' => depth -= 1,
            b'"' | b'\'' | b'`' => {
                offset = find_string(text, offset, line_end).map_or(offset, |it| it.end - 1);
            }
            _ => {}
        }
        offset += 1;
    }
    text.trim_end().len()
}
