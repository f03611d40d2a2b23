//! Builds a grid from rows, flattening nested objects into columns with dotted labels.

use super::grid::{CellEncoding, ColumnState, FlattenedObject, Grid, GridColumn, PathRange};
use super::inline::{LabelStep, exceeds_label_limit};
use super::limits::fits_inline;
use super::limits::{MAX_CELL_CHARS, MAX_ID_BYTES};
use crate::schema::node_matrix::{CellEntry, ColumnValues, NodeMatrix, match_columns};
use crate::schema::shapes::{ItemShape, get_single_record};
use crate::value::{Kind, Node, TapeView};

/// An object that is equal in all rows is not flattened if its copies total this many nodes.
const MIN_CONSTANT_OBJECT_NODES: usize = 24;

/// Collects the items of a list or the entries of a map, with spare capacity for their fields.
///
/// Each row's tape index depends on the previous row's size, so the indexes are collected once
/// instead of per column. That saves 13% on 20,000 nested rows, which miss the CPU cache.
pub(super) fn collect_rows(list: Node<'_>) -> Vec<CellEntry> {
    let first_row_size = list.items().next().map_or(0, Node::node_count);
    let mut rows = Vec::with_capacity(list.node_count().min(first_row_size * list.len()));
    rows.extend(list.items().map(CellEntry::from_node));
    rows
}

/// Builds grids. Its methods return `None` if the rows have too few keys in common.
#[derive(Clone, Copy)]
pub(super) struct RowFlattener<'a> {
    pub shape: ItemShape,
    /// Keeps constant objects intact, so that they can be factored out. Also flattens single-record
    /// lists, and objects inside a matrix.
    pub factor: bool,
    /// For a tree, one of the fields that contain child rows. That field is never flattened.
    pub children_field: Option<Node<'a>>,
}

impl<'a> RowFlattener<'a> {
    pub fn new(shape: ItemShape, factor: bool) -> Self {
        Self {
            shape,
            factor,
            children_field: None,
        }
    }

    /// Builds the grid of a list or a map. `rows` is the result of [`collect_rows`] for `list`.
    pub fn flatten_list(self, list: Node<'a>, rows: Vec<CellEntry>) -> Option<Grid<'a>> {
        let mut grid = self.build_grid(list.view, rows, list.node_count())?;
        grid.list = Some(list);
        grid.is_truncated = grid.count_rows() < list.len();
        if list.kind() == Kind::Object {
            let has_short_keys = list.items().all(|row| row.key_span().len() <= MAX_ID_BYTES);
            grid.id_column = has_short_keys.then_some(grid.columns.len());
            grid.add_pinned_column(&[LabelStep::KEY], 0, CellEncoding::MapKey);
        }
        Some(grid)
    }

    /// Builds the grid of `rows` that come from several containers.
    pub fn flatten_rows(self, view: &'a TapeView<'a>, rows: Vec<CellEntry>) -> Option<Grid<'a>> {
        let nodes = rows.iter().filter_map(|row| row.get_node(view));
        let node_count = match self.children_field {
            // The rows of a tree contain each other, so the sum of their sizes is not linear.
            Some(_) => nodes.map(|row| 4 * row.len()).sum(),
            None => nodes.map(Node::node_count).sum(),
        };
        self.build_grid(view, rows, node_count)
    }

    fn build_grid(
        self,
        view: &'a TapeView<'a>,
        rows: Vec<CellEntry>,
        node_count: usize,
    ) -> Option<Grid<'a>> {
        if rows.is_empty() {
            return None;
        }
        let matrix = NodeMatrix {
            view,
            row_count: rows.len(),
            shape: self.shape,
            entries: rows,
        };
        let mut grid = Grid::new(matrix);
        let row_column = GridColumn::new(ColumnValues::default(), PathRange::default());
        let kind = match self.shape {
            ItemShape::Matrix => Kind::List,
            _ => Kind::Object,
        };
        // This limit keeps time and memory linear in the input.
        let max_entries = 6 * node_count + 256;
        self.flatten_column(&mut grid, row_column, kind, max_entries)?;
        Some(grid)
    }

    /// Appends the columns for the containers of `kind` in `parent`, recursively. On failure, it
    /// leaves `grid` unchanged.
    fn flatten_column(
        &self,
        grid: &mut Grid<'a>,
        parent: GridColumn,
        kind: Kind,
        max_entries: usize,
    ) -> Option<()> {
        let matched = match_columns(&mut grid.matrix, parent.values, kind, max_entries)?;
        grid.reserve_columns(matched.children.len(), parent.path);
        if let Some(values) = matched.remainder {
            add_remainder_column(grid, &parent, values);
        }
        for (index, values) in matched.children.into_iter().enumerate() {
            let step = match grid.matrix.get_nodes(&values).next() {
                Some(field) if kind == Kind::Object => LabelStep::from_field(field),
                _ => LabelStep::Index(index),
            };
            let column = GridColumn::new(values, grid.add_child_path(parent.path, step));
            let first_field = grid.columns.len();
            if values.has_containers()
                && let Some(kind) = self.select_kind_to_flatten(grid, &column)
                && let Some(()) = self.flatten_column(grid, column, kind, max_entries)
            {
                grid.objects.push(FlattenedObject {
                    column,
                    field_columns: first_field..grid.columns.len(),
                });
            } else {
                grid.columns.push(column);
            }
        }
        Some(())
    }

    /// Returns the kind of the containers in `column`, if they should be flattened.
    fn select_kind_to_flatten(&self, grid: &Grid<'a>, column: &GridColumn) -> Option<Kind> {
        let nodes = grid.get_nodes(column);
        let mut non_null = nodes.clone().filter(|node| node.kind() != Kind::Null);
        let kind = if column.values.contains(Kind::Object) {
            Kind::Object
        } else if self.factor && non_null.all(|node| get_single_record(node).is_some()) {
            Kind::List
        } else {
            return None;
        };
        let path = grid.get_path(column);
        let tree_field = self.children_field.filter(|_| path.len() == 1);
        if (self.shape == ItemShape::Matrix && !self.factor)
            || tree_field.is_some_and(|field| field.has_key(column.values.key))
            || exceeds_label_limit(path)
        {
            return None;
        }
        let row_count = grid.count_rows();
        let non_blank = nodes.clone().filter(|node| !node.is_blank());
        let mut containers = non_blank.filter(|node| node.kind() == kind);
        let first = containers.clone().next()?;
        let is_rare = containers.clone().nth(row_count.div_ceil(4) - 1).is_none();
        if is_rare && containers.all(|node| fits_inline(node, MAX_CELL_CHARS / 2)) {
            return None;
        }
        let is_constant = self.factor
            && column.values.count == row_count
            && (row_count - 1) * first.node_count() >= MIN_CONSTANT_OBJECT_NODES
            && nodes.clone().all(|node| node.has_same_value(first));
        (!is_constant).then_some(kind)
    }
}

/// Appends a column for the `values` of `parent` that were not flattened.
fn add_remainder_column(grid: &mut Grid<'_>, parent: &GridColumn, values: ColumnValues) {
    let path = if grid.get_path(parent).is_empty() {
        grid.add_path(&[LabelStep::VALUE])
    } else {
        parent.path
    };
    grid.columns.push(GridColumn {
        state: ColumnState::Pinned,
        is_remainder: true,
        ..GridColumn::new(values, path)
    });
}
