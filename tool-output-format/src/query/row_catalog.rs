//! Finds every row of a value, at any depth, and groups the rows into tables.
//!
//! A row is an item of a list or an entry of a map. A table holds the rows of all collections at
//! one path, such as `orders[].items`, or all the nodes of a tree.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};

use super::data_node::{DataNode, KeySet, slice_within};
use crate::capture::MAX_RECORD_FIELDS;
use crate::schema::shapes::{
    HeaderTable, RecordTree, count_shared_keys, has_similar_keys, is_map_of_records,
};
use crate::value::{Kind, Node, NodeId};

pub(super) struct CatalogRow<'a> {
    pub data: DataNode<'a>,
    /// The list or map that contains the row. `None` for a record that is a row by itself.
    pub collection: Option<Node<'a>>,
    /// The index of the nearest enclosing row.
    pub parent: Option<usize>,
    pub table: usize,
    /// False for a row that only encloses a target of `path`.
    pub is_in_scope: bool,
}

impl<'a> CatalogRow<'a> {
    /// The row's key, if it is an entry of a map.
    pub fn get_key(&self) -> Option<&'a str> {
        self.collection
            .filter(|map| map.kind() == Kind::Object)
            .map(|_| self.data.node.key())
    }
}

pub(super) struct CatalogTable {
    /// The indexes of the rows that are in scope, in document order.
    pub rows: Vec<usize>,
    /// The table of the enclosing rows.
    parent: Option<usize>,
    path_id: usize,
}

/// Which objects count as maps, whose entries are rows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum MapDetection {
    /// Those whose entries are similar.
    SimilarEntries,
    /// All objects.
    AnyObject,
}

pub(super) struct RowCatalog<'a> {
    pub keys: &'a KeySet<'a>,
    /// The values that `path` names, in document order.
    pub targets: &'a [DataNode<'a>],
    /// In document order.
    pub rows: Vec<CatalogRow<'a>>,
    pub tables: Vec<CatalogTable>,
}

impl<'a> RowCatalog<'a> {
    pub fn build(
        keys: &'a KeySet<'a>,
        targets: &'a [DataNode<'a>],
        map_detection: MapDetection,
    ) -> Self {
        let mut builder = CatalogBuilder {
            catalog: Self {
                keys,
                targets,
                rows: Vec::new(),
                tables: Vec::new(),
            },
            map_detection,
            path_ids: HashMap::default(),
            table_indexes: HashMap::default(),
            map_keys: OnceCell::new(),
            tree: OnceCell::new(),
        };
        builder.visit_node(DataNode::new(keys.root), VisitState::default());
        builder.catalog
    }

    pub fn get_first_row(&self, table: usize) -> Option<&CatalogRow<'a>> {
        self.tables[table].rows.first().map(|&row| &self.rows[row])
    }

    /// Whether a row that is in scope encloses `row`.
    pub fn is_nested(&self, row: &CatalogRow<'_>) -> bool {
        row.parent
            .is_some_and(|parent| self.rows[parent].is_in_scope)
    }

    /// The indexes of the tables that enclose `table`, innermost first.
    pub fn iter_ancestors(&self, table: usize) -> impl Iterator<Item = usize> {
        let get_parent = |&table: &usize| self.tables[table].parent;
        std::iter::successors(get_parent(&table), get_parent)
    }

    /// Whether two tables have the same parent and similar records, as `open` and `closed` may.
    pub fn are_siblings(&self, a: usize, b: usize) -> bool {
        let get_record =
            |table| Some(self.get_first_row(table)?.data.node).filter(|row| row.is_record());
        let records = get_record(a).zip(get_record(b));
        self.tables[a].parent == self.tables[b].parent
            && records
                .is_some_and(|(a, b)| has_similar_keys(a, b) || count_shared_keys(a, b) == a.len())
    }

    /// The sorted ids of the collections that hold the children of a tree's nodes.
    pub fn find_subtree_collections(&self) -> Vec<NodeId> {
        let rows = self.rows.iter();
        let mut ids: Vec<NodeId> = rows
            .filter_map(|row| {
                row.collection.filter(|_| {
                    row.parent
                        .is_some_and(|parent| self.rows[parent].table == row.table)
                })
            })
            .map(Node::id)
            .collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}

#[derive(Clone, Copy, Default)]
struct VisitState {
    /// Identifies the node's path without its list indexes and map keys.
    path_id: usize,
    /// The index of the row that is, or encloses, the node.
    row: Option<usize>,
    is_row: bool,
    is_in_scope: bool,
}

struct CatalogBuilder<'a> {
    catalog: RowCatalog<'a>,
    map_detection: MapDetection,
    /// Interns a path by its parent and its last key, which is `None` for the rows of a collection.
    path_ids: HashMap<(usize, Option<&'a str>), usize>,
    /// The table for the rows at each path.
    table_indexes: HashMap<usize, usize>,
    /// The keys under which a map occurs anywhere in the value.
    map_keys: OnceCell<HashSet<&'a str>>,
    tree: OnceCell<Option<RecordTree<'a>>>,
}

impl<'a> CatalogBuilder<'a> {
    fn visit_node(&mut self, wrapped: DataNode<'a>, mut state: VisitState) {
        let is_target = !state.is_in_scope && self.is_target(wrapped);
        state.is_in_scope |= is_target;
        let data = wrapped.unwrap_json();
        let may_be_tree_root = state.is_in_scope && state.row.is_none();
        if !state.is_row
            && (self.is_target_row(wrapped) || (may_be_tree_root && self.is_tree_root(data.node)))
        {
            let table = self.get_table(state.path_id, state.row);
            state.row = Some(self.push_row(wrapped, None, table, state));
        }
        let table = self
            .is_collection(data, state, is_target)
            .then(|| self.get_collection_table(data.node, state));
        let header_id = HeaderTable::detect(data.node).map(|table| table.columns.id());
        for (key, child) in data.iter_children() {
            let is_relevant = if state.is_in_scope {
                header_id != Some(child.get_id())
            } else {
                !slice_within(self.catalog.targets, child.node, DataNode::get_id).is_empty()
            };
            if !is_relevant {
                continue;
            }
            let row = table.map(|table| self.push_row(child, Some(data.node), table, state));
            let mut child_state = VisitState {
                row: row.or(state.row),
                is_row: row.is_some(),
                ..state
            };
            if !state.is_in_scope || self.may_contain_rows(child.node, child_state) {
                child_state.path_id = match table {
                    Some(table) => self.catalog.tables[table].path_id,
                    // The parts of a report and the items of a tuple have no names.
                    None => self.intern_path(state.path_id, key.or(Some(""))),
                };
                self.visit_node(child, child_state);
            }
        }
    }

    fn is_target(&self, data: DataNode<'_>) -> bool {
        let targets = self.catalog.targets;
        targets
            .binary_search_by_key(&data.get_id(), DataNode::get_id)
            .is_ok()
    }

    /// If `path` names several values, each one that is not a list is a row.
    fn is_target_row(&self, data: DataNode<'_>) -> bool {
        self.catalog.targets.len() > 1
            && self.is_target(data)
            && data.unwrap_json().node.kind() != Kind::List
    }

    fn may_contain_rows(&self, node: Node<'_>, state: VisitState) -> bool {
        let is_top_level = state.row.is_none() || self.map_detection == MapDetection::AnyObject;
        !node.is_flat() || node.len() > if is_top_level { 0 } else { MAX_RECORD_FIELDS }
    }

    fn is_collection(&self, data: DataNode<'a>, state: VisitState, is_target: bool) -> bool {
        let node = data.node;
        let accepts_any = self.map_detection == MapDetection::AnyObject;
        match node.kind() {
            _ if node.len() == 0 => false,
            Kind::List if is_target => true,
            Kind::List if state.is_row => is_list_of_rows(data),
            // A list of scalars in a row is the value of a field.
            Kind::List => !node.is_flat() || state.row.is_none() || accepts_any,
            _ if !data.has_named_children() => false,
            _ if accepts_any || is_map_of_records(node) => true,
            // An object with one entry is a map if others under its key are.
            _ => {
                !state.is_row
                    && node.id() > 0
                    && node.children().all(Node::is_record)
                    && self.get_map_keys().contains(node.key())
            }
        }
    }

    fn get_map_keys(&self) -> &HashSet<&'a str> {
        let nodes = self.catalog.keys.root.iter_subtree();
        let maps = nodes.filter(|&node| is_map_of_records(node));
        self.map_keys.get_or_init(|| maps.map(Node::key).collect())
    }

    fn is_children_field(&self, field: Node<'_>) -> bool {
        let root = self.catalog.keys.root;
        let tree = self.tree.get_or_init(|| RecordTree::detect(root)).as_ref();
        tree.is_some_and(|tree| tree.is_children_field(field))
    }

    /// Whether `record` is the top of a tree, and not only an envelope around one.
    fn is_tree_root(&self, record: Node<'_>) -> bool {
        let is_inner_node = |child: Node<'_>| {
            !child.is_flat() && child.is_record() && count_shared_keys(child, record) > 1
        };
        record.is_record()
            && record
                .children()
                .any(|field| field.children().any(is_inner_node) && self.is_children_field(field))
    }

    /// The table of the enclosing row if `collection` holds the next level of its tree, or else the
    /// table for the collection's own path.
    fn get_collection_table(&mut self, collection: Node<'a>, state: VisitState) -> usize {
        if let Some(parent) = state.row.map(|row| &self.catalog.rows[row])
            && let Some(first) = collection.children().next()
            && !state.is_row
            && first.is_record()
            && count_shared_keys(first, parent.data.node) > 0
            && (parent
                .collection
                .is_some_and(|outer| outer.has_key(collection.key_id()))
                || self.is_children_field(collection))
        {
            return parent.table;
        }
        let path_id = self.intern_path(state.path_id, None);
        self.get_table(path_id, state.row)
    }

    fn get_table(&mut self, path_id: usize, parent_row: Option<usize>) -> usize {
        let RowCatalog { rows, tables, .. } = &mut self.catalog;
        *self.table_indexes.entry(path_id).or_insert_with(|| {
            tables.push(CatalogTable {
                rows: Vec::new(),
                parent: parent_row.map(|row| rows[row].table),
                path_id,
            });
            tables.len() - 1
        })
    }

    fn intern_path(&mut self, parent: usize, key: Option<&'a str>) -> usize {
        let next_id = self.path_ids.len() + 1;
        *self.path_ids.entry((parent, key)).or_insert(next_id)
    }

    fn push_row(
        &mut self,
        data: DataNode<'a>,
        collection: Option<Node<'a>>,
        table: usize,
        state: VisitState,
    ) -> usize {
        let index = self.catalog.rows.len();
        let is_in_scope = state.is_in_scope || self.is_target_row(data);
        if is_in_scope {
            self.catalog.tables[table].rows.push(index);
        }
        self.catalog.rows.push(CatalogRow {
            data,
            collection,
            parent: state.row,
            table,
            is_in_scope,
        });
        index
    }
}

/// Whether a row is itself a list of rows, and not a tuple of cells.
pub(super) fn is_list_of_rows(row: DataNode<'_>) -> bool {
    let mut kinds = row.node.children().map(Node::kind);
    row.node.kind() == Kind::List
        && !row.has_column_names
        && !row.node.is_flat()
        && kinds.all(|kind| kind.has_children() || kind == Kind::Null)
}
