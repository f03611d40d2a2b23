//! Splits a log into files and lines, and a line into its timestamp and its message.

use std::borrow::Cow;
use std::ops::Range;

use crate::text::LineIndex;
use crate::text::line_syntax::{CLOCK_BYTES, find_clock, is_path};

/// The start of a colour code in caret notation. Capture keeps these, since a terminal shows them.
const CARET_ESCAPE: &str = "^[[";
/// The first file header may follow a label or a command of this many lines.
const MAX_PREAMBLE_LINE_COUNT: usize = 4;

pub(in crate::text) struct LogLines<'a> {
    pub(super) index: LineIndex<'a>,
}

impl<'a> LogLines<'a> {
    /// Returns `None` for a single line, and if `text` is too long for `u32` indexes.
    pub fn new(text: &'a str) -> Option<Self> {
        u32::try_from(text.len()).ok()?;
        let index = LineIndex::new(text);
        (index.len() > 1).then_some(Self { index })
    }

    pub(super) fn len(&self) -> usize {
        self.index.len()
    }

    /// Returns `line` without its line break.
    #[inline]
    pub(super) fn get_text(&self, line: usize) -> &'a str {
        let text = &self.index.text[self.index.byte_range(line..line + 1)];
        let text = text.strip_suffix('\n').unwrap_or(text);
        text.strip_suffix('\r').unwrap_or(text)
    }

    /// Returns the timestamp of `line`, and the rest without colour codes.
    pub(super) fn split_line(&self, line: usize) -> (Option<Timestamp<'a>>, Cow<'a, str>) {
        let text = self.get_text(line);
        let timestamp = Timestamp::parse(text);
        let message = &text[timestamp.map_or(0, |timestamp| timestamp.len)..];
        if memchr::memchr(b'^', message.as_bytes()).is_some() {
            return (timestamp, strip_colour_codes(message).into());
        }
        (timestamp, message.into())
    }

    pub(super) fn get_message(&self, line: usize) -> Cow<'a, str> {
        self.split_line(line).1
    }

    pub(super) fn is_blank(&self, line: usize) -> bool {
        self.get_message(line).trim_ascii().is_empty()
    }

    /// Returns the lines of each file, from its header on, if the text concatenates several.
    pub(super) fn find_files(&self) -> Vec<Range<usize>> {
        let mut preamble = 0..self.len().min(MAX_PREAMBLE_LINE_COUNT + 1);
        let Some(first_header) = preamble.find(|&line| is_file_header(self.get_text(line))) else {
            return Vec::new();
        };
        let mut files = Vec::new();
        let mut start = first_header;
        for line in first_header + 1..self.len() {
            if self.starts_next_file(line, first_header) {
                files.push(start..line);
                start = line;
            }
        }
        if !files.is_empty() {
            files.push(start..self.len());
        }
        files
    }

    /// A message may end in `name.ext:` too, so a header needs a separator before it or the
    /// extension of `first_header`.
    fn starts_next_file(&self, line: usize, first_header: usize) -> bool {
        let text = self.get_text(line);
        is_file_header(text)
            && (text.starts_with("==> ")
                || matches!(self.get_text(line - 1), "" | "---")
                || text.rsplit('.').next() == self.get_text(first_header).rsplit('.').next())
    }
}

/// Matches `==> a.log <==` and `logs/a.log:`.
fn is_file_header(line: &str) -> bool {
    match line.strip_suffix(':') {
        Some(name) => name.starts_with('/') || name.get(1..3) == Some(":\\") || is_path(name),
        None => line.starts_with("==> ") && line.ends_with(" <=="),
    }
}

fn strip_colour_codes(message: &str) -> String {
    let mut segments = message.split(CARET_ESCAPE);
    let mut stripped = segments.next().unwrap_or_default().to_owned();
    for segment in segments {
        let after_parameters = segment.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        match after_parameters.strip_prefix('m') {
            Some(text) => stripped.push_str(text),
            None => stripped.extend([CARET_ESCAPE, segment]),
        }
    }
    stripped
}

/// The timestamp at the start of a line. It is only compared, so any order of date fields is valid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Timestamp<'a> {
    /// The text before `clock`: the date, and any columns that end in a tab, such as a job's name.
    pub date: &'a str,
    pub clock: &'a str,
    /// Includes the fraction, the zone and the space after them.
    pub len: usize,
}

impl<'a> Timestamp<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (date, rest) = line.split_at(find_clock(line)?);
        if !is_date(date.as_bytes()) {
            return None;
        }
        let (clock, rest) = rest.split_at(CLOCK_BYTES);
        let is_suffix_byte =
            |byte: &u8| matches!(byte, b'0'..=b'9' | b'.' | b',' | b'+' | b'-' | b':' | b'Z');
        let suffix_len = rest.bytes().take_while(is_suffix_byte).count();
        // A bracket that does not close after the time contains more than the time.
        let message = match &rest.as_bytes()[suffix_len..] {
            [b']', b' ', message @ ..] if date.starts_with('[') => message,
            [b' ', message @ ..] if !date.starts_with('[') => message,
            [] => &[],
            _ => return None,
        };
        Some(Self {
            date: date.trim_start_matches('\u{feff}'),
            clock,
            len: line.len() - message.len(),
        })
    }
}

/// Whether the last column of `text` has only numbers, separators and names of days or months.
fn is_date(text: &[u8]) -> bool {
    let date = &text[memchr::memrchr(b'\t', text).map_or(0, |tab| tab + 1)..];
    let mut rest = date.strip_prefix("\u{feff}".as_bytes()).unwrap_or(date);
    loop {
        rest = match rest {
            [] | [b'T'] => return true,
            [b'0'..=b'9' | b'-' | b'/' | b' ' | b'[', rest @ ..] => rest,
            [b'A'..=b'Z', b'a'..=b'z', b'a'..=b'z', rest @ ..] => rest,
            _ => return false,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_exclude_their_line_breaks() {
        assert!(LogLines::new("one\n").is_none());
        let lines = LogLines::new("one\r\n\nthree\n").unwrap();
        let texts: Vec<_> = (0..lines.len()).map(|line| lines.get_text(line)).collect();
        assert_eq!(texts, ["one", "", "three"]);
    }

    #[test]
    fn message_excludes_timestamp_and_colour_codes() {
        let lines = LogLines::new("10:00:00 ^[[1;31mFAIL^[[0m a\ngrep '^[[:alpha:]]'").unwrap();
        assert_eq!(lines.get_message(0), "FAIL a");
        assert_eq!(lines.get_message(1), "grep '^[[:alpha:]]'");
    }

    #[test]
    fn common_timestamp_formats_are_parsed() {
        for prefix in [
            "2026-05-07T10:41:47.7894005Z ",
            "\u{feff}2026-05-07T10:41:47Z ",
            "2026-05-07 10:41:47,123 ",
            "2026-05-07T10:41:47.318+1100 ",
            "2026/05/07 10:41:47 ",
            "[10:41:47] ",
            "May  7 10:41:47 ",
            "build\tRun tests: unit\t2026-05-07T10:41:47.1Z ",
        ] {
            let line = format!("{prefix}  done");
            let timestamp = Timestamp::parse(&line).expect(prefix);
            assert_eq!((timestamp.clock, timestamp.len), ("10:41:47", prefix.len()));
        }
    }

    #[test]
    fn time_inside_a_message_is_not_a_timestamp() {
        for line in [
            "ERROR 10:41:47 lost",
            "finished at 10:41:47",
            "2026-05-07 10:41:47,41,ok",
            "[10:41:47 INFO] up",
            "é:41:47 a",
        ] {
            assert_eq!(Timestamp::parse(line), None, "{line}");
        }
    }
}
