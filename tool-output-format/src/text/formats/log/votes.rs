//! Tells a log from a document, by the votes of a sample of its lines.
//!
//! Only unindented lines vote for a document. Logs quote code and prose too, but indented, while
//! nearly every unindented line of a source file is recognizable as code.

use super::keywords::FAILURE_SYMBOLS;
use super::lines::LogLines;
use super::model::LogModel;
use super::patterns::{has_info_level, is_progress};
use super::severity::{Severity, classify_severity, is_failure_line};
use crate::text::line_syntax::{
    is_caption, is_code, is_json_log_record, is_json_record, is_markup, is_prose, is_tag,
    measure_indent, starts_with_any,
};

const MAX_SAMPLE_LINE_COUNT: usize = 96;
/// This many lines at each end are always sampled: a file declares its type in the first ones, and
/// a command prints its result in the last ones.
pub(super) const EDGE_LINE_COUNT: usize = 3;
/// The votes of one of the first lines, if it is code or markup.
const LEADING_LINE_VOTES: usize = 4;
/// The votes of a line that reports a failure.
const FAILURE_VOTES: usize = 3;

/// Yields at most `max_count` evenly spread indexes below `len`. Their varying offsets prevent
/// aliasing with periodic data.
pub(super) fn sample_indexes(len: usize, max_count: usize) -> impl ExactSizeIterator<Item = usize> {
    let step = len.div_ceil(max_count).max(1);
    (0..len / step).map(move |index| index * step + index * (index + 1) / 2 % step)
}

/// Counts of the sampled lines that are not blank.
#[derive(Default)]
pub(in crate::text) struct LineVotes {
    line_count: usize,
    unindented_count: usize,
    /// The votes of code, markup and prose.
    document_votes: usize,
    /// The part of `document_votes` that is neither prose nor JSON, which programs print too.
    code_votes: usize,
    /// Lines with a timestamp, a level, a test result or a progress step.
    record_count: usize,
    failure_count: usize,
    starts_with_code: bool,
    starts_with_markup: bool,
    ends_with_failure: bool,
}

impl LineVotes {
    pub fn count(lines: &LogLines<'_>) -> Self {
        let tail_start = lines.len().saturating_sub(EDGE_LINE_COUNT);
        let head = 0..EDGE_LINE_COUNT.min(tail_start);
        let body = sample_indexes(tail_start, MAX_SAMPLE_LINE_COUNT)
            .filter(|&line| line >= EDGE_LINE_COUNT);
        let mut votes = Self::default();
        for line in head.chain(body).chain(tail_start..lines.len()) {
            votes.add_line(lines, line);
        }
        votes
    }

    fn add_line(&mut self, lines: &LogLines<'_>, line: usize) {
        let (timestamp, message) = lines.split_line(line);
        let message = message.trim_ascii_end();
        if message.is_empty() {
            return;
        }
        let is_unindented = measure_indent(message) == 0;
        let is_leading = line < EDGE_LINE_COUNT;
        self.line_count += 1;
        self.unindented_count += usize::from(is_unindented);
        if timestamp.is_some() || (is_unindented && is_json_log_record(message)) {
            self.record_count += 1;
        } else if is_leading && is_caption(message) {
            self.starts_with_markup |= line == 0 && !message.ends_with(':');
        } else if is_code_or_markup(message) {
            self.starts_with_code |= line == 0;
            if is_unindented {
                let votes = if is_leading { LEADING_LINE_VOTES } else { 1 };
                self.document_votes += votes;
                self.code_votes += if is_json_record(message) { 0 } else { votes };
            }
        } else if is_unindented && is_failure_line(message) && is_report(lines, line, message) {
            self.failure_count += 1;
            self.ends_with_failure |= line + EDGE_LINE_COUNT >= lines.len();
        } else if is_program_output(message) {
            self.record_count += 1;
        } else if is_unindented && is_prose(message) {
            self.document_votes += 1;
        }
    }

    pub fn is_document(&self) -> bool {
        let log_votes = self.record_count + FAILURE_VOTES * self.failure_count;
        // A heading counts only if the body has markup too.
        let is_markup = self.starts_with_markup && 3 * self.document_votes >= self.unindented_count;
        let has_majority = if self.starts_with_code || is_markup {
            self.document_votes > log_votes
        } else {
            self.document_votes > 2 * log_votes
                && 5 * self.document_votes >= 2 * self.unindented_count
        };
        has_majority && !self.ends_with_failure
    }

    /// Whether the text may be the output of a loop, even if its lines resemble prose or JSON.
    pub(super) fn may_be_repetitive_output(&self) -> bool {
        2 * self.unindented_count > self.line_count && 4 * self.code_votes < self.unindented_count
    }

    /// Whether the text is a log even if it reports no failure.
    pub(super) fn has_log_records(&self) -> bool {
        self.record_count >= 3 && 8 * self.record_count > self.line_count
    }
}

/// Whether an unindented line reports a failure. In source code, strings are indented.
pub(super) fn has_failure_report(model: &LogModel<'_>) -> bool {
    (0..model.lines.len())
        .filter(|&line| model.get_severity(line) >= Severity::Failure)
        .any(|line| {
            let message = model.lines.get_message(line);
            measure_indent(&message) == 0
                && !is_code_or_markup(&message)
                && is_report(&model.lines, line, &message)
        })
}

/// Whether the failure `message` comes from a program, unlike the heading `Errors`. Plain words
/// count only in the last line, where a shell prints `Killed`.
fn is_report(lines: &LogLines<'_>, line: usize, message: &str) -> bool {
    let is_uppercase =
        |word: &str| word.len() > 3 && word.bytes().all(|byte| byte.is_ascii_uppercase());
    message.contains(|c: char| c.is_ascii_digit() || matches!(c, ':' | '[' | '!' | '='))
        || starts_with_any(message, &FAILURE_SYMBOLS)
        || message.split(' ').any(is_uppercase)
        || (line + 1 == lines.len() && !is_prose(message))
}

fn is_program_output(message: &str) -> bool {
    if measure_indent(message) > 0 {
        // A single indented word, such as `pass`, may be a statement.
        return is_progress(message) && message.trim_ascii_start().contains(' ');
    }
    is_progress(message)
        || has_info_level(message)
        || classify_severity(message).severity == Severity::Warning
}

fn is_code_or_markup(message: &str) -> bool {
    let is_key = message.ends_with(':') && !message.contains(' ');
    is_key || is_code(message) || is_markup(message) || is_tag(message)
}
