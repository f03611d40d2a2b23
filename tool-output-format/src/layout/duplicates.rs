//! Finds large values that occur more than once, so that a reference can replace each later copy.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::cost;
use super::inline::{LabelStep, exceeds_label_limit};
use super::projection::ProjectedNode;
use crate::schema::key_names::KeyName;
use crate::value::{Kind, Node, NodeId, PrefixSuffix};

const MAX_PROBES: u64 = 4;
const MAX_HASHED_NODES: usize = 8;
/// A smaller value costs less than a reference to it.
const MIN_REFERENCED_BYTES: usize = 56;
/// The typical length of a key and its punctuation.
const NODE_OVERHEAD_BYTES: usize = 7;

/// Returns true if `node` may cost more than a reference to it.
#[inline]
pub(super) fn is_large_value(node: Node<'_>) -> bool {
    match node.kind() {
        Kind::Text => node.span().len() >= MIN_REFERENCED_BYTES,
        Kind::List | Kind::Object => {
            let overhead = node.node_count() * NODE_OVERHEAD_BYTES;
            overhead >= MIN_REFERENCED_BYTES
                || overhead + count_text_bytes(node) >= MIN_REFERENCED_BYTES
        }
        _ => false,
    }
}

/// Returns the total length of the scalars in the subtree of `node`.
#[inline]
pub(super) fn count_text_bytes(node: Node<'_>) -> usize {
    node.iter_subtree().map(Node::text_len).sum()
}

/// Returns true if `node` is an id, a name or a file path, which a reference must not replace.
pub(super) fn must_be_verbatim(node: Node<'_>) -> bool {
    node.kind() == Kind::Text
        && (KeyName::parse(node.key()).is_verbatim() || node.bytes().starts_with(b"/"))
}

/// A node with a hash of a bounded sample of its bytes.
#[derive(Clone, Copy)]
struct HashedNode<'a> {
    node: Node<'a>,
    hash: u64,
}

impl<'a> HashedNode<'a> {
    fn new(node: Node<'a>) -> Self {
        let mut hash = node.node_count() as u64;
        let stride = node.node_count() / MAX_HASHED_NODES + 1;
        for offset in (0..node.node_count()).step_by(stride) {
            let sample = node.view.node(node.id() + offset as NodeId);
            if sample.kind().is_scalar() {
                let text = sample.bytes();
                // Long strings often share a prefix, so hash from the middle.
                let is_short = text.len() < PrefixSuffix::MAX_EXACT_BYTES;
                let start = if is_short { 0 } else { text.len() / 2 };
                hash = PrefixSuffix::from_bytes(&text[start..])
                    .mix_into_hash(hash ^ text.len() as u64);
            }
        }
        Self { node, hash }
    }

    fn get_probe_keys(self) -> impl Iterator<Item = u64> {
        (0..MAX_PROBES).map(move |offset| self.hash.wrapping_add(offset))
    }
}

/// Maps values to the location `T` of their first occurrence.
///
/// Colliding values are stored under consecutive keys, up to `MAX_PROBES` of them, and compared in
/// full. A lookup can therefore miss a duplicate, but never reports a false one.
pub(super) struct DuplicateIndex<'a, T>(HashMap<u64, (Node<'a>, T)>);

impl<'a, T: Copy> DuplicateIndex<'a, T> {
    pub fn new() -> Self {
        Self(HashMap::default())
    }

    /// Returns the location of an earlier value equal to `node`, or else records `location`.
    pub fn find_or_insert(&mut self, node: Node<'a>, location: T) -> Option<T> {
        for key in HashedNode::new(node).get_probe_keys() {
            match self.0.entry(key) {
                Entry::Occupied(entry) if entry.get().0.has_same_value(node) => {
                    return Some(entry.get().1);
                }
                Entry::Occupied(_) => {}
                Entry::Vacant(entry) => {
                    entry.insert((node, location));
                    break;
                }
            }
        }
        None
    }

    /// Iterates over the recorded locations of `value`, in insertion order.
    fn find_all(&self, value: HashedNode<'a>) -> impl Iterator<Item = T> {
        let probed = value.get_probe_keys().map_while(|key| self.0.get(&key));
        probed.filter_map(move |&(node, location)| {
            node.has_same_value(value.node).then_some(location)
        })
    }

    /// Records `location`, even if `value` already has one.
    fn insert(&mut self, value: HashedNode<'a>, location: T) {
        if let Some(key) = value.get_probe_keys().find(|key| !self.0.contains_key(key)) {
            self.0.insert(key, (value.node, location));
        }
    }
}

/// The location of the first occurrence of a value.
pub(super) enum ValueReference<'a> {
    /// The same field of the item with this number.
    Item(usize),
    /// This path from the root.
    Path(Vec<LabelStep<'a>>),
}

/// A path from the root, as the index of its last step in `ReferenceTracker::steps`. `None` is the
/// root.
type PathId = Option<usize>;

/// The state that [`ReferenceTracker::leave_field`] needs for a field that is being written.
pub(super) struct FieldVisit<'a> {
    parent_path: PathId,
    initial_reference_count: usize,
    /// `None` if the value is not a candidate for references.
    value: Option<HashedNode<'a>>,
    has_hidden_nodes: bool,
}

/// Tracks the fields that have been written, to find references for later duplicates.
///
/// It records only values that were written without a reference inside, so references never chain.
pub(super) struct ReferenceTracker<'a> {
    /// Each entered step, with the path that it extends.
    steps: Vec<(PathId, LabelStep<'a>)>,
    current_path: PathId,
    /// The path of each written value, and whether some of its fields were factored out.
    written: DuplicateIndex<'a, (PathId, bool)>,
    /// Half the root's node count: a larger value cannot occur twice.
    max_value_nodes: usize,
    /// The number of references written so far, including those in tables.
    pub reference_count: usize,
    /// The values of the enclosing records that column rules use, which must be written verbatim.
    pub rule_sources: Vec<NodeId>,
}

impl<'a> ReferenceTracker<'a> {
    pub fn new(root: Node<'_>) -> Self {
        Self {
            steps: Vec::new(),
            current_path: None,
            written: DuplicateIndex::new(),
            max_value_nodes: root.node_count() / 2,
            reference_count: 0,
            rule_sources: Vec::new(),
        }
    }

    /// Extends the current path by `path`. If `value` is `None`, the field is neither looked up nor
    /// recorded.
    pub fn enter_field(
        &mut self,
        path: &[LabelStep<'a>],
        value: Option<ProjectedNode<'a, '_>>,
    ) -> FieldVisit<'a> {
        let parent_path = self.current_path;
        if self.steps.is_empty() {
            self.steps.reserve(24);
        }
        for &step in path {
            self.steps.push((self.current_path, step));
            self.current_path = Some(self.steps.len() - 1);
        }
        FieldVisit {
            parent_path,
            initial_reference_count: self.reference_count,
            value: value
                .filter(|v| v.node.node_count() <= self.max_value_nodes && is_large_value(v.node))
                .map(|value| HashedNode::new(value.node)),
            has_hidden_nodes: value.is_some_and(ProjectedNode::has_hidden_nodes),
        }
    }

    pub fn leave_field(&mut self, visit: FieldVisit<'a>) {
        if let Some(value) = visit.value
            && visit.initial_reference_count == self.reference_count
        {
            let location = (self.current_path, visit.has_hidden_nodes);
            self.written.insert(value, location);
        }
        self.current_path = visit.parent_path;
    }

    /// Returns a reference to replace `value`, the field of `visit`, if that saves enough tokens.
    pub fn find_reference(
        &self,
        visit: &FieldVisit<'a>,
        value: ProjectedNode<'a, '_>,
    ) -> Option<ValueReference<'a>> {
        let mut locations = self.written.find_all(visit.value?);
        let reference = locations.find_map(|location| self.build_reference(location))?;
        let node = value.node;
        let value_cost = if value.has_hidden_nodes() {
            cost::estimate_bytes(value.estimate_inline_bytes())
        } else {
            cost::estimate_value(node)
        };
        let path_cost = match &reference {
            ValueReference::Item(_) => 0,
            ValueReference::Path(path) => cost::estimate_label(path),
        };
        let subtree_ids = node.id()..node.id() + node.node_count() as NodeId;
        let is_replaceable = value_cost >= cost::REFERENCE + path_cost + cost::MIN_REFERENCE_SAVING
            && !must_be_verbatim(node)
            && !self.rule_sources.iter().any(|id| subtree_ids.contains(id));
        is_replaceable.then_some(reference)
    }

    fn build_reference(&self, location: (PathId, bool)) -> Option<ValueReference<'a>> {
        let (target, has_hidden_nodes) = location;
        if let Some(number) = self.find_sibling_item(target) {
            return Some(ValueReference::Item(number));
        }
        // Column rules restore hidden fields only for the same field of the same list.
        if has_hidden_nodes {
            return None;
        }
        let mut path: Vec<_> = self.walk_to_root(target).map(|(_, step)| step).collect();
        path.reverse();
        (!exceeds_label_limit(&path)).then_some(ValueReference::Path(path))
    }

    /// Returns the item number if `target` is the current field in another item of the same list.
    fn find_sibling_item(&self, target: PathId) -> Option<usize> {
        let current = self.walk_to_root(self.current_path);
        for ((list, step), (current_list, current_step)) in self.walk_to_root(target).zip(current) {
            if let (LabelStep::Item(number), LabelStep::Item(_)) = (step, current_step) {
                return (list == current_list).then_some(number);
            }
            if step != current_step {
                break;
            }
        }
        None
    }

    /// Iterates over the steps of `path` in reverse, each with the path that it extends.
    fn walk_to_root(&self, path: PathId) -> impl Iterator<Item = (PathId, LabelStep<'a>)> {
        let get_step = |path: PathId| path.map(|index| self.steps[index]);
        std::iter::successors(get_step(path), move |&(parent, _)| get_step(parent))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::tests::with_root;

    /// Returns, for each of the JSON `values`, the index of an earlier equal value.
    fn find_first_indexes(values: impl Iterator<Item = String>) -> Vec<Option<usize>> {
        let json = format!("[{}]", values.collect::<Vec<_>>().join(","));
        with_root(&json, |root| {
            let mut duplicates = DuplicateIndex::new();
            root.children()
                .enumerate()
                .map(|(index, item)| duplicates.find_or_insert(item, index))
                .collect()
        })
    }

    #[test]
    fn duplicate_maps_to_first_occurrence() {
        let values = (0..200).map(|n| format!(r#"{{"n": {}}}"#, n % 100));
        let expected: Vec<_> = (0..200_usize).map(|n| n.checked_sub(100)).collect();
        assert_eq!(find_first_indexes(values), expected);
    }

    #[test]
    fn hash_collision_is_not_a_duplicate() {
        let values = (100..200).map(|n| format!(r#""{n}{}""#, "x".repeat(40)));
        assert_eq!(find_first_indexes(values), [None; 100]);
    }
}
