//! Reading a captured value: a [`View`] borrows its storage, and a [`Node`] is one place in that.

use super::keys::{KeyId, Keys};
use super::report_part::ReportPart;
use super::slot::{Kind, NodeTag, Slot};
use super::span::Span;

/// A node's place among the slots of its view.
pub(crate) type NodeId = u32;

/// A tape's text and keys, with its own slots or a cut-down copy of them.
#[derive(Clone, Copy)]
pub(crate) struct TapeView<'a> {
    pub slots: &'a [Slot],
    pub text: &'a String,
    /// About how much of the text the slots refer to.
    pub text_bytes: usize,
    pub keys: &'a Keys,
    /// Without gaps, what a container holds is known without a look at its children.
    pub may_have_gaps: bool,
}

impl<'a> TapeView<'a> {
    /// The bytes of its text and slots, which any copy needs too.
    #[cfg(feature = "store")]
    pub fn count_min_heap_bytes(&self) -> usize {
        self.text.len() + size_of_val(self.slots)
    }

    pub fn root(&'a self) -> Node<'a> {
        self.node(0)
    }

    #[inline]
    pub fn node(&'a self, id: NodeId) -> Node<'a> {
        Node {
            view: self,
            slot: &self.slots[id as usize],
        }
    }
}

/// It is two words, so that it is passed in registers.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    pub view: &'a TapeView<'a>,
    pub slot: &'a Slot,
}

impl<'a> Node<'a> {
    #[inline]
    pub fn id(self) -> NodeId {
        let offset = std::ptr::from_ref(self.slot).addr() - self.view.slots.as_ptr().addr();
        (offset / size_of::<Slot>()) as NodeId
    }

    #[inline]
    pub fn kind(self) -> Kind {
        self.slot.kind()
    }

    /// What a child of a report is.
    pub fn report_part(self) -> ReportPart {
        ReportPart::named(self.key())
    }

    #[inline]
    pub fn tag(self) -> NodeTag {
        self.slot.tag()
    }

    /// Whether the key is a label of ours, and no name in the data.
    #[inline]
    pub fn has_synthetic_key(self) -> bool {
        self.view.keys.is_own(self.slot.key())
    }

    #[inline]
    pub fn key_id(self) -> KeyId {
        self.slot.key()
    }

    /// The length of a scalar's text, or else 0.
    #[inline]
    pub fn text_len(self) -> usize {
        self.slot.text_len()
    }

    /// The number of items, fields or characters that this gap stands for.
    pub fn gap_count(self) -> usize {
        self.slot.gap_count()
    }

    /// Whether the node `id` is this one or a descendant.
    pub fn contains(self, id: NodeId) -> bool {
        id.checked_sub(self.id())
            .is_some_and(|distance| (distance as usize) < self.node_count())
    }

    /// A scalar's text.
    #[inline]
    pub fn span(self) -> Span<'a> {
        Span::new(self.view.text, self.slot.start(), self.slot.extent())
    }

    #[inline]
    pub fn text(self) -> &'a str {
        self.span().as_str()
    }

    /// A scalar's text, without the cost of finding character boundaries.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        self.span().bytes()
    }

    /// A field's name. An item has the name of its list.
    #[inline]
    pub fn key_span(self) -> Span<'a> {
        self.view.keys.name(self.slot.key())
    }

    /// Whether the name is a word such as `created_at`: a letter, then letters, digits and `_`.
    #[inline]
    pub fn has_plain_key(self) -> bool {
        self.view.keys.is_word(self.slot.key())
    }

    #[inline]
    pub fn key(self) -> &'a str {
        self.key_span().as_str()
    }

    #[inline]
    pub fn has_key(self, key: KeyId) -> bool {
        self.slot.key() == key || self.view.keys.same_name_as(key)(self.slot.key())
    }

    /// A field's place in the `fields` option.
    pub fn field_rank(self) -> u16 {
        if self.kind() == Kind::Gap {
            u16::MAX
        } else {
            self.view.keys.rank(self.slot.key())
        }
    }

    /// The number of children. A gap is one child.
    #[inline]
    pub fn len(self) -> usize {
        if self.kind().has_children() {
            self.slot.start()
        } else {
            0
        }
    }

    /// The number of nodes here and below.
    #[inline]
    pub fn node_count(self) -> usize {
        self.slot.size()
    }

    #[inline]
    pub fn slots(self) -> &'a [Slot] {
        &self.view.slots[self.id() as usize..][..self.node_count()]
    }

    #[inline]
    pub fn children(self) -> Children<'a> {
        Children {
            view: self.view,
            rest: &self.slots()[1..],
        }
    }

    /// This node and all below it, in document order.
    #[inline]
    pub fn subtree(self) -> impl Iterator<Item = Node<'a>> {
        self.slots().iter().map(move |slot| Node { slot, ..self })
    }

    /// The children that are not gaps.
    #[inline]
    pub fn items(self) -> impl Iterator<Item = Node<'a>> + Clone {
        self.children().filter(|child| child.kind() != Kind::Gap)
    }

    /// Each item with the index that it has in the whole list.
    pub fn indexed_items(self) -> impl Iterator<Item = (usize, Node<'a>)> {
        let mut next = 0;
        self.children().filter_map(move |child| {
            let index = next;
            next += child.represented_item_count();
            (child.kind() != Kind::Gap).then_some((index, child))
        })
    }

    /// The number of items or fields, with those that were left out.
    #[inline]
    pub fn total_child_count(self) -> usize {
        if self.view.may_have_gaps {
            self.children().map(Node::represented_item_count).sum()
        } else {
            self.len()
        }
    }

    /// The number of items or fields that are here.
    #[inline]
    pub fn present_child_count(self) -> usize {
        if self.view.may_have_gaps {
            self.items().count()
        } else {
            self.len()
        }
    }

    /// No item or field was left out.
    #[inline]
    pub fn has_all_children(self) -> bool {
        self.present_child_count() == self.len()
    }

    /// The number of items that this child counts for.
    #[inline]
    pub fn represented_item_count(self) -> usize {
        if self.kind() == Kind::Gap {
            self.slot.gap_count()
        } else {
            1
        }
    }

    /// No child has children of its own.
    #[inline]
    pub fn is_flat(self) -> bool {
        self.node_count() == self.len() + 1
    }

    /// An object with at least one field.
    #[inline]
    pub fn is_record(self) -> bool {
        self.kind() == Kind::Object && self.slot.extent() > 0
    }

    /// `null`, `""`, `[]` or `{}`.
    #[inline]
    pub fn is_blank(self) -> bool {
        self.kind() == Kind::Null || (self.slot.extent() == 0 && self.kind() != Kind::Gap)
    }

    /// About the bytes that this value takes when it is written on one line.
    #[inline]
    pub fn estimate_inline_bytes(self) -> usize {
        // An item has the key of its list, and does not repeat it.
        let child = |(before, slot): (&Slot, &Slot)| {
            slot.text_len()
                + 2
                + if slot.key() == before.key() {
                    0
                } else {
                    self.view.keys.name_len(slot.key()) + 2
                }
        };
        let slots = self.slots();
        self.slot.text_len() + slots.iter().zip(&slots[1..]).map(child).sum::<usize>()
    }

    /// Whether both are known to hold the same value. What a budget cut is never known.
    #[inline]
    pub fn has_same_value(self, other: Node<'_>) -> bool {
        self.slot.is_shaped_like(other.slot)
            && match self.kind().is_scalar() {
                true => self.bytes() == other.bytes(),
                false => self.same_descendants(other),
            }
    }

    /// Neighbouring scalars nearly always have neighbouring texts, which are compared at once. That
    /// saves 7% of the instructions on a response whose rows share a large object.
    #[inline(never)]
    fn same_descendants(self, other: Node<'_>) -> bool {
        let text = self.view.text.as_bytes();
        let are_equal = |[a, b]: [usize; 2], len: usize| text[a..][..len] == text[b..][..len];
        let (mut starts, mut len) = ([0; 2], 0);
        for (a, b) in self.slots()[1..].iter().zip(&other.slots()[1..]) {
            if !a.is_shaped_like(b) || !(Node { slot: a, ..self }).has_key(b.key()) {
                return false;
            }
            if a.kind().is_scalar() {
                if [a.start(), b.start()] != starts.map(|start| start + len) {
                    if !are_equal(starts, len) {
                        return false;
                    }
                    (starts, len) = ([a.start(), b.start()], 0);
                }
                len += a.extent();
            }
        }
        are_equal(starts, len)
    }
}

#[derive(Clone)]
pub(crate) struct Children<'a> {
    view: &'a TapeView<'a>,
    rest: &'a [Slot],
}

impl<'a> Iterator for Children<'a> {
    type Item = Node<'a>;

    #[inline]
    fn next(&mut self) -> Option<Node<'a>> {
        let slot = self.rest.first()?;
        self.rest = &self.rest[slot.size()..];
        Some(Node {
            view: self.view,
            slot,
        })
    }
}
