//! The interface between layout and a renderer. Layout passes all text unescaped.

use super::grid::{CellEncoding, ColumnLink, ColumnState, Grid, GridCell, GridColumn};
use super::inline::Inline::{self, Label, Literal};
use super::inline::{CellValue, LabelStep};
use crate::notation::{self, ElementNoun};
use crate::value::{Node, NodeTag};

/// Receives the blocks of a document in order.
pub(crate) trait Sink {
    fn write_line(&mut self, line: LineKind, parts: &[Inline<'_>]);
    /// Writes the bullet `label: value` at nesting `depth`.
    fn write_field(&mut self, depth: usize, label: &[Inline<'_>], value: CellValue<'_>);
    /// Writes the bullet `label:`, followed by `text` in an unindented code fence.
    fn write_fenced_field(&mut self, label: &[Inline<'_>], text: Node<'_>);
    fn write_table(&mut self, table: TableView<'_>);
    /// Writes `text` verbatim in a code fence.
    fn write_fenced_text(&mut self, text: &str, language: &str, mark: NodeTag);
    /// Writes `text`, which is already markdown.
    fn write_prose(&mut self, text: &str);
    fn write_json(&mut self, value: Node<'_>);
    /// Writes a horizontal rule.
    fn write_horizontal_rule(&mut self);
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LineKind {
    /// A heading at this level, followed by a blank line.
    Title(usize),
    /// A heading at this level.
    Section(usize),
    Paragraph,
    /// A paragraph that introduces the bullets after it.
    Intro,
    /// A bullet at this nesting depth.
    Bullet(usize),
}

/// A renderer's view of one table: its headers, and its cells by row and column index.
#[derive(Clone, Copy)]
pub(crate) struct TableView<'t> {
    pub(super) grid: &'t Grid<'t>,
    /// Never empty.
    pub(super) columns: &'t [GridColumn],
}

impl<'t> TableView<'t> {
    pub fn count_rows(self) -> usize {
        self.grid.count_rows()
    }

    pub fn count_columns(self) -> usize {
        self.columns.len()
    }

    /// Fast path for a cell that is a single value. Returns `None` if it has several parts.
    #[inline(always)]
    pub fn get_value(self, row: usize, column: usize) -> Option<CellValue<'t>> {
        let column = &self.columns[column];
        if column.encoding == CellEncoding::Value {
            let node = self.grid.get_node(column, row);
            return Some(node.map_or(CellValue::Missing, CellValue::Node));
        }
        match self.grid.get_cell(column, row) {
            GridCell::Value(value) => Some(value),
            _ => None,
        }
    }

    /// Calls `write` with the parts of any cell.
    pub fn with_cell_parts(self, row: usize, column: usize, write: impl FnOnce(&[Inline<'_>])) {
        match self.grid.get_cell(&self.columns[column], row) {
            GridCell::Value(value) => write(&[Inline::Value(value)]),
            GridCell::SameAsRow(first_row) => write(&self.format_reference(first_row)),
            GridCell::OtherFields => write(&self.format_other_fields(row)),
        }
    }

    /// Calls `write` with the parts of the header of `column`.
    #[inline]
    pub fn with_header_parts(self, column: usize, write: impl FnOnce(&[Inline<'_>])) {
        let column = &self.columns[column];
        let path = self.grid.get_path(column);
        match (column.link, column.encoding) {
            (ColumnLink::Parent, _) => {
                write(&[
                    Literal(notation::PARENT),
                    format_id_label(path),
                    Literal(")"),
                ]);
            }
            (ColumnLink::Object(id_path), _) => {
                let id = format_id_label(self.grid.resolve_path(id_path));
                write(&[Label(path), Literal(notation::LINK_TO), id, Literal(")")]);
            }
            (_, CellEncoding::DeclaredText) => {
                write(&[Label(path), Literal(notation::TEXT_ANNOTATION)])
            }
            (_, CellEncoding::StripPrefix(_)) => {
                write(&[Label(path), Literal(notation::END_ANNOTATION)])
            }
            _ => write(&[Label(path)]),
        }
    }

    fn format_reference(self, row: usize) -> [Inline<'t>; 6] {
        let [prefix, label, verb, id] = format_row_name(self.grid, row, Inline::NestedValue);
        let open = Literal(notation::SAME_AS);
        [open, prefix, label, verb, id, Literal(")")]
    }

    /// Formats the values of `row` in the folded columns as `{a: 1, b: 2}`. Empty if it has none.
    fn format_other_fields(self, row: usize) -> Vec<Inline<'t>> {
        let mut parts = Vec::new();
        let columns = self.grid.columns.iter();
        for column in columns.filter(|column| column.state == ColumnState::Folded) {
            let separator = Literal(if parts.is_empty() { "{" } else { ", " });
            let label = [separator, Label(self.grid.get_path(column)), Literal(": ")];
            match self.grid.get_cell(column, row) {
                GridCell::Value(CellValue::Missing) | GridCell::OtherFields => {}
                GridCell::Value(value) => {
                    parts.extend(label.into_iter().chain([Inline::NestedValue(value)]));
                }
                GridCell::SameAsRow(first_row) => {
                    parts.extend(label.into_iter().chain(self.format_reference(first_row)));
                }
            }
        }
        if !parts.is_empty() {
            parts.push(Literal("}"));
        }
        parts
    }
}

/// Formats the label of an id inside parentheses, where a synthetic key needs no second pair.
fn format_id_label<'a>(path: &'a [LabelStep<'a>]) -> Inline<'a> {
    match path {
        [LabelStep::Synthetic(key)] => Literal(key),
        _ => Label(path),
    }
}

/// Formats `where id is 41` or `in row 3`. `quote_id` selects the quoting rules for the id.
pub(super) fn format_row_name<'g>(
    grid: &'g Grid<'g>,
    row: usize,
    quote_id: fn(CellValue<'g>) -> Inline<'g>,
) -> [Inline<'g>; 4] {
    let id_column = &grid.columns[grid.id_column.expect("referenced rows have an id column")];
    let id = quote_id(grid.get_value(id_column, row));
    match grid.get_path(id_column) {
        [LabelStep::Synthetic(notation::ROW)] => format_numbered_name(ElementNoun::Row, id),
        path => [
            Literal(notation::WHERE),
            Label(path),
            Literal(notation::IS),
            id,
        ],
    }
}

/// Formats `in row 3` or `in item 3`, padded to the length that [`format_row_name`] returns.
pub(super) fn format_numbered_name(noun: ElementNoun, number: Inline<'_>) -> [Inline<'_>; 4] {
    let prefix = Literal(noun.get_number_prefix());
    [prefix, Literal(""), Literal(""), number]
}
