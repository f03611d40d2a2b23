//! Statistics of the columns of one collection, for its summary and its anomalous rows.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::fields::{FieldId, FieldTree};
use super::key_names::{KeyName, Role};
use super::row_index::RowIndex;
use super::scalars::{has_failure_level, is_failure, parse_number};
use super::shapes::get_column_name;
use crate::value::{Kind, Node, NodeId};

/// A column with more distinct values than this is not categorical.
const MAX_CATEGORY_COUNT: usize = 64;
/// A value is rare if at most one row in this many has it.
const RARITY_DIVISOR: usize = 50;
/// Among fewer rows, one that differs is not rare.
const MIN_ROWS_FOR_RARITY: usize = 20;
/// If more than one string in this many mentions a failure, that is only their subject.
const PROSE_RARITY_DIVISOR: usize = 10;

/// A scalar, and the index of its row.
#[derive(Clone, Copy)]
pub(crate) struct ColumnCell {
    pub row_index: u32,
    pub value: NodeId,
}

/// One of the few distinct values of a column.
pub(crate) struct Category<'a> {
    pub value: Node<'a>,
    pub count: usize,
    pub is_failure: bool,
}

/// A column of rows that are lists.
#[derive(Clone, Copy)]
pub(crate) struct TupleColumn<'a> {
    pub index: usize,
    /// The string in the header that names it.
    pub name: Option<Node<'a>>,
}

pub(crate) struct ColumnStatistics<'a> {
    pub field: FieldId,
    pub tuple_column: Option<TupleColumn<'a>>,
    pub role: Role,
    /// A row can have several values in this column.
    pub is_repeated: bool,
    /// The scalars that are not blank, in row order.
    pub cells: Vec<ColumnCell>,
    /// Each blank value (`null`, `""`, `[]`, `{}`), with its count.
    pub blanks: Vec<(Node<'a>, usize)>,
    /// The rows that have this field, with a value of any kind.
    pub present_row_count: usize,
    last_row_index: Option<u32>,
    /// The most frequent first. It is empty unless the column is categorical.
    pub categories: Vec<Category<'a>>,
    pub failures: Vec<ColumnCell>,
    /// The numeric cells with their values. It is empty unless they may be measurements.
    pub numbers: Vec<(f64, ColumnCell)>,
}

pub(crate) struct TableStatistics<'a> {
    collection: Node<'a>,
    /// In the order in which they were requested, without those that have no cells.
    pub columns: Vec<ColumnStatistics<'a>>,
    /// The rows that were read, from the first on. Capture stops before the end of a huge list.
    pub row_count: usize,
}

impl<'a> TableStatistics<'a> {
    /// Computes the statistics of `field_ids`, for rows that are records or scalars.
    pub fn compute_for_fields(
        rows: &RowIndex<'a>,
        fields: &FieldTree<'a>,
        field_ids: &[FieldId],
    ) -> Self {
        let mut column_indexes = vec![None; fields.all.len()];
        let mut columns = Vec::with_capacity(field_ids.len());
        for &id in field_ids {
            let field = &fields.all[id];
            let mut column = ColumnStatistics::new(id, field.role);
            column.is_repeated = field.is_repeated;
            column.cells.reserve_exact(field.values.populated_count);
            column_indexes[id] = Some(columns.len());
            columns.push(column);
        }
        for (row_index, row) in rows.iter_children(0..usize::MAX) {
            for node in row.iter_subtree() {
                if let Some(index) = column_indexes[fields.get_field_id(node)] {
                    columns[index].add_value(row_index as u32, node);
                }
            }
        }
        Self::analyze(rows, columns)
    }

    /// Computes the statistics of rows that are lists of `width` items: for the first
    /// `leading_count` columns, and for any later one that `header` names as a state or an error.
    pub fn compute_for_tuples(
        rows: &RowIndex<'a>,
        field: FieldId,
        width: usize,
        leading_count: usize,
        header: Option<Node<'a>>,
    ) -> Self {
        let mut names = header
            .into_iter()
            .flat_map(Node::items)
            .map(get_column_name);
        let mut column_indexes = Vec::with_capacity(width);
        let mut columns = Vec::new();
        for index in 0..width {
            let name = names.next().flatten();
            let role = name.map_or(Role::Other, |name| KeyName::parse(name.text()).infer_role());
            let is_analyzed = index < leading_count || role.is_state() || role == Role::Error;
            column_indexes.push(is_analyzed.then_some(columns.len()));
            columns.extend(is_analyzed.then(|| ColumnStatistics {
                tuple_column: Some(TupleColumn { index, name }),
                ..ColumnStatistics::new(field, role)
            }));
        }
        let list_rows = rows
            .iter_children(0..usize::MAX)
            .filter(|(_, row)| row.kind() == Kind::List);
        for (row_index, row) in list_rows {
            for (index, value) in row.indexed_items() {
                if let Some(&Some(column_index)) = column_indexes.get(index) {
                    columns[column_index].add_value(row_index as u32, value);
                }
            }
        }
        Self::analyze(rows, columns)
    }

    fn analyze(rows: &RowIndex<'a>, mut columns: Vec<ColumnStatistics<'a>>) -> Self {
        let mut table = Self {
            collection: rows.node,
            columns: Vec::new(),
            row_count: rows.iter_children(0..usize::MAX).count(),
        };
        columns.retain(|column| !column.cells.is_empty());
        columns.iter_mut().for_each(|column| column.analyze(&table));
        table.columns = columns;
        table
    }

    pub fn get_value(&self, cell: ColumnCell) -> Node<'a> {
        self.collection.view.node(cell.value)
    }

    /// Yields the rows in which `column` has the value of `category`.
    pub fn find_rows(
        &self,
        column: &ColumnStatistics<'a>,
        category: &Category<'a>,
    ) -> impl Iterator<Item = u32> {
        let key = get_category_key(category.value);
        let cells = column
            .cells
            .iter()
            .filter(move |&&cell| get_category_key(self.get_value(cell)) == key);
        cells.map(|cell| cell.row_index)
    }

    pub fn is_rare(&self, count: usize) -> bool {
        is_rare(count, self.row_count)
    }
}

/// Whether something that `count` of `row_count` rows have is rare.
pub(crate) fn is_rare(count: usize, row_count: usize) -> bool {
    row_count >= MIN_ROWS_FOR_RARITY && count <= (row_count / RARITY_DIVISOR).max(1)
}

/// Unlike `Node::has_same_value`, this ignores tags.
fn get_category_key(value: Node<'_>) -> (u8, &[u8]) {
    (value.kind() as u8, value.bytes())
}

impl<'a> ColumnStatistics<'a> {
    fn new(field: FieldId, role: Role) -> Self {
        Self {
            field,
            tuple_column: None,
            role,
            is_repeated: false,
            cells: Vec::new(),
            blanks: Vec::new(),
            present_row_count: 0,
            last_row_index: None,
            categories: Vec::new(),
            failures: Vec::new(),
            numbers: Vec::new(),
        }
    }

    #[inline]
    fn add_value(&mut self, row_index: u32, value: Node<'a>) {
        let is_new_row = self.last_row_index.replace(row_index) != Some(row_index);
        self.present_row_count += usize::from(is_new_row);
        if value.is_blank() {
            match self
                .blanks
                .iter_mut()
                .find(|(blank, _)| blank.kind() == value.kind())
            {
                Some((_, count)) => *count += 1,
                None => self.blanks.push((value, 1)),
            }
        } else if value.kind().is_scalar() {
            self.cells.push(ColumnCell {
                row_index,
                value: value.id(),
            });
        }
    }

    pub fn count_blanks(&self) -> usize {
        self.blanks.iter().map(|(_, count)| count).sum()
    }

    /// Whether the values are measurements, which have a range and outliers.
    pub fn is_measurement(&self) -> bool {
        2 * self.numbers.len() > self.cells.len()
    }

    fn analyze(&mut self, table: &TableStatistics<'a>) {
        // An object can repeat a key.
        self.is_repeated |= self.cells.len() + self.count_blanks() > self.present_row_count;
        self.categories = self.count_categories(table).unwrap_or_default();
        let has_few_values = (1..=4).contains(&self.categories.len());
        if self.role != Role::Id && !self.role.is_state() && !has_few_values {
            let parse_cell =
                |&cell: &ColumnCell| Some((parse_number(table.get_value(cell))?, cell));
            self.numbers = self.cells.iter().filter_map(parse_cell).collect();
        }
        self.failures = self.find_failures(table);
    }

    /// Returns `None` if the column has too many distinct values to be categorical.
    fn count_categories(&self, table: &TableStatistics<'a>) -> Option<Vec<Category<'a>>> {
        let max_count = if self.role.is_state() {
            MAX_CATEGORY_COUNT
        } else {
            (self.cells.len() / 4).min(MAX_CATEGORY_COUNT)
        };
        let mut categories = Vec::with_capacity(max_count);
        let mut indexes = HashMap::with_capacity_and_hasher(max_count + 1, Default::default());
        for &cell in &self.cells {
            let value = table.get_value(cell);
            let index = *indexes
                .entry(get_category_key(value))
                .or_insert(categories.len());
            if index == max_count {
                return None;
            }
            if index == categories.len() {
                categories.push(Category {
                    value,
                    count: 0,
                    is_failure: false,
                });
            }
            categories[index].count += 1;
        }
        for category in &mut categories {
            category.is_failure = is_failure(category.value, self.role);
        }
        categories.sort_by_key(|category| Reverse(category.count));
        Some(categories)
    }

    fn find_failures(&self, table: &TableStatistics<'a>) -> Vec<ColumnCell> {
        let cells = self.cells.iter().copied();
        if !self.categories.is_empty() {
            let failing = self
                .categories
                .iter()
                .filter(|category| category.is_failure);
            let keys: Vec<_> = failing
                .map(|category| get_category_key(category.value))
                .collect();
            return cells
                .filter(|&cell| {
                    !keys.is_empty() && keys.contains(&get_category_key(table.get_value(cell)))
                })
                .collect();
        }
        let mut failures: Vec<_> = cells
            .filter(|&cell| is_failure(table.get_value(cell), self.role))
            .collect();
        if !self.role.is_state() && self.role != Role::Error {
            // A single word among many distinct ones is a name, such as that of a test.
            failures.retain(|&cell| table.get_value(cell).text().contains(' '));
            if table.row_count < MIN_ROWS_FOR_RARITY
                || failures.len() * PROSE_RARITY_DIVISOR > table.row_count
            {
                failures.retain(|&cell| has_failure_level(table.get_value(cell).text()));
            }
        }
        failures
    }
}
