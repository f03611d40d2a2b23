//! Rules that turn nested values into table rows with a foreign key: the items of lists, objects
//! that are wide or shared, and the nodes of a tree.

use std::cmp::Reverse;

use super::id_column::is_candidate_key;
use crate::layout::context::LayoutContext;
use crate::layout::cost::{self, Tokens};
use crate::layout::duplicates::{DuplicateIndex, count_text_bytes, is_large_value};
use crate::layout::grid::{CellEncoding, FlattenedObject, Grid, GridColumn};
use crate::layout::inline::exceeds_label_limit;
use crate::layout::limits::{MAX_CELL_CHARS, MAX_TABLE_COLUMNS, WIDE_TABLE_COLUMNS};
use crate::schema::node_matrix::CellEntry;
use crate::schema::shapes::PairList;
use crate::schema::shapes::{ItemShape, is_supermajority};
use crate::value::{Kind, Node};

const MAX_SAMPLED_LISTS: usize = 8;

/// Replacing fewer columns with a link would hardly narrow the table.
const MIN_OBJECT_COLUMNS: usize = 3;
const MIN_OBJECT_ROWS: usize = 4;
/// Unless the table is wide, linking an object must save the table's cost divided by this.
const MIN_OBJECT_SAVING_DIVISOR: usize = 10;
/// Keeps the work linear in the table's width.
const MAX_CANDIDATE_OBJECTS: usize = 16;
const MAX_SAMPLED_OBJECTS: usize = 16;

const MAX_SAMPLED_TREE_ROWS: usize = 12;
/// A smaller tree is readable in nested form.
const MIN_TREE_ROWS: usize = 8;

/// The estimates that decide whether a column of lists becomes a linked table.
pub struct ListLinkProposal {
    pub shape: ItemShape,
    pub row_count: usize,
    /// The cost of the lists in their cells, with references for duplicates.
    pub inline_cost: Tokens,
    /// The cost of the linked table, without its parent ids.
    pub table_cost: Tokens,
    /// The part of `table_cost` for lists that duplicate an earlier one.
    pub duplicate_cost: Tokens,
    /// The average list is hard to read in a cell.
    pub has_long_lists: bool,
    /// The largest list is unreadable in a cell.
    pub has_oversized_list: bool,
    /// The largest list consists of name-value pairs.
    pub has_pairs: bool,
}

/// Returns `None` unless the lists in `column` contain records or the rows of a matrix.
pub fn propose_list_link(
    grid: &Grid<'_>,
    column: &GridColumn,
    context: &LayoutContext<'_>,
) -> Option<ListLinkProposal> {
    let path = grid.get_path(column);
    if !column.is_rewritable() || exceeds_label_limit(path) {
        return None;
    }
    let nodes = grid.get_nodes(column);
    let lists = nodes.filter(|node| node.kind() == Kind::List && !node.is_blank());
    if lists.clone().all(Node::is_flat) {
        return None;
    }
    let shape = ItemShape::from_items(lists.clone().flat_map(Node::items));
    if shape == ItemShape::Other {
        return None;
    }
    let mut row_count = 0;
    let mut node_count = 0;
    let largest = lists
        .clone()
        .min_by_key(|list| Reverse(list.node_count()))?;
    for list in lists.clone() {
        row_count += list.present_child_count();
        node_count += list.node_count();
    }
    let factor = context.settings.factor;
    let sample = ListSample::measure(lists.take(MAX_SAMPLED_LISTS), factor);
    let extrapolate = |sample_cost: Tokens| sample_cost * node_count / sample.node_count;
    let header_cost = 4 * (largest.node_count() - 1) / largest.len();
    let fixed_cost = cost::LINKED_TABLE + cost::estimate_label(path) + header_cost;
    Some(ListLinkProposal {
        shape,
        row_count,
        inline_cost: extrapolate(sample.inline_cost),
        table_cost: fixed_cost + row_count * cost::CELL + extrapolate(sample.table_cost),
        duplicate_cost: extrapolate(sample.duplicate_cost),
        has_long_lists: sample.inline_bytes > MAX_CELL_CHARS * sample.list_count,
        has_oversized_list: estimate_cell_bytes(largest, factor) > 3 * MAX_CELL_CHARS,
        has_pairs: factor && PairList::detect(largest).is_some(),
    })
}

/// Totals over the sampled lists of a column. The costs are those of [`ListLinkProposal`].
#[derive(Default)]
struct ListSample {
    list_count: usize,
    node_count: usize,
    inline_bytes: usize,
    inline_cost: Tokens,
    table_cost: Tokens,
    duplicate_cost: Tokens,
}

impl ListSample {
    fn measure<'a>(lists: impl Iterator<Item = Node<'a>>, factor: bool) -> Self {
        let mut sample = Self::default();
        let mut duplicates = DuplicateIndex::new();
        for list in lists {
            let inline_bytes = estimate_cell_bytes(list, factor);
            let text_cost = cost::estimate_bytes(count_text_bytes(list));
            let table_cost = text_cost + list.node_count() * cost::CELL;
            sample.list_count += 1;
            sample.node_count += list.node_count();
            sample.inline_bytes += inline_bytes;
            sample.table_cost += table_cost;
            if factor && is_large_value(list) && duplicates.find_or_insert(list, ()).is_some() {
                sample.inline_cost += cost::REFERENCE + cost::ROW_NUMBER;
                sample.duplicate_cost += table_cost;
            } else {
                sample.inline_cost += cost::estimate_bytes(inline_bytes);
            }
        }
        sample
    }
}

/// Estimates the length of `list` in a cell. With `factor`, name-value pairs are written as fields.
fn estimate_cell_bytes(list: Node<'_>, factor: bool) -> usize {
    let pairs = PairList::detect(list).filter(|_| factor);
    pairs.map_or_else(
        || list.estimate_inline_bytes(),
        PairList::estimate_inline_bytes,
    )
}

/// The rows of a linked table of objects.
pub struct ObjectLinkProposal {
    pub distinct_objects: Vec<CellEntry>,
    /// For each row of the parent, the index of its object in `distinct_objects`.
    pub object_indexes: Vec<Option<usize>>,
}

/// Returns the indexes of the widest of `grid.objects`, each before the objects nested in it.
pub fn find_linkable_objects(grid: &Grid<'_>) -> Vec<usize> {
    if grid.objects.is_empty() || grid.count_rows() < MIN_OBJECT_ROWS {
        return Vec::new();
    }
    let get_width = |index: usize| grid.count_visible_fields(&grid.objects[index]);
    let mut indexes: Vec<_> = (0..grid.objects.len())
        .filter(|&index| get_width(index) >= MIN_OBJECT_COLUMNS)
        .collect();
    indexes.sort_by_cached_key(|&index| Reverse((get_width(index), index)));
    indexes.truncate(MAX_CANDIDATE_OBJECTS);
    indexes
}

/// Returns `None` unless linking `object` narrows a table that is too wide, or saves enough tokens.
pub fn propose_object_link(
    grid: &Grid<'_>,
    object: &FlattenedObject,
) -> Option<ObjectLinkProposal> {
    let width = grid.count_visible_fields(object);
    if width < MIN_OBJECT_COLUMNS {
        return None;
    }
    let fields = grid.get_field_columns(object);
    let id_column = fields.iter().find(|field| is_id_candidate(grid, field))?;
    let table_width = grid.get_visible_columns().count();
    // Moving an object that makes up most of the row would only create another wide table.
    let narrows_table = table_width > MAX_TABLE_COLUMNS
        && width >= WIDE_TABLE_COLUMNS / 2
        && !is_supermajority(width, table_width);
    let mut nodes = grid.get_nodes(&object.column);
    if !(narrows_table || has_duplicate_in_sample(grid, id_column))
        || !grid.can_collapse(object)
        || !nodes.all(|node| node.is_record() || node.kind() == Kind::Null)
    {
        return None;
    }
    let proposal = deduplicate_objects(grid, &object.column);
    let link_count = proposal.object_indexes.iter().flatten().count();
    let inline_cost = grid.estimate_columns_cost(fields);
    let rows_cost = inline_cost * proposal.distinct_objects.len() / link_count;
    let linked_cost = cost::LINKED_TABLE + link_count * cost::OBJECT_LINK + rows_cost;
    let min_saving = if table_width > WIDE_TABLE_COLUMNS {
        0
    } else {
        grid.estimate_columns_cost(&grid.columns) / MIN_OBJECT_SAVING_DIVISOR
    };
    (narrows_table || linked_cost + min_saving < inline_cost).then_some(proposal)
}

fn is_id_candidate(grid: &Grid<'_>, column: &GridColumn) -> bool {
    column.is_visible()
        && column.encoding == CellEncoding::Value
        && is_candidate_key(grid.get_key(column))
}

fn has_duplicate_in_sample(grid: &Grid<'_>, column: &GridColumn) -> bool {
    let mut duplicates = DuplicateIndex::new();
    let mut sample = grid.get_nodes(column).take(MAX_SAMPLED_OBJECTS);
    sample.any(|node| duplicates.find_or_insert(node, ()).is_some())
}

fn deduplicate_objects(grid: &Grid<'_>, column: &GridColumn) -> ObjectLinkProposal {
    let mut distinct_objects = Vec::new();
    let mut object_indexes = vec![None; grid.count_rows()];
    let mut duplicates = DuplicateIndex::new();
    for (row, object_index) in object_indexes.iter_mut().enumerate() {
        if let Some(node) = grid.get_node(column, row).filter(|node| node.is_record()) {
            *object_index = duplicates.find_or_insert(node, distinct_objects.len());
            if object_index.is_none() {
                *object_index = Some(distinct_objects.len());
                distinct_objects.push(CellEntry::from_node(node));
            }
        }
    }
    ObjectLinkProposal {
        distinct_objects,
        object_indexes,
    }
}

/// Records that recursively contain lists of records under one key.
pub struct NestedRecords<'a> {
    /// One of the fields that contain child rows.
    pub children_field: Node<'a>,
    /// In pre-order.
    pub rows: Vec<CellEntry>,
    /// For each row, the index of its parent.
    pub parents: Vec<Option<usize>>,
    /// Truncation omitted some rows, at any depth.
    pub is_truncated: bool,
}

impl<'a> NestedRecords<'a> {
    /// Returns the tree whose roots are the rows of `grid`, if it has at least three levels.
    pub fn detect(grid: &Grid<'a>) -> Option<Self> {
        if grid.matrix.shape != ItemShape::Records {
            return None;
        }
        let children_field = grid
            .columns
            .iter()
            .filter(|column| column.values.contains(Kind::List))
            .filter(|column| grid.get_path(column).len() == 1)
            .find_map(|column| find_recursive_list(grid, column))?;
        let mut tree = Self {
            children_field,
            rows: Vec::new(),
            parents: Vec::new(),
            is_truncated: grid.is_truncated,
        };
        let is_tree = (0..grid.count_rows()).all(|row| tree.add_subtree(grid.get_row(row), None));
        (is_tree && tree.rows.len() >= MIN_TREE_ROWS).then_some(tree)
    }

    /// Adds `node` and its descendants as rows. Returns false if one of them is not a record.
    fn add_subtree(&mut self, node: Node<'a>, parent: Option<usize>) -> bool {
        let row = Some(self.rows.len());
        self.rows.push(CellEntry::from_node(node));
        self.parents.push(parent);
        let Some(children) = find_children(node, self.children_field) else {
            return node.is_record();
        };
        self.is_truncated |= !children.has_all_children();
        children.items().all(|child| self.add_subtree(child, row))
    }
}

/// Returns a list in `column` with an item that has a non-empty list under the same key.
fn find_recursive_list<'a>(grid: &Grid<'a>, column: &GridColumn) -> Option<Node<'a>> {
    let nodes = grid.get_nodes(column);
    let lists = nodes.filter(|node| node.kind() == Kind::List && !node.is_flat());
    lists.take(MAX_SAMPLED_TREE_ROWS).find(|&list| {
        let mut sample = list.items().take(MAX_SAMPLED_TREE_ROWS);
        sample.any(|item| find_children(item, list).is_some())
    })
}

/// Returns the field of `node` with the same key as `children_field`, if it is a non-empty list.
fn find_children<'a>(node: Node<'a>, children_field: Node<'_>) -> Option<Node<'a>> {
    let key = children_field.key_id();
    let field = node.items().find(|field| field.has_key(key))?;
    let is_list = field.kind() == Kind::List && !field.is_blank();
    (node.kind() == Kind::Object && is_list).then_some(field)
}
