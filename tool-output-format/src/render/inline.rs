//! Writes the labels and values within one line or table cell.
//!
//! A string is first quoted if it is ambiguous. The result is then escaped as one unit: it is
//! written unchanged unless it contains active markdown syntax, and as a code span otherwise.

use super::buffer::OutputBuffer;
use super::markdown_syntax::{self, OpenDelimiters};
use super::quote::{self, Quoting, ValueContext};
use super::scan::{self, ByteClasses, FLOW, HTML, MARKUP, MAYBE_INVISIBLE, PIPE, SPECIAL};
use super::{Labels, Style, TableStyle, label, plain};
use crate::layout::{CellValue, Inline, LabelStep, PatternSegment, format_truncated_text};
use crate::notation;
use crate::schema::shapes::PairList;
use crate::value::{Kind, Node, NodeTag};

/// A numeric list with more descendants omits the space after each comma, which costs a token.
const MAX_SPACED_LIST_NODES: usize = 8;

/// The markdown context of the text that is written next.
#[derive(Clone, Copy, Default)]
pub(super) struct LineContext {
    pub in_cell: bool,
    pub in_heading: bool,
    pub in_emphasis: bool,
    /// True if more text follows on the same line.
    pub line_continues: bool,
    /// The output offset at which a block marker such as `#` would take effect.
    pub block_start: Option<usize>,
    pub open_delimiters: OpenDelimiters,
}

pub(super) struct InlineWriter {
    pub out: OutputBuffer,
    pub context: LineContext,
    is_html: bool,
    labels: Labels,
    /// The reusable buffer of `write_composed`.
    scratch: String,
}

impl InlineWriter {
    #[inline]
    pub fn new(style: Style, capacity: usize) -> Self {
        Self {
            out: OutputBuffer::with_capacity(capacity),
            context: LineContext::default(),
            is_html: style.table_style == TableStyle::Html,
            labels: style.labels,
            scratch: String::new(),
        }
    }

    /// Writes `parts`, with a fast path for a single label or value.
    #[inline]
    pub fn write_parts(&mut self, parts: &[Inline<'_>]) {
        match parts {
            [Inline::Label(path)] => self.write_label(path),
            [Inline::Value(cell)] => self.write_cell(*cell, ValueContext::Standalone),
            _ => self.write_parts_slow(parts),
        }
    }

    fn write_parts_slow(&mut self, parts: &[Inline<'_>]) {
        let line_continues = self.context.line_continues;
        for (index, part) in parts.iter().enumerate() {
            self.context.line_continues = line_continues || index + 1 < parts.len();
            match *part {
                Inline::Literal("") | Inline::Text("") => {}
                Inline::Markdown(text) if self.is_html => self.write_html_escaped(text),
                Inline::Literal(text) | Inline::Markdown(text) => self.out.push_str(text),
                Inline::Count(count) => self.write_count(count),
                Inline::Text(text) => self.write_string(text, ValueContext::Prose),
                Inline::TextLabel(mark) => self.write_text_label(mark),
                Inline::Label(path) => self.write_label(path),
                Inline::Value(cell) => self.write_cell(cell, ValueContext::Standalone),
                Inline::ItemValue(cell) => self.write_cell(cell, ValueContext::ListItem),
                Inline::NestedValue(cell) => self.write_cell(cell, ValueContext::Flow),
                Inline::Pattern(pieces) => self.write_code_span(&self.format_pattern(pieces)),
                Inline::BarePattern(pieces) => {
                    let pattern = self.format_pattern(pieces);
                    self.write_escaped(&pattern, scan::classify_approximately(&pattern));
                }
                Inline::Parts(parts) => self.write_parts_slow(parts),
                Inline::Strong(parts) => {
                    self.write_emphasis(parts, "**", ["<strong>", "</strong>"])
                }
                Inline::Emphasis(parts) => self.write_emphasis(parts, "*", ["<em>", "</em>"]),
            }
        }
        self.context.line_continues = line_continues;
    }

    fn write_emphasis(&mut self, parts: &[Inline<'_>], delimiter: &str, tags: [&str; 2]) {
        let [open, close] = if self.is_html { tags } else { [delimiter; 2] };
        self.out.push_str(open);
        self.context.in_emphasis = true;
        self.context.line_continues = true;
        self.write_parts(parts);
        self.context.in_emphasis = false;
        self.out.push_str(close);
    }

    fn write_count(&mut self, count: usize) {
        self.out.push_str(itoa::Buffer::new().format(count));
    }

    #[inline]
    pub fn write_cell(&mut self, cell: CellValue<'_>, context: ValueContext) {
        match cell {
            CellValue::Node(node) => self.write_node(node, context),
            CellValue::Missing => {}
            CellValue::DeclaredText(text) if context == ValueContext::Standalone => {
                self.write_data_string(text.as_str(), ValueContext::DeclaredText)
            }
            CellValue::DeclaredText(text) => self.write_data_string(text.as_str(), context),
            CellValue::Count(count) => self.write_count(count),
            CellValue::RowCount(list) => {
                self.write_row_count(list.present_child_count(), list.total_child_count())
            }
            CellValue::Pairs(list) => match PairList::detect(list) {
                Some(pairs) => self.write_pairs(pairs),
                None => self.write_node(list, context),
            },
            CellValue::MovedBelow => self.out.push_str(notation::BELOW),
        }
    }

    /// Writes name-value pairs as `(value by name) {a: 1, b: 2}`.
    fn write_pairs(&mut self, pairs: PairList<'_>) {
        let [name, value] = pairs.get_keys();
        self.out.push_all(["(", value, notation::BY, name, ") {"]);
        let line_continues = std::mem::replace(&mut self.context.line_continues, true);
        for (index, pair) in pairs.iter().enumerate() {
            self.out.push_str(if index > 0 { ", " } else { "" });
            // A pair's name is data, so `Labels::TitleCase` does not apply to it.
            self.write_composed(|out, line| label::push_key(out, pair.name.text(), line));
            self.out.push_str(": ");
            self.write_flow_item(pair.value);
        }
        self.out.push('}');
        self.context.line_continues = line_continues;
    }

    /// Writes `(3 rows)`, or `(2 of 3 rows)` if rows were omitted.
    fn write_row_count(&mut self, shown_count: usize, total_count: usize) {
        self.out.push('(');
        if shown_count < total_count {
            self.write_count(shown_count);
            self.out.push_str(notation::OF);
        }
        self.write_count(total_count);
        self.out
            .push_all([notation::get_row_unit(total_count), ")"]);
    }

    #[inline]
    fn write_node(&mut self, node: Node<'_>, context: ValueContext) {
        match node.kind() {
            kind if kind.is_non_string_scalar() => self.out.push_span(node.span()),
            Kind::Text => {
                self.write_text_label(node.tag());
                self.write_data_string(node.text(), context);
            }
            Kind::TruncatedText => self.write_truncated_string(node, context),
            Kind::Gap => self.write_gap(node.gap_count(), context),
            _ => self.write_container(node, context),
        }
    }

    fn write_gap(&mut self, omitted_count: usize, context: ValueContext) {
        if context == ValueContext::Flow {
            self.out.push_str(&notation::format_item_gap(omitted_count));
        } else {
            self.write_count(omitted_count);
        }
    }

    /// Writes a prefix such as `(terminal) ` if `mark` denotes a transformation of the text.
    fn write_text_label(&mut self, mark: NodeTag) {
        if let Some(label) = notation::get_text_label(mark) {
            self.out.push_all(["(", label, ") "]);
        }
    }

    /// Writes a string of the input, and escapes any part of it that resembles a gap marker.
    fn write_data_string(&mut self, text: &str, context: ValueContext) {
        let classes = context.classify(text);
        if classes & MAYBE_INVISIBLE != 0 && notation::contains_gap_marker(text) {
            self.write_composed(|out, line| quote::push_data_literal(out, text, line.in_cell));
        } else {
            self.write_classified_string(text, classes, context);
        }
    }

    fn write_truncated_string(&mut self, node: Node<'_>, context: ValueContext) {
        if node.tag() != NodeTag::Bytes {
            self.write_text_label(node.tag());
        }
        if node
            .items()
            .any(|part| notation::contains_gap_marker(part.text()))
        {
            self.write_composed(|out, line| quote::push_truncated_literal(out, node, line.in_cell));
        } else {
            self.write_string(&format_truncated_text(node), context);
        }
    }

    #[inline]
    fn write_flow_item(&mut self, node: Node<'_>) {
        let plain_text = plain::get_plain_text::<{ SPECIAL | FLOW | HTML }>(CellValue::Node(node));
        match plain_text.filter(|_| self.context.open_delimiters.is_empty()) {
            Some(text) => self.out.push_span(text),
            None => self.write_node(node, ValueContext::Flow),
        }
    }

    /// Writes a list as `[a, b]`, or an object as `{a: b}`.
    fn write_container(&mut self, node: Node<'_>, context: ValueContext) {
        let is_numeric = |node: Node| matches!(node.kind(), Kind::Number | Kind::List | Kind::Gap);
        if node.node_count() > MAX_SPACED_LIST_NODES + 1 && node.iter_subtree().all(is_numeric) {
            return self.write_numeric_list(node);
        }
        let is_list = node.kind() == Kind::List;
        let may_be_checkbox = context == ValueContext::ListItem && node.node_count() == 2;
        let line_continues = std::mem::replace(&mut self.context.line_continues, true);
        let start = self.out.len();
        self.out.push(if is_list { '[' } else { '{' });
        for (index, child) in node.children().enumerate() {
            if index > 0 {
                self.out.push_str(", ");
            }
            if !is_list && child.kind() != Kind::Gap {
                self.write_label(&[LabelStep::from_field(child)]);
                self.out.push_str(": ");
            }
            // Unquoted, `- [x]` would be parsed as a task list item.
            if may_be_checkbox && child.kind() == Kind::Text && matches!(child.text(), "x" | "X") {
                self.write_literal(child.text());
            } else {
                self.write_flow_item(child);
            }
        }
        self.out.push(if is_list { ']' } else { '}' });
        // A line that starts with `["a]: b"]` would be parsed as a link reference definition.
        let starts_block = self.context.block_start == Some(start);
        if is_list && starts_block && self.out.flush()[start..].contains("]:") {
            self.out.flush().insert(start, '\\');
        }
        self.context.line_continues = line_continues;
    }

    fn write_numeric_list(&mut self, list: Node<'_>) {
        self.out.push('[');
        for (index, item) in list.children().enumerate() {
            if index > 0 {
                self.out.push(',');
            }
            match item.kind() {
                Kind::List => self.write_numeric_list(item),
                _ => self.write_node(item, ValueContext::Flow),
            }
        }
        self.out.push(']');
    }

    /// Writes `text`, quoted and escaped as `context` requires.
    pub fn write_string(&mut self, text: &str, context: ValueContext) {
        self.write_classified_string(text, context.classify(text), context);
    }

    fn write_classified_string(&mut self, text: &str, classes: ByteClasses, context: ValueContext) {
        match quote::choose_quoting(text, classes, context, self.context.in_cell) {
            Quoting::JsonLiteral => self.write_literal(text),
            Quoting::Quotes => self.write_quoted(text, classes),
            Quoting::None => self.write_escaped(text, classes),
        }
    }

    fn write_literal(&mut self, text: &str) {
        self.write_composed(|out, line| quote::push_literal(out, text, line.in_cell));
    }

    /// Writes `text` in double quotes. If that would require backslashes, writes a code span
    /// instead, which also identifies the value as a string.
    fn write_quoted(&mut self, text: &str, classes: ByteClasses) {
        let needs_backslashes =
            classes & (MARKUP | FLOW) != 0 && text.bytes().any(|byte| matches!(byte, b'"' | b'\\'));
        let open_delimiters = if classes & MARKUP == 0 {
            Some(self.context.open_delimiters)
        } else {
            self.scan_markup(text, false)
        };
        match open_delimiters.filter(|_| !needs_backslashes) {
            None => self.write_code_span(text),
            Some(_) if self.is_html => self.write_html_between("&quot;", text, "&quot;"),
            Some(open_delimiters) => {
                self.context.open_delimiters = open_delimiters;
                self.out.push('"');
                self.write_pipe_escaped(text);
                self.out.push('"');
            }
        }
    }

    /// Builds a string with `compose`, and writes it escaped as one unit.
    fn write_composed(&mut self, compose: impl FnOnce(&mut String, LineContext)) {
        let mut text = std::mem::take(&mut self.scratch);
        text.clear();
        text.reserve(256);
        compose(&mut text, self.context);
        self.write_escaped(&text, scan::classify_approximately(&text));
        self.scratch = text;
    }

    /// Writes `path`, with a fast path for a single key that needs no conversion or escaping.
    #[inline]
    fn write_label(&mut self, path: &[LabelStep<'_>]) {
        if let [LabelStep::Key { name, is_word }] = *path
            && is_word
            && self.labels == Labels::Keys
            && self.context.open_delimiters.is_empty()
        {
            self.out.push_span(name);
        } else {
            self.write_label_slow(path);
        }
    }

    fn write_label_slow(&mut self, path: &[LabelStep<'_>]) {
        let labels = self.labels;
        let is_plain_step =
            |step: &LabelStep<'_>| !matches!(step, LabelStep::Key { is_word: false, .. });
        // Other steps start with a bracket, which could open a block.
        let is_plain = matches!(path, [LabelStep::Key { .. } | LabelStep::Synthetic(_), ..])
            && path.iter().all(is_plain_step)
            && self.context.open_delimiters.is_empty()
            && !(labels == Labels::TitleCase && self.context.in_heading);
        if !is_plain {
            return self
                .write_composed(|out, line| label::push_quoted_path(out, path, labels, line));
        }
        _ = label::write_path(&mut self.out, path, |out, name, _| match labels {
            Labels::Keys => out.push_span(name),
            Labels::TitleCase => _ = label::write_title_case(out, name.as_str()),
        });
    }

    /// Formats a pattern such as `https://example.com/${id}`.
    fn format_pattern(&self, pieces: &[PatternSegment<'_>]) -> String {
        let mut pattern = String::with_capacity(256);
        for piece in pieces {
            let (path, suffix) = match *piece {
                PatternSegment::Placeholder(path) => (path, ""),
                PatternSegment::SuffixPlaceholder(path) => (path, notation::END_ANNOTATION),
                PatternSegment::Literal(text) => {
                    pattern.push_str(text);
                    continue;
                }
            };
            pattern.push_str(notation::PLACEHOLDER_DELIMITERS[0]);
            label::push_quoted_path(&mut pattern, path, self.labels, self.context);
            pattern.extend([suffix, notation::PLACEHOLDER_DELIMITERS[1]]);
        }
        pattern
    }

    /// Writes `text` so that none of it is parsed as markup. `classes` must include the class of
    /// every byte in `text`.
    #[inline]
    fn write_escaped(&mut self, text: &str, classes: ByteClasses) {
        let is_block_start = self.context.block_start == Some(self.out.len());
        if self.is_html && classes & HTML != 0 {
            self.write_html_escaped(text);
        } else if self.is_html {
            self.out.push_str(text);
        } else if (is_block_start && markdown_syntax::starts_block(text))
            || (self.context.in_heading && text.ends_with('#'))
        {
            self.write_code_span(text);
        } else if classes & (MARKUP | PIPE) == 0 {
            self.out.push_str(text);
        } else if let Some(open_delimiters) = self.scan_markup(text, !self.context.line_continues) {
            self.context.open_delimiters = open_delimiters;
            self.write_pipe_escaped(text);
        } else {
            self.write_code_span(text);
        }
    }

    /// Returns the delimiters that are open after `text`, or `None` if `text` contains syntax that
    /// is active in the current context.
    fn scan_markup(&self, text: &str, ends_line: bool) -> Option<OpenDelimiters> {
        if self.context.in_emphasis && text.contains(['*', '~']) {
            return None;
        }
        self.context.open_delimiters.scan_text(text, ends_line)
    }

    pub fn write_code_span(&mut self, text: &str) {
        if self.is_html {
            return self.write_html_between("<code>", text, "</code>");
        }
        let backtick_count = markdown_syntax::count_code_span_backticks(text);
        let padding = usize::from(text.starts_with('`') || text.ends_with('`'));
        self.out.push_repeated('`', backtick_count);
        self.out.push_repeated(' ', padding);
        self.write_pipe_escaped(text);
        self.out.push_repeated(' ', padding);
        self.out.push_repeated('`', backtick_count);
    }

    /// Writes `text` unchanged, except that pipes are escaped in a table cell.
    pub fn write_pipe_escaped(&mut self, text: &str) {
        let mut copied_len = 0;
        if self.context.in_cell {
            for offset in memchr::memchr_iter(b'|', text.as_bytes()) {
                self.out.push_str(&text[copied_len..offset]);
                self.out.push('\\');
                copied_len = offset;
            }
        }
        self.out.push_str(&text[copied_len..]);
    }

    /// Writes the HTML-escaped `text` between the unescaped `prefix` and `suffix`.
    #[inline]
    pub fn write_html_between(&mut self, prefix: &str, text: &str, suffix: &str) {
        self.out.push_str(prefix);
        self.write_html_escaped(text);
        self.out.push_str(suffix);
    }

    fn write_html_escaped(&mut self, text: &str) {
        let mut copied_len = 0;
        for offset in scan::find_all::<HTML>(text) {
            let entity = match text.as_bytes()[offset] {
                b'&' => "&amp;",
                b'<' => "&lt;",
                b'>' => "&gt;",
                b'"' => "&quot;",
                _ => "&#39;",
            };
            self.out.push_all([&text[copied_len..offset], entity]);
            copied_len = offset + 1;
        }
        self.out.push_str(&text[copied_len..]);
    }
}
