//! Formats the errors and the match counts of a query.

use std::collections::VecDeque;
use std::fmt::Display;

use super::data_node::DataNode;
use crate::render::invisible::push_unicode_escape;
use crate::{Error, ErrorKind};

/// A value that a message quotes is truncated to this length.
const MAX_QUOTED_CHARS: usize = 60;
/// The limits of the list of existing fields in an error message.
const MAX_LISTED_FIELDS: usize = 30;
const MAX_VISITED_NODES: usize = 2000;
const MAX_SAMPLED_ROWS: usize = 20;
const MAX_SAMPLED_ITEMS: usize = 3;

#[derive(Clone, Copy, Default)]
pub(super) struct MatchRatio {
    pub matched: usize,
    pub total: usize,
}

#[derive(Default)]
pub(super) struct MatchCounts {
    pub rows: MatchRatio,
    pub lines: MatchRatio,
    pub field_count: usize,
    /// Whether a long list in a row was reduced to its matching items.
    pub has_filtered_lists: bool,
    /// Whether a long line was reduced to the context of its matches.
    pub has_long_lines: bool,
    /// Sentences that qualify the counts. Data occurs in them only as JSON strings.
    pub notices: Vec<String>,
}

impl MatchCounts {
    pub fn count_matches(&self) -> usize {
        self.rows.matched + self.lines.matched + self.field_count
    }

    /// `3 of 5000 rows match.`, followed by any notices.
    pub fn format_summary(&self) -> String {
        let mut counts: Vec<String> = [(self.rows, "row"), (self.lines, "line")]
            .into_iter()
            .filter(|(ratio, _)| ratio.total > 0)
            .map(|(ratio, noun)| {
                format!("{} of {}", ratio.matched, format_count(ratio.total, noun))
            })
            .collect();
        if self.field_count > 0 || counts.is_empty() {
            counts.push(format_count(self.field_count, "field"));
        }
        let is_singular = counts.len() == 1 && self.count_matches() == 1;
        let verb = if is_singular { "matches" } else { "match" };
        let mut summary = format!("{} {verb}.", counts.join(" and "));
        if self.has_filtered_lists {
            summary += " Long lists inside show only the items that match.";
        }
        if self.has_long_lines {
            summary += " Long lines show only what is around a match, after line:column.";
        }
        for notice in &self.notices {
            summary.extend([" ", notice]);
        }
        escape_markup(&summary)
    }
}

/// `1 row`, `2 rows`
pub(super) fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(super) fn build_argument_error(message: impl Display) -> Error {
    Error::new(ErrorKind::InvalidArguments, message)
}

pub(super) fn truncate_value(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// `text` as a JSON string for a message, truncated to [`MAX_QUOTED_CHARS`].
pub(super) fn quote_value(text: &str) -> String {
    serde_json::Value::from(truncate_value(text)).to_string()
}

/// The error for a `name` in `argument` that matches nothing in `rows`. It lists existing fields.
pub(super) fn build_unknown_field_error<'a>(
    argument: &str,
    name: &str,
    rows: impl Iterator<Item = DataNode<'a>>,
) -> Error {
    let fields = list_fields(rows);
    let name = quote_value(name);
    let existing = if fields.is_empty() {
        "The data has no named fields.".to_owned()
    } else {
        format!("The fields are {}.", fields.join(", "))
    };
    build_argument_error(format_args!("{argument}: unknown field {name}. {existing}"))
}

/// Lists field paths breadth first, so that the limit never omits the first level for a deeper one.
fn list_fields<'a>(rows: impl Iterator<Item = DataNode<'a>>) -> Vec<String> {
    let rows = rows.take(MAX_SAMPLED_ROWS);
    let mut queue: VecDeque<_> = rows.map(|row| (String::new(), row)).collect();
    let mut fields = Vec::new();
    let mut remaining_nodes = MAX_VISITED_NODES;
    while let Some((prefix, parent)) = queue.pop_front() {
        for (index, (name, child)) in parent.iter_children().take(remaining_nodes).enumerate() {
            remaining_nodes -= 1;
            let Some(name) = name else {
                queue.push_front((prefix.clone(), child));
                if index + 1 == MAX_SAMPLED_ITEMS {
                    break;
                }
                continue;
            };
            let path = truncate_value(&format!("{prefix}{name}"));
            queue.push_back((format!("{path}."), child));
            if fields.contains(&path) {
                continue;
            }
            if fields.len() == MAX_LISTED_FIELDS {
                fields.push("and more".to_owned());
                return fields;
            }
            fields.push(path);
        }
    }
    fields
}

/// Writes as `\uXXXX` each character that is invisible, or that could open a tag, a link, a code
/// span or emphasis. In `text`, such characters must occur only inside JSON strings.
pub(super) fn escape_markup(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let repeated_delimiters: Vec<char> = "_`*~"
        .chars()
        .filter(|&delimiter| text.find(delimiter) != text.rfind(delimiter))
        .collect();
    let last_semicolon = text.rfind(';');
    for (byte_offset, c) in text.char_indices() {
        let before = &text[..byte_offset];
        let after = &text[byte_offset + c.len_utf8()..];
        let needs_escape = match c {
            '<' => {
                after.starts_with(|next: char| next.is_ascii_alphabetic() || "/!?".contains(next))
            }
            '&' => last_semicolon > Some(byte_offset),
            '(' => before.ends_with(']'),
            '_' => repeated_delimiters.contains(&c) && !before.ends_with(char::is_alphanumeric),
            '`' | '*' | '~' => repeated_delimiters.contains(&c),
            _ => is_invisible(c),
        };
        if needs_escape {
            push_unicode_escape(&mut escaped, c);
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// Whether `c` is a control or format character, or white space other than U+0020.
pub(super) fn is_invisible(c: char) -> bool {
    c.is_control()
        || (c.is_whitespace() && c != ' ')
        || matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}')
        || matches!(c, '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}
