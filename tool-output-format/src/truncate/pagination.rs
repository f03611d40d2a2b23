//! Splits a stored value into pages that together contain all of it.
//!
//! A page is everything between two positions. It ends after a row if it can. A row that is too
//! large for any page is split between its values, a string between its lines, and a line between
//! its words.

use std::ops::Range;

use super::checker::BudgetChecker;
use super::notice::RowNoun;
use super::search::Precision;
use crate::schema::collections::{Collections, RowUnit};
use crate::schema::row_index::RowIndex;
use crate::text::{LineIndex, take_prefix};
use crate::value::{Kind, Node, NodeTag, Position, ValueBuilder};

/// About the bytes of a page's notice and headings.
const OVERHEAD_BYTES: usize = 120;

/// Where a page starts.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cursor {
    /// The index of a row. The first row includes all that precedes it, and the last all that follows.
    pub offset: usize,
    /// The distance into that row, in bytes of strings and in other nodes.
    pub part: usize,
}

/// The member of a [`Cursor`] that is out of range.
pub(crate) enum InvalidCursor {
    Offset,
    Part,
}

/// A page that is ready to render.
pub(crate) struct Page<'a> {
    /// The content between the two positions, with the containers around it.
    pub root: Node<'a>,
    /// The indexes of the rows that have content on this page.
    pub rows: Range<usize>,
    /// The first or the last of those rows is incomplete.
    pub has_partial_row: bool,
    pub is_first: bool,
    /// `None` on the last page.
    pub next: Option<Cursor>,
}

#[derive(Clone, Copy)]
enum SplitLevel {
    Value,
    Line,
    Word,
    Char,
}

pub(crate) struct Paginator<'a> {
    root: Node<'a>,
    /// The rows of the largest collection, which `offset` counts.
    rows: Option<RowIndex<'a>>,
    /// The list that names the columns of those rows. Every page repeats it.
    pub header: Option<Node<'a>>,
}

impl<'a> Paginator<'a> {
    pub fn new(root: Node<'a>) -> Self {
        let collections = Collections::detect(root);
        let countable = collections
            .all
            .iter()
            .filter(|collection| collection.unit != RowUnit::Fields);
        let node = if root.kind() == Kind::Text || (root.kind() == Kind::List && root.len() > 0) {
            Some(root)
        } else {
            countable
                .max_by_key(|collection| collection.estimated_bytes)
                .map(|collection| collection.node)
        };
        Self {
            root,
            rows: node.map(|node| match node.kind() {
                Kind::Text => RowIndex::from_lines(node, LineIndex::new(node.text())),
                _ => RowIndex::from_children(node),
            }),
            header: node.and_then(|node| collections.get_header(collections.find_index(node)?)),
        }
    }

    pub fn row_count(&self) -> usize {
        self.rows.as_ref().map_or(0, RowIndex::len)
    }

    pub fn get_noun(&self) -> RowNoun {
        self.rows
            .as_ref()
            .and_then(RowIndex::get_lines)
            .map_or(RowNoun::Row, RowNoun::from_lines)
    }

    /// Converts `cursor` to a position.
    pub fn resolve_cursor(
        &self,
        Cursor { offset, part }: Cursor,
    ) -> Result<Position, InvalidCursor> {
        if offset > 0 && offset >= self.row_count() {
            return Err(InvalidCursor::Offset);
        }
        let row_start = self.get_page_start(offset);
        let mut remaining = part.saturating_add(row_start.byte_offset);
        for node in self.iter_nodes(row_start..Position::after(self.root)) {
            match remaining.checked_sub(measure_part(node)) {
                Some(rest) => remaining = rest,
                None if remaining == 0 => return Ok(Position::before(node)),
                None if node.text().is_char_boundary(remaining) => {
                    return Ok(Position::inside(node, remaining));
                }
                None => break,
            }
        }
        Err(InvalidCursor::Part)
    }

    /// The inverse of [`resolve_cursor`](Self::resolve_cursor).
    fn build_cursor(&self, position: Position) -> Cursor {
        let offset = self.find_row(position);
        let row_start = self.get_page_start(offset);
        let node_distance: usize = self.iter_nodes(row_start..position).map(measure_part).sum();
        let part = node_distance + position.byte_offset - row_start.byte_offset;
        Cursor { offset, part }
    }

    /// The index of the row that contains `position`.
    pub fn find_row(&self, position: Position) -> usize {
        self.count_row_starts(|start| start <= position)
            .saturating_sub(1)
    }

    /// Renders the largest page from `start` on that fits. Returns `None` if no content does.
    pub fn find_largest_page(
        &self,
        start: Position,
        checker: &BudgetChecker<'_>,
        render: &dyn Fn(Page<'_>) -> String,
    ) -> Option<String> {
        let mut search = PageSearch {
            paginator: self,
            start,
            checker,
            render,
            best: None,
        };
        let mut too_far = search.extend_page(&self.collect_row_ends(start, checker));
        for level in [
            SplitLevel::Value,
            SplitLevel::Line,
            SplitLevel::Word,
            SplitLevel::Char,
        ] {
            let Some(end) = too_far else { break };
            let remainder = search
                .best
                .as_ref()
                .map_or(start, |&(best_end, _)| best_end)..end;
            // What will fit on the next page is not split to fill this one.
            if search.best.is_some()
                && search.estimate_bytes(remainder.clone())
                    < checker.estimate_byte_capacity() * 3 / 4
            {
                break;
            }
            too_far = search
                .extend_page(&self.collect_split_points(remainder, level, checker))
                .or(too_far);
        }
        search.best.map(|(_, text)| text)
    }

    /// Where row `index` starts. For the row count, where the last row ends.
    fn get_row_start(&self, index: usize) -> Position {
        self.rows
            .as_ref()
            .map_or(Position::after(self.root), |rows| rows.get_start(index))
    }

    fn get_page_start(&self, offset: usize) -> Position {
        if offset == 0 {
            Position::before(self.root)
        } else {
            self.get_row_start(offset)
        }
    }

    /// Counts the rows whose start passes `is_before`, which must hold for a prefix of the rows.
    fn count_row_starts(&self, is_before: impl Fn(Position) -> bool) -> usize {
        let mut low = 0;
        let mut high = self.row_count();
        while low < high {
            let middle = low.midpoint(high);
            if is_before(self.get_row_start(middle)) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low
    }

    /// The indexes of the rows that have content in `range`.
    fn find_rows(&self, range: &Range<Position>) -> Range<usize> {
        let is_after_rows = range.start >= self.get_row_start(self.row_count());
        let first = if is_after_rows {
            self.row_count()
        } else {
            self.find_row(range.start)
        };
        first..self.count_row_starts(|start| start < range.end).max(first)
    }

    /// Yields the nodes from that of `range.start` up to, but excluding, that of `range.end`.
    fn iter_nodes(&self, range: Range<Position>) -> impl Iterator<Item = Node<'a>> + use<'a> {
        let view = self.root.view;
        (range.start.node..range.end.node).map(move |id| view.node(id))
    }

    /// The ends of as many rows from `start` on as a page may have, and then the end of the value.
    fn collect_row_ends(&self, start: Position, checker: &BudgetChecker<'_>) -> Vec<Position> {
        let value_end = Position::after(self.root);
        let first_row = self.find_rows(&(start..start)).start;
        let max_rows = checker
            .budget
            .max_rows
            .unwrap_or(usize::MAX)
            .max(1)
            .min(checker.max_row_count());
        let end_row = first_row.saturating_add(max_rows).min(self.row_count());
        let mut ends: Vec<_> = (first_row..end_row)
            .map(|row| self.get_row_start(row + 1))
            .collect();
        // What follows the last row does not count as another row.
        if end_row == self.row_count() && ends.last() != Some(&value_end) {
            ends.push(value_end);
        }
        ends
    }

    /// The positions inside `range` at which `level` may split it.
    fn collect_split_points(
        &self,
        range: Range<Position>,
        level: SplitLevel,
        checker: &BudgetChecker<'_>,
    ) -> Vec<Position> {
        let mut leaves = self
            .iter_nodes(range.start..Position::after(self.root))
            .filter(|node| node.len() == 0);
        let is_separator: fn(char) -> bool = match level {
            SplitLevel::Value => {
                let ends = leaves
                    .map(Position::after)
                    .take_while(|&end| end < range.end);
                return ends.take(checker.max_row_count()).collect();
            }
            SplitLevel::Line => |c| c == '\n',
            SplitLevel::Word => |c| c == ' ' || c == ',',
            SplitLevel::Char => |c| c != '\r',
        };
        let Some(string) = leaves.next().filter(|leaf| leaf.kind() == Kind::Text) else {
            return Vec::new();
        };
        let start = range.start.byte_offset;
        let nearby = take_prefix(
            &string.text()[start..],
            checker.estimate_byte_capacity().saturating_mul(4),
        );
        let ends = nearby
            .match_indices(is_separator)
            .map(|(index, separator)| Position::inside(string, start + index + separator.len()));
        ends.take_while(|&end| end < range.end).collect()
    }

    /// Copies the header, and the part of `node` that is in `range`.
    fn copy_range(&self, node: Node<'a>, range: &Range<Position>, out: &mut ValueBuilder<'a>) {
        let is_in_range =
            range.start <= Position::before(node) && Position::after(node) <= range.end;
        if is_in_range || self.header.is_some_and(|header| header.id() == node.id()) {
            return out.copy(node);
        }
        if node.kind() == Kind::Text {
            let tag = if node.tag() == NodeTag::Bytes {
                NodeTag::Bytes
            } else {
                NodeTag::Excerpt
            };
            return out.copy_substring(node, intersect_bytes(node, range), tag);
        }
        let is_list = node.kind() == Kind::List;
        let container = out.open(node);
        let mut next_index = 0;
        for (index, child) in node.children().enumerate() {
            let is_after_range = Position::before(child) >= range.end;
            if is_after_range && self.header.is_none_or(|header| header.id() < child.id()) {
                break;
            }
            let contains_header = self
                .header
                .is_some_and(|header| child.contains(header.id()));
            if contains_header || !(is_after_range || Position::after(child) <= range.start) {
                out.push_gap(if is_list { index - next_index } else { 0 });
                self.copy_range(child, range, out);
                next_index = index + 1;
            }
        }
        out.push_gap(if is_list { node.len() - next_index } else { 0 });
        out.close(container);
    }
}

/// The search for the largest page that starts at `start`.
struct PageSearch<'s, 'a> {
    paginator: &'s Paginator<'a>,
    start: Position,
    checker: &'s BudgetChecker<'s>,
    render: &'s dyn Fn(Page<'_>) -> String,
    /// The largest page so far, with its end.
    best: Option<(Position, String)>,
}

impl PageSearch<'_, '_> {
    /// Extends `best` to the last of `ends` that fits, and returns the first that does not.
    fn extend_page(&mut self, ends: &[Position]) -> Option<Position> {
        // `sizes[n]` estimates the page up to the nth end. Past `max_bytes` it need only increase.
        let max_bytes = 2 * self.checker.estimate_byte_capacity();
        let mut sizes = vec![OVERHEAD_BYTES];
        let mut size = OVERHEAD_BYTES;
        let mut previous_end = self.start;
        for &end in ends {
            size += if size > max_bytes {
                1
            } else {
                self.estimate_bytes(previous_end..end)
            };
            sizes.push(size);
            previous_end = end;
        }
        let attempt = |count: usize| self.try_page(ends[count - 1]);
        // The last page has no call in its notice, so it may fit where a shorter page does not.
        let may_all_fit = !ends.is_empty() && size <= max_bytes;
        let all = may_all_fit
            .then(|| Some((ends.len(), attempt(ends.len())?)))
            .flatten();
        let found = all.or_else(|| {
            self.checker.find_largest_fit(
                1..=ends.len(),
                Precision::Estimated,
                |count| sizes[count],
                attempt,
            )
        });
        let Some((count, text)) = found else {
            return ends.first().copied();
        };
        self.best = Some((ends[count - 1], text));
        ends.get(count).copied()
    }

    /// Estimates the bytes of `range`. It stops counting once they exceed the capacity.
    fn estimate_bytes(&self, range: Range<Position>) -> usize {
        let max_bytes = self
            .checker
            .estimate_byte_capacity()
            .saturating_add(range.start.byte_offset);
        let mut bytes = range.end.byte_offset;
        for node in self.paginator.iter_nodes(range.clone()) {
            bytes += node.text_len() + 1;
            if bytes > max_bytes {
                break;
            }
        }
        bytes.saturating_sub(range.start.byte_offset)
    }

    fn try_page(&self, end: Position) -> Option<String> {
        let paginator = self.paginator;
        let range = self.start..end;
        if self.has_oversized_string(&range) {
            return None;
        }
        let mut builder = ValueBuilder::new(paginator.root.view);
        paginator.copy_range(paginator.root, &range, &mut builder);
        let rows = paginator.find_rows(&range);
        let text = (self.render)(Page {
            root: builder.view().root(),
            has_partial_row: range.start > paginator.get_row_start(rows.start)
                || end < paginator.get_row_start(rows.end),
            rows,
            is_first: self.start == Position::before(paginator.root),
            next: (end < Position::after(paginator.root)).then(|| paginator.build_cursor(end)),
        });
        self.checker.fits(&text).then_some(text)
    }

    /// Whether one string in `range` is over the budget by itself. Not rendering it saves 87% of
    /// the instructions for a page of a 1 MB line.
    fn has_oversized_string(&self, range: &Range<Position>) -> bool {
        let nodes = self
            .paginator
            .iter_nodes(range.start..Position::after(self.paginator.root));
        let strings = nodes
            .take_while(|&node| Position::before(node) < range.end)
            .filter(|node| node.kind() == Kind::Text);
        let longest = strings
            .map(|node| &node.text()[intersect_bytes(node, range)])
            .max_by_key(|text| text.len());
        longest.is_some_and(|text| {
            text.len() > self.checker.estimate_byte_capacity() && !self.checker.fits(text)
        })
    }
}

/// The distance that `node` counts for in [`Cursor::part`].
fn measure_part(node: Node<'_>) -> usize {
    if node.kind() == Kind::Text {
        node.text_len().max(1)
    } else {
        1
    }
}

/// The bytes of `string` that are in `range`, which must overlap it.
fn intersect_bytes(string: Node<'_>, range: &Range<Position>) -> Range<usize> {
    let get_offset =
        |position: Position| (position.node == string.id()).then_some(position.byte_offset);
    get_offset(range.start).unwrap_or(0)..get_offset(range.end).unwrap_or(string.text_len())
}
