//! The encoding of one node on the tape.

use super::keys::{KeyId, NO_KEY};

/// Each discriminant is one bit, so that a set of kinds fits in a byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Null = 1,
    Bool = 1 << 1,
    Number = 1 << 2,
    Text = 1 << 3,
    /// A count of omitted items, fields or characters.
    Gap = 1 << 4,
    List = 1 << 5,
    Object = 1 << 6,
    /// A truncated string. Its children are the head, a gap and the tail.
    TruncatedText = 1 << 7,
}

impl Kind {
    /// Returns true for null, a boolean or a number, which never need quoting.
    #[inline]
    pub fn is_non_string_scalar(self) -> bool {
        (self as u8) < Kind::Text as u8
    }

    #[inline]
    pub fn is_scalar(self) -> bool {
        (self as u8) < Kind::Gap as u8
    }

    #[inline]
    pub fn has_children(self) -> bool {
        (self as u8) > Kind::Gap as u8
    }
}

/// An annotation of a node, in addition to its [`Kind`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum NodeTag {
    #[default]
    None,
    /// A string after terminal emulation.
    Terminal,
    /// The base64 encoding of bytes that are not UTF-8.
    Bytes,
    /// Selected lines of a text, with a marker for each gap.
    Excerpt,
    /// A list whose rows are written with their numbers in the untruncated list.
    Numbered,
    /// An object that holds the parts of a `Report`.
    Report,
}

/// One node in 16 bytes. It contains no slot index, so a subtree can be moved.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Slot {
    pub kind: Kind,
    pub tag: NodeTag,
    pub key: KeyId,
    /// A scalar's offset in the text buffer, a container's child count, or the high half of a gap.
    pub start: u32,
    /// A scalar's length in bytes, a container's descendant count, or the low half of a gap.
    pub extent: u32,
}

impl Slot {
    #[inline]
    pub fn new(kind: Kind, key: KeyId, start: usize, extent: usize) -> Self {
        Self {
            kind,
            tag: NodeTag::None,
            key,
            start: start as u32,
            extent: extent as u32,
        }
    }

    pub fn new_gap(count: usize) -> Self {
        Self::new(Kind::Gap, NO_KEY, (count as u64 >> 32) as usize, count)
    }

    pub fn with_tag(self, tag: NodeTag) -> Self {
        Self { tag, ..self }
    }

    pub fn gap_count(self) -> usize {
        debug_assert_eq!(self.kind, Kind::Gap);
        (u64::from(self.start) << 32 | u64::from(self.extent)) as usize
    }

    /// The length of a scalar's text in bytes, or else 0.
    #[inline]
    pub fn text_len(&self) -> usize {
        if self.kind.is_scalar() {
            self.extent as usize
        } else {
            0
        }
    }

    /// The number of slots of this node and its descendants.
    #[inline]
    pub fn node_count(&self) -> usize {
        1 + if self.kind.has_children() {
            self.extent as usize
        } else {
            0
        }
    }

    /// Returns true if kind, tag and extent are equal. A gap's content is unknown, so it never is.
    #[inline]
    pub fn has_same_shape(&self, other: &Self) -> bool {
        self.kind == other.kind
            && self.tag == other.tag
            && self.extent == other.extent
            && self.kind != Kind::Gap
    }
}

/// Completes the container at `index`, whose descendants are all the `slots` after it.
#[inline]
pub(super) fn close_container(slots: &mut [Slot], index: usize, child_count: usize) {
    debug_assert_eq!(iter_siblings(slots, index + 1).count(), child_count);
    slots[index].extent = (slots.len() - index - 1) as u32;
    slots[index].start = child_count as u32;
}

/// Iterates over the indexes of the node at `first_index` and of its later siblings. Their parent
/// must be the last open container of `slots`.
#[inline]
pub(super) fn iter_siblings(slots: &[Slot], first_index: usize) -> impl Iterator<Item = usize> {
    let mut next_index = first_index;
    std::iter::from_fn(move || {
        let index = next_index;
        next_index += slots.get(index)?.node_count();
        Some(index)
    })
}
