//! Builds a filtered copy of a value: some of its nodes, with gaps and shortened strings.

#[cfg(feature = "store")]
use std::ops::Range;

use super::keys::{KeyId, NO_KEY};
use super::node::{Node, NodeId, TapeView};
use super::slot::{self, Kind, NodeTag, Slot};
use super::tape::Tape;

/// A copy under construction. It shares the keys of its source, and also the text buffer until a
/// string that the source lacks is added.
pub(crate) struct ValueBuilder<'a> {
    source: &'a TapeView<'a>,
    slots: Vec<Slot>,
    own_text: Option<String>,
}

/// A container of a [`ValueBuilder`] whose children are still being added.
#[derive(Clone, Copy)]
#[must_use]
pub(crate) struct OpenContainer(usize);

impl<'a> ValueBuilder<'a> {
    pub fn new(source: &'a TapeView<'a>) -> Self {
        Self {
            source,
            slots: Vec::with_capacity(256),
            own_text: None,
        }
    }

    /// The number of nodes so far, which is also the id of the next one.
    #[inline]
    pub fn node_count(&self) -> usize {
        self.slots.len()
    }

    pub fn view(&self) -> TapeView<'_> {
        TapeView {
            slots: &self.slots,
            text: self.own_text.as_ref().unwrap_or(self.source.text),
            text_bytes: self.slots.iter().map(Slot::text_len).sum(),
            may_have_gaps: true,
            ..*self.source
        }
    }

    /// Adds `node` and all its descendants.
    #[inline]
    pub fn copy(&mut self, node: Node<'a>) {
        match &mut self.own_text {
            None if node.kind().is_scalar() => self.slots.push(*node.slot),
            None => self.slots.extend_from_slice(node.slots()),
            Some(buffer) => {
                let slots = node.slots().iter();
                self.slots
                    .extend(slots.map(|slot| relocate(slot, self.source.text, buffer)));
            }
        }
    }

    /// Adds `node` and its descendants, except that each node in `sorted_ids` is replaced by the
    /// string `replacement`, or else omitted.
    fn copy_except(&mut self, node: Node<'a>, sorted_ids: &[NodeId], replacement: Option<&str>) {
        let later_ids = &sorted_ids[sorted_ids.partition_point(|&id| id < node.id())..];
        match later_ids.first() {
            Some(&id) if id == node.id() => {
                if let Some(text) = replacement {
                    self.push_text(node, text, NodeTag::None);
                }
            }
            Some(&id) if node.contains(id) => {
                let container = self.open(node);
                for child in node.children() {
                    self.copy_except(child, later_ids, replacement);
                }
                self.close(container);
            }
            _ => self.copy(node),
        }
    }

    /// Adds the bytes `range` of the string `node`.
    #[cfg(feature = "store")]
    pub fn copy_substring(&mut self, node: Node<'a>, range: Range<usize>, tag: NodeTag) {
        let start = node.slot.start as usize + range.start;
        let slot = Slot::new(Kind::Text, node.key_id(), start, range.len()).with_tag(tag);
        self.slots.push(match &mut self.own_text {
            None => slot,
            Some(buffer) => relocate(&slot, self.source.text, buffer),
        });
    }

    /// Adds `text` as a string with the key of `original`.
    pub fn push_text(&mut self, original: Node<'_>, text: &str, tag: NodeTag) {
        self.push_keyed_text(original.key_id(), text, tag);
    }

    fn push_keyed_text(&mut self, key: KeyId, text: &str, tag: NodeTag) {
        let buffer = self.own_text.get_or_insert_with(|| {
            let mut buffer = String::with_capacity(2048);
            for slot in &mut self.slots {
                *slot = relocate(slot, self.source.text, &mut buffer);
            }
            buffer
        });
        let slot = Slot::new(Kind::Text, key, buffer.len(), text.len());
        self.slots.push(slot.with_tag(tag));
        buffer.push_str(text);
    }

    /// Adds a string with the key of `original`, and a gap of `omitted_count` after its `head`.
    pub fn push_truncated_text(
        &mut self,
        original: Node<'_>,
        [head, tail]: [&str; 2],
        omitted_count: usize,
        tag: NodeTag,
    ) {
        let container =
            self.open_slot(Slot::new(Kind::TruncatedText, original.key_id(), 0, 0).with_tag(tag));
        self.push_keyed_text(NO_KEY, head, NodeTag::None);
        self.slots.push(Slot::new_gap(omitted_count));
        self.push_keyed_text(NO_KEY, tail, NodeTag::None);
        self.close(container);
    }

    /// Adds a gap for `omitted_count` items or fields, unless that is 0.
    #[inline]
    pub fn push_gap(&mut self, omitted_count: usize) {
        if omitted_count > 0 {
            self.slots.push(Slot::new_gap(omitted_count));
        }
    }

    /// Opens a container with the kind, key and tag of `original`.
    #[inline]
    pub fn open(&mut self, original: Node<'_>) -> OpenContainer {
        self.open_slot(*original.slot)
    }

    /// Opens a container with the kind and key of `original`, and with `tag`.
    pub fn open_tagged(&mut self, original: Node<'_>, tag: NodeTag) -> OpenContainer {
        self.open_slot(original.slot.with_tag(tag))
    }

    /// Opens an object that has no key.
    pub fn open_object(&mut self) -> OpenContainer {
        self.open_slot(Slot::new(Kind::Object, NO_KEY, 0, 0))
    }

    #[inline]
    fn open_slot(&mut self, slot: Slot) -> OpenContainer {
        self.slots.push(slot);
        OpenContainer(self.slots.len() - 1)
    }

    /// Closes `container`, whose descendants are all the nodes added since it was opened.
    #[inline]
    pub fn close(&mut self, OpenContainer(index): OpenContainer) {
        let child_count = slot::iter_siblings(&self.slots, index + 1).count();
        slot::close_container(&mut self.slots, index, child_count);
    }

    /// Removes `container` and its descendants.
    pub fn discard(&mut self, OpenContainer(index): OpenContainer) {
        self.slots.truncate(index);
    }
}

impl Tape {
    /// Removes the nodes `ids`, which must not include the root.
    pub fn remove_nodes(&mut self, ids: Vec<NodeId>) {
        self.rebuild_except(ids, None);
    }

    /// Replaces each of the nodes `ids` with the string `replacement`.
    pub fn replace_nodes(&mut self, ids: Vec<NodeId>, replacement: &str) {
        self.rebuild_except(ids, Some(replacement));
    }

    /// The text of a removed node may stay in the buffer, where no node refers to it.
    fn rebuild_except(&mut self, mut ids: Vec<NodeId>, replacement: Option<&str>) {
        if ids.is_empty() {
            return;
        }
        ids.sort_unstable();
        let source = self.view();
        let mut builder = ValueBuilder {
            source: &source,
            slots: Vec::with_capacity(self.slots.len()),
            own_text: None,
        };
        builder.copy_except(source.root(), &ids, replacement);
        let ValueBuilder {
            slots, own_text, ..
        } = builder;
        self.slots = slots;
        if let Some(text) = own_text {
            self.text = text;
        }
    }
}

/// Appends the text of `slot`, which is in `source`, to `buffer`, and returns the updated slot.
fn relocate(slot: &Slot, source: &str, buffer: &mut String) -> Slot {
    if !slot.kind.is_scalar() {
        return *slot;
    }
    let start = buffer.len() as u32;
    buffer.push_str(&source[slot.start as usize..][..slot.text_len()]);
    Slot { start, ..*slot }
}
