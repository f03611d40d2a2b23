//! The rows and columns of a table that is being planned.
//!
//! `flatten` creates a column for each field. Planning then changes the state and encoding of those
//! columns and adds synthetic ones, but never changes the node matrix.

use std::ops::Range;

use super::cost::{self, Tokens};
use super::inline::{CellValue, LabelStep};
use crate::schema::node_matrix::{CellEntry, ColumnValues, NodeMatrix};
use crate::schema::shapes::PairList;
use crate::value::{Kind, Node, NodeId, NodeTag};

const MAX_SAMPLED_CELLS: usize = 3;

/// A label, as a range of `Grid::steps`.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct PathRange {
    start: u32,
    end: u32,
}

/// How the nodes of a column become cells.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CellEncoding {
    Value,
    /// The header declares the values to be strings, so `42` needs no quotes.
    DeclaredText,
    /// Strings without a common prefix of this many bytes.
    StripPrefix(u32),
    /// The keys of the entries of a map.
    MapKey,
    /// Each non-empty list is replaced by its row count.
    RowCount,
    /// Each list of name-value pairs is written as fields.
    Pairs,
    /// Precomputed cells, such as row numbers and links. The column has no nodes, and its
    /// `values.start` is an index into `Grid::synthetic_cells`.
    Synthetic,
}

/// The foreign key that a column contains.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ColumnLink {
    None,
    /// The id of the parent row. The column's path is the label of that id.
    Parent,
    /// The id, with this label, of a row in a linked table of objects.
    Object(PathRange),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ColumnState {
    Visible,
    /// Must stay visible, because something refers to it or it has only some values of its field.
    Pinned,
    /// Replaced by a rule above the table.
    Factored,
    /// Written as `key: value` in the `(other fields)` column.
    Folded,
    /// Written in a linked table, or in the column of the enclosing object.
    Moved,
}

#[derive(Clone, Copy)]
pub(super) struct GridColumn {
    pub values: ColumnValues,
    pub path: PathRange,
    pub encoding: CellEncoding,
    pub link: ColumnLink,
    pub state: ColumnState,
    /// Contains only those values of a field that were not flattened into the following columns.
    pub is_remainder: bool,
}

impl GridColumn {
    #[inline]
    pub fn new(values: ColumnValues, path: PathRange) -> Self {
        Self {
            values,
            path,
            encoding: CellEncoding::Value,
            link: ColumnLink::None,
            state: ColumnState::Visible,
            is_remainder: false,
        }
    }

    #[inline]
    pub fn is_visible(&self) -> bool {
        matches!(self.state, ColumnState::Visible | ColumnState::Pinned)
    }

    #[inline]
    pub fn is_synthetic(&self) -> bool {
        self.encoding == CellEncoding::Synthetic
    }

    /// Returns true if no rule has changed or pinned the column.
    #[inline]
    pub fn is_rewritable(&self) -> bool {
        self.state == ColumnState::Visible && self.encoding == CellEncoding::Value
    }

    /// Returns true if each cell contains the complete value of its node.
    #[inline]
    pub fn has_complete_values(&self) -> bool {
        matches!(self.encoding, CellEncoding::Value | CellEncoding::Pairs)
    }
}

#[derive(Clone, Copy)]
pub(super) enum GridCell<'a> {
    Value(CellValue<'a>),
    /// A reference to the cell of the same column in this earlier row.
    SameAsRow(usize),
    /// The row's values in the folded columns.
    OtherFields,
}

/// A column of objects, or of single-record lists, that was replaced by columns for their fields.
pub(super) struct FlattenedObject {
    /// The original column, which is not in `Grid::columns`.
    pub column: GridColumn,
    pub field_columns: Range<usize>,
}

pub(super) struct Grid<'a> {
    pub matrix: NodeMatrix<'a>,
    pub columns: Vec<GridColumn>,
    /// In post-order: each object follows the objects nested in it.
    pub objects: Vec<FlattenedObject>,
    /// The list or map that contains the rows, unless they come from several.
    pub list: Option<Node<'a>>,
    /// The index of the column that identifies each row. It is chosen when first needed.
    pub id_column: Option<usize>,
    /// Truncation omitted some rows.
    pub is_truncated: bool,
    /// In column-major order.
    synthetic_cells: Vec<GridCell<'a>>,
    /// The concatenated paths of all columns.
    steps: Vec<LabelStep<'a>>,
}

impl<'a> Grid<'a> {
    /// Creates a grid with no columns.
    pub fn new(matrix: NodeMatrix<'a>) -> Self {
        Self {
            matrix,
            columns: Vec::new(),
            objects: Vec::new(),
            list: None,
            id_column: None,
            is_truncated: false,
            synthetic_cells: Vec::new(),
            steps: Vec::new(),
        }
    }

    /// Reserves capacity for `count` columns below `parent`, and for an id and a link column.
    pub fn reserve_columns(&mut self, count: usize, parent: PathRange) {
        let path_len = self.resolve_path(parent).len() + 1;
        self.columns.reserve(count + 2);
        self.steps.reserve(count * path_len + 2);
    }

    pub fn add_path(&mut self, steps: &[LabelStep<'a>]) -> PathRange {
        let start = self.steps.len() as u32;
        self.steps.extend_from_slice(steps);
        let end = self.steps.len() as u32;
        PathRange { start, end }
    }

    #[inline]
    pub fn add_child_path(&mut self, parent: PathRange, step: LabelStep<'a>) -> PathRange {
        let start = self.steps.len() as u32;
        for index in parent.start..parent.end {
            self.steps.push(self.steps[index as usize]);
        }
        self.steps.push(step);
        let end = self.steps.len() as u32;
        PathRange { start, end }
    }

    /// Stores `cells`, one per row, and returns the index of the first.
    pub fn store_cells(&mut self, cells: impl IntoIterator<Item = GridCell<'a>>) -> usize {
        let start = self.synthetic_cells.len();
        self.synthetic_cells.extend(cells);
        debug_assert_eq!(self.synthetic_cells.len() - start, self.count_rows());
        start
    }

    /// Appends a pinned column with the label `path` and one of `cells` per row.
    pub fn add_synthetic_column(
        &mut self,
        path: &[LabelStep<'a>],
        cells: impl IntoIterator<Item = GridCell<'a>>,
    ) -> &mut GridColumn {
        let start = self.store_cells(cells);
        self.add_pinned_column(path, start, CellEncoding::Synthetic)
    }

    /// Appends a pinned column that has a cell in every row, the first at index `start`.
    pub fn add_pinned_column(
        &mut self,
        path: &[LabelStep<'a>],
        start: usize,
        encoding: CellEncoding,
    ) -> &mut GridColumn {
        let mut column = GridColumn::new(ColumnValues::new(start, 0), self.add_path(path));
        column.values.count = self.count_rows();
        column.encoding = encoding;
        column.state = ColumnState::Pinned;
        let index = self.columns.len();
        self.columns.push(column);
        &mut self.columns[index]
    }

    /// Appends a column of one-based row numbers, which count omitted rows, and makes it the id
    /// column. Returns its index.
    pub fn add_row_numbers(&mut self) -> usize {
        let to_cell = |index: usize| GridCell::Value(CellValue::Count(index + 1));
        if let Some(list) = self.list {
            let cells = list.indexed_items().map(|(index, _)| to_cell(index));
            self.add_synthetic_column(&[LabelStep::ROW], cells);
        } else {
            self.add_synthetic_column(&[LabelStep::ROW], (0..self.count_rows()).map(to_cell));
        }
        *self.id_column.insert(self.columns.len() - 1)
    }

    /// Overrides the cells of the column at `index` with `replacements`, given as `(row, cell)`.
    pub fn replace_cells(
        &mut self,
        index: usize,
        replacements: impl Iterator<Item = (usize, GridCell<'a>)>,
    ) {
        let start = self.synthetic_cells.len();
        for row in 0..self.count_rows() {
            let cell = self.get_cell(&self.columns[index], row);
            self.synthetic_cells.push(cell);
        }
        for (row, cell) in replacements {
            self.synthetic_cells[start + row] = cell;
        }
        self.columns[index].values.start = start;
        self.columns[index].encoding = CellEncoding::Synthetic;
    }

    #[inline]
    pub fn count_rows(&self) -> usize {
        self.matrix.row_count
    }

    /// Returns the one-based number of `row` in the untruncated list.
    pub fn get_row_number(&self, row: usize) -> usize {
        let truncated_list = self.list.filter(|_| self.is_truncated);
        let item = truncated_list.and_then(|list| list.indexed_items().nth(row));
        1 + item.map_or(row, |(index, _)| index)
    }

    #[inline]
    pub fn get_row(&self, row: usize) -> Node<'a> {
        let node = self.matrix.entries[row].get_node(self.matrix.view);
        node.expect("the first matrix column has a node for every row")
    }

    /// Returns true if the id column comes from the data, unlike row numbers.
    pub fn has_natural_id(&self) -> bool {
        self.id_column
            .is_some_and(|index| !self.columns[index].is_synthetic())
    }

    #[inline]
    pub fn get_visible_columns(&self) -> impl Iterator<Item = &GridColumn> + Clone {
        self.columns.iter().filter(|column| column.is_visible())
    }

    pub fn get_field_columns(&self, object: &FlattenedObject) -> &[GridColumn] {
        &self.columns[object.field_columns.clone()]
    }

    pub fn count_visible_fields(&self, object: &FlattenedObject) -> usize {
        let columns = self.get_field_columns(object).iter();
        columns.filter(|column| column.is_visible()).count()
    }

    /// Returns true if one column can replace the field columns of `object`, because none of them
    /// is the id column or has values that are written elsewhere.
    pub fn can_collapse(&self, object: &FlattenedObject) -> bool {
        let mut columns = self.get_field_columns(object).iter();
        let indexes = &object.field_columns;
        self.id_column.is_none_or(|id| !indexes.contains(&id))
            && columns.all(|field| field.state != ColumnState::Moved && field.has_complete_values())
    }

    /// Estimates the mean cost of one value of `column`.
    pub fn estimate_cell_cost(&self, column: &GridColumn) -> Tokens {
        match column.encoding {
            CellEncoding::Synthetic | CellEncoding::RowCount => 1,
            CellEncoding::MapKey => cost::estimate_text(self.get_row(0).key_span().bytes()),
            _ => {
                let sample = self.get_nodes(column).take(MAX_SAMPLED_CELLS);
                let sample_cost: Tokens = sample.map(cost::estimate_value).sum();
                sample_cost / column.values.count.clamp(1, MAX_SAMPLED_CELLS)
            }
        }
    }

    /// Estimates the total cost of the cells of those `columns` that are visible.
    pub fn estimate_columns_cost(&self, columns: &[GridColumn]) -> Tokens {
        let visible = columns.iter().filter(|column| column.is_visible());
        visible
            .map(|column| column.values.count * (self.estimate_cell_cost(column) + cost::CELL))
            .sum()
    }

    #[inline]
    pub fn resolve_path(&self, path: PathRange) -> &[LabelStep<'a>] {
        &self.steps[path.start as usize..path.end as usize]
    }

    #[inline]
    pub fn get_path(&self, column: &GridColumn) -> &[LabelStep<'a>] {
        self.resolve_path(column.path)
    }

    pub fn get_key(&self, column: &GridColumn) -> &'a str {
        self.matrix.view.keys.get_name(column.values.key).as_str()
    }

    pub fn has_same_key(&self, a: &GridColumn, b: &GridColumn) -> bool {
        self.matrix.view.keys.build_name_predicate(a.values.key)(b.values.key)
    }

    #[inline]
    pub fn get_entry(&self, column: &GridColumn, row: usize) -> CellEntry {
        debug_assert!(!column.is_synthetic() && row < self.count_rows());
        self.matrix.entries[column.values.start + row]
    }

    #[inline]
    pub fn get_node(&self, column: &GridColumn, row: usize) -> Option<Node<'a>> {
        self.get_entry(column, row).get_node(self.matrix.view)
    }

    /// Iterates over the ids of the values that `row` has in the columns at `indexes`.
    pub fn get_node_ids(
        &self,
        indexes: impl Iterator<Item = usize>,
        row: usize,
    ) -> impl Iterator<Item = NodeId> {
        indexes.filter_map(move |index| self.get_entry(&self.columns[index], row).get_id())
    }

    /// Iterates over the values of `column`, skipping missing ones.
    #[inline]
    pub fn get_nodes(
        &self,
        column: &GridColumn,
    ) -> impl Iterator<Item = Node<'a>> + Clone + use<'_, 'a> {
        debug_assert!(!column.is_synthetic());
        self.matrix.get_nodes(&column.values)
    }

    /// Returns true if `row` has equal values in columns `a` and `b`, or a value in neither.
    #[inline]
    pub fn has_equal_values(&self, a: &GridColumn, b: &GridColumn, row: usize) -> bool {
        match (self.get_node(a, row), self.get_node(b, row)) {
            (Some(a), Some(b)) => a.has_same_value(b),
            (a, b) => a.is_none() && b.is_none(),
        }
    }

    /// Always inlined, because the renderer calls it in its per-cell loop.
    #[inline(always)]
    pub fn get_cell(&self, column: &GridColumn, row: usize) -> GridCell<'a> {
        if column.is_synthetic() {
            return self.synthetic_cells[column.values.start + row];
        }
        let Some(node) = self.get_node(column, row) else {
            return GridCell::Value(CellValue::Missing);
        };
        GridCell::Value(match (column.encoding, node.kind()) {
            (CellEncoding::MapKey, _) => CellValue::DeclaredText(node.key_span()),
            (CellEncoding::StripPrefix(len), _) => {
                CellValue::DeclaredText(node.span().skip_prefix(len as usize))
            }
            (CellEncoding::DeclaredText, Kind::Text) if node.tag() == NodeTag::None => {
                CellValue::DeclaredText(node.span())
            }
            (CellEncoding::RowCount, Kind::List) if !node.is_blank() => CellValue::RowCount(node),
            (CellEncoding::Pairs, _) if PairList::detect(node).is_some() => CellValue::Pairs(node),
            _ => CellValue::Node(node),
        })
    }

    /// Returns the cell if it is a single value, as an id always is, and otherwise `Missing`.
    #[inline]
    pub fn get_value(&self, column: &GridColumn, row: usize) -> CellValue<'a> {
        match self.get_cell(column, row) {
            GridCell::Value(value) => value,
            _ => CellValue::Missing,
        }
    }
}
