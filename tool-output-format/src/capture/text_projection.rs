//! Applies `fields` to a result that is a text, but not JSON as a whole.
//!
//! One `fields` list often serves every tool of a server, so prose passes unchanged. JSON inside
//! the text is projected. Records in any other format are an error, since they would expose every
//! field.

use std::ops::Range;

use serde::{Serialize, Serializer};

use super::json_text::JsonLines;
use super::private_types::serialize_report;
use crate::text::find_tables;
use crate::value::ReportPart;

/// Replaces invalid or incomplete JSON next to JSON that was projected.
const INVALID_JSON_NOTICE: &str =
    "(Invalid JSON is not shown, since fields cannot be applied to it.)";

enum TextSegment<'t> {
    Prose(&'t str),
    Json(JsonLines<'t>),
}

impl Serialize for TextSegment<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Prose(text) => serializer.serialize_str(text),
            Self::Json(json) => json.serialize(serializer),
        }
    }
}

/// JSON and the prose around it, which serializes as a report.
pub(super) struct MixedText<'t>(Vec<TextSegment<'t>>);

impl<'t> MixedText<'t> {
    /// `blocks` are the ranges of the JSON in `text`.
    pub fn split(text: &'t str, blocks: &[Range<usize>]) -> Self {
        let mut mixed = Self(Vec::new());
        let mut offset = 0;
        for block in blocks {
            mixed.push_prose(&text[offset..block.start]);
            let json = JsonLines::parse(&text[block.clone()]);
            mixed.0.extend(json.map(TextSegment::Json));
            offset = block.end;
        }
        mixed.push_prose(&text[offset..]);
        mixed
    }

    /// Appends `text` without a fence line at either end, which belongs to the adjacent JSON.
    fn push_prose(&mut self, text: &'t str) {
        let is_fence = |line: &&str| line.starts_with("```") || line.starts_with("~~~");
        let mut prose = text.trim_start_matches('\u{feff}').trim();
        if let Some(line) = prose.lines().next().filter(is_fence) {
            prose = prose[line.len()..].trim_start();
        }
        if let Some(line) = prose.lines().next_back().filter(is_fence) {
            prose = prose[..prose.len() - line.len()].trim_end();
        }
        let json_start = find_json_member(prose);
        let prose = prose[..json_start.unwrap_or(prose.len())].trim_end();
        if !prose.is_empty() {
            self.0.push(TextSegment::Prose(prose));
        }
        if json_start.is_some() {
            self.0.push(TextSegment::Prose(INVALID_JSON_NOTICE));
        }
    }
}

impl Serialize for MixedText<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let [segment] = &self.0[..] {
            return segment.serialize(serializer);
        }
        let parts = self.0.iter().map(|segment| match segment {
            TextSegment::Prose(text) if !text.contains('\n') => (ReportPart::Line, segment),
            _ => (ReportPart::Value, segment),
        });
        serialize_report(serializer, self.0.len(), parts)
    }
}

/// Returns the offset of the first line that has a quoted key.
fn find_json_member(text: &str) -> Option<usize> {
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        let is_structured = line.contains('{') || line.trim_start().starts_with('"');
        if is_structured && (line.contains("\":") || line.contains("':")) {
            return Some(offset);
        }
        offset += line.len();
    }
    None
}

/// Returns true if `text` consists mainly of records with a field that `is_selected`: a table,
/// `key: value` lines, or invalid JSON.
pub(super) fn contains_selected_records(text: &str, is_selected: &dyn Fn(&str) -> bool) -> bool {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let line_count = lines.clone().count();
    let tables = find_tables(text, &mut |cell| is_selected(&text[cell.clone()]));
    let wide_tables = tables.iter().filter(|table| table.rows[0].len() > 1);
    let row_count: usize = wide_tables.map(|table| table.rows.len()).sum();
    if row_count > 1 && row_count * 3 > line_count {
        return true;
    }
    let keys = Vec::from_iter(lines.clone().filter_map(parse_key));
    if keys.len() > 1 && keys.len() * 3 >= line_count * 2 && keys.into_iter().any(is_selected) {
        return true;
    }
    let mut quoted_keys = text.split(':').filter_map(parse_quoted_suffix);
    lines.take(3).any(is_json_start) && quoted_keys.any(is_selected)
}

fn is_json_start(line: &str) -> bool {
    let openings = ["{\"", "{'", "[{"];
    line == "[" || line == "{" || openings.iter().any(|opening| line.contains(opening))
}

/// Returns the content of the quoted string at the end of `text`.
fn parse_quoted_suffix(text: &str) -> Option<&str> {
    text.strip_suffix(['"', '\''])?.rsplit(['"', '\'']).next()
}

/// Returns the key of `key: value`, `- key: value` or `key=value`.
fn parse_key(line: &str) -> Option<&str> {
    let (key, _) = line.trim_start_matches("- ").split_once([':', '='])?;
    let key = key.trim_end();
    let is_name = key
        .chars()
        .all(|c| c.is_alphanumeric() || "_-.".contains(c));
    (is_name && !key.is_empty()).then_some(key)
}
