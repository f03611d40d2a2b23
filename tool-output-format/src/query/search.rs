//! Evaluates `search`: matching rows and fields, and matching lines with context.

use std::fmt::Write;
use std::ops::Range;

use regex::{Regex, RegexBuilder};

use super::data_node::{DataNode, has_data_keys};
use super::message::{MatchCounts, build_argument_error, quote_value};
use super::output::{NO_KEY, OutputBuilder, QueryResult};
use crate::Error;
use crate::schema::collections::{Collection, Collections, RowUnit};
use crate::text::LineIndex;
use crate::value::{KeyId, Kind, Node};

/// The number of lines shown before and after a matching line.
const CONTEXT_LINES: usize = 3;
/// A longer line is shown only as [`CONTEXT_BYTES`] on each side of each match.
const MAX_FULL_LINE_BYTES: usize = 2000;
const CONTEXT_BYTES: usize = 150;
/// Each match may cost a pass over its line, so after this many the rest of the line is shown.
const MAX_MATCHES_PER_LINE: usize = 100;
/// A longer list inside a matching row is reduced to its matching items.
const MAX_FULL_LIST_ITEMS: usize = 64;
/// A larger field is shown for a match of its key only if no value matches.
const MAX_KEY_MATCH_FIELD_BYTES: usize = 200;
/// Matching time is proportional to the size of the compiled pattern.
const MAX_COMPILED_PATTERN_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub(super) struct Search {
    regex: Regex,
    /// Whether keys match at any depth, as well as values.
    matches_all_keys: bool,
}

impl Search {
    pub fn compile(pattern: &str) -> Result<Self, Error> {
        let regex = RegexBuilder::new(pattern)
            .case_insensitive(true)
            .multi_line(true)
            .crlf(true)
            .size_limit(MAX_COMPILED_PATTERN_BYTES)
            .build()
            .map_err(|error| build_pattern_error(pattern, &error))?;
        Ok(Self {
            regex,
            matches_all_keys: false,
        })
    }

    /// Calls `run` with this search. If nothing matches, tries the pattern as literal text, with JSON escapes, and then
    /// on keys. `scope` is the data that `run` searches.
    pub fn run_with_fallbacks<T>(
        &self,
        scope: &[DataNode<'_>],
        run: impl Fn(&Self) -> (T, MatchCounts),
    ) -> (T, MatchCounts) {
        let (output, mut counts) = run(self);
        if counts.count_matches() > 0 {
            return (output, counts);
        }
        let pattern = self.regex.as_str();
        let on_keys = Self {
            matches_all_keys: true,
            ..self.clone()
        };
        let literal = self.compile_variant(&regex::escape(pattern));
        let escaped = self.compile_variant(&add_json_escapes(pattern));
        let fallbacks = [
            (literal, "The pattern matches only as literal text."),
            (escaped, "The pattern matches only with JSON escapes."),
            (Some(on_keys), "The pattern matches only field names."),
        ];
        for (search, notice) in fallbacks {
            let Some(search) = search else { continue };
            let (output, mut counts) = run(&search);
            if counts.count_matches() > 0 {
                counts.notices.push(notice.to_owned());
                return (output, counts);
            }
        }
        counts.notices.extend(self.explain_no_match(scope, &counts));
        (output, counts)
    }

    /// `None` if `pattern` is invalid, or is the pattern of this search.
    fn compile_variant(&self, pattern: &str) -> Option<Self> {
        (pattern != self.regex.as_str()).then(|| Self::compile(pattern).ok())?
    }

    /// A notice for a pattern that spans several lines, or a key and its value.
    fn explain_no_match(&self, scope: &[DataNode<'_>], counts: &MatchCounts) -> Option<String> {
        let nodes = scope.iter().flat_map(|data| data.node.iter_subtree());
        let mut texts = nodes.filter(|node| counts.lines.total > 0 && node.kind() == Kind::Text);
        let line_number = texts.find_map(|node| {
            let before = &node.text()[..self.regex.find(node.text())?.start()];
            Some(before.matches('\n').count() + 1)
        });
        if let Some(line_number) = line_number {
            return Some(format!(
                "The pattern matches across lines, from line {line_number}."
            ));
        }
        let (key, _) = self.regex.as_str().split_once([':', '='])?;
        let key = key.trim_matches([' ', '"']);
        let mut nodes = scope.iter().flat_map(|data| data.node.iter_subtree());
        (!key.is_empty() && nodes.any(|node| node.key() == key)).then(|| {
            format!(
                "search tests each value alone. To test the field {}, use where.",
                quote_value(key)
            )
        })
    }

    /// Whether `node` matches, without regard to its descendants.
    pub fn matches_node(&self, node: Node<'_>) -> bool {
        (node.kind().is_scalar() && self.regex.is_match(node.text()))
            || (self.matches_all_keys
                && has_data_keys(node)
                && node.children().any(|field| self.matches_key(field.key())))
    }

    pub fn matches_key(&self, key: &str) -> bool {
        self.regex.is_match(key)
    }

    fn matches_subtree(&self, node: Node<'_>) -> bool {
        node.iter_subtree().any(|node| self.matches_node(node))
    }

    /// Copies the matches in `root`: complete rows of a table, lines of a text, and other fields.
    pub fn filter_value(&self, root: Node<'_>) -> QueryResult {
        let collections = Collections::detect(root);
        let (output, counts) = self.run_with_fallbacks(&[DataNode::new(root)], |search| {
            let mut writer = MatchWriter {
                search,
                collections: &collections,
                output: OutputBuilder::new(root.view),
                counts: MatchCounts::default(),
            };
            if !writer.write_matches(NO_KEY, root) {
                writer.output.open(NO_KEY, Kind::List);
            }
            (writer.output, writer.counts)
        });
        QueryResult {
            output: Some(output),
            matches: Some(counts),
            absent_fields: Vec::new(),
        }
    }

    /// The byte ranges around the matches in a long line, in order. Adjacent ranges are merged.
    fn find_excerpt_ranges(&self, line: &str) -> Vec<Range<usize>> {
        let is_boundary = |byte_offset: &usize| line.is_char_boundary(*byte_offset);
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for (count, found) in (1..=MAX_MATCHES_PER_LINE).zip(self.regex.find_iter(line)) {
            let start = (found.start().saturating_sub(CONTEXT_BYTES)..).find(is_boundary);
            let end = (found.end() + CONTEXT_BYTES..line.len()).find(is_boundary);
            let end = end
                .filter(|_| count < MAX_MATCHES_PER_LINE)
                .unwrap_or(line.len());
            let start = start.unwrap_or(found.start());
            match ranges.last_mut() {
                Some(last) if start <= last.end => last.end = end,
                _ => ranges.push(start..end),
            }
        }
        ranges
    }
}

struct MatchWriter<'a> {
    search: &'a Search,
    collections: &'a Collections<'a>,
    output: OutputBuilder,
    counts: MatchCounts,
}

impl MatchWriter<'_> {
    /// Writes the matches at or below `node`. Returns false if there are none.
    fn write_matches(&mut self, key: KeyId, node: Node<'_>) -> bool {
        let node = DataNode::new(node).unwrap_json().node;
        if node.kind() == Kind::Text && is_searched_by_line(node.text()) {
            return self.write_lines(key, node.text());
        }
        if node.len() == 0 {
            return self.search.matches_node(node) && self.write_field(key, node);
        }
        let is_table = self.collections.find_index(node).is_some_and(|index| {
            let Collection {
                unit, row_count, ..
            } = self.collections.all[index];
            unit == RowUnit::Entries || (unit == RowUnit::Items && row_count > 1)
        });
        let previous_count = self.counts.count_matches();
        let container = self.output.open_like(key, node);
        if is_table {
            self.write_rows(node);
        } else {
            self.write_fields(node);
        }
        let has_matches = self.counts.count_matches() > previous_count;
        if has_matches {
            self.output.close(container);
        } else {
            self.output.discard(container);
        }
        has_matches
    }

    fn write_field(&mut self, key: KeyId, node: Node<'_>) -> bool {
        self.counts.field_count += 1;
        self.output.copy(key, node, 0);
        true
    }

    fn write_rows(&mut self, table: Node<'_>) {
        let is_map = has_data_keys(table);
        self.counts.rows.total += table.len();
        for row in table.children() {
            if self.search.matches_subtree(row) || (is_map && self.search.matches_key(row.key())) {
                self.counts.rows.matched += 1;
                self.write_row(row);
            }
        }
    }

    fn write_fields(&mut self, node: Node<'_>) {
        for child in node.children() {
            let is_small =
                child.len() == 0 && child.estimate_inline_bytes() < MAX_KEY_MATCH_FIELD_BYTES;
            let tests_key = has_data_keys(node) && (is_small || self.search.matches_all_keys);
            if self.collections.is_header(child) {
                // Rows that are lists need their column names.
                self.counts.field_count += usize::from(self.search.matches_subtree(child));
                self.output.copy(child.key_id(), child, 0);
            } else if tests_key && self.search.matches_key(child.key()) {
                self.write_field(child.key_id(), child);
            } else {
                self.write_matches(child.key_id(), child);
            }
        }
    }

    /// Copies a matching row, and reduces each long list in it to its matching items.
    fn write_row(&mut self, node: Node<'_>) {
        if node.node_count() <= MAX_FULL_LIST_ITEMS || !self.search.matches_subtree(node) {
            return self.output.copy(node.key_id(), node, 0);
        }
        let is_long = node.kind() == Kind::List && node.len() > MAX_FULL_LIST_ITEMS;
        self.counts.has_filtered_lists |= is_long;
        let container = self.output.open_like(node.key_id(), node);
        for child in node.children() {
            if !is_long || self.search.matches_subtree(child) {
                self.write_row(child);
            }
        }
        self.output.close(container);
    }

    /// Formats matches as grep does: `12:` before a match, `11-` before context, and `--` between
    /// groups. `12:3401:` precedes an excerpt of a long line, and gives its 1-based byte offset.
    fn write_lines(&mut self, key: KeyId, text: &str) -> bool {
        let lines = LineIndex::new(text);
        let get_line =
            |index: usize| text[lines.byte_range(index..index + 1)].trim_end_matches(['\r', '\n']);
        let matches: Vec<usize> = (0..lines.len())
            .filter(|&index| self.search.regex.is_match(get_line(index)))
            .collect();
        self.counts.lines.matched += matches.len();
        self.counts.lines.total += lines.len();
        let mut output = String::new();
        let mut end = 0;
        for &match_index in &matches {
            let start = match_index.saturating_sub(CONTEXT_LINES).max(end);
            if start > end && end > 0 {
                output.push_str("--\n");
            }
            end = lines.len().min(match_index + CONTEXT_LINES + 1);
            for index in start..end {
                let line_number = index + 1;
                let line = get_line(index);
                if line.len() <= MAX_FULL_LINE_BYTES {
                    let separator = matches.binary_search(&index).map_or('-', |_| ':');
                    _ = writeln!(output, "{line_number}{separator} {line}");
                    continue;
                }
                self.counts.has_long_lines = true;
                for range in self.search.find_excerpt_ranges(line) {
                    let column = range.start + 1;
                    _ = writeln!(output, "{line_number}:{column}: {}", &line[range]);
                }
            }
        }
        // The final line break would render as a blank line.
        if output.pop().is_some() {
            self.output.push_scalar(key, Kind::Text, &output);
        }
        !matches.is_empty()
    }
}

/// Rewrites `pattern` for JSON text that has `\u00e9` for `é`, and may have `\/` for `/`.
fn add_json_escapes(pattern: &str) -> String {
    let mut escaped = String::new();
    for c in pattern.chars() {
        match c {
            '/' => escaped.push_str(r"\\?/"),
            _ if c.is_ascii() => escaped.push(c),
            _ => {
                for code_unit in c.encode_utf16(&mut [0; 2]) {
                    _ = write!(escaped, r"\\u{code_unit:04x}");
                }
            }
        }
    }
    escaped
}

fn is_searched_by_line(text: &str) -> bool {
    text.len() > MAX_FULL_LINE_BYTES || text.trim_end().contains('\n')
}

fn build_pattern_error(pattern: &str, error: &regex::Error) -> Error {
    // The message of a syntax error repeats the pattern, and ends with the reason.
    let message = error.to_string();
    let reason = message.lines().last().unwrap_or_default();
    let reason = reason.trim_start_matches("error: ").trim_end_matches('.');
    build_argument_error(format_args!(
        "search: invalid regular expression {}: {reason}. \
         Put \\ before any literal ()[]{{}}.*+?|^$.",
        quote_value(pattern)
    ))
}
