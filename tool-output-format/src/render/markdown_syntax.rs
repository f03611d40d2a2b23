//! Detects text that GitHub-flavoured markdown would parse as syntax.

use super::scan::{self, MARKUP};

/// Some parsers stop counting the characters of a fence at 255.
pub(super) const MAX_FENCE_CHARS: usize = 250;
/// Parsers limit the length of a code span's delimiter.
pub(super) const MAX_CODE_SPAN_BACKTICKS: usize = 32;

/// The set of emphasis delimiters (`*`, `_`, `~`) that earlier text on the line has opened, and
/// that later text could close.
#[derive(Clone, Copy, Default)]
pub(super) struct OpenDelimiters(u8);

impl OpenDelimiters {
    /// The worst case, for text that is inserted into a template's markdown.
    #[cfg(feature = "templates")]
    pub const ALL: Self = Self(u8::MAX);

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Returns the delimiters that are open after `text`, or `None` if `text` contains active
    /// inline syntax. Unless `ends_line` is true, any text is assumed to follow.
    pub fn scan_text(mut self, text: &str, ends_line: bool) -> Option<Self> {
        let bytes = text.as_bytes();
        let mut end = 0;
        let mut has_checked_tag = false;
        for start in scan::find_all::<MARKUP>(text) {
            if start < end {
                continue;
            }
            end = start + 1;
            let rest = &bytes[end..];
            let is_active = match bytes[start] {
                b'`' => true,
                b']' => rest.first() == Some(&b'('),
                b'\\' => rest.first().is_none_or(u8::is_ascii_punctuation),
                b'&' => starts_with_entity_name(rest),
                // An HTML tag takes precedence over a code span that starts inside it. Searching
                // for `>` only once keeps the scan linear.
                b'<' => {
                    rest.first() != Some(&b' ')
                        && !std::mem::replace(&mut has_checked_tag, true)
                        && (!ends_line || rest.contains(&b'>'))
                }
                delimiter => {
                    end += rest.iter().take_while(|&&byte| byte == delimiter).count();
                    self.add_run(delimiter, &text[..start], &text[end..])
                }
            };
            if is_active {
                return None;
            }
        }
        Some(self)
    }

    /// Records a run of `delimiter` between the texts `before` and `after`. Returns true if the run
    /// can close an open delimiter.
    fn add_run(&mut self, delimiter: u8, before: &str, after: &str) -> bool {
        let bit = match delimiter {
            b'*' => 1,
            b'_' => 2,
            _ => 4,
        };
        let is_underscore = delimiter == b'_';
        let cannot_close =
            before.ends_with(' ') || (is_underscore && after.starts_with(is_word_character));
        let cannot_open =
            after.starts_with(' ') || (is_underscore && before.ends_with(is_word_character));
        let was_open = self.0 & bit != 0;
        if !cannot_open {
            self.0 |= bit;
        }
        was_open && !cannot_close
    }
}

/// Returns true if `bytes` starts with the rest of a character reference, such as `amp;` or `#39;`.
fn starts_with_entity_name(bytes: &[u8]) -> bool {
    let is_name_byte = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'#';
    let name_len = bytes.iter().take_while(is_name_byte).count();
    name_len > 0 && bytes.get(name_len) == Some(&b';')
}

fn is_word_character(c: char) -> bool {
    // Enclosed letters are alphabetic in Rust, but punctuation in markdown.
    c.is_alphanumeric() && !matches!(c, '\u{24b6}'..='\u{24e9}' | '\u{1f130}'..='\u{1f189}')
}

/// Returns true if `text` would open a block at the start of a line or list item.
#[inline]
pub(super) fn starts_block(text: &str) -> bool {
    let ends_marker = |rest: &str| rest.is_empty() || rest.starts_with(' ');
    match text.as_bytes().first() {
        Some(b'>' | b'[' | b'<') => true,
        Some(b'#') => ends_marker(text.trim_start_matches('#')),
        Some(b'~') => text.starts_with("~~~"),
        Some(b'-' | b'+' | b'*' | b'_' | b'=') => {
            ends_marker(&text[1..]) || text.bytes().all(|byte| b"-*_= ".contains(&byte))
        }
        Some(b'0'..=b'9') => text
            .trim_start_matches(|c: char| c.is_ascii_digit())
            .strip_prefix(['.', ')'])
            .is_some_and(ends_marker),
        _ => false,
    }
}

/// Returns the length of each run of `delimiter` in `text`.
pub(super) fn find_run_lengths(text: &str, delimiter: u8) -> impl Iterator<Item = usize> {
    let mut rest = text.as_bytes();
    std::iter::from_fn(move || {
        rest = &rest[memchr::memchr(delimiter, rest)?..];
        let len = rest.iter().take_while(|&&byte| byte == delimiter).count();
        rest = &rest[len..];
        Some(len)
    })
}

/// Returns the length of the shortest backtick run that is absent from `text`, and so can delimit
/// it as a code span. The result is capped at [`MAX_CODE_SPAN_BACKTICKS`].
pub(super) fn count_code_span_backticks(text: &str) -> usize {
    let used_lengths = find_run_lengths(text, b'`')
        .filter(|&len| len < MAX_CODE_SPAN_BACKTICKS)
        .fold(1_u32, |bits, len| bits | 1 << len);
    used_lengths.trailing_ones() as usize
}

/// The delimiter of a fenced code block: `len` repetitions of `character`.
#[derive(Clone, Copy)]
pub(super) struct CodeFence {
    pub character: char,
    pub len: usize,
}

impl CodeFence {
    /// Returns a fence that `text` cannot close. It uses tildes only if backticks would exceed
    /// [`MAX_FENCE_CHARS`] and tildes are shorter.
    pub fn choose_for(text: &str) -> Self {
        let backticks = Self::build_shortest(text, b'`');
        if backticks.len <= MAX_FENCE_CHARS {
            return backticks;
        }
        std::cmp::min_by_key(backticks, Self::build_shortest(text, b'~'), |fence| {
            fence.len
        })
    }

    fn build_shortest(text: &str, delimiter: u8) -> Self {
        Self {
            character: char::from(delimiter),
            len: find_run_lengths(text, delimiter).fold(2, usize::max) + 1,
        }
    }
}
