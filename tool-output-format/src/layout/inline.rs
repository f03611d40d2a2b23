//! The unescaped parts of a line, a table header or a cell.

use crate::notation;
use crate::value::{Kind, Node, NodeTag, Span};

const MAX_LABEL_BYTES: usize = 200;
const MAX_PLACEHOLDER_BYTES: usize = 64;

/// One part of a line. The variant tells the renderer how to quote and escape it.
#[derive(Clone, Copy)]
pub(crate) enum Inline<'a> {
    /// Fixed wording of the notation, which needs no escaping.
    Literal(&'a str),
    Count(usize),
    /// Text that is not a value, such as a title. It is escaped but never quoted.
    Text(&'a str),
    /// Markdown from the tool's author.
    Markdown(&'a str),
    /// Names the transformation of the string that follows, if any, as in `(terminal) `.
    TextLabel(NodeTag),
    Label(&'a [LabelStep<'a>]),
    Value(CellValue<'a>),
    /// A value that is quoted if it could be parsed as `key: value`.
    ItemValue(CellValue<'a>),
    /// A value inside braces or parentheses.
    NestedValue(CellValue<'a>),
    /// A URL pattern in a code span.
    Pattern(&'a [PatternSegment<'a>]),
    /// A URL pattern without a code span. Its leading placeholder distinguishes it from a value.
    BarePattern(&'a [PatternSegment<'a>]),
    Parts(&'a [Inline<'a>]),
    Strong(&'a [Inline<'a>]),
    Emphasis(&'a [Inline<'a>]),
}

impl<'a> Inline<'a> {
    /// Returns the labels for `paths`, separated by commas.
    pub(super) fn join_labels(
        paths: impl ExactSizeIterator<Item = &'a [LabelStep<'a>]>,
    ) -> Vec<Self> {
        let mut parts = Vec::with_capacity(2 * paths.len());
        for path in paths {
            parts.extend([Inline::Label(path), Inline::Literal(", ")]);
        }
        parts.pop();
        parts
    }
}

/// The value of a table cell or a bullet.
#[derive(Clone, Copy)]
pub(crate) enum CellValue<'a> {
    /// The row does not have this field.
    Missing,
    Node(Node<'a>),
    /// A string whose label declares its type, so it needs no quotes if it looks like a number.
    DeclaredText(Span<'a>),
    Count(usize),
    /// A list that is written as its row count, because its items are table rows elsewhere.
    RowCount(Node<'a>),
    /// A list of name-value pairs, written as fields.
    Pairs(Node<'a>),
    /// A placeholder for a value that is written after the table.
    MovedBelow,
}

/// One segment of a URL pattern.
#[derive(Clone, Copy)]
pub(crate) enum PatternSegment<'a> {
    Literal(&'a str),
    /// A placeholder for the value with this label.
    Placeholder(&'a [LabelStep<'a>]),
    /// A placeholder for the cell of a column whose common prefix was removed.
    SuffixPlaceholder(&'a [LabelStep<'a>]),
}

/// One step of a label, which is the path from a record or a row to one of its values.
#[derive(Clone, Copy)]
pub(crate) enum LabelStep<'a> {
    Key {
        name: Span<'a>,
        /// `name` is an identifier such as `created_at`, which never needs escaping.
        is_word: bool,
    },
    /// A zero-based list index.
    Index(usize),
    /// The record with this one-based number in its heading.
    Item(usize),
    /// Every item of a list.
    EachItem,
    /// A key that is not in the data, such as `(row)`.
    Synthetic(&'a str),
}

impl<'a> LabelStep<'a> {
    pub const KEY: Self = LabelStep::Synthetic(notation::KEY);
    pub const ROW: Self = LabelStep::Synthetic(notation::ROW);
    pub const VALUE: Self = LabelStep::Synthetic(notation::VALUE);

    #[inline]
    pub fn from_field(field: Node<'a>) -> Self {
        if field.kind() == Kind::Gap {
            LabelStep::Synthetic(notation::OMITTED_FIELDS)
        } else if field.has_synthetic_key() {
            LabelStep::Synthetic(field.key())
        } else {
            LabelStep::Key {
                name: field.key_span(),
                is_word: field.has_identifier_key(),
            }
        }
    }

    /// Includes the separator.
    fn estimate_bytes(&self) -> usize {
        match self {
            LabelStep::Key { name, .. } => name.len() + 1,
            _ => 2,
        }
    }
}

impl PartialEq for LabelStep<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            (LabelStep::Key { name: a, .. }, LabelStep::Key { name: b, .. }) => {
                a.bytes() == b.bytes()
            }
            (LabelStep::Index(a), LabelStep::Index(b))
            | (LabelStep::Item(a), LabelStep::Item(b)) => a == b,
            (LabelStep::Synthetic(a), LabelStep::Synthetic(b)) => a == b,
            (a, b) => matches!((a, b), (LabelStep::EachItem, LabelStep::EachItem)),
        }
    }
}

/// Returns true if `path` must not be extended or repeated. A path is part of every label below
/// it, so this limit keeps the output linear in the input.
pub(super) fn exceeds_label_limit(path: &[LabelStep<'_>]) -> bool {
    path.iter().map(LabelStep::estimate_bytes).sum::<usize>() > MAX_LABEL_BYTES
}

/// Returns true if `path` is too long for a placeholder, which many patterns may repeat.
pub(super) fn exceeds_placeholder_limit(path: &[LabelStep<'_>]) -> bool {
    path.iter().map(LabelStep::estimate_bytes).sum::<usize>() > MAX_PLACEHOLDER_BYTES
}

/// Joins the remaining parts of the truncated string `node`, with a gap marker for each omission.
pub(crate) fn format_truncated_text(node: Node<'_>) -> String {
    if node.tag() == NodeTag::Bytes
        && let Some(media_type) = node.children().next()
        && let Some(gap) = node.children().nth(1)
    {
        return notation::format_blob_gap(gap.gap_count(), media_type.text());
    }
    let mut text = String::new();
    for part in node.children() {
        match part.kind() {
            Kind::Gap => text += &notation::format_character_gap(part.gap_count()),
            _ => text += part.text(),
        }
    }
    text
}
