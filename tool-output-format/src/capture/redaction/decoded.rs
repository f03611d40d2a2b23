//! A transformed copy of a text, with a map from its offsets to those of the source.

use std::ops::Range;

use super::edit::Edit;
use crate::capture::terminal::ESCAPE;

struct Segment {
    decoded_start: usize,
    source: Range<usize>,
    is_verbatim: bool,
}

#[derive(Default)]
pub(super) struct Decoded {
    text: String,
    segments: Vec<Segment>,
}

impl Decoded {
    /// `None` if `source` has no escape character.
    pub fn strip_colours(source: &str) -> Option<Self> {
        let offsets = memchr::memchr_iter(ESCAPE, source.as_bytes());
        let codes = offsets.map(|start| (start..start + measure_code(&source[start..]), ""));
        Self::replace_ranges(source, codes)
    }

    /// Turns each carriage return that ends a line by itself into a line feed. `None` without any.
    pub fn convert_line_endings(source: &str) -> Option<Self> {
        let offsets = memchr::memchr_iter(b'\r', source.as_bytes());
        let lone = offsets.filter(|&offset| !source[offset + 1..].starts_with('\n'));
        Self::replace_ranges(source, lone.map(|offset| (offset..offset + 1, "\n")))
    }

    /// Decodes the delimiters of a URL that is a parameter of another. `None` without any.
    pub fn decode_nested_query(source: &str) -> Option<Self> {
        let offsets = memchr::memchr_iter(b'%', source.as_bytes());
        let escapes = offsets.filter_map(|offset| {
            let delimiter = match source.get(offset..offset + 3)? {
                "%3D" | "%3d" => "=",
                "%3F" | "%3f" => "?",
                "%26" => "&",
                _ => return None,
            };
            Some((offset..offset + 3, delimiter))
        });
        Self::replace_ranges(source, escapes)
    }

    fn replace_ranges(
        source: &str,
        replacements: impl Iterator<Item = (Range<usize>, &'static str)>,
    ) -> Option<Self> {
        let mut decoded = Self::default();
        let mut offset = 0;
        for (range, replacement) in replacements {
            decoded.copy(source, offset..range.start);
            offset = range.end;
            decoded.substitute(range, replacement);
        }
        (offset > 0).then(|| {
            decoded.copy(source, offset..source.len());
            decoded
        })
    }

    /// Decodes the backslash escapes of JSON, Rust and Python in `range`.
    pub fn unescape(source: &str, range: Range<usize>) -> Self {
        let mut decoded = Self::default();
        let mut offset = range.start;
        while let Some(length) = source[offset..range.end].find('\\') {
            let start = offset + length;
            decoded.copy(source, offset..start);
            let (character, length) = parse_escape(&source[start..range.end]).unwrap_or(('\\', 1));
            offset = start + length;
            decoded.substitute(start..offset, character.encode_utf8(&mut [0; 4]));
        }
        decoded.copy(source, offset..range.end);
        decoded
    }

    pub fn get_text(&self) -> &str {
        &self.text
    }

    pub fn copy(&mut self, source: &str, range: Range<usize>) {
        self.push(range.clone(), &source[range], true);
    }

    pub fn substitute(&mut self, range: Range<usize>, replacement: &str) {
        self.push(range, replacement, false);
    }

    fn push(&mut self, source: Range<usize>, text: &str, is_verbatim: bool) {
        if !text.is_empty() {
            self.segments.push(Segment {
                decoded_start: self.text.len(),
                source,
                is_verbatim,
            });
            self.text.push_str(text);
        }
    }

    /// Turns edits of the decoded text into edits of the source.
    pub fn map_edits(&self, mut edits: Vec<Edit>) -> Vec<Edit> {
        edits.retain(|edit| !edit.range.is_empty());
        for Edit { range, .. } in &mut edits {
            *range = self.map_byte(range.start).start..self.map_byte(range.end - 1).end;
        }
        edits
    }

    /// The bytes of the source that were decoded to the byte at `offset`.
    fn map_byte(&self, offset: usize) -> Range<usize> {
        let index = self
            .segments
            .partition_point(|it| it.decoded_start <= offset);
        let segment = &self.segments[index - 1];
        let start = segment.source.start + (offset - segment.decoded_start);
        if segment.is_verbatim {
            start..start + 1
        } else {
            segment.source.clone()
        }
    }
}

/// The length of the terminal code that `text` starts with.
fn measure_code(text: &str) -> usize {
    let Some(parameters) = text[1..].strip_prefix(['[', '(']) else {
        return 1;
    };
    let rest = parameters.trim_start_matches(|c| ('0'..='?').contains(&c));
    text.len() - rest.len() + usize::from(rest.starts_with(|c: char| c.is_ascii_alphabetic()))
}

/// The character and the length of the escape that `text` starts with.
fn parse_escape(text: &str) -> Option<(char, usize)> {
    let (digits, length) = match text.as_bytes()[1..] {
        [b'n', ..] => return Some(('\n', 2)),
        [b'r', ..] => return Some(('\r', 2)),
        [b't', ..] => return Some(('\t', 2)),
        [byte @ (b'"' | b'\'' | b'\\' | b'/'), ..] => return Some((char::from(byte), 2)),
        [b'x', ..] => (2..4, 4),
        [b'u', b'{', _, _, b'}', ..] => (3..5, 6),
        [b'u', b'{', _, _, _, _, b'}', ..] => (3..7, 8),
        [b'u', ..] => (2..6, 6),
        _ => return None,
    };
    let code = u32::from_str_radix(text.get(digits)?, 16).ok()?;
    Some((char::from_u32(code)?, length))
}
