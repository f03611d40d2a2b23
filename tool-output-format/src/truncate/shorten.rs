//! Shortens a string that is the value of a field.

use std::cell::OnceCell;

use super::checker::BudgetChecker;
use super::excerpt::{TextEnds, select_ends};
use crate::capture::Keep;
use crate::notation;
use crate::schema::scalars::{Blob, MAX_WORD_BYTES, is_indivisible};
use crate::text::{Log, count_lines, detect_format, find_line_end, find_line_start};
use crate::value::Node;

/// Omitting fewer characters would save no more than the gap marker costs.
pub(super) const MIN_OMITTED_CHARS: usize = 32;
/// Below this limit, a fence and a gap line cost more than the lines between them.
pub(super) const MIN_EXCERPT_CHARS: usize = 150;

/// What is kept of a string.
pub(super) enum ShortenedText<'a> {
    /// Only its type and size.
    Blob(Blob<'a>),
    Ends {
        ends: TextEnds,
        omitted_chars: usize,
    },
    /// Complete lines, with a marker for each gap.
    Lines {
        excerpt: String,
        shown_count: usize,
        line_count: usize,
        /// The bytes at its start and its end that are shown without a gap.
        ends: TextEnds,
    },
}

#[derive(Clone, Copy)]
pub(super) struct ShortenOptions {
    pub keep: Keep,
    pub drops_blobs: bool,
    /// If the lines of a log are to be ranked, the largest excerpt that any plan will ask for.
    pub max_log_bytes: Option<usize>,
    /// In a row, a string that needs no fence reads better.
    pub is_in_row: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Divisibility {
    Divisible,
    /// Useless unless complete, and so never shortened.
    Indivisible,
    /// The same, but over the budget by itself, and so omitted completely.
    Oversized,
}

/// A string, with what a search would otherwise compute again for each plan.
pub(super) struct LongText<'a> {
    text: &'a str,
    blob: Option<Blob<'a>>,
    divisibility: Divisibility,
    char_count: OnceCell<usize>,
    line_count: OnceCell<usize>,
    log: OnceCell<Option<Log<'a>>>,
}

impl<'a> LongText<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            blob: None,
            divisibility: Divisibility::Divisible,
            char_count: OnceCell::new(),
            line_count: OnceCell::new(),
            log: OnceCell::new(),
        }
    }

    pub fn from_node(node: Node<'a>, checker: &BudgetChecker<'_>) -> Self {
        let divisibility = if !is_indivisible(node) {
            Divisibility::Divisible
        } else if node.text_len() > MAX_WORD_BYTES && !checker.fits(node.text()) {
            Divisibility::Oversized
        } else {
            Divisibility::Indivisible
        };
        Self {
            blob: Blob::detect(node),
            divisibility,
            ..Self::new(node.text())
        }
    }

    /// Keeps about `max_chars` characters. Returns `None` if that would save next to nothing.
    pub fn shorten(&self, max_chars: usize, options: ShortenOptions) -> Option<ShortenedText<'a>> {
        if let Some(blob) = self.blob.filter(|_| options.drops_blobs) {
            return Some(ShortenedText::Blob(blob));
        }
        if self.text.len() <= max_chars.saturating_add(MIN_OMITTED_CHARS) {
            return None;
        }
        match self.divisibility {
            Divisibility::Indivisible => None,
            Divisibility::Oversized => self.keep_ends(0, options.keep),
            Divisibility::Divisible => self
                .keep_lines(max_chars, options)
                .or_else(|| self.keep_ends(max_chars, options.keep)),
        }
    }

    fn keep_ends(&self, max_chars: usize, keep: Keep) -> Option<ShortenedText<'a>> {
        let [mut head, tail] = select_ends(self.text, max_chars, keep);
        let last_line_break = memchr::memrchr(b'\n', &self.text.as_bytes()[head.clone()]);
        head.end = last_line_break
            .filter(|index| 2 * index >= head.end)
            .unwrap_or(head.end);
        head.end = self.text[head.clone()].trim_end_matches('\r').len();
        let ends = [head, tail];
        let shown_chars: usize = ends
            .iter()
            .map(|range| self.text[range.clone()].chars().count())
            .sum();
        let omitted_chars = self.char_count.get_or_init(|| self.text.chars().count()) - shown_chars;
        (omitted_chars > MIN_OMITTED_CHARS).then_some(ShortenedText::Ends {
            ends,
            omitted_chars,
        })
    }

    fn keep_lines(&self, max_chars: usize, options: ShortenOptions) -> Option<ShortenedText<'a>> {
        if max_chars < MIN_EXCERPT_CHARS {
            return None;
        }
        let parse_log = |max_bytes| {
            self.log
                .get_or_init(|| detect_format(self.text).parse_log(max_bytes))
                .as_ref()
        };
        match options.max_log_bytes.and_then(parse_log) {
            Some(log) => Some(self.keep_ranked_lines(log, max_chars)),
            None if options.is_in_row => None,
            None => self.keep_lines_by_position(max_chars, options.keep),
        }
    }

    fn keep_ranked_lines(&self, log: &Log<'_>, max_bytes: usize) -> ShortenedText<'a> {
        let excerpt = log.build_excerpt(max_bytes);
        ShortenedText::Lines {
            ends: [
                log.get_line_index().byte_range(0..excerpt.exact_head_count),
                self.text.len()..self.text.len(),
            ],
            excerpt: excerpt.text,
            shown_count: excerpt.shown_count,
            line_count: self.count_lines(),
        }
    }

    /// Returns `None` if complete lines would fill less than half of `max_chars`.
    fn keep_lines_by_position(&self, max_chars: usize, keep: Keep) -> Option<ShortenedText<'a>> {
        let text = self.text;
        let [head, tail] = select_ends(text, max_chars, keep);
        let ends = [
            0..find_line_start(text, head.end),
            find_line_end(text, tail.start)..text.len(),
        ];
        if ends[0].end >= ends[1].start || 2 * (ends[0].len() + ends[1].len()) < max_chars {
            return None;
        }
        let [head_count, tail_count] = ends.clone().map(|range| text[range].lines().count());
        let [head, tail] = ends
            .clone()
            .map(|range| notation::escape_gap_markers(&text[range]));
        let gap = notation::format_line_gap(head_count..self.count_lines() - tail_count);
        let line_break = if tail.is_empty() { "" } else { "\n" };
        Some(ShortenedText::Lines {
            excerpt: [&head, &*gap, line_break, &tail].concat(),
            shown_count: head_count + tail_count,
            line_count: self.count_lines(),
            ends,
        })
    }

    fn count_lines(&self) -> usize {
        *self.line_count.get_or_init(|| count_lines(self.text))
    }
}
