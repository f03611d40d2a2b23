//! Applies `exclude` to values that another field names: the value of a `{name, value}` pair, and
//! the cells of a table whose column names are in a separate list.
//!
//! The name may follow the value, so this pass runs on the complete tape. If the filter drops a
//! field that holds such a name, a placeholder field with a synthetic key keeps the name until
//! then.

use foldhash::HashMap;

use super::embedded_json;
use crate::paths::{MatchState, PathMatcher};
use crate::schema::shapes::{HeaderTable, PairRole, get_column_name};
use crate::value::{KeyFilterClass, Kind, Node, NodeId, NodeTag, Tape};

/// Appends a placeholder for the dropped name field of a pair.
pub(super) fn push_name_placeholder(tape: &mut Tape, name: &str) {
    let key = tape.keys.intern_synthetic("name");
    tape.push_scalar(Kind::Text, key, name);
}

/// Appends a placeholder for the dropped list of column names `header`.
pub(super) fn push_header_placeholder(tape: &mut Tape, header: Node<'_>) {
    let key = tape.keys.intern_synthetic("columns");
    let index = tape.open_container(Kind::List, key);
    for column in header.children() {
        match get_column_name(column) {
            Some(name) => tape.push_scalar(Kind::Text, key, name.text()),
            None if column.kind() == Kind::Gap => tape.push_gap(column.gap_count()),
            None => tape.push_scalar(Kind::Null, key, "null"),
        }
    }
    tape.close_container(index, header.len());
}

/// Iterates over the fields at any depth of `value` that may be lists of column names.
pub(super) fn find_nested_headers(value: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let objects = value.iter_subtree().filter(|node| node.is_record());
    let fields = objects.flat_map(Node::children);
    fields.filter(|&field| HeaderTable::is_header(field))
}

fn is_placeholder(field: Node<'_>) -> bool {
    field.has_synthetic_key() && field.key() != embedded_json::KEY
}

/// Removes the values whose names `matcher` matches, and all placeholders. If `is_projected`, a
/// field whose object becomes empty is removed too, as `fields` does.
pub(super) fn remove_named_values(
    tape: &mut Tape,
    matcher: &mut PathMatcher<'_>,
    is_projected: bool,
) {
    let view = tape.view();
    let state = matcher.get_initial_state();
    let mut finder = NamedValueFinder {
        matcher,
        is_projected,
        headers: Vec::new(),
        row_lists: Vec::new(),
        removed_ids: Vec::new(),
        has_exclusions: false,
    };
    finder.visit(view.root(), state);
    let removed_ids = finder.removed_ids;
    tape.has_exclusions |= finder.has_exclusions;
    tape.remove_nodes(removed_ids);
}

/// Returns the state of `matcher` inside `child`, given the `state` inside `parent`.
pub(super) fn enter_child(
    matcher: &mut PathMatcher<'_>,
    state: MatchState,
    parent: Node<'_>,
    child: Node<'_>,
) -> MatchState {
    if !has_data_keys(parent) || child.has_synthetic_key() {
        state
    } else if is_always_included(child) {
        MatchState::NO_ACTIVE_PATH
    } else {
        let result = matcher.enter_key(state, child.key_id(), child.key());
        result.next_state
    }
}

fn has_data_keys(node: Node<'_>) -> bool {
    node.kind() == Kind::Object && node.tag() != NodeTag::Report
}

/// Fast path: such a `field` matches no path, and is neither a header nor the value of a pair.
fn is_always_included(field: Node<'_>) -> bool {
    field.view.keys.get_filter_class(field.key_id()) == KeyFilterClass::Included
}

fn has_role(field: Node<'_>, role: PairRole) -> bool {
    PairRole::from_key(field.key()) == Some(role)
}

/// A list of column names.
struct HeaderField<'a> {
    list: Node<'a>,
    parent_id: NodeId,
    /// The state of the matcher inside the parent.
    state: MatchState,
}

/// The headers and the row lists below one container that have the same column count.
#[derive(Default)]
struct TableGroup<'a> {
    headers: Vec<HeaderField<'a>>,
    row_lists: Vec<Node<'a>>,
}

impl<'a> TableGroup<'a> {
    fn has_header_for(&self, rows: Node<'a>) -> bool {
        let mut headers = self.headers.iter();
        headers.any(|header| HeaderTable::from_parts(header.list, rows).is_some())
    }
}

/// A list of rows belongs to the headers that share the innermost container with it.
struct NamedValueFinder<'a, 'm, 'p> {
    matcher: &'m mut PathMatcher<'p>,
    is_projected: bool,
    /// A stack of the visited headers that have no rows in their own parent.
    headers: Vec<HeaderField<'a>>,
    /// A stack of the visited lists of lists that have no header yet.
    row_lists: Vec<Node<'a>>,
    removed_ids: Vec<NodeId>,
    has_exclusions: bool,
}

impl<'a> NamedValueFinder<'a, '_, '_> {
    /// Returns true if `container` is an object that loses all its fields.
    fn visit(&mut self, container: Node<'a>, state: MatchState) -> bool {
        let first_header = self.headers.len();
        let first_row_list = self.row_lists.len();
        let is_record = has_data_keys(container);
        let mut is_excluded_pair = None;
        let mut removed_count = 0;
        for child in container.children() {
            let mut is_removed = false;
            if child.kind().has_children() {
                let inner_state = enter_child(self.matcher, state, container, child);
                is_removed = self.visit(child, inner_state) && is_record && self.is_projected;
            }
            if is_record && !is_always_included(child) {
                if HeaderTable::is_header(child) {
                    self.headers.push(HeaderField {
                        list: child,
                        parent_id: container.id(),
                        state,
                    });
                }
                let is_excluded = has_role(child, PairRole::Value)
                    && *is_excluded_pair
                        .get_or_insert_with(|| self.has_excluded_name(container, state));
                self.has_exclusions |= is_excluded;
                is_removed |= is_excluded || is_placeholder(child);
            }
            if is_removed {
                self.removed_ids.push(child.id());
                removed_count += 1;
            }
        }
        if self.headers.len() > first_header && self.row_lists.len() > first_row_list {
            self.match_tables(container, first_header, first_row_list);
        }
        if get_row_width(container).is_some() {
            // A list inside a cell is not a list of rows of an outer header.
            self.row_lists.truncate(first_row_list);
            self.row_lists.push(container);
        }
        removed_count > 0 && removed_count == container.len()
    }

    fn has_excluded_name(&mut self, object: Node<'_>, state: MatchState) -> bool {
        object
            .children()
            .filter(|&field| field.kind() == Kind::Text && has_role(field, PairRole::Name))
            .any(|name| self.is_excluded(name, state))
    }

    fn is_excluded(&mut self, name: Node<'_>, state: MatchState) -> bool {
        self.matcher.enter(state, name.text()).full_match.is_some()
    }

    /// Matches the headers and row lists of `container`, which start at the given stack indexes.
    fn match_tables(&mut self, container: Node<'a>, first_header: usize, first_row_list: usize) {
        let mut groups = HashMap::<usize, TableGroup<'a>>::default();
        for header in self.headers.drain(first_header..) {
            let width = header.list.total_child_count();
            groups.entry(width).or_default().headers.push(header);
        }
        for rows in self.row_lists.split_off(first_row_list) {
            match get_row_width(rows).and_then(|width| groups.get_mut(&width)) {
                Some(group) if group.has_header_for(rows) => group.row_lists.push(rows),
                _ => self.row_lists.push(rows),
            }
        }
        for mut group in groups.into_values() {
            if !group.row_lists.is_empty() {
                self.remove_excluded_columns(&group);
                // A match outside a header's parent may be a coincidence, so the search goes on.
                let headers = &mut group.headers;
                headers.retain(|header| header.parent_id != container.id());
            }
            self.headers.append(&mut group.headers);
        }
    }

    fn remove_excluded_columns(&mut self, group: &TableGroup<'a>) {
        let mut excluded_indexes = Vec::new();
        for header in &group.headers {
            for (index, column) in header.list.indexed_items() {
                if get_column_name(column).is_some_and(|name| self.is_excluded(name, header.state))
                {
                    excluded_indexes.push(index);
                }
            }
        }
        if excluded_indexes.is_empty() {
            return;
        }
        excluded_indexes.sort_unstable();
        self.has_exclusions = true;
        let rows = group.row_lists.iter().flat_map(|rows| rows.items());
        let headers = group.headers.iter().map(|header| header.list);
        for row in rows.chain(headers).filter(|row| row.kind() == Kind::List) {
            for (index, cell) in row.indexed_items() {
                if excluded_indexes.binary_search(&index).is_ok() {
                    self.removed_ids.push(cell.id());
                }
            }
        }
    }
}

/// Returns the cell count of the first row, if `node` is a list of lists. A row that is an object
/// names its own cells.
fn get_row_width(node: Node<'_>) -> Option<usize> {
    let first_row = node.items().next()?;
    let is_table = node.kind() == Kind::List && first_row.kind() == Kind::List;
    is_table.then(|| first_row.total_child_count())
}
