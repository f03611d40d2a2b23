//! Reads the quotes, code spans and labels that the output puts around names and values.

use super::data_node::KeySet;
use crate::notation;

/// The byte offset of each character of `text` that is not enclosed by one of `quotes`.
pub(super) fn find_unquoted_offsets<'t>(
    text: &'t str,
    quotes: &'t [char],
) -> impl Iterator<Item = usize> + 't {
    let mut open_quote = None;
    let mut is_escaped = false;
    text.char_indices().filter_map(move |(byte_offset, c)| {
        match open_quote {
            None if quotes.contains(&c) => open_quote = Some(c),
            Some(quote) if quote == c && !is_escaped => open_quote = None,
            _ => {}
        }
        is_escaped = open_quote == Some('"') && c == '\\' && !is_escaped;
        open_quote.is_none().then_some(byte_offset)
    })
}

/// Parses the JSON string that starts `text`, and returns it with its length in bytes.
pub(super) fn parse_json_string(text: &str) -> Option<(String, usize)> {
    if !text.starts_with('"') {
        return None;
    }
    let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
    let string = strings.next()?.ok()?;
    Some((string, strings.byte_offset()))
}

/// The content of `text` if all of it is a JSON string.
pub(super) fn unquote_json_string(text: &str) -> Option<String> {
    serde_json::from_str(text).ok()
}

/// The content of `text` if it is a markdown code span, or else `text`.
pub(super) fn strip_code_span(text: &str) -> &str {
    let content = text.trim_start_matches('`');
    let delimiter = &text[..text.len() - content.len()];
    match content.strip_suffix(delimiter) {
        Some(content) if !delimiter.is_empty() => {
            let unpadded = content
                .strip_prefix(' ')
                .and_then(|rest| rest.strip_suffix(' '));
            unpadded.unwrap_or(content)
        }
        _ => text,
    }
}

/// The length in bytes of the code span that starts `text`, if there is one.
pub(super) fn measure_code_span(text: &str) -> Option<usize> {
    let delimiter_len = count_leading_backticks(text);
    if delimiter_len == 0 {
        return None;
    }
    let mut end = delimiter_len;
    loop {
        end += text[end..].find('`')?;
        let run_len = count_leading_backticks(&text[end..]);
        end += run_len;
        if run_len == delimiter_len {
            return Some(end);
        }
    }
}

fn count_leading_backticks(text: &str) -> usize {
    text.bytes().take_while(|&byte| byte == b'`').count()
}

/// Whether `name` is a synthetic label that denotes the same value as the path before it.
pub(super) fn is_transparent_label(name: &str) -> bool {
    const LABELS: [&str; 5] = [
        "json",
        notation::VALUE,
        notation::TEXT,
        notation::OTHER_FIELDS,
        notation::OMITTED_FIELDS,
    ];
    let label = name
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'));
    label.is_some_and(|label| LABELS.contains(&label) || label.contains(notation::BY))
}

/// Splits off a suffix of a column header, such as ` (text)`, or the count of a heading, such as
/// ` (5 distinct)`, unless it is part of a key.
pub(super) fn split_header_suffix<'n>(
    name: &'n str,
    keys: &KeySet<'_>,
) -> Option<(&'n str, &'n str)> {
    let (label, suffix) = name.split_at(name.strip_suffix(')')?.rfind(" (")?);
    let is_notation = notation::HEADER_SUFFIXES
        .iter()
        .any(|known| suffix.starts_with(known));
    let is_count = suffix[2..].starts_with(|c: char| c.is_ascii_digit());
    let is_suffix = (is_notation || is_count || is_transparent_label(&suffix[1..]))
        && !keys.contains_suffix_of(name, suffix.len() + 1);
    is_suffix.then_some((label, suffix))
}
