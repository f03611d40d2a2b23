//! The storage of a captured value: one slot for each node, in document order, and one buffer
//! for the text of all scalars.
//!
//! A container's slot is followed by the slots of its descendants. The text of a subtree is
//! contiguous, although `fields` may reorder its slots.

use super::keys::{KeyId, KeyTable};
use super::node::{Node, NodeId, TapeView};
use super::slot::{self, Kind, NodeTag, Slot};

/// Above these limits, the fields of a slot would overflow.
const MAX_TEXT_BYTES: usize = u32::MAX as usize;
const MAX_NODES: usize = 1 << 28;

#[derive(Clone, Debug)]
pub(crate) struct Tape {
    pub(super) slots: Vec<Slot>,
    /// The text of every scalar, including the digits of numbers.
    pub(super) text: String,
    pub(super) has_gaps: bool,
    pub keys: KeyTable,
    /// True if `exclude` removed a value.
    pub has_exclusions: bool,
    /// The paths of `fields` that matched nothing.
    pub unmatched_fields: Vec<String>,
}

/// The lengths that [`Tape::rewind`] restores.
#[derive(Clone, Copy)]
pub(crate) struct Checkpoint {
    /// Also the index of the next node.
    pub node_count: usize,
    text_len: usize,
}

impl Tape {
    pub(super) fn new(keys: KeyTable) -> Self {
        Self {
            slots: Vec::new(),
            text: String::new(),
            has_gaps: false,
            keys,
            has_exclusions: false,
            unmatched_fields: Vec::new(),
        }
    }

    /// Returns an empty tape with the text and the keys of `source`, for [`Self::push_copy`].
    #[cfg(feature = "store")]
    pub fn from_source(source: &TapeView<'_>) -> Self {
        Self {
            text: source.text.clone(),
            ..Self::new(source.keys.clone())
        }
    }

    /// Appends `node` and its descendants, which must belong to the source of this tape.
    #[cfg(feature = "store")]
    #[inline]
    pub fn push_copy(&mut self, node: Node<'_>) {
        self.slots.extend_from_slice(node.slots());
    }

    /// Removes the nodes from `index` on, but not their text.
    #[cfg(feature = "store")]
    pub fn truncate_nodes(&mut self, index: usize) {
        self.slots.truncate(index);
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.slots.clear();
        self.text.clear();
        self.keys.clear();
        self.has_gaps = false;
        self.has_exclusions = false;
        self.unmatched_fields.clear();
    }

    #[inline]
    pub fn view(&self) -> TapeView<'_> {
        TapeView {
            slots: &self.slots,
            text: &self.text,
            text_bytes: self.text.len(),
            keys: &self.keys,
            may_have_gaps: self.has_gaps,
        }
    }

    #[inline]
    pub fn node_count(&self) -> usize {
        self.slots.len()
    }

    #[cfg(test)]
    pub fn get_node_capacity(&self) -> usize {
        self.slots.capacity()
    }

    #[inline]
    pub fn count_allocated_bytes(&self) -> usize {
        self.slots.capacity() * size_of::<Slot>()
            + self.text.capacity()
            + self.keys.count_allocated_bytes()
    }

    pub fn count_used_bytes(&self) -> usize {
        size_of_val(&*self.slots) + self.text.len() + self.keys.count_used_bytes()
    }

    #[inline]
    pub fn exceeds_size_limit(&self) -> bool {
        self.slots.len() > MAX_NODES
            || self.text.len().max(self.keys.count_name_bytes()) > MAX_TEXT_BYTES
    }

    /// Returns the kind of the node at `index`, if there is one.
    #[inline]
    pub fn get_kind(&self, index: usize) -> Option<Kind> {
        self.slots.get(index).map(|slot| slot.kind)
    }

    /// Returns the text of the node at `index`, if it is a scalar of this `kind`.
    pub fn get_scalar(&self, index: usize, kind: Kind) -> Option<&str> {
        let slot = self.slots.get(index).filter(|slot| slot.kind == kind)?;
        Some(&self.text[slot.start as usize..][..slot.text_len()])
    }

    #[inline]
    pub fn create_checkpoint(&self) -> Checkpoint {
        Checkpoint {
            node_count: self.slots.len(),
            text_len: self.text.len(),
        }
    }

    pub fn rewind(&mut self, checkpoint: Checkpoint) {
        self.slots.truncate(checkpoint.node_count);
        self.text.truncate(checkpoint.text_len);
    }

    #[inline]
    pub fn push_scalar(&mut self, kind: Kind, key: KeyId, text: &str) {
        let slot = Slot::new(kind, key, self.text.len(), text.len());
        self.slots.push(slot);
        self.text.push_str(text);
    }

    pub fn push_gap(&mut self, omitted_count: usize) {
        debug_assert!(omitted_count > 0);
        self.slots.push(Slot::new_gap(omitted_count));
        self.has_gaps = true;
    }

    /// Appends an empty container and returns its index. It needs closing only if it gets children.
    #[inline]
    pub fn open_container(&mut self, kind: Kind, key: KeyId) -> usize {
        let index = self.slots.len();
        self.slots.push(Slot::new(kind, key, 0, 0));
        index
    }

    /// Completes the container at `index`, whose descendants are all the nodes after it.
    #[inline]
    pub fn close_container(&mut self, index: usize, child_count: usize) {
        slot::close_container(&mut self.slots, index, child_count);
    }

    /// Counts the children of the open container at `index`.
    pub fn count_children(&self, index: usize) -> usize {
        slot::iter_siblings(&self.slots, index + 1).count()
    }

    /// Removes the container at `index` but not its children. Its ancestors must be open.
    pub fn unwrap_container(&mut self, index: usize) {
        self.slots.remove(index);
    }

    pub fn set_tag(&mut self, index: usize, tag: NodeTag) {
        self.slots[index].tag = tag;
    }

    pub fn set_key(&mut self, index: usize, key: KeyId) {
        self.slots[index].key = key;
    }

    /// Removes up to `max_count` children of the last open container, from the node at `start` on,
    /// with their text. Returns the number removed.
    pub fn remove_siblings(&mut self, start: usize, max_count: usize) -> usize {
        let mut siblings = slot::iter_siblings(&self.slots, start);
        let removed_count = siblings.by_ref().take(max_count).count();
        let end = siblings.next().unwrap_or(self.slots.len());
        drop(siblings);
        let text_end = find_text_start(&self.slots[end..]).unwrap_or(self.text.len());
        let text_start = find_text_start(&self.slots[start..end]).unwrap_or(text_end);
        self.slots.drain(start..end);
        self.text.drain(text_start..text_end);
        for slot in &mut self.slots[start..] {
            if slot.kind.is_scalar() {
                slot.start -= (text_end - text_start) as u32;
            }
        }
        removed_count
    }

    /// Replaces up to `max_count` items of the last open list, from the node at `start` on, with a
    /// gap. If that node is a gap, it is extended by the items after it.
    pub fn replace_items_with_gap(&mut self, start: usize, max_count: usize) {
        if self.slots[start].kind == Kind::Gap {
            let removed_count = self.remove_siblings(start + 1, max_count);
            self.slots[start] = Slot::new_gap(self.slots[start].gap_count() + removed_count);
        } else {
            let removed_count = self.remove_siblings(start, max_count);
            self.slots.insert(start, Slot::new_gap(removed_count));
            self.has_gaps = true;
        }
    }

    /// Sorts the fields of the object at `index` by rank. It must be the last subtree of the tape.
    pub fn sort_fields(&mut self, index: usize) {
        let view = self.view();
        let fields = view.node(index as NodeId).children();
        if fields.clone().is_sorted_by_key(Node::get_field_rank) {
            return;
        }
        let mut fields = Vec::from_iter(fields);
        fields.sort_by_key(|field| field.get_field_rank());
        let sorted = Vec::from_iter(fields.into_iter().flat_map(Node::slots).copied());
        self.slots[index + 1..].copy_from_slice(&sorted);
    }

    /// Reserves `factor` times the size of the nodes from `sample_start` on, up to `max_bytes`.
    pub fn reserve_from_sample(&mut self, sample_start: usize, factor: usize, max_bytes: usize) {
        let sample = &self.slots[sample_start..];
        let first_scalar = sample.iter().find(|slot| slot.kind.is_scalar());
        let text_len = first_scalar.map_or(0, |slot| self.text.len() - slot.start as usize);
        let factor = factor.min(max_bytes / (size_of_val(sample) + text_len));
        self.slots.reserve(sample.len() * factor);
        self.text.reserve(text_len * factor);
    }

    /// Reserves an estimate of the capacity that the values in `json` need.
    pub fn reserve_for_json(&mut self, json: &str) {
        // One of these bytes precedes each value. Strings may contain them too, hence the limit.
        let value_count = memchr::memchr3_iter(b',', b'[', b'{', json.as_bytes()).count();
        self.slots.reserve(2 + value_count.min(json.len() / 8));
        self.text.reserve(json.len());
    }
}

/// Returns the lowest text offset of the scalars in `slots`.
fn find_text_start(slots: &[Slot]) -> Option<usize> {
    let scalars = slots.iter().filter(|slot| slot.kind.is_scalar());
    scalars.map(|slot| slot.start as usize).min()
}
