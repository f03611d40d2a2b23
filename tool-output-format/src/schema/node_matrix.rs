//! Assigns the children of a column of containers to columns: fields by key, items by index.
//!
//! Most rows have the same keys in the same order as the previous row, so a fast path assigns
//! those without a lookup. It saves 19% of the instructions on rows serialized from structs.

use std::num::NonZeroU32;

use super::key_matcher::KeyMatcher;

use crate::schema::shapes::ItemShape;
use crate::value::{KeyId, Kind, Node, NodeId, TapeView};

/// A first container with up to this many children is accepted, however small the others are.
const MAX_UNCHECKED_FIRST_COLUMNS: usize = 60;

/// A row's node in one column, if it has one. It takes 4 bytes; `Option<Node>` takes 16.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct CellEntry(Option<NonZeroU32>);

impl CellEntry {
    pub const MISSING: Self = Self(None);

    #[inline]
    pub fn from_node(node: Node<'_>) -> Self {
        Self::from_id(node.id())
    }

    #[inline]
    fn from_id(id: NodeId) -> Self {
        Self(NonZeroU32::new(id + 1))
    }

    #[inline]
    pub fn get_id(self) -> Option<NodeId> {
        self.0.map(|encoded| encoded.get() - 1)
    }

    #[inline]
    pub fn get_node<'a>(self, view: &'a TapeView<'a>) -> Option<Node<'a>> {
        self.get_id().map(|id| view.node(id))
    }
}

/// The location and statistics of one column's values. The default locates the rows themselves.
#[derive(Clone, Copy, Default)]
pub(crate) struct ColumnValues {
    /// The index of the first row's entry.
    pub start: usize,
    pub key: KeyId,
    /// The number of rows that have a value.
    pub count: usize,
    /// The total text length of the scalar values.
    pub total_bytes: usize,
    /// The set of the values' [`Kind`]s, one bit each.
    pub kinds: u8,
}

impl ColumnValues {
    #[inline]
    pub fn new(start: usize, key: KeyId) -> Self {
        Self {
            start,
            key,
            ..Self::default()
        }
    }

    #[inline]
    pub fn contains(&self, kind: Kind) -> bool {
        self.kinds & kind as u8 != 0
    }

    #[inline]
    pub fn contains_only(&self, kinds: &[Kind]) -> bool {
        self.kinds & !kinds.iter().fold(0, |set, &kind| set | kind as u8) == 0
    }

    /// A truncated string counts as a container, since its parts are child nodes.
    #[inline]
    pub fn has_containers(&self) -> bool {
        self.contains(Kind::List)
            || self.contains(Kind::Object)
            || self.contains(Kind::TruncatedText)
    }

    pub fn get_mean_bytes(&self) -> usize {
        self.total_bytes / self.count.max(1)
    }

    #[inline]
    fn count_value(&mut self, node: Node<'_>) {
        self.count += 1;
        self.kinds |= node.kind() as u8;
        self.total_bytes += node.text_len();
    }
}

/// The nodes of a table, by column and row.
pub(crate) struct NodeMatrix<'a> {
    pub view: &'a TapeView<'a>,
    pub row_count: usize,
    pub shape: ItemShape,
    /// In column-major order. The first column contains the rows themselves.
    pub entries: Vec<CellEntry>,
}

impl<'a> NodeMatrix<'a> {
    #[inline]
    pub fn get_entries(&self, column: &ColumnValues) -> &[CellEntry] {
        &self.entries[column.start..column.start + self.row_count]
    }

    /// Iterates over the values of `column`, skipping missing ones.
    #[inline]
    pub fn get_nodes(
        &self,
        column: &ColumnValues,
    ) -> impl Iterator<Item = Node<'a>> + Clone + use<'_, 'a> {
        let entries = self.get_entries(column).iter();
        entries.filter_map(|entry| entry.get_node(self.view))
    }

    fn add_column(&mut self, key: KeyId) -> ColumnValues {
        let start = self.entries.len();
        let end = start + self.row_count;
        self.entries.resize(end, CellEntry::MISSING);
        ColumnValues::new(start, key)
    }

    fn set_node(&mut self, column: &mut ColumnValues, row: usize, node: Node<'_>) {
        self.entries[column.start + row] = CellEntry::from_node(node);
        column.count_value(node);
    }
}

/// The result of [`match_columns`].
pub(crate) struct MatchedColumns {
    /// One column per key or list index, in order of first occurrence.
    pub children: Vec<ColumnValues>,
    /// The values that are not flattenable containers, if there are any.
    pub remainder: Option<ColumnValues>,
}

/// Adds a column to `matrix` for each key or index in the `containers` of the given `kind`.
///
/// Returns `None`, with `matrix` unchanged, if the containers have too few keys in common or would
/// need more than about `max_entries` entries.
pub(crate) fn match_columns(
    matrix: &mut NodeMatrix<'_>,
    containers: ColumnValues,
    kind: Kind,
    max_entries: usize,
) -> Option<MatchedColumns> {
    let entry_count = matrix.entries.len();
    let mut matcher = ColumnMatcher {
        matrix,
        containers,
        kind,
        max_entries,
        max_columns: None,
        columns: Vec::new(),
        key_matcher: KeyMatcher::default(),
    };
    let matched = matcher.match_rows();
    if matched.is_none() {
        matrix.entries.truncate(entry_count);
    }
    matched
}

struct ColumnMatcher<'m, 'a> {
    matrix: &'m mut NodeMatrix<'a>,
    containers: ColumnValues,
    kind: Kind,
    max_entries: usize,
    /// The cached result of `get_max_columns`.
    max_columns: Option<usize>,
    columns: Vec<ColumnValues>,
    key_matcher: KeyMatcher<'a>,
}

impl<'a> ColumnMatcher<'_, 'a> {
    fn match_rows(&mut self) -> Option<MatchedColumns> {
        let mut remainder = None;
        let mut next_row = 0;
        while let Some((row, node, first_unmatched)) = self.match_in_order(next_row) {
            next_row = row + 1;
            if !is_flattenable(node, self.kind) {
                // An empty record is represented by a row of empty cells.
                let is_record_row =
                    self.containers.start == 0 && self.matrix.shape == ItemShape::Records;
                if is_record_row && node.kind() == Kind::Object {
                    continue;
                }
                let key = self.containers.key;
                let column = remainder.get_or_insert_with(|| self.matrix.add_column(key));
                self.matrix.set_node(column, row, node);
            } else if self.columns.is_empty() {
                self.add_first_columns(node)?;
                next_row = row;
            } else {
                self.match_by_lookup(node, first_unmatched, row)?;
            }
        }
        Some(MatchedColumns {
            children: std::mem::take(&mut self.columns),
            remainder,
        })
    }

    /// The fast path: assigns children from `start_row` on, while their keys are in column order.
    /// Returns the first row that differs, its value, and the id of its first unassigned node.
    fn match_in_order(&mut self, start_row: usize) -> Option<(usize, Node<'a>, NodeId)> {
        let view = self.matrix.view;
        let entries = &mut self.matrix.entries[..];
        for row in start_row..self.matrix.row_count {
            let Some(id) = entries[self.containers.start + row].get_id() else {
                continue;
            };
            let node = view.node(id);
            if !is_flattenable(node, self.kind) {
                return Some((row, node, id));
            }
            let row_entries = &mut entries[row..];
            let first_unassigned = node.zip_children_by_key(
                &mut self.columns,
                |column| column.key,
                |column, child_id, child| {
                    row_entries[column.start] = CellEntry::from_id(child_id);
                    column.count_value(child);
                },
            );
            if let Some(child_id) = first_unassigned {
                return Some((row, node, child_id));
            }
        }
        None
    }

    /// Adds a column for each child of the first container. Returns `None` if it has too many.
    fn add_first_columns(&mut self, container: Node<'a>) -> Option<()> {
        let width = container.len();
        let start = self.matrix.entries.len();
        let row_count = self.matrix.row_count;
        if (width > MAX_UNCHECKED_FIRST_COLUMNS && width > self.get_max_columns())
            || start.saturating_add((width - 1).saturating_mul(row_count)) > self.max_entries
        {
            return None;
        }
        let end = start + width * row_count;
        self.matrix.entries.resize(end, CellEntry::MISSING);
        self.columns = Vec::with_capacity(width);
        for (index, child) in container.children().enumerate() {
            let column = ColumnValues::new(start + index * row_count, child.key_id());
            self.columns.push(column);
        }
        Some(())
    }

    /// The slow path: assigns the children of `container` from `first_id` on. Returns `None` if
    /// they need too many columns.
    fn match_by_lookup(&mut self, container: Node<'a>, first_id: NodeId, row: usize) -> Option<()> {
        let mut index = 0;
        for child in container.children() {
            if child.id() >= first_id {
                let existing = self.find_column(index, row, child);
                index = existing.or_else(|| self.add_column(child))?;
                self.matrix.set_node(&mut self.columns[index], row, child);
                self.columns[index].key = child.key_id();
            }
            index += 1;
        }
        Some(())
    }

    fn add_column(&mut self, child: Node<'a>) -> Option<usize> {
        let index = self.columns.len();
        if (index > 4 && index >= self.get_max_columns())
            || self.matrix.entries.len() > self.max_entries
        {
            return None;
        }
        self.columns.push(self.matrix.add_column(child.key_id()));
        Some(index)
    }

    /// Returns about three times the mean number of children of a container.
    fn get_max_columns(&mut self) -> usize {
        *self.max_columns.get_or_insert_with(|| {
            let nodes = self.matrix.get_nodes(&self.containers);
            let containers = nodes.filter(|&node| is_flattenable(node, self.kind));
            3 * containers.clone().map(Node::len).sum::<usize>() / containers.count().max(1) + 4
        })
    }

    /// Returns the index of the column for `child`, searching from the `expected` index.
    fn find_column(&mut self, expected: usize, row: usize, child: Node<'a>) -> Option<usize> {
        let columns = &self.columns;
        if self.kind == Kind::List {
            return (expected < columns.len()).then_some(expected);
        }
        // A key that occurs twice in one row gets a second column.
        let is_free = |index: usize| {
            self.matrix.entries[columns[index].start + row] == CellEntry::MISSING
                && columns[index].contains(Kind::Gap) == (child.kind() == Kind::Gap)
        };
        self.key_matcher.find_column(
            child,
            columns.len(),
            expected,
            |index| columns[index].key,
            is_free,
        )
    }
}

/// Returns true if `node` is a non-empty container of `kind`. A gap would shift list indexes.
#[inline(always)]
fn is_flattenable(node: Node<'_>, kind: Kind) -> bool {
    node.kind() == kind && !node.is_blank() && (kind == Kind::Object || node.has_all_children())
}
