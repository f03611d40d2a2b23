//! The rows that `offset`, `keep` and `max_rows` select, and the fields that `low_priority` names.
//!
//! A search applies many plans to one value. The rows are indexed once here, so that each plan
//! costs no more than it shows.

use std::ops::Range;

use super::budget::Budget;
use crate::paths::{MatchState, PathMatcher, PathSet};
use crate::schema::collections::{Collection, Collections, RowUnit};
use crate::schema::fields::{FieldTree, InferenceScope, RowSample};
use crate::schema::row_index::RowIndex;
use crate::text::LineIndex;
use crate::value::{Kind, Node, NodeId, NodeTag};

pub(super) struct RowWindow<'a> {
    pub collections: Collections<'a>,
    pub budget: &'a Budget,
    /// One for each collection. With `None`, it is shortened like any other string, record or
    /// nested list, and not truncated by row.
    pub row_indexes: Vec<Option<RowIndex<'a>>>,
    /// Each field that `low_priority` names, with the index of its first path. Sorted.
    low_priority_fields: Vec<(NodeId, usize)>,
}

impl<'a> RowWindow<'a> {
    pub fn new(root: Node<'a>, budget: &'a Budget) -> Self {
        let collections = Collections::detect(root);
        let is_ranked_only = budget.is_ranked() && budget.max_rows.is_none();
        let build_index = |collection: &Collection<'a>| match collection.unit {
            RowUnit::Fields | RowUnit::Lines if budget.offset.is_none() => None,
            _ if is_ranked_only && !collections.is_primary(collection) => None,
            RowUnit::Lines => Some(RowIndex::from_lines(
                collection.node,
                LineIndex::with_pieces(collection.node.text()),
            )),
            _ => Some(RowIndex::from_children(collection.node)),
        };
        let mut low_priority_fields = Vec::new();
        if !budget.low_priority.is_empty() {
            let paths = PathSet::parse_unanchored(&budget.low_priority);
            let mut matcher = PathMatcher::new(&paths);
            let state = matcher.get_initial_state();
            collect_matches(root, &mut matcher, state, &mut low_priority_fields);
        }
        Self {
            row_indexes: collections.all.iter().map(build_index).collect(),
            collections,
            budget,
            low_priority_fields,
        }
    }

    /// Yields each collection that is truncated by row: its index, and its rows.
    pub fn iter_indexed(&self) -> impl Iterator<Item = (usize, &RowIndex<'a>)> + Clone {
        let row_indexes = self.row_indexes.iter().enumerate();
        row_indexes.filter_map(|(collection, rows)| Some((collection, rows.as_ref()?)))
    }

    /// The largest number of rows that a plan may show of any collection.
    pub fn max_row_count(&self) -> usize {
        let row_counts = self
            .iter_indexed()
            .map(|(index, _)| self.collections.all[index].row_count);
        self.budget
            .count_requested_rows(row_counts.max().unwrap_or(0))
    }

    /// Whether the first `row_count` selected rows of each collection were all captured.
    pub fn has_captured_rows(&self, row_count: usize) -> bool {
        self.iter_indexed().all(|(collection, rows)| {
            let is_captured =
                |range: Range<usize>| range.len() == rows.iter_children(range).count();
            rows.get_lines().is_some()
                || self
                    .select_ranges(collection, row_count)
                    .into_iter()
                    .all(is_captured)
        })
    }

    /// The indexes of the first `row_count` selected rows of `collection`.
    pub fn select_ranges(&self, collection: usize, row_count: usize) -> [Range<usize>; 2] {
        let total_count = self.collections.all[collection].row_count;
        self.budget
            .keep
            .select_ranges(total_count, self.budget.offset(), row_count)
    }

    /// Yields those rows with their indexes, in document order.
    pub fn iter_rows(
        &self,
        collection: usize,
        row_count: usize,
    ) -> impl Iterator<Item = (usize, Node<'a>)> {
        let [head, tail] = self.select_ranges(collection, row_count);
        let rows = self.row_indexes[collection].iter();
        rows.flat_map(move |rows| {
            rows.iter_children(head.clone())
                .chain(rows.iter_children(tail.clone()))
        })
    }

    /// Infers the fields of the first `row_count` selected rows, without those of `low_priority`.
    pub fn infer_fields(&self, row_count: usize, max_nested_items: usize) -> FieldTree<'a> {
        let samples = self
            .row_indexes
            .iter()
            .enumerate()
            .map(|(collection, rows)| {
                let ranges = self.select_ranges(collection, row_count);
                rows.as_ref().map(|rows| RowSample { rows, ranges })
            });
        FieldTree::infer(&InferenceScope {
            collections: &self.collections,
            samples: samples.collect(),
            max_nested_items,
            ignored_nodes: self.low_priority_fields.iter().map(|&(id, _)| id).collect(),
        })
    }

    /// The index of the first path of `low_priority` that names `field`.
    #[inline]
    pub fn find_low_priority_path(&self, field: Node<'_>) -> Option<usize> {
        let index = self
            .low_priority_fields
            .binary_search_by_key(&field.id(), |&(id, _)| id)
            .ok()?;
        Some(self.low_priority_fields[index].1)
    }
}

/// Adds each field below `node` that a path names, with the index of that path.
fn collect_matches(
    node: Node<'_>,
    matcher: &mut PathMatcher<'_>,
    state: MatchState,
    matches: &mut Vec<(NodeId, usize)>,
) {
    for child in node.items() {
        if node.kind() == Kind::List || node.tag() == NodeTag::Report || child.has_synthetic_key() {
            collect_matches(child, matcher, state, matches);
            continue;
        }
        let result = matcher.enter_key(state, child.key_id(), child.key());
        matches.extend(result.full_match.map(|path_index| (child.id(), path_index)));
        // An earlier path may name something inside this field.
        collect_matches(child, matcher, result.next_state, matches);
    }
}
