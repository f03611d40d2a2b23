//! Renders blocks as HTML that is safe to insert into a page.

use super::code_block::CodeBlock;
use super::inline::{InlineWriter, LineContext};
use super::quote::ValueContext;
use super::scan::{HTML, SPECIAL};
use super::{Style, invisible, json, plain};
use crate::layout::{CellValue, Inline, LineKind, Sink, TableView};
use crate::value::{Node, NodeTag};

const HEADING_TAGS: [&str; 6] = ["h1", "h2", "h3", "h4", "h5", "h6"];

pub(super) struct HtmlRenderer {
    writer: InlineWriter,
    /// The number of unclosed `<ul>` elements, each of which has an unclosed `<li>`.
    list_depth: usize,
}

impl HtmlRenderer {
    #[inline]
    pub fn new(style: Style, capacity: usize) -> Self {
        Self {
            writer: InlineWriter::new(style, capacity),
            list_depth: 0,
        }
    }

    pub fn finish(&mut self) -> String {
        self.close_lists(0);
        self.writer.out.take_string()
    }

    fn close_lists(&mut self, max_depth: usize) {
        while self.list_depth > max_depth {
            self.writer.out.push_str("</li></ul>");
            self.list_depth -= 1;
        }
    }

    fn start_block(&mut self) {
        self.close_lists(0);
        self.writer.context = LineContext::default();
        if !self.writer.out.is_empty() {
            self.writer.out.push('\n');
        }
    }

    /// Opens a list item at the zero-based `depth`, and writes `parts` into it.
    fn start_list_item(&mut self, depth: usize, parts: &[Inline<'_>]) {
        self.close_lists(depth + 1);
        if self.list_depth == 0 {
            self.start_block();
        }
        let is_first = self.list_depth <= depth;
        let tags = if is_first { "<ul><li>" } else { "</li>\n<li>" };
        self.writer.out.push_str(tags);
        self.list_depth = depth + 1;
        self.writer.write_parts(parts);
    }

    #[inline]
    fn write_element(&mut self, tag: &str, parts: &[Inline<'_>]) {
        self.writer.out.push_all(["<", tag, ">"]);
        self.writer.write_parts(parts);
        self.writer.out.push_all(["</", tag, ">"]);
    }

    fn write_code_block(&mut self, block: &CodeBlock<'_>) {
        let writer = &mut self.writer;
        if !block.info_string.is_empty() {
            writer.out.push_all(["<p>(", &block.info_string, ")</p>"]);
        }
        writer.write_html_between("<pre><code>", &block.text, "</code></pre>");
    }

    #[inline]
    fn write_cell(&mut self, cell: CellValue<'_>) {
        match plain::get_plain_text::<{ SPECIAL | HTML }>(cell) {
            Some(text) => self.writer.out.push_span(text),
            None => self.writer.write_cell(cell, ValueContext::Standalone),
        }
    }
}

impl Sink for HtmlRenderer {
    fn write_line(&mut self, line: LineKind, parts: &[Inline<'_>]) {
        let tag = match line {
            LineKind::Bullet(depth) => return self.start_list_item(depth, parts),
            LineKind::Title(level) | LineKind::Section(level) => HEADING_TAGS[level - 1],
            LineKind::Paragraph | LineKind::Intro => "p",
        };
        self.start_block();
        self.write_element(tag, parts);
    }

    fn write_field(&mut self, depth: usize, label: &[Inline<'_>], value: CellValue<'_>) {
        self.start_list_item(depth, label);
        self.writer.out.push_str(": ");
        self.write_cell(value);
    }

    fn write_fenced_field(&mut self, label: &[Inline<'_>], text: Node<'_>) {
        self.start_list_item(0, label);
        self.writer.out.push(':');
        self.write_code_block(&CodeBlock::from_node(text));
    }

    fn write_table(&mut self, table: TableView<'_>) {
        self.start_block();
        self.writer.out.push_str("<table>\n<thead><tr>");
        for column in 0..table.count_columns() {
            table.with_header_parts(column, |parts| self.write_element("th", parts));
        }
        self.writer.out.push_str("</tr></thead>\n<tbody>\n");
        for row in 0..table.count_rows() {
            self.writer.out.push_str("<tr>");
            for column in 0..table.count_columns() {
                self.writer.out.push_str("<td>");
                match table.get_value(row, column) {
                    Some(cell) => self.write_cell(cell),
                    None => {
                        table.with_cell_parts(row, column, |parts| self.writer.write_parts(parts))
                    }
                }
                self.writer.out.push_str("</td>");
            }
            self.writer.out.push_str("</tr>\n");
        }
        self.writer.out.push_str("</tbody>\n</table>");
    }

    fn write_fenced_text(&mut self, text: &str, _language: &str, mark: NodeTag) {
        self.start_block();
        self.write_code_block(&CodeBlock::new(text.into(), "", mark, &[]));
    }

    /// Writes markdown as literal text, since converting it would pass its tags and links through.
    fn write_prose(&mut self, text: &str) {
        if text.contains('\n') {
            return self.write_fenced_text(text, "", NodeTag::None);
        }
        self.start_block();
        let text = invisible::escape_block(text);
        self.writer.write_html_between("<p>", &text, "</p>");
    }

    fn write_json(&mut self, value: Node<'_>) {
        self.write_fenced_text(&json::format_pretty(value), "json", NodeTag::None);
    }

    fn write_horizontal_rule(&mut self) {
        self.start_block();
        self.writer.out.push_str("<hr/>");
    }
}
