//! Rules for large cells: a duplicate becomes a reference to an earlier row, and a long or fenced
//! text moves below the table.

use crate::layout::context::LayoutContext;
use crate::layout::cost::{self, Tokens};
use crate::layout::duplicates::{DuplicateIndex, is_large_value, must_be_verbatim};
use crate::layout::grid::{CellEncoding, ColumnLink, ColumnState, Grid, GridColumn};
use crate::layout::inline::CellValue;
use crate::layout::limits::MAX_CELL_CHARS;
use crate::layout::settings::Layout;
use crate::value::{Kind, Node, NodeTag};

/// A column of shorter strings is not searched for duplicates.
const MIN_DUPLICATE_MEAN_BYTES: usize = 48;
/// References must save the column's cost divided by this. A few isolated ones only distract.
const MIN_SAVING_DIVISOR: usize = 5;
/// A column with more short multi-line strings is data to scan, not text to copy. They stay in
/// their cells, which saves about two dozen tokens per fence.
const MAX_FENCES_PER_COLUMN: usize = 40;

/// The cells of one column that equal an earlier cell.
pub struct DuplicateCells {
    pub column: usize,
    pub cells: Vec<DuplicateCell>,
}

pub struct DuplicateCell {
    pub row: usize,
    pub first_row: usize,
    cost: Tokens,
}

/// Finds the duplicates in each column of large values.
pub fn find_duplicate_cells(grid: &Grid<'_>) -> Vec<DuplicateCells> {
    let mut duplicates = Vec::new();
    for (index, column) in grid.columns.iter().enumerate() {
        let values = &column.values;
        let has_long_strings = values.contains(Kind::Text)
            && values.total_bytes >= MIN_DUPLICATE_MEAN_BYTES * values.count;
        if (has_long_strings || values.has_containers())
            && values.count > 1
            && matches!(column.state, ColumnState::Visible | ColumnState::Folded)
            && column.has_complete_values()
        {
            duplicates.extend(DuplicateCells::find(grid, index));
        }
    }
    duplicates
}

impl DuplicateCells {
    fn find(grid: &Grid<'_>, column: usize) -> Option<Self> {
        let mut first_rows = DuplicateIndex::new();
        let mut cells = Vec::new();
        for row in 0..grid.count_rows() {
            if let Some(node) = grid.get_node(&grid.columns[column], row)
                && is_large_value(node)
                && let Some(first_row) = first_rows.find_or_insert(node, row)
                && !must_be_verbatim(node)
            {
                cells.push(DuplicateCell {
                    row,
                    first_row,
                    cost: cost::estimate_value(node),
                });
            }
        }
        (!cells.is_empty()).then_some(Self { column, cells })
    }

    /// Keeps only the cells that are worth replacing at `reference_cost` each, and returns the
    /// saving.
    pub fn retain_profitable(&mut self, grid: &Grid<'_>, reference_cost: Tokens) -> Tokens {
        let min_cost = reference_cost + cost::MIN_REFERENCE_SAVING;
        self.cells.retain(|cell| cell.cost >= min_cost);
        let saving = self.cells.iter().map(|c| c.cost - reference_cost).sum();
        let column = &grid.columns[self.column];
        if saving * MIN_SAVING_DIVISOR < column.values.count * grid.estimate_cell_cost(column) {
            self.cells.clear();
            return 0;
        }
        saving
    }
}

/// A cell whose value is written below the table.
pub struct MovedText<'a> {
    pub column: usize,
    pub row: usize,
    pub value: Node<'a>,
}

/// Finds the values that contain a fenced string, and the long strings in columns of long strings.
/// The result is in column-major order.
pub fn find_texts_to_move<'a>(grid: &Grid<'a>, context: &LayoutContext<'_>) -> Vec<MovedText<'a>> {
    let fenced = context.fenced;
    let all_rows = 0..grid.count_rows();
    let mut fenced_rows = Vec::new();
    if !fenced.is_empty() && grid.list.is_none_or(|list| fenced.has_any_in(list)) {
        let rows = all_rows.clone();
        fenced_rows.extend(rows.filter(|&row| fenced.has_any_in(grid.get_row(row))));
    }
    let mut texts = Vec::new();
    for (index, column) in grid.columns.iter().enumerate() {
        let is_long_column = column.values.total_bytes >= MAX_CELL_CHARS * all_rows.len()
            && context.settings.layout == Layout::Auto
            && has_long_cells(grid, column);
        let may_have_fences = !fenced_rows.is_empty()
            && (column.values.contains(Kind::Text) || column.values.has_containers());
        if !(is_long_column || may_have_fences)
            || !(column.is_visible() || column.state == ColumnState::Folded)
            || column.link != ColumnLink::None
        {
            continue;
        }
        let rows: &mut dyn Iterator<Item = usize> = if is_long_column {
            &mut all_rows.clone()
        } else {
            &mut fenced_rows.iter().copied()
        };
        let initial_len = texts.len();
        for row in rows {
            if let CellValue::Node(value) | CellValue::Pairs(value) = grid.get_value(column, row)
                && ((is_long_column && is_long_string(value)) || fenced.has_any_in(value))
            {
                let column = index;
                texts.push(MovedText { column, row, value });
            }
        }
        if !is_long_column && texts.len() - initial_len > MAX_FENCES_PER_COLUMN {
            let column_texts = texts.split_off(initial_len).into_iter();
            texts.extend(column_texts.filter(|text| is_long_or_excerpt(text.value)));
        }
    }
    texts
}

/// Returns true if the mean length of the cells of `column` is at least `MAX_CELL_CHARS`.
pub fn has_long_cells(grid: &Grid<'_>, column: &GridColumn) -> bool {
    let mut total_chars = 0;
    column.encoding == CellEncoding::Value
        && grid.get_nodes(column).any(|node| {
            total_chars += match node.kind() {
                Kind::Text => node.text().chars().count(),
                _ => node.estimate_inline_bytes(),
            };
            total_chars >= MAX_CELL_CHARS * grid.count_rows()
        })
}

pub fn contains_excerpt(value: Node<'_>) -> bool {
    value
        .iter_subtree()
        .any(|node| node.tag() == NodeTag::Excerpt)
}

fn is_long_string(value: Node<'_>) -> bool {
    value.kind() == Kind::Text && value.span().len() > MAX_CELL_CHARS
}

fn is_long_or_excerpt(value: Node<'_>) -> bool {
    value.estimate_inline_bytes() > MAX_CELL_CHARS || contains_excerpt(value)
}
