//! Truncates a text that is a whole result or a message.
//!
//! A log keeps its highest-ranked lines. Any other text is truncated by position: complete lines
//! first, and then a part of a long one.

use std::ops::Range;

use super::budget::Budget;
use super::checker::BudgetChecker;
use super::evaluator::CandidateEvaluator;
use super::excerpt::{
    TextEnds, build_excerpt, count_shown_pieces, find_unsplittable_range, select_ends,
};
use super::formatted::{Formatted, PageProgress};
use super::notice::{CollectionCounts, RowNoun, TruncationNotice, Verbosity};
use super::search::Precision;
use crate::capture::Keep;
use crate::document::{DocumentPart, RenderOptions, render_document};
use crate::layout::Inline;
use crate::text::{LineIndex, Log, TextForm, count_lines, count_pieces, detect_format};
use crate::value::{NodeTag, Position};

/// A longer line may be shown in part, to fill the budget.
const MAX_UNSPLIT_LINE_BYTES: usize = 160;
/// The search for the excerpt of a log goes in steps of this many bytes.
const LOG_STEP_BYTES: usize = 16;
/// About the bytes of a fence and a notice.
const OVERHEAD_BYTES: usize = 64;

/// How a text appears in the output.
#[derive(Clone, Copy)]
pub(crate) enum TextContext<'a> {
    Result(TextForm),
    /// The message of an error or a success, after a prefix that says which.
    Message(&'a [Inline<'a>]),
}

impl<'a> TextContext<'a> {
    fn build_part(self, text: &'a str, tag: NodeTag) -> DocumentPart<'a> {
        match self {
            Self::Result(form) => DocumentPart::Text { text, form, tag },
            Self::Message(lead) => DocumentPart::Message { lead, text, tag },
        }
    }
}

/// Renders all of `text`. Returns `None` if the budget selects fewer lines, or the result exceeds it.
pub(crate) fn try_render_untruncated_text(
    text: &str,
    tag: NodeTag,
    context: TextContext<'_>,
    checker: &BudgetChecker<'_>,
    options: RenderOptions<'_>,
) -> Option<String> {
    let budget = checker.budget;
    let count_rows = if budget.offset.is_some() {
        count_pieces
    } else {
        count_lines
    };
    let selects_all_rows = budget.offset() == 0
        && budget
            .max_rows
            .is_none_or(|max_rows| count_rows(text) <= max_rows);
    let render = || render_document(options, &[context.build_part(text, tag)]);
    (selects_all_rows && may_fit(text, checker))
        .then(render)
        .filter(|rendered| checker.fits(rendered))
}

/// Truncates a text that [`try_render_untruncated_text`] has rejected.
pub(crate) fn truncate_text(
    text: &str,
    tag: NodeTag,
    context: TextContext<'_>,
    evaluator: CandidateEvaluator<'_>,
) -> Formatted {
    let budget = evaluator.checker.budget;
    let is_ranked = budget.is_ranked()
        && (budget.max_rows).is_none_or(|max_rows| count_lines(text) <= max_rows);
    let log = is_ranked
        .then(|| detect_format(text).parse_log(evaluator.checker.max_excerpt_bytes()))
        .flatten();
    let lines = match &log {
        Some(log) => log.get_line_index(),
        None if budget.offset.is_some() => &LineIndex::with_pieces(text),
        None => &LineIndex::new(text),
    };
    let truncator = TextTruncator {
        max_line_count: budget.count_requested_rows(lines.len()),
        piece_count: count_pieces(text),
        lines,
        tag,
        context,
        budget,
        evaluator,
    };
    log.as_ref()
        .and_then(|log| Verbosity::try_each(|verbosity| truncator.fit_log(log, verbosity)))
        .or_else(|| Verbosity::try_each(|verbosity| truncator.fit_by_position(verbosity)))
        .unwrap_or_else(|| truncator.render_notice_only())
}

/// Returns false for a text that is far too large, without the cost of rendering it.
fn may_fit(text: &str, checker: &BudgetChecker<'_>) -> bool {
    text.len() < 4096 || checker.fits(text.trim_end())
}

fn count_bytes([head, tail]: &TextEnds) -> usize {
    head.len() + tail.len()
}

struct TextTruncator<'a> {
    /// What the notice counts.
    lines: &'a LineIndex<'a>,
    /// What `offset` counts. It differs only without `offset`, if some line is very long.
    piece_count: usize,
    /// The number of lines that `offset` and `max_rows` select.
    max_line_count: usize,
    tag: NodeTag,
    context: TextContext<'a>,
    budget: &'a Budget,
    evaluator: CandidateEvaluator<'a>,
}

impl TextTruncator<'_> {
    fn fit_log(&self, log: &Log<'_>, verbosity: Verbosity) -> Option<Formatted> {
        let checker = self.evaluator.checker;
        let max_step_count =
            checker.max_excerpt_bytes().min(2 * self.lines.text.len()) / LOG_STEP_BYTES;
        let estimate_bytes = |step_count| step_count * LOG_STEP_BYTES + OVERHEAD_BYTES;
        let attempt =
            |step_count| self.try_log_excerpt(log, step_count * LOG_STEP_BYTES, verbosity);
        let (_, formatted) = checker.find_largest_fit(
            0..=max_step_count,
            Precision::Approximate,
            estimate_bytes,
            attempt,
        )?;
        Some(formatted)
    }

    fn try_log_excerpt(
        &self,
        log: &Log<'_>,
        max_bytes: usize,
        verbosity: Verbosity,
    ) -> Option<Formatted> {
        let excerpt = log.build_excerpt(max_bytes);
        let text_len = self.lines.text.len();
        let ends = [
            self.lines.byte_range(0..excerpt.exact_head_count),
            text_len..text_len,
        ];
        let mut notice = self.build_notice(excerpt.shown_count);
        notice.has_shortened_lines = excerpt.shown_count == self.lines.len();
        let part = self.context.build_part(&excerpt.text, NodeTag::Excerpt);
        self.evaluator.try_render(
            &[part],
            &notice,
            verbosity,
            self.compute_progress(&ends, 0),
            || self.find_first_omission(&ends),
        )
    }

    fn fit_by_position(&self, verbosity: Verbosity) -> Option<Formatted> {
        let (line_count, formatted) = self.fit_complete_lines(verbosity).unzip();
        let line_count = line_count.unwrap_or(0);
        // The next page would repeat a line that this page showed in part.
        let may_split_line = line_count == 0 || self.budget.offset.is_none();
        may_split_line
            .then(|| self.fit_partial_line(line_count, verbosity))
            .flatten()
            .or(formatted)
    }

    fn fit_complete_lines(&self, verbosity: Verbosity) -> Option<(usize, Formatted)> {
        let checker = self.evaluator.checker;
        let max_count = self.max_line_count;
        let attempt =
            |line_count| self.try_excerpt(self.select_lines(line_count), line_count, 0, verbosity);
        // With all selected lines the notice has no hint, so they may fit where fewer do not.
        let may_all_fit = self
            .select_lines(max_count)
            .into_iter()
            .all(|range| may_fit(&self.lines.text[range], checker));
        if let Some(formatted) = may_all_fit.then(|| attempt(max_count)).flatten() {
            return Some((max_count, formatted));
        }
        let estimate_bytes =
            |line_count| count_bytes(&self.select_lines(line_count)) + OVERHEAD_BYTES;
        checker.find_largest_fit(
            max_count.min(1)..=max_count,
            Precision::Exact,
            estimate_bytes,
            attempt,
        )
    }

    /// Fits `line_count` complete lines and a part of the next, if that is long or no line fits.
    fn fit_partial_line(&self, line_count: usize, verbosity: Verbosity) -> Option<Formatted> {
        let text = self.lines.text;
        let next_count = line_count
            + if self.budget.keep == Keep::Ends && self.budget.offset.is_none() {
                2
            } else {
                1
            };
        let complete = self.select_lines(line_count);
        let with_next = self.select_lines(next_count.min(self.max_line_count));
        let next_lines = [
            complete[0].end..with_next[0].end,
            with_next[1].start..complete[1].start,
        ];
        let is_short = |line: &Range<usize>| line.len() <= MAX_UNSPLIT_LINE_BYTES;
        if line_count == self.max_line_count || (line_count > 0 && next_lines.iter().all(is_short))
        {
            return None;
        }
        // A page counts only the characters that it omits from its own line.
        let char_count = if self.budget.offset.is_some() {
            self.count_chars(&with_next)
        } else {
            text.chars().count()
        };
        let attempt = |added_chars| {
            let ends = self.extend_ends(&complete, &next_lines, added_chars);
            // A few characters may hold no complete grapheme, which must not end the search.
            if count_bytes(&ends) <= count_bytes(&complete) {
                return Some(None);
            }
            let omitted_chars = char_count - self.count_chars(&ends);
            self.try_excerpt(ends, line_count.max(1), omitted_chars, verbosity)
                .map(Some)
        };
        let estimate_bytes = |added_chars| count_bytes(&complete) + added_chars + OVERHEAD_BYTES;
        let checker = self.evaluator.checker;
        checker
            .find_largest_fit(
                1..=count_bytes(&next_lines),
                Precision::Exact,
                estimate_bytes,
                attempt,
            )?
            .1
    }

    /// Extends `head` and `tail` by about `added_chars` characters of the adjacent `next_lines`.
    fn extend_ends(
        &self,
        [head, tail]: &TextEnds,
        next_lines: &TextEnds,
        added_chars: usize,
    ) -> TextEnds {
        let text = self.lines.text;
        let [after_head, before_tail] = next_lines.clone();
        let [head_chars, tail_chars] = self
            .budget
            .keep
            .select_ranges(usize::MAX, 0, added_chars)
            .map(|range| range.len());
        let mut head_end = after_head.start
            + select_ends(&text[after_head.clone()], head_chars, Keep::Head)[0].end;
        // If there is only one line, both ends come from it.
        let is_single_line =
            self.budget.keep == Keep::Ends && self.max_line_count == 1 && before_tail.is_empty();
        let (tail_source, tail_end) = if is_single_line {
            (head_end..after_head.end, after_head.end)
        } else {
            (before_tail, tail.end)
        };
        let mut tail_start = tail_source.start
            + select_ends(&text[tail_source.clone()], tail_chars, Keep::Tail)[1].start;
        if self.is_markdown() {
            head_end = find_unsplittable_range(text, head_end)
                .map_or(head_end, |range| range.start)
                .max(head.end);
            tail_start = find_unsplittable_range(text, tail_start)
                .map_or(tail_start, |range| range.end)
                .min(tail_source.end);
        }
        [head.start..head_end, tail_start..tail_end]
    }

    fn try_excerpt(
        &self,
        ends: TextEnds,
        line_count: usize,
        omitted_chars: usize,
        verbosity: Verbosity,
    ) -> Option<Formatted> {
        let text = self.lines.text;
        // The whole text did not fit. As an excerpt it could silently lose its last line break.
        if verbosity == Verbosity::Full && count_bytes(&ends) == text.len() {
            return None;
        }
        // A piece may start or end inside a code span or a table row, which only a fence preserves.
        let needs_fence = self.is_markdown() && self.lines.has_pieces && self.splits_markup(&ends);
        let tag = if needs_fence {
            NodeTag::Excerpt
        } else {
            self.tag
        };
        let excerpt = build_excerpt(text, ends.clone(), self.is_markdown() && !needs_fence);
        let mut notice = self.build_notice(line_count);
        notice.omitted.chars = omitted_chars;
        let progress = self.compute_progress(&ends, line_count);
        self.evaluator.try_render(
            &[self.context.build_part(&excerpt, tag)],
            &notice,
            verbosity,
            progress,
            || self.find_first_omission(&ends),
        )
    }

    /// For a budget that no content fits.
    fn render_notice_only(&self) -> Formatted {
        let mut notice = self.build_notice(0);
        if self.lines.len() == 1 && self.budget.offset() == 0 {
            notice.collections.clear();
            notice.omitted.chars = self.lines.text.chars().count();
        }
        let progress = PageProgress::new(self.budget.offset, 0, self.piece_count);
        self.evaluator
            .render_fallback(&[self.context.build_part("", self.tag)], &notice, progress)
    }

    fn is_markdown(&self) -> bool {
        matches!(self.context, TextContext::Result(TextForm::Markdown)) && self.tag == NodeTag::None
    }

    fn splits_markup(&self, ends: &TextEnds) -> bool {
        let text = self.lines.text;
        let mut bounds = ends
            .iter()
            .filter(|range| !range.is_empty())
            .flat_map(|range| [range.start, range.end]);
        bounds.any(|bound| bound < text.len() && find_unsplittable_range(text, bound).is_some())
    }

    /// The bytes of the first `line_count` selected lines.
    fn select_lines(&self, line_count: usize) -> TextEnds {
        let ranges =
            self.budget
                .keep
                .select_ranges(self.lines.len(), self.budget.offset(), line_count);
        ranges.map(|range| self.lines.byte_range(range))
    }

    fn count_chars(&self, ends: &TextEnds) -> usize {
        ends.iter()
            .map(|range| self.lines.text[range.clone()].chars().count())
            .sum()
    }

    fn build_notice(&self, shown_count: usize) -> TruncationNotice<'_> {
        let counts = CollectionCounts::new(
            &[],
            RowNoun::from_lines(self.lines),
            shown_count,
            self.lines.len(),
        );
        TruncationNotice::new(self.budget, vec![counts])
    }

    /// A page advances by its `line_count`, and any other excerpt by its complete pieces.
    fn compute_progress(&self, ends: &TextEnds, line_count: usize) -> PageProgress {
        let shown_count = match self.budget.offset {
            Some(_) => line_count,
            None => count_shown_pieces(self.lines.text, ends, self.budget.keep),
        };
        PageProgress::new(self.budget.offset, shown_count, self.piece_count)
    }

    /// The text before `head` counts as shown by earlier pages, except under `Keep::Ends`.
    fn find_first_omission(&self, [head, _]: &TextEnds) -> Position {
        let is_contiguous = head.start == 0 || self.budget.keep != Keep::Ends;
        Position {
            byte_offset: if is_contiguous { head.end } else { 0 },
            ..Position::default()
        }
    }
}
