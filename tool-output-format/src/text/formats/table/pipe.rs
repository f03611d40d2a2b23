//! Tables with a vertical bar between cells: markdown, psql, mysql and Unicode boxes.

use std::ops::Range;

use super::{
    CellRanges, ColumnPredicate, Entry, TextTable, assemble_tables, is_rule, split_lines,
    trim_range,
};

const BARS: [char; 5] = ['|', '│', '┃', '║', '┆'];

pub(super) fn find_tables(text: &str, is_column: ColumnPredicate<'_>) -> Vec<TextTable> {
    if !text.contains(BARS) {
        return Vec::new();
    }
    let mut entries = Vec::new();
    for line in split_lines(text) {
        let line = trim_range(text, line);
        let content = &text[line.clone()];
        let is_after_row = matches!(entries.last(), Some(Entry::Record(_) | Entry::Rule));
        // A row without outer bars may be truncated in its first cell.
        let is_truncated = is_after_row && line.end == text.len() && !content.contains([' ', '`']);
        entries.push(if is_rule(content) {
            Entry::Rule
        } else if content.contains(BARS) || (is_truncated && !content.is_empty()) {
            Entry::Record(split_cells(text, line))
        } else {
            Entry::End
        });
    }
    assemble_tables(text, &entries, is_column, can_start)
}

fn can_start(text: &str, header: &CellRanges, following: &[Entry]) -> bool {
    // The alternatives of a regular expression end in the quote of their string.
    let ends_in_quote = header
        .last()
        .is_some_and(|cell| matches!(&text[cell.clone()], "'" | "\""));
    match following.first() {
        Some(Entry::Rule) => true,
        Some(Entry::Record(row)) => row.len() == header.len() && header.len() > 1 && !ends_in_quote,
        _ => false,
    }
}

fn split_cells(text: &str, line: Range<usize>) -> CellRanges {
    let content = &text[line.clone()];
    // A box drawn with Unicode bars may have ASCII bars in its cells.
    let bars = if content.starts_with(&BARS[1..]) {
        &BARS[1..]
    } else {
        &BARS
    };
    let mut cells = Vec::new();
    let mut start = 0;
    for (offset, bar) in content.match_indices(bars) {
        if content[..offset].ends_with('\\') {
            continue;
        }
        if offset > 0 {
            cells.push(trim_range(text, line.start + start..line.start + offset));
        }
        start = offset + bar.len();
    }
    // Without outer bars, as psql prints it, a bar at the end precedes an empty cell.
    if start < content.len() || (!content.starts_with(bars) && content.ends_with(" |")) {
        cells.push(trim_range(text, line.start + start..line.end));
    }
    cells
}
