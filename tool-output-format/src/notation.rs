//! The fixed wording and markers of the output format, which `docs/output-format.md` specifies.
//!
//! Layout and render write these strings, and quoting searches data for the same ones, so that data
//! cannot be mistaken for notation.

use std::borrow::Cow;
use std::ops::Range;

use crate::value::NodeTag;

// Gap markers, which replace content that truncation omitted. Each starts with an ellipsis.

pub(crate) const ELLIPSIS: &str = "…";
const CHARACTERS_CUT: &str = " characters cut]";
const BYTES_OF: &str = " bytes of ";
const MORE_LIKE_IT: &str = " more like it]";
const LEFT_OUT: &str = " left out";
const ONE_LINE: &str = " line ";
const LINES: &str = " lines ";

/// The first line of an excerpt from which repeated timestamps were removed.
pub(crate) const TIMESTAMPS_OMITTED: &str = "… times are shown only where they change";
/// The first line of an excerpt from which caret-notation colour codes (`^[[31m`) were removed.
pub(crate) const COLOUR_CODES_OMITTED: &str = "… colour codes are left out";

/// Formats the marker for `count` omitted characters of a string.
pub(crate) fn format_character_gap(count: usize) -> String {
    format!("{ELLIPSIS}[{count}{CHARACTERS_CUT}")
}

/// Formats the marker for an omitted blob.
pub(crate) fn format_blob_gap(byte_count: usize, media_type: &str) -> String {
    format!("{ELLIPSIS}[{byte_count}{BYTES_OF}{media_type} cut]")
}

/// Formats the marker for `count` omitted list items or object fields.
pub(crate) fn format_item_gap(count: usize) -> String {
    format!("{ELLIPSIS} {count}{LEFT_OUT}")
}

/// Formats the marker for the omitted zero-based `lines` of an excerpt, as one-based numbers.
pub(crate) fn format_line_gap(lines: Range<usize>) -> String {
    let first = lines.start + 1;
    match lines.len() {
        1 => format!("{ELLIPSIS}{ONE_LINE}{first}{LEFT_OUT}"),
        _ => format!("{ELLIPSIS}{LINES}{first}-{}{LEFT_OUT}", lines.end),
    }
}

/// Formats the suffix of a log line for `count` omitted lines that differ from it only in numbers.
pub(crate) fn format_similar_lines(count: usize) -> String {
    format!(" {ELLIPSIS}[{count}{MORE_LIKE_IT}")
}

/// Iterates over the byte offsets in `text` at which a gap marker, or an imitation of one, starts.
pub(crate) fn find_gap_markers(text: &str) -> impl Iterator<Item = usize> {
    memchr::memchr_iter(ELLIPSIS.as_bytes()[0], text.as_bytes())
        .filter(|&offset| starts_with_gap_marker(&text[offset..]))
}

fn starts_with_gap_marker(text: &str) -> bool {
    let Some(rest) = text.strip_prefix(ELLIPSIS) else {
        return false;
    };
    if text.starts_with(TIMESTAMPS_OMITTED) || text.starts_with(COLOUR_CODES_OMITTED) {
        return true;
    }
    let prefixes = [ONE_LINE, LINES, "[", " "];
    let suffixes = [LEFT_OUT, CHARACTERS_CUT, BYTES_OF, MORE_LIKE_IT];
    let Some(rest) = prefixes.iter().find_map(|prefix| rest.strip_prefix(prefix)) else {
        return false;
    };
    let after_count = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-');
    after_count.len() < rest.len() && suffixes.iter().any(|end| after_count.starts_with(end))
}

/// Returns true if part of `data` could be mistaken for a gap marker.
pub(crate) fn contains_gap_marker(data: &str) -> bool {
    find_gap_markers(data).next().is_some()
}

/// Replaces the ellipsis of each imitated gap marker in `data` with `\u2026`.
pub(crate) fn escape_gap_markers(data: &str) -> Cow<'_, str> {
    let mut escaped = String::new();
    let mut copied_len = 0;
    for offset in find_gap_markers(data) {
        escaped.extend([&data[copied_len..offset], "\\u2026"]);
        copied_len = offset + ELLIPSIS.len();
    }
    match copied_len {
        0 => Cow::Borrowed(data),
        _ => Cow::Owned(escaped + &data[copied_len..]),
    }
}

// Text labels, which name a transformation of a string. They are written in the info string of its
// fence, or in parentheses before a string without a fence.

const TERMINAL: &str = "terminal";
const BYTES: &str = "base64 bytes";
const EXCERPT: &str = "excerpt";
/// Every line ends in CR LF.
pub(crate) const CRLF: &str = "crlf";
/// Each `\uXXXX` is an escape sequence.
pub(crate) const ESCAPED: &str = "escaped";

/// Returns the text label of a string with `mark`, if it has one.
pub(crate) fn get_text_label(mark: NodeTag) -> Option<&'static str> {
    match mark {
        NodeTag::Terminal => Some(TERMINAL),
        NodeTag::Bytes => Some(BYTES),
        NodeTag::Excerpt => Some(EXCERPT),
        _ => None,
    }
}

/// Returns true if `data` starts with a text label in parentheses.
pub(crate) fn starts_with_text_label(data: &str) -> bool {
    let label = data.strip_prefix('(').and_then(|rest| rest.split_once(')'));
    label.is_some_and(|(label, _)| [TERMINAL, BYTES, EXCERPT].contains(&label))
}

// Synthetic keys, which are written in parentheses.

/// A row's key in its map.
pub(crate) const KEY: &str = "key";
/// A row's number.
pub(crate) const ROW: &str = "row";
/// A row or an item that is not a record.
pub(crate) const VALUE: &str = "value";
/// A list item that is a fenced string.
pub(crate) const TEXT: &str = "text";
/// The column that contains the fields that few rows have.
pub(crate) const OTHER_FIELDS: &str = "other fields";
/// The number of fields that truncation omitted.
pub(crate) const OMITTED_FIELDS: &str = "fields left out";

// Annotations in column headers. A key that contains one of `HEADER_SUFFIXES` is quoted.

pub(crate) const TEXT_ANNOTATION: &str = " (text)";
pub(crate) const END_ANNOTATION: &str = " (end)";
pub(crate) const LINK_TO: &str = " (link to ";
pub(crate) const HEADER_SUFFIXES: [&str; 3] = [TEXT_ANNOTATION, END_ANNOTATION, LINK_TO];
pub(crate) const PARENT: &str = "(parent ";

// Counts in headings and cells.

pub(crate) const OF: &str = " of ";
pub(crate) const DISTINCT: &str = " distinct";
/// Precedes the path to the column names of a `{columns, rows}` table.
pub(crate) const NAMED_BY: &str = ", named by ";

pub(crate) fn get_row_unit(count: usize) -> &'static str {
    if count == 1 { " row" } else { " rows" }
}

pub(crate) fn get_result_unit(count: usize) -> &'static str {
    if count == 1 { " result" } else { " results" }
}

// Column rules, references, and the sentences around tables.

/// The term for an element of a list: a row in a table, or an item among records.
#[derive(Clone, Copy)]
pub(crate) enum ElementNoun {
    Row,
    Item,
}

impl ElementNoun {
    /// Introduces constant columns. If `is_truncated`, it claims nothing about omitted rows.
    pub fn get_constants_intro(self, is_truncated: bool) -> &'static str {
        match (self, is_truncated) {
            (Self::Row, false) => "Same in every row",
            (Self::Row, true) => "Same in every row shown",
            (Self::Item, false) => "Same in every item",
            (Self::Item, true) => "Same in every item shown",
        }
    }

    /// Introduces columns that are derived from other columns.
    pub fn get_derived_intro(self, is_truncated: bool) -> &'static str {
        match (self, is_truncated) {
            (Self::Row, false) => "Built from each row's columns:",
            (Self::Row, true) => "Built from the columns of each row shown:",
            (Self::Item, false) => "Built from each item's fields:",
            (Self::Item, true) => "Built from the fields of each item shown:",
        }
    }

    pub fn get_number_prefix(self) -> &'static str {
        match self {
            Self::Row => "in row ",
            Self::Item => "in item ",
        }
    }
}

/// Returns the wording before the row count of a tree, before the label of its children field, and
/// after that label. If `is_truncated`, the row count is not the size of the tree.
pub(crate) fn get_tree_sentence(is_truncated: bool) -> [&'static str; 3] {
    let end = " are the rows that name it as their parent.";
    if is_truncated {
        ["A tree, of which ", " rows are shown: each row's ", end]
    } else {
        ["A tree of ", " rows: each row's ", end]
    }
}

/// How the sentences of a truncation notice open.
pub(crate) const SHOWING: &str = "Showing ";
pub(crate) const SHOWING_FIRST: &str = "Showing the first ";
pub(crate) const ITEMS_LEFT_OUT: &str = "Left out: ";
pub(crate) const FIELDS_LEFT_OUT: &str = "Fields left out: ";
pub(crate) const FIELDS_GIVEN_UP: &str = "Fields given up: ";

/// How the summary in a truncation notice opens: for all rows, for the top level of a tree, and
/// before the number of rows that it covers.
pub(crate) const SUMMARY_OPENINGS: [&str; 3] =
    ["In all rows", "In all top-level rows", "In the first "];

pub(crate) const THAT_HAS: &str = " that has ";
/// With `IS`, identifies a row: `where id is 41`.
pub(crate) const WHERE: &str = "where ";
pub(crate) const IS: &str = " is ";
pub(crate) const EXCEPT: &str = "except ";
pub(crate) const ABSENT: &str = "(absent)";
pub(crate) const MORE_COLUMNS: &str = "More columns of the same rows:";
/// The cell of a value that is written after the table.
pub(crate) const BELOW: &str = "(below)";
/// Introduces the values of one row after the table: `Text where id is 7:`.
pub(crate) const MOVED_TEXT: &str = "Text ";
/// Opens a reference to an earlier value. Data in parentheses is quoted.
pub(crate) const SAME_AS: &str = "(same as ";
/// Precedes a record's number in the path of a reference: `orders[item 2]`.
pub(crate) const ITEM: &str = "item ";
/// Separates the two keys of name-value pairs that are written as fields: `(value by name) {a: 1}`.
pub(crate) const BY: &str = " by ";
/// The delimiters of a placeholder in a URL pattern. Data that starts with the first is quoted.
pub(crate) const PLACEHOLDER_DELIMITERS: [&str; 2] = ["${", "}"];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_gap_marker_in_data_is_detected_and_escaped() {
        for marker in [
            format_character_gap(950),
            format_similar_lines(3),
            format_blob_gap(9, "image/png"),
            format_item_gap(1),
            format_line_gap(4..5),
            format_line_gap(4..90),
            TIMESTAMPS_OMITTED.into(),
            COLOUR_CODES_OMITTED.into(),
        ] {
            let data = format!("é {marker}, {marker}");
            assert!(contains_gap_marker(&data), "{data}");
            assert_eq!(escape_gap_markers(&data), data.replace('…', "\\u2026"));
        }
    }

    #[test]
    fn ordinary_ellipsis_is_not_escaped() {
        for data in ["…", "wait… 5 minutes", "… left out", "…[1]", "a — b"] {
            assert!(!contains_gap_marker(data), "{data}");
            assert_eq!(escape_gap_markers(data), data);
        }
    }
}
