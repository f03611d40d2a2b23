//! Assigns each line of a log to a template and a group.
//!
//! A template is a message without its numbers. It includes the severity, so `0 failed` and
//! `2 failed` never share one. A group has the lines that one of them can represent: those of one
//! template whose numbers differ in no meaningful way.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::lines::LogLines;
use super::numbers::{LogNumber, NumberAnomaly, NumberClasses, find_numbers};
use super::patterns::is_total;
use super::severity::{Severity, classify_severity};
use super::words::{WordHashes, compare_words};

#[derive(Clone, Copy, Default)]
pub(super) struct Template {
    pub severity: Severity,
    pub line_count: u32,
    pub first_line: u32,
    is_total: bool,
    pub word_count: u8,
    /// Many lines resemble it, and none of its words is rare among them.
    pub is_routine: bool,
    /// The hash of its first word that is rare among templates with the same `word_count`.
    pub rare_word: Option<u32>,
    pub first_word: u32,
    /// If this is the first template of a minority, the lines of the majority. Otherwise 0.
    pub majority_line_count: u32,
}

/// A list of items for each line or template, stored in one allocation.
pub(super) struct JaggedArray<T> {
    pub items: Vec<T>,
    /// The index in `items` of each list's start, and then the end of the last list.
    bounds: Vec<u32>,
}

impl<T> JaggedArray<T> {
    fn new() -> Self {
        Self {
            items: Vec::new(),
            bounds: vec![0],
        }
    }

    /// Makes a list of the `items` that were pushed since the last call.
    pub fn finish_list(&mut self) {
        self.bounds.push(self.items.len() as u32);
    }

    #[inline]
    pub fn get_list(&self, index: usize) -> &[T] {
        &self.items[self.bounds[index] as usize..self.bounds[index + 1] as usize]
    }
}

pub(super) struct LogModel<'a> {
    pub lines: LogLines<'a>,
    /// In order of their first lines.
    pub templates: Vec<Template>,
    /// Sorted by line.
    pub anomalies: Vec<NumberAnomaly>,
    /// The lines that give the totals of a stage, in order.
    pub total_lines: Vec<usize>,
    pub has_failure: bool,
    template_by_line: Vec<u32>,
    /// The group of a template's ordinary lines has the template's id. Variants have higher ids.
    group_by_line: Vec<u32>,
    group_sizes: Vec<u32>,
}

impl<'a> LogModel<'a> {
    pub fn build(lines: LogLines<'a>) -> Self {
        let mut model = Self {
            template_by_line: Vec::with_capacity(lines.len()),
            lines,
            templates: Vec::new(),
            anomalies: Vec::new(),
            total_lines: Vec::new(),
            has_failure: false,
            group_by_line: Vec::new(),
            group_sizes: Vec::new(),
        };
        let mut numbers = JaggedArray::new();
        let mut words = JaggedArray::new();
        model.parse_templates(&mut numbers, &mut words);
        compare_words(&mut model.templates, &words, model.lines.len());
        let mut classes = NumberClasses::compute(&model, &numbers);
        model.total_lines = model.find_total_lines();
        // Totals with different numbers are never folded.
        for &line in &model.total_lines {
            let hash = FixedState::default().hash_one(numbers.get_list(line));
            classes.hash_by_line[line] = hash as u32;
        }
        model.anomalies = classes.anomalies;
        model.assign_groups(classes.hash_by_line);
        model
    }

    /// The only pass over the whole text. It collects the `numbers` of each line and the `words` of
    /// each template.
    fn parse_templates(&mut self, numbers: &mut JaggedArray<LogNumber>, words: &mut WordHashes) {
        let mut id_by_hash = HashMap::default();
        for line in 0..self.lines.len() {
            let message = self.lines.get_message(line);
            let severity = classify_severity(&message).severity;
            let (hash, has_count) = hash_template(message.as_bytes(), severity, &mut numbers.items);
            numbers.finish_list();
            let id = *id_by_hash.entry(hash).or_insert_with(|| {
                words.push_words(&message);
                self.has_failure |= severity >= Severity::Failure;
                self.templates.push(Template {
                    severity,
                    first_line: line as u32,
                    is_total: has_count && is_total(&message),
                    ..Template::default()
                });
                self.templates.len() as u32 - 1
            });
            self.templates[id as usize].line_count += 1;
            self.template_by_line.push(id);
        }
    }

    /// A template that makes up much of the log, such as `check 7 passed`, is not a total.
    fn find_total_lines(&self) -> Vec<usize> {
        let line_count = self.lines.len();
        let mut total_lines: Vec<_> = (0..line_count)
            .filter(|&line| {
                let template = self.get_template(line);
                template.is_total
                    && 5 * template.line_count as usize <= line_count
                    && (line == 0 || !self.has_same_template(line - 1, line))
            })
            .collect();
        if 3 * total_lines.len() > line_count {
            total_lines.clear();
        }
        total_lines
    }

    /// `class_hashes` has a hash for each line, which is 0 if all its numbers are ordinary.
    fn assign_groups(&mut self, class_hashes: Vec<u32>) {
        self.group_sizes = vec![0; self.templates.len()];
        self.group_by_line = class_hashes;
        let mut variant_ids = HashMap::default();
        for (id, &template) in self.group_by_line.iter_mut().zip(&self.template_by_line) {
            *id = match *id {
                0 => template,
                hash => *variant_ids.entry((template, hash)).or_insert_with(|| {
                    self.group_sizes.push(0);
                    self.group_sizes.len() as u32 - 1
                }),
            };
            self.group_sizes[*id as usize] += 1;
        }
    }

    #[inline]
    pub fn get_template_id(&self, line: usize) -> usize {
        self.template_by_line[line] as usize
    }

    #[inline]
    pub fn get_template(&self, line: usize) -> &Template {
        &self.templates[self.get_template_id(line)]
    }

    pub fn has_same_template(&self, line: usize, other_line: usize) -> bool {
        self.template_by_line[line] == self.template_by_line[other_line]
    }

    #[inline]
    pub fn get_severity(&self, line: usize) -> Severity {
        self.get_template(line).severity
    }

    pub fn get_group_id(&self, line: usize) -> usize {
        self.group_by_line[line] as usize
    }

    pub fn get_group_size(&self, line: usize) -> usize {
        self.group_sizes[self.get_group_id(line)] as usize
    }

    /// Whether a number of `line` separates it from the ordinary lines of its template.
    pub fn is_variant(&self, line: usize) -> bool {
        self.get_group_id(line) >= self.templates.len()
    }

    /// Whether a few templates make up the log, as they do in the log of a service.
    pub fn has_few_templates(&self) -> bool {
        4 * self.templates.len() <= self.lines.len()
    }

    /// Counts the lines whose template satisfies `predicate`.
    pub fn count_lines(&self, predicate: impl Fn(&&Template) -> bool) -> usize {
        let templates = self.templates.iter().filter(predicate);
        templates.map(|template| template.line_count as usize).sum()
    }

    /// Whether most lines are routine and have several words.
    pub fn is_repetitive(&self) -> bool {
        3 * self.count_lines(|template| template.is_routine && template.word_count > 1)
            >= 2 * self.count_lines(|template| template.word_count > 0)
    }

    /// Returns the byte offset in `message` of the rarest anomalous number of `line`.
    pub fn find_anomaly_offset(&self, line: usize, message: &str) -> Option<usize> {
        let start = self.anomalies.partition_point(|other| other.line < line);
        let rarest = (self.anomalies[start..].iter())
            .take_while(|anomaly| anomaly.line == line)
            .min_by_key(|anomaly| anomaly.line_count)?;
        Some(find_numbers(message.as_bytes()).nth(rarest.column)?.start)
    }
}

/// Hashes the text between the numbers of `message`, and appends those to `numbers`. Also returns
/// whether one of them is a word of its own, without which `message` cannot be a total.
fn hash_template(message: &[u8], severity: Severity, numbers: &mut Vec<LogNumber>) -> (u64, bool) {
    let mut hasher = FixedState::default().build_hasher();
    let first_index = numbers.len();
    let mut text_start = 0;
    let mut has_count = false;
    for range in find_numbers(message) {
        // Numbers may be padded for alignment.
        hasher.write(message[text_start..range.start].trim_ascii());
        text_start = range.end;
        has_count |= matches!(message[..range.start], [] | [.., b' ' | b'\t' | b'('])
            && matches!(message[range.end..], [] | [b' ' | b'\t' | b',' | b'/', ..])
            && message[range.clone()].iter().all(u8::is_ascii_digit);
        numbers.push(LogNumber::parse(message, range));
    }
    hasher.write(message[text_start..].trim_ascii());
    (severity, numbers.len() - first_index).hash(&mut hasher);
    (hasher.finish(), has_count)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn have_same_group(first: &str, second: &str) -> bool {
        let text = format!("{first}\n{second}");
        let model = LogModel::build(LogLines::new(&text).unwrap());
        model.get_group_id(0) == model.get_group_id(1)
    }

    #[test]
    fn lines_that_differ_only_in_numbers_share_a_group() {
        assert!(have_same_group(
            "[  9%] job 4f2a done",
            "[100%] job c01d done"
        ));
        assert!(have_same_group("10:00:00 ready", "10:00:07 ready"));
        assert!(!have_same_group("test_a done", "test_b done"));
    }

    #[test]
    fn number_that_reports_a_failure_has_its_own_group() {
        assert!(!have_same_group("9 passed, 0 failed", "7 passed, 2 failed"));
        assert!(!have_same_group("GET /cart 200 4ms", "GET /cart 503 4ms"));
        assert!(!have_same_group("exit code 0", "exit code 1"));
    }
}
