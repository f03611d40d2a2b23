//! CSV and TSV.

use std::cell::RefCell;
use std::ops::Range;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use super::{
    CellRanges, ColumnPredicate, Entry, TextTable, assemble_tables, is_rule, is_terminator,
    split_lines, trim_range,
};

const DELIMITERS: [u8; 3] = [b',', b';', b'\t'];
const MAX_PADDED_NAME_WORDS: usize = 3;

thread_local! {
    /// Building a reader takes 270,000 instructions, more than scanning most texts does.
    static READERS: RefCell<[Reader; 3]> =
        RefCell::new(DELIMITERS.map(|delimiter| ReaderBuilder::new().delimiter(delimiter).build()));
}

pub(super) fn find_tables(text: &str, is_column: ColumnPredicate<'_>) -> Vec<TextTable> {
    let mut tables = Vec::new();
    for (index, delimiter) in DELIMITERS.iter().enumerate() {
        if text.as_bytes().contains(delimiter) {
            let entries = READERS.with_borrow_mut(|all| split_entries(text, &mut all[index]));
            tables.extend(assemble_tables(text, &entries, is_column, can_start));
        }
    }
    tables
}

fn can_start(text: &str, header: &CellRanges, following: &[Entry]) -> bool {
    let mut following = following.iter();
    let Some(Entry::Record(row)) = following.find(|it| matches!(it, Entry::Record(_) | Entry::End))
    else {
        return false;
    };
    let has_two_names = header.iter().filter(|cell| !cell.is_empty()).count() >= 2;
    // Prose and source code put a space after each comma, so they need more evidence.
    let is_indented = text[..header[0].start].ends_with([' ', '\t']);
    let has_short_names = header.iter().all(|cell| {
        let name = &text[cell.clone()];
        name.split(' ').count() <= MAX_PADDED_NAME_WORDS
            && !name.is_empty()
            && !name.ends_with(['.', ':', ';'])
    });
    has_two_names
        && (!is_padded(text, header)
            || (row.len() == header.len() && has_short_names && !is_indented))
}

fn is_padded(text: &str, row: &CellRanges) -> bool {
    row.len() > 1
        && row[1..]
            .iter()
            .all(|it| it.is_empty() || text[..it.start].ends_with(' '))
        && row[1..].iter().any(|it| !it.is_empty())
}

fn split_entries(text: &str, reader: &mut Reader) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut record_end = 0;
    // An unclosed quote was read up to here. Reading those lines singly keeps the time linear.
    let mut malformed_end = 0;
    let mut width = 0;
    for line in split_lines(text) {
        let content = &text[line.clone()];
        if line.start < record_end {
            continue;
        }
        if is_terminator(content) {
            entries.push(Entry::End);
            continue;
        }
        if content.trim().is_empty() || is_rule(content) || content.starts_with('\r') {
            entries.push(Entry::Gap);
            continue;
        }
        let mut fields = read_fields(reader, text, line.clone());
        if line.start >= malformed_end && fields.iter().any(|it| has_bad_quote(&text[it.clone()])) {
            let multiline = read_fields(reader, text, line.start..text.len());
            let end = multiline.last().map_or(line.end, |field| field.end);
            if multiline.iter().any(|it| has_bad_quote(&text[it.clone()])) {
                malformed_end = end;
            } else {
                fields = multiline;
                record_end = end;
            }
        }
        let row: CellRanges = fields.into_iter().map(|it| unquote(text, it)).collect();
        let is_sentence = match row.len() {
            1 => content.contains(' ') || !matches!(entries.last(), Some(Entry::Record(_))),
            length => length != width && is_padded(text, &row) && content.ends_with(['.', ':']),
        };
        if is_sentence || row.iter().all(Range::is_empty) {
            entries.push(Entry::Gap);
        } else {
            width = row.len();
            entries.push(Entry::Record(row));
        }
    }
    entries
}

/// The source ranges of the fields of the record that `range` starts with.
fn read_fields(reader: &mut Reader, text: &str, range: Range<usize>) -> CellRanges {
    let mut fields = Vec::new();
    let mut unescaped = [0; 256];
    let mut field_start = range.start;
    let mut offset = range.start;
    reader.reset();
    loop {
        let input = &text.as_bytes()[offset..range.end];
        let (result, read_count, _) = reader.read_field(input, &mut unescaped);
        offset += read_count;
        match result {
            ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
            ReadFieldResult::Field { record_end } => {
                // The last byte that was read is the delimiter or the line ending.
                fields.push(field_start..offset - read_count.min(1));
                field_start = offset;
                if record_end {
                    return fields;
                }
            }
            ReadFieldResult::End => return fields,
        }
    }
}

/// Whether `field` opens a quote that does not close exactly at its end.
fn has_bad_quote(field: &str) -> bool {
    field.strip_prefix('"').is_some_and(|rest| {
        let inside = rest.trim_end_matches(' ').strip_suffix('"');
        inside.is_none_or(|inside| inside.split("\"\"").any(|piece| piece.contains('"')))
    })
}

fn unquote(text: &str, field: Range<usize>) -> Range<usize> {
    let field = trim_range(text, field);
    match text.as_bytes()[field.clone()] {
        [b'"', .., b'"'] => trim_range(text, field.start + 1..field.end - 1),
        _ => field,
    }
}
