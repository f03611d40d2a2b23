//! Random access to the rows of a collection, for both the option `offset` and `read_result`.

use std::ops::Range;

use crate::text::LineIndex;
use crate::value::{Node, NodeId};

pub(crate) struct RowIndex<'a> {
    pub node: Node<'a>,
    rows: IndexedRows<'a>,
}

enum IndexedRows<'a> {
    /// The children that were captured, each with its index in the whole collection.
    Children(Vec<(usize, NodeId)>),
    Lines(LineIndex<'a>),
}

impl<'a> RowIndex<'a> {
    /// Indexes the children of the container `node`.
    pub fn from_children(node: Node<'a>) -> Self {
        let children = node
            .indexed_items()
            .map(|(index, child)| (index, child.id()));
        let rows = IndexedRows::Children(children.collect());
        Self { node, rows }
    }

    /// Wraps the `lines` of the string `node`.
    pub fn from_lines(node: Node<'a>, lines: LineIndex<'a>) -> Self {
        let rows = IndexedRows::Lines(lines);
        Self { node, rows }
    }

    pub fn get_lines(&self) -> Option<&LineIndex<'a>> {
        match &self.rows {
            IndexedRows::Lines(lines) => Some(lines),
            IndexedRows::Children(_) => None,
        }
    }

    /// Yields the captured children whose index is in `range`, with that index. A string has none.
    pub fn iter_children(&self, range: Range<usize>) -> impl Iterator<Item = (usize, Node<'a>)> {
        let children = match &self.rows {
            IndexedRows::Children(children) => &children[..],
            IndexedRows::Lines(_) => &[],
        };
        let find = |bound| children.partition_point(|&(index, _)| index < bound);
        let view = self.node.view;
        children[find(range.start)..find(range.end)]
            .iter()
            .map(move |&(index, id)| (index, view.node(id)))
    }
}

#[cfg(feature = "store")]
impl RowIndex<'_> {
    /// The number of lines or captured children.
    pub fn len(&self) -> usize {
        match &self.rows {
            IndexedRows::Children(children) => children.len(),
            IndexedRows::Lines(lines) => lines.len(),
        }
    }

    /// The position where row `index` starts. For [`len`](Self::len), where the last row ends.
    pub fn get_start(&self, index: usize) -> crate::value::Position {
        use crate::value::Position;
        match &self.rows {
            _ if index == self.len() => Position::after(self.node),
            IndexedRows::Children(children) => {
                Position::before(self.node.view.node(children[index].1))
            }
            IndexedRows::Lines(lines) => {
                Position::inside(self.node, lines.byte_range(index..index).start)
            }
        }
    }
}
