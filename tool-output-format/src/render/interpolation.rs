//! Inserts values into a template's markdown, each escaped for its surrounding syntax.
//!
//! That syntax is unknown while the template runs, so [`write_delimited`] encloses each value in
//! sentinels, and [`escape_values`] escapes the values in a second pass.

use std::fmt::{self, Write};

use super::inline::{InlineWriter, LineContext};
use super::markdown_syntax::{OpenDelimiters, find_run_lengths};
use super::quote::{self, ValueContext};
use super::{Style, invisible, scan};
use crate::capture::is_numeric_literal;
use crate::text::OpenFence;

// The sentinels are Unicode noncharacters.
const VALUE_START: char = '\u{fdd0}';
const VALUE_END: char = '\u{fdd1}';

/// Limits how much of the line is inspected per value, so that a line of many values takes linear
/// time.
const MAX_LOOKBEHIND_BYTES: usize = 1000;

/// Writes `value` between sentinels, and escapes any sentinel in it.
pub(crate) fn write_delimited(out: &mut impl Write, value: &str) -> fmt::Result {
    out.write_char(VALUE_START)?;
    if !value.is_ascii() && value.contains([VALUE_START, VALUE_END]) {
        let value = value.replace(VALUE_START, "\\ufdd0");
        out.write_str(&value.replace(VALUE_END, "\\ufdd1"))?;
    } else {
        out.write_str(value)?;
    }
    out.write_char(VALUE_END)
}

/// Replaces each delimited value in a template's `output` with its escaped form.
pub(crate) fn escape_values(output: &str) -> String {
    let mut writer = InlineWriter::new(Style::default(), output.len());
    let mut cursor = TemplateCursor::default();
    // Adjacent values are escaped as one.
    let output = output.replace("\u{fdd1}\u{fdd0}", "");
    let mut segments = output.split(VALUE_START);
    let mut markdown = segments.next().unwrap_or_default();
    for segment in segments {
        writer.out.push_str(markdown);
        cursor.advance(markdown);
        let (value, after) = segment.split_once(VALUE_END).unwrap_or((segment, ""));
        write_value(&mut writer, &cursor, value, after);
        if !value.is_empty() {
            cursor.line.push('x');
        }
        markdown = after;
    }
    writer.out.push_str(markdown);
    writer.out.take_string()
}

/// The parse state of the template's markdown before the next value.
#[derive(Default)]
struct TemplateCursor {
    open_fence: Option<OpenFence>,
    /// The current line so far, with the placeholder `x` for each non-empty value.
    line: String,
}

impl TemplateCursor {
    fn advance(&mut self, markdown: &str) {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', markdown.as_bytes()) {
            self.line.push_str(&markdown[start..end]);
            self.open_fence = OpenFence::scan_line(self.open_fence, &self.line);
            self.line.clear();
            start = end + 1;
        }
        self.line.push_str(&markdown[start..]);
    }

    fn get_lookbehind(&self) -> &str {
        let min_start = self.line.len().saturating_sub(MAX_LOOKBEHIND_BYTES);
        let suffix = (min_start..).find_map(|start| self.line.get(start..));
        suffix.unwrap_or_default()
    }
}

/// Writes `value` at `cursor`. `after` is the markdown between it and the next value.
fn write_value(writer: &mut InlineWriter, cursor: &TemplateCursor, value: &str, after: &str) {
    if value.bytes().all(|byte| byte.is_ascii_alphanumeric())
        || (is_numeric_literal(value) && !value.ends_with('.'))
    {
        return writer.out.push_str(value);
    }
    if let Some(OpenFence {
        marker,
        len,
        indent,
    }) = cursor.open_fence
    {
        if find_run_lengths(value, marker as u8).any(|run_len| run_len >= len) {
            return quote::push_literal(writer.out.flush(), value, false);
        }
        let indented = invisible::escape_block(value).replace('\n', &format!("\n{:indent$}", ""));
        return writer.out.push_str(&indented);
    }

    let before = cursor.get_lookbehind();
    let in_cell = before.contains('|') || after.lines().next().unwrap_or("").contains('|');
    let is_marker_byte = |byte: u8| b" \t-+*>.)".contains(&byte) || byte.is_ascii_digit();
    let starts_block = before.bytes().all(is_marker_byte);
    writer.context = LineContext {
        in_cell,
        in_heading: before.starts_with('#'),
        in_emphasis: true,
        line_continues: true,
        block_start: starts_block.then_some(writer.out.len()),
        open_delimiters: OpenDelimiters::ALL,
    };
    let needs_literal = quote::needs_literal(value, scan::classify(value), in_cell);
    if is_in_code_span(before) {
        if needs_literal || value.contains('`') {
            writer.write_pipe_escaped(&format_literal(value, in_cell).replace('`', "\\u0060"));
        } else {
            writer.write_pipe_escaped(value);
        }
    } else if is_in_link_destination(before) {
        for c in value.chars() {
            if c.is_ascii_control() || " ()<>\\|`\"".contains(c) {
                _ = write!(writer.out, "%{:02X}", u32::from(c));
            } else {
                writer.out.push(c);
            }
        }
    } else if !may_complete_syntax(before, value, after, starts_block) {
        writer.write_string(value, ValueContext::Prose);
    } else if needs_literal {
        writer.write_code_span(&format_literal(value, in_cell));
    } else {
        writer.write_code_span(value);
    }
}

fn format_literal(value: &str, in_cell: bool) -> String {
    let mut literal = String::new();
    quote::push_literal(&mut literal, value, in_cell);
    literal
}

/// Returns true if `before` ends inside a code span or the info string of a fence.
fn is_in_code_span(before: &str) -> bool {
    find_run_lengths(before, b'`').count() % 2 == 1 || before.trim_start().starts_with("```")
}

fn is_in_link_destination(before: &str) -> bool {
    let start = before.rfind("](");
    start.is_some_and(|start| !before[start..].contains(')'))
}

/// Returns true if `value` could form a link, image, tag, entity, delimiter row or emphasis in
/// combination with the surrounding markdown or a later value.
fn may_complete_syntax(before: &str, value: &str, after: &str, starts_block: bool) -> bool {
    value.contains(['[', ']'])
        || (value.ends_with('!') && after.starts_with('['))
        || (value.starts_with('(') && before.ends_with(']'))
        || before.ends_with('<')
        || value.ends_with('&')
        || (starts_block && value.bytes().all(|byte| b"|-: ".contains(&byte)))
        || value.starts_with('_')
        || value.contains(" _")
}
