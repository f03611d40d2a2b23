//! The cost model, which estimates the token count of each form.
//!
//! The constants were fitted offline to the o200k tokenizer on real API responses. They only choose
//! between equivalent forms, so no guarantee depends on their accuracy.

use super::inline::LabelStep;
use crate::value::Node;

/// An estimated number of tokens.
pub(super) type Tokens = usize;

// Each rewrite adds indirection for the reader, so it must save more than a few tokens.

/// The minimum saving of one rule in one table or object.
pub(super) const MIN_RULE_SAVING: Tokens = 16;
/// The minimum saving from removing the common prefix of one column.
pub(super) const MIN_PREFIX_SAVING: Tokens = 30;
/// The minimum saving of one reference to an earlier value.
pub(super) const MIN_REFERENCE_SAVING: Tokens = 8;

// The costs of the notation itself.

/// The `|` of a cell.
pub(super) const CELL: Tokens = 1;
/// `- `, `:` and the newline.
pub(super) const BULLET: Tokens = 3;
/// `, ` and `:` around a key in braces.
pub(super) const INLINE_FIELD: Tokens = 2;
/// `### Item 12`, or a list's heading without its label.
pub(super) const HEADING: Tokens = 6;
/// A row number with its `|`.
pub(super) const ROW_NUMBER: Tokens = 2;
/// `(same as in row 3)`, or the same wording around an id or a path.
pub(super) const REFERENCE: Tokens = 8;
/// `Same in every row that has`
pub(super) const OBJECT_CONSTANTS_INTRO: Tokens = 8;
/// `- except where id is 41:`
pub(super) const EXCEPTION: Tokens = 14;
/// A linked table's heading, and the header of its link column.
pub(super) const LINKED_TABLE: Tokens = 30;
/// A cell that links to an object by name.
pub(super) const OBJECT_LINK: Tokens = 5;
/// `(below)`, and the line that names its row after the table.
pub(super) const MOVED_TEXT: Tokens = 14;
/// `${` and `}`.
const PLACEHOLDER: Tokens = 2;

/// The cost of each byte value in sixteenths of a token. Hashes and numbers cost three times as
/// much as words: on 4,900 values the median error is 16%, against 29% for four bytes per token.
static SIXTEENTHS_PER_BYTE: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = match byte as u8 {
            b'a'..=b'z' | b' ' => 2,
            b'A'..=b'Z' => 6,
            b'0'..=b'9' => 7,
            0x80.. => 4,
            _ => 14,
        };
        byte += 1;
    }
    table
};

const MAX_SAMPLE_BYTES: usize = 16;

/// Extrapolates from the end of `text`, because its start is often `https://`.
pub(super) fn estimate_text(text: &[u8]) -> Tokens {
    let sample = &text[text.len().saturating_sub(MAX_SAMPLE_BYTES)..];
    let sixteenths: usize = sample
        .iter()
        .map(|&byte| usize::from(SIXTEENTHS_PER_BYTE[usize::from(byte)]))
        .sum();
    1 + sixteenths * text.len() / (16 * sample.len().max(1))
}

/// Estimates a mixture of keys, values and punctuation from its length.
pub(super) fn estimate_bytes(byte_count: usize) -> Tokens {
    1 + byte_count / 3
}

/// Estimates `node` written on one line.
pub(super) fn estimate_value(node: Node<'_>) -> Tokens {
    if node.kind().is_scalar() {
        estimate_text(node.bytes())
    } else {
        estimate_bytes(node.estimate_inline_bytes())
    }
}

pub(super) fn estimate_label(path: &[LabelStep<'_>]) -> Tokens {
    path.iter().map(estimate_step).sum()
}

fn estimate_step(step: &LabelStep<'_>) -> Tokens {
    match step {
        LabelStep::Key { name, .. } => 1 + name.len() / 6,
        _ => 2,
    }
}

/// Estimates the last step of `path`, which is the label of a field inside its own object.
pub(super) fn estimate_key(path: &[LabelStep<'_>]) -> Tokens {
    path.last().map_or(0, estimate_step)
}

pub(super) fn estimate_placeholder(path: &[LabelStep<'_>]) -> Tokens {
    PLACEHOLDER + estimate_label(path)
}

/// Estimates a column's header and its cell in the delimiter row.
pub(super) fn estimate_header(path: &[LabelStep<'_>]) -> Tokens {
    estimate_label(path) + 2 * CELL
}

/// The tokenizer merges consecutive pipes, so an empty cell costs less than a token.
pub(super) fn estimate_empty_cells(cell_count: usize) -> Tokens {
    cell_count / 3
}

/// Estimates the saving from replacing `cell_count` cells of `value_cost` each with one rule and
/// its exceptions. The rule's label costs as much as the column's header, so neither is counted.
pub(super) fn estimate_saving(
    cell_count: usize,
    value_cost: Tokens,
    rule_cost: Tokens,
    exception_count: usize,
) -> Tokens {
    let factored_cost = rule_cost + CELL + exception_count * (EXCEPTION + value_cost);
    (cell_count * (value_cost + CELL)).saturating_sub(factored_cost)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_estimate_is_within_a_third_of_o200k_count() {
        for (text, token_count) in [
            ("open", 1),
            ("The printer on the second floor is offline", 8),
            ("2026-04-13T15:10:33Z", 14),
            ("1420787917692", 5),
            ("https://example.com/users/someone/followers", 10),
        ] {
            let estimate = estimate_text(text.as_bytes());
            let error = estimate.abs_diff(token_count);
            assert!(error * 3 <= token_count, "{text}: {estimate}");
        }
    }
}
