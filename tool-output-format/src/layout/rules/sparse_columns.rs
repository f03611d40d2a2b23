//! Selects mostly empty columns to write as `key: value` instead, because a value in a run of empty
//! cells is hard to match to its header.
//!
//! That repeats the key in each row that has the field. So the sparsest columns are selected first,
//! and only while the table is too wide or the added cost is small.

use std::ops::Range;

use crate::layout::cost::{self, Tokens};
use crate::layout::grid::{ColumnState, Grid};
use crate::layout::inline::{LabelStep, exceeds_label_limit};
use crate::layout::limits::MAX_TABLE_COLUMNS;
use crate::schema::shapes::ItemShape;
use crate::value::Kind;

/// Fewer sparse columns are readable as they are.
const MIN_SPARSE_COLUMNS: usize = 5;
/// The added cost is at most the table's cost divided by this, unless the table is too wide.
const MAX_COST_DIVISOR: usize = 16;

/// A field that fewer than half of the rows have a value for.
pub struct SparseField {
    pub columns: Range<usize>,
    /// If the field is a flattened object, its index. Its columns are collapsed into the first.
    pub object: Option<usize>,
    /// Most rows do not even have the key, so the field moves to the `(other fields)` column.
    pub should_fold: bool,
    value_count: usize,
    visible_column_count: usize,
}

/// Returns the fields to collapse or fold, sparsest first.
pub fn propose_sparse_fields(grid: &Grid<'_>) -> Vec<SparseField> {
    let visible = grid.get_visible_columns();
    let sparse = visible.clone().filter(|c| is_sparse(grid, c.values.count));
    let sparse_count = sparse.count();
    if sparse_count == 0 {
        return Vec::new();
    }
    let mut table_width = visible.count();
    if sparse_count < MIN_SPARSE_COLUMNS && table_width <= MAX_TABLE_COLUMNS {
        return Vec::new();
    }
    let mut fields = find_sparse_fields(grid);
    fields.sort_by_key(|field| field.value_count);
    let mut cost_budget = grid.estimate_columns_cost(&grid.columns) / MAX_COST_DIVISOR;
    fields.retain(|field| {
        let (column_cost, inline_cost) = estimate_overheads(grid, field);
        if table_width <= MAX_TABLE_COLUMNS && inline_cost > column_cost + cost_budget {
            return false;
        }
        cost_budget = (cost_budget + column_cost).saturating_sub(inline_cost);
        table_width -= field.visible_column_count - usize::from(!field.should_fold);
        true
    });
    fields
}

#[inline]
fn is_sparse(grid: &Grid<'_>, value_count: usize) -> bool {
    2 * value_count < grid.count_rows()
}

/// Returns the outermost sparse objects, followed by the sparse columns outside them.
fn find_sparse_fields(grid: &Grid<'_>) -> Vec<SparseField> {
    let has_record_rows = grid.matrix.shape == ItemShape::Records;
    let mut fields = Vec::new();
    let mut is_covered = vec![false; grid.columns.len()];
    // Reverse post-order visits an object before those nested in it.
    for (index, object) in grid.objects.iter().enumerate().rev() {
        let nodes = grid.get_nodes(&object.column);
        let value_count = nodes.filter(|node| !node.is_blank()).count();
        let visible_column_count = grid.count_visible_fields(object);
        if is_sparse(grid, value_count)
            && visible_column_count > 0
            && !is_covered[object.field_columns.start]
            && grid.can_collapse(object)
            && !exceeds_label_limit(grid.get_path(&object.column))
        {
            is_covered[object.field_columns.clone()].fill(true);
            fields.push(SparseField {
                columns: object.field_columns.clone(),
                object: Some(index),
                should_fold: has_record_rows && is_sparse(grid, object.column.values.count),
                value_count,
                visible_column_count,
            });
        }
    }
    for (index, column) in grid.columns.iter().enumerate() {
        let path = grid.get_path(column);
        if is_sparse(grid, column.values.count)
            && !is_covered[index]
            && column.state == ColumnState::Visible
            && column.has_complete_values()
            && !column.values.contains(Kind::Gap)
            && matches!(path.last(), Some(LabelStep::Key { .. }))
            && (has_record_rows || path.len() > 1)
            && !exceeds_label_limit(path)
        {
            fields.push(SparseField {
                columns: index..index + 1,
                object: None,
                should_fold: true,
                value_count: column.values.count,
                visible_column_count: 1,
            });
        }
    }
    fields
}

/// Estimates the cost of `field`, apart from its visible values, as columns and as `key: value`.
fn estimate_overheads(grid: &Grid<'_>, field: &SparseField) -> (Tokens, Tokens) {
    let mut column_cost = 0;
    let mut inline_cost = 0;
    for column in &grid.columns[field.columns.clone()] {
        let path = grid.get_path(column);
        let value_count = column.values.count;
        column_cost += cost::estimate_header(path);
        column_cost += cost::estimate_empty_cells(grid.count_rows() - value_count);
        inline_cost += value_count * (cost::estimate_key(path) + cost::INLINE_FIELD - cost::CELL);
        // A collapsed object includes its factored fields again.
        if !column.is_visible() {
            inline_cost += value_count * grid.estimate_cell_cost(column);
        }
    }
    (column_cost, inline_cost)
}
