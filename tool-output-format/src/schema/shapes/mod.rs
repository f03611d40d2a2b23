//! Recognizes what a container is, by the kinds, keys and sizes of its children.

mod empty;
mod header_table;
mod pairs;
mod tree;

pub(crate) use empty::wraps_empty_list;
pub(crate) use header_table::{HeaderTable, get_column_name, is_column_names_key};
#[cfg(feature = "store")]
pub(crate) use pairs::NameValuePair;
pub(crate) use pairs::{PairList, PairRole};
pub(crate) use tree::RecordTree;

use crate::capture::{MAX_RECORD_FIELDS, MAX_SHORT_LIST_ITEMS};
use crate::value::{Kind, Node, NodeTag};

/// The number of leading keys that decide whether two records are similar.
const MAX_COMPARED_KEYS: usize = 8;

/// The shape that a supermajority of the items of a list have.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ItemShape {
    /// Non-empty objects.
    Records,
    /// Lists of equal length that contain no lists.
    Matrix,
    Other,
}

impl ItemShape {
    #[inline]
    pub fn from_list(list: Node<'_>) -> Self {
        if list.is_flat() {
            Self::Other
        } else {
            Self::from_items(list.items())
        }
    }

    pub fn from_items<'a>(items: impl Iterator<Item = Node<'a>>) -> Self {
        let mut item_count = 0;
        let mut record_count = 0;
        let mut matrix_row_count = 0;
        let mut first_width = None;
        items.for_each(|item| {
            item_count += 1;
            if item.kind() != Kind::List {
                record_count += usize::from(item.is_record());
            } else if item.len() > 1 && (item.is_flat() || is_tuple(item)) {
                let width = *first_width.get_or_insert(item.len());
                matrix_row_count += usize::from(item.len() == width && item.has_all_children());
            }
        });
        if record_count > 0 && is_supermajority(record_count, item_count) {
            Self::Records
        } else if matrix_row_count > 1 && is_supermajority(matrix_row_count, item_count) {
            Self::Matrix
        } else {
            Self::Other
        }
    }
}

/// Returns true if `list` has a scalar item and no list item, as `[time, {...}]` does.
fn is_tuple(list: Node<'_>) -> bool {
    list.children().any(|item| item.kind().is_scalar())
        && list.children().all(|item| item.kind() != Kind::List)
}

/// Returns true if `count` is at least three quarters of `total`.
pub(crate) fn is_supermajority(count: usize, total: usize) -> bool {
    count * 4 >= total * 3
}

/// Returns true if `node` is a map whose entries are table rows: similar records, or more than
/// `MAX_RECORD_FIELDS` scalars.
pub(crate) fn is_map_of_rows(node: Node<'_>) -> bool {
    if node.kind() != Kind::Object {
        return false;
    }
    if node.is_flat() {
        return node.total_child_count() > MAX_RECORD_FIELDS;
    }
    if node.node_count() <= 2 * node.len().saturating_sub(1) {
        return false;
    }
    let mut entry_count = 0;
    let mut similar_count = 0;
    let mut previous_record = None;
    for entry in node.items() {
        entry_count += 1;
        if entry.is_record() {
            let previous = previous_record.replace(entry);
            similar_count += usize::from(previous.is_none_or(|p| has_similar_keys(p, entry)));
        }
        let max_similar_count = node.len() - (entry_count - similar_count);
        if entry.kind() == Kind::List || !is_supermajority(max_similar_count, node.len()) {
            return false;
        }
    }
    let min_similar_count = if entry_count < node.len() { 1 } else { 2 };
    // A long list inside an entry is paginated as a table of its own.
    similar_count >= min_similar_count
        && is_supermajority(similar_count, entry_count)
        && !node.items().any(contains_long_list)
}

/// Returns true if the records `a` and `b` share at least three fifths of their leading keys.
pub(crate) fn has_similar_keys(a: Node<'_>, b: Node<'_>) -> bool {
    // Fast path: the same keys in the same order.
    let mut field_pairs = a.children().zip(b.children());
    if a.len() == b.len() && field_pairs.all(|(a, b)| a.key_id() == b.key_id()) {
        return true;
    }
    count_shared_keys(a, b) * 5 >= a.len().max(b.len()).min(MAX_COMPARED_KEYS) * 3
}

/// Counts the leading keys of the record `a` that the record `b` has too.
#[inline]
pub(crate) fn count_shared_keys(a: Node<'_>, b: Node<'_>) -> usize {
    let shared_fields = a.items().take(MAX_COMPARED_KEYS).filter(|field| {
        let is_same_key = a.view.keys.build_name_predicate(field.key_id());
        let mut others = b.items().take(2 * MAX_COMPARED_KEYS);
        others.any(|other| is_same_key(other.key_id()))
    });
    shared_fields.count()
}

/// Like [`is_map_of_rows`], but also accepts similar records that contain long lists.
#[cfg(feature = "store")]
pub(crate) fn is_map_of_records(node: Node<'_>) -> bool {
    let mut neighbors = node.children().zip(node.children().skip(1));
    let are_similar =
        |(a, b): (Node<'_>, Node<'_>)| a.is_record() && b.is_record() && has_similar_keys(a, b);
    is_map_of_rows(node)
        || (node.kind() == Kind::Object && node.len() > 1 && neighbors.all(are_similar))
}

fn contains_long_list(node: Node<'_>) -> bool {
    match node.kind() {
        Kind::List => node.total_child_count() > MAX_SHORT_LIST_ITEMS,
        Kind::Object => !node.is_flat() && node.children().any(contains_long_list),
        _ => false,
    }
}

/// Returns the record if `node` is a list of exactly one record.
#[inline]
pub(crate) fn get_single_record(node: Node<'_>) -> Option<Node<'_>> {
    if node.kind() != Kind::List || node.len() != 1 {
        return None;
    }
    node.children().next().filter(|item| item.is_record())
}

/// Returns true if the children of `node` are items of one kind: a list, or a large map.
#[inline]
pub(crate) fn has_items(node: Node<'_>) -> bool {
    node.kind() == Kind::List || is_large_map(node)
}

/// Returns true if `object` has more fields than a record would, and its values have one kind.
#[inline]
pub(super) fn is_large_map(object: Node<'_>) -> bool {
    object.len() > MAX_RECORD_FIELDS && has_uniform_values(object)
}

pub(super) fn has_uniform_values(object: Node<'_>) -> bool {
    let kinds = object.children().take(MAX_SHORT_LIST_ITEMS).map(Node::kind);
    let is_same_kind = |(kind, next_kind)| kind == next_kind && kind != Kind::Null;
    object.tag() != NodeTag::Report && kinds.clone().zip(kinds.skip(1)).all(is_same_kind)
}
