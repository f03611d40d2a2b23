//! Lists in captured data that name their own items: name-value tuples, argument lists, and rows
//! under a header row. A hidden item becomes the marker, so that the others keep their indexes.

use super::MARKER;
use super::grid::{find_hidden_cells, find_named_items};
use super::names::{MAX_LABEL_BYTES, Names};
use crate::capture::MAX_SHORT_LIST_ITEMS;
use crate::capture::named_values::enter_child;
use crate::paths::{MatchState, PathMatcher};
use crate::text::HeaderPresence;
use crate::value::{Kind, Node, NodeId, Tape};

/// Returns false only if no list item of `tape` is a name that `matcher` matches.
pub(in crate::capture) fn may_have_named_items(tape: &Tape, matcher: &PathMatcher<'_>) -> bool {
    let view = tape.view();
    let mut labels = String::new();
    for list in view.root().iter_subtree().filter(is_list) {
        let strings = list.children().filter(is_text).map(Node::text);
        labels.extend(strings.filter(|text| text.len() <= MAX_LABEL_BYTES));
    }
    !labels.is_empty() && matcher.may_occur_in(&labels)
}

pub(in crate::capture) fn hide_list_items(tape: &mut Tape, matcher: &mut PathMatcher<'_>) {
    if !may_have_named_items(tape, matcher) {
        return;
    }
    let view = tape.view();
    let state = matcher.get_initial_state();
    let mut names = Names::new(matcher);
    let mut hidden_ids = Vec::new();
    collect_hidden_ids(view.root(), &mut names, state, true, &mut hidden_ids);
    hidden_ids.retain(|&id| !matches!(view.node(id).kind(), Kind::Gap | Kind::Null));
    tape.replace_nodes(hidden_ids, MARKER);
}

/// Returns true if the open list at `list_index` starts with strings, one of which is a flag. Row
/// skipping could separate a value of such a list from its flag.
pub(in crate::capture) fn may_be_arguments(tape: &Tape, list_index: usize) -> bool {
    let indexes = list_index + 1..=list_index + MAX_SHORT_LIST_ITEMS;
    let strings = indexes.map(|index| tape.get_scalar(index, Kind::Text));
    strings.clone().all(|string| string.is_some())
        && strings.flatten().any(|string| string.starts_with('-'))
}

fn collect_hidden_ids(
    node: Node<'_>,
    names: &mut Names<'_, '_>,
    state: MatchState,
    may_be_tuple: bool,
    hidden_ids: &mut Vec<NodeId>,
) {
    if !is_list(&node) {
        for child in node.children().filter(|child| child.kind().has_children()) {
            let inner_state = enter_child(names.paths, state, node, child);
            collect_hidden_ids(child, names, inner_state, true, hidden_ids);
        }
        return;
    }
    let items = Vec::from_iter(node.children());
    if may_be_tuple && items.iter().any(is_text) {
        let indexes = find_named_items(&get_texts(&items), node.key(), names, state);
        hidden_ids.extend(indexes.into_iter().map(|index| items[index].id()));
    }
    let has_header = items.len() > 1 && is_header_row(items[0]);
    if has_header {
        let rows = items.iter().copied().filter(is_list);
        let rows = Vec::from_iter(rows.map(|row| Vec::from_iter(row.children())));
        let texts = Vec::from_iter(rows.iter().map(|row| get_texts(row)));
        let cells = find_hidden_cells(&texts, HeaderPresence::Assumed, names, [state; 2]).cells;
        hidden_ids.extend(cells.iter().map(|&(row, column)| rows[row][column].id()));
    }
    for (index, &item) in items.iter().enumerate() {
        let is_header = has_header && index == 0;
        collect_hidden_ids(
            item,
            names,
            state,
            !is_header || item.len() != 2,
            hidden_ids,
        );
    }
}

fn is_list(node: &Node<'_>) -> bool {
    node.kind() == Kind::List
}

fn is_text(node: &Node<'_>) -> bool {
    node.kind() == Kind::Text
}

fn is_header_row(row: Node<'_>) -> bool {
    is_list(&row) && row.len() > 0 && row.items().all(|cell| is_text(&cell))
}

fn get_texts<'a>(items: &[Node<'a>]) -> Vec<&'a str> {
    items.iter().copied().map(get_text).collect()
}

/// For a container, returns a text that is neither empty nor a name.
fn get_text(item: Node<'_>) -> &str {
    if item.kind().is_scalar() {
        item.text()
    } else {
        "[]"
    }
}
