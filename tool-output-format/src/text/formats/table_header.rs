//! Recognizes a text that is one table by its first lines, without parsing its cells.

use crate::text::line_syntax::{
    is_caption, is_json_record, is_markup, is_prose, starts_with_digit,
};

/// With fewer lines, a delimiter before a space is taken for punctuation.
const MIN_SPACED_LINE_COUNT: usize = 8;

/// Whether `head` starts CSV or TSV with a header.
pub(in crate::text) fn is_delimited_table(head: &[&str]) -> bool {
    head.first().is_some_and(|line| is_header(line))
        && ([b',', b'\t', b';'].into_iter()).any(|delimiter| is_delimited(head, delimiter))
}

/// Whether `head` starts aligned columns with a header. One line, such as a command, may precede it.
pub(in crate::text) fn is_aligned_table(head: &[&str]) -> bool {
    head.iter().take(2).any(|line| {
        !line.contains([':', '=', '[', '.']) && line.trim().contains("  ") && is_header(line)
    })
}

/// Whether nearly all of `lines` have as many fields as the first.
pub(in crate::text) fn is_delimited(lines: &[&str], delimiter: u8) -> bool {
    let [first, rows @ ..] = lines else {
        return false;
    };
    let allows_space = lines.len() >= MIN_SPACED_LINE_COUNT
        && count_delimiters(first, delimiter, false) == 0
        && !first.ends_with('.')
        && !is_prose(first);
    let count = count_delimiters(first, delimiter, allows_space);
    let min_count = match delimiter {
        b':' => 3,
        _ if allows_space => 2,
        _ => 1,
    };
    let is_ragged =
        |row: &&&str| count_delimiters(row, delimiter, allows_space) != count || is_markup(row);
    !rows.is_empty()
        && count >= min_count
        && rows.iter().filter(is_ragged).nth(rows.len() / 10).is_none()
}

/// Counts the occurrences of `delimiter` outside quotes. One before a space needs `allows_space`.
fn count_delimiters(line: &str, delimiter: u8, allows_space: bool) -> usize {
    let bytes = line.as_bytes();
    let mut is_quoted = false;
    let mut count = 0;
    for index in memchr::memchr2_iter(delimiter, b'"', bytes) {
        if bytes[index] == b'"' {
            is_quoted = !is_quoted;
        } else if !is_quoted && (allows_space || bytes.get(index + 1) != Some(&b' ')) {
            count += 1;
        }
    }
    count
}

/// Whether `line` may name columns.
fn is_header(line: &str) -> bool {
    !line
        .split([',', '\t', ';', ' ', '['])
        .any(starts_with_digit)
        && !is_caption(line)
        && !is_json_record(line)
}
