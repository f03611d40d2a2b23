//! Columns that are aligned with spaces under a header, as kubectl, ps and docker print them.

use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use super::{
    CellRanges, ColumnPredicate, HeaderPresence, TextTable, is_plausible_name, is_rule,
    is_terminator, split_lines,
};

/// Each row has a cell for each column, so this limit keeps memory linear.
const MAX_COLUMNS: usize = 128;

/// A wider grid of words without a digit is more likely wrapped prose.
const MAX_UNMARKED_COLUMNS: usize = 5;

/// One or more words of a line.
#[derive(Clone)]
struct WordSpan {
    bytes: Range<usize>,
    /// The display columns that it occupies.
    columns: Range<usize>,
}

impl WordSpan {
    fn extend_to(&mut self, other: &Self) {
        self.bytes.end = other.bytes.end;
        self.columns.end = other.columns.end;
    }
}

pub(super) fn find_tables(text: &str, is_column: ColumnPredicate<'_>) -> Vec<TextTable> {
    let lines: Vec<_> = split_lines(text).collect();
    let mut tables = Vec::new();
    let mut index = 0;
    while index < lines.len() {
        match parse_table(text, &lines, index, is_column) {
            Some((table, next_index)) => {
                tables.push(table);
                index = next_index;
            }
            None => index += 1,
        }
    }
    tables
}

/// Parses the table whose header is line `index`, and returns the index of the line after it.
fn parse_table(
    text: &str,
    lines: &[Range<usize>],
    index: usize,
    is_column: ColumnPredicate<'_>,
) -> Option<(TextTable, usize)> {
    let line = &text[lines[index].clone()];
    let has_rule = is_rule(&text[lines.get(index + 1)?.clone()]);
    let first_row_index = index + 1 + usize::from(has_rule);
    let first_row = lines.get(first_row_index)?;
    let is_upper_case = !line.contains(char::is_lowercase);
    // psql pads the header of a single column. CSV of a single column starts the text.
    let is_single_column = (has_rule && line.starts_with(' '))
        || (index == 0 && !line.contains(' ') && !text[first_row.clone()].contains(' '));
    // Indentation alone is also source code, unless it aligns the header with a number below it.
    let is_above_number = text[first_row.clone()]
        .trim_start()
        .starts_with(|c: char| c.is_ascii_digit());
    let is_padded = line.trim_start().contains("  ") || (line.starts_with("  ") && is_above_number);
    let is_word_grid = !is_padded && is_word_grid(text, lines, index, is_column);
    if !(is_padded || is_upper_case || is_single_column || is_word_grid)
        || line.contains(['\t', ',', ';', '"', '|', '│'])
        || line.contains(": ")
        || line.ends_with(':')
    {
        return None;
    }
    let first_words = split_words(text, first_row.clone());
    let words = split_words(text, lines[index].clone());
    let is_unpadded = !line.contains("  ") && words.len() == first_words.len();
    let header = if is_unpadded {
        words
    } else {
        split_header(words, &first_words)
    };
    let mut names = header.iter().map(|name| &text[name.bytes.clone()]);
    let is_name = |name: &str| is_plausible_name(name) && !name.starts_with(['-', '/', '*']);
    if (header.len() < 2 && !is_single_column)
        || header.len() > MAX_COLUMNS
        || !names.all(is_name)
        || !header.iter().any(|name| is_column(&name.bytes))
    {
        return None;
    }
    let is_marked = has_rule || (is_upper_case && !line.contains(|c: char| c.is_ascii_digit()));
    let is_aligned = |line: &Range<usize>| {
        let cells = split_by_position(&header, &split_words(text, line.clone()));
        cells.is_some_and(|cells| cells.iter().filter(|it| !it.is_empty()).count() > 1)
    };
    let is_data = !is_marked && index >= 2 && lines[index - 2..index].iter().all(is_aligned);
    let has_first_row = is_aligned(first_row) || join_phrases(&first_words).len() == header.len();
    if (is_data && header.len() != 2) || !(is_marked || is_data || has_first_row || is_word_grid) {
        return None;
    }
    let mut rows = vec![Vec::from_iter(header.iter().map(|it| it.bytes.clone()))];
    let mut next_index = first_row_index;
    while let Some(row) = lines
        .get(next_index)
        .and_then(|it| split_row(text, &header, it))
    {
        rows.push(row);
        next_index += 1;
    }
    let header = match (is_marked, is_data) {
        (true, _) => HeaderPresence::Present,
        (_, true) => HeaderPresence::Absent,
        _ => HeaderPresence::Assumed,
    };
    Some((TextTable { header, rows }, next_index))
}

/// Whether line `index` starts a paragraph of names with single spaces between them, and of rows
/// with a word for each. Lines of prose seldom have equal word counts.
fn is_word_grid(
    text: &str,
    lines: &[Range<usize>],
    index: usize,
    is_column: ColumnPredicate<'_>,
) -> bool {
    let count_words = |line: &Range<usize>| text[line.clone()].split_ascii_whitespace().count();
    let header = &lines[index];
    let width = count_words(header);
    let has_only_names = text[header.clone()]
        .chars()
        .all(|c| c.is_alphabetic() || c == '_' || c == ' ');
    if width < 2 || !has_only_names || (index > 0 && count_words(&lines[index - 1]) == width) {
        return false;
    }
    let rows = lines[index + 1..].iter().take(2);
    let rows = Vec::from_iter(rows.take_while(|row| count_words(row) > 0));
    let has_digit = rows
        .iter()
        .any(|&row| text[row.clone()].contains(|c: char| c.is_ascii_digit()));
    // `password x` above `port 1` is a list of properties.
    let is_property = width == 2 && is_column(&split_words(text, header.clone())[0].bytes);
    // The lines of a log repeat words, and a row does not repeat its header.
    let is_row = |row: &Range<usize>| {
        let mut columns = text[row.clone()]
            .split(' ')
            .zip(text[header.clone()].split(' '));
        count_words(row) == width && columns.all(|(cell, name)| cell != name)
    };
    rows.iter().copied().all(is_row)
        && (has_digit || (rows.len() > 1 && width <= MAX_UNMARKED_COLUMNS))
        && !is_property
}

fn split_words(text: &str, line: Range<usize>) -> Vec<WordSpan> {
    let mut words = Vec::new();
    let mut offset = line.start;
    let mut column = 0;
    for word in text[line].split(' ') {
        let width = word.width();
        if !word.is_empty() {
            words.push(WordSpan {
                bytes: offset..offset + word.len(),
                columns: column..column + width,
            });
        }
        offset += word.len() + 1;
        column += width + 1;
    }
    words
}

/// Joins the words that have a single space between them.
fn join_phrases(words: &[WordSpan]) -> Vec<WordSpan> {
    split_header(words.to_vec(), &[])
}

/// Words with a single space between them are one name (`CONTAINER ID`), unless `first_row` has a
/// word that is aligned with the second (`PID TTY`).
fn split_header(words: Vec<WordSpan>, first_row: &[WordSpan]) -> Vec<WordSpan> {
    let mut names: Vec<WordSpan> = Vec::new();
    for word in words {
        let index = first_row.partition_point(|it| it.columns.end <= word.columns.start);
        let is_own_column = |previous: &WordSpan| {
            first_row.get(index).is_some_and(|below| {
                below.columns.start >= previous.columns.end
                    && (below.columns.start == word.columns.start
                        || below.columns.end == word.columns.end)
            })
        };
        match names.last_mut() {
            Some(name) if name.bytes.end + 1 == word.bytes.start && !is_own_column(name) => {
                name.extend_to(&word);
            }
            _ => names.push(word),
        }
    }
    names
}

/// `None` at the end of the table. A row that is not aligned may be ragged.
fn split_row(text: &str, header: &[WordSpan], line: &Range<usize>) -> Option<CellRanges> {
    let content = &text[line.clone()];
    let is_row_count = content.starts_with('(') && content.ends_with(')');
    let words = split_words(text, line.clone());
    if words.is_empty() || is_terminator(content) || is_row_count {
        return None;
    }
    if let Some(cells) = split_by_position(header, &words) {
        return Some(cells);
    }
    let phrases = join_phrases(&words);
    let is_prose = phrases.len() == 1 && words.len() != header.len();
    let cells = if phrases.len() == header.len() {
        phrases
    } else {
        words
    };
    (!is_prose).then(|| cells.into_iter().map(|cell| cell.bytes).collect())
}

/// Assigns each word to a column. `None` if some cell is aligned with neither end of its name.
fn split_by_position(header: &[WordSpan], words: &[WordSpan]) -> Option<CellRanges> {
    let mut cells: Vec<(usize, WordSpan)> = Vec::new();
    for word in words {
        let started_count = header.partition_point(|name| name.columns.start < word.columns.end);
        let index = started_count.saturating_sub(1);
        if index > 0 && word.columns.start < header[index - 1].columns.end {
            return None;
        }
        match cells.last_mut() {
            Some((last_index, cell)) if *last_index == index => cell.extend_to(word),
            _ => cells.push((index, word.clone())),
        }
    }
    let line_end = words.last()?.bytes.end;
    let mut row = vec![line_end..line_end; header.len()];
    for (index, cell) in cells {
        let name = &header[index].columns;
        if cell.columns.start != name.start && cell.columns.end != name.end && header.len() > 1 {
            return None;
        }
        row[index] = cell.bytes;
    }
    Some(row)
}
