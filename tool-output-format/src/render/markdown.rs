//! Renders blocks as GitHub-flavoured markdown.

use super::code_block::CodeBlock;
use super::inline::{InlineWriter, LineContext};
use super::markdown_syntax::CodeFence;
use super::quote::ValueContext;
use super::scan::SPECIAL;
use super::{Style, TableStyle, invisible, json, plain};
use crate::layout::{CellValue, Inline, LineKind, Sink, TableView};
use crate::value::{Node, NodeTag};

/// The display width of `---`.
const MIN_COLUMN_WIDTH: usize = 3;
/// A cell with a larger display width is ignored for alignment, so that it does not pad every row.
const MAX_COLUMN_WIDTH: usize = 60;

pub(super) struct MarkdownRenderer {
    writer: InlineWriter,
    table_style: TableStyle,
    /// The previous block, if it was a line.
    previous_line: Option<LineKind>,
}

impl MarkdownRenderer {
    #[inline]
    pub fn new(style: Style, capacity: usize) -> Self {
        Self {
            writer: InlineWriter::new(style, capacity),
            table_style: style.table_style,
            previous_line: None,
        }
    }

    #[inline]
    pub fn finish(&mut self) -> String {
        self.writer.out.take_string()
    }

    /// Writes the separator before a block. `line` is `None` if the block is not a line.
    #[inline(always)]
    fn start_block(&mut self, line: Option<LineKind>) {
        let omit_blank_line = match self.previous_line {
            Some(LineKind::Section(_)) => {
                matches!(line, None | Some(LineKind::Intro | LineKind::Bullet(_)))
            }
            Some(LineKind::Intro | LineKind::Bullet(_)) => {
                matches!(line, Some(LineKind::Bullet(_)))
            }
            _ => false,
        };
        if omit_blank_line {
            self.writer.out.push('\n');
        } else if !self.writer.out.is_empty() {
            self.writer.out.push_str("\n\n");
        }
        self.previous_line = line;
    }

    /// Always inlined, like `start_block`, so that both are specialized for bullets in `field`.
    #[inline(always)]
    fn start_line(&mut self, line: LineKind) {
        self.start_block(Some(line));
        let out = &mut self.writer.out;
        match line {
            LineKind::Title(level) | LineKind::Section(level) => {
                out.push_str(&"###### "[6 - level..])
            }
            LineKind::Bullet(depth) => {
                out.push_repeated(' ', 2 * depth);
                out.push_str("- ");
            }
            LineKind::Paragraph | LineKind::Intro => {}
        }
        let in_heading = matches!(line, LineKind::Title(_) | LineKind::Section(_));
        self.writer.context = LineContext {
            in_heading,
            block_start: (!in_heading).then_some(out.len()),
            ..LineContext::default()
        };
    }

    /// Writes an unindented code block. The output must be at the start of a line.
    fn write_code_block(&mut self, text: &str, info_string: &str, fence: CodeFence) {
        let out = &mut self.writer.out;
        out.push_repeated(fence.character, fence.len);
        out.push_all([info_string, "\n", text, "\n"]);
        out.push_repeated(fence.character, fence.len);
    }

    /// Writes a cell of the body, followed by `suffix`, which should be a constant.
    ///
    /// This function and its fast path are always inlined, so that a row compiles to one loop. That
    /// saves 23% of all instructions on 200 typed rows.
    #[inline(always)]
    fn write_body_cell(&mut self, table: TableView<'_>, row: usize, column: usize, suffix: &str) {
        let cell = table.get_value(row, column);
        if let Some(text) = cell.and_then(plain::get_plain_text::<SPECIAL>) {
            self.writer.out.push_span_with_suffix(text, suffix);
        } else {
            self.write_cell_slow(table, Some(row), column, false);
            self.writer.out.push_str(suffix);
        }
    }

    /// Writes a cell of `row`, or of the header if `row` is `None`. `starts_line` is true if no
    /// pipe precedes the cell, so that its text could open a block.
    #[inline]
    fn write_cell(
        &mut self,
        table: TableView<'_>,
        row: Option<usize>,
        column: usize,
        starts_line: bool,
    ) {
        match row {
            Some(row) if !starts_line => self.write_body_cell(table, row, column, ""),
            _ => self.write_cell_slow(table, row, column, starts_line),
        }
    }

    fn write_cell_slow(
        &mut self,
        table: TableView<'_>,
        row: Option<usize>,
        column: usize,
        starts_line: bool,
    ) {
        self.writer.context = LineContext {
            in_cell: true,
            block_start: starts_line.then_some(self.writer.out.len()),
            ..LineContext::default()
        };
        match row {
            Some(row) => table.with_cell_parts(row, column, |parts| self.writer.write_parts(parts)),
            None => table.with_header_parts(column, |parts| self.writer.write_parts(parts)),
        }
    }

    fn write_compact_table(&mut self, table: TableView<'_>) {
        self.writer.out.push('|');
        for column in 0..table.count_columns() {
            self.write_cell(table, None, column, false);
            self.writer.out.push('|');
        }
        self.writer.out.push_str("\n|");
        (0..table.count_columns()).for_each(|_| self.writer.out.push_str("-|"));
        for row in 0..table.count_rows() {
            self.writer.out.push_str("\n|");
            for column in 0..table.count_columns() {
                self.write_body_cell(table, row, column, "|");
            }
        }
    }

    /// Writes a table with spaces around its pipes, and pads the cells if `widths` is given.
    fn write_spaced_table(&mut self, table: TableView<'_>, widths: Option<&[usize]>) {
        let has_outer_pipes = widths.is_some() || needs_outer_pipes(table);
        // Line 0 is the header row, and line 1 is the delimiter row.
        for line_index in 0..table.count_rows() + 2 {
            if line_index > 0 {
                self.writer.out.push('\n');
            }
            for column in 0..table.count_columns() {
                if column > 0 {
                    self.writer.out.push_str(" | ");
                } else if has_outer_pipes {
                    self.writer.out.push_str("| ");
                }
                let start = self.writer.out.len();
                let width = widths.map(|widths| widths[column]);
                if line_index == 1 {
                    let dash_count = width.unwrap_or(MIN_COLUMN_WIDTH);
                    self.writer.out.push_repeated('-', dash_count);
                } else {
                    let starts_line = column == 0 && !has_outer_pipes;
                    self.write_cell(table, line_index.checked_sub(2), column, starts_line);
                }
                if let Some(width) = width {
                    let padding = width.saturating_sub(self.writer.out.measure_width_from(start));
                    self.writer.out.push_repeated(' ', padding);
                }
            }
            if has_outer_pipes {
                self.writer.out.push_str(" |");
            }
        }
    }

    /// Returns the display width to which `column` is padded. Each cell is measured by writing it
    /// and truncating the output again.
    fn measure_column_width(&mut self, table: TableView<'_>, column: usize) -> usize {
        let start = self.writer.out.len();
        let mut column_width = MIN_COLUMN_WIDTH;
        for row in [None].into_iter().chain((0..table.count_rows()).map(Some)) {
            self.write_cell(table, row, column, false);
            let cell_width = self.writer.out.measure_width_from(start);
            self.writer.out.truncate(start);
            if cell_width <= MAX_COLUMN_WIDTH {
                column_width = column_width.max(cell_width);
            }
        }
        column_width
    }
}

/// Returns true if `table` has one column, or if a row may start or end with an empty cell.
fn needs_outer_pipes(table: TableView<'_>) -> bool {
    let last_column = table.count_columns() - 1;
    let may_be_empty = |row, column| {
        matches!(
            table.get_value(row, column),
            None | Some(CellValue::Missing)
        )
    };
    last_column == 0
        || (0..table.count_rows()).any(|row| may_be_empty(row, 0) || may_be_empty(row, last_column))
}

impl Sink for MarkdownRenderer {
    fn write_line(&mut self, line: LineKind, parts: &[Inline<'_>]) {
        self.start_line(line);
        self.writer.write_parts(parts);
    }

    fn write_field(&mut self, depth: usize, label: &[Inline<'_>], value: CellValue<'_>) {
        self.start_line(LineKind::Bullet(depth));
        let plain_text = plain::get_plain_text::<SPECIAL>(value);
        self.writer.context.line_continues = true;
        self.writer.write_parts(label);
        self.writer.context.line_continues = false;
        self.writer.out.push_str(": ");
        match plain_text.filter(|_| self.writer.context.open_delimiters.is_empty()) {
            Some(text) => self.writer.out.push_span(text),
            None => self.writer.write_cell(value, ValueContext::Standalone),
        }
    }

    fn write_fenced_field(&mut self, label: &[Inline<'_>], text: Node<'_>) {
        self.write_line(LineKind::Bullet(0), label);
        self.writer.out.push_str(":\n");
        let block = CodeBlock::from_node(text);
        self.write_code_block(&block.text, &block.info_string, block.fence);
    }

    fn write_table(&mut self, table: TableView<'_>) {
        self.start_block(None);
        match self.table_style {
            TableStyle::Spaced => self.write_spaced_table(table, None),
            TableStyle::Aligned => {
                let widths: Vec<usize> = (0..table.count_columns())
                    .map(|column| self.measure_column_width(table, column))
                    .collect();
                self.write_spaced_table(table, Some(&widths));
            }
            _ => self.write_compact_table(table),
        }
    }

    fn write_fenced_text(&mut self, text: &str, language: &str, mark: NodeTag) {
        self.start_block(None);
        let block = CodeBlock::new(text.into(), language, mark, &[]);
        // The newline before the closing fence represents the trailing newline of the text.
        let text = block.text.strip_suffix('\n').unwrap_or(&block.text);
        self.write_code_block(text, &block.info_string, block.fence);
    }

    fn write_prose(&mut self, text: &str) {
        self.start_block(None);
        self.writer.out.push_str(&invisible::escape_block(text));
    }

    fn write_json(&mut self, value: Node<'_>) {
        self.start_block(None);
        let json = json::format_pretty(value);
        self.write_code_block(&json, "json", CodeFence::choose_for(&json));
    }

    fn write_horizontal_rule(&mut self) {
        self.write_prose("---");
    }
}
