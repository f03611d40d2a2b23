//! Tables in text: CSV and TSV, pipe and box tables, and aligned columns under a header.
//!
//! Each syntax splits the text into [`Entry`] values, and [`assemble_tables`] groups those.
//! Cells are byte ranges of the source. A ragged row keeps the cells that it has.

mod aligned;

mod delimited;
mod pipe;

use std::ops::Range;

/// A record that follows this many records of its own width is data. One may be a title.
const MIN_DATA_ROW_INDEX: usize = 2;

/// The byte range of each cell, without padding and without the quotes of CSV.
pub(crate) type CellRanges = Vec<Range<usize>>;

/// Whether the first row of a table names its columns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum HeaderPresence {
    /// The syntax says that it does.
    Present,
    /// It does, unless the table is a list of name-value pairs.
    Assumed,
    /// The table is a list of name-value pairs.
    Absent,
}

#[derive(Debug)]
pub(crate) struct TextTable {
    pub header: HeaderPresence,
    /// Not empty. It starts with the header, if there is one.
    pub rows: Vec<CellRanges>,
}

/// Tells whether the cell at a range is the name of a column that the caller searches for.
pub(crate) type ColumnPredicate<'p> = &'p mut dyn FnMut(&Range<usize>) -> bool;

/// A line that no table continues past.
pub(crate) const PAGE_BREAK: &str = "\u{c}";

/// Finds the tables that have a column for which `is_column` holds.
pub(crate) fn find_tables(text: &str, is_column: ColumnPredicate<'_>) -> Vec<TextTable> {
    let mut tables = Vec::new();
    if !text.contains('\n') {
        return tables;
    }
    tables.extend(delimited::find_tables(text, is_column));
    tables.extend(pipe::find_tables(text, is_column));
    tables.extend(aligned::find_tables(text, is_column));
    tables
}

/// What one line, or one CSV record, is to a table.
enum Entry {
    Record(CellRanges),
    /// A horizontal border.
    Rule,
    /// A blank line or prose, after which the table may continue.
    Gap,
    End,
}

/// Groups the records of one syntax into tables.
///
/// `can_start` gets a candidate header and the entries after it, and applies the syntax's rules.
fn assemble_tables(
    text: &str,
    entries: &[Entry],
    is_column: ColumnPredicate<'_>,
    can_start: fn(&str, &CellRanges, &[Entry]) -> bool,
) -> Vec<TextTable> {
    let mut tables: Vec<TextTable> = Vec::new();
    let mut is_open = false;
    let mut run = RecordRun::default();
    for (index, entry) in entries.iter().enumerate() {
        let row = match entry {
            Entry::Record(row) => row,
            Entry::Rule => continue,
            Entry::Gap | Entry::End => {
                is_open &= matches!(entry, Entry::Gap);
                run = RecordRun::default();
                continue;
            }
        };
        let following = &entries[index + 1..];
        let is_in_table = is_open && run.length > 0;
        let row_index = run.push(row);
        let header = match following.first() {
            _ if is_in_table => None,
            Some(Entry::Rule) if row_index == 0 => Some(HeaderPresence::Present),
            _ if row_index < MIN_DATA_ROW_INDEX => Some(HeaderPresence::Assumed),
            _ => (row.len() == 2).then_some(HeaderPresence::Absent),
        };
        let is_last_pair = row.len() == 2 && row_index > 0;
        let header = header.filter(|_| {
            is_header(text, row, is_column) && (is_last_pair || can_start(text, row, following))
        });
        if let Some(header) = header {
            let rows = vec![row.clone()];
            tables.push(TextTable { header, rows });
            is_open = true;
        } else if let Some(table) = tables.last_mut().filter(|_| is_open) {
            table.rows.push(row.clone());
        }
    }
    tables
}

fn is_header(text: &str, row: &CellRanges, is_column: ColumnPredicate<'_>) -> bool {
    let cells = row.iter().map(|cell| &text[cell.clone()]);
    let implausible_count = cells.filter(|cell| !is_plausible_name(cell)).count();
    implausible_count * 3 < row.len() && row.iter().any(|cell| !cell.is_empty() && is_column(cell))
}

/// Consecutive records, none of which has more non-empty cells than those before it.
#[derive(Default)]
struct RecordRun {
    length: usize,
    max_filled_count: usize,
    width: usize,
}

impl RecordRun {
    /// Returns the index of `row` in its run.
    fn push(&mut self, row: &CellRanges) -> usize {
        let filled_count = row.iter().filter(|cell| !cell.is_empty()).count();
        if filled_count > self.max_filled_count || row.len() != self.width {
            self.length = 0;
            self.max_filled_count = filled_count;
            self.width = row.len();
        }
        self.length += 1;
        self.length - 1
    }
}

/// The range of each line, without its line ending or a byte order mark.
fn split_lines(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut next_start = 0;
    text.split_inclusive('\n').map(move |line| {
        let start = next_start;
        next_start += line.len();
        let content = line.trim_end_matches(['\r', '\n']);
        let end = start + content.len();
        end - content.trim_start_matches('\u{feff}').len()..end
    })
}

fn trim_range(text: &str, range: Range<usize>) -> Range<usize> {
    let trimmed = text[range.clone()].trim_start();
    let start = range.end - trimmed.len();
    start..start + trimmed.trim_end().len()
}

fn is_terminator(line: &str) -> bool {
    line == PAGE_BREAK || line.starts_with("```") || line.starts_with("~~~")
}

/// Whether `line` is a horizontal border, such as `|-|-|`, `+---+`, `├──┼──┤` or psql's
/// `-[ RECORD 1 ]---`.
fn is_rule(line: &str) -> bool {
    let is_stroke = |c: char| matches!(c, '-' | '=' | '─' | '━' | '═');
    let is_border = |c: char| matches!(c, '|' | '+' | ':' | ' ' | '\u{2500}'..='\u{257f}');
    let is_drawn = line.chars().all(|c| is_stroke(c) || is_border(c));
    (is_drawn && line.contains(is_stroke)) || line.starts_with("-[ ")
}

/// Whether `cell` could name a column, and is no fragment of source code or of a sentence.
fn is_plausible_name(cell: &str) -> bool {
    const MAX_NAME_BYTES: usize = 256;
    let is_balanced = |open, close| cell.matches(open).count() == cell.matches(close).count();
    cell.len() <= MAX_NAME_BYTES
        && !cell.contains(['{', '}', '='])
        && is_balanced('(', ')')
        && is_balanced('[', ']')
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cells of the tables that have a column `pin`, with `/` between rows.
    fn parse_cells(text: &str) -> String {
        let tables = find_tables(text, &mut |cell| {
            text[cell.clone()].eq_ignore_ascii_case("pin")
        });
        let rows = tables.iter().flat_map(|table| &table.rows);
        let rows = rows.map(|row| Vec::from_iter(row.iter().map(|cell| &text[cell.clone()])));
        Vec::from_iter(rows.map(|cells| cells.join("+"))).join("/")
    }

    #[test]
    fn every_syntax_gives_the_same_cells() {
        for text in [
            "id,pin\n1,a b\n2,c",
            "\u{feff}Staff;\r\n\r\n\"id\";pin\r\n1;\"a b\"\r\n;\r\n2;c\r\n",
            "id\tpin\n1\ta b\n\n2\tc\n",
            "|id|pin|\n|-|-|\n|1|a b|\n|2|c|\n\nprose",
            " id | pin\n----+-----\n  1 | a b\n  2 | c\n(2 rows)",
            "┌──┬───┐\n│id│pin│\n├──┼───┤\n│1 │a b│\n├──┼───┤\n│2 │c  │\n└──┴───┘",
            "id   pin\n1    a b\n2    c\n",
            "  id pin\n   1 a b\n   2 c\n",
        ] {
            assert_eq!(parse_cells(text), "id+pin/1+a b/2+c", "{text}");
        }
    }

    #[test]
    fn quoted_line_break_stays_in_its_cell_unless_the_quote_is_unclosed() {
        assert_eq!(parse_cells("id,pin\n1,\"a\nb\"\n"), "id+pin/1+a\nb");
        assert_eq!(parse_cells("id,pin\n1,\"a\n2,b\n"), "id+pin/1+\"a/2+b");
    }
}
