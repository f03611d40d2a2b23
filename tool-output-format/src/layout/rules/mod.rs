//! Rewrite rules for tables. Each rule inspects a grid and proposes a shorter or more readable form
//! for part of it, with an estimate of the cost or saving.
//!
//! Rules never modify the grid: `TablePlan` applies the proposals that save enough. Each rule first
//! checks a column's statistics, so it costs almost nothing on columns that it does not apply to.

pub(super) mod ambiguous_strings;
pub(super) mod factoring;
pub(super) mod id_column;
pub(super) mod large_cells;
pub(super) mod linked_tables;
pub(super) mod sparse_columns;
pub(super) mod url_patterns;
