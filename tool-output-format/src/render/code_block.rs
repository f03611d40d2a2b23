//! Multi-line text that is rendered as a code block.
//!
//! The text is preserved byte for byte unless it needs escapes, for example for an invisible
//! character. The block is then labelled `escaped`, and only then does `\uXXXX` denote a character.

use std::borrow::Cow;

use super::invisible;
use super::markdown_syntax::{CodeFence, MAX_FENCE_CHARS};
use crate::layout::format_truncated_text;
use crate::notation;
use crate::value::{Kind, Node, NodeTag};

pub(super) struct CodeBlock<'a> {
    pub text: Cow<'a, str>,
    /// The language and the transformations applied to `text`, separated by spaces. May be empty.
    pub info_string: String,
    /// A fence that `text` cannot close.
    pub fence: CodeFence,
}

impl<'a> CodeBlock<'a> {
    /// Builds a block. `language` may be empty. The characters at the sorted byte offsets in
    /// `forced_escapes` are escaped in addition to the invisible ones.
    pub fn new(
        mut text: Cow<'a, str>,
        language: &str,
        mark: NodeTag,
        forced_escapes: &[usize],
    ) -> Self {
        let mut fence = CodeFence::choose_for(&text);
        let escape_backticks = fence.len > MAX_FENCE_CHARS;
        let is_escaped =
            escape_backticks || !forced_escapes.is_empty() || invisible::contains_in_block(&text);
        let labels = [
            Some(language).filter(|language| !language.is_empty()),
            notation::get_text_label(mark),
            has_crlf_line_endings(&text).then_some(notation::CRLF),
            is_escaped.then_some(notation::ESCAPED),
        ];
        if escape_backticks {
            fence = CodeFence::choose_for("");
        }
        if is_escaped {
            text = Cow::Owned(invisible::escape_where(&text, |offset| {
                invisible::is_escaped_in_block(&text, offset)
                    || text[offset..].starts_with("\\u")
                    || forced_escapes.binary_search(&offset).is_ok()
                    || (escape_backticks && text[offset..].starts_with('`'))
            }));
        }
        Self {
            text,
            info_string: labels.into_iter().flatten().collect::<Vec<_>>().join(" "),
            fence,
        }
    }

    /// Builds the block for a string node. A truncated string is labelled as an excerpt, and any
    /// data in it that resembles a gap marker is escaped.
    pub fn from_node(node: Node<'a>) -> Self {
        if node.kind() != Kind::TruncatedText {
            return Self::new(node.text().into(), "", node.tag(), &[]);
        }
        let text = format_truncated_text(node);
        let gap_offset = node.children().next().map(|head| head.text().len());
        let false_gap_offsets: Vec<usize> = notation::find_gap_markers(&text)
            .filter(|&offset| Some(offset) != gap_offset)
            .collect();
        Self::new(text.into(), "", NodeTag::Excerpt, &false_gap_offsets)
    }
}

/// Returns true if `text` contains a line break, and every line break is CR LF.
fn has_crlf_line_endings(text: &str) -> bool {
    let mut newlines = memchr::memchr_iter(b'\n', text.as_bytes()).peekable();
    newlines.peek().is_some() && newlines.all(|offset| text[..offset].ends_with('\r'))
}
