//! Detects a tree: records that hold more records of their own kind in a list field.

use crate::value::{Kind, Node, NodeId};

pub(crate) struct RecordTree<'a> {
    /// One of the fields that hold the children of a record.
    children_field: Node<'a>,
    /// The lists whose items are rows of the tree, sorted.
    lists: Vec<NodeId>,
    /// The rows at all depths.
    pub row_count: usize,
    /// False if capture skipped rows, whose descendants `row_count` then lacks.
    pub is_count_exact: bool,
}

impl<'a> RecordTree<'a> {
    pub fn detect(root: Node<'a>) -> Option<Self> {
        let nested_lists = || {
            root.iter_subtree()
                .filter(|node| node.kind() == Kind::List && !node.is_flat())
        };
        let children_field = nested_lists().find(|&list| has_child_records(list, list))?;
        let is_tree_list = |list: &Node<'_>| {
            list.key() == children_field.key() || has_child_records(*list, children_field)
        };
        let lists: Vec<_> = nested_lists().filter(is_tree_list).collect();
        Some(Self {
            children_field,
            row_count: lists.iter().map(|list| list.total_child_count()).sum(),
            is_count_exact: lists.iter().all(|list| list.has_all_children()),
            lists: lists.into_iter().map(Node::id).collect(),
        })
    }

    /// Whether the items of `list` are rows of the tree.
    pub fn contains_list(&self, list: Node<'_>) -> bool {
        self.lists.binary_search(&list.id()).is_ok()
    }

    pub fn has_children_key(&self, field: Node<'_>) -> bool {
        field.key() == self.children_field.key()
    }

    /// Whether `field` holds the children of a row.
    pub fn is_children_field(&self, field: Node<'_>) -> bool {
        self.has_children_key(field) && self.contains_list(field)
    }
}

/// Whether an item of `list` has a list of records under the key of `children_field`.
fn has_child_records(list: Node<'_>, children_field: Node<'_>) -> bool {
    let mut fields = list
        .items()
        .filter(|item| item.is_record())
        .flat_map(Node::items);
    fields.any(|field| {
        field.kind() == Kind::List
            && field.key() == children_field.key()
            && field.items().next().is_some_and(Node::is_record)
    })
}
