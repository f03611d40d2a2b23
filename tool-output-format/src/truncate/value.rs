//! The entry points for a value: render it untruncated, or truncate it by rank or by position.

use foldhash::HashSet;

use super::candidate::CandidateBuilder;
use super::checker::BudgetChecker;
use super::evaluator::CandidateEvaluator;
use super::formatted::Formatted;
use super::positional::truncate_by_position;
use super::ranked::RankedTruncation;
use super::window::RowWindow;
use crate::document::{DocumentPart, RenderOptions, render_document};
use crate::schema::collections::Collections;
use crate::text::take_prefix;
use crate::value::{Kind, Node};

/// Counts the rows of `root` for the option `offset`.
#[inline]
pub(crate) fn count_rows(root: Node<'_>) -> usize {
    match root.kind() {
        Kind::List if root.total_child_count() > 1 => root.total_child_count(),
        _ => Collections::detect(root).max_row_count(),
    }
}

/// Renders all of `root`. Returns `None` if the budget selects fewer rows, or the text exceeds it.
#[inline]
pub(crate) fn try_render_untruncated_value(
    root: Node<'_>,
    checker: &BudgetChecker<'_>,
    options: RenderOptions<'_>,
) -> Option<String> {
    let budget = checker.budget;
    let render = || render_document(options, &[DocumentPart::Value(root)]);
    if !budget.can_truncate() {
        return Some(render());
    }
    let selects_all_rows = match budget.max_rows {
        None => budget.offset() == 0,
        // Without `offset`, `max_rows` counts only the children of containers.
        Some(max_rows) => {
            budget.offset.is_none() && root.iter_subtree().all(|node| node.len() <= max_rows)
        }
    };
    (selects_all_rows && may_fit(root, checker))
        .then(render)
        .filter(|text| checker.fits(text))
}

/// Truncates a value that [`try_render_untruncated_value`] has rejected.
pub(crate) fn truncate_value(root: Node<'_>, evaluator: CandidateEvaluator<'_>) -> Formatted {
    let budget = evaluator.checker.budget;
    let builder = CandidateBuilder::new(RowWindow::new(root, budget), evaluator);
    let formatted = if budget.is_ranked() {
        let ranked = RankedTruncation::new(&builder);
        ranked.fit_rows().or_else(|| ranked.fit_partial_row())
    } else {
        truncate_by_position(&builder).or_else(|| RankedTruncation::new(&builder).fit_partial_row())
    };
    formatted.unwrap_or_else(|| builder.render_notice_only())
}

/// Returns false for a value that is far too large, without the cost of rendering it.
///
/// Layout writes a repeated value once, and builds links from other values. Every other distinct
/// value and key appears in the output, so together they are a lower bound on its size.
fn may_fit(root: Node<'_>, checker: &BudgetChecker<'_>) -> bool {
    let view = root.view;
    if view.may_have_gaps && root.iter_subtree().any(|node| node.kind() == Kind::Gap) {
        return false;
    }
    let mut check_len = checker.estimate_byte_capacity() + checker.estimate_byte_capacity() / 8;
    if view.text_bytes + view.keys.count_name_bytes() <= check_len {
        return true;
    }
    let mut seen = HashSet::with_capacity_and_hasher(256, Default::default());
    let mut distinct_text = String::with_capacity(check_len.min(view.text_bytes) + 64);
    // Key ids increase with each new name, so a lower one needs no lookup.
    let mut max_key_id = 0;
    for node in root.iter_subtree() {
        if node.kind() == Kind::List && node.len() > checker.max_row_count() {
            return false;
        }
        if !node.kind().is_scalar() {
            continue;
        }
        let mut add_text = |text| {
            if seen.insert(text) {
                distinct_text.extend([take_prefix(text, check_len), " "]);
            }
        };
        if node.key_id() > max_key_id {
            max_key_id = node.key_id();
            add_text(node.key());
        }
        if counts_toward_lower_bound(node.bytes()) {
            add_text(node.text());
        }
        if distinct_text.len() > check_len {
            // A measure may count these for more when they are adjacent, so a tenth is dropped.
            // In a table cell, a string of several lines takes only one.
            if !checker.fits(&take_prefix(&distinct_text, check_len * 9 / 10).replace('\n', " ")) {
                return false;
            }
            // In most scripts a character takes several bytes.
            check_len *= 2;
        }
    }
    true
}

/// A link may be built from other values, and a very short value is not worth a lookup.
fn counts_toward_lower_bound(text: &[u8]) -> bool {
    let contains = |byte| memchr::memchr(byte, text).is_some();
    match text.len() {
        ..=4 => false,
        5..=8 => true,
        _ => !text.starts_with(b"http") && (!contains(b'/') || contains(b' ')),
    }
}
