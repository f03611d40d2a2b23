//! Compares the words of templates, to find the routine lines of a log even if they vary in words.
//!
//! The templates with the same word count form a table. A column that a few frequent words fill is
//! fixed text, so a line with any other word in it is not routine.

use foldhash::HashMap;

use super::model::{JaggedArray, Template};

/// Later words of a line are ignored.
const MAX_WORD_COUNT: usize = 32;
/// A table with fewer lines is not routine.
pub(super) const MIN_ROUTINE_LINE_COUNT: usize = 12;
/// A word is rare if the average frequent word of its column occurs this many times as often.
const RARE_WORD_RATIO: usize = 6;
/// A first word of at most this many bytes may be a numeric level, such as `<6>`.
const MAX_LEVEL_BYTES: usize = 3;
/// The hash of any other word that contains a digit.
const NUMERIC_WORD: u32 = 0;
/// The hash of any negative number.
const NEGATIVE_WORD: u32 = 1;

#[derive(Clone, Copy, PartialEq)]
enum WordByte {
    Separator,
    Letter,
    Digit,
    /// The first byte of a character of a script without spaces, which counts as a word.
    Ideograph,
}

static WORD_BYTES: [WordByte; 256] = {
    let mut classes = [WordByte::Letter; 256];
    let mut byte = 0;
    while byte < classes.len() {
        classes[byte] = match byte as u8 {
            b' ' | b'\t' | b'"' | b'=' | b',' | b':' | b'[' | b']' | b'|' => WordByte::Separator,
            b'0'..=b'9' => WordByte::Digit,
            0xe3..=0xe9 => WordByte::Ideograph,
            _ => WordByte::Letter,
        };
        byte += 1;
    }
    classes
};

/// The hash of each word of each template.
pub(super) type WordHashes = JaggedArray<u32>;

impl WordHashes {
    /// Appends the list of the next template, whose first line is `message`.
    pub fn push_words(&mut self, message: &str) {
        let mut rest = message.as_bytes();
        for index in 0..MAX_WORD_COUNT {
            let is_word_byte = |&byte: &u8| WORD_BYTES[usize::from(byte)] != WordByte::Separator;
            let Some(start) = rest.iter().position(is_word_byte) else {
                break;
            };
            let (hash, len) = hash_word(&rest[start..], index == 0);
            self.items.push(hash);
            rest = &rest[start + len..];
        }
        self.finish_list();
    }
}

/// Returns the hash and the length of the word that `text` starts with.
#[inline]
fn hash_word(text: &[u8], is_first: bool) -> (u32, usize) {
    let mut hash = 33 ^ u32::from(text[0]);
    let mut has_digit = text[0].is_ascii_digit();
    let mut len = 1;
    for &byte in &text[1..] {
        match WORD_BYTES[usize::from(byte)] {
            WordByte::Letter => {}
            WordByte::Digit => has_digit = true,
            WordByte::Separator | WordByte::Ideograph => break,
        }
        hash = hash.wrapping_mul(33) ^ u32::from(byte);
        len += 1;
    }
    match text {
        _ if !has_digit || (is_first && len <= MAX_LEVEL_BYTES) => (hash, len),
        [b'-', b'0'..=b'9', ..] => (NEGATIVE_WORD, len),
        _ => (NUMERIC_WORD, len),
    }
}

/// The lines that share a word count, a template, or a word in one column.
#[derive(Clone, Copy, Default)]
struct LineCluster {
    first_template: usize,
    line_count: usize,
}

/// One template's cell in a column of words.
struct WordCell {
    template: usize,
    word: u32,
    /// In some column so far, the template has a frequent word that is not a number.
    has_fixed_text: bool,
}

/// Sets the fields of `templates` that depend on their `words`. The log has `log_line_count` lines.
pub(super) fn compare_words(templates: &mut [Template], words: &WordHashes, log_line_count: usize) {
    let mut tables: [Vec<WordCell>; MAX_WORD_COUNT + 1] = std::array::from_fn(|_| Vec::new());
    for (id, template) in templates.iter_mut().enumerate() {
        let hashes = words.get_list(id);
        template.word_count = hashes.len() as u8;
        template.first_word = hashes.first().copied().unwrap_or_default();
        tables[hashes.len()].push(WordCell {
            template: id,
            word: 0,
            has_fixed_text: false,
        });
    }
    for (word_count, column) in tables.iter_mut().enumerate().skip(1) {
        let row_count = count_lines(column, templates);
        if row_count < MIN_ROUTINE_LINE_COUNT {
            continue;
        }
        for index in 0..word_count {
            for cell in column.iter_mut() {
                cell.word = words.get_list(cell.template)[index];
            }
            compare_column(column, row_count, templates);
        }
        let is_dominant = 5 * row_count > 4 * log_line_count;
        for cell in column {
            let template = &mut templates[cell.template];
            let is_repeated = template.line_count as usize >= MIN_ROUTINE_LINE_COUNT;
            template.is_routine =
                template.rare_word.is_none() && (cell.has_fixed_text || is_repeated || is_dominant);
        }
    }
    mark_routine_minorities(templates);
}

fn count_lines(cells: &[WordCell], templates: &[Template]) -> usize {
    let line_counts = cells.iter().map(|cell| templates[cell.template].line_count);
    line_counts.sum::<u32>() as usize
}

/// Marks the frequent, minority and rare words of `column`, which has `row_count` lines.
fn compare_column(column: &mut [WordCell], row_count: usize, templates: &mut [Template]) {
    let mut clusters = HashMap::<u32, LineCluster>::default();
    for run in column.chunk_by(|a, b| a.word == b.word) {
        let cluster = clusters.entry(run[0].word).or_insert(LineCluster {
            first_template: run[0].template,
            line_count: 0,
        });
        cluster.line_count += count_lines(run, templates);
        // The column is variable. Stopping here keeps the map in the cache.
        if clusters.len() > 64 + row_count / 16 {
            return;
        }
    }
    let min_frequent_count = (row_count / 16).max(8);
    let frequent = (clusters.values()).filter(|cluster| cluster.line_count >= min_frequent_count);
    let frequent_row_count: usize = frequent.clone().map(|cluster| cluster.line_count).sum();
    if 4 * frequent_row_count < 3 * row_count {
        return;
    }
    let max_rare_count = frequent_row_count / frequent.clone().count() / RARE_WORD_RATIO;
    mark_minorities(frequent, templates);
    for run in column.chunk_by_mut(|a, b| a.word == b.word) {
        let count = clusters[&run[0].word].line_count;
        for cell in run {
            cell.has_fixed_text |= count >= min_frequent_count && cell.word != NUMERIC_WORD;
            if count <= max_rare_count {
                templates[cell.template].rare_word.get_or_insert(cell.word);
            }
        }
    }
}

/// Marks the minorities among the routine lines, by word count and by template.
fn mark_routine_minorities(templates: &mut [Template]) {
    let mut by_word_count = [LineCluster::default(); MAX_WORD_COUNT + 1];
    let mut by_template = Vec::new();
    for (id, template) in templates.iter().enumerate().rev() {
        if !template.is_routine {
            continue;
        }
        let line_count = template.line_count as usize;
        let cluster = &mut by_word_count[usize::from(template.word_count)];
        cluster.first_template = id;
        cluster.line_count += line_count;
        if line_count >= MIN_ROUTINE_LINE_COUNT {
            by_template.push(LineCluster {
                first_template: id,
                line_count,
            });
        }
    }
    mark_minorities(by_word_count.iter(), templates);
    mark_minorities(by_template.iter(), templates);
}

/// Marks the first template of each of `clusters` that has at most half the lines of the largest.
fn mark_minorities<'c>(
    clusters: impl Iterator<Item = &'c LineCluster> + Clone,
    templates: &mut [Template],
) {
    let line_counts = clusters.clone().map(|cluster| cluster.line_count);
    let max_count = line_counts.max().unwrap_or(0);
    for cluster in clusters.filter(|cluster| (1..=max_count / 2).contains(&cluster.line_count)) {
        let template = &mut templates[cluster.first_template];
        template.majority_line_count = template.majority_line_count.max(max_count as u32);
    }
}
