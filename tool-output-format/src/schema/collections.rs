//! Decides what the rows of a value are: what `max_rows` counts and `offset` skips.
//!
//! The rows are what makes the value long: its outermost lists, a list inside a single row, the
//! entries of a large object, or the lines of a long string. Each of these is a [`Collection`].
//! Everything else is the envelope.
//!
//! The decision must be the same under every budget, and capture may have skipped part of a long
//! list. So it reads only a list's length and its first [`MAX_SHORT_LIST_ITEMS`] items.

use std::cmp::Reverse;

use super::scalars::is_indivisible;
use super::shapes::{HeaderTable, has_uniform_values, is_large_map, is_map_of_rows};
use crate::capture::MAX_SHORT_LIST_ITEMS;
use crate::text::count_pieces;
use crate::value::{Kind, Node, NodeTag};

/// A string or a record of up to this many bytes is too small to page.
const MAX_SMALL_BYTES: usize = 256;
/// A collection of more bytes than this is long, however few rows it has.
const MAX_SHORT_BYTES: usize = 2000;
/// A page has no capacity for one row from each of more collections than this.
const MAX_PAGED_COLLECTIONS: usize = 8;
/// Beside one collection that dwarfs them there may be any number. The smallest become envelope.
const MAX_CANDIDATE_COLLECTIONS: usize = 64;

/// What the rows of a collection are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RowUnit {
    /// The items of a list.
    Items,
    /// The entries of a map.
    Entries,
    /// The fields of a large record.
    Fields,
    /// The lines of a string.
    Lines,
}

impl RowUnit {
    /// Whether a reader sees these as rows. The others are rows only for paging.
    pub fn is_list(self) -> bool {
        matches!(self, RowUnit::Items | RowUnit::Entries)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Collection<'a> {
    pub node: Node<'a>,
    pub unit: RowUnit,
    pub row_count: usize,
    pub estimated_bytes: usize,
}

impl<'a> Collection<'a> {
    fn new(node: Node<'a>, unit: RowUnit, estimated_bytes: usize) -> Self {
        let row_count = match unit {
            RowUnit::Lines => count_pieces(node.text()),
            _ => node.total_child_count(),
        };
        Self {
            node,
            unit,
            row_count,
            estimated_bytes,
        }
    }

    /// Whether it is a few scalars, such as tags, which beside a table are only a field.
    fn is_short_list(&self) -> bool {
        self.unit == RowUnit::Items && self.row_count <= MAX_SHORT_LIST_ITEMS && self.node.is_flat()
    }

    fn is_table(&self) -> bool {
        self.unit.is_list() && !self.is_short_list()
    }

    fn is_long(&self) -> bool {
        let has_many_rows = self.row_count > MAX_SHORT_LIST_ITEMS;
        match self.unit {
            RowUnit::Fields => has_many_rows && has_uniform_values(self.node),
            _ => has_many_rows || self.estimated_bytes > MAX_SHORT_BYTES,
        }
    }
}

pub(crate) struct Collections<'a> {
    pub root: Node<'a>,
    /// In document order. None contains another.
    pub all: Vec<Collection<'a>>,
    /// The size of the whole value.
    estimated_bytes: usize,
    /// The lists whose columns another list names. Such a header is never truncated.
    header_tables: Vec<HeaderTable<'a>>,
}

impl<'a> Collections<'a> {
    pub fn detect(root: Node<'a>) -> Self {
        let mut finder = CandidateFinder::default();
        let size = finder.visit(root);
        let mut candidates = finder.candidates;
        if candidates.len() > MAX_CANDIDATE_COLLECTIONS {
            candidates.sort_by_key(|collection| Reverse(collection.estimated_bytes));
            candidates.truncate(MAX_CANDIDATE_COLLECTIONS);
            candidates.sort_by_key(|collection| collection.node.id());
        }
        let header_tables = find_header_tables(&candidates);
        candidates.retain(|candidate| {
            header_tables
                .iter()
                .all(|table| table.columns.id() != candidate.node.id())
        });
        let all = choose_collections(candidates, size);
        debug_assert!(all.is_sorted_by(|left, right| !left.node.contains(right.node.id())));
        Self {
            root,
            all,
            estimated_bytes: size.bytes,
            header_tables,
        }
    }

    /// The row count of the longest collection.
    pub fn max_row_count(&self) -> usize {
        let row_counts = self.all.iter().map(|collection| collection.row_count);
        row_counts.max().unwrap_or(0)
    }

    /// Whether `collection` is what the value is about, and not one of a record's short lists.
    pub fn is_primary(&self, collection: &Collection<'_>) -> bool {
        collection.row_count > MAX_SHORT_LIST_ITEMS
            || (collection.row_count > 1
                && 5 * collection.estimated_bytes >= 3 * self.estimated_bytes)
    }

    /// The index in `all` of the collection that is `node`.
    pub fn find_index(&self, node: Node<'_>) -> Option<usize> {
        self.all
            .binary_search_by_key(&node.id(), |collection| collection.node.id())
            .ok()
    }

    /// Whether `node` is the list of column names of another list.
    pub fn is_header(&self, node: Node<'_>) -> bool {
        self.header_tables
            .iter()
            .any(|table| table.columns.id() == node.id())
    }

    /// The list that names the columns of the collection at `index`.
    pub fn get_header(&self, index: usize) -> Option<Node<'a>> {
        let id = self.all[index].node.id();
        let table = self
            .header_tables
            .iter()
            .find(|table| table.rows.id() == id)?;
        Some(table.columns)
    }

    /// The fields that lead from the root to `collection`.
    pub fn get_path(&self, collection: &Collection<'a>) -> Vec<Node<'a>> {
        let mut path = Vec::new();
        let mut parent = self.root;
        while let Some(child) = parent
            .items()
            .find(|child| child.contains(collection.node.id()))
        {
            if parent.kind() == Kind::Object && parent.tag() != NodeTag::Report {
                path.push(child);
            }
            parent = child;
        }
        path
    }
}

#[derive(Clone, Copy, Default)]
struct SubtreeSize<'a> {
    bytes: usize,
    /// The innermost object that contains nearly all of those bytes.
    dominant_object: Option<Node<'a>>,
}

#[derive(Default)]
struct CandidateFinder<'a> {
    candidates: Vec<Collection<'a>>,
}

impl<'a> CandidateFinder<'a> {
    /// Adds each node at or below `node` that could be a collection.
    fn visit(&mut self, node: Node<'a>) -> SubtreeSize<'a> {
        let unit = match node.kind() {
            Kind::List if node.total_child_count() == 1 => return self.visit_single_row(node),
            Kind::List if node.len() > 0 => Some(RowUnit::Items),
            Kind::Object if node.tag() != NodeTag::Report && is_map_of_rows(node) => {
                Some(RowUnit::Entries)
            }
            Kind::Object => return self.visit_record(node),
            Kind::Text if node.text_len() > MAX_SMALL_BYTES && !is_indivisible(node) => {
                Some(RowUnit::Lines)
            }
            _ => None,
        };
        let bytes = estimate_bytes(node);
        self.candidates
            .extend(unit.map(|unit| Collection::new(node, unit, bytes)));
        SubtreeSize {
            bytes,
            dominant_object: None,
        }
    }

    /// A list of one row yields to the long collections inside that row, if they are most of it.
    fn visit_single_row(&mut self, list: Node<'a>) -> SubtreeSize<'a> {
        let Some(row) = list.items().next() else {
            return SubtreeSize::default();
        };
        let first_index = self.candidates.len();
        let SubtreeSize {
            bytes,
            dominant_object,
        } = self.visit(row);
        let mut long: Vec<_> = self
            .candidates
            .drain(first_index..)
            .filter(Collection::is_long)
            .collect();
        if let Some(object) =
            dominant_object.filter(|object| long.is_empty() && object.id() != row.id())
        {
            long.extend(
                Some(Collection::new(object, RowUnit::Fields, bytes)).filter(Collection::is_long),
            );
        }
        if 2 * sum_bytes(&long) > bytes {
            self.candidates.extend(long);
        } else {
            self.candidates
                .push(Collection::new(list, RowUnit::Items, bytes));
        }
        SubtreeSize {
            bytes,
            dominant_object: None,
        }
    }

    fn visit_record(&mut self, object: Node<'a>) -> SubtreeSize<'a> {
        let first_index = self.candidates.len();
        let mut bytes = 0;
        let mut largest = SubtreeSize::default();
        for field in object.items() {
            let size = self.visit(field);
            bytes += size.bytes + field.key_span().len() + 2;
            if size.bytes > largest.bytes {
                largest = size;
            }
        }
        let is_map = is_large_map(object);
        let has_too_many =
            self.candidates.len() - first_index > MAX_PAGED_COLLECTIONS && bytes > MAX_SMALL_BYTES;
        if (is_map || has_too_many) && 2 * largest.bytes <= bytes {
            let unit = if is_map {
                RowUnit::Entries
            } else {
                RowUnit::Fields
            };
            self.candidates.truncate(first_index);
            self.candidates.push(Collection::new(object, unit, bytes));
        }
        let inner_object = largest
            .dominant_object
            .filter(|_| 4 * largest.bytes > 3 * bytes);
        SubtreeSize {
            bytes,
            dominant_object: inner_object.or(Some(object)),
        }
    }
}

fn find_header_tables<'a>(candidates: &[Collection<'a>]) -> Vec<HeaderTable<'a>> {
    let lists = || candidates.iter().map(|candidate| candidate.node);
    let headers = lists().filter(|&list| HeaderTable::is_header(list));
    headers
        .filter_map(|header| lists().find_map(|rows| HeaderTable::from_parts(header, rows)))
        .collect()
}

/// Keeps the `candidates` that make a value of `size` long.
fn choose_collections<'a>(
    mut candidates: Vec<Collection<'a>>,
    size: SubtreeSize<'a>,
) -> Vec<Collection<'a>> {
    let is_large = |collection: &Collection<'_>| {
        !collection.unit.is_list() && 4 * collection.estimated_bytes >= size.bytes
    };
    let has_table = candidates.iter().any(Collection::is_table);
    if has_table || candidates.iter().any(is_large) {
        candidates.retain(|collection| {
            // A second string, such as stderr beside stdout, is paged with the first.
            let is_paged_text = collection.unit == RowUnit::Lines && !has_table;
            collection.is_table() || is_large(collection) || collection.is_long() || is_paged_text
        });
    } else {
        candidates.retain(Collection::is_short_list);
    }

    // A small list is still the rows, unless the envelope is far larger than envelopes are.
    let max_envelope_bytes = match candidates[..] {
        _ if has_table => MAX_SHORT_BYTES,
        [] => MAX_SMALL_BYTES,
        _ => 2 * MAX_SMALL_BYTES,
    };
    let row_bytes = sum_bytes(&candidates);
    let is_mostly_envelope =
        size.bytes.saturating_sub(row_bytes) > row_bytes.max(max_envelope_bytes);
    let has_long_table = candidates
        .iter()
        .any(|collection| collection.is_table() && collection.row_count > MAX_SHORT_LIST_ITEMS);
    match size.dominant_object {
        Some(object) if is_mostly_envelope && !has_long_table && object.len() > 1 => {
            vec![Collection::new(object, RowUnit::Fields, size.bytes)]
        }
        _ => candidates,
    }
}

fn sum_bytes(collections: &[Collection<'_>]) -> usize {
    collections
        .iter()
        .map(|collection| collection.estimated_bytes)
        .sum()
}

/// Estimates the output for `node`, and extrapolates a list from its first items.
fn estimate_bytes(node: Node<'_>) -> usize {
    match node.kind() {
        kind if !kind.has_children() => node.text_len() + 1,
        Kind::List => {
            let sample_bytes: usize = node
                .items()
                .take(MAX_SHORT_LIST_ITEMS)
                .map(estimate_bytes)
                .sum();
            let item_count = node.total_child_count();
            sample_bytes.saturating_mul(item_count) / item_count.clamp(1, MAX_SHORT_LIST_ITEMS)
        }
        _ => node
            .items()
            .map(|field| estimate_bytes(field) + field.key_span().len() + 1)
            .sum(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::schema::tests::with_root;

    #[track_caller]
    fn assert_collections(value: &Value, expected: &[(&str, RowUnit, usize)]) {
        with_root(value, |root| {
            let collections = Collections::detect(root).all.into_iter();
            let found = collections
                .map(|collection| (collection.node.key(), collection.unit, collection.row_count));
            assert_eq!(Vec::from_iter(found), expected);
        });
    }

    fn build_records(count: usize) -> Value {
        (0..count).map(|id| json!({"id": id})).collect()
    }

    fn build_map(count: usize, entry: &Value) -> Value {
        (0..count)
            .map(|index| (format!("key{index}"), entry.clone()))
            .collect()
    }

    #[test]
    fn tags_beside_a_table_are_envelope() {
        let value = json!({"items": build_records(3), "tags": ["a", "b"]});
        assert_collections(&value, &[("items", RowUnit::Items, 3)]);
    }

    #[test]
    fn small_record_has_no_rows() {
        assert_collections(&json!({"a": 1, "b": "two"}), &[]);
    }

    #[test]
    fn single_row_yields_to_a_long_list_inside_it() {
        let build_value = |count| json!({"results": [{"rows": build_records(count)}]});
        assert_collections(&build_value(40), &[("rows", RowUnit::Items, 40)]);
        assert_collections(&build_value(3), &[("results", RowUnit::Items, 1)]);
    }

    #[test]
    fn many_lists_are_paged_as_the_fields_of_their_object() {
        let value = build_map(40, &json!(["one", "two", "three"]));
        assert_collections(&value, &[("", RowUnit::Fields, 40)]);
    }

    #[test]
    fn large_record_is_paged_by_its_fields() {
        let value = json!({"data": build_map(60, &json!("some value")), "ok": true});
        assert_collections(&value, &[("data", RowUnit::Fields, 60)]);
    }

    #[test]
    fn long_string_is_paged_by_its_lines() {
        let value = json!({"path": "a.rs", "content": "let a = 1;\n".repeat(50)});
        assert_collections(&value, &[("content", RowUnit::Lines, 50)]);
    }

    #[test]
    fn column_names_are_not_rows() {
        let value =
            json!({"columns": [{"name": "a"}, {"name": "b"}], "rows": [[1, 2], [3, 4], [5, 6]]});
        assert_collections(&value, &[("rows", RowUnit::Items, 3)]);
    }
}
