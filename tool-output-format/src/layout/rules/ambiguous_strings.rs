//! Detects columns of strings that look like numbers or booleans.

use crate::capture::is_numeric_literal;
use crate::layout::grid::{CellEncoding, Grid, GridColumn};
use crate::value::{Kind, Node};

const STRING_KINDS: [Kind; 3] = [Kind::Text, Kind::TruncatedText, Kind::Null];
const MAX_SAMPLED_STRINGS: usize = 7;

/// Returns true if the header of `column` should say `(text)` instead of its cells being quoted:
/// its first string is ambiguous, and so are more than a third of a sample of the others.
#[inline]
pub fn should_declare_text(grid: &Grid<'_>, column: &GridColumn) -> bool {
    if column.encoding != CellEncoding::Value
        || !column.values.contains(Kind::Text)
        || !column.values.contains_only(&STRING_KINDS)
    {
        return false;
    }
    let nodes = grid.get_nodes(column);
    let mut strings = nodes.filter(|node| node.kind() == Kind::Text && !node.is_blank());
    if !strings.next().is_some_and(is_ambiguous) {
        return false;
    }
    let sample = strings.take(MAX_SAMPLED_STRINGS);
    3 * sample.clone().filter(|&text| is_ambiguous(text)).count() > sample.count()
}

#[inline]
fn is_ambiguous(text: Node<'_>) -> bool {
    matches!(text.bytes(), b"true" | b"false") || is_numeric_literal(text.text())
}
