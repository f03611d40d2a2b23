//! Selects the two ends of a text, and joins them without breaking markdown's fences, tables and
//! code spans.

use std::ops::Range;

use crate::capture::Keep;
use crate::notation::ELLIPSIS;
use crate::text::{
    OpenFence, ceil_grapheme_boundary, find_line_end, find_line_start, floor_grapheme_boundary,
    iter_piece_ends,
};

/// The bytes of a text that are kept near its start, and near its end.
pub(super) type TextEnds = [Range<usize>; 2];

/// Selects about `char_count` characters from the ends of `text`, without splitting a grapheme.
pub(super) fn select_ends(text: &str, char_count: usize, keep: Keep) -> TextEnds {
    let [head_chars, tail_chars] = keep
        .select_ranges(usize::MAX, 0, char_count)
        .map(|range| range.len());
    let mut remaining = text.chars();
    let next_char_len = remaining.nth(head_chars).map_or(0, char::len_utf8);
    let head_end = text.len() - remaining.as_str().len() - next_char_len;
    let first_tail_char = text[head_end..]
        .char_indices()
        .rev()
        .take(tail_chars)
        .last();
    let tail_start = first_tail_char.map_or(text.len(), |(index, _)| head_end + index);
    [
        0..floor_grapheme_boundary(text, head_end),
        ceil_grapheme_boundary(text, tail_start)..text.len(),
    ]
}

/// The `offset` at which paging continues after `head` and `tail` of `text` were shown.
pub(super) fn count_shown_pieces(text: &str, [head, tail]: &TextEnds, keep: Keep) -> usize {
    let count_head = || {
        iter_piece_ends(text)
            .take_while(|&end| end <= head.end)
            .count()
    };
    let count_tail = || {
        let line_start = find_line_start(text, tail.start);
        let starts = std::iter::once(0).chain(iter_piece_ends(&text[line_start..]));
        starts
            .filter(|start| (tail.start..text.len()).contains(&(line_start + start)))
            .count()
    };
    match keep {
        Keep::Tail => count_tail(),
        Keep::Ends if head.end < text.len() => (2 * count_head()).min(2 * count_tail() + 1),
        _ => count_head(),
    }
}

/// Joins `head` and `tail` of `text`, with an ellipsis between them and where a line is split.
pub(super) fn build_excerpt(text: &str, [head, tail]: TextEnds, is_markdown: bool) -> String {
    let mut parts = if head.end == tail.start {
        [head.start..tail.end, 0..0]
    } else {
        [head, tail]
    };
    if is_markdown {
        parts = parts.map(|part| align_to_table_headers(text, part));
    }
    let is_mid_line =
        |index: usize| index > 0 && index < text.len() && text.as_bytes()[index - 1] != b'\n';
    let separator = if is_markdown { "\n\n" } else { "\n" };
    let mut out = String::new();
    for part in parts.into_iter().filter(|part| !part.is_empty()) {
        if !out.is_empty() {
            let has_ellipsis = out.ends_with(ELLIPSIS) || is_mid_line(part.start);
            out.push_str(separator);
            if !has_ellipsis {
                out.extend([ELLIPSIS, separator]);
            }
        }
        if is_markdown {
            OpenBlock::find(text, part.start).reopen(&mut out);
        }
        out.push_str(if is_mid_line(part.start) {
            ELLIPSIS
        } else {
            ""
        });
        let body = &text[part.clone()];
        out.push_str(
            body.strip_suffix("\r\n")
                .or(body.strip_suffix('\n'))
                .unwrap_or(body),
        );
        out.push_str(if is_mid_line(part.end) { ELLIPSIS } else { "" });
        if is_markdown {
            OpenBlock::find(text, part.end).close(&mut out);
        }
    }
    out
}

/// Adjusts `part` so that it has a table's header together with its first row, or not at all.
fn align_to_table_headers(text: &str, part: Range<usize>) -> Range<usize> {
    let is_in_delimiter_row = |&index: &usize| {
        let line = find_line(text, index);
        line.start > 0
            && is_delimiter_row(&text[line])
            && matches!(OpenBlock::find(text, index), OpenBlock::None)
    };
    let find_previous_line = |index| find_line_start(text, find_line_start(text, index) - 1);
    let start = if !part.is_empty() && is_in_delimiter_row(&part.start) {
        find_previous_line(part.start)
    } else {
        part.start
    };
    let mut last_indexes = [part.end, part.end.saturating_sub(1)].into_iter();
    let delimiter = last_indexes.find(|index| part.end < text.len() && is_in_delimiter_row(index));
    start..delimiter.map_or(part.end, find_previous_line).max(start)
}

/// The markdown block that is open at some position.
#[derive(Clone, Copy)]
enum OpenBlock<'a> {
    None,
    /// With the line that opened it.
    Fence(OpenFence, &'a str),
    /// With its header and delimiter rows.
    Table(&'a str),
}

impl<'a> OpenBlock<'a> {
    /// Reads the complete lines of `text` before `byte_offset`.
    fn find(text: &'a str, byte_offset: usize) -> Self {
        let end = if byte_offset == text.len() {
            byte_offset
        } else {
            find_line_start(text, byte_offset)
        };
        let mut block = Self::None;
        let mut previous_start = 0;
        let mut start = 0;
        for line in text[..end].split_inclusive('\n') {
            block = match block {
                Self::Fence(fence, _) => {
                    OpenFence::scan_line(Some(fence), line).map_or(Self::None, |_| block)
                }
                _ if line.trim().is_empty() => Self::None,
                Self::None
                    if is_delimiter_row(line) && text[previous_start..start].contains('|') =>
                {
                    Self::Table(&text[previous_start..start + line.len()])
                }
                _ => {
                    OpenFence::scan_line(None, line).map_or(block, |fence| Self::Fence(fence, line))
                }
            };
            previous_start = start;
            start += line.len();
        }
        block
    }

    fn reopen(self, out: &mut String) {
        match self {
            Self::None => {}
            Self::Table(header) => out.push_str(header),
            // An indented fence was in a list item, and its lines are indented for one.
            Self::Fence(OpenFence { indent, .. }, line) => {
                out.extend([&"- ".repeat(indent / 2), &line[indent..]])
            }
        }
    }

    fn close(self, out: &mut String) {
        if let Self::Fence(
            OpenFence {
                marker,
                len,
                indent,
            },
            _,
        ) = self
        {
            out.extend(["\n", &" ".repeat(indent), &marker.to_string().repeat(len)]);
        }
    }
}

fn is_delimiter_row(line: &str) -> bool {
    line.bytes().all(|byte| b"|-: \r\n".contains(&byte)) && line.contains('-') && line.contains('|')
}

fn find_line(text: &str, byte_offset: usize) -> Range<usize> {
    find_line_start(text, byte_offset)..find_line_end(text, byte_offset)
}

/// Finds the table row, fence line or code span that splitting markdown at `byte_offset` would break.
pub(super) fn find_unsplittable_range(text: &str, byte_offset: usize) -> Option<Range<usize>> {
    let line = find_line(text, byte_offset);
    let content = &text[line.clone()];
    let is_table_header = || {
        is_delimiter_row(content)
            || text[line.end..]
                .lines()
                .next()
                .is_some_and(is_delimiter_row)
    };
    match OpenBlock::find(text, byte_offset) {
        _ if byte_offset == line.start => None,
        _ if OpenFence::scan_line(None, content).is_some() => Some(line),
        OpenBlock::Fence(..) => None,
        OpenBlock::None if !is_table_header() => find_code_span(text, line, byte_offset),
        OpenBlock::None | OpenBlock::Table(_) => Some(line),
    }
}

/// Finds the code span in `line` that contains `byte_offset`.
fn find_code_span(text: &str, line: Range<usize>, byte_offset: usize) -> Option<Range<usize>> {
    let mut opening: Option<Range<usize>> = None;
    let mut end = line.start;
    while let Some(distance) = text[end..line.end].find('`') {
        let start = end + distance;
        end = line.end - text[start..line.end].trim_start_matches('`').len();
        match &opening {
            None if start >= byte_offset => break,
            None => opening = Some(start..end),
            Some(backticks) if backticks.len() != end - start => {}
            Some(backticks) if end > byte_offset => return Some(backticks.start..end),
            Some(_) => opening = None,
        }
    }
    None
}
