//! The read-only inputs of every layout decision about one value.

use std::ops::Range;

use super::settings::LayoutSettings;
use crate::value::{Kind, Node, NodeId, NodeTag};

/// Bounds each newline search, because a truncated view may use little of a huge text buffer.
const MAX_SCAN_BYTES_PER_NODE: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct LayoutContext<'c> {
    pub settings: LayoutSettings<'c>,
    pub fenced: &'c FencedTexts,
}

/// The sorted ids of the strings that need a code fence: multi-line strings and excerpts.
///
/// A fence cannot be indented or put in a table cell, so layout asks nearly every container whether
/// it contains such a string. Indexing them once saves 10% of the instructions on API responses.
pub(super) struct FencedTexts(Vec<NodeId>);

impl FencedTexts {
    pub fn build(root: Node<'_>) -> Self {
        // Strings are contiguous in the buffer, so one newline search rules out many of them.
        let buffer = root.view.text.as_bytes();
        let max_scan_bytes = MAX_SCAN_BYTES_PER_NODE * root.node_count();
        let mut ids = Vec::new();
        let mut newline_free = scan_to_newline(buffer, 0, max_scan_bytes);
        if newline_free.end == buffer.len() {
            return Self(ids);
        }
        for node in root.iter_subtree() {
            let Range { start, end } = node.span().range();
            let is_candidate = match node.kind() {
                Kind::Text if newline_free.start <= start && end <= newline_free.end => false,
                Kind::Text => {
                    newline_free = scan_to_newline(buffer, start, max_scan_bytes);
                    newline_free.end < end
                }
                kind => kind == Kind::TruncatedText,
            };
            if is_candidate && needs_fence(node) {
                ids.push(node.id());
            }
        }
        Self(ids)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns true if `node` or one of its descendants is a fenced string.
    #[inline]
    pub fn has_any_in(&self, node: Node<'_>) -> bool {
        !self.is_empty() && {
            let next_id = self.0.get(self.0.partition_point(|&id| id < node.id()));
            next_id.is_some_and(|&id| ((id - node.id()) as usize) < node.node_count())
        }
    }

    /// Returns true if `node` itself is a fenced string.
    #[inline]
    pub fn contains(&self, node: Node<'_>) -> bool {
        matches!(node.kind(), Kind::Text | Kind::TruncatedText) && self.has_any_in(node)
    }
}

/// Returns the range from `start` to the next newline, limited to `max_bytes`.
#[inline]
fn scan_to_newline(buffer: &[u8], start: usize, max_bytes: usize) -> Range<usize> {
    let window = &buffer[start..buffer.len().min(start + max_bytes)];
    start..start + memchr::memchr(b'\n', window).unwrap_or(window.len())
}

fn needs_fence(text: Node<'_>) -> bool {
    match text.kind() {
        Kind::TruncatedText => text.items().any(|part| part.text().contains('\n')),
        _ => text.tag() == NodeTag::Excerpt || text.text().trim().contains('\n'),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::tests::with_root;

    #[test]
    fn finds_newline_beyond_scan_limit() {
        for padding_bytes in [0, 100, 5000] {
            let text = "x".repeat(padding_bytes);
            let json = format!(r#"["{text}", "{text}a\nb", "{text}\n", [1, "c\nd"], "{text}"]"#);
            with_root(&json, |root| {
                let fenced = FencedTexts::build(root);
                let is_fenced = root.children().map(|item| fenced.contains(item));
                assert!(is_fenced.eq([false, true, false, false, false]));
                let has_fenced = root.children().map(|item| fenced.has_any_in(item));
                assert!(has_fenced.eq([false, true, false, true, false]));
            });
        }
    }
}
