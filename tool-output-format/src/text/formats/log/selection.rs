//! The lines that are selected so far, which determine what another line would add.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use super::excerpt::{LINE_GAP_BYTES, LineLimit};
use super::model::LogModel;
use super::patterns::is_standalone;
use super::severity::{Severity, classify_severity};

/// The initial limit of a line with at least the severity `Diagnostic`, and of any other.
const INITIAL_DIAGNOSTIC_BYTES: usize = 280;
const INITIAL_LINE_BYTES: usize = 160;
/// A template with this many lines is folded once `MAX_EXAMPLE_COUNT` of them are selected.
const MIN_FOLDED_LINE_COUNT: u32 = 20;
const MAX_EXAMPLE_COUNT: u32 = 2;

/// A shortened line may be selected again, with a higher `limit`.
#[derive(Clone, Copy)]
pub(super) struct SelectedLine {
    pub line: usize,
    pub limit: LineLimit,
    /// The estimated size of the excerpt of this line and all better ones. It never decreases.
    pub excerpt_bytes: usize,
    pub score: f64,
}

pub(super) struct LineSelection<'a> {
    model: &'a LogModel<'a>,
    /// The best first.
    pub ranked_lines: Vec<SelectedLine>,
    /// The estimated size of the excerpt of `ranked_lines`.
    pub excerpt_bytes: usize,
    limit_by_line: HashMap<usize, LineLimit>,
    count_by_template: HashMap<usize, u32>,
    group_ids: HashSet<usize>,
    word_hashes: HashSet<u64>,
}

impl<'a> LineSelection<'a> {
    pub fn new(model: &'a LogModel<'a>) -> Self {
        Self {
            model,
            ranked_lines: Vec::new(),
            excerpt_bytes: LINE_GAP_BYTES,
            limit_by_line: HashMap::default(),
            count_by_template: HashMap::default(),
            group_ids: HashSet::default(),
            word_hashes: HashSet::default(),
        }
    }

    pub fn contains(&self, line: usize) -> bool {
        self.limit_by_line.contains_key(&line)
    }

    /// Counts the selected lines that have the template of `line`.
    pub fn count_template_lines(&self, line: usize) -> u32 {
        let id = self.model.get_template_id(line);
        self.count_by_template.get(&id).copied().unwrap_or(0)
    }

    /// Whether `line` is not selected, and the count after a line of its group represents it.
    pub fn is_folded(&self, line: usize) -> bool {
        self.model.get_template(line).line_count >= MIN_FOLDED_LINE_COUNT
            && self.count_template_lines(line) >= MAX_EXAMPLE_COUNT
            && self.group_ids.contains(&self.model.get_group_id(line))
            && !self.contains(line)
            && is_standalone(&self.model.lines.get_message(line))
    }

    /// Returns the share of the letters of `line` that are in words not selected yet, as if it had
    /// `bonus_letter_count` further such letters.
    pub fn measure_novelty(&self, line: usize, bonus_letter_count: usize) -> f64 {
        let mut new_count = bonus_letter_count;
        let mut total_count = bonus_letter_count;
        let message = self.model.lines.get_message(line);
        for word in split_words(&message, self.get_initial_bytes(line)) {
            if !self.word_hashes.contains(&hash_word(word)) {
                new_count += word.len();
            }
            total_count += word.len();
        }
        new_count as f64 / total_count as f64
    }

    /// Selects `line`, or doubles its limit. Returns whether the line is now complete.
    pub fn extend_line(&mut self, line: usize, score: f64) -> bool {
        let message = self.model.lines.get_message(line);
        let limit = match self.limit_by_line.get(&line) {
            Some(&previous) => {
                self.excerpt_bytes -= previous.estimate_bytes(&message);
                LineLimit {
                    max_bytes: 2 * previous.max_bytes,
                    ..previous
                }
            }
            None => self.register_line(line, &message),
        };
        self.excerpt_bytes += limit.estimate_bytes(&message);
        self.limit_by_line.insert(line, limit);
        (self.word_hashes).extend(split_words(&message, limit.max_bytes).map(hash_word));
        let previous_bytes = self
            .ranked_lines
            .last()
            .map_or(0, |last| last.excerpt_bytes);
        self.ranked_lines.push(SelectedLine {
            line,
            limit,
            excerpt_bytes: self.excerpt_bytes.max(previous_bytes),
            score,
        });
        limit.fits(&message)
    }

    /// Counts the newly selected `line`, and returns its initial limit.
    fn register_line(&mut self, line: usize, message: &str) -> LineLimit {
        let template_id = self.model.get_template_id(line);
        *self.count_by_template.entry(template_id).or_default() += 1;
        self.group_ids.insert(self.model.get_group_id(line));
        // A line splits a gap in two, shortens one, or fills one.
        let neighbour_count =
            usize::from(self.contains(line.wrapping_sub(1))) + usize::from(self.contains(line + 1));
        self.excerpt_bytes += 1 + LINE_GAP_BYTES;
        self.excerpt_bytes -= neighbour_count * LINE_GAP_BYTES;
        let max_bytes = self.get_initial_bytes(line);
        let focus_offset = if message.len() > max_bytes {
            self.find_focus_offset(line, message)
        } else {
            0
        };
        LineLimit {
            max_bytes,
            focus_offset,
        }
    }

    fn find_focus_offset(&self, line: usize, message: &str) -> usize {
        let keyword = classify_severity(message);
        (self.model.find_anomaly_offset(line, message))
            .filter(|_| keyword.severity < Severity::FailureMention)
            .unwrap_or(keyword.byte_offset)
    }

    fn get_initial_bytes(&self, line: usize) -> usize {
        if self.model.get_severity(line) >= Severity::Diagnostic {
            INITIAL_DIAGNOSTIC_BYTES
        } else {
            INITIAL_LINE_BYTES
        }
    }
}

/// Yields the words in the first `max_bytes` of `message`. Digits separate words.
fn split_words(message: &str, max_bytes: usize) -> impl Iterator<Item = &[u8]> {
    message.as_bytes()[..message.len().min(max_bytes)]
        .split(|byte| !byte.is_ascii_alphabetic() && *byte != b'_')
        .filter(|word| !word.is_empty())
}

#[inline]
fn hash_word(word: &[u8]) -> u64 {
    FixedState::default().hash_one(word)
}
