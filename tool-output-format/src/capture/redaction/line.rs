//! One line of a text, and the blocks that lines form.

use std::ops::Range;

use crate::text::{OpenFence, PAGE_BREAK, find_line_end, find_line_start};

#[derive(Clone, Copy, Default)]
pub(super) struct Line {
    pub start: usize,
    /// After the indentation.
    pub text_start: usize,
    /// After the indentation and any `- `.
    pub content_start: usize,
    /// Before trailing white space.
    pub end: usize,
    pub next_start: usize,
}

impl Line {
    /// The line that contains `offset`.
    pub fn find(text: &str, offset: usize) -> Self {
        let start = find_line_start(text, offset);
        let next_start = find_line_end(text, offset);
        let line = text[start..next_start].trim_end_matches([' ', '\t', '\r', '\n']);
        let end = start + line.len();
        let line = line.trim_start_matches('\u{feff}');
        let unindented = line.trim_start_matches([' ', '\t']);
        let mut content = unindented;
        while let Some(rest) = content.strip_prefix("- ").filter(|it| !it.starts_with(' ')) {
            content = rest;
        }
        Self {
            start: end - line.len(),
            text_start: end - unindented.len(),
            content_start: end - content.len(),
            end,
            next_start,
        }
    }

    pub fn find_next(self, text: &str) -> Option<Self> {
        (self.next_start < text.len()).then(|| Self::find(text, self.next_start))
    }

    pub fn iter_all(text: &str) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(Self::find(text, 0)), |line| line.find_next(text))
    }

    pub fn iter_following(self, text: &str) -> impl Iterator<Item = Self> {
        std::iter::successors(self.find_next(text), |line| line.find_next(text))
    }

    /// The line without its indentation.
    pub fn get_text(self, text: &str) -> &str {
        &text[self.text_start..self.end]
    }

    pub fn get_content(self, text: &str) -> &str {
        &text[self.content_start..self.end]
    }

    pub fn get_column(self) -> usize {
        self.content_start - self.start
    }

    pub fn is_blank(self) -> bool {
        self.text_start == self.end
    }

    pub fn is_bullet(self) -> bool {
        self.content_start > self.text_start
    }

    /// If this line opens a fence, the last line of that fence and the range of its content.
    pub fn find_fence(self, text: &str) -> Option<(Self, Range<usize>)> {
        let fence =
            OpenFence::scan_line(None, self.get_text(text)).filter(|_| !self.is_bullet())?;
        let mut last = self;
        let closing = self.iter_following(text).find(|&line| {
            let is_closing =
                OpenFence::scan_line(Some(fence), &text[line.start..line.end]).is_none();
            if !is_closing {
                last = line;
            }
            is_closing
        });
        Some((
            closing.unwrap_or(last),
            self.next_start.min(last.end)..last.end,
        ))
    }

    /// Whether a list or a map continues on the next line.
    pub fn is_continued(self, text: &str) -> bool {
        self.get_text(text).ends_with(['[', '{', '(', ','])
    }

    /// The lines that are nested under this one: indented further, or list items at its column.
    pub fn find_nested_block(self, text: &str) -> Option<Range<usize>> {
        let mut block: Option<Range<usize>> = None;
        for line in self.iter_following(text) {
            let content = line.get_text(text);
            let indentation = line.text_start - line.start;
            let is_item = line.is_bullet() || content == "-";
            if content != PAGE_BREAK
                && indentation + usize::from(is_item) > self.get_column()
                && !line.is_blank()
            {
                block = Some(block.map_or(line.text_start, |block| block.start)..line.end);
            } else if !(line.is_blank() || (content.starts_with("# ") && block.is_some())) {
                break;
            }
        }
        block
    }
}

/// The range from the first to the last of `lines` that is not blank.
pub(super) fn find_extent(lines: impl Iterator<Item = Line>) -> Option<Range<usize>> {
    let mut lines = lines.filter(|line| !line.is_blank());
    let first = lines.next()?;
    Some(first.text_start..lines.last().unwrap_or(first).end)
}
