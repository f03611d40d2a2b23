//! A view of a node that hides some of its descendants.
//!
//! A record hides the fields that were factored out of its list, and the rules above the list show
//! only those fields. Both use the original nodes, so nothing is copied.

use super::inline::LabelStep;
use crate::value::{Kind, Node, NodeId};

#[derive(Clone, Copy)]
pub(super) struct ProjectedNode<'a, 'h> {
    pub node: Node<'a>,
    /// The sorted ids of the hidden subtrees, none inside another. A nested container whose
    /// children are all hidden is listed instead of them.
    hidden: &'h [NodeId],
}

impl<'a, 'h> ProjectedNode<'a, 'h> {
    /// Hides nothing.
    #[inline]
    pub fn new(node: Node<'a>) -> Self {
        Self { node, hidden: &[] }
    }

    /// Hides the descendants with the sorted `ids`. `hidden` is a reusable buffer.
    pub fn exclude(node: Node<'a>, ids: &[NodeId], hidden: &'h mut Vec<NodeId>) -> Self {
        hidden.clear();
        if !ids.is_empty() {
            collect_hidden(node, ids, true, hidden);
        }
        Self { node, hidden }
    }

    /// Hides all but the descendants with the sorted `ids`. `hidden` is a reusable buffer.
    pub fn select(node: Node<'a>, ids: &[NodeId], hidden: &'h mut Vec<NodeId>) -> Self {
        hidden.clear();
        collect_hidden(node, ids, false, hidden);
        Self { node, hidden }
    }

    #[inline]
    pub fn has_hidden_nodes(self) -> bool {
        !self.hidden.is_empty()
    }

    #[inline]
    pub fn get_children(self) -> impl Iterator<Item = Self> + Clone {
        let mut remaining = self.hidden;
        self.node.children().filter_map(move |node| {
            let hidden = take_subtree_ids(&mut remaining, node);
            let is_visible = hidden.first().is_none_or(|&id| id != node.id());
            is_visible.then_some(Self { node, hidden })
        })
    }

    /// Returns the step to `child`, which is a field of this object or the only item of this list.
    #[inline]
    pub fn get_step_to(self, child: Self) -> LabelStep<'a> {
        match self.node.kind() {
            Kind::List => LabelStep::Index(0),
            _ => LabelStep::from_field(child.node),
        }
    }

    pub fn count_visible_nodes(self) -> usize {
        self.node.node_count() - self.get_hidden_nodes().map(Node::node_count).sum::<usize>()
    }

    /// Estimates the length of the visible nodes on one line.
    pub fn estimate_inline_bytes(self) -> usize {
        let hidden = self.get_hidden_nodes();
        let hidden_bytes = hidden.map(|node| node.estimate_inline_bytes() + node.key_span().len());
        self.node
            .estimate_inline_bytes()
            .saturating_sub(hidden_bytes.sum())
    }

    fn get_hidden_nodes(self) -> impl Iterator<Item = Node<'a>> {
        self.hidden.iter().map(move |&id| self.node.view.node(id))
    }
}

/// Removes the ids of `node` and its descendants from the start of `ids`, and returns them.
#[inline]
fn take_subtree_ids<'i>(ids: &mut &'i [NodeId], node: Node<'_>) -> &'i [NodeId] {
    let is_in_subtree = |&&id: &&NodeId| ((id - node.id()) as usize) < node.node_count();
    let (taken, rest) = ids.split_at(ids.iter().take_while(is_in_subtree).count());
    *ids = rest;
    taken
}

/// Appends the hidden subtrees below `node` to `hidden`: those in `ids` if `hides_ids`, and
/// otherwise all others. Returns true if every child of `node` is hidden.
fn collect_hidden(
    node: Node<'_>,
    mut ids: &[NodeId],
    hides_ids: bool,
    hidden: &mut Vec<NodeId>,
) -> bool {
    let mut are_all_hidden = true;
    for child in node.children() {
        let previous_len = hidden.len();
        let is_hidden = match take_subtree_ids(&mut ids, child) {
            [] => !hides_ids,
            &[id, ..] if id == child.id() => hides_ids,
            descendant_ids => collect_hidden(child, descendant_ids, hides_ids, hidden),
        };
        if is_hidden {
            hidden.truncate(previous_len);
            hidden.push(child.id());
        }
        are_all_hidden &= is_hidden;
    }
    are_all_hidden
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::tests::with_root;

    /// Returns the key of each visible child, followed by the keys of its visible descendants.
    fn collect_keys(value: ProjectedNode<'_, '_>) -> Vec<String> {
        value
            .get_children()
            .map(|child| child.node.key().to_owned() + &collect_keys(child).concat())
            .collect()
    }

    #[test]
    fn object_is_hidden_when_all_its_fields_are() {
        let json = r#"{"a": {"b": 1, "c": 2}, "d": {"e": 3}, "f": 4}"#;
        with_root(json, |root| {
            let nodes = root
                .iter_subtree()
                .filter(|node| matches!(node.key(), "b" | "e"));
            let ids: Vec<_> = nodes.map(Node::id).collect();
            let mut buffer = Vec::new();

            let excluded = ProjectedNode::exclude(root, &ids, &mut buffer);
            assert_eq!(collect_keys(excluded), ["ac", "f"]);
            assert_eq!(excluded.count_visible_nodes(), 4);

            let selected = ProjectedNode::select(root, &ids, &mut buffer);
            assert_eq!(collect_keys(selected), ["ab", "de"]);
        });
    }
}
