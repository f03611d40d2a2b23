//! A position in a value, such as the bound of a page.

use super::node::{Node, NodeId};

/// Just before a node, or `byte_offset` bytes into a string. Positions sort in document order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    pub node: NodeId,
    pub byte_offset: usize,
}

impl Position {
    pub fn before(node: Node<'_>) -> Self {
        Self {
            node: node.id(),
            byte_offset: 0,
        }
    }

    pub fn after(node: Node<'_>) -> Self {
        Self {
            node: node.id() + node.node_count() as NodeId,
            byte_offset: 0,
        }
    }

    /// The end of the string `text` is the position after it, so each position has one form.
    pub fn inside(text: Node<'_>, byte_offset: usize) -> Self {
        if byte_offset < text.text_len() {
            Self {
                node: text.id(),
                byte_offset,
            }
        } else {
            Self::after(text)
        }
    }
}
