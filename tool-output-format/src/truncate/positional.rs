//! Truncation by position, for `Keep::Head`, `Tail`, `Ends` and `offset`: as many rows as fit, each
//! with all its fields.

use super::candidate::CandidateBuilder;
use super::formatted::Formatted;
use super::notice::Verbosity;
use super::search::Precision;
use super::truncator::{CHARS_PER_ITEM, LengthLimits, TruncationPlan};
use crate::value::{Kind, Node};

/// Strings are shortened to this many characters before any row is dropped.
const MIN_STRING_CHARS: usize = 100;

/// Returns `None` if not even one row fits.
pub(super) fn truncate_by_position(builder: &CandidateBuilder<'_>) -> Option<Formatted> {
    if let Some(formatted) =
        builder.fit_all_selected_rows(|plan| builder.try_plan(plan, Verbosity::Full))
    {
        return Some(formatted);
    }
    let search = |verbosity| PositionalSearch { builder, verbosity };
    let max_rows = builder.window().max_row_count();
    if builder.window().budget.offset.is_none() {
        return Verbosity::try_each(|verbosity| search(verbosity).fit_shortened_rows(max_rows));
    }
    // No later page repeats a row, so only a row that cannot fit alone is shortened.
    let first_row_count = max_rows.min(1);
    Verbosity::try_each(|verbosity| search(verbosity).fit_complete_rows(first_row_count)).or_else(
        || Verbosity::try_each(|verbosity| search(verbosity).fit_shortened_rows(first_row_count)),
    )
}

struct PositionalSearch<'s, 'a> {
    builder: &'s CandidateBuilder<'a>,
    verbosity: Verbosity,
}

impl PositionalSearch<'_, '_> {
    /// Fits at least `min_rows` rows, none of them shortened.
    fn fit_complete_rows(&self, min_rows: usize) -> Option<Formatted> {
        let max_rows = self.builder.window().max_row_count();
        let (row_count, formatted) = self.fit_rows(min_rows, max_rows, usize::MAX)?;
        let longer =
            self.fit_max_chars(|max_chars| self.try_plan(row_count, usize::MAX, max_chars));
        Some(longer.unwrap_or(formatted))
    }

    /// Fits up to `max_rows` rows, whose strings and lists may be shortened.
    fn fit_shortened_rows(&self, max_rows: usize) -> Option<Formatted> {
        let (row_count, formatted) = self.fit_rows(max_rows.min(1), max_rows, MIN_STRING_CHARS)?;
        // A long string that all rows share is written once, but only if it is not shortened.
        let has_shared_string = row_count < max_rows
            && self
                .try_plan(row_count + 1, usize::MAX, MIN_STRING_CHARS)
                .is_some();
        let more_rows = has_shared_string
            .then(|| self.fit_complete_rows(row_count + 1))
            .flatten();
        let longer = more_rows.or_else(|| {
            self.fit_max_chars(|max_chars| self.try_plan(row_count, max_chars, max_chars))
        });
        Some(longer.unwrap_or(formatted))
    }

    fn fit_rows(
        &self,
        min_rows: usize,
        max_rows: usize,
        row_chars: usize,
    ) -> Option<(usize, Formatted)> {
        let window = self.builder.window();
        let checker = self.builder.checker();
        let collections = window
            .iter_indexed()
            .map(|(index, _)| window.collections.all[index]);
        let row_bytes: usize = collections
            .map(|collection| collection.estimated_bytes / collection.row_count + 1)
            .sum();
        // Capture skips the rows past the checker's bound.
        let row_counts = min_rows..=max_rows.min(checker.max_row_count().max(min_rows));
        let estimate_bytes = |row_count: usize| row_count.saturating_mul(row_bytes);
        checker.find_largest_fit(row_counts, Precision::Exact, estimate_bytes, |row_count| {
            self.try_plan(row_count, row_chars, MIN_STRING_CHARS)
        })
    }

    /// Calls `attempt` with the largest length limit that fits.
    fn fit_max_chars(&self, attempt: impl Fn(usize) -> Option<Formatted>) -> Option<Formatted> {
        // If nothing was shortened, the first attempt ends the search.
        attempt(usize::MAX).or_else(|| {
            let root = self.builder.window().collections.root;
            let limits = MIN_STRING_CHARS..=root.iter_subtree().map(count_required_chars).max()?;
            let found = self.builder.checker().find_largest_fit(
                limits,
                Precision::Exact,
                |max_chars| max_chars,
                &attempt,
            );
            found.map(|(_, formatted)| formatted)
        })
    }

    fn try_plan(
        &self,
        row_count: usize,
        row_chars: usize,
        envelope_chars: usize,
    ) -> Option<Formatted> {
        let plan = TruncationPlan {
            row_count,
            dropped_path_count: self.builder.window().budget.low_priority.len(),
            drops_blobs: false,
            length_limits: LengthLimits::Uniform {
                row_chars,
                envelope_chars,
            },
        };
        self.builder.try_plan(plan, self.verbosity)
    }
}

/// The length limit at which `node` is not shortened.
fn count_required_chars(node: Node<'_>) -> usize {
    match node.kind() {
        Kind::Text => node.text_len(),
        _ if node.len() > 0 => node.total_child_count().saturating_mul(CHARS_PER_ITEM),
        _ => 0,
    }
}
