//! The fields of a value, as a tree with one entry for each path, and statistics of their values.
//!
//! The items of a list share its field, and so do the entries of a map. So `items[].user.login`
//! is one field, however many rows have it, and truncation keeps it in all of them or in none.

use std::ops::Range;

use foldhash::HashMap;

use super::collections::Collections;
use super::key_matcher::KeyMatcher;
use super::key_names::{KeyName, Role, starts_with_any};
use super::row_index::RowIndex;
use super::scalars::is_failure;
use super::shapes::{RecordTree, has_items};
use crate::value::{Kind, Node, NodeId, NodeTag, PrefixSuffix};

pub(crate) type FieldId = usize;
/// The field of the whole value. Every other field has a greater id than its parent.
pub(crate) const ROOT_FIELD: FieldId = 0;

/// A shorter string is not a [`MessageText`]: outside lists, and inside them.
const MIN_MESSAGE_BYTES: usize = 20;
const MIN_REPEATED_MESSAGE_BYTES: usize = 160;

pub(crate) struct Field<'a> {
    pub parent: FieldId,
    pub children: Vec<FieldId>,
    /// The first field with the same path from its row, at any depth of a tree. Usually itself.
    pub representative: FieldId,
    /// The first node with this path, which gives the key.
    pub node: Node<'a>,
    pub role: Role,
    /// The words of the key before the one that gives the role: 0 for `id`, 1 for `parent_id`.
    pub qualifier_count: usize,
    /// The key names a cursor or a total.
    pub is_pagination: bool,
    /// The index of the collection that this field is, or lies in.
    pub collection: Option<usize>,
    /// The field is a list inside a row or the envelope, or lies in one.
    pub is_repeated: bool,
    /// The length of the longest such list, if the field is one.
    pub max_item_count: usize,
    pub values: ValueStatistics<'a>,
    key_matcher: KeyMatcher<'a>,
}

/// Statistics of the scalars and empty containers of a field.
#[derive(Default)]
pub(crate) struct ValueStatistics<'a> {
    pub count: usize,
    /// The values that are not blank. The remaining members describe only those.
    pub populated_count: usize,
    pub total_bytes: usize,
    pub max_bytes: usize,
    pub first: Option<Node<'a>>,
    /// Some value differs from `first`.
    pub is_varying: bool,
    /// Equal for two fields with the same values in the same order.
    pub hash: u64,
    pub has_failure: bool,
}

/// A string that may be a program's output or an error message.
#[derive(Clone, Copy)]
pub(crate) struct MessageText<'a> {
    pub node: Node<'a>,
    pub field: FieldId,
    /// The index of its row, if its field is in a collection.
    pub row_index: Option<usize>,
    /// It is an item of a list or a map, as opposed to a field of a record.
    pub is_item: bool,
}

/// The rows of one collection that inference reads.
pub(crate) struct RowSample<'s, 'a> {
    pub rows: &'s RowIndex<'a>,
    pub ranges: [Range<usize>; 2],
}

/// The part of a value that inference reads.
pub(crate) struct InferenceScope<'s, 'a> {
    pub collections: &'s Collections<'a>,
    /// One for each collection. With `None`, it is read like any nested list or record.
    pub samples: Vec<Option<RowSample<'s, 'a>>>,
    pub max_nested_items: usize,
    /// Fields to skip, sorted.
    pub ignored_nodes: Vec<NodeId>,
}

pub(crate) struct FieldTree<'a> {
    pub all: Vec<Field<'a>>,
    /// For each collection, its field if its rows were sampled.
    pub collection_fields: Vec<Option<FieldId>>,
    /// The values of state and error fields that report a failure, sorted.
    pub failures: Vec<NodeId>,
    pub messages: Vec<MessageText<'a>>,
    /// The field of each node, by its id. It is `ROOT_FIELD` for a node that was not read.
    node_fields: Vec<u32>,
}

impl<'a> FieldTree<'a> {
    pub fn infer(scope: &InferenceScope<'_, 'a>) -> Self {
        let root = scope.collections.root;
        let mut builder = FieldTreeBuilder {
            scope,
            tree: Self {
                all: Vec::with_capacity(root.node_count().min(256)),
                collection_fields: vec![None; scope.samples.len()],
                failures: Vec::new(),
                messages: Vec::new(),
                node_fields: vec![ROOT_FIELD as u32; root.id() as usize + root.node_count()],
            },
            row_index: None,
        };
        builder.add_field(ROOT_FIELD, root);
        builder.visit(root, ROOT_FIELD, false);
        debug_assert!(builder.tree.failures.is_sorted());
        builder.tree
    }

    /// Gives one `representative` to the fields that differ only in their depth in `tree`.
    pub fn merge_tree_levels(&mut self, tree: &RecordTree<'_>) {
        // For each field, the field that stands for it as a parent.
        let mut scopes = vec![ROOT_FIELD; self.all.len()];
        let mut representatives = HashMap::default();
        for id in 1..self.all.len() {
            let Field { parent, node, .. } = self.all[id];
            if self.is_collection(id) {
                scopes[id] = id;
            } else if tree.has_children_key(node) {
                scopes[id] = scopes[parent];
            } else {
                scopes[id] = *representatives
                    .entry((scopes[parent], node.key()))
                    .or_insert(id);
                self.all[id].representative = scopes[id];
            }
        }
    }

    /// Finds the field of `child`, in an object whose field is `parent`.
    #[inline]
    pub fn find_child(&self, parent: FieldId, child: Node<'_>) -> Option<FieldId> {
        match self.get_field_id(child) {
            ROOT_FIELD => {
                let mut children = self.all[parent].children.iter().copied();
                children.find(|&id| child.has_key(self.all[id].node.key_id()))
            }
            id => Some(id),
        }
    }

    /// The field of `node`, or `ROOT_FIELD` if inference did not read it.
    #[inline]
    pub fn get_field_id(&self, node: Node<'_>) -> FieldId {
        self.node_fields[node.id() as usize] as FieldId
    }

    /// Yields `id` and its ancestors, up to but excluding its collection or the root.
    pub fn iter_ancestors(&self, id: FieldId) -> impl Iterator<Item = FieldId> {
        let is_inside = |&id: &FieldId| id != ROOT_FIELD && !self.is_collection(id);
        std::iter::successors(Some(id), |&id| Some(self.all[id].parent)).take_while(is_inside)
    }

    pub fn has_rows(&self) -> bool {
        self.collection_fields.iter().any(Option::is_some)
    }

    pub fn is_collection(&self, id: FieldId) -> bool {
        self.all[id]
            .collection
            .is_some_and(|index| self.collection_fields[index] == Some(id))
    }

    pub fn is_report_part(&self, id: FieldId) -> bool {
        id != ROOT_FIELD && self.all[self.all[id].parent].node.tag() == NodeTag::Report
    }

    /// The nodes whose keys spell the path of `id`, from its row or the root.
    pub fn get_path(&self, id: FieldId) -> Vec<Node<'a>> {
        let named = self
            .iter_ancestors(id)
            .filter(|&id| !self.is_report_part(id));
        let mut path: Vec<_> = named.map(|id| self.all[id].node).collect();
        path.reverse();
        path
    }
}

struct FieldTreeBuilder<'s, 'a> {
    scope: &'s InferenceScope<'s, 'a>,
    tree: FieldTree<'a>,
    /// The index of the row that is being read.
    row_index: Option<usize>,
}

impl<'a> FieldTreeBuilder<'_, 'a> {
    #[inline(always)]
    fn visit(&mut self, node: Node<'a>, id: FieldId, is_item: bool) {
        self.tree.node_fields[node.id() as usize] = id as u32;
        if node.len() > 0 {
            return self.visit_container(node, id);
        }
        self.count_value(node, id);
        if node.kind() == Kind::Text && node.text_len() >= MIN_MESSAGE_BYTES {
            self.collect_message(node, id, is_item);
        }
    }

    #[inline(never)]
    fn visit_container(&mut self, node: Node<'a>, id: FieldId) {
        let scope = self.scope;
        let field = &mut self.tree.all[id];
        if let Some(index) = scope.collections.find_index(node)
            && let Some(RowSample { rows, ranges }) = &scope.samples[index]
        {
            field.collection = Some(index);
            self.tree.collection_fields[index] = Some(id);
            for (row_index, row) in ranges
                .iter()
                .flat_map(|range| rows.iter_children(range.clone()))
            {
                self.row_index = Some(row_index);
                self.visit(row, id, true);
            }
            self.row_index = None;
        } else if has_items(node) {
            field.max_item_count = field.max_item_count.max(node.total_child_count());
            field.is_repeated |= node.len() > 1;
            for item in node.items().take(scope.max_nested_items) {
                self.visit(item, id, true);
            }
        } else {
            self.visit_record(node, id);
        }
    }

    fn visit_record(&mut self, record: Node<'a>, id: FieldId) {
        // The fields of the first record are all new, so they need no lookup.
        let is_first_record = self.tree.all[id].children.is_empty();
        if is_first_record {
            self.tree.all[id].children.reserve(record.len());
        }
        let mut expected_index = 0;
        for child in record.items() {
            if self.scope.ignored_nodes.binary_search(&child.id()).is_ok() {
                continue;
            }
            let index = if is_first_record {
                None
            } else {
                self.find_child_index(id, child, expected_index)
            };
            let child_id = match index {
                Some(index) => {
                    expected_index = index + 1;
                    self.tree.all[id].children[index]
                }
                None => self.add_field(id, child),
            };
            self.visit(child, child_id, false);
        }
    }

    #[inline]
    fn find_child_index(
        &mut self,
        parent: FieldId,
        child: Node<'a>,
        expected_index: usize,
    ) -> Option<usize> {
        let (earlier_fields, later_fields) = self.tree.all.split_at_mut(parent + 1);
        let Field {
            children,
            key_matcher,
            ..
        } = &mut earlier_fields[parent];
        let get_key = |index: usize| later_fields[children[index] - parent - 1].node.key_id();
        key_matcher.find_column(child, children.len(), expected_index, get_key, |_| true)
    }

    fn add_field(&mut self, parent: FieldId, node: Node<'a>) -> FieldId {
        let id = self.tree.all.len();
        let name = KeyName::parse(node.key());
        let role = name.infer_role();
        let mut field = Field {
            parent,
            representative: id,
            children: Vec::new(),
            node,
            role,
            // A time is seldom named by one word.
            qualifier_count: name
                .count_qualifiers()
                .saturating_sub(usize::from(role == Role::Time)),
            is_pagination: name.is_pagination(),
            collection: None,
            is_repeated: false,
            max_item_count: 0,
            values: ValueStatistics::default(),
            key_matcher: KeyMatcher::default(),
        };
        if let Some(parent) = self.tree.all.get_mut(parent) {
            parent.children.push(id);
            field.collection = parent.collection;
            field.is_repeated = parent.is_repeated;
            // The `order_id` of an item of `orders` is simply its id.
            let has_parent_prefix = || {
                node.key()
                    .get(..4)
                    .is_some_and(|prefix| starts_with_any(parent.node.key(), &[prefix]))
            };
            if field.qualifier_count == 1 && has_parent_prefix() {
                field.qualifier_count = 0;
            }
            if parent.role == Role::Error && role == Role::Body {
                field.role = Role::Error;
            }
        }
        self.tree.all.push(field);
        id
    }

    #[inline(always)]
    fn count_value(&mut self, value: Node<'a>, id: FieldId) {
        let Field { role, values, .. } = &mut self.tree.all[id];
        values.count += 1;
        if value.is_blank() {
            return;
        }
        let bytes = value.bytes();
        values.populated_count += 1;
        values.total_bytes += bytes.len();
        values.max_bytes = values.max_bytes.max(bytes.len());
        let suffix = &bytes[bytes.len().saturating_sub(PrefixSuffix::MAX_EXACT_BYTES)..];
        values.hash =
            PrefixSuffix::from_bytes(suffix).mix_into_hash(values.hash ^ bytes.len() as u64);
        let first = *values.first.get_or_insert(value);
        let is_first = values.populated_count == 1;
        values.is_varying = values.is_varying || !(is_first || first.has_same_value(value));
        // A repetition of a first value that was no failure needs no second test.
        let may_be_failure = (role.is_state() || *role == Role::Error)
            && (is_first
                || values.has_failure
                || (values.is_varying && !first.has_same_value(value)));
        if may_be_failure && is_failure(value, *role) {
            values.has_failure = true;
            self.tree.failures.push(value.id());
        }
    }

    /// Inside a list, only a string of several lines counts as a message.
    #[inline]
    fn collect_message(&mut self, node: Node<'a>, field: FieldId, is_item: bool) {
        let is_repeated = self.row_index.is_some() || self.tree.all[field].is_repeated;
        if !is_repeated
            || (node.text_len() >= MIN_REPEATED_MESSAGE_BYTES && node.text().contains('\n'))
        {
            let row_index = self.row_index;
            self.tree.messages.push(MessageText {
                node,
                field,
                row_index,
                is_item,
            });
        }
    }
}
