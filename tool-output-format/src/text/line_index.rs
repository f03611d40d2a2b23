//! The lines of a text, by index.
//!
//! A page must be able to hold any one row, so for paging a very long line counts as several
//! pieces. Their bounds depend only on the text, so an offset means the same under every budget.

use std::ops::Range;

use unicode_segmentation::GraphemeCursor;

/// A longer line is split into pieces.
const MAX_UNSPLIT_LINE_BYTES: usize = 800;
const MAX_PIECE_BYTES: usize = 120;

pub(crate) struct LineIndex<'a> {
    pub text: &'a str,
    /// The byte offset of each line, and then the length of the text.
    bounds: Vec<usize>,
    /// Some entries are pieces of a very long line.
    pub has_pieces: bool,
}

impl<'a> LineIndex<'a> {
    pub fn new(text: &'a str) -> Self {
        Self::build(text, usize::MAX)
    }

    /// Like [`new`](Self::new), but splits very long lines into pieces.
    pub fn with_pieces(text: &'a str) -> Self {
        Self::build(text, MAX_UNSPLIT_LINE_BYTES)
    }

    fn build(text: &'a str, max_line_bytes: usize) -> Self {
        let line_count = count_lines(text);
        let mut bounds = Vec::with_capacity(line_count + 1);
        bounds.push(0);
        bounds.extend(iter_ends(text, max_line_bytes));
        Self {
            text,
            has_pieces: bounds.len() > line_count + 1,
            bounds,
        }
    }

    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    /// The bytes of `lines`, including their line breaks.
    pub fn byte_range(&self, lines: Range<usize>) -> Range<usize> {
        self.bounds[lines.start]..self.bounds[lines.end]
    }
}

/// Yields the end of each line, and of each piece of a line over `max_line_bytes`.
fn iter_ends(text: &str, max_line_bytes: usize) -> impl Iterator<Item = usize> {
    let line_breaks = memchr::memchr_iter(b'\n', text.as_bytes()).map(|index| index + 1);
    let mut line_ends = line_breaks.chain((!text.ends_with('\n')).then_some(text.len()));
    let mut end = 0;
    let mut line_end = 0;
    let mut is_split = false;
    std::iter::from_fn(move || {
        if end == line_end {
            line_end = line_ends.next()?;
            is_split = line_end - end > max_line_bytes;
        }
        end = if is_split && line_end - end > MAX_PIECE_BYTES {
            find_piece_end(text, end)
        } else {
            line_end
        };
        Some(end)
    })
}

/// Yields the end of each entry of [`LineIndex::with_pieces`], without building the index.
pub(crate) fn iter_piece_ends(text: &str) -> impl Iterator<Item = usize> {
    iter_ends(text, MAX_UNSPLIT_LINE_BYTES)
}

/// Counts the lines of `text`. A final line break does not start another line.
pub(crate) fn count_lines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count() + usize::from(!text.ends_with('\n'))
}

/// Counts the rows of `text` for the option `offset`.
pub(crate) fn count_pieces(text: &str) -> usize {
    iter_piece_ends(text).count()
}

/// The start of the line that contains `byte_offset`.
pub(crate) fn find_line_start(text: &str, byte_offset: usize) -> usize {
    memchr::memrchr(b'\n', &text.as_bytes()[..byte_offset]).map_or(0, |index| index + 1)
}

/// The end of the line that contains `byte_offset`, after its line break.
pub(crate) fn find_line_end(text: &str, byte_offset: usize) -> usize {
    memchr::memchr(b'\n', &text.as_bytes()[byte_offset..])
        .map_or(text.len(), |index| byte_offset + index + 1)
}

/// The longest prefix of `text` that has at most `max_bytes`.
pub(crate) fn take_prefix(text: &str, max_bytes: usize) -> &str {
    let mut ends = (0..=max_bytes.min(text.len())).rev();
    ends.find_map(|end| text.get(..end)).unwrap_or_default()
}

/// The byte range of `slice` in `text`, of which it is a part.
pub fn locate_slice(text: &str, slice: &str) -> Range<usize> {
    let start = slice.as_ptr().addr() - text.as_ptr().addr();
    debug_assert!(start + slice.len() <= text.len());
    start..start + slice.len()
}

/// Ends a piece after a space or a comma if it has one, so that words stay intact.
fn find_piece_end(text: &str, start: usize) -> usize {
    let piece = &text.as_bytes()[start..start + MAX_PIECE_BYTES];
    if let Some(index) = memchr::memrchr2(b' ', b',', piece) {
        return start + index + 1;
    }
    let end = (start + MAX_PIECE_BYTES..text.len()).find(|&end| text.is_char_boundary(end));
    let end = end.unwrap_or(text.len());
    // Only the piece is searched, since one grapheme can be as long as the text.
    match floor_grapheme_boundary(&text[start..], end - start) {
        0 => end,
        len => start + len,
    }
}

/// The last grapheme boundary at or before `byte_offset`.
pub(crate) fn floor_grapheme_boundary(text: &str, byte_offset: usize) -> usize {
    let mut cursor = GraphemeCursor::new(byte_offset, text.len(), true);
    if cursor.is_boundary(text, 0).unwrap_or(true) {
        return byte_offset;
    }
    cursor.prev_boundary(text, 0).ok().flatten().unwrap_or(0)
}

/// The first grapheme boundary at or after `byte_offset`.
pub(crate) fn ceil_grapheme_boundary(text: &str, byte_offset: usize) -> usize {
    let mut cursor = GraphemeCursor::new(byte_offset, text.len(), true);
    if cursor.is_boundary(text, 0).unwrap_or(true) {
        return byte_offset;
    }
    cursor
        .next_boundary(text, 0)
        .ok()
        .flatten()
        .unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn collect_lines<'a>(lines: &LineIndex<'a>) -> Vec<&'a str> {
        let get_line = |index| &lines.text[lines.byte_range(index..index + 1)];
        (0..lines.len()).map(get_line).collect()
    }

    #[test]
    fn final_line_break_starts_no_line() {
        assert_eq!(
            collect_lines(&LineIndex::new("a\n\nb\n")),
            ["a\n", "\n", "b\n"]
        );
        assert_eq!(collect_lines(&LineIndex::new("a\nb")), ["a\n", "b"]);
    }

    #[test]
    fn pieces_keep_words_and_graphemes_intact() {
        for unit in ["word ", "👨‍👩‍👧‍👦", "e\u{301}"] {
            let text = format!("short\n{}\nshort", unit.repeat(400));
            let pieces = collect_lines(&LineIndex::with_pieces(&text));
            assert!(pieces.len() > 10 && pieces.concat() == text);
            for piece in &pieces[1..pieces.len() - 1] {
                assert_eq!(piece.replace(unit, "").trim(), "");
            }
        }
    }
}
