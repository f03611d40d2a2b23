//! Readability limits, which take precedence over the cost model.

use crate::value::Node;

/// The heading level of the title, or of the top sections if there is no title.
pub(super) const TOP_HEADING_LEVEL: usize = 2;
/// Markdown's deepest heading level.
pub(super) const MAX_HEADING_LEVEL: usize = 6;

/// In a table with more columns, it is hard to match a cell to its header.
pub(super) const WIDE_TABLE_COLUMNS: usize = 20;
/// A table with more columns is split. A slightly wide table is more readable than two tables.
pub(super) const MAX_TABLE_COLUMNS: usize = WIDE_TABLE_COLUMNS + 2;

/// A longer value is hard to read in a table cell.
pub(super) const MAX_CELL_CHARS: usize = 200;
/// The size of the largest object that is written on the same line as its key.
pub(super) const MAX_INLINE_OBJECT_BYTES: usize = 200;
/// An id is repeated in every link to its row, so this bounds the size of the output.
pub(super) const MAX_ID_BYTES: usize = 100;

/// Returns true if the estimated length of `node` on one line is at most `max_bytes`.
pub(super) fn fits_inline(node: Node<'_>, max_bytes: usize) -> bool {
    node.node_count() <= max_bytes / 2 && node.estimate_inline_bytes() <= max_bytes
}
